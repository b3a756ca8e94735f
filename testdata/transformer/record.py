"""Usage: record.py DEVICE TRACE. Traces one prefill and a few decode steps of the model."""

import sys

import llama
import torch
from torch.profiler import profile, record_function


@torch.compile
def soft_cap(logits: torch.Tensor) -> torch.Tensor:
    return torch.tanh(logits / 30) * 30


def generate(model: llama.Model, prompt: torch.Tensor, caches: list[llama.Cache]) -> None:
    with record_function("prefill"):
        token = soft_cap(model(prompt, caches)).argmax(-1, keepdim=True)
    for n in range(llama.NEW_TOKENS):
        with record_function("decode"):
            token = soft_cap(model(token, caches, llama.TOKENS + n)).argmax(-1, keepdim=True)
    token.cpu()


def main(device: str, trace: str) -> None:
    shape = (2, llama.BATCH, llama.HEADS, llama.TOKENS + llama.NEW_TOKENS, llama.WIDTH // llama.HEADS)
    with torch.device(device):
        model, (prompt,) = llama.Model(), llama.get_inputs()
        caches = [tuple(torch.zeros(shape, dtype=torch.bfloat16)) for _ in model.layers]
    with torch.no_grad():
        generate(model, prompt, caches)
        with profile(record_shapes=True) as profiler:
            generate(model, prompt, caches)
    profiler.export_chrome_trace(trace)


main(*sys.argv[1:])
