"""How a listing writes values and formulas, and short names for the long ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, Protocol

from shapesym.dims import Condition, Expr, Formula, Symbol, Unknown, nodes, printing
from shapesym.dims.nodes import Product, Sum, sort_key
from shapesym.dims.polynomial import factors_of
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import subformulas
from shapesym.values import Null, RankedTensorArray, Tensor, TensorList, Value, Visitor
from shapesym.values.printing import to_text

_MIN_OPERATORS = 3
_MIN_LENGTH = 32


class Style(Protocol):
    """Made from all the formulas that a listing shows, in order and with repeats."""

    def value(self, value: Value) -> str: ...

    def formula(self, formula: Any) -> str: ...

    def legend(self) -> Iterator[tuple[str, str]]:
        """Each name that the style made up, with what it stands for."""


class Plain:
    """The text that parses back, with a name for each long formula that is repeated."""

    def __init__(self, shown: Sequence[Formula]) -> None:
        self._names = abbreviate(shown)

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

    def __init__(self, shown: Sequence[Formula]) -> None:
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
            return "-" * (coefficient < 0) + self.formula(monomial)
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


STYLES: dict[str, Callable[[Sequence[Formula]], Style]] = {"plain": Plain, "paddle": Paddle}


def abbreviate(shown: Iterable[Formula]) -> dict[Formula, str]:
    """Names for the formulas shown and their parts, each after those that its definition uses."""
    uses = Counter(shown)
    whole = set(uses)
    parts = list(dict.fromkeys(part for formula in uses for part in subformulas(formula)))

    def may_be_named(part: Formula) -> bool:
        # An inner sum or product may not be written as such: the printer regroups them.
        is_visible = part in whole or not isinstance(part, (Sum, Product))
        is_long = operator_count(part) >= _MIN_OPERATORS and len(str(part)) >= _MIN_LENGTH
        return uses[part] > 1 and is_visible and is_long and not isinstance(part, Condition)

    for part in reversed(parts):
        times = 1 if may_be_named(part) else uses[part]
        for operand in part.args:
            if isinstance(operand, (Expr, Condition)):
                uses[operand] += times
    prefix = unused_prefix("F", (symbol.name for part in whole for symbol in part.symbols))
    names: dict[Formula, str] = {}
    for part in filter(may_be_named, parts):
        if len(printing.to_text(part, names)) >= _MIN_LENGTH:
            names[part] = f"{prefix}{len(names) + 1}"
    return names


def unused_prefix(prefix: str, names: Iterable[str]) -> str:
    """A prefix that, with a number after it, is none of the names."""
    taken = {re.sub(r"\d+$", "", name) for name in names if name[-1:].isdigit()}
    while prefix in taken:
        prefix += "_"
    return prefix
