"""Other ways to write a formula, found without the facts. The simplifier picks among them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from shapesym.caching import cached
from shapesym.dims import Condition, Expr, Known, nodes, normal_form
from shapesym.dims.nodes import FloorDiv, Max, Min, Mod, Sum
from shapesym.dims.normal_form import conjoin, disjoin, is_non_negative, is_zero, negate
from shapesym.dims.polynomial import (
    divide_monomial,
    factors_of,
    from_sorted_terms,
    primitive_part,
    terms_of,
)
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import Substitution, subformulas, value_at

MAX_COMPARED = 8  # operands and terms are tried in pairs or one by one

# Dense where guards against emptiness end, then of mixed residues and up to any size.
_OFFSETS = (0, 1, 2, 3, 4, 7, 13, 32, 101, 258, 1031, 4100, 65537, (1 << 22) + 2, (1 << 62) + 3)


def bounds_on_each(relation: Any, extreme: Expr, rest: Known, sign: Any) -> Iterator[Condition]:
    """`rest + sign*extreme` compared with 0, as comparisons of the operands."""
    options = [rest + sign * operand for operand in extreme.args]
    is_least = (type(extreme) is Min) == (sign == 1)
    if relation is is_non_negative:
        yield (conjoin if is_least else disjoin)(map(is_non_negative, options))
    else:
        beyond = [is_non_negative(option if is_least else -option) for option in options]
        yield conjoin([*beyond, disjoin(map(is_zero, options))])


def cases_of(atom: Expr) -> list[tuple[Condition, Known]]:
    """The operands that a choice may take, each with the condition under which it does."""
    if type(atom) is nodes.Select:
        return [(atom.args[0], atom.args[1]), (negate(atom.args[0]), atom.args[2])]
    if type(atom) not in (Min, Max, nodes.Broadcast) or len(atom.args) > 2:
        return []
    a, b = atom.args
    if type(atom) is nodes.Broadcast:
        return [(is_zero(b - 1) | is_zero(a - b), a), (is_zero(a - 1) | is_zero(a - b), b)]
    low, high = (a, b) if type(atom) is Min else (b, a)
    return [(is_non_negative(b - a), low), (is_non_negative(a - b), high)]


def atoms_in_terms(dim: Known) -> Iterator[tuple[Known, Known, Expr]]:
    """Each atom of each term that is no symbol, as `term, cofactor, atom`."""
    for monomial, coefficient in terms_of(dim)[0]:
        for atom in factors_of(monomial):
            if atom.depth:
                cofactor = divide_monomial(monomial, (atom,))
                assert cofactor is not None
                yield from_sorted_terms([(monomial, coefficient)]), cofactor * coefficient, atom


def without_remainders(dim: Known) -> Known:
    remainders: list[Expr] = [atom for _, _, atom in atoms_in_terms(dim) if type(atom) is Mod]
    if not remainders:
        return dim
    expanded = {m: m.args[0] - m.args[0] // m.args[1] * m.args[1] for m in remainders}
    result: Known = Substitution(expanded)(dim)
    return result


def moved_into_extreme(dim: Expr) -> Iterator[Known]:
    """`n - max(n - 7, 0)` as `min(n, 7)`."""
    terms = terms_of(dim)[0]
    for atom, scale in terms if 1 < len(terms) <= MAX_COMPARED else ():
        if type(atom) in (Min, Max):
            pick = normal_form.least if (type(atom) is Min) == (scale > 0) else normal_form.greatest
            yield pick([dim + scale * (operand - atom) for operand in atom.args])


def repeated_outcomes(dim: Expr) -> list[Known]:
    """What a sum of two choices gives in several cases, as `min(m, n) + max(n - m, 0)` does."""
    terms = [(atom, scale) for atom, scale in terms_of(dim)[0] if type(atom) in (Min, Max)]
    if len(terms) != 2 or any(len(atom.args) > 2 for atom, _ in terms):
        return []
    first, second = ([scale * (x - atom) for x in atom.args] for atom, scale in terms)
    outcomes = Counter(dim + a + b for a in first for b in second)
    return [outcome for outcome, cases in outcomes.items() if cases > 1]


def without_inner_clamp(dim: Expr) -> Iterator[Known]:
    """`max((max(n, 0) - 1) // 2, 0)` without the inner `max`, which slicing a slice gives."""
    for inner in subformulas(dim) if dim.depth > 3 and type(dim.args[-1]) is int else ():
        if inner is not dim and type(inner) is type(dim) and type(inner.args[-1]) is int:
            with suppress(ArithmeticError):
                yield Substitution({inner: inner.args[0]})(dim)


def one_quotient(dim: Expr) -> Known:
    """`n - n // 2` as `(n + 1) // 2`, unless that is longer."""
    terms = terms_of(dim)[0]
    for monomial, sign in terms if 1 < len(terms) <= MAX_COMPARED else ():
        if type(monomial) is FloorDiv and abs(sign) == 1 and type(c := monomial.args[1]) is int:
            rest = dim - sign * monomial
            merged: Known = (sign * monomial.args[0] + c * rest + (c - 1) * (sign < 0)) // c
            fewer_terms = len(terms_of(merged)[0]) < len(terms)
            if fewer_terms and operator_count(merged) <= operator_count(dim):
                return merged
    return dim


def division_operands(division: Expr) -> tuple[Known, Known]:
    return division.args[0], division.args[1]


def is_parity(dim: Expr) -> bool:
    atom = primitive_part(dim)[1] if type(dim) is Sum else dim
    return type(atom) is Mod and atom.args[1] == 2


@cached
def likely_range(condition: Condition, low: int, high: int | None) -> Condition | None:
    """Bounds that agree with a condition at some sizes from `low` to `high`: a mere guess."""
    (symbol,) = condition.symbols
    sizes = sorted(
        {low + offset if high is None else min(low + offset, high) for offset in _OFFSETS}
    )

    def holds(size: int) -> bool:
        return value_at(condition, {symbol.name: size})

    def first_unlike(before: int, after: int) -> int:
        verdict = holds(before)
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (middle, after) if holds(middle) == verdict else (before, middle)
        return after

    try:
        steps = pairwise((size, holds(size)) for size in sizes)
        changes = [(a, b, now) for (a, was), (b, now) in steps if was != now]
        if [now for _, _, now in changes] not in ([True], [False], [True, False]):
            return None
        edges = [(first_unlike(a, b), now) for a, b, now in changes]
    except ArithmeticError:
        return None
    return conjoin(is_non_negative(symbol - n if now else n - 1 - symbol) for n, now in edges)
