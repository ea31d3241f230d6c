"""Comparing the shapes of two tensors, and matching a value against a declared type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from multipledispatch import Dispatcher

from shapesym.dims import (
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Known,
    Symbol,
    Truth,
    Unknown,
    all_of,
    eq,
    ge,
    ne,
    product,
    symbols_in,
)
from shapesym.dims.traversal import Substitution
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.facts.facts import facts_or_new
from shapesym.facts.requirements import without_implied
from shapesym.facts.solve import solve
from shapesym.values.cases import of_cases
from shapesym.values.passes import free_symbols, substitute
from shapesym.values.variants import (
    Null,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    require_values,
)

Pair = tuple[Dim, Dim]  # a declared dim and the actual one


def same_shape(a: Value, b: Value, facts: Facts | None = None) -> bool | None:
    """Whether two tensors, or two lists item by item, have the same shape."""
    require_values("same_shape", a, b)
    facts = facts_or_new(facts)
    if isinstance(a, TensorList) and isinstance(b, TensorList):
        if len(a.items) != len(b.items):
            return False
        verdicts = [same_shape(x, y, facts) for x, y in zip(a.items, b.items, strict=True)]
        return False if False in verdicts else None if None in verdicts else True
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        return None
    if a.cases or b.cases:
        return _in_every_case(same_shape, a, b, facts)
    if a.shape is None or b.shape is None:
        return True if a.shape_name is not None and a.shape_name is b.shape_name else None
    if len(a.shape) != len(b.shape):
        return False
    with suppress(LimitError):
        equalities = list(map(eq, a.shape, b.shape))
        if any(facts.decide(equality) is False for equality in equalities):
            return False
        return facts.decide(all_of(*equalities))
    return None


def same_count(a: Value, b: Value, facts: Facts | None = None) -> bool | None:
    """Whether two tensors have the same number of elements."""
    require_values("same_count", a, b)
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        return None
    if a.cases or b.cases:
        return _in_every_case(same_count, a, b, facts_or_new(facts))
    if a.shape is None or b.shape is None:
        return same_shape(a, b, facts)
    return same_product(a, range(len(a.shape)), b, range(len(b.shape)), facts)


def _in_every_case(
    compare: Callable[[Value, Value, Facts], bool | None], a: Tensor, b: Tensor, facts: Facts
) -> bool | None:
    """The verdict on two tensors, if it is the same in all of their cases that can occur."""
    if not a.cases:
        return _in_every_case(compare, b, a, facts)
    (test, then), rest = a.cases[0], of_cases(a.cases[1:])
    verdicts = set()
    for given, case in ((test, then), (~test, rest)):
        with suppress(ShapeError), facts.scope(given):
            verdicts.add(compare(case, b, facts))
    return verdicts.pop() if len(verdicts) == 1 else None


def same_product(
    a: Value, a_axes: Iterable[int], b: Value, b_axes: Iterable[int], facts: Facts | None = None
) -> bool | None:
    """Whether the sizes of some axes of `a` multiply to the same as those of some axes of `b`."""
    require_values("same_product", a, b)
    facts = facts_or_new(facts)
    left, right = _sizes(a, a_axes), _sizes(b, b_axes)
    shared = left & right
    del shared[UNKNOWN]

    def decide(x: Counter[Dim], y: Counter[Dim]) -> bool | None:
        with suppress(LimitError):
            return facts.decide(eq(product(x.elements()), product(y.elements())))
        return None

    # Dims on both sides need no multiplying out to show that the products are the same.
    return True if shared and decide(left - shared, right - shared) else decide(left, right)


def _sizes(value: Value, axes: Iterable[int]) -> Counter[Dim]:
    if not isinstance(value, Tensor) or value.shape is None:
        return Counter([UNKNOWN])
    try:
        return Counter(value.shape[axis] for axis in axes)
    except IndexError:
        raise InputError(f"an axis is out of range for {value}") from None


@dataclass(frozen=True)
class Match:
    """Whether a value has a declared type.

    `holds` is True, or False with a `reason`, or None. With None, it holds under `conditions`,
    unless there is a `reason`, which then says what is unknown.
    """

    holds: bool | None
    conditions: tuple[Condition, ...] = ()
    bindings: Mapping[str, Dim] = field(default_factory=dict)
    reason: str = ""


def match(
    value: Value,
    declared: Value,
    facts: Facts | None = None,
    *,
    new: Iterable[Symbol | str] | None = None,
) -> Match:
    """Check the kind, dtype and shape of a value against a declaration. `facts` is not changed.

    The declaration's `new` symbols are bound to whatever stands in their place. By default those
    are the ones that neither the value nor the facts mention.
    """
    require_values("match", value, declared)
    facts = facts_or_new(facts)
    if new is None:
        unused = free_symbols(declared) - free_symbols(value)
        new = [symbol for symbol in unused if not facts.mentions(symbol)]
    listed = [new] if isinstance(new, str) else new
    names = [name if isinstance(name, Symbol) else Symbol(str(name)) for name in listed]
    try:
        pairs = list(dim_pairs(declared, value))
        bindings, needed = unify(facts, pairs, names)
        with facts.scope():
            for truth, pair in needed:
                facts.require(truth, "the declared {} is not {}", *pair)
            conditions = tuple(without_implied(facts.all_required(), ()))
    except ShapeError as error:
        return Match(False, reason=str(error))
    by_name = {symbol.name: size for symbol, size in bindings.items()}
    if any(truth is UNKNOWN for truth, _ in needed):
        return Match(None, conditions, by_name, f"too little is known of {value}")
    return Match(None if conditions else True, conditions, by_name)


def unify(
    facts: Facts, pairs: list[Pair], new: Collection[Symbol]
) -> tuple[dict[Symbol, Dim], list[tuple[Truth, Pair]]]:
    """Bind new symbols so that declared dims equal actual ones, and say what must hold for that."""
    bindings: dict[Symbol, Dim] = {}
    needed: list[tuple[Truth, Pair]] = []
    pending = [pair for pair in pairs if pair[0] is not UNKNOWN]
    for symbol, size in _solutions(facts, pending, new):
        pair = next(pair for pair in pending if symbol in symbols_in(pair[0]))
        if symbol.is_size and isinstance(size, int) and size < 0:
            raise ShapeError(f"no size {symbol} makes {pair[0]} equal {pair[1]}", pair)
        bindings[symbol] = size
        if symbol.is_size:
            needed.append((ge(size, 0), pair))
    bindings |= {symbol: UNKNOWN for symbol in new if symbol not in bindings}
    for declared, actual in pending:
        expected = substitute(declared, bindings)
        # A new symbol that occurs once stands for any size, even an unknown one.
        if declared not in new or sum(declared in free_symbols(d) for d, _ in pending) > 1:
            needed.append((eq(expected, actual), (expected, actual)))
    return bindings, needed


def _solutions(
    facts: Facts, pairs: list[Pair], new: Collection[Symbol]
) -> Iterator[tuple[Symbol, Known]]:
    # The actual dims may use the same names, so the new symbols get stand-ins that no text spells.
    originals = {Symbol(symbol.name, -1): symbol for symbol in new}
    to_stand_ins = Substitution({symbol: stand_in for stand_in, symbol in originals.items()})
    bare_first = sorted(pairs, key=lambda pair: not isinstance(pair[0], Symbol))
    zeros = [to_stand_ins(a) - b for a, b in bare_first if isinstance(a, Expr) and b is not UNKNOWN]
    known = set[Symbol]().union(*map(symbols_in, zeros)) - originals.keys()
    found: dict[Expr, Known] = {}

    def is_never_zero(divisor: Expr) -> bool:
        return facts.proves(ne(substitute(divisor, found), 0))

    for stand_in, dividend, divisor in solve(zeros, known, is_never_zero):
        inline = Substitution(found)
        found[stand_in] = inline(dividend) // inline(divisor)
        yield originals[stand_in], found[stand_in]


_OPEN: Pair = (0, UNKNOWN)  # something is declared that the value does not tell


def dim_pairs(declared: Value, value: Value) -> Iterator[Pair]:
    """Each declared dim with the actual one. Raises ShapeError if kind, dtype or rank differ."""
    if isinstance(declared, Unknown):
        return
    if isinstance(value, Null) and (isinstance(declared, Null) or declared.optional):
        return
    if isinstance(value, Unknown) or (
        not isinstance(value, Null) and value.optional and not getattr(declared, "optional", False)
    ):
        yield _OPEN
        return
    if (pairs := _pairs.dispatch(type(declared), type(value))) is None:
        raise ShapeError(f"expected {declared}, got {value}")
    yield from pairs(declared, value)


def _of_tensors(declared: Tensor, value: Tensor) -> Iterator[Pair]:
    return _tensor_pairs(declared.shape, declared.dtype, value.shape, value.dtype)


def _of_lists(declared: TensorList, value: TensorList) -> Iterator[Pair]:
    if len(declared.items) != len(value.items):
        raise ShapeError(f"expected {declared}, got {value}")
    for wanted, item in zip(declared.items, value.items, strict=True):
        yield from dim_pairs(wanted, item)


def _of_list_as_array(declared: RankedTensorArray, value: TensorList) -> Iterator[Pair]:
    yield declared.size, len(value.items)
    for item in value.items:
        yield from dim_pairs(Tensor(declared.shape_hint, declared.dtype), item)


def _of_array_as_list(declared: TensorList, value: RankedTensorArray) -> Iterator[Pair]:
    yield len(declared.items), value.size
    for wanted in declared.items:
        yield from dim_pairs(wanted, Tensor(value.shape_hint, value.dtype))


def _of_arrays(declared: RankedTensorArray, value: RankedTensorArray) -> Iterator[Pair]:
    yield declared.size, value.size
    hints = _tensor_pairs(declared.shape_hint, declared.dtype, value.shape_hint, value.dtype)
    for wanted, size in hints:
        # `?` in a hint is no one size, so no symbol can stand for it.
        yield _OPEN if size is UNKNOWN and wanted is not UNKNOWN else (wanted, size)


_pairs = Dispatcher("dim_pairs")
_pairs.add((Tensor, Tensor), _of_tensors)
_pairs.add((TensorList, TensorList), _of_lists)
_pairs.add((RankedTensorArray, TensorList), _of_list_as_array)
_pairs.add((TensorList, RankedTensorArray), _of_array_as_list)
_pairs.add((RankedTensorArray, RankedTensorArray), _of_arrays)


def _tensor_pairs(
    declared: Shape | None, declared_dtype: str | None, shape: Shape | None, dtype: str | None
) -> Iterator[Pair]:
    if declared_dtype not in (None, dtype) and dtype is not None:
        raise ShapeError(f"the dtype is {dtype}, not {declared_dtype}")
    if (declared_dtype and not dtype) or (declared is not None and shape is None):
        yield _OPEN
    if declared is not None and shape is not None:
        if len(declared) != len(shape):
            raise ShapeError(f"the rank is {len(shape)}, not {len(declared)}")
        yield from zip(declared, shape, strict=True)
