"""What the tests share."""

import torch
from ako_worker.device.devices import Cpu
from ako_worker.judge.cases import Case
from ako_worker.judge.comparer import Comparer
from ako_worker.judge.draws import Draw
from ako_worker.judge.reference import Reference
from ako_worker.judge.tolerance import Rules
from ako_worker.judge.variations import Variation
from ako_worker.model.models import Kernel
from hypothesis import strategies as st

CPU = Cpu()
FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
FLOAT8S = [torch.float8_e4m3fn, torch.float8_e5m2]
COMPLEX = [torch.complex64, torch.complex128]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
DTYPES = [*FLOATS, *FLOAT8S, *COMPLEX, *INTEGERS, torch.bool]

seeds = st.integers(0, 2**31)


def randn(seed, *shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def draw_of(*inputs, dtype=None):
    return Draw(list(inputs), CPU.handle, dtype)


def accepts(reference, solution, *inputs, **rules):
    """Judge a solution as a measurement does: by the floor, then by float64 and the other witnesses."""
    draw = draw_of(*inputs)
    comparer = Comparer(Reference(Kernel(reference, CPU, 0)), Rules(**rules), lambda: draw)
    answer = comparer.reference.answer(draw, Variation())
    report = comparer.compare(Case(draw, Variation()), answer, {"output": solution(*inputs)})
    return "mismatch" not in report
