"""Joins two equal halves along their last dimension, in whole rows. PyTorch copies strided ones element by element."""

import torch
import triton
import triton.language as tl


@triton.jit
def join_halves(a, b, out, heads, tokens, a0, a1, a2, b0, b1, b2, HALF: tl.constexpr, ROWS: tl.constexpr):
    batch, head = tl.program_id(1) // heads, tl.program_id(1) % heads
    token = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    column = tl.arange(0, HALF)[None, :]
    inside = token < tokens
    row = out + (tl.program_id(1) * tokens + token) * (2 * HALF) + column
    tl.store(row, tl.load(a + batch * a0 + head * a1 + token * a2 + column, mask=inside), mask=inside)
    tl.store(row + HALF, tl.load(b + batch * b0 + head * b1 + token * b2 + column, mask=inside), mask=inside)


class Model(torch.nn.Module):
    def forward(self, tensors: list[torch.Tensor]) -> torch.Tensor:
        a, b = tensors
        batch, heads, tokens, half = a.shape
        out = a.new_empty(batch, heads, tokens, 2 * half)
        grid = (triton.cdiv(tokens, 32), batch * heads)
        join_halves[grid](a, b, out, heads, tokens, *a.stride()[:3], *b.stride()[:3], HALF=half, ROWS=32)
        return out
