"""The normal form of `//`, `%`, `min`, `max`, conditionals and conditions.

Division is as in Python. A condition is comparisons with zero under `and` and `or`, with no `not`.

A comment that starts with `Identity:` states a rewrite, and a test has z3 check it. Its letters
are integers of either sign, of which `c`, `g` and `r` are constants.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from operator import attrgetter
from typing import cast

from shapesym.caching import cached
from shapesym.dims.bounds import natural_bounds
from shapesym.dims.nodes import (
    FALSE,
    FLAG,
    TRUE,
    And,
    Comparison,
    Condition,
    Expr,
    FloorDiv,
    Known,
    Max,
    Min,
    Mod,
    NonNegative,
    NonZero,
    Or,
    Select,
    Symbol,
    Zero,
    sort_key,
)
from shapesym.dims.polynomial import (
    add,
    combine,
    common_factor,
    divide_exactly,
    from_sorted_terms,
    multiply,
    subtract,
    terms_of,
)
from shapesym.errors import UndefinedError

_MAX_PAIRWISE = 16  # comparing operands in pairs is quadratic


@cached
def floor_divide(dividend: Known, divisor: Known) -> Known:
    if not isinstance(divisor, int):
        # Identity: (d*e*y + e*x) // (d*e) == y + x // d
        whole, rest, divisor, common = _reduce(dividend, divisor)
        if common != 1 or rest == 0:
            return add(whole, floor_divide(rest, divisor)) if rest != 0 else whole
        return add(whole, FloorDiv(rest, divisor))
    if divisor == 0:
        raise UndefinedError(f"{dividend} is divided by zero")
    if isinstance(dividend, int):
        return dividend // divisor
    if divisor < 0:
        # Identity: x // -c == -x // c
        return _quotient(multiply(dividend, -1), -divisor)
    return _quotient(dividend, divisor)


def _quotient(dividend: Known, divisor: int) -> Known:
    terms, constant = terms_of(dividend)
    # Identity: (c*y + x) // c == y + x // c
    whole = from_sorted_terms(
        [(m, c // divisor) for m, c in terms if c % divisor == 0], constant // divisor
    )
    rest = [(m, c) for m, c in terms if c % divisor]
    if not rest:
        return whole
    # Identity: (g*x + r) // (g*c) == (x + r // g) // c, if g > 0 and c > 0
    common = gcd(divisor, *[c for _, c in rest])
    rest = [(m, c // common) for m, c in rest]
    constant, divisor = constant % divisor // common, divisor // common
    if rest[0][1] < 0:
        # Identity: x // c == -((c - 1 - x) // c), if c > 0
        flipped = from_sorted_terms([(m, -c) for m, c in rest], divisor - 1 - constant)
        return subtract(whole, floor_divide(flipped, divisor))
    dividend = from_sorted_terms(rest, constant)
    inner = [(m, c) for m, c in rest if type(m) is FloorDiv and type(m.divisor) is int]
    if len(inner) == 1 and abs(inner[0][1]) == 1:
        # Identity: (x // g + y) // c == (x + g*y) // (g*c), if c > 0
        quotient, sign = inner[0]
        a = cast(int, quotient.divisor)
        x = signed_dividend(quotient, sign)
        merged = combine(((x, 1), (dividend, a), (quotient, -sign * a)))
        return add(whole, floor_divide(merged, a * divisor))
    low, high = natural_bounds(dividend)
    if low is not None and high is not None and low // divisor == high // divisor:
        # Identity: x % c // c == 0, if c > 0
        return add(whole, low // divisor)
    return add(whole, FloorDiv(dividend, divisor))


def signed_dividend(quotient: FloorDiv, sign: int) -> Known:
    """The `y` with `sign * (x // c) == y // c`, for a sign of 1 or -1 and a positive `c`."""
    if sign > 0:
        return quotient.dividend
    return combine(((quotient.divisor, 1), (quotient.dividend, -1)), -1)


@cached
def remainder(dividend: Known, divisor: Known) -> Known:
    if not isinstance(divisor, int):
        _, rest, divisor, common = _reduce(dividend, divisor)
        if rest == 0:
            return 0
        # Identity: e*x % (e*d) == e*(x % d)
        return Mod(rest, divisor) if common == 1 else multiply(common, remainder(rest, divisor))
    if divisor == 0:
        raise UndefinedError(f"{dividend} is divided by zero")
    if isinstance(dividend, int):
        return dividend % divisor
    if divisor < 0:
        # Identity: x % -c == -(-x % c)
        return multiply(_residue(multiply(dividend, -1), -divisor), -1)
    return _residue(dividend, divisor)


def _residue(dividend: Known, divisor: int) -> Known:
    terms, constant = terms_of(dividend)
    for monomial, c in terms:
        if type(monomial) is Mod and type(modulus := monomial.divisor) is int:  # noqa: SIM102
            if modulus * c % divisor == 0:
                # Identity: (x % (g*c) + y) % c == (x + y) % c
                bare = combine(((dividend, 1), (monomial, -c), (monomial.dividend, c)))
                return remainder(bare, divisor)
    # Identity: ((c + g)*x + y) % c == (g*x + y) % c
    half = (divisor - 1) // 2
    rest = [(m, (c + half) % divisor - half) for m, c in terms if c % divisor]
    if not rest:
        return constant % divisor
    # Identity: (g*x + r) % (g*c) == g*((x + r // g) % c) + r % g, if g > 0 and c > 0
    common = gcd(divisor, *[c for _, c in rest])
    if common > 1:
        reduced = from_sorted_terms([(m, c // common) for m, c in rest], constant // common)
        return combine(((remainder(reduced, divisor // common), common),), constant % common)
    dividend = from_sorted_terms(rest, constant % divisor)
    low, high = natural_bounds(dividend)
    if low is not None and high is not None and low // divisor == high // divisor:
        return add(dividend, -(low // divisor) * divisor)
    return Mod(dividend, divisor)


def _reduce(dividend: Known, divisor: Expr) -> tuple[Known, Known, Known, Known]:
    """Write `dividend / divisor` as `whole + (common * rest) / (common * smaller)`."""
    if (exact := divide_exactly(dividend, divisor)) is not None:
        return exact, 0, divisor, 1
    parts = [divide_exactly(multiply(m, c), divisor) for m, c in terms_of(dividend)[0]]
    whole = combine((part, 1) for part in parts if part is not None)
    rest = subtract(dividend, multiply(whole, divisor))
    common = common_factor(rest, divisor)
    if common == 1:
        return whole, rest, divisor, 1
    return whole, floor_divide(rest, common), floor_divide(divisor, common), common


@cached
def is_non_negative(dim: Known) -> Condition:
    """The condition `dim >= 0`."""
    low, high = natural_bounds(dim)
    if low is not None and low >= 0:
        return TRUE
    if high is not None and high < 0:
        return FALSE
    terms, constant = terms_of(dim)
    if (common := gcd(*[c for _, c in terms])) > 1:
        # Identity: (g*x + r >= 0) == (x + r // g >= 0), if g > 0
        reduced = [(m, c // common) for m, c in terms]
        return is_non_negative(from_sorted_terms(reduced, constant // common))
    monomial, sign = terms[0]
    if len(terms) == 1 and type(monomial) is FloorDiv and type(c := monomial.divisor) is int:
        # Identity: (x // c >= r) == (x >= c*r), if c > 0
        return is_non_negative(add(signed_dividend(monomial, sign), constant * c))
    return is_zero(dim) if high == 0 else NonNegative(dim)


@cached
def is_zero(dim: Known) -> Condition:
    """The condition `dim == 0`."""
    low, high = natural_bounds(dim)
    if (low is not None and low > 0) or (high is not None and high < 0):
        return FALSE
    if low == high == 0:
        return TRUE
    terms, constant = terms_of(dim)
    common = gcd(*[c for _, c in terms]) * (1 if terms[0][1] > 0 else -1)
    if constant % common:
        return FALSE
    return Zero(from_sorted_terms([(m, c // common) for m, c in terms], constant // common))


def flag(name: str, index: int) -> Condition:
    """The condition that an element of a bool tensor is true."""
    return is_zero(add(Symbol(name, index, FLAG), -1))


def flag_of(condition: object) -> Symbol | None:
    """The flag that a condition says is true, or false. Any test of one flag is one of those."""
    if type(condition) is Zero and condition.depth <= 2 and len(condition.symbols) == 1:
        (symbol,) = condition.symbols
        return symbol if symbol.is_flag else None
    return None


@cached
def negate(condition: Condition) -> Condition:
    kind = type(condition)
    if not isinstance(condition, Comparison):
        return (disjoin if kind is And else conjoin)(map(negate, condition.args))
    dim = condition.operand
    if kind is NonZero:
        return Zero(dim)
    low, high = natural_bounds(dim)
    if kind is NonNegative or high == 0:
        return is_non_negative(combine(((dim, -1),), -1))
    return is_non_negative(combine(((dim, 1),), -1)) if low == 0 else NonZero(dim)


def conjoin(conditions: Iterable[Condition]) -> Condition:
    return _connect(And, conditions, FALSE)


def disjoin(conditions: Iterable[Condition]) -> Condition:
    return _connect(Or, conditions, TRUE)


def _connect(
    kind: type[Condition], conditions: Iterable[Condition], decisive: Condition
) -> Condition:
    parts: set[Condition] = set()
    for condition in conditions:
        if condition is decisive:
            return decisive
        if type(condition) is kind:
            parts.update(condition.args)
        else:
            parts.add(condition)
    return parts.pop() if len(parts) == 1 else kind(*sorted(parts, key=attrgetter("key")))


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The parts of an `and`, or the condition itself."""
    return condition.args if type(condition) is And else (condition,)


def least(dims: Iterable[Known]) -> Known:
    return _extreme(Min, dims)


def greatest(dims: Iterable[Known]) -> Known:
    return _extreme(Max, dims)


def _extreme(kind: type[Expr], dims: Iterable[Known]) -> Known:
    def never_beats(a: Known, b: Known) -> bool:
        low, _ = natural_bounds(subtract(a, b) if kind is Min else subtract(b, a))
        return low is not None and low >= 0

    operands = flat_operands(kind, dims)
    if constants := [dim for dim in operands if isinstance(dim, int)]:
        operands[-len(constants) :] = [min(constants) if kind is Min else max(constants)]
    if len(operands) <= _MAX_PAIRWISE:
        for dim in operands.copy():
            if any(other != dim and never_beats(dim, other) for other in operands):
                operands.remove(dim)
    return operands[0] if len(operands) == 1 else kind(*operands)


def flat_operands(kind: type[Expr], dims: Iterable[Known]) -> list[Known]:
    operands: list[Known] = []
    for dim in dims:
        operands += dim.args if isinstance(dim, kind) else (dim,)
    return sorted(dict.fromkeys(operands), key=sort_key)  # in linear time, if nearly in order


def choose(condition: Condition, then: Known, otherwise: Known) -> Known:
    """`then if condition else otherwise`."""
    if condition is TRUE or then == otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if type(condition) is NonZero or flag_of(condition) is condition.args[0]:
        return Select(negate(condition), otherwise, then)
    if type(condition) is NonNegative:
        # Identity: (x if x > y else y) == max(x, y)
        if subtract(subtract(then, otherwise), condition.operand) in (0, 1):
            return greatest((then, otherwise))
        # Identity: (x if x <= y else y) == min(x, y)
        if subtract(subtract(otherwise, then), condition.operand) in (0, 1):
            return least((then, otherwise))
    return Select(condition, then, otherwise)
