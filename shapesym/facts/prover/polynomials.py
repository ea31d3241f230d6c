"""The prover's polynomials, which live for one query and so are not interned.

A variable is a prime and a monomial is the product of its variables. Monomials then multiply
and divide as integers do, and the constant term is the coefficient of 1.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import isqrt
from typing import Final, TypeAlias

from shapesym.caching import cached
from shapesym.errors import LimitError
from shapesym.limits import MAX_TERMS

Poly: TypeAlias = dict[int, int]  # the coefficient of each monomial; never 0, never changed
Model: TypeAlias = dict[int, int]  # the value of each monomial, which products need not respect

VARIABLES: Final = tuple(n for n in range(2, 1620) if all(n % d for d in range(2, isqrt(n) + 1)))
ONE: Final[Poly] = {1: 1}
_MAX_MONOMIAL_BITS = 256


@cached
def variables_of(monomial: int) -> tuple[int, ...]:
    """The factors of a monomial; a power repeats its variable."""
    found = []
    for variable in VARIABLES:
        while monomial % variable == 0:
            found.append(variable)
            monomial //= variable
        if monomial == 1:
            break
    return tuple(found)


def term_count(poly: Poly) -> int:
    """The number of terms besides the constant."""
    return len(poly) - 1 if 1 in poly else len(poly)


def plus(a: Poly, b: Poly, scale: int = 1) -> Poly:
    """`a + scale * b`."""
    if not scale:
        return a
    total = a.copy()
    for monomial, coefficient in b.items():
        if coefficient := total.get(monomial, 0) + scale * coefficient:
            total[monomial] = coefficient
        else:
            del total[monomial]
    return total


def minus(a: Poly, b: Poly) -> Poly:
    return plus(a, b, -1)


def above(poly: Poly, bound: int) -> Poly:
    """The inequality that says `poly >= bound`."""
    return plus(poly, ONE, -bound)


def below(poly: Poly, bound: int) -> Poly:
    """The inequality that says `poly <= bound`."""
    return plus({1: bound} if bound else {}, poly, -1)


def times(a: Poly, b: Poly) -> Poly:
    if len(a) * len(b) > MAX_TERMS:
        raise LimitError(f"a product has more than {MAX_TERMS} terms when multiplied out")
    product: Poly = {}
    for left, x in a.items():
        for right, y in b.items():
            product[left * right] = product.get(left * right, 0) + x * y
    if product and max(product).bit_length() > _MAX_MONOMIAL_BITS:
        raise LimitError("a product has too many factors")
    return {m: c for m, c in product.items() if c} if 0 in product.values() else product


def divide(poly: Poly, monomial: int, coefficient: int = 1) -> tuple[Poly, Poly]:
    """The terms that one term divides, divided by it, and the other terms."""
    whole, rest = {}, {}
    for m, c in poly.items():
        if m % monomial or c % coefficient:
            rest[m] = c
        else:
            whole[m // monomial] = c // coefficient
    return whole, rest


def euclid_step(poly: Poly, pivot: int) -> Poly:
    """`-poly / pivot` rounded term by term, so that `poly + pivot*step` has small coefficients.

    In `3*x + 7*y == 1` the step for `7*y` is `-2*y`, and `x = z - 2*y` leaves `3*z + y == 1`.
    """
    return {m: q for m, c in poly.items() if (q := -((2 * c + pivot) // (2 * pivot)))}


def substitute(poly: Poly, variable: int, value: Poly) -> Poly:
    for monomial in poly:
        if monomial % variable == 0:
            cofactor, rest = divide(poly, variable)
            return plus(rest, times(substitute(cofactor, variable, value), value))
    return poly


def exact_value(monomial: int, model: Mapping[int, int]) -> int:
    """The product of the values of a monomial's variables."""
    value = 1
    for variable in variables_of(monomial):
        value *= model.get(variable, 0)
    return value


def value_in(poly: Poly, model: Mapping[int, int]) -> int:
    """The value of a polynomial, taking the model's word for the products that it has."""
    total = 0
    for monomial, coefficient in poly.items():
        value = model.get(monomial)
        total += coefficient * (exact_value(monomial, model) if value is None else value)
    return total
