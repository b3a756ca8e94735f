"""Holds one call against the reference's: the form of its results, what it wrote, and then the values."""

from collections.abc import Collection
from dataclasses import replace

import torch

from ako_worker.device.shared import Placement, Region, dtype_name
from ako_worker.model.outputs import GRADIENT
from ako_worker.protocol import Mismatch, Part, Result, Verified

from . import unwritten
from .cases import Case, Tensors
from .compare import real_flat, same_bits
from .comparer import Comparer
from .draws import Draw, chunks
from .problem_rule import ProblemRule
from .reference import Answer, changed_tensors

# Outputs this far apart, as a share of their size, are another result and not another rounding.
_UNLIKE = 0.1


class Checker:
    def __init__(self, comparer: Comparer) -> None:
        self.comparer, self.reference = comparer, comparer.reference
        self.contiguous: set[str] | None = None
        self.problem = ProblemRule(comparer) if comparer.rules.by_problem else None

    def check(
        self,
        case: Case,
        result: Result,
        inputs: Region,
        outputs: Region,
        scratch: Collection[int],
        *,
        strict: bool = False,
    ) -> Verified:
        """Scratch indexes the inputs that the call may overwrite. Strict is for ProblemRule.compare."""
        draw = case.draw
        answer = case.answer or self.reference.answer(draw, case.variation)
        case.answer = None
        answer, result, ungiven = _without_absent_gradients(answer, result)
        if mismatch := _bounds_mismatch(result, draw) or _form_mismatch(answer, result, draw):
            return {"mismatch": mismatch}
        objections = _other_dtypes(answer, result)
        if refused := [x for x in objections if not (self.problem and self.problem.takes_dtype(x, answer))]:
            return {"mismatch": refused[0]}
        got = {}
        for part in result["parts"]:
            if "at" in part:
                if (at := Placement(*part["at"])).end > outputs.size:
                    # A wider dtype must not be a way around the check.
                    return {"mismatch": objections[0]} if objections else {"unchecked": True}
                got[part["path"]] = outputs.tensor(at)
        flats = [inputs.tensor(at) for at in draw.placements]
        written, stray = _writes(case, flats)
        free = *scratch, *draw.having("output")
        answer = _with_rewritten(answer, {*written} - {*free})
        got |= {
            draw.names[index]: draw.views[index].of(flats[draw.views[index].storage]) for index in answer.changed_inputs
        }
        extra = [index for index in written if index not in answer.changed_inputs]
        if overwritten := [index for index in extra if index not in free]:
            objections.append({"kind": "input", "path": draw.names[overwritten[0]]})
            if not self.problem:
                return {"mismatch": objections[0], "overwritten": overwritten}
        if stray:
            return {"mismatch": stray}
        objections += filter(None, [self._shortcut(case, answer, result["parts"], in_place=bool(extra))])
        report = self._verdict(case, answer, got, objections, strict=strict)
        if self.comparer.hooks.hooks and report.get("mismatch", {}).get("path", "").startswith(GRADIENT):
            report["mismatch"]["unlike"] = _unlike_outputs(answer, got)
        return {**report, "ungiven": ungiven, "detached": result["detached"]}

    def _verdict(
        self, case: Case, answer: Answer, got: Tensors, objections: list[Mismatch], *, strict: bool
    ) -> Verified:
        if not self.problem:
            return {"mismatch": objections[0]} if objections else self.comparer.compare(case, answer, got)
        report = self.problem.compare(case, answer, got, strict=strict)
        return report if "mismatch" in report else {**report, "objections": objections + report.get("objections", [])}

    def _shortcut(self, case: Case, answer: Answer, parts: list[Part], *, in_place: bool) -> Mismatch | None:
        """Other strides are the kernel's own choice, unless the reference asks for contiguous memory."""
        for part in parts:
            for way in part.get("shortcuts", ()):
                if way in answer.shortcuts[part["path"]] or (way == "of-input" and in_place):
                    continue
                if way == "strided" and self.contiguous is None:
                    self.contiguous = self.reference.made_contiguous(case.draw)
                if way != "strided" or part["path"] in (self.contiguous or ()):
                    return {"kind": "view", "path": part["path"], "got": way}
        return None


def _without_absent_gradients(answer: Answer, result: Result) -> tuple[Answer, Result, list[str]]:
    """Leave out the gradients that the solution does not give, and name those of them that are not zero."""
    absent = {part["path"] for part in result["parts"] if part["path"].startswith(GRADIENT) and "at" not in part}
    ungiven = [path for path, _, x in answer.parts if path in absent and x is not None and x.count_nonzero()]
    return (
        replace(answer, parts=[part for part in answer.parts if part.path not in absent]),
        {**result, "parts": [part for part in result["parts"] if part["path"] not in absent]},
        [path.removeprefix(GRADIENT) for path in ungiven],
    )


def _with_rewritten(answer: Answer, written: Collection[int]) -> Answer:
    """Where the reference writes back the same values, the solution's may differ by their rounding."""
    also = {index: x for index, x in answer.rewritten.items() if index in written}
    return replace(answer, changed_inputs=answer.changed_inputs | also, compared=None) if also else answer


def _unlike_outputs(answer: Answer, got: Tensors) -> list[str]:
    """Name the outputs that are not the reference's as they are returned, before any hook."""

    def differ(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
        if not ours.is_floating_point():
            return not same_bits(ours, theirs.to(ours.dtype))
        ours, theirs = (x.float().nan_to_num(0, 0, 0) for x in (ours, theirs))
        return bool(((ours - theirs).abs() > _UNLIKE * (ours.abs() + ours.abs().mean())).any())

    ours, theirs = (unwritten.zeroed(x, answer.unwritten) for x in (answer.returned(), got))
    return [path for path in ours if any(differ(*x) for x in chunks(real_flat(ours[path]), real_flat(theirs[path])))]


def _writes(case: Case, flats: list[torch.Tensor]) -> tuple[list[int], Mismatch | None]:
    """Index the inputs that the call changed, and find a write to their storages that lies in none of them."""
    draw, written = case.draw, list[int]()
    for storage, after in enumerate(flats):
        before = draw.varied(storage, case.variation)
        if same_bits(before, after):
            continue
        for index in (changed := changed_tensors(draw, storage, before, after)):
            draw.elements(index, before).copy_(draw.elements(index, after))
        written += changed
        if not same_bits(before, after):
            name = draw.names[(changed or draw.held_by(storage))[0]]
            return written, {"kind": "input", "path": f"the memory around or between the elements of {name}"}
    return written, None


def _bounds_mismatch(result: Result, draw: Draw) -> Mismatch | None:
    if not (breach := result["breach"]):
        return None
    path = breach["path"]
    name = draw.names[path] if isinstance(path, int) else path
    return {
        "kind": "bounds",
        "path": name,
        "before": breach["before"],
        "after": breach["after"],
        "watched": breach["watched"],
    }


def _other_dtypes(answer: Answer, result: Result) -> list[Mismatch]:
    return [
        {"kind": "dtype", "path": path, "expected": dtype_name(tensor.dtype), "got": got}
        for (path, _, tensor), part in zip(answer.parts, result["parts"], strict=True)
        if tensor is not None and (got := Placement(*part["at"]).dtype) != dtype_name(tensor.dtype)
    ]


def _form_mismatch(answer: Answer, result: Result, draw: Draw) -> Mismatch | None:
    def differ(kind: str, path: str, expected: object, got: object) -> Mismatch:
        return {"kind": kind, "path": path, "expected": str(expected), "got": str(got)}

    ours, theirs = [p.path for p in answer.parts], [p["path"] for p in result["parts"]]
    if ours != theirs:
        return differ("structure", "output", ", ".join(ours[:12]), ", ".join(theirs[:12]))
    for (path, kind, tensor), part in zip(answer.parts, result["parts"], strict=True):
        if kind != part["kind"]:
            return differ("type", path, kind, part["kind"])
        if tensor is None:
            continue
        at = Placement(*part["at"])
        if list(at.shape) != list(tensor.shape):
            return differ("shape", path, list(tensor.shape), list(at.shape))
    for name, expected, got in zip(draw.names, answer.input_shapes, result["input_shapes"], strict=True):
        if expected != got:
            return differ("shape", name, expected, got)
    return None
