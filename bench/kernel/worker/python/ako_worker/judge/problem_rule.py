"""Compares values by the problem's own rule, and says what ako's would have refused."""

from dataclasses import replace

import torch

from ako_worker.protocol import Mismatch, Verified

from .cases import Case, Tensors
from .comparer import Comparer
from .hooks import CHECK
from .reference import Answer
from .tolerance import Rules


class ProblemRule:
    def __init__(self, comparer: Comparer) -> None:
        self.comparer, self.has_checker = comparer, CHECK in comparer.hooks.hooks
        self.own = Comparer(comparer.reference, Rules(tf32=comparer.rules.tf32), comparer.new_draw)
        self.own.hooks.hooks = {name: hook for name, hook in comparer.hooks.hooks.items() if name != CHECK}

    def compare(self, case: Case, answer: Answer, got: Tensors, *, strict: bool) -> Verified:
        """With strict, a result that passes is also held to ako's own tolerance."""
        report = self.comparer.compare(case, answer, self._as_judged(case, answer, got))
        if report.get("unchecked") or report.get("mismatch", {}).get("fatal"):
            return report
        if "mismatch" not in report:
            if strict and (objection := self._own_mismatch(case, answer, got, None)):
                report["objections"] = [objection]
        elif case.family.kind != "given" and not self._own_mismatch(case, answer, got, report["mismatch"]):
            # The problem's tolerance was not chosen for varied inputs.
            del report["mismatch"]
        return report

    def takes_dtype(self, found: Mismatch, answer: Answer) -> bool:
        """Whether an output in another dtype can be judged: by check_outputs, or as the same kind of number."""
        if self.has_checker and found["path"] in answer.returned():
            return True
        ours, theirs = getattr(torch, found["expected"]), getattr(torch, found["got"])
        return (ours.is_floating_point, ours.is_complex) == (theirs.is_floating_point, theirs.is_complex)

    def _as_judged(self, case: Case, answer: Answer, got: Tensors) -> Tensors:
        """check_outputs gets the outputs as they are, and has no eye for inputs that are changed in place."""
        expected, returned = answer.tensors(case.draw), answer.returned()
        if not (self.has_checker and returned):
            return _cast(got, expected)
        changed = {case.draw.names[index]: x for index, x in answer.changed_inputs.items()}
        gradients = _cast({path: x for path, x in got.items() if path not in returned}, expected)
        return got | gradients | changed

    def _own_mismatch(self, case: Case, answer: Answer, got: Tensors, otherwise: Mismatch | None) -> Mismatch | None:
        """Where ako cannot compare, as for lack of memory, otherwise stands."""
        try:
            cast = _cast(got, answer.tensors(case.draw))
            return self.own.compare(case, replace(answer, compared=None), cast).get("mismatch")
        except Exception:
            self.own.reference.kernel.device.synchronize()
            return otherwise


def _cast(got: Tensors, expected: Tensors) -> Tensors:
    return {path: x.to(expected[path].dtype) for path, x in got.items()}
