"""The questions that the prover answers, each by its cheapest means first."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from shapesym.caching import cached
from shapesym.dims import nodes, normal_form
from shapesym.dims.nodes import FALSE, TRUE, Condition, FloorDiv, Formula, Mod, Product, Sum
from shapesym.dims.normal_form import floor_divide, negate, remainder
from shapesym.dims.polynomial import multiply
from shapesym.dims.traversal import map_operands, subformulas
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.encoding import Sizes, holds_at
from shapesym.facts.prover.samples import groups_of, guess, holds_at_a_sample, round_sizes, shrink
from shapesym.facts.prover.search import satisfy
from shapesym.limits import QUICK, THOROUGH

_FEW_PREMISES = 6


def entails(premises: tuple[Condition, ...], claim: Condition, effort: int = QUICK) -> bool:
    """True only if the claim is proved wherever it and the premises have a value.

    Premises that no symbol links to the claim are ignored, unless the claim is `FALSE`.
    """
    if claim is TRUE or claim in premises or FALSE in premises:
        return True
    if claim is FALSE:
        if round_sizes(premises):
            return False
        return any(_is_impossible(group.conditions, effort) for group in groups_of(premises))
    groups = [g for g in groups_of(premises) if not g.symbols.isdisjoint(claim.symbols)]
    try:
        denial = negate(claim)
    except LimitError:
        return False
    # Samples pay for themselves over the many quick questions about the same premises.
    if effort <= QUICK and holds_at_a_sample(denial, groups):
        return False
    linked = [premise for group in groups for premise in group.conditions]
    if len(linked) > _FEW_PREMISES:
        direct = [premise for premise in linked if premise.symbols <= claim.symbols]
        if len(direct) < len(linked) and _is_impossible((denial, *direct), min(effort, QUICK) // 2):
            return True
    return _is_impossible((denial, *linked), effort)


def find_sizes(conditions: tuple[Condition, ...], effort: int = THOROUGH) -> Sizes | None:
    """Small values, by the name of each symbol, at which all the conditions are true."""
    sizes: Sizes = {}
    for group in groups_of(conditions):
        try:
            found = _solve(group.conditions, effort)
        except LimitError:
            return None
        if found is None:
            return None
        sizes |= shrink(group.conditions, found, effort // 8)
    return dict(sorted(sizes.items())) if holds_at(conditions, sizes) else None


def _is_impossible(conditions: tuple[Condition, ...], effort: int) -> bool:
    try:
        return _solve(conditions, effort) is None
    except LimitError:
        return False


def _solve(conditions: tuple[Condition, ...], effort: int) -> Sizes | None:
    """Sizes that meet the conditions, or None if there are none. LimitError if undecided."""
    try:
        return satisfy(conditions, Budget(min(effort, QUICK)))
    except LimitError:
        if effort <= QUICK:
            raise
    if sizes := guess(conditions, effort // 32):
        return sizes
    if not any(_multiplies(node) for c in conditions for node in subformulas(c)):
        return satisfy(conditions, Budget(effort))
    for rename in (True, False):
        with suppress(LimitError):
            return satisfy(conditions, Budget(effort // 8), rename=rename)
    with suppress(LimitError, ArithmeticError):
        rewritten = tuple(map(factored, conditions))
        # These can have a value where the given ones have none, so their solutions do not count.
        if rewritten != conditions and satisfy(rewritten, Budget(effort // 8)) is None:
            return None
    return satisfy(conditions, Budget(effort // 2))


def _multiplies(node: Formula) -> bool:
    return type(node) is Product or (
        type(node) in (FloorDiv, Mod) and type(node.args[1]) is not int
    )


@cached
def factored(formula: Any) -> Any:
    """A formula with equations split by their factors, and with common factors cancelled.

    It has the same value wherever the original has one.
    """
    formula = map_operands(formula, factored)
    kind = type(formula)
    if kind in (nodes.Zero, nodes.NonZero) and _is_nonlinear(formula.args[0]):
        from shapesym.dims.sympy_bridge import factor

        zero = normal_form.disjoin(map(normal_form.is_zero, factor(formula.args[0])))
        return zero if kind is nodes.Zero else normal_form.negate(zero)
    if kind in (nodes.FloorDiv, nodes.Mod) and _is_nonlinear(formula.args[1]):
        from shapesym.dims.sympy_bridge import cancel

        dividend, divisor = cancel(*formula.args)
        if kind is nodes.FloorDiv:
            return floor_divide(dividend, divisor)
        return multiply(floor_divide(formula.args[1], divisor), remainder(dividend, divisor))
    return formula


def _is_nonlinear(dim: object) -> bool:
    return type(dim) is Sum and type(dim.terms[0][0]) is Product
