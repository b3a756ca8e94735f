"""Usage: record.py FOLDER OPERATOR... Traces a call of each kind, and stores the schemas of all these operators."""

import json
import sys
from pathlib import Path

import schemas
import torch
import torch.nn.functional as F
from torch.profiler import profile


def calls() -> None:
    x, wide = torch.randn(6, 8), torch.randn(6, 16, dtype=torch.bfloat16)
    rows, heads = torch.tensor([5, 0, 3]), torch.randn(2, 7, 4, 8).transpose(1, 2)
    image = torch.randn(2, 4, 5, 5).to(memory_format=torch.channels_last)
    torch.mm(x, torch.randn(5, 8).t(), out=torch.empty(6, 5))
    torch.baddbmm(torch.randn(3), x.expand(2, 6, 8), torch.randn(2, 8, 3), alpha=0.5)
    torch.cat([wide[:, 8:].neg(), wide[:, :8]], -1)
    torch.rsqrt(x), x.log2(), x.acos(), x.pow(2.5), x / 3, x.clamp(max=1.5), x.topk(2), x.cumsum(0, dtype=torch.float64)
    x.mean([-1], keepdim=True), x.mean(0), torch.where(x > 0, x, x), F.gelu(x, approximate="tanh"), x.softmax(-1)
    x.gather(0, rows[:, None].expand(3, 8)), x.index_select(0, rows), F.embedding(rows, x), x.take(rows), x[rows]
    (
        x.clone().scatter_(0, rows[:, None].expand(3, 8), x),
        x.clone().index_copy_(0, rows, x[:3]),
        x.index_add(0, rows, x[:3]),
    )
    x.clone().masked_fill_(x[:, :1] > 0, float("-inf")), F.nll_loss(x[:3], rows), rows.remainder(rows + 1)
    F.layer_norm(x, [8], x[0], None, 1e-6), F.conv2d(image, torch.randn(3, 4, 3, 3), padding=1), F.max_pool2d(image, 2)
    F.batch_norm(image, torch.zeros(4), torch.ones(4)), torch.div(wide, wide, rounding_mode="floor")
    F.scaled_dot_product_attention(heads, heads[:, :2], heads[:, :2], is_causal=True, enable_gqa=True)


def main(folder: str, *operators: str) -> None:
    with profile(record_shapes=True) as profiler:
        calls()
    profiler.export_chrome_trace(f"{folder}/trace.json")
    names = {*operators, *(event.name for event in profiler.events() if event.name.startswith("aten::"))}
    Path(folder, "schemas.json").write_text(json.dumps({name: schemas.overloads(name) for name in names}))


main(*sys.argv[1:])
