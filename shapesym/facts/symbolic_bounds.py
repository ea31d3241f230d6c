"""Bounds of a dim in terms of chosen symbols, like MLIR's ValueBounds.

Other symbols are eliminated one term at a time, as in Fourier-Motzkin elimination. For an upper
bound of `2*i + k` in `n` and `k`, under `i < j` and `j <= n // 2`:

    2*i + k  <=  2*(j - 1) + k        by the premise `j - i - 1 >= 0`
             <=  2*(n // 2 - 1) + k   by the premise `n // 2 - j >= 0`

The search only guesses. A bound is returned once the prover has confirmed it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import prod
from typing import TypeAlias

from shapesym.dims import TRUE, Condition, Expr, Known, ge, nodes, symbols_in
from shapesym.dims.normal_form import conjoin, disjoin, greatest, is_non_negative, least
from shapesym.dims.polynomial import from_sorted_terms, primitive_part, terms_of
from shapesym.dims.traversal import is_total
from shapesym.errors import LimitError
from shapesym.facts.reasoner import Reasoner
from shapesym.facts.store import tightest_bounds

# A lower and an upper bound, both inclusive; None where there is none.
Bounds: TypeAlias = tuple[Known | None, Known | None]

_MAX_DEPTH = 24  # eliminations in a row
_MAX_STEPS = 2000  # eliminations tried, for each of the two bounds


def symbolic_bounds(reasoner: Reasoner, size: Known, chosen: frozenset[str]) -> Bounds:
    negated_low, high = (_Search(reasoner, chosen).proved_upper_bound(s) for s in (-size, size))
    return None if negated_low is None else _negated(negated_low), high


def projected(reasoner: Reasoner, needed: Condition, chosen: frozenset[str]) -> Condition:
    """What a condition says of the chosen symbols: given `_u0 <= n`, `_u0 >= 6` says `n >= 6`."""

    def may_be_non_negative(size: Known) -> Condition:
        high = _Search(reasoner, chosen).proved_upper_bound(size)
        return TRUE if high is None else is_non_negative(high)

    if not reasoner.known.fresh_in(needed):
        return needed
    if isinstance(needed, (nodes.And, nodes.Or)):
        parts = [projected(reasoner, part, chosen) for part in needed.args]
        return conjoin(parts) if isinstance(needed, nodes.And) else disjoin(parts)
    assert isinstance(needed, nodes.Comparison)
    size = needed.operand
    if isinstance(needed, nodes.NonZero):
        return disjoin([may_be_non_negative(size - 1), may_be_non_negative(-size - 1)])
    if isinstance(needed, nodes.Zero):
        return conjoin([may_be_non_negative(size), may_be_non_negative(-size)])
    return may_be_non_negative(size)


def _negated(size: Known) -> Known:
    """`-size`, with `max(a, b)` in place of `-min(-a, -b)`."""
    terms, constant = terms_of(size)
    result: Known = -constant
    for term, coefficient in terms:
        if coefficient > 0 and type(term) in (nodes.Min, nodes.Max):
            opposite = greatest if type(term) is nodes.Min else least
            result += coefficient * opposite([_negated(arg) for arg in term.args])
        else:
            result -= coefficient * term
    return result


class _Search:
    """Finds upper bounds. A lower bound of `x` is minus an upper bound of `-x`."""

    def __init__(self, reasoner: Reasoner, chosen: frozenset[str]) -> None:
        self._reasoner, self._chosen = reasoner, chosen
        self._found: dict[Known, Known] = {}
        self._open: set[Known] = set()  # being searched, so that equalities do not lead in a circle
        self._steps = 0

    def proved_upper_bound(self, size: Known) -> Known | None:
        if self._is_chosen(size):
            return size
        simplified = self._reasoner.simplify(size)
        guesses = [self._upper(size), self._upper(simplified)]
        guesses.append(tightest_bounds(self._reasoner.known, simplified)[1])
        bound = self._least(g for g in guesses if g is not None and self._at_most(size, g))
        if bound is None:
            return None
        shorter: Known = self._reasoner.simplify(bound)  # which may bring other symbols back in
        return shorter if self._is_chosen(shorter) else bound

    def _is_chosen(self, size: Known) -> bool:
        return all(symbol.name in self._chosen for symbol in symbols_in(size))

    def _at_most(self, a: Known, b: Known) -> bool:
        with suppress(LimitError):
            return self._reasoner.proves(self._reasoner.settled(ge(b, a)))
        return False

    def _least(self, bounds: Iterable[Known | None]) -> Known | None:
        """The minimum of some bounds, without those that another one is proved to beat."""
        kept: list[Known] = []
        for bound in bounds:
            if bound is not None and not any(self._at_most(other, bound) for other in kept):
                kept = [*(other for other in kept if not self._at_most(bound, other)), bound]
        return least(kept) if kept else None

    def _upper(self, size: Known) -> Known | None:
        foreign = from_sorted_terms([t for t in terms_of(size)[0] if not self._is_chosen(t[0])])
        if isinstance(foreign, int):
            return size
        scale, part, _ = primitive_part(foreign)
        signed = part if scale > 0 else -part
        if signed not in self._found:
            if signed in self._open or len(self._open) >= _MAX_DEPTH or self._steps >= _MAX_STEPS:
                return None
            self._steps += 1
            self._open.add(signed)
            with suppress(LimitError):
                if (bound := self._least(self._eliminations(signed))) is not None:
                    self._found[signed] = bound
            self._open.remove(signed)
        bound = self._found.get(signed)
        return None if bound is None else abs(scale) * bound + (size - foreign)

    def _lower(self, size: Known) -> Known | None:
        bound = self._upper(-size)
        return None if bound is None else _negated(bound)

    def _eliminations(self, size: Known) -> Iterator[Known | None]:
        """Upper bounds of a sum of foreign terms, each by a way to get rid of the first."""
        (term, coefficient), *others = terms_of(size)[0]
        rest = size - coefficient * term
        if others:
            if (alone := self._upper(coefficient * term)) is not None:
                yield self._upper(alone + rest)
        else:
            yield from self._through_operands(term, coefficient)
        foreign = min((s for s in term.symbols if not self._is_chosen(s)), key=nodes.sort_key)
        for premise in (*self._definition(term), *self._reasoner.known.about(foreign)):
            yield self._by_premise(size, premise)
        if cases := _cases(term):
            yield _greatest(self._upper(coefficient * case + rest) for case in cases)
        yield self._reasoner.known.bounds(size)[1]

    def _by_premise(self, size: Known, premise: Condition) -> Known | None:
        """An upper bound of a sum, by the multiple of a premise that cancels its first term."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            return None
        if type(premise) is nodes.And:
            return self._least(self._by_premise(size, part) for part in premise.args)
        if type(premise) is nodes.Or and is_total(premise):
            return _greatest(self._by_premise(size, part) for part in premise.args)
        if not isinstance(premise, (nodes.NonNegative, nodes.Zero)):
            return None
        term, coefficient = terms_of(size)[0][0]
        own = dict(terms_of(premise.operand)[0]).get(term, 0)
        if not own:
            return self._by_cases(size, premise)
        if own * coefficient > 0 and type(premise) is nodes.NonNegative:
            return None
        times = -coefficient if own > 0 else coefficient
        bound = self._upper(abs(own) * size + times * premise.operand)
        return None if bound is None else bound // abs(own)

    def _by_cases(self, size: Known, premise: nodes.Comparison) -> Known | None:
        """`_by_premise` for one such as `max(-i, n - i) >= 0`, with the term inside a choice."""
        wanted = terms_of(size)[0][0][0].symbols
        for term, coefficient in terms_of(premise.operand)[0]:
            if wanted <= term.symbols and (cases := _cases(term)):
                operands = [premise.operand + coefficient * (case - term) for case in cases]
                bounds = [
                    self._by_premise(size, type(premise)(operand))
                    if isinstance(operand, Expr)
                    else None
                    for operand in operands
                ]
                conjunctive = nodes.Min if coefficient > 0 else nodes.Max
                all_hold = type(premise) is nodes.NonNegative and type(term) is conjunctive
                return self._least(bounds) if all_hold else _greatest(bounds)
        return None

    def _through_operands(self, term: Expr, sign: int) -> Iterator[Known]:
        """Upper bounds of `sign * term`, where the term is monotonic in its operands."""
        far, near = (self._upper, self._lower) if sign > 0 else (self._lower, self._upper)
        if type(term) is nodes.FloorDiv:
            falls = self._is_chosen(term.divisor) or self._at_most(0, term.dividend)
            dividend, divisor = far(term.dividend), near(term.divisor) if falls else None
            if dividend is not None and divisor is not None and self._at_most(1, divisor):
                yield sign * (dividend // divisor)
        elif type(term) is nodes.Product and all(self._at_most(0, arg) for arg in term.args):
            bounds = [bound for arg in term.args if (bound := far(arg)) is not None]
            if len(bounds) == len(term.args):
                yield sign * prod(b if self._at_most(0, b) else greatest([b, 0]) for b in bounds)

    def _definition(self, term: Expr) -> Iterator[Condition]:
        """The inequalities that hold between a term and its operands."""
        slacks: list[Known] = []
        if type(term) is nodes.Min:
            slacks = [arg - term for arg in term.args]
        elif type(term) is nodes.Max:
            slacks = [term - arg for arg in term.args]
        elif type(term) is nodes.FloorDiv and isinstance(term.divisor, int):
            remainder = term.dividend - term.divisor * term
            slacks = [remainder, term.divisor - 1 - remainder]
        elif type(term) is nodes.Mod and self._at_most(1, term.divisor):
            slacks = [term.divisor - 1 - term]
            if self._at_most(0, term.dividend):
                slacks.append(term.dividend - term)
        # As they stand: the normal form would turn what always holds into `TRUE`.
        return (nodes.NonNegative(slack) for slack in slacks if isinstance(slack, Expr))


def _greatest(bounds: Iterable[Known | None]) -> Known | None:
    """A bound for all of some cases, if each has one."""
    found = []
    for bound in bounds:
        if bound is None:
            return None
        found.append(bound)
    return greatest(found) if found else None


def _cases(term: Expr) -> tuple[Known, ...]:
    """The operands of which a term is always one, if they are defined everywhere."""
    cases: tuple[Known, ...] = ()
    if type(term) is nodes.Select:
        cases = term.then, term.otherwise
    elif type(term) in (nodes.Min, nodes.Max, nodes.Broadcast):
        cases = term.args
    return cases if all(map(is_total, cases)) else ()
