"""Usage: run.py REFERENCE... Runs large workloads on shapes alone, and others twice, for one result without NaN."""

import runpy
import sys

import torch
from torch.utils._pytree import tree_leaves

LARGE = 1 << 20


def tensors(value: object) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


for path in sys.argv[1:]:
    print(path, flush=True)
    reference = runpy.run_path(path)
    model = reference["Model"](*reference["get_init_inputs"]())
    for make in reference["get_workloads"]().values():
        with torch.device("meta"):
            shapes = make()
        if sum(x.numel() for x in tensors(shapes)) > LARGE:
            model(*shapes)
            continue
        results = []
        for _ in range(2):
            torch.manual_seed(0)
            results.append(model(*make()))
        torch.testing.assert_close(*results, rtol=0, atol=0)
