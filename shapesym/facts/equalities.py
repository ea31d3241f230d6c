"""Turning an equality into a rewrite, so that equal dims become one dim."""

from __future__ import annotations

from collections.abc import Callable

from shapesym.dims import Expr, Known, Symbol
from shapesym.dims.polynomial import terms_of
from shapesym.facts.symbols import FRESH, Rank


def solve(zero: Expr, rank: Callable[[Symbol], Rank]) -> tuple[Expr, Known] | None:
    """Solve `zero == 0` for the term that is best got rid of; None if that helps with none."""
    terms, _ = terms_of(zero)
    worst_kind = max(rank(symbol)[0] for symbol in zero.symbols)

    def is_worst_kind(dim: Known) -> bool:
        return isinstance(dim, Expr) and any(rank(s)[0] == worst_kind for s in dim.symbols)

    options: list[tuple[tuple[int, bool, int, int, str], Expr, Known]] = []
    for monomial, coefficient in terms:
        rest = coefficient * monomial - zero
        if not is_worst_kind(monomial):
            continue
        if isinstance(monomial, Symbol):
            if isinstance(rest, Expr) and monomial in rest.symbols:
                continue
            if abs(coefficient) == 1 or not is_worst_kind(rest):
                # `total = past + seq` reads better than `past = total - seq`.
                alone = sum((c > 0) == (coefficient > 0) for _, c in terms) == 1
                preference = (1, alone or worst_kind >= FRESH, *rank(monomial))
                options.append((preference, monomial, rest // coefficient))
        elif abs(coefficient) == 1:
            rest *= coefficient
            if isinstance(rest, int) or rest.size < monomial.size or not is_worst_kind(rest):
                options.append(((0, False, 0, monomial.size, ""), monomial, rest))
    return max(options, key=lambda option: option[0])[1:] if options else None
