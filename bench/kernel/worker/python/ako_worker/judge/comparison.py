"""Compares the values of one call's results with the reference's, within a tolerance that is derived as needed."""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import torch

from ako_worker.device.shared import dense_size, dtype_name
from ako_worker.protocol import Accuracy, Mismatch, Verified

from . import cancellation, compare, drift, misses, origins, output_rules, ties, tolerance, witnesses
from .cases import Case, Tensors
from .compare import Tolerance, real_flat
from .hooks import NORMALIZE, HookError
from .opinion import Allowance, Opinion
from .reference import Answer
from .tolerance import Rules
from .updates import Update
from .variations import Variation
from .witnesses import FLOAT64, JITTER, ROUNDED_SCALES, Witness

if TYPE_CHECKING:
    from .comparer import Comparer

# Too few values to tell their usual size or error from one draw: a sum may be near zero by chance.
FEW_VALUES = 256
_PAIRS, _PAIRS_FOR_FEW = 4, 8
# Witnesses are kept for a call's other outputs if one takes less than this share of the memory.
_KEPT_SHARE = 1 / 1024
# Truncating to 16 bits shrinks values by 0.36 eps.
_NAMED_BIAS = 0.25
# TF32 explains errors from this far below those of its witnesses to this far above; bfloat16 errs by more.
_TF32_BELOW, _TF32_ABOVE = 16, 2
# This many bytes of codes share a scale, at the least.
_LEAST_BLOCK = 8


class Comparison:
    """One call's results against the reference's. Without an answer, no hook applies."""

    def __init__(self, comparer: "Comparer", case: Case, answer: Answer | None) -> None:
        self.comparer, self.reference, self.case, self.answer = comparer, comparer.reference, case, answer
        self.expected = comparer.admit(case, answer) if answer else {}
        self.kept: dict[str, Tensors] = {}
        self.cancelled: dict[str, cancellation.Cancelled] = {}
        self.report: Verified = {}
        self.doubted = False

    def run(self, answer: Answer, tensors: Tensors, *, explain: bool) -> Verified:
        try:
            got = self.comparer.compared(self.case, answer, tensors, answer.tensors(self.case.draw))
        except HookError as error:
            # A full device says nothing of the result.
            if isinstance(error.cause, (torch.OutOfMemoryError, MemoryError)):
                raise error.cause from None
            self.doubted = not error.fatal
            return {"mismatch": error.of_solution()}
        if mismatch := _form_mismatch(self.expected, got):
            return {"mismatch": mismatch | {"hook": NORMALIZE}}
        for path, expected in self.expected.items():
            if mismatch := self._mismatch(answer, path, *map(compare.storable, (expected, got[path])), explain=explain):
                if NORMALIZE in self.comparer.hooks.hooks and path.startswith("output"):
                    mismatch["hook"] = NORMALIZE
                return {**self.report, "mismatch": mismatch}
        return self.report

    def _mismatch(
        self, answer: Answer, path: str, expected: torch.Tensor, got: torch.Tensor, *, explain: bool
    ) -> Mismatch | None:
        # What cancels is looked for only once it stands in the way, since that takes a run in float64.
        known = path in self.comparer.cancelling
        refused = None if known else self._refusal(path, expected, got)
        if (known or refused) and (cancelled := self._find_cancelled(path, expected)):
            expected, got = cancelled.zeroed(expected), cancelled.zeroed(got)
            if refused:
                del self.report["accuracy"]
        if known or path in self.cancelled:
            refused = self._refusal(path, expected, got)
        mismatch: Mismatch | None = None
        if refused:
            mismatch = self._describe(path, expected, got, refused) if explain else {"kind": "values", "path": path}
            if not mismatch.get("rounding"):
                return mismatch
        for origin, update in self._updates(answer, path, expected, got):
            if wrong := self._wrong_update(update, path, expected, got):
                return wrong | {"origin": origin, "copy": update.is_copy}
            if mismatch and update.is_often_far():
                mismatch |= {"rounding": False, "tf32": False}
        return mismatch

    def names(self, path: str) -> list[str]:
        return output_rules.names(self.expected or [path], self.case.draw)[path]

    def rules_for(self, path: str) -> Rules:
        rules = self.comparer.rules
        return output_rules.applied(rules, self.names(path)) if rules.outputs else rules

    def floor(self, path: str, flat: torch.Tensor, rules: Rules, *, pooled: bool) -> Allowance:
        case = self.case
        size, usual = self.comparer.typical_size(case, path, flat, pooled=pooled), None
        if case.far_scaled:
            usual = self.comparer.usual_size(path, Variation()) or size
        allowed = tolerance.floor(flat.dtype, size, rules, usual)
        if rules.atol is not None:
            return Allowance(allowed, size)
        if usual is not None and pooled:
            allowed.atol = max(allowed.atol, tolerance.rounding_of_large_values(flat, usual * case.variation.amount))
        dtypes = [case.draw.elements(index).dtype for index in range(len(case.draw.views))]
        bias, bulk = tolerance.drift_limits(flat.dtype, allowed, dtypes, rules)
        if not allowed.rtol or flat.element_size() == 1:
            return Allowance(allowed, size, bias, bulk)
        if usual is not None and case.variation.amount < 1 and flat.element_size() == 2:
            # This atol may exceed the values themselves, so their bias is all that can be checked.
            least = max(
                tolerance.floor(flat.dtype, 0, rules).atol, tolerance.floor(torch.float32, 0, rules, usual).atol
            )
            size = max(size, least / allowed.rtol)
            return Allowance(allowed, size, bias, max(bulk, allowed.atol / size))
        return Allowance(allowed, allowed.atol / allowed.rtol, bias, bulk)

    def _find_cancelled(self, path: str, expected: torch.Tensor) -> cancellation.Cancelled | None:
        if not expected.is_floating_point() or expected.element_size() == 1 or self.rules_for(path).atol is not None:
            return None
        case = self.reference, self.case.draw, self.case.variation
        if (exact := self.testimony(witnesses.float64_throughout(*case), path, expected)) is None:
            return None
        flat = real_flat(expected)
        usual_size = functools.partial(self.comparer.typical_size, self.case, path, flat, pooled=True)
        if found := cancellation.find(flat, exact, usual_size):
            for witness in witnesses.with_rounded_results(*case):
                if (rounded := self.testimony(witness, path, expected)) is not None:
                    found = found.beside(rounded)
            self.cancelled[path] = found
            self.comparer.cancelling.add(path)
            if self.case.family == Variation():
                self.report.setdefault("noise", []).append(path)
        return found

    def _updates(
        self, answer: Answer, path: str, expected: torch.Tensor, got: torch.Tensor
    ) -> Iterator[tuple[str, Update]]:
        """Yield each input that a result is a change of, if that can be judged and differs from the reference's."""
        draw, rules, known = self.case.draw, self.rules_for(path), self.comparer.origins
        # Scaled inputs may lose the change in their rounding, and stochastic rounding makes up its own.
        if self.case.family != Variation() or self.reference.random or rules.atol is not None or rules.share < 1:
            return
        if path not in known and self.case.variation == Variation():
            known[path] = origins.find(draw, path, self.expected, rules)
        found = [origins.Origin(index) for index in answer.changed_inputs if draw.names[index] == path]
        # get_inputs() may change its shapes from draw to draw.
        alike = [x for x in known.get(path, ()) if x.index in draw.magnitudes]
        found += [x for x in alike if draw.views[x.index].shape == expected.shape]
        if not found:
            return
        left, right = real_flat(expected), real_flat(got)
        if not left.is_floating_point() or compare.same_bits(left, right):
            return
        for origin in found:
            view = draw.views[origin.index]
            before = real_flat(view.of(draw.varied(view.storage, self.case.variation)))
            yield draw.names[origin.index], Update(before, left, right, is_copy=origin.through_copy)

    def _wrong_update(self, update: Update, path: str, expected: torch.Tensor, got: torch.Tensor) -> Mismatch | None:
        left, rules = real_flat(expected), self.rules_for(path)
        facts: Mismatch = {"kind": "values", "path": path, "name": self.names(path)[0]}
        exact = None if update.wrong_share() is None else self._exact(path, expected)
        testimonies = self._testimonies(path, expected, rules, _PAIRS)
        jittered = (self.testimony(x, path, expected) for x in self.witnesses(Rules(), 1) if x.name.startswith(JITTER))
        if exact is not None and (share := update.wrong_share(exact)) is not None and not update.is_noise(jittered):
            facts |= {"breach": "update", "update_share": share}
        elif opinion := update.biased(self.floor(path, left, rules, pooled=True), testimonies):
            seen = opinion.drift
            facts |= {"breach": "bias", "bias": seen.bias, "leaning": seen.leaning, "codes": opinion.is_codes}
        else:
            return None
        return facts | compare.describe(compare.difference(left, real_flat(got), Tolerance(0, 0)), expected, got)

    def _refusal(self, path: str, expected: torch.Tensor, got: torch.Tensor) -> Opinion | None:
        left, right, rules = real_flat(expected), real_flat(got), self.rules_for(path)
        floor = self.floor(path, left, rules, pooled=False)
        granted = self.comparer.granted.setdefault((path, self.case.family), [])
        # The middle one, so that one ill-conditioned draw does not loosen all later calls.
        learnt = sorted(granted, key=lambda x: (x.tolerance.atol, x.tolerance.flips))[(len(granted) - 1) // 2 :][:1]
        for allowed in (floor, *learnt):
            found = compare.difference(left, right, allowed.tolerance)
            if found.passes(allowed.tolerance) and self._keeps_close(path, left, right, found, allowed, floor):
                self._note(found, allowed.tolerance)
                return None
        self.doubted = True
        floor = self.floor(path, left, rules, pooled=True)
        opinion = self._second_opinion(path, expected, got, floor, rules)
        if opinion is None or opinion.passes():
            self._note(found, (opinion.allowed if opinion else floor).tolerance)
            if opinion and self._is_tipped_scale(left, right, opinion.allowed.tolerance):
                self.report.setdefault("tipped_scales", []).append(path)
            if opinion and opinion.heard:
                self._learn(path, opinion, granted)
            return None
        self.report.pop("accuracy", None)
        self._note(found, opinion.allowed.tolerance)
        return opinion

    def _is_tipped_scale(self, left: torch.Tensor, right: torch.Tensor, allowed: Tolerance) -> bool:
        """Whether a small output beside a large one of codes has passed only by its ties."""
        larger = (x for x in self.expected.values() if x.numel() >= _LEAST_BLOCK * left.numel())
        if self.comparer.hooks.hooks or not any(x.element_size() == 1 and x.dtype != torch.bool for x in larger):
            return False
        return left.dtype not in (torch.int32, torch.int64) and compare.difference(left, right, allowed).wrong > 0

    def _keeps_close(
        self,
        path: str,
        left: torch.Tensor,
        right: torch.Tensor,
        found: compare.Difference,
        allowed: Allowance,
        floor: Allowance,
    ) -> bool:
        """Whether a tensor whose elements pass has no drift either. A wide dtype's floor leaves no room for any."""
        if not found.max_error or allowed.bulk == math.inf or (allowed is floor and left.element_size() > 2):
            return True
        seen = allowed.drift(drift.sampled(left), drift.sampled(right))
        are_codes = left.element_size() == 1 or not left.is_floating_point()
        if allowed.breach(seen) or (are_codes and allowed.suspects(left, right, self._width(path))):
            return False
        if left.is_floating_point() and left.element_size() == 2 and self.case.variation == Variation():
            self._name_small_bias(path, seen, drift.sampled(right), allowed)
        return True

    def _width(self, path: str) -> int:
        """Return the length of a row, which lies along the last axis that is longer than 1."""
        return next((size for size in reversed(self.expected[path].shape) if size > 1), 1)

    def _row(self, path: str, place: int) -> slice:
        width = self._width(path)
        return slice(place // width * width, (place // width + 1) * width)

    def _name_small_bias(self, path: str, seen: drift.Drift, got: torch.Tensor, allowed: Allowance) -> None:
        """Ask float64, once for each output, whether the bias is the solution's and not the reference's."""
        named = _NAMED_BIAS * torch.finfo(got.dtype).eps
        if path in self.comparer.leaned or not seen.is_biased(named):
            return
        self.comparer.leaned.add(path)
        exact = self._exact(path, self.expected[path])
        if exact is not None and allowed.drift(drift.sampled(exact).to(got.dtype), got).is_biased(named):
            self.report.setdefault("leaning", {})[path] = seen.leaning

    def _note(self, found: compare.Difference, allowed: Tolerance) -> None:
        if "accuracy" not in self.report or found.max_error > self.report["accuracy"]["max_error"]:
            accuracy: Accuracy = {"max_error": found.max_error, "rtol": allowed.rtol, "atol": allowed.atol}
            self.report["accuracy"] = accuracy

    def _learn(self, path: str, opinion: Opinion, granted: list[Allowance]) -> None:
        allowed = opinion.allowed
        if opinion.is_noise and self.case.family == Variation():
            self.report.setdefault("noise", []).append(path)
        if opinion.expected.is_floating_point():
            # The jumps of one draw say nothing of the next one's.
            allowed = replace(allowed, tolerance=replace(allowed.tolerance, flips=0))
        if opinion.expected.numel() >= FEW_VALUES:
            granted.append(allowed)

    def _second_opinion(
        self, path: str, expected: torch.Tensor, got: torch.Tensor, floor: Allowance, rules: Rules
    ) -> Opinion | None:
        """Return None for a result that is right in another way: by float64, or with ties in another order."""
        left, right, draw = real_flat(expected), real_flat(got), self.case.draw
        if rules.by_problem and rules.atol is not None:
            return Opinion(left, right, floor, self._width(path), may_be_codes=False)
        if (tied := self._tied_input(expected, got)) is not None and not self._sorts_stably(tied, expected):
            return None
        largest = max((draw.elements(index).numel() for index in draw.magnitudes), default=0)
        may_be_codes = left.element_size() == 1 or 8 * left.numel() >= largest
        opinion = Opinion(left, right, floor, self._width(path), may_be_codes=may_be_codes)
        if opinion.passes():
            return opinion
        pairs = _PAIRS_FOR_FEW if left.numel() < FEW_VALUES else _PAIRS
        for witness, values in self._testimonies(path, expected, rules, pairs):
            if (
                values is not None
                and witness.name == FLOAT64
                and self._matches(path, values.to(left.dtype), right, rules)
            ):
                return None
            if rules.atol is not None:
                break
            if values is not None:
                opinion.hear(witness, values)
            if (values is not None and opinion.passes()) or (witness.late and opinion.is_hopeless()):
                break
        return opinion

    def _tied_input(self, expected: torch.Tensor, got: torch.Tensor) -> torch.Tensor | None:
        """Return the input of which two tensors of indices pick the same values."""
        if expected.is_floating_point():
            return None
        inputs = self.case.draw.shaped(self.case.draw.all_varied(self.case.variation))
        return next((x for x in inputs if ties.pick_equal_values(expected, got, x)), None)

    def _sorts_stably(self, values: torch.Tensor, indices: torch.Tensor) -> bool:
        """The first few of a sort are a top-k, whose ties are free however the reference finds them."""
        if indices.numel() < values.numel():
            return False
        if self.comparer.stable_sorts is None:
            self.comparer.stable_sorts = ties.StableSorts()
            witnesses.under(self.comparer.stable_sorts, self.reference, self.case.draw, self.case.variation)
        return values.numel() in self.comparer.stable_sorts.sizes

    def _matches(self, path: str, exact: torch.Tensor, got: torch.Tensor, rules: Rules) -> bool:
        """A kernel may be right where the reference overflows, saturates or is biased."""
        floor = self.floor(path, exact, rules, pooled=True)
        if not compare.difference(exact, got, floor.tolerance).passes(floor.tolerance):
            return False
        if exact.is_floating_point() and exact.element_size() == 1 and floor.suspects(exact, got, self._width(path)):
            return False
        return not floor.breach(floor.drift(drift.sampled(exact), drift.sampled(got)))

    def witnesses(self, rules: Rules, pairs: int) -> Iterable[Witness]:
        return witnesses.called(self.reference, self.case.draw, self.case.variation, in_tf32=rules.tf32, pairs=pairs)

    def _testimonies(
        self, path: str, expected: torch.Tensor, rules: Rules, pairs: int
    ) -> Iterator[tuple[Witness, torch.Tensor | None]]:
        """Each witness runs only when its turn comes. Rounded scales speak of codes alone."""
        for witness in self.witnesses(rules, pairs):
            if witness.name != ROUNDED_SCALES or expected.element_size() == 1:
                yield witness, self.testimony(witness, path, expected)

    def _exact(self, path: str, expected: torch.Tensor) -> torch.Tensor | None:
        """Return the values of the run in float64, which is the first witness."""
        return self.testimony(next(iter(self.witnesses(Rules(), 0))), path, expected)

    def testimony(self, witness: Witness, path: str, expected: torch.Tensor) -> torch.Tensor | None:
        """Return a witness's values for one output, flat and real."""
        key = witness.name, self.case.variation.gradients
        if key in self.comparer.silent:
            return None
        if (tensors := self.kept.get(witness.name)) is None:
            answer = witness.run()
            if answer is None and witness.of_operators:
                self.comparer.silent.add(key)
            tensors = answer.tensors(self.case.draw) if answer else {}
            if tensors and self.answer:
                try:
                    tensors = self.comparer.compared(self.case, self.answer, tensors)
                except (HookError, KeyError):
                    tensors = {}
            tensors = {name: x for name, x in tensors.items() if name == path or name in self.expected}
            if dense_size(list(tensors.values())) < _KEPT_SHARE * self.reference.kernel.device.total_memory:
                self.kept[witness.name] = tensors
        values = tensors.get(path)
        if values is None or values.shape != expected.shape:
            return None
        return self.cancelled[path].zeroed(real_flat(values)) if path in self.cancelled else real_flat(values)

    def _describe(self, path: str, expected: torch.Tensor, got: torch.Tensor, opinion: Opinion) -> Mismatch:
        rules = self.rules_for(path)
        left, right, found, breach = opinion.expected, real_flat(got), opinion.difference(), ""
        if found.passes(opinion.allowed.tolerance):
            # No single element is at fault, so all that differ are.
            found, breach = compare.difference(left, right, Tolerance(0, 0)), opinion.allowed.breach(opinion.drift)
            if not breach and (part := opinion.biased_part()):
                found.worst, breach = int(part.places[0]), part.kind
        if (tied := self._tied_input(expected, got)) is not None and self._sorts_stably(tied, expected):
            breach = "order"
        facts: Mismatch = {"kind": "values", "path": path, "name": self.names(path)[0], "breach": breach}
        facts |= compare.describe(found, expected, got)
        facts |= {"dtype": dtype_name(left.dtype), "size": tolerance.typical_size(left), "codes": opinion.is_codes}
        if opinion.drift.is_biased(opinion.allowed.bias):
            facts |= {"bias": opinion.drift.bias, "leaning": opinion.drift.leaning}
        if found.not_finite:
            return facts
        if path in self.cancelled and self.cancelled[path].mask[found.worst]:
            return facts | {"noise": self.cancelled[path].bound}
        if left.is_floating_point() or opinion.is_codes:
            facts |= misses.explain(opinion, right, rules, self._row(path, found.worst))
        if not rules.tf32 and self._tf32_explains(path, expected, got, opinion, replace(rules, tf32=True)):
            facts |= {"tf32": True, "rounding": True}
        return facts

    def _tf32_explains(
        self, path: str, expected: torch.Tensor, got: torch.Tensor, opinion: Opinion, rules: Rules
    ) -> bool:
        """Whether the reference errs about as much with TF32, and the result would pass if that were allowed."""
        if not any(x.dtype == torch.float32 for x in (expected, *self.case.draw.flats)):
            return False
        seen = (
            self.testimony(x, path, expected)
            for x in witnesses.with_tf32(self.reference, self.case.draw, self.case.variation)
        )
        ours = opinion.samples[0]
        drifts = [opinion.floor.drift(ours, drift.sampled(x)).bulk for x in seen if x is not None]
        if not drifts or not min(drifts) / _TF32_BELOW <= opinion.drift.bulk <= _TF32_ABOVE * max(drifts):
            return False
        floor = self.floor(path, opinion.expected, rules, pooled=True)
        # An atol of the user's would stand in the way of any cause.
        rules = replace(rules, atol=None)
        return (again := self._second_opinion(path, expected, got, floor, rules)) is None or again.passes()


def _form_mismatch(expected: Mapping[str, torch.Tensor], got: Mapping[str, torch.Tensor]) -> Mismatch | None:
    """What normalize_outputs returns may differ in form where the outputs do not, as a set of indices does."""
    for path, ours in expected.items():
        if path not in got:
            return {"kind": "structure", "path": "output", "expected": ", ".join(expected), "got": ", ".join(got)}
        if ours.shape != got[path].shape:
            return {"kind": "shape", "path": path, "expected": str(list(ours.shape)), "got": str(list(got[path].shape))}
        if ours.dtype != got[path].dtype:
            return {
                "kind": "dtype",
                "path": path,
                "expected": dtype_name(ours.dtype),
                "got": dtype_name(got[path].dtype),
            }
    if any(path.startswith("output") for path in got.keys() - expected.keys()):
        return {"kind": "structure", "path": "output", "expected": ", ".join(expected), "got": ", ".join(got)}
    return None
