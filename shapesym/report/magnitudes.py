"""How large a formula is at realistic sizes, and its leading term. This is only for display."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from typing import Any, TypeAlias

from shapesym.dims import Expr, Known, Symbol, Unknown
from shapesym.dims.factoring import proper_factors
from shapesym.dims.nodes import Broadcast, FloorDiv, Max, Min, Mod, Select, sort_key
from shapesym.dims.polynomial import factors_of, terms_of
from shapesym.dims.printing import to_text
from shapesym.dims.traversal import value_at
from shapesym.engine import Result
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.values import Tensor, free_symbols

Point: TypeAlias = Mapping[str, int]
Names: TypeAlias = Mapping[Any, str]

# A batch size, the length of a KV cache, and any other size.
_WORKLOADS = ((1, 0, 256), (8, 0, 1024))
_DECODING = (1, 1024, 1)


def realistic_points(result: Result, facts: Facts) -> list[Point]:
    """A small run, a large one and, if there is a KV cache, one step of decoding.

    A batch size is one that only leads an input of rank 2 or more. A fresh size is at its upper
    bound. Each size keeps within its own bounds, but other requirements are ignored.
    """
    inputs = set(result.inputs.values())
    shapes = [x.shape for x in inputs if isinstance(x, Tensor) and x.shape and len(x.shape) > 1]
    batches = {shape[0] for shape in shapes}.difference(*(shape[1:] for shape in shapes))
    given = frozenset().union(*map(free_symbols, inputs))
    bounds = {symbol: facts.bounds(symbol) for symbol in given}
    points: list[Point] = []
    for batch, past, other in (*_WORKLOADS, _DECODING) if result.may_be_empty else _WORKLOADS:
        point = {}
        for symbol, (low, high) in bounds.items():
            size = batch if symbol in batches else past if symbol in result.may_be_empty else other
            size = size if high is None else min(size, high)
            point[symbol.name] = size if low is None else max(size, low)
        for symbol, source in result.fresh_symbols.items():
            known = source.high if source.definition is None else source.definition
            point[symbol.name] = other if isinstance(known, Unknown) else size_at(known, point)
        points.append(point)
    return points


def size_at(formula: Known, point: Point) -> int:
    """The value of a formula, or 0 where it is undefined or has a symbol that the point lacks."""
    with suppress(ArithmeticError, InputError):
        return value_at(formula, point)
    return 0


def amount(size: Known, names: Names) -> str:
    """A count as a product of flat sums. The shortest form would hide what it grows as."""
    if isinstance(size, int):
        return f"{size:,}"
    factors = proper_factors(size) if len(terms_of(size)[0]) > 1 else None
    if factors is None or terms_of(size)[0][0][1] < 0:
        return _expanded(size, names)
    common, *sums = (_expanded(factor, names) for factor in factors)
    return "*".join([common, *(f"({text})" for text in sums)]).removeprefix("1*")


def _expanded(size: Known, names: Names) -> str:
    terms, constant = terms_of(size)
    ordered = sorted(terms, key=lambda term: (term[1] < 0, -len(factors_of(term[0]))))
    parts = [_term(str(scale), factors_of(monomial), names) for monomial, scale in ordered]
    if constant:
        parts.append(str(constant))
    return " + ".join(parts).replace(" + -", " - ")


def _term(scale: str, atoms: Sequence[Expr], names: Names) -> str:
    factors = []
    for atom, run in groupby(atoms):
        text = to_text(atom, names)
        is_alone = type(atom) is FloorDiv and scale == "1" and len(atoms) == 1
        if type(atom) not in (Symbol, Min, Max, Broadcast) and not is_alone:
            text = f"({text})"
        factors.append(text if (exponent := len(list(run))) == 1 else f"{text}**{exponent}")
    return {"1": "", "-1": "-"}.get(scale, f"{scale}*") + "*".join(factors)


def leading_term(size: Known, point: Point, names: Names) -> str | None:
    """The term that is largest at a point, with rounding ignored. None if that says nothing new.

    For `64*(h // 2)*(w // 2) + 4*h*w + 8*h` it is `20*h*w`.
    """
    try:
        terms = _unrounded(size, point)
    except (ArithmeticError, InputError):
        return None
    if not terms:
        return None
    atoms = max(terms, key=lambda atoms: terms[atoms] * math.prod(size_at(a, point) for a in atoms))
    scale = terms[atoms]
    text = _term(str(round(scale)) if scale >= 100 else f"{float(scale):.3g}", atoms, names)
    return text if atoms and text != amount(size, names) else None


# A coefficient for each product of atoms.
_Polynomial: TypeAlias = dict[tuple[Expr, ...], Fraction]


def _unrounded(size: Known, point: Point) -> _Polynomial:
    terms, constant = terms_of(size)
    found: _Polynomial = {(): Fraction(constant)}
    for monomial, coefficient in terms:
        expanded: _Polynomial = {(): Fraction(coefficient)}
        for atom in factors_of(monomial):
            expanded = _product(expanded, _unrounded_atom(atom, point))
        for atoms, scale in expanded.items():
            found[atoms] = found.get(atoms, 0) + scale
    return {atoms: scale for atoms, scale in found.items() if scale}


def _unrounded_atom(atom: Expr, point: Point) -> _Polynomial:
    """A quotient is exact, and a choice is what it chooses at the point."""
    if type(atom) is FloorDiv and isinstance(atom.divisor, int):
        return _product(_unrounded(atom.dividend, point), {(): Fraction(1, atom.divisor)})
    if type(atom) is Mod and isinstance(atom.divisor, int):
        return {(): Fraction(value_at(atom, point))}
    if type(atom) is Select:
        return _unrounded(atom.then if value_at(atom.condition, point) else atom.otherwise, point)
    if type(atom) in (Min, Max, Broadcast):
        choose = min if type(atom) is Min else max
        return _unrounded(choose(atom.args, key=lambda option: value_at(option, point)), point)
    return {(atom,): Fraction(1)}


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    found: _Polynomial = {}
    for ours, x in a.items():
        for theirs, y in b.items():
            atoms = tuple(sorted(ours + theirs, key=sort_key))
            found[atoms] = found.get(atoms, 0) + x * y
    return found


def winners(sizes: Sequence[Known], points: Sequence[Point]) -> dict[Known, Point]:
    """The sizes that are greatest at some point, the most frequent first, each with its last."""
    won = [(max(sizes, key=lambda size: size_at(size, point)), point) for point in points]
    return {size: dict(won)[size] for size, _ in Counter(size for size, _ in won).most_common()}
