"""Formulas as Python expressions, written the way a person would."""

from __future__ import annotations

from collections.abc import Mapping
from keyword import iskeyword
from typing import Any, NamedTuple

from shapesym.caching import cached
from shapesym.dims import nodes
from shapesym.dims.nodes import Expr, FloorDiv, Formula, Known, Sum, Symbol
from shapesym.dims.polynomial import (
    combine,
    factors_of,
    from_sorted_terms,
    primitive_part,
    split_factors,
    terms_of,
)

_CONDITIONAL, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(7)
_MAX_FACTORED_TERMS = 64
_RELATIONS: dict[type, str] = {nodes.NonNegative: ">=", nodes.Zero: "==", nodes.NonZero: "!="}
_FUNCTIONS: dict[type, str] = {nodes.Min: "min", nodes.Max: "max", nodes.Broadcast: "broadcast"}


class _Text(NamedTuple):
    text: str
    binding: int
    operators: int = 0

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def to_text(formula: Known | Formula, names: Mapping[Any, str] | None = None) -> str:
    """Write a dim or a condition. A node that has an entry in `names` is written as that name."""
    return (_Printer(names).write(formula) if names else _written(formula)).text


def operator_count(formula: Known | Formula) -> int:
    """How many operators the text form has: the measure of "shorter"."""
    return _written(formula).operators


def quote(name: str) -> str:
    """A name as it stands in a formula: in backticks unless it is a plain identifier."""
    if name.isascii() and name.isidentifier() and not iskeyword(name):
        return name
    plain = (c if c.isprintable() and c not in "`\\" else f"\\u{{{ord(c):x}}}" for c in name)
    return f"`{''.join(plain)}`"


def _symbol(symbol: Symbol) -> str:
    base = quote(symbol.base)
    if symbol.is_size:
        return base
    return f"signed({base})" if symbol.index is None else f"{base}[{symbol.index}]"


@cached
def _written(formula: Known | Formula) -> _Text:
    return _Printer({}).compose(formula)


def _joined(separator: str, parts: list[_Text], binding: int) -> _Text:
    operators = sum(part.operators for part in parts) + len(parts) - 1
    return _Text(separator.join(part.within(binding + 1) for part in parts), binding, operators)


class _Printer:
    def __init__(self, names: Mapping[Any, str]) -> None:
        self._names = names
        self._done: dict[Any, _Text] = {}

    def write(self, formula: Known | Formula) -> _Text:
        if not self._names:
            return _written(formula)
        if formula in self._names:
            return _Text(self._names[formula], _ATOM)
        if formula not in self._done:
            self._done[formula] = self.compose(formula)
        return self._done[formula]

    def compose(self, formula: Known | Formula) -> _Text:
        if isinstance(formula, int):
            return _Text(str(formula), _ATOM)
        if isinstance(formula, Symbol):
            return _Text(_symbol(formula), _ATOM)
        if isinstance(formula, Sum):
            forms = [self._terms(formula), self._one_quotient(formula), self._factored(formula)]
            return min(filter(None, forms), key=lambda form: form.operators)
        kind = type(formula)
        if isinstance(formula, nodes.Comparison):
            return self._comparison(kind, formula.operand)
        if kind in (FloorDiv, nodes.Mod):
            return self._division("//" if kind is FloorDiv else "%", *formula.args)
        if kind is nodes.And and (chain := self._between(*formula.args)):
            return chain
        parts = [self.write(arg) for arg in formula.args]
        if kind is nodes.Product:
            return _joined("*", parts, _PRODUCT)
        if kind is nodes.And:
            return _joined(" and ", parts, _AND) if parts else _Text("True", _ATOM)
        if kind is nodes.Or:
            return _joined(" or ", parts, _OR) if parts else _Text("False", _ATOM)
        operators = 1 + sum(part.operators for part in parts)
        if kind is nodes.Select:
            condition, then, otherwise = parts
            text = f"{then.within(_OR)} if {condition.text} else {otherwise.text}"
            return _Text(text, _CONDITIONAL, operators)
        return _Text(f"{_FUNCTIONS[kind]}({', '.join(p.text for p in parts)})", _ATOM, operators)

    def _division(self, sign: str, dividend: Known, divisor: Known) -> _Text:
        left, right = self.write(dividend), self.write(divisor)
        text = f"{left.within(_PRODUCT)} {sign} {right.within(_ATOM)}"
        return _Text(text, _PRODUCT, left.operators + right.operators + 1)

    def _scaled(self, scale: int, factors: list[Any]) -> _Text:
        parts = [self.write(factor) for factor in ([scale] if abs(scale) != 1 else []) + factors]
        if len(parts) == 1 and scale == 1:
            return parts[0]
        text, binding, operators = _joined("*", parts, _PRODUCT)
        return _Text("-" * (scale == -1) + text, binding, operators)

    def _term(self, monomial: Expr, scale: int) -> _Text:
        factors = (monomial,) if monomial in self._names else factors_of(monomial)
        return self._scaled(scale, [*factors])

    def _terms(self, dim: Sum) -> _Text:
        added = [(m, c) for m, c in dim.terms if c > 0]
        pieces: list[tuple[Expr | None, int]] = [*added, *[(m, c) for m, c in dim.terms if c < 0]]
        if dim.constant:
            pieces.insert(len(pieces) if added or dim.constant < 0 else 0, (None, dim.constant))
        text, operators = "", len(pieces) - 1
        for monomial, coefficient in pieces:
            scale = abs(coefficient) if text else coefficient
            part = self.write(scale) if monomial is None else self._term(monomial, scale)
            text += (" + " if coefficient > 0 else " - ") * bool(text) + part.within(_PRODUCT)
            operators += part.operators
        return _Text(text, _SUM if len(pieces) > 1 else _PRODUCT, operators)

    def _one_quotient(self, dim: Sum) -> _Text | None:
        """`(n + 240) // 320 - 1` as `(n - 80) // 320`."""
        (quotient, sign), *others = dim.terms
        if others or abs(sign) != 1 or type(quotient) is not FloorDiv or quotient in self._names:
            return None
        dividend, divisor = quotient.args
        if type(divisor) is not int:
            return None
        offset = dim.constant * divisor + (divisor - 1) * (sign < 0)
        return self._division("//", combine(((dividend, sign),), offset), divisor)

    def _factored(self, dim: Sum) -> _Text | None:
        if not 1 < len(dim.terms) <= _MAX_FACTORED_TERMS:
            return None
        common, *sums = split_factors(dim)
        if len(sums) + (common not in (1, -1)) < 2:
            return None
        terms, scale = terms_of(common)
        atoms = factors_of(terms[0][0]) if terms else ()
        return self._scaled(terms[0][1] if terms else scale, [*atoms, *sums])

    def _between(self, *parts: Formula) -> _Text | None:
        """`n >= 1 and n <= 512` as `1 <= n <= 512`."""
        if len(parts) != 2 or any(type(part) is not nodes.NonNegative for part in parts):
            return None
        bounds = sorted((primitive_part(part.args[0]) for part in parts), key=lambda b: b[0])
        (falls, dim, high), (rises, same, low) = bounds
        if dim is not same or (falls, rises) != (-1, 1):
            return None
        return _joined(" <= ", [self.write(side) for side in (-low, dim, high)], _COMPARISON)

    def _comparison(self, kind: type, dim: Expr) -> _Text:
        terms, constant = terms_of(dim)
        left = [(m, c) for m, c in terms if c > 0]
        right = [(m, -c) for m, c in terms if c < 0]
        sign = _RELATIONS[kind]
        if not left or 0 < len(right) < len(left):
            left, right, constant = right, left, -constant
            sign = sign.replace(">", "<")
        if right and (sign, constant) in ((">=", -1), ("<=", 1)):
            sign, constant = sign[0], 0
        sides = [from_sorted_terms(left), from_sorted_terms(right, -constant)]
        return _joined(f" {sign} ", [self.write(side) for side in sides], _COMPARISON)
