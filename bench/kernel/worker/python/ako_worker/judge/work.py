"""Counts what the reference has to read, write and multiply, by watching its operators.

PyTorch's FlopCounterMode would import Dynamo, which takes seconds, so only its formulas are used.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ako_worker.device.shared import dtype_name

from .modes import Mode

_GATHERS = {"index", "_unsafe_index", "index_select", "embedding", "gather", "take"}
# These write the first argument where their index says, with as many elements as the named argument has.
_SCATTERS = {"index_put_": "values", "_index_put_impl_": "values", "index_copy_": "source", "scatter_": "index"}
_OVERWRITES = {"copy_", "fill_", "zero_"}
_COPIES = {"_to_copy", "clone"}
_PRODUCTS_WITHOUT_FORMULA = {"_int_mm", "_scaled_mm_v2"}
# The units of arithmetic, fastest first.
_UNITS = ["float8", "int8", "float16", "bfloat16", "float32", "float64"]


def _storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.layout == torch.strided]


def _unit(dtype: torch.dtype) -> str | None:
    name = dtype_name(dtype).removeprefix("u")
    return "float8" if name.startswith("float8") else name if name in _UNITS else None


class Traffic:
    """The bytes of the inputs and weights that operators read and write. Tensors go by their storage."""

    def __init__(self, given: Iterable[torch.Tensor], scratch: Iterable[torch.Tensor]) -> None:
        """Of those among the given that are scratch, only what is read before any write counts."""
        self.scratch, self.overwritten = set(map(_storage, scratch)), set[int]()
        self.sizes: Counter[int] = Counter()
        for tensor in given:
            size = self.sizes[_storage(tensor)] + tensor.nbytes
            self.sizes[_storage(tensor)] = min(size, tensor.untyped_storage().nbytes())
        # A converted copy stands for its source, at the source's bytes an element: no kernel has to make it.
        self.copies: dict[int, tuple[int, int]] = {}
        self.read: Counter[int] = Counter()
        self.written: Counter[int] = Counter()
        self.seen: set[tuple[object, ...]] = set()
        self.gathers = False

    def see(self, func: Any, name: str, named: dict[str, Any], result: Any) -> None:
        operands = _tensors(named)
        for tensor in _tensors(result):
            if all(_storage(tensor) != _storage(x) for x in operands):
                self.copies.pop(_storage(tensor), None)
        if not operands or name.endswith("_like") or name.startswith("new_"):
            return
        first = operands[0]
        if name in _COPIES and first.nbytes == first.untyped_storage().nbytes() and (source := self._source(first)):
            self.copies[_storage(result)] = source
            return
        changed = []
        if name in _GATHERS:
            self.gathers = True
            self.count(self.read, operands.pop(0), result.numel())
        elif name in _SCATTERS:
            self.count(self.written, operands.pop(0), named[_SCATTERS[name]].numel())
        else:
            changed = [named.get(x.name) for x in func._schema.arguments if x.alias_info and x.alias_info.is_write]
            operands = [x for x in operands[name in _OVERWRITES :] if x is not named.get("out")]
        for tensor in operands:
            self.count(self.read, tensor)
        for tensor in _tensors(changed):
            self.count(self.written, tensor)

    def _source(self, tensor: torch.Tensor) -> tuple[int, int] | None:
        storage = _storage(tensor)
        return (storage, tensor.element_size()) if storage in self.sizes else self.copies.get(storage)

    def count(self, counts: Counter[int], tensor: torch.Tensor, elements: int | None = None) -> None:
        """Count some of a tensor's elements, or all of them unless this very view was counted before."""
        source = self._source(tensor)
        if source is None or (counts is self.written and _storage(tensor) in self.copies):
            return
        if counts is self.written and source[0] in self.scratch:
            self.overwritten.add(source[0])
        if source[0] in self.overwritten:
            return
        if elements is None:
            view = (counts is self.read, tensor.data_ptr(), tensor.shape, tensor.stride())
            elements = 0 if view in self.seen else tensor.numel()
            self.seen.add(view)
        storage, width = source
        counts[storage] = min(counts[storage] + elements * width, self.sizes[storage])

    def returned(self, tensors: Iterable[torch.Tensor]) -> int:
        """Return the bytes of the outputs that are no inputs. One that is a copy has read its source."""
        new = [x for x in tensors if _storage(x) not in self.sizes or _storage(x) in self.scratch]
        for tensor in new:
            self.count(self.read, tensor)
        return sum(x.nbytes for x in new)

    @property
    def unseen(self) -> int:
        """The bytes that no operator touched, as when the reference hands them to a kernel of its own."""
        untouched = self.sizes.keys() - {*self.read, *self.written, *self.scratch}
        return sum(self.sizes[storage] for storage in untouched)


class Counting(Mode):  # type: ignore[no-untyped-call]
    """Counts traffic, and the flops of products by the unit that may do them.

    A value belongs to the narrowest type that it came from, so that dequantised codes still count as float8 or int8.
    A product needs the unit of its wider operand.
    """

    def __init__(self, given: Iterable[torch.Tensor], scratch: Iterable[torch.Tensor] = ()) -> None:
        # Imported late, since it imports Triton.
        from torch.utils.flop_counter import flop_registry

        super().__init__()
        self.formulas = flop_registry
        self.traffic = Traffic(given, scratch)
        self.flops: dict[str, float] = {}
        self.units: dict[int, str | None] = {}

    def operate(self, func: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        multiplies = func.overloadpacket in self.formulas or name in _PRODUCTS_WITHOUT_FORMULA
        if not multiplies and func.namespace == "aten":
            # In inference mode an operator such as linear arrives whole.
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        result = func(*args, **kwargs)
        named = dict(zip((x.name for x in func._schema.arguments), args, strict=False)) | kwargs
        operands, results = _tensors(named), _tensors(result)
        shared = {_storage(x) for x in results} <= {_storage(x) for x in operands}
        if results and shared and not func._schema.is_mutable:
            return result
        self.traffic.see(func, name, named, result)
        if multiplies:
            # The first operand of addmm and its like is the bias.
            factors = operands[1:3] if "add" in name else operands[:2]
            units = [max(self._units(factors), key=_UNITS.index, default="float32")]
            self._add_flops(name, units[0], self._count(func, name, args, kwargs, result), named)
        else:
            units = self._units(operands)
        for tensor in results:
            own = _unit(tensor.dtype)
            self.units[_storage(tensor)] = min([*units, own] if own else units, key=_UNITS.index, default=None)
        return result

    def _units(self, tensors: list[torch.Tensor]) -> list[str]:
        return [unit for x in tensors if (unit := self.units.get(_storage(x)) or _unit(x.dtype))]

    def _count(self, func: Any, name: str, args: list[Any], kwargs: dict[str, Any], result: Any) -> float:
        if name in _PRODUCTS_WITHOUT_FORMULA:
            return float(2 * args[0].numel() * args[1].shape[-1])
        if name.startswith("_scaled_dot_product"):
            # Not every release's formula takes fewer heads for keys and values than for queries.
            query = 1 if name.endswith("backward") else 0
            for at in (query + 1, query + 2):
                args[at] = torch.empty(*args[query].shape[:2], *args[at].shape[2:], device="meta")
        return float(self.formulas[func.overloadpacket](*args, **kwargs, out_val=result))

    def _add_flops(self, name: str, unit: str, count: float, named: dict[str, Any]) -> None:
        tf32 = torch.backends.cudnn.allow_tf32 if "conv" in name else torch.get_float32_matmul_precision() != "highest"
        unit = "tf32" if unit == "float32" and tf32 else unit
        self.flops[unit] = self.flops.get(unit, 0) + (count / 2 if named.get("is_causal") else count)
