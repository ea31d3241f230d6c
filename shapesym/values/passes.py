"""Passes over one value. Most are one map over its formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar, cast, overload

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    ConditionLike,
    Dim,
    DimLike,
    Expr,
    Formula,
    Known,
    Symbol,
    Unknown,
    dim,
)
from shapesym.dims.floats import Float
from shapesym.dims.nodes import And, Broadcast, Or, Select
from shapesym.dims.parsing import Names, conditions_in, formula, signed_names
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import Substitution, subformulas
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.values.cases import of_cases, without_cases
from shapesym.values.elements import Ratio, map_element
from shapesym.values.variants import (
    Case,
    Null,
    RankedTensorArray,
    Shape,
    ShapeOrData,
    Tensor,
    TensorList,
    Value,
    Visitor,
)

V = TypeVar("V", bound=Value)


class Rewriter(Visitor[Value]):
    """A pass that changes tensors, in lists too, and leaves the rest."""

    def __call__(self, value: V) -> V:
        return cast(V, self.visit(value))

    def visit_null(self, value: Null) -> Value:
        return value

    def visit_list(self, value: TensorList) -> Value:
        return TensorList(map(self, value.items), optional=value.optional)

    def visit_array(self, value: RankedTensorArray) -> Value:
        return value

    def visit_unknown(self, value: Unknown) -> Value:
        return value


class MapFormulas(Rewriter):
    """Changes every dim and condition that is not a constant. The result may be `UNKNOWN`."""

    def __init__(self, change: Callable[[Any], Any]) -> None:
        self._change = change

    def _dims(self, dims: Shape | None) -> Shape | None:
        if dims is None:
            return None
        return tuple([self._change(d) if isinstance(d, Expr) else d for d in dims])

    def _name(self, name: Symbol | None) -> Symbol | None:
        changed = None if name is None else self._change(name)
        return changed if isinstance(changed, Symbol) else None

    def _by_cases(self, value: Tensor, cases: Iterable[Case]) -> Tensor:
        """A case that is ruled out is not looked at, since its dims may be undefined."""
        changed: list[Case] = []
        for test, tensor in cases:
            new = test if test is TRUE else self._change(test)
            if new is TRUE and not changed:
                return self(tensor)
            try:
                if isinstance(new, Condition) and new is not FALSE:
                    changed.append((new, self(tensor)))
            except ShapeError:
                new = UNKNOWN
            if not isinstance(new, Condition):
                return Tensor(value.shape and [UNKNOWN] * len(value.shape), value.dtype)
            if new is TRUE:
                break
        return value if tuple(changed) == value.cases else of_cases(changed)

    def visit_tensor(self, value: Tensor) -> Value:
        if value.cases:
            return self._by_cases(value, value.cases)
        counted = None if value.true_count is None else (value.true_count,)
        old = value.shape, value.extremes, value.columns, counted
        shape, extremes, columns, count = new = tuple(map(self._dims, old))
        data = value.data and tuple([map_element(item, self._change) for item in value.data])
        names = self._name(value.shape_name), self._name(value.data_name)
        if (new, data, names) == (old, value.data, (value.shape_name, value.data_name)):
            return value
        return Tensor(
            shape,
            value.dtype,
            data,
            extremes=extremes,
            columns=columns,
            step=value.step,
            true_count=count[0] if count else None,
            optional=value.optional,
            shape_name=names[0],
            data_name=names[1],
        )

    def visit_array(self, value: RankedTensorArray) -> Value:
        size = self._change(value.size) if isinstance(value.size, Expr) else value.size
        hint, totals = self._dims(value.shape_hint), self._dims(value.totals)
        return replace(value, shape_hint=hint, size=size, totals=totals)


class _ClearData(Rewriter):
    def visit_tensor(self, value: Tensor) -> Value:
        if value.cases:
            return value.like(value.dtype)
        return replace(
            value, data=None, extremes=None, columns=None, true_count=None, data_name=None
        )


def clear_data(value: V) -> V:
    """The value with shapes and dtypes only."""
    return _ClearData()(value)


class _Parts(Visitor[list[object]]):
    """All that may be a formula. The engine asks for every value, and this beats `MapFormulas`."""

    def visit_null(self, value: Null) -> list[object]:
        return []

    def visit_unknown(self, value: Unknown) -> list[object]:
        return []

    def visit_tensor(self, value: Tensor) -> list[object]:
        if value.cases:
            inner = (part for _, tensor in value.cases for part in self.visit_tensor(tensor))
            return [*(test for test, _ in value.cases[:-1]), *inner]
        parts: list[object] = [
            *(value.shape or ()),
            *(value.extremes or ()),
            *(value.columns or ()),
        ]
        for item in value.data or ():
            if type(item) is Ratio:
                parts += (item.numerator, item.denominator, item.provided)
            elif type(item) is Float:
                parts += item.formulas
            else:
                parts.append(item)
        parts += (value.true_count, value.shape_name, value.data_name)
        return parts

    def visit_list(self, value: TensorList) -> list[object]:
        return [part for item in value.items for part in self.visit_tensor(item)]

    def visit_array(self, value: RankedTensorArray) -> list[object]:
        return [value.size, *(value.shape_hint or ()), *(value.totals or ())]


_PARTS = _Parts()


def formulas_in(value: Value) -> list[Formula]:
    """The distinct dims and conditions of a value that are not constants, in order."""
    found: dict[Formula, None] = {}
    for part in _PARTS.visit_tensor(value) if type(value) is Tensor else _PARTS.visit(value):
        if part is not None and type(part) is not int and isinstance(part, Formula):
            found[part] = None
    return [*found]


def free_symbols(item: Value | DimLike | ConditionLike) -> frozenset[Symbol]:
    """The symbols of a value, a dim or a condition."""
    if isinstance(item, ShapeOrData):
        return frozenset().union(*[found.symbols for found in formulas_in(item)])
    parsed = formula(item)
    return parsed.symbols if isinstance(parsed, Formula) else frozenset()


def forget(value: V, local: Callable[[Symbol], bool]) -> V:
    """The value with `?` for each formula that has a local symbol."""
    return MapFormulas(lambda item: UNKNOWN if any(map(local, item.symbols)) else item)(value)


def _apply(change: Callable[[Any], Any], item: Any) -> Any:
    return MapFormulas(change)(item) if isinstance(item, ShapeOrData) else change(formula(item))


Given: TypeAlias = ConditionLike | Iterable[ConditionLike] | Facts


@overload
def simplify(item: V, assume: Given = (), *, signed: Names = ()) -> V: ...
@overload
def simplify(item: Known, assume: Given = (), *, signed: Names = ()) -> Known: ...
@overload
def simplify(item: Condition, assume: Given = (), *, signed: Names = ()) -> Condition: ...
@overload
def simplify(item: str, assume: Given = (), *, signed: Names = ()) -> Dim | Condition: ...
def simplify(item: Any, assume: Given = (), *, signed: Names = ()) -> Any:
    """The shortest form found for a dim, a condition or a value, under assumptions or `Facts`.

    The names in `signed` may be negative.
    """
    if isinstance(assume, Facts):
        if signed:
            raise InputError("give `signed` to the Facts, which read the formula")
        simplified = assume.simplify
    else:
        assumptions = conditions_in(assume)
        signed = signed_names((item, *assumptions), signed)
        simplified = partial(_never_longer, Facts(assumptions, signed=signed), signed)
    return MapFormulas(simplified)(item) if isinstance(item, ShapeOrData) else simplified(item)


def _never_longer(facts: Facts, signed: Names, item: Any) -> Any:
    """`Facts` replace `n` by `a + b` if the two are equal, so that equal dims become one dim."""
    given = formula(item, signed)
    result = facts.simplify(given)
    if isinstance(given, Formula) and not isinstance(result, Unknown):
        return given if operator_count(given) < operator_count(result) else result
    return result


@overload
def substitute(item: V, replacements: Mapping[Any, DimLike]) -> V: ...
@overload
def substitute(item: Known, replacements: Mapping[Any, DimLike]) -> Dim: ...
@overload
def substitute(item: Condition, replacements: Mapping[Any, DimLike]) -> Condition: ...
@overload
def substitute(item: str, replacements: Mapping[Any, DimLike]) -> Dim | Condition: ...
def substitute(item: Any, replacements: Mapping[Any, DimLike]) -> Any:
    """Replace symbols and whole subexpressions, all at once, in a dim, a condition or a value.

    A key is a formula, or the name of one of the item's symbols.
    """
    by_name = {symbol.name: symbol for symbol in free_symbols(item)}
    known: dict[Expr, Known] = {}
    unknown: set[Formula] = set()
    for key, source in replacements.items():
        old, new = by_name[key] if key in by_name else _as_key(key), dim(source)
        if isinstance(new, Unknown):
            unknown.add(old)
        elif isinstance(old, Symbol) and old.is_size and isinstance(new, int) and new < 0:
            raise InputError(f"{old} is a size, so it cannot be {new}")
        else:
            known[old] = new
    substitution = Substitution(known)

    def change(part: Any) -> Any:
        if unknown and not unknown.isdisjoint(subformulas(part)):
            return UNKNOWN
        try:
            return substitution(part)
        except ArithmeticError as error:
            raise ShapeError(f"{part} is undefined at these sizes: {error}") from None

    return _apply(change, item)


def _as_key(key: Any) -> Expr:
    try:
        old = dim(key)
    except InputError:
        return Symbol(key)  # an odd name that the item does not use
    if not isinstance(old, Expr):
        raise InputError(f"only symbols and formulas of them can be replaced, not {key!r}")
    return old


def resolve_broadcasts(facts: Facts, value: V) -> V:
    """Require each `broadcast(a, b)` in a value to fit, and resolve those that the facts settle."""
    for item in formulas_in(_Unguarded()(value)):
        _require_fit(facts, item)
    return simplify(value, facts)


class _Unguarded(Rewriter):
    def visit_tensor(self, value: Tensor) -> Value:
        return without_cases(value) if value.cases else value


def _require_fit(facts: Facts, item: Formula) -> None:
    # What stands under a condition may never be evaluated.
    if type(item) in (And, Or):
        return
    for operand in (item.condition,) if type(item) is Select else item.args:
        if isinstance(operand, Formula):
            _require_fit(facts, operand)
    if type(item) is Broadcast:
        reduce(facts.broadcast, item.args)
