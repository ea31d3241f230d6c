"""Walking a formula: rebuilding, substituting and evaluating."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations
from math import prod
from typing import Any, overload

from shapesym.caching import cached
from shapesym.dims import broadcasting, nodes, normal_form, polynomial
from shapesym.dims.nodes import FALSE, TRUE, Condition, Expr, Formula, Known, Select, Sum, Symbol
from shapesym.dims.normal_form import conjoin, disjoin, is_zero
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
    """Apply `change` to each operand that is not a constant, and normalise the result.

    Raises ArithmeticError if the result is undefined everywhere.
    """
    kind = type(formula)
    if kind is Symbol:
        return formula
    if type(formula) is Select:
        args = _map_select(formula, change)
    elif kind is nodes.And or kind is nodes.Or:
        args = _map_defined(formula.args, change)
    else:
        args = tuple([arg if type(arg) is int else change(arg) for arg in formula.args])
    return formula if args == formula.args else _CONSTRUCTORS[kind](args)


def rebuild(formula: Formula, operands: Sequence[Any]) -> Any:
    """The normal form of a node of the same kind with other operands."""
    return _CONSTRUCTORS[type(formula)](operands)


def replace(formula: Any, old: Formula, new: Known | Condition) -> Any:
    """A formula with one of its nodes replaced wherever it occurs, and normalised."""
    if formula is old:
        return new
    if type(formula) is int or formula.depth <= old.depth or not old.symbols <= formula.symbols:
        return formula
    return map_operands(formula, lambda part: replace(part, old, new))


def _map_select(select: Select, change: Callable[[Any], Any]) -> tuple[Any, ...]:
    condition = change(select.condition)
    if condition is TRUE:
        sides = [select.then]
    elif condition is FALSE:
        sides = [select.otherwise]
    else:
        sides = [select.then, select.otherwise]
    changed = _map_defined(sides, change)
    return condition, changed[0], changed[-1]


def _map_defined(options: Sequence[Any], change: Callable[[Any], Any]) -> tuple[Any, ...]:
    """Leave out undefined options: where the whole is defined, another option decided it."""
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
    found: dict[Formula, None] = {}
    if isinstance(formula, Formula):
        _collect(formula, found)
    return iter(found)


def _collect(node: Formula, found: dict[Formula, None]) -> None:
    for arg in node.args:
        if isinstance(arg, Formula) and arg not in found:
            _collect(arg, found)
    found[node] = None


def has_symbolic_divisor(node: Formula) -> bool:
    return isinstance(node, nodes.Division) and type(node.divisor) is not int


def is_total(formula: Known | Condition) -> bool:
    """Whether a formula is defined at all sizes: it has no broadcast and no symbolic divisor."""
    return isinstance(formula, int) or not formula.traits & nodes.PARTIAL


def is_linear(formula: Known | Condition) -> bool:
    """Whether a formula has no product of unknowns and no symbolic divisor."""
    return isinstance(formula, int) or not formula.traits & nodes.NONLINEAR


def compares_sums(condition: Condition) -> bool:
    """Whether a condition is a comparison of sums of bare symbols, such as `2*a >= b + 1`."""
    return (
        isinstance(condition, nodes.Comparison)
        and condition.depth <= 2
        and type(condition.operand) in (Symbol, Sum)
    )


@cached
def domain(formula: Known | Condition) -> tuple[Condition, ...]:
    """The conditions under which a formula is defined. Each is defined where those before hold."""
    if isinstance(formula, int) or is_total(formula):
        return ()
    kind, args = type(formula), formula.args
    inner = [condition for arg in args for condition in domain(arg)]
    if kind is nodes.Select:
        test, then, otherwise = args
        found = [*domain(test), ~test | conjoin(domain(then)), test | conjoin(domain(otherwise))]
    elif kind is nodes.And or kind is nodes.Or:
        settled = [conjoin((*domain(part), part if kind is nodes.Or else ~part)) for part in args]
        found = [disjoin((conjoin(inner), *settled))]
    elif kind is nodes.Broadcast:
        found = [*inner, *(broadcasting.can_broadcast(a, b) for a, b in combinations(args, 2))]
    elif isinstance(formula, nodes.Division):
        found = [*inner, ~is_zero(formula.divisor)]
    else:
        found = inner
    return tuple(dict.fromkeys(condition for condition in found if condition is not TRUE))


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
        # Sums and products are flat, so `a + b` is not a node of `a + b + c`: divide it out.
        if type(formula) in (Sum, nodes.Product):
            for old, new in self._compounds:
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
    """The value of a formula, given its symbols by name. ArithmeticError if it is undefined."""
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
    if kind is nodes.NonNegative:
        return value_at(formula.operand, sizes) >= 0
    if kind is nodes.Zero:
        return value_at(formula.operand, sizes) == 0
    if kind is nodes.NonZero:
        return value_at(formula.operand, sizes) != 0
    if kind is nodes.FloorDiv:
        return value_at(formula.dividend, sizes) // value_at(formula.divisor, sizes)
    if kind is nodes.Mod:
        return value_at(formula.dividend, sizes) % value_at(formula.divisor, sizes)
    if kind is Select:
        taken = formula.then if value_at(formula.condition, sizes) else formula.otherwise
        return value_at(taken, sizes)
    if kind is nodes.And or kind is nodes.Or:
        return _connective_at(formula.args, kind is nodes.Or, sizes)
    return _OPERATIONS[kind]([value_at(arg, sizes) for arg in formula.args])


def holds_at(conditions: Iterable[Condition], sizes: Mapping[str, int]) -> bool:
    """Whether every condition is defined and true."""
    try:
        for condition in conditions:
            if not value_at(condition, sizes):
                return False
    except ArithmeticError:
        return False
    return True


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
    nodes.Min: min,
    nodes.Max: max,
    nodes.Broadcast: broadcasting.broadcast_dims,
}
