"""How a listing writes values and formulas, and short names for the long ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from random import Random
from typing import Any, Protocol

from shapesym.dims import Condition, Expr, Formula, Known, Symbol, Unknown, nodes, printing
from shapesym.dims.nodes import Product, Sum, sort_key
from shapesym.dims.polynomial import factors_of
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import is_total, subformulas
from shapesym.engine import Result
from shapesym.engine.inputs import axis_aliases
from shapesym.engine.result import facts_of
from shapesym.facts.prover import find_sizes
from shapesym.limits import MAX_RESPELLED_DIMS, QUICK
from shapesym.report.magnitudes import size_at
from shapesym.values import Null, RankedTensorArray, Tensor, TensorList, Value, Visitor
from shapesym.values.printing import to_text

_MIN_OPERATORS = 3
_MIN_LENGTH = 32
_MIN_LENGTH_ALONE = 80  # of a formula that is named though it is not repeated
_SAMPLE_BITS = (2, 4, 6, 8, 8, 10)
# As in `p2o.DynamicDimension.1`, `Reshapeoutput_dim_0` and `input_dynamic_axes_1`.
_GENERATED_LABEL = re.compile(r"(\W|_dim_|_axes_)[0-9]+$")


class Style(Protocol):
    """Made from all the formulas that a listing shows, with repeats, and the `short_labels`."""

    def value(self, value: Value) -> str: ...

    def formula(self, formula: Any) -> str: ...

    def legend(self) -> Iterator[tuple[str, str]]:
        """Each name that the style generated, with what it stands for."""


class Plain:
    """The text that parses back, with a name for each long formula that is repeated."""

    def __init__(self, shown: Sequence[Formula], labels: Mapping[Any, str]) -> None:
        self._names = abbreviate(shown, labels)

    def value(self, value: Value) -> str:
        return to_text(value, self._names)

    def formula(self, formula: Any) -> str:
        return printing.to_text(formula, self._names)

    def legend(self) -> Iterator[tuple[str, str]]:
        earlier: dict[Formula, str] = {}
        for formula, name in self._names.items():
            yield name, printing.to_text(formula, earlier)
            earlier[formula] = name


_PADDLE_FUNCTIONS: dict[type, str] = {
    nodes.Product: "Mul",
    nodes.FloorDiv: "Div",
    nodes.Min: "Min",
    nodes.Max: "Max",
    nodes.Broadcast: "Broadcast",
    nodes.Mod: "Mod",  # Paddle has neither this nor the next
    nodes.Select: "Select",
}


class Paddle(Visitor[str]):
    """As Paddle's CINN prints, with the symbols numbered in the order in which they appear."""

    def __init__(self, shown: Sequence[Formula], labels: Mapping[Any, str]) -> None:
        in_order = (s for f in dict.fromkeys(shown) for s in sorted(f.symbols, key=sort_key))
        symbols = list(dict.fromkeys(in_order))
        kept = {symbol.name for symbol in symbols if re.fullmatch(r"S[0-9]+", symbol.name)}
        free = (name for number in count() if (name := f"S{number}") not in kept)
        self._names = {symbol: next(free) for symbol in symbols if symbol.name not in kept}

    def value(self, value: Value) -> str:
        return self.visit(value)

    def formula(self, formula: Any) -> str:
        if isinstance(formula, (Symbol, Condition)):
            return printing.to_text(formula, self._names)
        if not isinstance(formula, Expr):
            return str(formula)
        if not isinstance(formula, nodes.Sum):
            return f"{_PADDLE_FUNCTIONS[type(formula)]}({self._each(formula.args)})"
        terms = [self._term(monomial, coefficient) for monomial, coefficient in formula.terms]
        terms += [str(formula.constant)] if formula.constant else []
        return terms[0] if len(terms) == 1 else f"Add({', '.join(terms)})"

    def legend(self) -> Iterator[tuple[str, str]]:
        return ((name, str(symbol)) for symbol, name in self._names.items())

    def _term(self, monomial: Expr, coefficient: int) -> str:
        if abs(coefficient) == 1:
            return self.formula(monomial) if coefficient > 0 else f"-{self.formula(monomial)}"
        return f"Mul({self._each((*factors_of(monomial), coefficient))})"

    def _each(self, formulas: Iterable[Any] | None) -> str:
        return "..." if formulas is None else ", ".join(map(self.formula, formulas))

    def visit_unknown(self, value: Unknown) -> str:
        return "?"

    def visit_null(self, value: Null) -> str:
        return "shape[NULL], data[NULL]"

    def visit_tensor(self, value: Tensor) -> str:
        holds_dims = value.data and all(isinstance(e, (int, Expr, Unknown)) for e in value.data)
        data = self._each(value.data) if holds_dims else "NULL"
        return f"shape[{self._each(value.shape)}], data[{data}]"

    def visit_list(self, value: TensorList) -> str:
        return ", ".join(map(self.visit, value.items))

    def visit_array(self, value: RankedTensorArray) -> str:
        return f"TensorArray with shape hint: [{self._each(value.shape_hint)}]"


STYLES: dict[str, Callable[[Sequence[Formula], Mapping[Any, str]], Style]] = {
    "plain": Plain,
    "paddle": Paddle,
}


def shortest_spellings(result: Result, shown: Iterable[Formula]) -> dict[Formula, Known]:
    """For each dim that is proved equal to a shorter one among those shown, that one.

    Only dims that agree at a few sizes that run are given to the prover.
    """
    dims = [item for item in dict.fromkeys(shown) if isinstance(item, Expr)]
    if not any(type(part) not in (Symbol, Sum, Product) for d in dims for part in subformulas(d)):
        return {}
    conditions = tuple(s.condition for s in (*result.assumptions, *result.requirements))
    symbols = sorted(frozenset().union(*(item.symbols for item in dims)), key=sort_key)
    random = Random(0)
    wanted = [{s: random.randrange(2**bits) for s in symbols} for bits in _SAMPLE_BITS]
    points = [found for near in wanted if (found := find_sizes(conditions, QUICK, near=near))]
    alike: dict[tuple[int, ...], list[Expr]] = {}
    for item in sorted(dims, key=lambda item: (not is_total(item), operator_count(item))):
        alike.setdefault(tuple(size_at(item, point) for point in points), []).append(item)
    pairs = [(other, first) for first, *others in alike.values() for other in others]
    facts = facts_of(result)
    return {
        other: first
        for other, first in pairs[:MAX_RESPELLED_DIMS]
        if points and is_total(first) and facts.equal(other, first)
    }


def short_labels(result: Result) -> dict[Any, str]:
    """For each long label that an exporter generated, a name by input and axis, as `x_dim2`."""
    found: dict[Any, str] = {}
    for name, symbol in axis_aliases(result.inputs).items():
        if _GENERATED_LABEL.search(symbol.name) and len(name) < len(str(symbol)):
            found.setdefault(symbol, name)
    return found


def abbreviate(shown: Iterable[Formula], labels: Mapping[Any, str] = {}) -> dict[Formula, str]:
    """Names for the formulas shown and their parts, each after those that its definition uses."""
    uses = Counter(shown)
    whole = set(uses)
    parts = list(dict.fromkeys(part for formula in uses for part in subformulas(formula)))

    def may_be_named(part: Formula) -> bool:
        # An inner sum or product may not be written as such: the printer regroups them.
        is_visible = part in whole or not isinstance(part, (Sum, Product))
        is_long = operator_count(part) >= _MIN_OPERATORS and len(str(part)) >= _MIN_LENGTH
        is_unwieldy = part in whole and len(printing.to_text(part, labels)) >= _MIN_LENGTH_ALONE
        is_worth_it = is_unwieldy or (uses[part] > 1 and is_long)
        return is_worth_it and is_visible and not isinstance(part, (Condition, Symbol))

    for part in reversed(parts):
        times = 1 if may_be_named(part) else uses[part]
        for operand in part.args:
            if isinstance(operand, (Expr, Condition)):
                uses[operand] += times
    prefix = unused_prefix("F", (symbol.name for part in whole for symbol in part.symbols))
    met = frozenset().union(*(part.symbols for part in whole))
    names: dict[Formula, str] = {label: name for label, name in labels.items() if label in met}
    numbers = count(1)
    for part in filter(may_be_named, parts):
        if len(printing.to_text(part, names)) >= _MIN_LENGTH:
            names[part] = f"{prefix}{next(numbers)}"
    return names


def unused_prefix(prefix: str, names: Iterable[str]) -> str:
    """A prefix that, with a number after it, is none of the names."""
    taken = {re.sub(r"\d+$", "", name) for name in names if name[-1:].isdigit()}
    while prefix in taken:
        prefix += "_"
    return prefix
