"""The search for sizes that meet conditions. Where it ends without any, there are none.

The linear part of a problem is solved first. Only a choice or a product that this solution
gets wrong is looked at, so what does not matter is never split.

To prove `min(n, 4) // 2 <= 2`, its denial is encoded with `v` for the minimum and `q` for the
quotient: `v <= n`, `v <= 4`, `0 <= v - 2*q <= 1` and `q >= 3`, with the choice `v == n or v == 4`
left open. The inequalities have no solution, so the choice is never split.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import repeat

from shapesym.dims.nodes import Condition, NonZero
from shapesym.dims.traversal import holds_at
from shapesym.facts.prover import nonlinear, omega
from shapesym.facts.prover.budget import Budget, check_magnitude
from shapesym.facts.prover.encoding import Problem, Sizes, assume, branch
from shapesym.facts.prover.polynomials import exact_value


def satisfy(conditions: Sequence[Condition], budget: Budget, rename: bool = True) -> Sizes | None:
    """Sizes at which all conditions are true, or None if there are none.

    `rename` makes divisors and remainders variables, which shortens most proofs but not all.
    Raises LimitError if the budget runs out first.
    """
    symbols = [symbol for condition in conditions for symbol in condition.symbols]
    root = Problem(budget, {symbol.name: 0 for symbol in symbols})
    stack: list[Iterator[Problem]] = [iter((root,))]
    for position, condition in enumerate(conditions):
        assume(root, condition)
        if position == 0 and type(condition) is NonZero:  # a denied equation is sure to matter
            stack = [map(branch, repeat(root), root.choices.pop())]
    while stack:
        problem = next(stack[-1], None)
        if problem is None:
            stack.pop()
            continue
        model = omega.solve(problem.equations, problem.inequalities + problem.lemmas, budget)
        if model is None:
            continue
        check_magnitude(model.values())
        if (broken := problem.broken_choice(model)) is not None:
            choice = problem.choices.pop(broken)
        else:
            exact = {monomial: exact_value(monomial, model) for monomial in model}
            sizes = problem.sizes(exact)
            if exact == model or not (wrong := nonlinear.wrong_products(problem, model)):
                return sizes
            budget.spend(sum(map(int.bit_length, model)) // 32)
            in_range = all(sizes[symbol.name] >= 0 for symbol in symbols if symbol.is_size)
            in_range &= all(sizes[symbol.name] in (0, 1) for symbol in symbols if symbol.is_flag)
            if in_range and holds_at(conditions, sizes):
                return sizes
            choice = nonlinear.refine(problem, model, wrong, rename)
        stack.append(map(branch, repeat(problem), choice))
    return None
