"""Undoing the multiplying out of the normal form, cheaply enough for the printer.

None of this is a full factorisation, which `sympy_bridge.factor` does.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from math import gcd

from shapesym.caching import cached
from shapesym.dims.nodes import Expr, FloorDiv, Known, Sum
from shapesym.dims.polynomial import (
    combine,
    common_factor,
    divide,
    divide_exactly,
    divide_monomial,
    factors_of,
    from_factors,
    from_sorted_terms,
    multiply,
    power,
    subtract,
    terms_of,
)

_FEW_TERMS = 6
_MAX_ROOT_TERMS = 4


@cached
def split_factors(dim: Expr) -> tuple[Known, ...]:
    """Factors whose product is `dim`: a scaled monomial, then sums.

    This undoes the multiplying out of sums over different atoms, which is what shapes do.
    """
    common = common_factor(dim)
    if terms_of(dim)[0][0][1] < 0:
        common = multiply(common, -1)
    rest = divide_exactly(dim, common)
    if not isinstance(rest, Sum):
        return (dim,)
    # A factor that lacks some atom divides that atom's coefficient too.
    atom = factors_of(rest.terms[0][0])[0]
    parts = [(divide_monomial(monomial, (atom,)), c) for monomial, c in rest.terms]
    coefficient = combine((part, c) for part, c in parts if part is not None)
    sums = []
    if isinstance(coefficient, Sum):
        for factor in split_factors(coefficient)[1:]:
            if isinstance(quotient := divide_exactly(rest, factor), Sum):
                sums.append(factor)
                rest = quotient
    return (common, rest, *sums)


def proper_factors(dim: Expr) -> tuple[Known, ...] | None:
    """`split_factors`, if that finds more than a sign and one factor."""
    common, *sums = factors = split_factors(dim)
    return factors if len(sums) >= (2 if common in (1, -1) else 1) else None


def groupings(dim: Sum) -> Iterator[tuple[tuple[Known, ...], Known]]:
    """Ways to write a sum as a product plus a rest, the most promising first.

    This is a step of Horner's scheme in several variables. In `a*b + 2*a + 3*b + 11` the terms with
    `a` give `a*(b + 2)`, and dividing the whole by `b + 2` then gives `(a + 3)*(b + 2) + 5`.
    """
    counts = Counter(atom for m, _ in dim.terms for atom in dict.fromkeys(factors_of(m)))
    shares_an_atom = max(counts.values()) > 1
    may_factor = len(dim.terms) > 1 and (shares_an_atom or common_factor(dim) != 1)
    if may_factor and (factors := proper_factors(dim)):
        yield factors, 0
    if shares_an_atom:
        yield from _powers(dim)
    repeated = [(atom, count) for atom, count in counts.most_common() if count > 1]
    if repeated and len(dim.terms) > _FEW_TERMS:
        # In a long product of sums, the rarest atom is likeliest to be in just one of them.
        _, cofactor = _terms_with(repeated[-1][0], dim)
        quotient, rest = divide(dim, cofactor)
        if len(terms_of(rest)[0]) <= len(dim.terms) // 4:
            yield (quotient, cofactor), rest
    for atom, count in repeated:
        common, cofactor = _terms_with(atom, dim)
        yield (common, cofactor), subtract(dim, multiply(common, cofactor))
        quotient, rest = divide(dim, cofactor)
        if quotient != common and len(terms_of(rest)[0]) <= len(dim.terms) - count:
            yield (quotient, cofactor), rest
    for scale, count in Counter(abs(c) for _, c in dim.terms if abs(c) > 1).most_common():
        terms = [(m, c // scale) for m, c in dim.terms if c % scale == 0]
        others = [(m, c) for m, c in dim.terms if c % scale]
        if (
            dim.constant
            and dim.constant % scale == 0
            and any(type(m) is FloorDiv for m, _ in terms)
        ):
            # A quotient can take in the constant, as in `3*((n + 5) // 2)`.
            inner = from_sorted_terms(terms, dim.constant // scale)
            yield (scale, inner), from_sorted_terms(others)
        if count > 1:
            yield (scale, from_sorted_terms(terms)), from_sorted_terms(others, dim.constant)


def _terms_with(atom: Expr, dim: Sum) -> tuple[Known, Sum]:
    """The two or more terms that have an atom, as their common factor and a sum."""
    group = from_sorted_terms([(m, c) for m, c in dim.terms if atom in factors_of(m)])
    common = common_factor(group)
    cofactor = divide_exactly(group, common)
    assert isinstance(cofactor, Sum)
    return common, cofactor


def _powers(dim: Sum) -> Iterator[tuple[tuple[Known, ...], Known]]:
    """`n**2 + 2*n + m + 1` as `(n + 1)**2 + m`. The root is found term by term, as by hand."""
    lead, coefficient = dim.terms[0]
    runs = [(atom, len(list(run))) for atom, run in groupby(factors_of(lead))]
    exponent = gcd(*[length for _, length in runs])
    if exponent < 2 or len(dim.terms) < exponent:
        return
    first = from_factors([atom for atom, length in runs for _ in range(length // exponent)])
    slope = multiply(power(first, exponent - 1), exponent * coefficient)
    assert isinstance(slope, Expr)
    root, rest = first, subtract(dim, multiply(lead, coefficient))
    for _ in range(_MAX_ROOT_TERMS):
        step, _ = divide(rest, slope)
        if step == 0 or len(terms_of(root + step)[0]) * exponent > 2 * len(dim.terms):
            break
        root += step
        rest = subtract(dim, multiply(power(root, exponent), coefficient))
    if root != first and len(terms_of(rest)[0]) < len(dim.terms) - 1:
        yield (coefficient, *[root] * exponent), rest
