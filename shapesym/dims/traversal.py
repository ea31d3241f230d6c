"""Walking a formula: rebuilding, substituting and evaluating."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any, overload

from shapesym.caching import cached
from shapesym.dims import broadcasting, nodes, normal_form, polynomial
from shapesym.dims.nodes import FALSE, TRUE, Condition, Expr, Formula, Known, Select, Sum, Symbol
from shapesym.errors import InputError

_CONSTRUCTORS: dict[type, Callable[[Sequence[Any]], Any]] = {
    Sum: lambda args: polynomial.combine(zip(args[:-1:2], args[1::2], strict=True), args[-1]),
    nodes.Product: lambda args: reduce(polynomial.multiply, args),
    nodes.FloorDiv: lambda args: normal_form.floor_divide(*args),
    nodes.Mod: lambda args: normal_form.remainder(*args),
    nodes.Min: normal_form.least,
    nodes.Max: normal_form.greatest,
    nodes.Broadcast: broadcasting.broadcast_dims,
    Select: lambda args: normal_form.choose(*args),
    nodes.NonNegative: lambda args: normal_form.is_non_negative(*args),
    nodes.Zero: lambda args: normal_form.is_zero(*args),
    nodes.NonZero: lambda args: normal_form.negate(normal_form.is_zero(*args)),
    nodes.And: normal_form.conjoin,
    nodes.Or: normal_form.disjoin,
}


@overload
def map_operands(formula: Expr, change: Callable[[Any], Any]) -> Known: ...
@overload
def map_operands(formula: Condition, change: Callable[[Any], Any]) -> Condition: ...
def map_operands(formula: Formula, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to each operand that is no constant, and normalise the result.

    Raises ArithmeticError if the result has no value at all.
    """
    kind = type(formula)
    if kind is Symbol:
        return formula
    if kind is Select:
        args = _map_select(formula, change)
    elif kind is nodes.And or kind is nodes.Or:
        args = _map_defined(formula.args, change)
    else:
        args = tuple([arg if type(arg) is int else change(arg) for arg in formula.args])
    return formula if args == formula.args else _CONSTRUCTORS[kind](args)


def _map_select(formula: Formula, change: Callable[[Any], Any]) -> tuple[Any, ...]:
    condition = change(formula.args[0])
    sides = formula.args[1 + (condition is FALSE) : 3 - (condition is TRUE)]
    changed = _map_defined(sides, change)
    return condition, changed[0], changed[-1]


def _map_defined(options: Sequence[Any], change: Callable[[Any], Any]) -> tuple[Any, ...]:
    """Leave out options without a value: where the whole has one, another option gave it."""
    changed, failure = [], None
    for option in options:
        try:
            changed.append(option if type(option) is int else change(option))
        except ArithmeticError as error:
            failure = error
    if failure and not changed:
        raise failure
    return tuple(changed)


def subformulas(formula: object) -> Iterator[Formula]:
    """Every distinct node of a dim or a condition, operands before what uses them."""
    seen: set[Formula] = set()

    def visit(node: object) -> Iterator[Formula]:
        if isinstance(node, Formula) and node not in seen:
            seen.add(node)
            for arg in node.args:
                yield from visit(arg)
            yield node

    return visit(formula)


@cached
def is_total(formula: Known | Condition) -> bool:
    """Whether a formula has a value at all sizes: no broadcast, no divisor that may be 0."""
    if isinstance(formula, (int, Symbol)):
        return True
    if type(formula) in (nodes.FloorDiv, nodes.Mod) and type(formula.args[1]) is not int:
        return False
    return type(formula) is not nodes.Broadcast and all(map(is_total, formula.args))


@cached
def is_linear(formula: Known | Condition) -> bool:
    """Whether a formula has no product of unknowns, and only constant divisors."""
    if isinstance(formula, (int, Symbol)):
        return True
    if type(formula) in (nodes.FloorDiv, nodes.Mod) and type(formula.args[1]) is not int:
        return False
    return type(formula) is not nodes.Product and all(map(is_linear, formula.args))


class Substitution:
    """Replaces symbols and whole subexpressions, all at once, in dims and conditions."""

    def __init__(self, replacements: Mapping[Expr, Known]) -> None:
        self._results: dict[Any, Any] = dict(replacements)
        self._symbols = frozenset().union(*[old.symbols for old in replacements])
        self._compounds = [
            (old, new) for old, new in replacements.items() if type(old) in (Sum, nodes.Product)
        ]

    def __call__(self, formula: Any) -> Any:
        if not isinstance(formula, Formula) or self._symbols.isdisjoint(formula.symbols):
            return formula
        if formula not in self._results:
            self._results[formula] = self._replace(formula)
        return self._results[formula]

    def _replace(self, formula: Any) -> Any:
        # Sums and products are flat, so `a + b` is no node of `a + b + c`: divide it out.
        for old, new in self._compounds if type(formula) in (Sum, nodes.Product) else ():
            if found := _occurrence(old, formula):
                times, rest = found
                return polynomial.add(polynomial.multiply(self(times), new), self(rest))
        return map_operands(formula, self)


def _occurrence(part: Expr, whole: Expr) -> tuple[Known, Known] | None:
    """`times` and `rest` with `whole == times * part + rest`, if all terms of `part` occur."""
    terms = polynomial.terms_of(whole)[0]
    part_terms = polynomial.terms_of(part)[0]
    lead, lead_coefficient = part_terms[0]
    for monomial, coefficient in terms:
        cofactor = polynomial.divide_monomial(monomial, polynomial.factors_of(lead))
        if cofactor is not None and coefficient % lead_coefficient == 0:
            times = polynomial.multiply(cofactor, coefficient // lead_coefficient)
            rest = polynomial.subtract(whole, polynomial.multiply(times, part))
            if len(polynomial.terms_of(rest)[0]) <= len(terms) - len(part_terms):
                return times, rest
    return None


@overload
def value_at(formula: Known, sizes: Mapping[str, int]) -> int: ...
@overload
def value_at(formula: Condition, sizes: Mapping[str, int]) -> bool: ...
def value_at(formula: Any, sizes: Mapping[str, int]) -> Any:
    """The value of a formula, given its symbols by name. ArithmeticError if it has none."""
    kind = type(formula)
    if kind is int:
        return formula
    if kind is Symbol:
        if formula.name not in sizes:
            raise InputError(f"no value is given for {formula}")
        return sizes[formula.name]
    if kind is Sum:
        total = formula.constant
        for monomial, coefficient in formula.terms:
            total += coefficient * value_at(monomial, sizes)
        return total
    if kind is Select:
        return value_at(formula.args[1 if value_at(formula.args[0], sizes) else 2], sizes)
    if kind is nodes.And or kind is nodes.Or:
        return _connective_at(formula.args, kind is nodes.Or, sizes)
    return _OPERATIONS[kind]([value_at(arg, sizes) for arg in formula.args])


def _connective_at(parts: Sequence[Condition], decisive: bool, sizes: Mapping[str, int]) -> bool:
    # The parts are sorted, so a guard may come after the division that it guards.
    failure = None
    for part in parts:
        try:
            if value_at(part, sizes) is decisive:
                return decisive
        except ArithmeticError as error:
            failure = error
    if failure:
        raise failure
    return not decisive


_OPERATIONS: dict[type, Callable[[list[int]], Any]] = {
    nodes.Product: prod,
    nodes.FloorDiv: lambda args: args[0] // args[1],
    nodes.Mod: lambda args: args[0] % args[1],
    nodes.Min: min,
    nodes.Max: max,
    nodes.Broadcast: broadcasting.broadcast_dims,
    nodes.NonNegative: lambda args: args[0] >= 0,
    nodes.Zero: lambda args: args[0] == 0,
    nodes.NonZero: lambda args: args[0] != 0,
}
