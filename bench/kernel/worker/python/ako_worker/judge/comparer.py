"""Compares call after call with the reference, and keeps what each has taught of sizes and tolerances."""

from collections.abc import Callable
from dataclasses import replace
from types import ModuleType

import torch

from ako_worker.failures import ContractError
from ako_worker.model import outputs
from ako_worker.protocol import Verified

from . import origins, output_rules, ties, tolerance, unwritten
from .cases import Case, Tensors
from .compare import Tolerance, real_flat
from .comparison import FEW_VALUES, Comparison
from .draws import Draw
from .hooks import CHECK, NORMALIZE, HookError, Hooks
from .opinion import Allowance
from .reference import Answer, Reference
from .tolerance import Rules
from .variations import Variation

_POOLED_DRAWS = 8


class Comparer:
    """Holds what lasts from call to call."""

    def __init__(
        self, reference: Reference, rules: Rules, draw: Callable[[], Draw], module: ModuleType | None = None
    ) -> None:
        self.reference, self.rules, self.new_draw = reference, rules, draw
        self.hooks = Hooks(module, reference.kernel)
        self.sizes: dict[tuple[str, Variation], list[float]] = {}
        self.granted: dict[tuple[str, Variation], list[Allowance]] = {}
        self.leaned: set[str] = set()
        self.cancelling: set[str] = set()
        self.origins: dict[str, list[origins.Origin]] = {}
        self.stable_sorts: ties.StableSorts | None = None
        self.silent: set[tuple[str, bool]] = set()
        """The witnesses whose operators the reference does not use, without and with its backward pass."""

    def set_rules(self, rules: Rules) -> None:
        self.rules = rules
        self.granted.clear()
        self.origins.clear()

    def admit(self, case: Case, answer: Answer) -> Tensors:
        """Return what is compared of the reference's answer. Raise if its own hooks refuse that."""
        if answer.compared is None:
            tensors = answer.tensors(case.draw)
            try:
                answer.compared = self.compared(case, answer, tensors, tensors)
            except HookError as error:
                raise error.of_reference() from None
        # Gradients that the solution does not give have been taken out of the parts.
        given = {part.path for part in answer.parts}
        return {
            path: x for path, x in answer.compared.items() if path in given or not path.startswith(outputs.GRADIENT)
        }

    def names(self, case: Case, answer: Answer) -> list[list[str]]:
        """Return the names of everything that is compared, for check.outputs."""
        paths, plan = list(self.admit(case, answer)), self.reference.kernel.gradients
        if not paths and CHECK not in self.hooks.hooks:
            raise ContractError(f"{NORMALIZE} returns no tensor or number, so there is nothing to check")
        leaves = [*plan["inputs"], *plan["weights"]] if plan else []
        return list(output_rules.names([*paths, *(outputs.GRADIENT + name for name in leaves)], case.draw).values())

    def compared(self, case: Case, answer: Answer, tensors: Tensors, checked_against: Tensors | None = None) -> Tensors:
        """Return what ako compares of one side's tensors, after check_outputs has seen its part."""
        tensors = unwritten.zeroed(tensors, answer.unwritten)
        if not self.hooks.hooks:
            return tensors
        result = self.hooks.normalized(case.draw, case.variation, answer, tensors, cast=checked_against is None)
        others = {path: x for path, x in tensors.items() if path not in answer.returned()}
        if CHECK not in self.hooks.hooks:
            device = self.reference.kernel.device.handle
            return {path: x.detach().to(device) for path, _, x in outputs.flatten(result) if x is not None} | others
        if checked_against is not None:
            expected = self.hooks.normalized(
                case.draw, case.variation, answer, unwritten.zeroed(checked_against, answer.unwritten)
            )
            self.hooks.check(case.draw, case.variation, expected, result)
        return others

    def compare(self, case: Case, answer: Answer, got: Tensors, *, explain: bool = True) -> Verified:
        """Without explain, a mismatch says little more than that there is one."""
        try:
            self.admit(case, answer)
        except ContractError:
            if case.variation == Variation() and not self.rules.by_problem:
                raise
            return {"unchecked": True}
        comparison = Comparison(self, case, answer)
        report = comparison.run(answer, got, explain=explain)
        if comparison.doubted and self.reference.finds_unwritten(case.draw, case.variation):
            # The draws so far had no padding, and what this one's garbage has taught is void.
            self.granted.clear()
            again = self.reference.answer(case.draw, case.variation)
            parts = [part for part in again.parts if part.tensor is None or part.path in got]
            return self.compare(case, replace(again, parts=parts), got, explain=explain)
        return {**report, "unwritten": list(answer.unwritten)}

    def allowance(self, case: Case, path: str, expected: torch.Tensor, paths: list[str]) -> Tolerance:
        """Return a tolerance for one of the reference's own tensors that passes what the first witnesses do."""
        comparison = Comparison(self, case, None)
        flat, rules = real_flat(expected), output_rules.applied(self.rules, output_rules.names(paths, case.draw)[path])
        floor = comparison.floor(path, flat, rules, pooled=True)
        allowed = replace(floor.tolerance)
        for witness in comparison.witnesses(rules, pairs=1) if rules.atol is None else ():
            if witness.widens and (values := comparison.testimony(witness, path, expected)) is not None:
                tolerance.widen(allowed, flat, values, witness.margin, trusted=witness.tells_noise)
        return allowed

    def typical_size(self, case: Case, path: str, flat: torch.Tensor, *, pooled: bool) -> float:
        """Return the size of these values, or, if they are few and pooled is asked for, their size in most draws."""
        size = tolerance.typical_size(flat)
        seen = self.sizes.setdefault((path, case.family), [])
        if not pooled:
            seen.append(size)
        elif flat.numel() < FEW_VALUES:
            for _ in range(_POOLED_DRAWS - len(seen)):
                self._pool(case)
            size = max(size, self.usual_size(path, case.family) or 0)
        return size

    def _pool(self, case: Case) -> None:
        other = Case(self.new_draw(), case.variation)
        try:
            tensors = self.admit(other, self.reference.answer(other.draw, other.variation))
        except Exception:
            self.reference.kernel.device.synchronize()
            return
        for path, tensor in tensors.items():
            self.sizes.setdefault((path, case.family), []).append(tolerance.typical_size(real_flat(tensor)))

    def usual_size(self, path: str, family: Variation) -> float | None:
        sizes = sorted(self.sizes.get((path, family), ()))
        return sizes[len(sizes) * 3 // 4] if sizes else None
