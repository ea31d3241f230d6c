"""The normal form of conditions: comparisons with zero under `and` and `or`, with no `not`."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd

from shapesym.caching import cached
from shapesym.dims.intervals import natural_bounds
from shapesym.dims.nodes import (
    FALSE,
    TRUE,
    And,
    Condition,
    FloorDiv,
    Known,
    NonNegative,
    NonZero,
    Or,
    Zero,
    sort_key,
)
from shapesym.dims.polynomial import combine, from_sorted_terms, terms_of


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
        reduced = [(m, c // common) for m, c in terms]
        return is_non_negative(from_sorted_terms(reduced, constant // common))
    monomial, sign = terms[0]
    if len(terms) == 1 and type(monomial) is FloorDiv and type(monomial.args[1]) is int:
        # x // c >= k is x >= c*k, and x // c <= k is x <= c*k + c - 1
        x, c = monomial.args
        return is_non_negative(combine(((x, sign),), constant * c + (c - 1) * (sign < 0)))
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


@cached
def negate(condition: Condition) -> Condition:
    kind = type(condition)
    if kind is And:
        return disjoin(map(negate, condition.args))
    if kind is Or:
        return conjoin(map(negate, condition.args))
    (dim,) = condition.args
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
        parts.update(condition.args if type(condition) is kind else (condition,))
    return parts.pop() if len(parts) == 1 else kind(*sorted(parts, key=sort_key))


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The parts of an `and`, or the condition itself."""
    return condition.args if type(condition) is And else (condition,)
