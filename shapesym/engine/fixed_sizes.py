"""Numbers that a user gives for symbols, as with `--at`, and the nearest ones that run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice, product
from operator import index
from typing import Any

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Expr, Symbol, eq, ge, symbols_in
from shapesym.dims.floats import float_at
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import Substitution
from shapesym.engine.inputs import axis_aliases, non_negative_sizes
from shapesym.engine.result import Result
from shapesym.errors import InputError, LimitError, ShapeError, UndefinedError
from shapesym.facts import Facts, Statement
from shapesym.facts.prover import entails, find_sizes
from shapesym.limits import MAX_DISTANCE
from shapesym.text import suggestion
from shapesym.values import Tensor, Value, free_symbols
from shapesym.values.passes import MapFormulas

FixedSizes = Mapping[Symbol, int]

_MAX_MIXES = 64  # combinations of suggested sizes that are tried together


def symbols_in_order(values: Iterable[Value]) -> list[Symbol]:
    """The symbols of some values, as a reader meets them."""
    found: list[Symbol] = []
    for value in values:
        sizes = value.shape or () if isinstance(value, Tensor) else ()
        found += (size for size in sizes if isinstance(size, Symbol))
        found += sorted(free_symbols(value), key=sort_key)
    return list(dict.fromkeys(found))


def read_fixed_sizes(at: Mapping[Any, int], symbols: Iterable[Symbol]) -> dict[Symbol, int]:
    """Numbers by symbol, from numbers by name. Raises InputError for a wrong name or number."""
    known = {symbol.name: symbol for symbol in symbols}
    fixed = {}
    for key, size in at.items():
        name = key.name if isinstance(key, Symbol) else str(key)
        if name not in known:
            hint = suggestion(name, known) or f"; the sizes are {', '.join(known) or 'all fixed'}"
            raise InputError(f"no size is named {name!r}{hint}")
        if known[name].is_flag:
            if size not in (False, True):
                raise InputError(f"{name} is a bool, so it cannot be {size!r}")
            size = int(size)
        least = 0 if known[name].is_size else -(2**63)
        if not hasattr(size, "__index__") or not least <= index(size) < 2**63:
            raise InputError(f"{name} is a size, so it cannot be {size!r}")
        fixed[known[name]] = index(size)
    return fixed


def by_own_names(sizes: Mapping[Any, int], result: Result) -> dict[Any, int]:
    """Numbers by name, where a size may also be named after its input and axis, as `x_dim2`."""
    aliases = axis_aliases(result.inputs)
    found: dict[Any, int] = {}
    for key, size in sizes.items():
        name = aliases[key].name if key in aliases else key
        if found.setdefault(name, size) != size:
            raise InputError(f"{name} is given as both {found[name]} and {size}")
    return found


def refuse_unmet(result: Result, fixed: FixedSizes) -> None:
    """Raise ShapeError, with the nearest sizes that run, if the fixed sizes break a condition."""
    statements = [*result.assumptions, *_declarations(result), *result.requirements]
    conditions = [statement.condition for statement in statements]
    every = _with_floats(result, fixed)
    if not fixed or may_hold(conditions, every):
        return
    first = next(n for n in range(len(conditions)) if not may_hold(conditions[: n + 1], every))
    broken = statements[first]
    why = "assumed" if first < len(result.assumptions) else "required"
    why += f" by {broken.origin}" if broken.origin else ""
    blamed = [symbol for symbol in every if symbol in broken.condition.symbols] or fixed
    sizes = ", ".join(f"{symbol} = {every[symbol]}" for symbol in blamed)
    filled = _with_non_empty(result, conditions, fixed)
    advice = ", ".join([*_advice(result, filled, fixed)] or _advice(result, conditions, fixed))
    # Outside what the analysis chose to assume, the model may well run.
    is_chosen = first < len(result.assumptions) and broken.origin
    nearest = "the analysis covers" if is_chosen else "run"
    hint = f"; the nearest sizes that {nearest} are {advice}" if advice else ""
    raise ShapeError(f"{broken.condition} is {why}, but {sizes}{hint}")


def _declarations(result: Result) -> Iterator[Statement]:
    """An input that is declared as `n - 5` has no negative size."""
    for name, value in result.inputs.items():
        for fits in non_negative_sizes({name: value}):
            yield Statement(fits, (f"the input {name}",))


def _with_non_empty(
    result: Result, conditions: Sequence[Condition], fixed: FixedSizes
) -> list[Condition]:
    """Also that the inputs are not empty, which meets most requirements and helps nobody."""
    used = frozenset[Symbol]().union(*(condition.symbols for condition in conditions))
    sizes = (s for s in symbols_in_order(result.inputs.values()) if s.is_size and s in used)
    meant = {*result.may_be_empty, *(symbol for symbol, size in fixed.items() if size == 0)}
    return [*conditions, *(known_condition(ge(size, 1)) for size in sizes if size not in meant)]


def _advice(result: Result, conditions: Sequence[Condition], fixed: FixedSizes) -> Iterator[str]:
    """Sizes are kept in order as long as they fit together. Each other one gets its nearest."""
    kept: dict[Symbol, int] = {}
    for symbol, size in fixed.items():
        if may_hold(conditions, _with_floats(result, {**kept, symbol: size})):
            kept[symbol] = size

    def runs(symbol: Symbol, candidate: int) -> bool:
        left = left_at(conditions, _with_floats(result, {**kept, symbol: candidate}))
        return FALSE not in left and find_sizes(left) is not None

    def nearest(symbol: Symbol) -> list[int]:
        with suppress(InputError):  # no size at all meets the conditions
            return _nearest(left_at(conditions, kept), symbol, fixed[symbol], runs)
        return []

    advice = {s: found for s in fixed if s not in kept and (found := nearest(s))}
    mixes = (dict(zip(advice, mix, strict=True)) for mix in product(*advice.values()))
    if not all(may_hold(conditions, kept | mix) for mix in islice(mixes, _MAX_MIXES)):
        for symbol in advice:  # they depend on each other, as under `b*n == 12`
            advice[symbol] = nearest(symbol)[:1]
            kept.update((symbol, size) for size in advice[symbol])
    return (f"{s} = {' or '.join(map(str, found))}" for s, found in advice.items() if found)


def _nearest(
    conditions: Sequence[Condition], symbol: Symbol, size: int, runs: Callable[[Symbol, int], bool]
) -> list[int]:
    """The closest value that runs on each side of a size. An empty axis is the last resort."""
    low, high = Facts(conditions).bounds(symbol)
    top = size - 1 if high is None else min(high, size - 1)
    bottom = size + 1 if low is None else max(low, size + 1)
    below = range(top, top - MAX_DISTANCE if low is None else low - 1, -1)
    above = range(bottom, bottom + MAX_DISTANCE if high is None else high + 1)
    sides = (
        next((n for n in side[:MAX_DISTANCE] if runs(symbol, n)), None) for side in (below, above)
    )
    found = [candidate for candidate in sides if candidate is not None]
    return [candidate for candidate in found if candidate or not symbol.is_size] or found


def may_hold(conditions: Iterable[Condition], fixed: FixedSizes) -> bool:
    return not entails(left_at(conditions, fixed), FALSE)


def left_at(conditions: Iterable[Condition], fixed: FixedSizes) -> tuple[Condition, ...]:
    """What the conditions still say once the fixed sizes are put in."""
    substitution = Substitution(dict[Expr, int](fixed.items()))
    try:
        return tuple(left for left in map(substitution, conditions) if left is not TRUE)
    except ArithmeticError:
        return (FALSE,)


class Sizes:
    """Numbers for some of an analysis's symbols, and for those that follow from them.

    Raises ShapeError if they break a requirement or an assumption.
    """

    def __init__(self, result: Result, sizes: Mapping[Any, int]) -> None:
        sizes = by_own_names(sizes, result)
        fixed = read_fixed_sizes(
            sizes, (*symbols_in_order(result.inputs.values()), *result.fresh_symbols)
        )
        refuse_unmet(result, fixed)
        self.equalities = [known_condition(eq(symbol, size)) for symbol, size in fixed.items()]
        fixed = _with_floats(result, fixed)
        self._substitute = Substitution(_with_defined_symbols(result, fixed))
        self._facts = Facts()
        stated = (statement.condition for statement in (*result.assumptions, *result.requirements))
        for condition in (*self.equalities, *left_at(stated, fixed)):
            self._facts.learn(condition)

    def formula(self, formula: Any) -> Any:
        """A dim at these sizes; unknown if it is undefined, as in a branch that is not taken."""
        try:
            return self._facts.simplify(self._substitute(formula))
        except (ArithmeticError, ShapeError, LimitError):
            return UNKNOWN

    def value(self, value: Value) -> Value:
        try:
            return MapFormulas(self.formula)(value)
        except ShapeError:  # a negative size
            return UNKNOWN


def _with_defined_symbols(result: Result, fixed: FixedSizes) -> dict[Expr, int]:
    """The fixed sizes, and each fresh symbol whose definition they settle."""
    numbers = dict[Expr, int](fixed.items())
    substitute = Substitution(numbers)
    for symbol, definition in result.definitions.items():
        if symbols_in(definition) <= fixed.keys():
            with suppress(UndefinedError):
                numbers.setdefault(symbol, substitute(definition))
    return numbers


def _with_floats(result: Result, fixed: FixedSizes) -> dict[Symbol, int]:
    """The fixed sizes, and each fresh symbol that is defined by a float which they settle."""
    numbers = dict(fixed)
    for symbol, number in result.floats.items():
        defined = _with_defined_symbols(result, numbers)
        found = float_at(number, {s.name: n for s, n in defined.items() if isinstance(s, Symbol)})
        # In a branch that is not taken it may be anything, and is then left open.
        if isinstance(found, Fraction) and (-1 if symbol.is_size else -(2**62)) < found < 2**62:
            numbers.setdefault(symbol, int(found))
    return numbers
