"""Small edits of the kind that undo a slip. One that makes the solution right shows where the slip is."""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .clauses import Clause, File

_NARROW_DTYPES = {"float16", "bfloat16", "half", "float8_e4m3fn", "float8_e5m2", "float8e4nv", "float8e5"}
CASTS = ("to", "type", "type_as", "half", "bfloat16", "float", "double")
_ELEMENTWISE = ("sqrt", "square", "exp", "log", "round", "relu", "tanh", "sigmoid")
_OPERATORS: dict[type[ast.AST], list[type[ast.operator]]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mod, ast.Div],
    ast.Mod: [ast.FloorDiv],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
}
_COMPARISONS: list[type[ast.cmpop]] = [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq]
_KINDRED = [
    {"max", "min", "sum"},
    {"amax", "amin", "sum", "mean"},
    {"maximum", "minimum"},
    {"cumsum", "cumprod"},
    {"sqrt", "rsqrt"},
    {"exp", "exp2", "expm1"},
    {"log", "log2", "log1p"},
    {"sin", "cos"},
    {"tril", "triu"},
    {"floor", "ceil", "round", "trunc"},
    {"relu", "gelu", "silu", "sigmoid", "tanh", "erf"},
    {"softmax", "log_softmax"},
    {"zeros", "ones", "empty"},
    {"zeros_like", "ones_like", "empty_like"},
    {"store", "atomic_add"},
]
_USUAL_KEYWORDS = {
    **{name: ["correction=0"] for name in ("var", "std", "var_mean", "std_mean")},
    "pad": ["value=float('-inf')"],
    "load": ["other=0.0", "other=float('-inf')", "other=float('inf')"],
}
_NEIGHBOURING_AXES = [(1, 2), (0, 1), (2, 3), (-2, -1)]
_MOST_NUMBERS, _NEAREST_NAMES, _MOST_AXES = 5, 6, 6

# Edits are tried by rank: the plainer the slip, the sooner.
_TELLTALE, _VALUE, _OPERATION, _NAME, _INSERTION, _UNLIKELY = range(6)

_Proposal = tuple[int, ast.expr | ast.stmt, str]


@dataclass
class Edit:
    file: File
    changes: list[tuple[ast.expr | ast.stmt, str]]
    rank: int
    widens: bool = False

    @property
    def line(self) -> int:
        return min(node.lineno for node, _ in self.changes)

    @property
    def tunes(self) -> bool:
        """True if it changes a number, and so may come near the result by chance."""
        return _number(self.changes[0][0]) is not None

    def operation(self) -> ast.expr | None:
        """Return the innermost call or operator that the edit is in."""
        start, end = self.file.span(self.changes[0][0])
        kinds = (ast.Call, ast.BinOp, ast.Compare)
        spans = {x: self.file.span(x) for x in ast.walk(self.file.tree) if isinstance(x, kinds) and _number(x) is None}
        around = [x for x, span in spans.items() if span[0] <= start and end <= span[1]]
        return min(around, key=lambda x: spans[x][1] - spans[x][0], default=None)

    def apply(self) -> str:
        return self.file.replaced((self.file.span(node), text) for node, text in self.changes)

    def changed_lines(self) -> dict[int, str]:
        lines = self.apply().split("\n")
        return {node.lineno: lines[node.lineno - 1].strip() for node, _ in self.changes}


class Vocabulary:
    """The numbers, axes and keyword arguments of both sides, one of which a slip has most likely replaced."""

    def __init__(self, ours: list[Clause], theirs: list[Clause], scalars: list[str], used: Iterable[float]) -> None:
        """scalars are those of the reference's operations, and used those of the solution's."""
        nodes = [node for clause in (*theirs, *ours) for node in clause.walk()]
        written = [value for clause in theirs for node in clause.walk() if (value := _number(node)) is not None]
        self.numbers = list(
            dict.fromkeys([*written, *(int(x) if x.lstrip("-").isdigit() else float(x) for x in scalars)])
        )
        self.axes = list(dict.fromkeys(ast.unparse(x) for x in nodes if isinstance(x, ast.Tuple) and _names_axes(x)))
        self.unused = set(self.numbers).difference(used)
        self.functions = ["abs", *(name for name in _ELEMENTWISE if any(f".{name}" in x.reads for x in theirs))]
        self.keywords = {name: list(texts) for name, texts in _USUAL_KEYWORDS.items()}
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            self.keywords.setdefault(callee(call), []).extend(ast.unparse(x) for x in call.keywords if x.arg)

    def instead_of(self, value: float) -> list[float]:
        if math.isinf(value):
            # Some large number would hide a fault, as that of a running maximum which is never used to rescale.
            return [-value, 0.0, 1.0]
        known = [x for x in self.numbers if x and not math.isnan(x) and abs(x) < 2**62]
        if isinstance(value, int):
            near: list[float] = [value + 1, value - 1, 0, 1, -1, 2, -2, -value]
        else:
            near = [-value, 0.0, 1.0, -math.inf, math.inf, value * 2, value / 2, 1e-5]
            known += [1 / x for x in known]
        known.sort(key=lambda x: abs(math.log(abs(x)) - math.log(abs(value) or 1)))
        unused = [x for x in known if x in self.unused]
        return [x for x in dict.fromkeys([*unused[:_MOST_NUMBERS], *known[:_MOST_NUMBERS], *near]) if x != value]


def propose(astray: list[Clause], related: list[Clause], everything: list[Clause], words: Vocabulary) -> list[Edit]:
    """Return edits, the likeliest first. Any clause may overwrite a value that is still needed, or round one."""
    suspects = [*astray, *related]
    edits = [(False, edit) for edit in _widenings(suspects)]
    for clause in dict.fromkeys([*suspects, *everything]):
        proposals = [*_out_of_place(clause), *(_slips(clause, everything, words) if clause in suspects else ())]
        if clause not in suspects:
            proposals += _without_casts(clause)
        # What is missing can be put in on many lines, so it is tried only to choose among those that went astray.
        if clause in astray and len(astray) > 1:
            proposals += _insertions(clause, everything, words)
        for rank, node, text in proposals:
            later = rank >= _INSERTION or (rank != _TELLTALE and clause not in astray)
            edits.append((later, Edit(clause.file, [(node, text)], rank)))
    return [edit for _, edit in sorted(edits, key=lambda entry: (entry[0], entry[1].rank))]


def _widenings(suspects: list[Clause]) -> Iterator[Edit]:
    """Rounding is undone from the last line back, so the edit that works starts at the first line that harms."""
    for file in dict.fromkeys(clause.file for clause in suspects):
        edits: list[Edit] = []
        later: list[tuple[ast.expr | ast.stmt, str]] = []
        for clause in sorted((x for x in suspects if x.file is file), key=lambda x: -x.statement.lineno):
            methods = {node.func for node in clause.walk() if isinstance(node, ast.Call)}
            narrow = [x for x in clause.walk() if isinstance(x, ast.Attribute) and x.attr in _NARROW_DTYPES]
            own: list[tuple[ast.expr | ast.stmt, str]] = [
                (_attribute_name(x), "float" if x in methods else "float32") for x in narrow
            ]
            choices = [own, own + later] if later else [own]
            found = [Edit(file, changes, _TELLTALE, widens=True) for changes in choices if own]
            # The interpreter lets a sum outgrow the type of its accumulator, and the compiler does not.
            edits = found + edits if clause.in_kernel and clause.reads & {".zeros", ".full"} else edits + found
            later += own
        yield from edits


def _attribute_name(node: ast.Attribute) -> ast.expr:
    """Return the place of the name after the dot."""
    end, line = node.end_col_offset or 0, node.end_lineno or 0
    return ast.Name(node.attr, lineno=line, end_lineno=line, col_offset=end - len(node.attr), end_col_offset=end)


def _out_of_place(clause: Clause) -> Iterator[_Proposal]:
    statement = clause.statement
    if isinstance(statement, ast.AugAssign) and not clause.in_kernel:
        value = ast.unparse(ast.BinOp(statement.target, statement.op, statement.value))
        yield _TELLTALE, statement, f"{ast.unparse(statement.target)} = {value}"
    for node in clause.walk():
        if isinstance(node, ast.keyword) and node.arg == "inplace":
            yield _TELLTALE, node.value, "False"
        elif isinstance(node, ast.Attribute) and node.attr.endswith("_") and not node.attr.startswith("_"):
            yield _TELLTALE, _attribute_name(node), node.attr[:-1]
            if isinstance(statement, ast.Expr) and isinstance(node.value, ast.Name):
                name = node.value.id
                yield _TELLTALE, statement, f"{name} = {name}.clone(){clause.file.source(statement).removeprefix(name)}"


def _without_casts(clause: Clause) -> Iterator[_Proposal]:
    for node in clause.walk():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in CASTS:
            yield _INSERTION, node, _grouped(node.func.value)


def _insertions(clause: Clause, everything: list[Clause], vocabulary: Vocabulary) -> Iterator[_Proposal]:
    """An operand may lack a factor, a mask or a function."""
    local = _names_before(clause, everything)
    shared = [x for x in everything if x.function is None or x.function.name == "__init__"]
    factors = [*local, *(f"self{name}" if name[0] == "." else name for x in shared for name in sorted(x.defines))]
    for node in _uses(clause, factors):
        yield from ((_INSERTION, node, f"({node.id} * {factor})") for factor in factors)
        if node.id in local and not clause.in_kernel:
            yield from ((_INSERTION, node, f"{node.id}.{name}()") for name in vocabulary.functions)


def _slips(clause: Clause, others: list[Clause], vocabulary: Vocabulary) -> Iterator[_Proposal]:
    neighbours = [x for x in others if x.function is clause.function and x.function]
    masks = _masks(neighbours) if clause.in_kernel else []
    yield from _other_numbers(clause, vocabulary)
    for node in clause.walk():
        if isinstance(node, ast.Constant) and isinstance(node.value, bool):
            yield _VALUE, node, repr(not node.value)
        elif isinstance(node, ast.Call):
            yield from _other_calls(node, vocabulary, masks)
        elif isinstance(node, (ast.BinOp, ast.Compare, ast.UnaryOp, ast.AugAssign)):
            yield from _other_operations(node)
        elif isinstance(node, ast.Attribute) and node.attr in ("T", "mT"):
            yield _OPERATION, node, ast.unparse(node.value)
        elif isinstance(node, ast.Slice):
            yield from _shifted(node)
    yield from _other_names(clause, neighbours)
    if isinstance(clause.statement, ast.Assign):
        yield from _other_assignments(clause.statement, masks)


def _other_assignments(statement: ast.Assign, masks: list[str]) -> Iterator[_Proposal]:
    """Names may be unpacked in the wrong order, and a value may lack its mask, root or square."""
    target, value = statement.targets[0], statement.value
    if isinstance(target, ast.Tuple):
        yield from ((_NAME, target, ", ".join(map(ast.unparse, names))) for names in _swaps(target.elts))
    elif _number(value) is None:
        yield from ((_NAME, value, f"tl.where({x}, {ast.unparse(value)}, 0.0)") for x in masks)
        yield from ((_INSERTION, value, f"{_grouped(value)} ** {power}") for power in (0.5, 2))


def _swaps(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for index in range(len(items) - 1):
        yield [*items[:index], items[index + 1], items[index], *items[index + 2 :]]


def _other_numbers(clause: Clause, vocabulary: Vocabulary) -> Iterator[_Proposal]:
    negated = {node.operand for node in clause.walk() if isinstance(node, ast.UnaryOp) and _number(node) is not None}
    block_sizes = {x.value for x in clause.walk() if isinstance(x, ast.keyword) and str(x.arg).isupper()}
    block_sizes.update(*(x.args[:1] for x in clause.walk() if isinstance(x, ast.Call) and callee(x) == "split"))
    for node in clause.walk():
        if isinstance(node, ast.expr) and (value := _number(node)) is not None:
            rank = _VALUE
            if isinstance(value, float):
                # A named constant that the reference has too is right, and rather used wrongly.
                rank = _TELLTALE if value not in vocabulary.numbers else _VALUE if clause.function else _UNLIKELY
            if node in block_sizes:
                # It may be too small. Any other size would hide a fault, and not mend one.
                yield _NAME, node, repr(2 * value)
            elif node not in negated:
                yield from ((rank, node, _literal(x)) for x in vocabulary.instead_of(value))
    for call in (node for node in clause.walk() if isinstance(node, ast.Call)):
        for axes in filter(_names_axes, [*call.args, *(x.value for x in call.keywords)]):
            yield from ((_OPERATION, axes, text) for text in vocabulary.axes if text != ast.unparse(axes))


def _names_axes(node: ast.AST) -> bool:
    items = node.elts if isinstance(node, (ast.Tuple, ast.List)) else [node]
    return all(isinstance(value := _number(item), int) and abs(value) < _MOST_AXES for item in items)


def _shifted(node: ast.Slice) -> Iterator[_Proposal]:
    lower, upper = (0 if x is None else _number(x) for x in (node.lower, node.upper))
    if lower is not None and upper is not None and (lower or upper) and node.step is None:
        yield from ((_VALUE, node, f"{lower + step or ''}:{upper + step or ''}") for step in (1, -1))


def _other_calls(call: ast.Call, vocabulary: Vocabulary, masks: list[str]) -> Iterator[_Proposal]:
    def rewritten(args: list[ast.expr], keywords: Iterable[str]) -> str:
        return f"{ast.unparse(call.func)}({', '.join([*map(ast.unparse, args), *keywords])})"

    name, given = callee(call), {x.arg: ast.unparse(x) for x in call.keywords}
    masking = [f"mask={x}" for x in masks] if name in ("load", "store") else []
    for text in dict.fromkeys([*vocabulary.keywords.get(name, []), *masking]):
        if text not in given.values():
            yield _VALUE, call, rewritten(call.args, (given | {text.partition("=")[0]: text}).values())
    for left_out in given:
        yield _OPERATION, call, rewritten(call.args, (text for key, text in given.items() if key != left_out))
    yield from ((_OPERATION, call, rewritten(args, given.values())) for args in _swaps(call.args))
    if isinstance(call.func, ast.Attribute):
        kindred = sorted({other for family in _KINDRED if name in family for other in family} - {name})
        yield from ((_OPERATION, _attribute_name(call.func), other) for other in kindred)
        yield _OPERATION, call, _grouped(call.func.value)
        if name == "sum":
            axis = [*map(ast.unparse, call.args), *(text for key, text in given.items() if key != "keepdim")]
            yield _OPERATION, call, f"{_grouped(call.func.value)}.cumsum({', '.join(axis)})"
        if name in ("view", "reshape", "flatten"):
            method = "reshape" if name == "view" else name
            for axes in _NEIGHBOURING_AXES:
                yield _OPERATION, _attribute_name(call.func), f"transpose{axes}.{method}"
    if call.args:
        yield _OPERATION, call, _grouped(call.args[0])


def _other_operations(node: ast.BinOp | ast.Compare | ast.UnaryOp | ast.AugAssign) -> Iterator[_Proposal]:
    def changed(**fields: object) -> _Proposal:
        other = copy.copy(node)
        vars(other).update(fields)
        return _OPERATION, node, _grouped(other) if isinstance(other, ast.BinOp) else ast.unparse(other)

    if isinstance(node, ast.UnaryOp):
        yield _OPERATION, node, _grouped(node.operand)
    elif isinstance(node, ast.Compare):
        others = (x for x in _COMPARISONS if not isinstance(node.ops[0], x))
        yield from ((_TELLTALE, *changed(ops=[x(), *node.ops[1:]])[1:]) for x in others)
    else:
        yield from (changed(op=other()) for other in _OPERATORS.get(type(node.op), []))
    if isinstance(node, ast.BinOp):
        yield from ((_OPERATION, node, _grouped(side)) for side in (node.left, node.right))
        if not isinstance(node.op, (ast.Add, ast.Mult)):
            yield changed(left=node.right, right=node.left)
        if isinstance(node.op, ast.Sub):
            yield _OPERATION, node, f"(-{_grouped(node.right)})"
        # The brackets may be in the wrong place.
        if isinstance(left := node.left, ast.BinOp):
            yield changed(left=left.left, op=left.op, right=ast.BinOp(left.right, node.op, node.right))
        if isinstance(right := node.right, ast.BinOp):
            yield changed(left=ast.BinOp(node.left, node.op, right.left), op=right.op, right=right.right)
        if isinstance(node.op, ast.FloorDiv):
            yield _TELLTALE, node, f"(({_grouped(node.left)} + {_grouped(node.right)} - 1) // {_grouped(node.right)})"


def _names_before(clause: Clause, others: list[Clause]) -> list[str]:
    """Return the local names that a clause can use, the nearest first."""
    if clause.function is None:
        return []
    earlier = [x for x in others if x.function is clause.function and x.statement.lineno < clause.statement.lineno]
    names = [name for x in reversed(earlier) for name in sorted(x.defines) if name[0] != "."]
    return list(dict.fromkeys([*names, *(x.arg for x in clause.function.args.args if x.arg != "self")]))


def _uses(clause: Clause, names: list[str]) -> list[ast.Name]:
    return [x for x in clause.walk() if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load) and x.id in names]


def _other_names(clause: Clause, neighbours: list[Clause]) -> Iterator[_Proposal]:
    names = _names_before(clause, neighbours)
    for node in _uses(clause, names):
        yield from ((_NAME, node, name) for name in names if name != node.id)
    if clause.in_loop:
        yield from _other_updates(clause.statement, names, clause.in_kernel)


def _other_updates(statement: ast.stmt, names: list[str], in_kernel: bool) -> Iterator[_Proposal]:
    """A running sum may have been overwritten, or not rescaled, as that of an online softmax must be."""
    if isinstance(statement, ast.AugAssign):
        total, term = ast.unparse(statement.target), statement.value
    elif isinstance(statement, ast.Assign):
        total, term = ast.unparse(statement.targets[0]), statement.value
        if not (isinstance(term, ast.BinOp) and ast.unparse(term.left) == total):
            yield _OPERATION, statement, f"{total} += {ast.unparse(term)}"
            return
        term = term.right
    else:
        return
    for factor in (
        name + index for name in names[:_NEAREST_NAMES] for index in ("", "[:, None]" if in_kernel else "[..., None]")
    ):
        yield _VALUE, statement, f"{total} = {total} * {factor} + {_grouped(term)}"


def _masks(clauses: list[Clause]) -> list[str]:
    keywords = (node for clause in clauses for node in clause.walk() if isinstance(node, ast.keyword))
    return list(dict.fromkeys(ast.unparse(x.value) for x in keywords if x.arg == "mask"))


def callee(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _number(node: ast.AST) -> float | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return None if (value := _number(node.operand)) is None else -value
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)) and not isinstance(node.value, bool):
        return node.value
    text = ast.unparse(node) if isinstance(node, (ast.Call, ast.Attribute)) else ""
    return {"float('inf')": math.inf, "float('-inf')": -math.inf, "math.inf": math.inf}.get(text)


def _literal(value: float) -> str:
    return f"float('{value}')" if math.isinf(value) else repr(value)


def _grouped(node: ast.expr) -> str:
    plain = isinstance(node, (ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript))
    return ast.unparse(node) if plain else f"({ast.unparse(node)})"
