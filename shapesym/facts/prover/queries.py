"""The questions that the prover answers, each by its cheapest means first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from shapesym.caching import cached
from shapesym.dims import nodes, normal_form
from shapesym.dims.nodes import FALSE, TRUE, Condition, Product, Sum, Symbol
from shapesym.dims.normal_form import floor_divide, is_non_negative, is_zero, negate, remainder
from shapesym.dims.polynomial import multiply
from shapesym.dims.traversal import holds_at, is_linear, map_operands
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.encoding import Sizes
from shapesym.facts.prover.samples import groups_of, guess, round_sizes, shrink
from shapesym.facts.prover.search import satisfy
from shapesym.facts.prover.witnesses import Witnesses
from shapesym.limits import MAX_PREMISES, QUICK, THOROUGH

_FEW_PREMISES = 6
_DISTINCT = 7  # earlier sizes from which one that has to move should differ


def entails(
    premises: tuple[Condition, ...],
    claim: Condition,
    effort: int = QUICK,
    witnesses: Witnesses | None = None,
) -> bool:
    """True only if the claim is proved wherever it and the premises are defined.

    Premises that no symbol links to the claim are ignored, unless the claim is `FALSE`.
    `witnesses` only save time, over many questions about nearly the same premises.
    """
    if claim is TRUE or claim in premises or FALSE in premises:
        return True
    if claim is FALSE:
        if round_sizes(premises):
            return False
        return any(_is_impossible(group.conditions, effort) for group in groups_of(premises))
    try:
        if witnesses and witnesses.refute(premises, claim):
            return False
        if _is_evident(premises, claim):
            return True
        if witnesses and witnesses.move_to_refute(premises, claim):
            return False
        is_proved, sizes = _search(premises, negate(claim), effort)
    except LimitError:
        return False
    if witnesses and sizes:
        witnesses.adopt(sizes, (claim, *premises))
    return is_proved


def _is_evident(premises: tuple[Condition, ...], claim: Condition) -> bool:
    """Whether a claim has a premise among its options, or all of one's, or two opposites."""
    if type(claim) is not nodes.Or:
        return False
    options = set(claim.args)
    for premise in premises:
        if premise in options or (type(premise) is nodes.Or and options.issuperset(premise.args)):
            return True
    return any(negate(x) in options for x in claim.args if isinstance(x, nodes.Comparison))


@cached
def _search(
    premises: tuple[Condition, ...], denial: Condition, effort: int
) -> tuple[bool, Sizes | None]:
    """Whether the denial of a claim is proved impossible, and else any sizes that meet it."""
    groups = [g for g in groups_of(premises) if not g.symbols.isdisjoint(denial.symbols)]
    linked = [premise for group in groups for premise in group.conditions]
    if len(linked) > _FEW_PREMISES:
        direct = [premise for premise in linked if premise.symbols <= denial.symbols]
        if len(direct) < len(linked) and _is_impossible((denial, *direct), min(effort, QUICK) // 2):
            return True, None
    try:
        sizes = solution((denial, *linked), effort)
    except LimitError:
        # A bound that follows from the others adds nothing, but changes the search's course.
        needed = _without_redundant(linked) if effort > QUICK else linked
        return len(needed) < len(linked) and _is_impossible((denial, *needed), effort), None
    return sizes is None, sizes


def _without_redundant(premises: list[Condition]) -> list[Condition]:
    kept = premises
    for premise in sorted(premises, key=lambda premise: premise.size)[:MAX_PREMISES]:
        others = [other for other in kept if other is not premise]
        if entails(tuple(others), premise):
            kept = others
    return kept


def find_sizes(
    conditions: tuple[Condition, ...],
    effort: int = THOROUGH,
    *,
    near: Mapping[Symbol, int] | None = None,
) -> Sizes | None:
    """Values, by the name of each symbol, at which all the conditions are true; small by default.

    The symbols of `near` are fixed in its order. Each gets its wanted value if it can, or else
    the next above that will do. For `h % 8 == 0` near `h = 13, w = 5`, that is `h = 16, w = 5`.
    """
    if not near:
        return _smallest(conditions, effort)
    wanted = {symbol.name: size for symbol, size in near.items()}
    if all(c.symbols <= near.keys() for c in conditions) and holds_at(conditions, wanted):
        return wanted
    if (found := _smallest(conditions, effort)) is None:
        return None
    # Fixing one size must not force a later one to be 0, if that can be helped.
    chosen = [is_non_negative(symbol - 1) for symbol, size in near.items() if size > 0]
    if _smallest((*conditions, *chosen), effort) is None:
        chosen = []
    taken: dict[str, int] = {}
    for symbol, size in near.items():
        wishes = _wishes(symbol, size, list(taken.values())[-_DISTINCT:])
        answers = (_smallest((*conditions, *chosen, *wish), effort) for wish in wishes)
        found = next(filter(None, answers), found)
        taken[symbol.name] = found.get(symbol.name, 0)
        chosen.append(is_zero(symbol - taken[symbol.name]))
    return found | taken


def _wishes(symbol: Symbol, size: int, taken: list[int]) -> Iterator[list[Condition]]:
    """What to ask of a size, best first. Equal sizes would hide one being taken for the other."""
    yield [is_zero(symbol - size)]
    at_least = is_non_negative(symbol - size)
    if size > 1:
        yield [at_least, *(~is_zero(symbol - other) for other in taken)]
    yield [at_least]


def _smallest(conditions: tuple[Condition, ...], effort: int) -> Sizes | None:
    sizes: Sizes = {}
    for group in groups_of(conditions):
        try:
            found = solution(group.conditions, effort)
        except LimitError:
            return None
        if found is None:
            return None
        sizes |= shrink(group.conditions, found, effort // 8)
    return dict(sorted(sizes.items())) if holds_at(conditions, sizes) else None


@cached
def _is_impossible(conditions: tuple[Condition, ...], effort: int) -> bool:
    try:
        return solution(conditions, effort) is None
    except LimitError:
        return False


def solution(conditions: tuple[Condition, ...], effort: int) -> Sizes | None:
    """Sizes that meet the conditions, or None if there are none. LimitError if undecided."""
    try:
        return satisfy(conditions, Budget(min(effort, QUICK)))
    except LimitError:
        if effort <= QUICK:
            raise
    if sizes := guess(conditions, effort // 32):
        return sizes
    if all(map(is_linear, conditions)):
        return satisfy(conditions, Budget(effort))
    for rename in (True, False):
        with suppress(LimitError):
            return satisfy(conditions, Budget(effort // 8), rename=rename)
    with suppress(LimitError, ArithmeticError):
        rewritten = tuple(map(factored, conditions))
        # These can be defined where the given ones are not, so their solutions do not count.
        if rewritten != conditions and satisfy(rewritten, Budget(effort // 8)) is None:
            return None
    return satisfy(conditions, Budget(effort // 2))


@cached
def factored(formula: Any) -> Any:
    """A formula with equations split by their factors, and with common factors cancelled.

    It has the same value wherever the original is defined.
    """
    formula = map_operands(formula, factored)
    kind = type(formula)
    if kind in (nodes.Zero, nodes.NonZero) and _is_nonlinear(formula.operand):
        from shapesym.dims.sympy_bridge import factor

        zero = normal_form.disjoin(map(normal_form.is_zero, factor(formula.operand)))
        return zero if kind is nodes.Zero else normal_form.negate(zero)
    if kind in (nodes.FloorDiv, nodes.Mod) and _is_nonlinear(formula.divisor):
        from shapesym.dims.sympy_bridge import cancel

        dividend, divisor = cancel(formula.dividend, formula.divisor)
        if kind is nodes.FloorDiv:
            return floor_divide(dividend, divisor)
        return multiply(floor_divide(formula.divisor, divisor), remainder(dividend, divisor))
    return formula


def _is_nonlinear(dim: object) -> bool:
    return type(dim) is Sum and type(dim.terms[0][0]) is Product
