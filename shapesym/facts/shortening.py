"""The search for a shorter formula, which a user's `simplify` runs after the rewrites.

Three mechanisms propose: the list of rewrites, leaving out a part of the formula, and synthesis
from values. A proposal must have the formula's values at some sample points, which nearly all
wrong ones fail. The prover then confirms it, or gives a counterexample that joins the samples
(counterexample-guided synthesis; Solar-Lezama et al., ASPLOS 2006).

Take `min(min(m, k) + 6, m)`. With `m` in place of the inner `min` the values differ. With `k`
they agree, and the prover confirms `min(k + 6, m)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, combinations, islice
from math import prod
from typing import Any

from shapesym.dims import FALSE, TRUE, Condition, Formula, symbols_in
from shapesym.dims.factoring import groupings
from shapesym.dims.nodes import (
    And,
    Comparison,
    Division,
    Max,
    Min,
    NonZero,
    Or,
    Product,
    Select,
    Sum,
)
from shapesym.dims.normal_form import is_zero, negate
from shapesym.dims.polynomial import factors_of, from_sorted_terms, terms_of
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import domain, map_operands, rebuild, replace, subformulas
from shapesym.errors import LimitError
from shapesym.facts.prover import entails, solution
from shapesym.facts.rewrites import REWRITES, Use
from shapesym.facts.simplifier import Simplifier
from shapesym.facts.synthesis import Samples, guesses
from shapesym.limits import MAX_SEARCHED_SIZE, QUICK, SEARCH_STEPS

_EFFORT = 3 * QUICK  # of the prover on one proposal
_MAX_PAIRED = 5  # operands, of which each pair is tried on its own
_DETOURS = 2  # rewrites that are no shorter, and are followed one step further
_MAX_DETOUR = 3  # operators by which those may be longer

# What uses up `SEARCH_STEPS`. One proposal is one step.
_SYNTHESIS_STEPS = 10
_COMPOUND_SYNTHESIS_STEPS = 60
_PROOF_STEPS = 20
_REFUTED_STEPS = 200
_UNDECIDED_STEPS = 1_200


def shorten(simplifier: Simplifier, formula: Any) -> Any:
    """The shortest form found for a formula that is simplified already."""
    memo = simplifier.known.memo
    key = "shortest", formula
    if key not in memo:
        # Each round starts afresh, so the result is one that simplifying again leaves alone.
        while operator_count(formula) and (shorter := _round(simplifier, formula)) is not formula:
            formula = shorter
        memo[key] = formula
    return memo[key]


def _round(simplifier: Simplifier, formula: Formula) -> Any:
    simplifier.start(thorough=True)
    try:
        return _Search(simplifier, formula).shorter(formula)
    except LimitError:
        return formula


class _Search:
    def __init__(self, simplifier: Simplifier, formula: Any) -> None:
        self._simplify = simplifier
        self._premises = simplifier.known.premises(formula.symbols)
        self._are_related = any(len(premise.symbols) > 1 for premise in self._premises)
        self._hints = [p.operand for p in self._premises if isinstance(p, Comparison)]
        self._samples = Samples(simplifier.known, formula, (*self._premises, *domain(formula)))
        self._counterexamples = 0
        self._undecided: set[tuple[Formula, Any]] = set()
        self._done: dict[Formula, Any] = {}
        self._steps_left = SEARCH_STEPS

    def shorter(self, formula: Any) -> Any:
        """An equal formula with fewer operators, or else the formula."""
        if formula not in self._done:
            self._done[formula] = formula
            if operator_count(formula) and self._steps_left > 0:
                with suppress(ArithmeticError, LimitError):
                    self._done[formula] = next(self._improvements(formula), formula)
        return self._done[formula]

    def _shortest(self, formula: Any) -> Any:
        while (shorter := self.shorter(formula)) != formula:
            formula = shorter
        return formula

    def _improvements(self, formula: Formula) -> Iterator[Any]:
        """Shorter equal formulas, by the cheapest means first."""
        limit = operator_count(formula)
        if formula.size > MAX_SEARCHED_SIZE:
            yield from self._shorter_among(formula, self._with_shorter_operands(formula))
            return
        if _is_plain(formula) and not self._premises:
            return
        yield from self._synthesised(formula, compound=False)
        if limit <= 2:
            return  # synthesis has tried all that has one operator
        steps = []
        for step in chain(self._rewritten(formula), self._with_shorter_operands(formula)):
            yield from self._shorter_among(formula, [step])
            steps.append(step)
        yield from self._confirmed(formula, _with_a_part_left_out(formula))
        if _is_read_once(formula) and not self._are_related:
            return  # only constants could merge, which the steps so far have tried
        yield from self._synthesised(formula, compound=True)
        yield from self._shorter_among(formula, self._with_shorter_groups(formula))
        detours = [s for s in dict.fromkeys(steps) if isinstance(s, Formula) and s is not formula]
        for detour in sorted(detours, key=operator_count)[:_DETOURS]:
            if operator_count(detour) <= limit + _MAX_DETOUR:
                yield from self._shorter_among(formula, self._rewritten(detour))
                yield from self._confirmed(formula, _with_a_part_left_out(detour))

    # Proposals that are equal by construction

    def _rewritten(self, formula: Formula) -> Iterator[Any]:
        if type(formula) is NonZero:
            yield from map(negate, self._rewritten(negate(formula)))
        seen = {formula}
        for rewrite in REWRITES:
            if type(formula) in rewrite.kinds and rewrite.use in (Use.IN_SEARCH, Use.IF_SHORTER):
                with suppress(ArithmeticError, LimitError):
                    for option in rewrite.apply(formula, self._simplify):
                        if option not in seen and self._spend(1):
                            seen.add(option)
                            # Where an option is undefined, its later forms may have any value.
                            if self._is_defined(option, formula):
                                yield self._simplify(option)

    def _with_shorter_operands(self, formula: Any) -> Iterator[Any]:
        yield self._simplify(map_operands(formula, self._shortest))
        # One operand's shorter form may undo what it shared with another.
        changed = [x for x in formula.args if self._done.get(x, x) != x]
        if 1 < len(changed) <= _MAX_PAIRED:
            for operand in changed:
                yield self._simplify(replace(formula, operand, self._shortest(operand)))

    def _with_shorter_groups(self, formula: Formula) -> Iterator[Any]:
        """The formula with some operands shortened together, though they are not a node of it."""
        if type(formula) is Sum and len(formula.terms) <= 2 * _MAX_PAIRED:
            for factors, rest in islice(groupings(formula), 2):
                yield self._simplify(prod(map(self._shortest, factors)) + rest)
            if 2 < len(formula.terms) <= _MAX_PAIRED:
                for terms in _related_pairs(formula.terms, lambda term: term[0]):
                    pair = from_sorted_terms(terms)
                    yield self._simplify(formula - pair + self._shortest(pair))
        elif type(formula) in (Min, Max, And, Or) and 2 < len(formula.args) <= _MAX_PAIRED:
            for operands in _related_pairs(formula.args, lambda operand: operand):
                others = [x for x in formula.args if x not in operands]
                pair = self._shortest(rebuild(formula, operands))
                yield self._simplify(rebuild(formula, [pair, *others]))

    def _shorter_among(self, formula: Formula, equals: Iterable[Any]) -> Iterator[Any]:
        for option in equals:
            if operator_count(option) < operator_count(formula) and self._is_defined(
                option, formula
            ):
                yield option

    def _is_defined(self, option: Any, formula: Any) -> bool:
        """Whether an option is defined wherever a formula is."""
        if not (needed := domain(option)):
            return True
        given = (*self._premises, *domain(formula))
        return all(entails(given, condition) for condition in needed)

    # Proposals that need a proof

    def _synthesised(self, formula: Any, compound: bool) -> Iterator[Any]:
        while self._spend(_COMPOUND_SYNTHESIS_STEPS if compound else _SYNTHESIS_STEPS):
            before = self._counterexamples
            for guess in guesses(formula, self._samples, self._hints, compound=compound):
                yield from self._confirmed(formula, [guess])
                if self._counterexamples > before:
                    break  # guess again, from more points
            else:
                return

    def _confirmed(self, formula: Formula, options: Iterable[Any]) -> Iterator[Any]:
        column = self._samples.column
        for option in options:
            if not self._spend(1):
                return
            if column(option) == column(formula):
                for shorter in self._shorter_among(formula, [self._simplify(option)]):
                    if self._are_equal(formula, shorter):
                        yield shorter

    def _are_equal(self, formula: Any, option: Any) -> bool:
        if (formula, option) in self._undecided or not self._spend(_PROOF_STEPS):
            return False
        if isinstance(formula, Condition):
            differ = (formula & ~option) | (~formula & option)
        else:
            differ = ~is_zero(formula - option)
        try:
            sizes = solution((differ, *self._premises, *domain(formula)), _EFFORT)
        except LimitError:
            self._undecided.add((formula, option))
            self._spend(_UNDECIDED_STEPS)
            return False
        if sizes is not None:
            self._samples.add(sizes)
            self._counterexamples += 1
            self._spend(_REFUTED_STEPS)
        return sizes is None

    def _spend(self, steps: int) -> bool:
        self._steps_left -= steps
        return self._steps_left > 0


def _is_plain(formula: Any) -> bool:
    """Whether a formula is a polynomial in symbols, of which the normal form is the only one."""
    return type(formula) in (Sum, Product) and all(
        not atom.depth for monomial, _ in terms_of(formula)[0] for atom in factors_of(monomial)
    )


def _is_read_once(formula: Formula) -> bool:
    """Whether no symbol occurs twice."""
    return all(
        sum(len(symbols_in(operand)) for operand in part.args) == len(part.symbols)
        for part in subformulas(formula)
        if part.depth
    )


def _related_pairs(items: Iterable[Any], formula_of: Callable[[Any], Any]) -> Iterator[Any]:
    for a, b in combinations(items, 2):
        if not symbols_in(formula_of(a)).isdisjoint(symbols_in(formula_of(b))):
            yield a, b


def _with_a_part_left_out(formula: Formula) -> Iterator[Any]:
    """A formula with one of its nodes in a simpler form that need not be equal, outermost first."""
    for part in reversed(list(subformulas(formula))):
        for simpler in _simpler(part):
            with suppress(ArithmeticError, LimitError):
                yield replace(formula, part, simpler)


def _simpler(part: Formula) -> Iterator[Any]:
    if type(part) is Sum:
        if part.constant:
            yield part - part.constant
        if len(part.terms) > 1:
            yield from (part - c * monomial for monomial, c in part.terms)
    elif isinstance(part, Division):
        yield part.dividend
    elif type(part) is Select:
        yield from (part.then, part.otherwise)
    elif isinstance(part, Comparison):
        yield from (TRUE, FALSE)
    elif part.depth:
        for position in range(len(part.args)):
            yield rebuild(part, part.args[:position] + part.args[position + 1 :])
