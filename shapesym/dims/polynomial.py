"""Ring arithmetic on the normal form: sums, products, exact division, common factors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import gcd
from operator import attrgetter
from typing import cast

from shapesym.caching import cached
from shapesym.dims.nodes import Expr, Known, Product, Sum
from shapesym.errors import LimitError
from shapesym.limits import MAX_EXPONENT, MAX_SIZE, MAX_TERMS

Terms = tuple[tuple[Expr, int], ...]
_by_key = attrgetter("key")


def terms_of(dim: Known) -> tuple[Terms, int]:
    """The monomials of a dim with their coefficients, and its constant."""
    if type(dim) is Sum:
        return dim.terms, dim.constant
    return ((), dim) if isinstance(dim, int) else (((dim, 1),), 0)


def factors_of(monomial: Expr) -> tuple[Expr, ...]:
    """The atoms of a monomial."""
    return monomial.args if type(monomial) is Product else (monomial,)


def from_sorted_terms(terms: Sequence[tuple[Expr, int]], constant: int = 0) -> Known:
    """Build a dim from terms that are in order and have no zero coefficient."""
    if not terms:
        return constant
    if len(terms) == 1:
        monomial, coefficient = terms[0]
        return monomial if coefficient == 1 and not constant else Sum(*terms[0], constant)
    if len(terms) > MAX_TERMS:
        raise LimitError(f"a formula has more than {MAX_TERMS} terms when multiplied out")
    return Sum(*[part for term in terms for part in term], constant)


def from_terms(coefficients: dict[Expr, int], constant: int = 0) -> Known:
    """Build a dim from the coefficient of each monomial."""
    monomials = sorted(coefficients, key=_by_key)
    return from_sorted_terms([(m, coefficients[m]) for m in monomials if coefficients[m]], constant)


def from_factors(atoms: Sequence[Expr]) -> Known:
    """Build a monomial from its atoms, in any order."""
    if len(atoms) > 1:
        return Product(*sorted(atoms, key=_by_key))
    return atoms[0] if atoms else 1


@cached
def primitive_part(dim: Expr) -> tuple[int, Expr, int]:
    """Write `dim` as `scale*part + constant`, with a `part` that all its multiples share."""
    terms, constant = terms_of(dim)
    if terms[0][1] == 1 and not constant:
        return 1, dim, 0
    scale = gcd(*[c for _, c in terms]) * (1 if terms[0][1] > 0 else -1)
    part = from_sorted_terms([(m, c // scale) for m, c in terms])
    return scale, cast(Expr, part), constant


def combine(parts: Iterable[tuple[Known, int]], constant: int = 0) -> Known:
    """A sum of multiples of dims, without building the partial sums."""
    coefficients: dict[Expr, int] = {}
    for dim, scale in parts:
        if isinstance(dim, int):
            constant += dim * scale
        elif isinstance(dim, Sum):
            constant += dim.constant * scale
            for monomial, coefficient in dim.terms:
                coefficients[monomial] = coefficients.get(monomial, 0) + coefficient * scale
        else:
            coefficients[dim] = coefficients.get(dim, 0) + scale
    return from_terms(coefficients, constant)


def add(a: Known, b: Known) -> Known:
    if isinstance(a, int):
        return a + b if isinstance(b, int) else _shift(b, a)
    return _shift(a, b) if isinstance(b, int) else _add_multiple(a, b, 1)


def subtract(a: Known, b: Known) -> Known:
    if isinstance(b, int):
        return _shift(a, -b)
    return 0 if a is b else _add_multiple(a, b, -1)


@cached
def _shift(dim: Known, offset: int) -> Known:
    if isinstance(dim, int):
        return dim + offset
    if not offset:
        return dim
    terms, constant = terms_of(dim)
    return from_sorted_terms(terms, constant + offset)


@cached
def _add_multiple(a: Known, b: Known, scale: int) -> Known:
    return combine(((a, 1), (b, scale)))


def multiply(a: Known, b: Known) -> Known:
    if isinstance(a, int):
        return a * b if isinstance(b, int) else _scale(b, a)
    return _scale(a, b) if isinstance(b, int) else _expand(a, b)


@cached
def _scale(dim: Expr, scale: int) -> Known:
    if scale in (0, 1):
        return dim if scale else 0
    terms, constant = terms_of(dim)
    return from_sorted_terms([(m, c * scale) for m, c in terms], constant * scale)


@cached
def _expand(a: Expr, b: Expr) -> Known:
    (a_terms, a_constant), (b_terms, b_constant) = terms_of(a), terms_of(b)
    if len(a_terms) * len(b_terms) > 4 * MAX_TERMS:
        raise LimitError(f"a formula has more than {MAX_TERMS} terms when multiplied out")
    coefficients = {monomial: c * b_constant for monomial, c in a_terms}
    for right, right_coefficient in b_terms:
        coefficients[right] = coefficients.get(right, 0) + right_coefficient * a_constant
        for left, left_coefficient in a_terms:
            both = Product(*sorted(factors_of(left) + factors_of(right), key=_by_key))
            coefficients[both] = coefficients.get(both, 0) + left_coefficient * right_coefficient
    return from_terms(coefficients, a_constant * b_constant)


def power(base: Known, exponent: object) -> Known:
    if type(exponent) is not int or exponent < 0:
        raise TypeError(f"an exponent must be a constant that is at least 0, not {exponent}")
    too_large = isinstance(base, int) and base.bit_length() * exponent > MAX_SIZE
    if exponent > MAX_EXPONENT or too_large:
        raise LimitError(f"a power with the exponent {exponent} is too large")
    result: Known = 1
    for _ in range(exponent):
        result = multiply(result, base)
    return result


def divide_monomial(monomial: Known, atoms: Iterable[Expr]) -> Known | None:
    """A monomial, or 1, without the given atoms; None if it lacks one."""
    rest = [] if isinstance(monomial, int) else list(factors_of(monomial))
    for atom in atoms:
        if atom not in rest:
            return None
        rest.remove(atom)
    return from_factors(rest)


@cached
def divide_exactly(dividend: Known, divisor: Known) -> Known | None:
    """The polynomial `q` with `dividend == q * divisor`, if there is one."""
    if isinstance(divisor, int):
        terms, constant = terms_of(dividend)
        if not divisor or constant % divisor or any(c % divisor for _, c in terms):
            return None
        return from_sorted_terms([(m, c // divisor) for m, c in terms], constant // divisor)
    lead, lead_coefficient = terms_of(divisor)[0][0]
    quotient: list[tuple[Known, int]] = []
    while not isinstance(dividend, int) and len(quotient) < MAX_TERMS:
        monomial, coefficient = terms_of(dividend)[0][0]
        part = divide_monomial(monomial, factors_of(lead))
        if part is None or coefficient % lead_coefficient:
            return None
        scale = coefficient // lead_coefficient
        quotient.append((part, scale))
        dividend = combine(((dividend, 1), (multiply(part, divisor), -scale)))
    return combine(quotient) if dividend == 0 else None


def divide(dividend: Known, divisor: Expr) -> tuple[Known, Known]:
    """Long division: `q` and `r` with `dividend == q*divisor + r`, and as much in `q` as can be.

    `i*w + i + j` by `w + 1` is `i` with the remainder `j`.
    """
    lead, lead_coefficient = terms_of(divisor)[0][0]
    atoms = factors_of(lead)
    quotient: list[tuple[Known, int]] = []
    while len(quotient) < MAX_TERMS:
        for monomial, coefficient in terms_of(dividend)[0]:
            part = None if coefficient % lead_coefficient else divide_monomial(monomial, atoms)
            if part is not None:
                scale = coefficient // lead_coefficient
                quotient.append((part, scale))
                dividend = combine(((dividend, 1), (multiply(part, divisor), -scale)))
                break
        else:
            break
    return combine(quotient), dividend


def common_factor(*dims: Known) -> Known:
    """The greatest monomial, times a positive integer, that divides every term of every dim."""
    content = 0
    shared: list[Expr] | None = None
    for dim in dims:
        terms, constant = terms_of(dim)
        content = gcd(content, constant, *[c for _, c in terms])
        if constant:
            shared = []
        for monomial, _ in terms:
            atoms = list(factors_of(monomial))
            shared = atoms if shared is None else _intersection(shared, atoms)
    return multiply(from_factors(shared or ()), content or 1)


def _intersection(atoms: list[Expr], others: list[Expr]) -> list[Expr]:
    shared = []
    for atom in atoms:
        if atom in others:
            others.remove(atom)
            shared.append(atom)
    return shared
