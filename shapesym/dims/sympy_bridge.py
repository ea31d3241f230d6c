"""Formulas to and from SymPy, and the algebra that SymPy is best at.

Importing SymPy takes a third of a second, so import this module only where it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import sympy

from shapesym.caching import cached
from shapesym.dims import nodes, polynomial
from shapesym.dims.nodes import Condition, Expr, Formula, Known, Symbol, Unknown, sort_key
from shapesym.dims.parsing import formula
from shapesym.dims.sympy_reader import read
from shapesym.errors import InputError, LimitError

# Factoring takes exponential time at worst, so larger polynomials are left whole.
_MAX_TERMS = 64
_MAX_DEGREE = 8
_MAX_ATOMS = 12
_MAX_BITS = 64

# SymPy's own evaluation of Mod, Min and Max is slow, and the normal form has done that work.
_WRITERS: dict[type, Callable[..., Any]] = {
    nodes.Sum: lambda *args: sympy.Add(*map(sympy.Mul, args[:-1:2], args[1::2]), args[-1]),
    nodes.Product: sympy.Mul,
    nodes.FloorDiv: lambda a, b: sympy.floor(a / b, evaluate=False),
    nodes.Mod: lambda a, b: sympy.Mod(a, b, evaluate=False),
    nodes.Min: lambda *args: sympy.Min(*args, evaluate=False),
    nodes.Max: lambda *args: sympy.Max(*args, evaluate=False),
    nodes.Broadcast: lambda *args: sympy.Piecewise(
        *[(arg, sympy.Ne(arg, 1)) for arg in args[:-1]], (args[-1], True)
    ),
    nodes.Select: lambda test, then, otherwise: sympy.Piecewise((then, test), (otherwise, True)),
    nodes.NonNegative: lambda dim: sympy.Ge(dim, 0),
    nodes.Zero: lambda dim: sympy.Eq(dim, 0),
    nodes.NonZero: lambda dim: sympy.Ne(dim, 0),
    nodes.And: sympy.And,
    nodes.Or: sympy.Or,
}


def to_sympy(source: object) -> Any:
    """A dim or a condition as a SymPy expression with the same value.

    A size is a non-negative integer `Symbol`; a tensor element such as `t[0]` is an `Indexed`.
    """
    parsed = formula(source)
    if isinstance(parsed, Unknown):
        raise InputError("an unknown has no SymPy expression")
    return _write(parsed)


@cached
def _write(node: int | Formula) -> Any:
    if isinstance(node, int):
        return sympy.Integer(node)
    if not isinstance(node, Symbol):
        return _WRITERS[type(node)](*map(_write, node.args))
    if node.is_size:
        return sympy.Symbol(node.name, integer=True, nonnegative=True)
    base, index = node.args
    return sympy.IndexedBase(sympy.Symbol(base, integer=True))[index]


def from_sympy(expression: object) -> Known | Condition:
    """The dim or the condition that a SymPy expression stands for. Each `Symbol` is a size."""
    if not isinstance(expression, sympy.Basic):
        raise TypeError(f"expected a SymPy expression, not {type(expression).__name__}")
    try:
        return read(expression)
    except RecursionError:
        raise LimitError(f"a formula is nested more than {nodes.MAX_DEPTH} deep") from None
    except ArithmeticError as error:
        raise InputError(f"`{expression}` has no value: {error}") from None


@cached
def factor(dim: Known) -> tuple[Known, ...]:
    """Irreducible factors whose product is `dim`, with any constant other than 1 first."""
    atoms = _atoms(dim)
    if not atoms:
        return (dim,)
    constant, powers = _to_poly(dim, atoms).factor_list()
    factors = [_from_poly(base, atoms) for base, exponent in powers for _ in range(exponent)]
    return (*([] if constant == 1 else [int(constant)]), *sorted(factors, key=sort_key))


@cached
def cancel(dividend: Known, divisor: Known) -> tuple[Known, Known]:
    """Both dims without their greatest common factor, which keeps the value of their quotient."""
    atoms = _atoms(dividend, divisor)
    if not atoms or divisor == 0:
        return dividend, divisor
    _, top, bottom = _to_poly(dividend, atoms).cofactors(_to_poly(divisor, atoms))
    return _from_poly(top, atoms), _from_poly(bottom, atoms)


def _atoms(*dims: Known) -> list[Expr]:
    """The atoms of some polynomials, or none if they are past the limits."""
    atoms: set[Expr] = set()
    for dim in dims:
        terms, constant = polynomial.terms_of(dim)
        if len(terms) > _MAX_TERMS or constant.bit_length() > _MAX_BITS:
            return []
        for monomial, coefficient in terms:
            factors = polynomial.factors_of(monomial)
            if len(factors) > _MAX_DEGREE or coefficient.bit_length() > _MAX_BITS:
                return []
            atoms.update(factors)
    return sorted(atoms, key=sort_key) if len(atoms) <= _MAX_ATOMS else []


def _to_poly(dim: Known, atoms: Sequence[Expr]) -> Any:
    terms, constant = polynomial.terms_of(dim)
    coefficients = {tuple(map(polynomial.factors_of(m).count, atoms)): c for m, c in terms}
    coefficients[(0,) * len(atoms)] = constant
    return sympy.Poly.from_dict(coefficients, *sympy.symbols(f"x:{len(atoms)}"), domain="ZZ")


def _from_poly(poly: Any, atoms: Sequence[Expr]) -> Known:
    return polynomial.combine(
        (reduce(polynomial.multiply, map(polynomial.power, atoms, exponents)), int(coefficient))
        for exponents, coefficient in poly.terms()
    )
