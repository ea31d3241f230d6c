"""Which of many sizes can be the greatest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from random import Random

from shapesym.dims import Expr, Known, any_of, ge, symbols_in
from shapesym.dims.nodes import Sum, sort_key
from shapesym.dims.polynomial import common_factor, divide_exactly, factors_of, terms_of
from shapesym.dims.traversal import value_at
from shapesym.errors import LimitError
from shapesym.facts import Facts

_MAX_RIVALS = 48  # of each size, which keeps the work linear
_MAX_EXAMINED = 192  # each against the favourites
_FAVOURITES = 10
_SAMPLES = 16  # of each magnitude
_SAMPLE_BITS = (6, 12, 12, 24)  # the last finds what wins only at huge sizes


def contenders(facts: Facts, sizes: Iterable[Known]) -> list[Known]:
    """The sizes that are not proved to be outdone everywhere, with the likeliest winners first."""
    order = _Order(facts)
    kept: list[Known] = []
    for size in sizes:
        rivals = kept[-_MAX_RIVALS:]
        if not any(order.covers(rival, size) for rival in rivals):
            kept[-_MAX_RIVALS:] = [*(r for r in rivals if not order.covers(size, r)), size]
    kept = _by_wins(kept)
    for is_outdone in (order.is_plainly_outdone, order.is_provably_outdone):
        for size in kept[:_MAX_EXAMINED][::-1]:
            with suppress(LimitError):
                if is_outdone(size, [rival for rival in kept[:_FAVOURITES] if rival != size]):
                    kept.remove(size)
    return kept


class _Order:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._is_non_negative = cache(lambda item: facts.proves(ge(item, 0)))
        self._least = cache(lambda atom: facts.bounds(atom)[0])
        self._coefficients = cache(_coefficients)

    def covers(self, a: Known, b: Known) -> bool:
        """Whether `a >= b` term by term, which is quick to see."""
        ours, theirs = self._coefficients(a), self._coefficients(b)
        return all(
            (gap := ours.get(term, 0) - theirs.get(term, 0)) == 0
            or (gap > 0 and self._is_non_negative(term))
            for term in (*theirs, *ours)
        )

    def is_plainly_outdone(self, size: Known, rivals: list[Known]) -> bool:
        return any(self._grows_from_least(self._reduced(rival - size)) for rival in rivals)

    def is_provably_outdone(self, size: Known, rivals: list[Known]) -> bool:
        claims = [ge(self._reduced(rival - size), 0) for rival in rivals]
        return any(map(self._facts.proves, (*claims, any_of(*claims))))

    def _reduced(self, lead: Known) -> Known:
        """A difference without a factor, such as the batch size, that only hides its sign."""
        if isinstance(lead, Sum) and self._is_non_negative(factor := common_factor(lead)):
            quotient = divide_exactly(lead, factor)
            return lead if quotient is None else quotient
        return lead

    def _grows_from_least(self, lead: Known) -> bool:
        """Whether no coefficient is negative, once each atom counts from its least value."""
        shifted: Known = terms_of(lead)[1]
        for monomial, coefficient in terms_of(lead)[0]:
            term: Known = coefficient
            for atom in factors_of(monomial):
                if (least := self._least(atom)) is None:
                    return False
                term *= atom + least
            shifted += term
        return all(coefficient >= 0 for coefficient in _coefficients(shifted).values())


def _coefficients(size: Known) -> dict[Expr | int, int]:
    terms, constant = terms_of(size)
    return {**dict(terms), 1: constant}


def _by_wins(sizes: list[Known]) -> list[Known]:
    """Sorted by how often each is the greatest at seeded points. That proves nothing."""
    symbols = sorted(frozenset().union(*map(symbols_in, sizes)), key=sort_key)
    random = Random(0)
    wins: Counter[Known] = Counter()
    for bits in _SAMPLE_BITS * _SAMPLES if len(sizes) > 1 else ():
        point = {symbol.name: int(2 ** random.uniform(0, bits)) for symbol in symbols}
        with suppress(ArithmeticError):
            wins[max(sizes, key=lambda size: value_at(size, point))] += 1
    return sorted(sizes, key=lambda size: -wins[size])
