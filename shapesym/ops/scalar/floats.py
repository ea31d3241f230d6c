"""Float arithmetic on elements, and the integers that floats are rounded to.

A float that depends on sizes is kept as the expression that computes it. Where it becomes an
integer, that is a formula if `ratios` finds one, as `3*n // 4` for `int(float32(n)*0.75)`.
Otherwise it is a fresh symbol that the expression defines, as for `int(float32(n)*0.7)`.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

from shapesym import dims
from shapesym.caching import cached
from shapesym.dims import UNKNOWN, Condition, Dim, Expr, Truth, all_of, any_of, ge, le
from shapesym.dims.floats import SIGNIFICAND_BITS, Float, operation
from shapesym.facts import Facts
from shapesym.ops.scalar import ratios
from shapesym.values import Element, Ratio
from shapesym.values.elements import INTEGER_RANGES

_ROUNDINGS = ("floor", "ceil", "round")
_LEAST, _GREATEST = INTEGER_RANGES["int64"]


def _cast_ratio(item: Element, dtype: str | None) -> Element:
    if isinstance(item, (int, Expr)):
        return ratios.quotient(item, 1, dtype)
    return ratios.converted(item, dtype)


# Each takes the operands, and then the dtype.
_ON_RATIOS: dict[str, Callable[..., Element]] = {
    "+": ratios.add,
    "-": ratios.subtract,
    "*": ratios.multiply,
    "/": ratios.divide,
    "min": partial(ratios.either, dims.minimum),
    "max": partial(ratios.either, dims.maximum),
    "neg": lambda item, dtype: ratios.negated(item),
    "sqrt": lambda item, dtype: ratios.square_root(item),
    "floor": lambda item, dtype: ratios.floor(item),
    "ceil": lambda item, dtype: ratios.ceil(item),
    "round": ratios.round_to_even,
    "cast": _cast_ratio,
    "where": lambda test, *rest: ratios.either(partial(dims.select, test), *rest),
    "input": lambda symbol, dtype: UNKNOWN,
}


def apply(op: str, dtype: str | None, *operands: Element) -> Element:
    """One of the operations of `Float`."""
    if UNKNOWN in operands:
        return UNKNOWN
    if op == "*" and any(map(_is_reciprocal, operands)):
        # onnxruntime may or may not turn `(1/a)*b` into `b/a`, so it is known only if exact.
        return ratios.multiply(as_ratio(operands[0]), as_ratio(operands[1]), dtype)
    numbers = operands[1:] if op == "where" else operands
    if op == "cast" and not isinstance(operands[0], Ratio):
        return operation(op, dtype, *operands)
    if dtype in SIGNIFICAND_BITS and all(isinstance(n, (Float, Fraction)) for n in numbers):
        return operation(op, dtype, *operands)
    return _ON_RATIOS[op](*map(as_ratio, operands), dtype)


def _is_reciprocal(item: Element) -> bool:
    return isinstance(item, Float) and item.op == "/" and item.args[0] == 1


def as_ratio(item: Element) -> Element:
    """A float as a ratio of dims, if it is one at small enough sizes."""
    return _as_ratio(item) if isinstance(item, Float) else item


@cached
def _as_ratio(number: Float) -> Element:
    return _ON_RATIOS[number.op](*map(as_ratio, number.args), number.dtype)


def exact_parts(facts: Facts, item: Element) -> tuple[Dim, Dim]:
    """Numerator and denominator of a float, assuming the sizes to be small if that is needed."""
    return ratios.exact_parts(facts, as_ratio(item))


def truncated_remainder(left: Element, right: Element, dtype: str | None) -> Element:
    """C's `fmod`."""
    return ratios.truncated_remainder(as_ratio(left), as_ratio(right), dtype)


def bounds(facts: Facts, item: Any, least: int = _LEAST) -> tuple[Fraction, Fraction] | None:
    """The interval of a float, by interval arithmetic; None unless it is surely finite.

    Rounding is monotonic, so the ends are rounded like any other result. Each dim is taken to be
    at least `least`.
    """
    if isinstance(item, (int, Expr)):
        low, high = facts.bounds(item)
        low = least if low is None else max(low, least)
        return Fraction(low), Fraction(_GREATEST if high is None else high)
    if not isinstance(item, Float) or item.op == "input":
        return (item, item) if isinstance(item, Fraction) else None
    operands: list[Any] = [
        bounds(facts, a, least) for a in item.args if not isinstance(a, Condition)
    ]
    if None in operands or (item.op == "/" and operands[1][0] <= 0 <= operands[1][1]):
        return None
    ends: list[Any] = [end for operand in operands for end in operand]
    if item.op != "where":
        ends = [operation(item.op, item.dtype, *corner) for corner in product(*operands)]
    return None if UNKNOWN in ends else (min(ends), max(ends))


def named_integer(facts: Facts, item: Element, dtype: str, *, is_size: bool = False) -> Dim:
    """A float rounded toward zero, in terms of a fresh symbol that it defines.

    With `is_size`, the operator fails unless the result is a size.
    """
    # Runtimes differ in when they round the half types.
    if not isinstance(item, Float) or any(
        SIGNIFICAND_BITS[p.dtype] < 24 for p in item.operations()
    ):
        return UNKNOWN
    if item.op == "*" and dtype == "int64":  # as in `ceil(x/8)*8`, which is a multiple of 8
        for factor, other in (item.args, item.args[::-1]):
            is_whole = isinstance(other, Float) and other.op in _ROUNDINGS
            if is_whole and is_power_of_two(factor) and factor >= 1:
                return int(factor) * named_integer(facts, other, dtype, is_size=is_size)
    ends = bounds(facts, item)
    least, greatest = INTEGER_RANGES[dtype]
    if dtype not in ("int32", "int64") and not (ends and least <= ends[0] <= ends[1] <= greatest):
        return UNKNOWN
    low = None if ends is None or ends[0] <= -1 else int(ends[0])
    if low is not None and item.op == "floor":
        item = item.args[0]
    if low is None and is_size:
        low = 0
    if low is None and ends is None and dtype == "int32":  # NaN becomes another number in int64
        return facts.truncated(item, key=dtype)
    high = UNKNOWN if ends is None or ends[1] >= 1 << 24 else int(ends[1])
    if low == high:
        return high
    whole = facts.truncated(item, low, high)
    if low == 0 and (ordinary := bounds(facts, item, 1)) and ordinary[0] >= 1:
        # So a root is 0 only for an empty input, and a reshape need not take it for a copy.
        sizes = [size for size in item.formulas if isinstance(size, Expr)]
        facts.learn(any_of(ge(whole, 1), *[le(size, 0) for size in sizes]))
    return whole


def is_power_of_two(item: Element) -> bool:
    """Whether a float is a constant by which any other is multiplied exactly."""
    return isinstance(item, Fraction) and item > 0 and item.numerator.bit_count() == 1


def at_least(facts: Facts, a: Element, b: Element) -> Truth:
    """The condition `a >= b`."""
    if UNKNOWN in (a, b):
        return UNKNOWN
    for compare in (_by_ratios, _by_integers, _by_difference):
        if (found := compare(facts, a, b)) is not UNKNOWN:
            return found
    return UNKNOWN


def _by_ratios(facts: Facts, a: Element, b: Element) -> Truth:
    a, b = as_ratio(a), as_ratio(b)
    return UNKNOWN if UNKNOWN in (a, b) else ratios.at_least(facts, a, b)


def _by_integers(facts: Facts, a: Element, b: Element) -> Truth:
    """Compare an integer of any size, such as a loop's counter, with one that is exact.

    Rounding never passes a float. So if `q` and `q - 1` are floats, `float(p) >= q` is `p >= q`.
    """
    for cast, other, is_left in ((a, b, True), (b, a, False)):
        if isinstance(cast, Float) and cast.op == "cast" and isinstance(cast.args[0], Expr):
            whole, denominator = exact_parts(facts, other)
            neighbour = whole - 1 if is_left else whole + 1
            limit = 1 << SIGNIFICAND_BITS[cast.dtype]
            is_float = all_of(ge(neighbour, -limit), le(neighbour, limit))
            if denominator == 1 and ratios.assume_small(facts, is_float):
                return ge(cast.args[0], whole) if is_left else ge(whole, cast.args[0])
    return UNKNOWN


def _by_difference(facts: Facts, a: Element, b: Element) -> Truth:
    """The difference of two finite floats has the right sign, however it is rounded."""
    if bounds(facts, a) is None or bounds(facts, b) is None:
        return UNKNOWN
    difference = apply("-", "float64", *[apply("cast", "float64", side) for side in (a, b)])
    clamped = apply(
        "max", "float64", apply("min", "float64", difference, Fraction(0)), Fraction(-1)
    )
    return ge(named_integer(facts, apply("floor", "float64", clamped), "int64"), 0)
