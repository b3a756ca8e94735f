"""The judge's part in bisecting: the reference's values at the checkpoints, and the comparison with the solution's."""

import contextlib
import gc
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

import torch

from ako_worker.judge import tolerance, witnesses
from ako_worker.judge.cases import Case
from ako_worker.judge.compare import Tolerance, errors, real_flat
from ako_worker.judge.judge import Judge
from ako_worker.judge.witnesses import MARGIN

from . import ownership
from .recording import recorder

_FLOATS = {4: torch.float32, 8: torch.float64}
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass
class _Expected:
    values: list[tuple[str, torch.Tensor]] = field(default_factory=list)
    exact: list[tuple[str, torch.Tensor]] = field(default_factory=list)
    """The same in float64, which shows how sure the reference is."""
    output_dtypes: list[torch.dtype] = field(default_factory=list)


_expected = _Expected()


def reference_files(judge: Judge) -> list[str]:
    return ownership.files_under(judge.runner.source.root)


def _functions_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _functions_in(constant)


@contextlib.contextmanager
def _edited(edits: dict[str, str]) -> Iterator[None]:
    """Swap the code of the reference's functions, so that it stays the very model that the solution failed against."""

    def key(code: CodeType) -> tuple[str, str, int]:
        return code.co_filename, code.co_name, code.co_firstlineno

    modules = (compile(text, path, "exec", dont_inherit=True) for path, text in edits.items())
    edited = {key(code): code for module in modules for code in _functions_in(module)}
    before = {x: x.__code__ for x in gc.get_objects() if type(x) is FunctionType and key(x.__code__) in edited}
    try:
        for function, code in before.items():
            function.__code__ = edited[key(code)]
        yield
    finally:
        for function, code in before.items():
            function.__code__ = code


def record_reference(judge: Judge, *, edits: dict[str, str]) -> dict[str, Any]:
    judge.restage(earlier=False)
    case: Case = judge.failed  # type: ignore[assignment]
    with _edited(edits):
        recorder.clear()
        answer = judge.reference.answer(case.draw, case.variation)
        _expected.values = recorder.values
        recorder.clear()
        _expected.exact = recorder.values if witnesses.in_float64(judge.reference, case.draw, case.variation) else []
    _expected.output_dtypes = [x.dtype for x in answer.tensors(case.draw).values() if x.is_floating_point()]
    shapes = {name: value.shape for name, value in _expected.values}
    return {"order": list(shapes), "shapes": shapes}


def compare(judge: Judge, *, file: str, names: list[str]) -> list[dict[str, Any]]:
    saved, visits = torch.load(file, weights_only=True), []
    for name in names:
        rounds = [order for order, (marked, _) in enumerate(_expected.values) if marked == name]
        got, written = [value for marked, value in saved["values"] if marked == name], None
        if name in saved["elements"]:
            # Only a kernel's last write is kept, so it is compared with the reference's last round.
            value, written = saved["elements"][name]
            got, rounds = [value] if written.any() else [], rounds[-1:]
        for number, order in enumerate(rounds):
            visit = {"name": name, "order": order, "round": number + 1, "rounds": len(rounds), "reached": len(got)}
            if len(got) == len(rounds):
                value = _typed(got[number], _expected.values[order][1]) if name in saved["raw"] else got[number]
                visit |= _difference(judge, order, value, written)
            visits.append(visit)
    return visits


def _typed(raw: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """Read the bytes behind a C pointer as the reference's kind of number, in the pointer's width."""
    width = raw.shape[1]
    dtype = expected.dtype
    if width != dtype.itemsize:
        narrow = torch.bfloat16 if torch.bfloat16 in _expected.output_dtypes else torch.float16
        dtype = (_FLOATS | {2: narrow} if expected.is_floating_point() else _INTEGERS).get(width, dtype)
    if width != dtype.itemsize:
        raise TypeError(f"a checkpoint's pointer has elements of {width} bytes; cast it to the type of one number")
    return raw.flatten().view(dtype).view(expected.shape)


def _fits(expected: torch.Size, got: torch.Size) -> bool:
    """Dimensions may be merged or split, and not swapped."""
    ours, theirs = ([size for size in shape if size != 1] for shape in (expected, got))
    return expected.numel() == got.numel() and (ours == theirs or sorted(ours) != sorted(theirs))


def _difference(judge: Judge, order: int, got: torch.Tensor, written: torch.Tensor | None) -> dict[str, Any]:
    expected = _expected.values[order][1]
    if not _fits(expected.shape, got.shape):
        return {"expected_shape": expected.shape, "got_shape": got.shape}
    left, right = real_flat(expected), real_flat(got.to(expected.device))
    allowed = _allowed(judge, order, left)
    error, size = errors(left, right)
    nan = right.isnan()
    wrong = (error > allowed.atol + allowed.rtol * size) | nan
    if written is not None:
        wrong &= written.flatten().to(wrong.device)
    if not wrong.any():
        return {}
    first = wrong.nonzero()[0, 0] // (2 if expected.is_complex() else 1)
    return {
        "wrong": int(wrong.sum()),
        "total": wrong.numel() if written is None else int(written.sum()),
        "nan": int((nan & wrong).sum()),
        "max_error": error[wrong].nan_to_num(0, 0, 0).max().item(),
        "first": [int(index) for index in torch.unravel_index(first.cpu(), expected.shape)] if expected.dim() else [],
    }


def _allowed(judge: Judge, order: int, flat: torch.Tensor) -> Tolerance:
    """Return a checkpoint's tolerance, which is no tighter than that of the output's dtype."""
    dtype = flat.dtype
    if dtype.is_floating_point:
        dtype = max([dtype, *_expected.output_dtypes], key=lambda kind: torch.finfo(kind).eps)
    allowed = tolerance.floor(dtype, tolerance.typical_size(flat), judge.comparer.rules)
    if (
        len(_expected.exact) == len(_expected.values)
        and (exact := real_flat(_expected.exact[order][1])).shape == flat.shape
    ):
        tolerance.widen(allowed, flat, exact, MARGIN, trusted=False)
    return allowed
