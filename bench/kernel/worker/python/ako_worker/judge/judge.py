"""The judge: makes inputs, runs the reference, and checks what other processes hand over.

A slot is shared memory for one call: its inputs, and room for a copy of its results.
The reference's answers never enter a slot that a candidate has yet to fill.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

import torch

from ako_worker import protocol
from ako_worker.device.shared import Region, dense_size
from ako_worker.failures import ContractError
from ako_worker.model import arguments, entries, loading
from ako_worker.model.models import Kernel
from ako_worker.runner.runner import Runner

from . import differentiable, interface, roofline, stored, weak, workloads
from .cases import Case
from .checking import Checker
from .comparer import Comparer
from .draws import Draw
from .reference import Answer, Reference, count_not_finite
from .supply import Supply
from .tolerance import Rules
from .variations import Variation

_SMALL_OUTPUT = 32 << 20
_OF_WORKLOAD = ("reference", "checker", "comparer", "supply", "known", "timed", "output_size", "not_finite")


@dataclass
class Slot:
    inputs: Region
    outputs: Region
    case: Case | None = None


@dataclass
class Kept:
    """A workload that the judge can return to, if the same is asked for."""

    request: str
    prepared: protocol.Prepared
    state: dict[str, Any]


class Judge:
    reference: Reference
    checker: Checker
    comparer: Comparer
    supply: Supply
    known: list[Case]
    """Holds the case of stage_known, once that has been asked for."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.device, self.regions = runner, runner.device, runner.regions
        self.slots: dict[int, Slot] = {}
        self.inputs_module: ModuleType | None = None
        self.flush = self.regions.allocate(self.device.flush_bytes).address if self.device.flush_bytes else None
        self.failed: Case | None = None
        self.kept: dict[str, Kept] = {}
        self.timed = Variation()
        """What timed calls have in common."""
        self.output_size = self.not_finite = 0

    def workloads(self, *, inputs: str) -> list[str]:
        return list(workloads.listed(self._modules(inputs)))

    def prepare(
        self,
        *,
        inputs: str,
        workload: str,
        values: dict[str, Any] | None,
        weights: str,
        precision: str,
        model_seed: int,
        input_seed: int,
        rules: protocol.Rules,
        args: dict[str, list[str]] | None,
        timed_pass: str,
        on_host: bool,
        for_native: bool,
        keep: list[str] | None,
    ) -> protocol.Prepared:
        """Make the reference and describe the problem, for other processes to build their models.

        Unless keep is None, this workload and those that it names are not made again when the same is asked for.
        """
        request = repr((values, weights, precision, model_seed, rules, args, timed_pass, on_host, for_native))
        self._forget_cases()
        self.failed = None
        wanted = {workload, *(keep or ())}
        self.kept = {name: kept for name, kept in self.kept.items() if name in wanted}
        if workload in self.kept and self.kept[workload].request == request:
            return self._return_to(self.kept[workload])
        # The last workload's draws would otherwise take memory beside this one's.
        for name in _OF_WORKLOAD:
            vars(self).pop(name, None)
        self.kept.pop(workload, None)
        self.known = []
        dtype = getattr(torch, precision) if precision else None
        loading.seed_everything(model_seed)
        module, get_inputs, get_init_inputs, constants = workloads.select(self._modules(inputs), workload, values or {})
        loading.seed_everything(model_seed)
        init = get_init_inputs()
        skeleton, init_tensors = arguments.pack(([], dict(init)) if isinstance(init, Mapping) else (list(init), {}))
        make = entries.maker(module, self.runner.source.function, reference=True)
        self.runner.switches.pin()
        place = torch.device("cpu") if on_host else self.device.handle
        kernel = Kernel.build(
            lambda: arguments.apply(make, skeleton, [x.to(place, copy=True) for x in init_tensors]),
            self.device,
            model_seed,
            dtype,
            on_host=on_host,
        )
        varied = kernel.vary_constant_weights() if weights == "varied" else []
        shared_weights = self.regions.share(kernel.weights())
        self.reference, parameters = Reference(kernel), entries.parameter_names(kernel.model)
        self.supply = Supply(
            get_inputs, lambda x: Draw(x, self.device.handle, dtype, parameters, args), self.device, input_seed
        )
        self.comparer = Comparer(self.reference, Rules(**rules), self.supply.another, self.runner.module)
        self.checker = Checker(self.comparer)
        draw, started = self.supply.last, perf_counter()
        frozen = [
            name
            for name in kernel.weights()
            if name not in draw.arguments and set((args or {}).get(name, ())) == {"no-grad"}
        ]
        forward, answer = self._study(draw, timed_pass, frozen)
        reference_ms = (perf_counter() - started) * 1e3
        recipe: protocol.Recipe = {
            "seed": model_seed,
            "dtype": precision,
            "constants": constants,
            "init": skeleton,
            "init_tensors": self.regions.share({str(i): x for i, x in enumerate(init_tensors)}),
            "weights": shared_weights,
            "varied": varied,
            "copy": weights != "seeded",
            "on_host": on_host,
            "autograd": kernel.autograd,
            "requires_grad": draw.requires_grad,
            "gradients": kernel.gradients,
            "times_forward": timed_pass != "backward",
            "interface": interface.describe(kernel, draw, forward, thorough=for_native),
            "state": list(kernel.saved),
            "flush": self.flush,
            "output_sizes": [x.numel() * x.element_size() for x in answer.output_tensors()],
            "zeroed_outputs": bool(getattr(self.runner.module, "ZEROED_OUTPUTS", False)),
        }
        self.runner.adopt(kernel, recipe)
        leaves = kernel.gradients["inputs"] if kernel.gradients else {}
        prepared: protocol.Prepared = {
            "recipe": recipe,
            "interface": recipe["interface"],
            "call_bytes": draw.size + self.output_size,
            "model_bytes": shared_weights["region"][1] + recipe["init_tensors"]["region"][1],
            "inputs": interface.inputs(draw),
            "arguments": list(draw.arguments),
            "outputs": self.comparer.names(Case(draw, self.timed), answer),
            "hooks": list(self.comparer.hooks.hooks),
            "gradients": [*leaves, *kernel.trained],
            "frozen": frozen,
            "varied_weights": varied,
            "state": recipe["state"],
            "unseen_state": self.reference.unseen_state,
            "least_bytes": roofline.least_bytes(kernel, draw, answer, timed_pass),
            "reference_ms": reference_ms,
        }
        if keep is not None:
            self.kept[workload] = Kept(request, prepared, {name: vars(self)[name] for name in _OF_WORKLOAD})
        return prepared

    def _return_to(self, kept: Kept) -> protocol.Prepared:
        vars(self).update(kept.state)
        self.runner.adopt(self.reference.kernel, kept.prepared["recipe"])
        return kept.prepared

    def _study(self, draw: Draw, timed_pass: str, frozen: list[str]) -> tuple[Answer, Answer]:
        """Return the answer of the forward pass, and that of a timed call."""
        kernel = self.reference.kernel
        forward = answer = self.reference.study(draw, self.supply.another)
        if not forward.tensors(draw):
            raise ContractError("it returns no tensor or number and changes no input, so there is nothing to check")
        self.timed = Variation(gradients=timed_pass != "forward")
        kernel.gradients = differentiable.plan(kernel, draw, frozen, every=self.timed.gradients)
        if kernel.gradients and self.timed.gradients:
            kernel.trained = {name: kernel.weights()[name] for name in kernel.gradients["weights"]}
            answer = self.reference.answer(draw, self.timed)
        self.output_size = dense_size(answer.output_tensors())
        self.not_finite = sum(map(count_not_finite, answer.tensors(draw).values()))
        return forward, answer

    def _modules(self, inputs: str) -> list[ModuleType]:
        if inputs and self.inputs_module is None:
            source = loading.Source(str(Path(inputs).parent), Path(inputs).name)
            if stored.is_data(source.path):
                self.inputs_module = stored.as_module(
                    source.path, lambda: entries.parameter_names(self.reference.kernel.model)
                )
            else:
                self.inputs_module = loading.load_module(source, "ako_inputs")
        return [self.runner.module, *filter(None, [self.inputs_module])]

    def _seed(self) -> int:
        return self.supply.chance.getrandbits(48)

    def stage(
        self, *, fresh: bool, carried: bool, gradients: bool, kind: str, amount: float, only: list[int] | None
    ) -> protocol.Staged:
        """Put one case in the first slot, unless it lies outside the reference's domain.

        A carried case starts from the state that a call on the last draw leaves.
        The kind upstream varies no input. It flips the signs of small upstream gradients, and shifts large ones.
        """
        self._forget_cases()
        earlier, chosen = self.supply.last if carried else None, None if only is None else tuple(only)
        shuffled = chosen if chosen and kind == "shuffle" else ()
        seed = -(self._seed() | 1) if kind == "upstream" else self._seed() & ~1
        variation = Variation(kind, amount, chosen, earlier, shuffled, gradients, seed)
        case = Case(self.supply.advance() if fresh else self.supply.last, variation)
        salted = fresh and self.supply.salts
        if not self._answers(case, optional=salted or variation != Variation()):
            if salted and variation == Variation():
                # The reference is right only on the values of the user's own seed.
                self.supply.stop_salting()
                return self.stage(
                    fresh=fresh, carried=carried, gradients=gradients, kind=kind, amount=amount, only=only
                )
            return {"skipped": True}
        return {"slot": self._fill_first(case), "skipped": False, **self.device.memory()}

    def stage_known(self) -> protocol.Staged:
        """Put the same case in the first slot each time, so that the reference answers it only once."""
        self._forget_cases()
        if not self.known:
            case = Case(self.supply.last, replace(self.timed, seed=self._seed()))
            self._answers(case, optional=False)
            self.known.append(case)
        # A copy, since a check lets go of its case's answer.
        return {"slot": self._fill_first(replace(self.known[0])), "skipped": False, **self.device.memory()}

    def _answers(self, case: Case, *, optional: bool) -> bool:
        """Give the case its answer. An optional one has none if the reference raises, or gives more NaN than usual."""
        try:
            case.answer = self.reference.answer(case.draw, case.variation)
            self.comparer.admit(case, case.answer)
        except Exception:
            if not optional:
                raise
            # An assertion on the device ends this context, which synchronize reports.
            self.device.synchronize()
            return False
        return (
            not optional or sum(map(count_not_finite, case.answer.tensors(case.draw).values())) <= 1.1 * self.not_finite
        )

    def refill(
        self, *, slots: list[int], fresh: bool, scaled: list[int] | None, shuffled: list[int] | None
    ) -> list[protocol.Slot]:
        """Give each slot values that no call has seen: a new draw or a kept one, scaled and shuffled anew."""
        self._forget_cases()
        filled = []
        for index, draw in zip(slots, self.supply.for_timing(len(slots), fresh=fresh), strict=True):
            variation = replace(self.timed, shuffled=tuple(shuffled or ()), seed=self._seed())
            if scaled:
                variation = replace(
                    variation, kind="scale", amount=self.supply.chance.uniform(0.7, 1), only=tuple(scaled)
                )
            filled.append(self._fill(index, Case(draw, variation), self.output_size))
        self.device.synchronize()
        return filled

    def _forget_cases(self) -> None:
        for slot in self.slots.values():
            slot.case = None

    def _fill(self, index: int, case: Case, output_size: int) -> protocol.Slot:
        slot = self.slots.get(index)
        if slot is None or slot.inputs.size < case.draw.size or slot.outputs.size < output_size:
            # The spare room is for outputs whose size depends on the values.
            room = output_size + min(output_size, _SMALL_OUTPUT)
            slot = self.slots[index] = Slot(self.regions.allocate(case.draw.size), self.regions.allocate(room))
        slot.case = case
        for number, at in enumerate(case.draw.placements):
            case.draw.write(number, case.variation, slot.inputs.tensor(at))
        earlier = case.variation.earlier
        return {
            "earlier": self._fill(index + 1, Case(earlier, Variation()), output_size) if earlier else None,
            "inputs": slot.inputs.address,
            "outputs": slot.outputs.address,
            "skeleton": case.draw.skeleton,
            "storages": case.draw.placements,
            "tensors": case.draw.views,
            "upstream": case.variation.seed if case.variation.gradients else None,
        }

    def _fill_first(self, case: Case) -> protocol.Slot:
        slot = self._fill(0, case, dense_size(case.answer.output_tensors()) if case.answer else self.output_size)
        self.device.synchronize()
        return slot

    def verify(
        self, *, slot: int, result: protocol.Result, scratch: list[int] | None, keep: bool, strict: bool
    ) -> protocol.Verified:
        """Check a call. With keep, a case that fails is kept for the debugger."""
        held = self.slots[slot]
        if held.case is None:
            raise RuntimeError(f"slot {slot} holds no case")
        report = self.checker.check(held.case, result, held.inputs, held.outputs, scratch or (), strict=strict)
        if keep and ("mismatch" in report or (report.get("ungiven") and self.timed.gradients)):
            self.failed = held.case
        return report if report.get("mismatch", {}).get("fatal") else {**report, **self.device.memory()}

    def restage(self, *, earlier: bool) -> protocol.Slot:
        """Put the case that failed in the first slot, or else one that may have come before it."""
        if self.failed is None:
            staged = self.slots[0].case if self.slots else None
            self.failed = staged or Case(self.supply.last, self.timed)
        case = self.failed
        if earlier:
            other = self.supply.another() if case.variation.kind == "given" else case.draw
            plain = Variation(gradients=case.variation.gradients, seed=self._seed())
            case = Case(other if other.layout == case.draw.layout else case.draw, plain)
        self._answers(case, optional=False)
        return self._fill_first(case)

    def weaknesses(self, *, thorough: bool) -> protocol.Weaknesses:
        self._forget_cases()
        draws = self.supply.last, self.supply.another()
        found = weak.find(self.comparer, *draws) if thorough else weak.repeated(*draws)
        reshaped = self.supply.reshapes or draws[0].layout != draws[1].layout
        return {**found, "reshaped": reshaped, **self.device.memory()}

    def work(self, *, timed_pass: str) -> protocol.Work:
        return roofline.work(self.reference, self.supply.last, timed_pass)
