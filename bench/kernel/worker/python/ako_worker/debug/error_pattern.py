"""What a wrong result looks like: how large its error is against float64, and what pattern it has. For the judge."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ako_worker.device.shared import Placement
from ako_worker.judge import compare, unwritten, witnesses
from ako_worker.judge.cases import Case
from ako_worker.judge.compare import Tolerance
from ako_worker.judge.judge import Judge
from ako_worker.judge.variations import Variation

# Changes the rounding of a bfloat16, and little else.
_NUDGE = 1.013
# A smaller factor means uninitialised memory, not a scaled result.
_LEAST_FACTOR = 1e-6
_MOST_ELEMENTS = 1 << 26
_SAMPLED = 1 << 18

Facts = dict[str, Any]


@dataclass
class _Seen:
    case: Case
    path: str
    got: torch.Tensor
    error: torch.Tensor
    unwritten: dict[str, torch.Tensor]


_first: _Seen


def _outputs(judge: Judge, result: Facts) -> dict[str, torch.Tensor]:
    slot = judge.slots[0]
    assert slot.case is not None
    draw = slot.case.draw
    got = dict(zip(draw.names, draw.shaped([slot.inputs.tensor(at) for at in draw.placements]), strict=True))
    return got | {part["path"]: slot.outputs.tensor(Placement(*part["at"])) for part in result["parts"] if "at" in part}


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    flat = compare.real_flat(tensor)
    return flat[:: flat.numel() // _SAMPLED | 1].double()


def describe(judge: Judge, *, result: Facts, path: str) -> Facts:
    """Describe the result at path, which has the reference's shape and wrong values."""
    global _first
    case = judge.failed
    assert case is not None
    answer = judge.reference.answer(case.draw, case.variation)
    tensors = unwritten.zeroed(answer.tensors(case.draw), answer.unwritten)
    expected, got = tensors[path], unwritten.zeroed(_outputs(judge, result), answer.unwritten)[path]
    _first = _Seen(case, path, got.clone(), _sample(got) - _sample(expected), answer.unwritten)
    facts: Facts = {}
    if expected.numel() <= _MOST_ELEMENTS and not expected.is_complex():
        facts = _pattern(expected, got, judge.comparer.allowance(case, path, expected, list(tensors)))
    exact = witnesses.in_float64(judge.reference, case.draw, case.variation) if expected.is_floating_point() else None
    truth = unwritten.zeroed(exact.tensors(case.draw), answer.unwritten).get(path) if exact else None
    if truth is not None and truth.shape == expected.shape:
        facts |= {"error": _relative_error(got, truth), "reference_error": _relative_error(expected, truth)}
    return facts | {"deviation": _relative_error(got, expected)}


def _relative_error(got: torch.Tensor, truth: torch.Tensor) -> float | None:
    ours, theirs = _sample(got), _sample(truth)
    finite = theirs.isfinite()
    error = (ours - theirs)[finite].norm() / theirs[finite].norm()
    return float(error) if error.isfinite() else None


def repeats(judge: Judge, *, result: Facts) -> bool:
    again = unwritten.zeroed(_outputs(judge, result), _first.unwritten).get(_first.path)
    return again is not None and compare.same_bits(compare.real_flat(again), compare.real_flat(_first.got))


def nudge(judge: Judge) -> None:
    """Have the next call made on inputs that are a little larger."""
    draw = copy.copy(_first.case.draw)
    draw.flats = draw.all_varied(_first.case.variation)
    draw.flats = draw.all_varied(Variation("scale", _NUDGE))
    judge.failed = Case(draw, Variation(gradients=_first.case.variation.gradients, seed=_first.case.variation.seed))


def persistence(judge: Judge, *, result: Facts | None) -> float:
    """End the nudge, and correlate the errors before and after: a bug's stay alike, and rounding errors do not."""
    case, judge.failed = judge.slots[0].case, _first.case
    got = _outputs(judge, result).get(_first.path) if result else None
    if case is None or got is None or got.shape != _first.got.shape:
        return 1.0
    expected = judge.reference.answer(case.draw, case.variation).tensors(case.draw)[_first.path]
    ours, theirs = (unwritten.zeroed({_first.path: x}, _first.unwritten)[_first.path] for x in (got, expected))
    error = _sample(ours) - _sample(theirs)
    return float(torch.cosine_similarity(error.nan_to_num(0, 0, 0), _first.error.nan_to_num(0, 0, 0), 0, 1e-300))


def _pattern(expected: torch.Tensor, got: torch.Tensor, allowed: Tolerance) -> Facts:
    def wrong_in(values: torch.Tensor) -> torch.Tensor:
        error, size = compare.errors(expected, values)
        return error > allowed.atol + allowed.rtol * size

    wrong = wrong_in(got)
    if not wrong.any():
        return {}
    facts = _extent(wrong)
    for kind, axis, moved in _rearrangements(got):
        if wrong_in(moved).sum() * 10 < wrong.sum():
            return facts | {"values": kind, "along": axis}
    return facts | _relation(expected, got, wrong, allowed)


def _rearrangements(got: torch.Tensor) -> Iterator[tuple[str, int, torch.Tensor]]:
    if got.ndim > 1 and 1 not in got.shape[-2:]:
        yield "transposed", 0, got.reshape(*got.shape[:-2], got.shape[-1], got.shape[-2]).mT
    for axis in range(got.ndim):
        if got.shape[axis] > 2:
            yield from (("shifted", axis, got.roll(step, axis)) for step in (1, -1))


def _relation(expected: torch.Tensor, got: torch.Tensor, wrong: torch.Tensor, allowed: Tolerance) -> Facts:
    def explains(guess: torch.Tensor, values: torch.Tensor) -> bool:
        return bool(((guess - values).abs() <= allowed.atol + allowed.rtol * values.abs()).all())

    ours, theirs = _sample(got[wrong]), _sample(expected[wrong])
    for kind, holds in {"nan": ours.isnan(), "infinite": ~ours.isfinite(), "zero": ours == 0}.items():
        if holds.all():
            return {"values": kind}
    if len(ours) < 3 or not (ours.isfinite().all() and theirs.isfinite().all()):
        return {}
    if abs(factor := (ours @ theirs) / (theirs @ theirs)) > _LEAST_FACTOR and explains(theirs * factor, ours):
        return {"values": "factor", "amount": factor.item()}
    if explains(theirs + (offset := (ours - theirs).mean()), ours):
        return {"values": "offset", "amount": offset.item()}
    if got.ndim > 1 and got.shape[-1] > 2:
        step = got.numel() // _SAMPLED | 1
        rows, expected_rows = (x.reshape(-1, x.shape[-1])[::step].double() for x in (got, expected))
        factors = (rows * expected_rows).sum(1, keepdim=True) / expected_rows.square().sum(1, keepdim=True)
        if explains(expected_rows * factors, rows):
            return {"values": "row-factor"}
    if ours.numel() == wrong.sum() and explains(theirs.sort().values, ours.sort().values):
        return {"values": "reordered"}
    return {}


def _extent(wrong: torch.Tensor) -> Facts:
    """Give the axes along which the wrong elements lie in one range, or at every nth index."""
    count, ranges = int(wrong.sum()), []
    for axis, side in enumerate(wrong.shape):
        hit = wrong.movedim(axis, 0).reshape(side, -1).any(1).nonzero().flatten()
        steps = torch.unique(hit.diff()).tolist()
        # A few scattered elements leave out indices by chance.
        if len(hit) < side and len(steps) <= 1 and (count >= 2 * len(hit) or wrong.ndim == 1):
            first, last = int(hit[0]), int(hit[-1])
            ranges.append({"axis": axis, "side": side, "first": first, "last": last, "step": max(steps, default=1)})
    start = int(wrong.reshape(-1).to(torch.uint8).argmax())
    tail = start > 0 and count >= 0.9 * (wrong.numel() - start)
    return {"wrong": count, "total": wrong.numel(), "ranges": ranges, "tail_from": start if tail else None}
