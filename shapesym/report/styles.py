"""The two ways in which a listing writes values and formulas."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, Protocol

from shapesym.dims import Condition, Expr, Formula, Symbol, Unknown, nodes, printing
from shapesym.dims.nodes import sort_key
from shapesym.dims.polynomial import factors_of
from shapesym.report.abbreviations import abbreviate
from shapesym.values import Null, RankedTensorArray, Tensor, TensorList, Value, Visitor
from shapesym.values.text import to_text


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
