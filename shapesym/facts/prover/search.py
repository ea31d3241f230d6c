"""The search for sizes that meet conditions. Where it ends without any, there are none.

The linear part of a problem is solved first. Only a choice or a product that this solution
gets wrong is looked at, so what does not matter is never split.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shapesym.dims.nodes import Condition
from shapesym.errors import LimitError
from shapesym.facts.prover import nonlinear, omega
from shapesym.facts.prover.algebra import exact_value
from shapesym.facts.prover.budget import MAX_BITS, Budget
from shapesym.facts.prover.problem import Problem, holds_at


def satisfy(
    conditions: Sequence[Condition], budget: Budget, origin: dict[str, int] | None = None
) -> dict[str, int] | None:
    """Sizes at which all conditions are true, or None if there are none.

    They tend to lie near the origin. Raises LimitError if the budget runs out first.
    """
    symbols = [symbol for condition in conditions for symbol in condition.symbols]
    root = Problem(budget, origin or {symbol.name: 0 for symbol in symbols})
    for condition in conditions:
        root.assume(condition)
    stack: list[Iterator[Problem]] = [iter((root,))]
    while stack:
        problem = next(stack[-1], None)
        if problem is None:
            stack.pop()
        elif model := omega.solve(problem.equations, problem.rows + problem.lemmas, budget):
            if max(map(abs, model.values())).bit_length() > MAX_BITS:
                raise LimitError(f"a size has more than {MAX_BITS} bits")
            if (position := problem.broken_choice(model)) is not None:
                choice = problem.choices.pop(position)
            elif wrong := nonlinear.wrong_products(problem, model):
                sizes = problem.sizes({m: exact_value(m, model) for m in model})
                in_range = all(sizes[s.name] >= 0 for s in symbols if s.is_size)
                if in_range and holds_at(conditions, sizes):
                    return sizes
                choice = nonlinear.refine(problem, model, wrong)
            else:
                return problem.sizes({m: exact_value(m, model) for m in model})
            stack.append(map(problem.branch, choice))
    return None
