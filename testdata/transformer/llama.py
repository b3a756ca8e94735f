"""A small Llama with random weights, as a KernelBench file. All is plain PyTorch but SwiGLU, which is Triton."""

import os

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

# Triton's interpreter, on a CPU, only gets through a tiny model.
BATCH, TOKENS, WIDTH, HEADS = (1, 8, 32, 2) if os.environ.get("TRITON_INTERPRET") else (16, 2048, 1024, 8)
LAYERS, VOCABULARY, NEW_TOKENS = 2, 4096, 4

Cache = tuple[torch.Tensor, torch.Tensor]


@triton.jit
def swiglu_kernel(gate, up, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = tl.load(gate + at, mask=at < count).to(tl.float32)
    u = tl.load(up + at, mask=at < count).to(tl.float32)
    tl.store(out + at, g * tl.sigmoid(g) * u, mask=at < count)


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(gate)
    swiglu_kernel[(triton.cdiv(out.numel(), 2048),)](gate, up, out, out.numel(), BLOCK=2048)
    return out


class Layer(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = torch.nn.RMSNorm(WIDTH, 1e-5), torch.nn.RMSNorm(WIDTH, 1e-5)
        self.q, self.k, self.v, self.o = (torch.nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.gate, self.up = (torch.nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.down = torch.nn.Linear(3 * WIDTH, WIDTH, bias=False)

    def join(self, halves: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat(halves, -1)

    def rotate(self, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
        first, second = x.chunk(2, -1)
        return x * cos + self.join([-second, first]) * sin

    def forward(self, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, cache: Cache | None, start: int):
        normed, end = self.attention_norm(x), start + x.shape[1]
        q, k, v = (project(normed).unflatten(-1, (HEADS, -1)).transpose(1, 2) for project in (self.q, self.k, self.v))
        q, k = self.rotate(q, cos, sin), self.rotate(k, cos, sin)
        if cache is not None:
            cache[0][:, :, start:end], cache[1][:, :, start:end] = k, v
            k, v = cache[0][:, :, :end], cache[1][:, :, :end]
        x = x + self.o(F.scaled_dot_product_attention(q, k, v, is_causal=start == 0).transpose(1, 2).flatten(2))
        normed = self.mlp_norm(x)
        return x + self.down(swiglu(self.gate(normed), self.up(normed)))


class Model(torch.nn.Module):
    layer = Layer

    def __init__(self) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(VOCABULARY, WIDTH)
        self.layers = torch.nn.ModuleList(self.layer() for _ in range(LAYERS))
        self.norm, self.head = torch.nn.RMSNorm(WIDTH, 1e-5), torch.nn.Linear(WIDTH, VOCABULARY, bias=False)
        half = WIDTH // HEADS // 2
        angles = torch.outer(torch.arange(TOKENS + NEW_TOKENS), 1e4 ** (-torch.arange(half) / half)).repeat(1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())
        self.to(torch.bfloat16)

    def forward(self, tokens: torch.Tensor, caches: list[Cache] | None = None, start: int = 0) -> torch.Tensor:
        x, end = self.embedding(tokens), start + tokens.shape[1]
        for n, layer in enumerate(self.layers):
            x = layer(x, self.cos[start:end], self.sin[start:end], caches[n] if caches else None, start)
        return self.head(self.norm(x[:, -1]))


def get_inputs() -> list[torch.Tensor]:
    return [torch.randint(VOCABULARY, (BATCH, TOKENS))]


def get_init_inputs() -> list[int]:
    return []
