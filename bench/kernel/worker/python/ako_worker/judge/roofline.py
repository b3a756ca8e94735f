"""What a GPU can do at best, and how much work the reference asks of it."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch

from ako_worker import protocol
from ako_worker.device.devices import Device
from ako_worker.device.shared import dense_size
from ako_worker.model.models import Kernel
from ako_worker.model.outputs import GRADIENT, flatten

from .draws import Draw
from .reference import Answer, Reference
from .variations import Variation
from .work import Counting

_MATRIX_SIZES = {"float64": 2048, "float32": 4096} | dict.fromkeys(
    ["tf32", "float16", "bfloat16", "float8", "int8"], 8192
)


def _best_seconds(device: Device, work: Callable[[], Any]) -> float:
    return min(device.time_on_device(work, None, 0.2).ms for _ in range(5)) / 1e3


def ceilings(device: Device) -> protocol.Peaks:
    size = min(1 << 30, device.total_memory // 16)
    source, target = (torch.randn(size // 4, device=device.handle) for _ in range(2))
    # Reading alone, or writing alone, can be faster than both at once.
    bandwidth = max(
        2 * size / _best_seconds(device, functools.partial(target.copy_, source)),
        size / _best_seconds(device, source.sum),
        size / _best_seconds(device, functools.partial(target.fill_, 1.5)),
    )
    del source, target
    peaks, before = {}, torch.get_float32_matmul_precision()
    for name, n in _MATRIX_SIZES.items():
        torch.set_float32_matmul_precision("high" if name == "tf32" else "highest")
        # A dtype that the device or this PyTorch lacks has no ceiling.
        with contextlib.suppress(RuntimeError, AttributeError, TypeError, ValueError):
            peaks[name] = 2 * n**3 / _best_seconds(device, _product(name, n, device.handle))
    torch.set_float32_matmul_precision(before)
    if "int8" in peaks:
        # Tensor cores take both at one rate, which cuBLAS comes nearer to in float8.
        peaks["int8"] = max(peaks["int8"], peaks.get("float8", 0))
    launch = _best_seconds(device, torch.empty(1, device=device.handle).neg_)
    return {"bytes_per_second": bandwidth, "flops_per_second": peaks, "launch_seconds": launch}


def _product(unit: str, n: int, device: torch.device) -> Callable[[], Any]:
    if unit == "int8":
        codes = torch.randint(-8, 8, (n, n), device=device, dtype=torch.int8)
        return functools.partial(torch._int_mm, codes, codes.t())
    if unit == "float8":
        # AMD's MI300 has a format of its own.
        own = torch.version.hip and "gfx94" in torch.cuda.get_device_properties(device).gcnArchName
        codes = torch.randn(n, n, device=device).to(torch.float8_e4m3fnuz if own else torch.float8_e4m3fn)
        one = torch.ones((), device=device)
        return lambda: torch._scaled_mm(codes, codes.t(), one, one, out_dtype=torch.bfloat16, use_fast_accum=True)
    matrix = torch.randn(n, n, device=device, dtype=getattr(torch, unit, torch.float32))
    return functools.partial(torch.mm, matrix, matrix)


def least_bytes(kernel: Kernel, draw: Draw, answer: Answer, timed_pass: str) -> int:
    """Count each input, weight, output and gradient once. What a backward pass has to read again is not known."""
    inputs = min(dense_size([draw.elements(index) for index in range(len(draw.views))]), draw.size)
    forward = inputs + dense_size(list(kernel.weights().values()))
    roots = {form["path"] for form in kernel.gradients["upstream"]} if kernel.gradients else ()
    backward = 0
    for path, _, tensor in answer.parts:
        size = 0 if tensor is None else dense_size([tensor])
        forward += 0 if path.startswith(GRADIENT) else size
        backward += size if path.startswith(GRADIENT) or path in roots else 0
    return {"forward": forward, "backward": backward, "both": forward + backward}[timed_pass]


def work(reference: Reference, draw: Draw, timed_pass: str) -> protocol.Work:
    """Count what the timed pass of the reference needs. Of an input that it slices or gathers from, that is a part."""
    forward, returned = _watch(reference.kernel, draw, None)
    traffic, flops = forward.traffic, forward.flops
    written = traffic.returned(returned.values()) + traffic.written.total()
    read = traffic.read.total() + traffic.unseen
    indices = any(x.dtype in (torch.int32, torch.int64) for x in draw.shaped(draw.flats))
    may_gather = traffic.gathers or (indices and traffic.unseen > read / 2)
    if timed_pass != "forward" and (plan := reference.kernel.gradients):
        both, parts = _watch(reference.kernel, draw, 0)
        if timed_pass == "both":
            flops = both.flops
        else:
            read, written, flops = 0, 0, {unit: count - flops.get(unit, 0) for unit, count in both.flops.items()}
        read += sum(parts[form["path"]].nbytes for form in plan["upstream"] if form["path"] in parts)
        written += sum(x.nbytes for path, x in parts.items() if path.startswith(GRADIENT))
    return {"flops": flops, "read_bytes": read, "written_bytes": written, "may_gather": may_gather}


def _watch(kernel: Kernel, draw: Draw, upstream: int | None) -> tuple[Counting, dict[str, torch.Tensor]]:
    tensors = draw.shaped(draw.all_varied(Variation()))
    kernel.rewind()
    call = kernel.bind(draw.skeleton, tensors, upstream)
    given = [x for index, x in enumerate(tensors) if index not in draw.having("output")]
    counting = Counting([*given, *kernel.weights().values()], [tensors[index] for index in draw.having("scratch")])
    parts = {path: x for path, _, x in flatten(counting.run(call)) if x is not None}
    filled = {draw.names[index]: tensors[index] for index in draw.having("output")}
    return counting, parts | {name: x for name, x in filled.items() if all(x is not y for y in parts.values())}
