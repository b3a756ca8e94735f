"""Signs that a test would pass kernels which it should not."""

import torch

from ako_worker import protocol

from .cases import Case
from .compare import same_bits
from .comparer import Comparer
from .draws import Draw
from .reference import Answer, Reference, count_not_finite, same_answer
from .variations import Variation


def repeated(draw: Draw, other: Draw) -> protocol.Weaknesses:
    """Find the inputs that are the same in two draws."""
    if draw.layout != other.layout:
        return {}
    given = [index for index in range(len(draw.views)) if index not in draw.having("output")]
    same = [index for index in given if same_bits(_values(draw, index), _values(other, index))]
    return {
        "repeated": [index for index in same if _values(draw, index).numel() > 1 or _is_whole_scale(draw, index)],
        "fixed_inputs": same == given and draw.skeleton == other.skeleton,
    }


def _values(draw: Draw, index: int) -> torch.Tensor:
    return draw.elements(index).contiguous().view(-1)


def _is_whole_scale(draw: Draw, index: int) -> bool:
    """A whole number may be a count or an exponent, so it is never varied. A single integer is a setting."""
    values = draw.elements(index)
    return values.numel() == 1 and values.is_floating_point() and index not in draw.magnitudes


def _is_constant(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    return ours.numel() > 1 and same_bits(ours[1:], ours[:-1]) and same_bits(ours[:1], theirs[:1])


def _follows_seed(reference: Reference, draw: Draw, answer: Answer) -> bool:
    """A reference that makes a layer in each call, and replaces its weights, draws numbers and uses none."""
    reference.kernel.seed ^= 1
    try:
        return not same_answer(answer, reference.answer(draw, Variation()), draw)
    finally:
        reference.kernel.seed ^= 1


def find(comparer: Comparer, draw: Draw, other: Draw) -> protocol.Weaknesses:
    reference, case = comparer.reference, Case(draw, Variation())
    answer = reference.answer(draw, case.variation)
    expected = answer.tensors(draw)

    def would_pass(got: dict[str, torch.Tensor]) -> bool:
        alike = all(path in got and got[path].shape == x.shape for path, x in expected.items())
        return alike and "mismatch" not in comparer.compare(case, answer, got, explain=False)

    same = repeated(draw, other)
    fixed, written = same.get("fixed_inputs", False), (*answer.changed_inputs, *draw.having("output"))
    read = [index for index in range(min(len(draw.views), len(other.views))) if index not in written]
    variation = Variation("scale", 0.75) if fixed else Variation()
    return {
        "zeros_pass": would_pass({path: torch.zeros_like(x) for path, x in expected.items()}),
        **same,
        "constants": [draw.names[i] for i in read if _is_constant(_values(draw, i), _values(other, i))],
        "ignores_input": (not fixed or bool(draw.magnitudes))
        and would_pass(reference.answer(other, variation).tensors(other)),
        "random": reference.random and _follows_seed(reference, draw, answer),
        "stateful": list(reference.kernel.saved),
        "unrepeatable": not same_answer(answer, reference.answer(draw, case.variation), draw),
        "has_nan": any(count_not_finite(x) and bool(x.float().isnan().any()) for x in expected.values()),
    }
