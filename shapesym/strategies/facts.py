"""Strategies for bindings of symbols, and for facts together with bindings that meet them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from hypothesis import strategies as st

from shapesym.dims import TRUE, Condition, ConditionLike, Known, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import is_non_negative, is_zero
from shapesym.dims.parsing import conditions_in, known_condition, signed_names
from shapesym.dims.traversal import value_at
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.facts.prover import find_sizes
from shapesym.strategies.arguments import (
    DEFAULT_SYMBOLS,
    Symbols,
    as_symbols,
    check_bound,
    check_range,
)
from shapesym.strategies.formulas import conditions, dims

Assumptions = ConditionLike | Iterable[ConditionLike]


class SatisfiableFacts(NamedTuple):
    """Conditions, and a value for each symbol at which all of them are true."""

    conditions: tuple[Condition, ...]
    bindings: dict[str, int]

    def facts(self) -> Facts:
        """A new `Facts` that assumes the conditions."""
        return Facts(self.conditions)


def as_conditions(assume: Assumptions, symbols: Iterable[Symbol]) -> tuple[Condition, ...]:
    """Assumptions, in which a plain name is signed if it is so in `symbols` or in one of them."""
    sources = conditions_in(assume)
    signed = signed_names([*symbols, *sources])
    return tuple(known_condition(source, signed) for source in sources)


def bindings(
    *, symbols: Symbols = DEFAULT_SYMBOLS, max_size: int = 64, assume: Assumptions = ()
) -> st.SearchStrategy[dict[str, int]]:
    """A value for each symbol, by name: at least 0 for a size, of either sign for the others.

    Values pass `max_size` only where `assume` moves them. They shrink towards 0.
    """
    check_bound("max_size", max_size)
    symbols = as_symbols(symbols)
    premises = as_conditions(assume, symbols)
    mentioned = sorted({symbol for p in premises for symbol in p.symbols}, key=sort_key)
    if premises and find_sizes(premises) is None:
        raise InputError(f"found no sizes that meet `{'` and `'.join(map(str, premises))}`")

    def meeting(sizes: dict[str, int]) -> dict[str, int]:
        return sizes | (find_sizes(premises, near={s: sizes[s.name] for s in mentioned}) or {})

    def between(is_size: bool, bound: int) -> st.SearchStrategy[int]:
        return st.integers(0 if is_size else -bound, bound)

    # Most mistakes show at 0, 1 or 2, so half of the values are that small.
    entries = {
        symbol.name: between(symbol.is_size, min(max_size, 2)) | between(symbol.is_size, max_size)
        for symbol in (*symbols, *mentioned)
    }
    ordered = st.tuples(*entries.values()).map(lambda drawn: dict(zip(entries, drawn, strict=True)))
    return ordered.map(meeting)


def satisfiable_facts(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    min_conditions: int = 0,
    max_conditions: int = 3,
    max_depth: int = 1,
    max_size: int = 64,
    linear: bool = False,
) -> st.SearchStrategy[SatisfiableFacts]:
    """Bounds, equalities, residues and other conditions, with bindings that meet them all.

    The conditions are fitted to the bindings by evaluation, without the prover.
    Examples shrink towards fewer and shorter conditions, and sizes of 0.
    """
    check_range("conditions", min_conditions, max_conditions)
    symbols = as_symbols(symbols)
    points = bindings(symbols=symbols, max_size=max_size)
    sides = dims(symbols=symbols, max_depth=max_depth, linear=linear)
    claims = conditions(symbols=symbols, max_depth=max_depth, linear=linear)

    @st.composite
    def true_at(draw: st.DrawFn, sizes: dict[str, int]) -> Condition:
        def offset(dim: Known) -> Known:
            return dim - value_at(dim, sizes)

        with suppress(ArithmeticError):
            match draw(st.sampled_from(("bound", "equality", "residue", "any"))):
                case "bound":
                    distance = offset(draw(sides)) * draw(st.sampled_from((1, -1)))
                    return is_non_negative(distance + draw(st.integers(0, 4)))
                case "equality":
                    return is_zero(offset(draw(sides) - draw(sides)))
                case "residue":
                    return is_zero(offset(draw(sides) % draw(st.integers(2, 8))))
            claim = draw(claims)
            return claim if value_at(claim, sizes) else ~claim
        return TRUE

    @st.composite
    def solved(draw: st.DrawFn) -> SatisfiableFacts:
        sizes = draw(points)
        telling = true_at(sizes).filter(lambda claim: claim is not TRUE)
        drawn = draw(st.lists(telling, min_size=min_conditions, max_size=max_conditions))
        return SatisfiableFacts(tuple(drawn), sizes)

    return solved()


st.register_type_strategy(Facts, satisfiable_facts().map(SatisfiableFacts.facts))
