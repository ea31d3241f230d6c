"""Residue arithmetic on dims: `(m, r)` says that a dim is `r` plus a multiple of `m`."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import gcd
from typing import TypeAlias

from shapesym.dims import Expr, Known
from shapesym.dims.nodes import FloorDiv, Mod, Product, Select, Sum, Symbol

Congruence: TypeAlias = tuple[int, int]  # a modulus of 0 means a constant
ANY: Congruence = (1, 0)


def congruence_from_operands(dim: Expr, congruence: Callable[[Known], Congruence]) -> Congruence:
    """The congruence of a node, given a way to find those of its operands."""
    if isinstance(dim, Sum):
        modulus, residue = 0, dim.constant
        for monomial, coefficient in dim.terms:
            m, r = congruence(monomial)
            modulus, residue = gcd(modulus, m * coefficient), residue + r * coefficient
        return modulus, residue
    kind = type(dim)
    if kind is Symbol:
        return ANY
    operands = [congruence(arg) for arg in dim.args[kind is Select :]]
    if kind is Product:
        return reduce(_product, operands)
    if kind is FloorDiv:
        (m, r), (varies, divisor) = operands
        return ANY if varies or m % divisor else (m // divisor, r // divisor)
    if kind is Mod:
        (m, r), divisor_congruence = operands
        return gcd(m, *divisor_congruence), r
    return reduce(lambda a, b: (gcd(a[0], b[0], a[1] - b[1]), a[1]), operands)


def _product(a: Congruence, b: Congruence) -> Congruence:
    return gcd(a[0] * b[0], a[0] * b[1], a[1] * b[0]), a[1] * b[1]


def both(a: Congruence, b: Congruence) -> Congruence:
    """What two congruences of one dim say together, by the Chinese remainder theorem."""
    (m, r), (n, s) = a, b
    if m == 0 or n == 0:
        return a if m == 0 else b
    common = gcd(m, n)
    steps = (s - r) // common * pow(m // common, -1, n // common)
    modulus = m // common * n
    return modulus, (r + m * steps) % modulus
