"""Strategies for dims and conditions, as text and in normal form."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from hypothesis import strategies as st

from shapesym.dims import UNKNOWN, Condition, Expr, Known, Symbol, Unknown
from shapesym.dims.parsing import formula, known_condition
from shapesym.errors import InputError, LimitError
from shapesym.strategies.arguments import DEFAULT_SYMBOLS, Symbols, as_symbols, check_bound
from shapesym.strategies.grammar import MAX_DEPTH, OPERATORS, Grammar, Piece


@st.composite
def _pieces(draw: st.DrawFn, grammar: Grammar, is_condition: bool, depth: int) -> Piece:
    # Each operand is a draw of its own, so that shrinking can put it in its parent's place.
    return grammar.expand(
        is_condition,
        depth,
        pick=lambda options: options[draw(st.integers(0, len(options) - 1))],
        operand=lambda *which: draw(_pieces(grammar, *which)),
    )


def _is_readable(text: str) -> bool:
    try:
        formula(text)
    except (InputError, LimitError):  # such as `n // (m - m)`
        return False
    return True


def _texts(grammar: Grammar, is_condition: bool, max_depth: int) -> st.SearchStrategy[str]:
    check_bound("max_depth", max_depth, most=MAX_DEPTH)
    return _pieces(grammar, is_condition, max_depth).map(format).filter(_is_readable)


def dim_texts(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    max_depth: int = 3,
    max_constant: int = 8,
    operators: Iterable[str] = OPERATORS,
    linear: bool = False,
) -> st.SearchStrategy[str]:
    """Dims as someone might write them, such as `(2 * n + 0) // 2`, with nothing simplified.

    Constants, numerators and divisors take either sign. With `linear`, every divisor and one side
    of every product is a constant. A dim may have no value at some sizes, unless it is linear and
    has no `broadcast`. Examples shrink towards fewer operators, the first symbol, and 0.
    """
    return _texts(Grammar(symbols, max_constant, operators, linear), False, max_depth)


def condition_texts(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    max_depth: int = 2,
    max_constant: int = 8,
    operators: Iterable[str] = OPERATORS,
    linear: bool = False,
) -> st.SearchStrategy[str]:
    """Comparisons of `dim_texts` under `and`, `or` and `not`. They shrink towards one `==`."""
    return _texts(Grammar(symbols, max_constant, operators, linear), True, max_depth)


def dims(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    max_depth: int = 3,
    max_constant: int = 8,
    operators: Iterable[str] = OPERATORS,
    linear: bool = False,
) -> st.SearchStrategy[Known]:
    """`dim_texts` in normal form: each an `int` or an `Expr`. They shrink as their texts do."""
    texts = _texts(Grammar(symbols, max_constant, operators, linear), False, max_depth)
    return cast(st.SearchStrategy[Known], texts.map(formula))


def conditions(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    max_depth: int = 2,
    max_constant: int = 8,
    operators: Iterable[str] = OPERATORS,
    linear: bool = False,
) -> st.SearchStrategy[Condition]:
    """`condition_texts` in normal form. They shrink as their texts do."""
    texts = _texts(Grammar(symbols, max_constant, operators, linear), True, max_depth)
    return texts.map(known_condition)


st.register_type_strategy(Symbol, st.sampled_from(as_symbols(DEFAULT_SYMBOLS)))
st.register_type_strategy(Expr, dims().filter(lambda drawn: isinstance(drawn, Expr)))
st.register_type_strategy(Condition, conditions())
st.register_type_strategy(Unknown, st.just(UNKNOWN))
