"""The grammar of random formulas, as text that no normal form has touched."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from string import Formatter
from typing import Any, Final, NamedTuple, cast

from hypothesis import strategies as st

from shapesym.caching import cached
from shapesym.dims import UNKNOWN, Condition, Expr, Known, Symbol, Unknown
from shapesym.dims.parsing import formula, known_condition
from shapesym.errors import InputError, LimitError
from shapesym.strategies.arguments import DEFAULT_SYMBOLS, Symbols, as_symbols, check_bound
from shapesym.text import suggestion

OPERATORS: Final = ("+", "-", "*", "//", "%", "min", "max", "broadcast", "if")
MAX_DEPTH: Final = 12

# How tightly each kind of text binds, loosest first.
_LEVELS: Final = ("if", "or", "and", "not", "comparison", "sum", "product", "sign", "atom")


class Piece(NamedTuple):
    """A text that brackets itself where it is formatted into a place that binds tighter."""

    text: str
    level: str = "atom"

    def __format__(self, place: str) -> str:
        is_loose = place and _LEVELS.index(self.level) < _LEVELS.index(place)
        return f"({self.text})" if is_loose else self.text


class _Form(NamedTuple):
    """In a template, `x` and `y` are dims, `p` and `q` conditions, and `s` is a symbol.

    `i` is any constant, `d` one that is not 0, and `c` one that is at least 2.
    """

    template: str
    level: str = "atom"
    operators: str = ""
    is_linear: bool = True


@cached
def _holes(template: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for _, name, _, _ in Formatter().parse(template) if name))


# Examples shrink towards the start of each table.
_LEAVES = (_Form("{s}"), _Form("{i}"), _Form("{s}"))
_DIMS = (
    _Form("{x:sum} + {y:product}", "sum", "+"),
    _Form("{x:sum} - {y:product}", "sum", "-"),
    _Form("{d} * {x:sign}", "product", "*"),
    _Form("{x:product} // {d}", "product", "//"),
    _Form("{x:product} % {d}", "product", "%"),
    _Form("-{x:atom}", "sign", "-"),
    _Form("{x:product} * {y:sign}", "product", "*", is_linear=False),
    _Form("{x:product} // {y:sign}", "product", "//", is_linear=False),
    _Form("{x:product} % {y:sign}", "product", "%", is_linear=False),
    _Form("min({x}, {y})", operators="min"),
    _Form("max({x}, {y})", operators="max"),
    _Form("broadcast({x}, {y})", operators="broadcast"),
    _Form("{x:or} if {p} else {y}", "if", "if"),
    # What shapes are made of and simplifiers look for, which chance alone would seldom write.
    _Form("{x:product} // {c} * {c}", "product", "// *"),
    _Form("({x:sum} + {i}) // {c}", "product", "+ //"),
    _Form("({c} * {x:sign} + {y:product}) // {c}", "product", "* + //"),
    _Form("{x:sum} - {x:product} % {c}", "sum", "- %"),
    _Form("{x:product} * {y:sign} // {y:sign}", "product", "* //", is_linear=False),
    _Form("{x:product} // {y:sign} * {y:sign}", "product", "// *", is_linear=False),
)
_COMPARISONS = (
    *[_Form(f"{{x:sum}} {sign} {{y:sum}}", "comparison") for sign in ("==", "!=", "<", "<=")],
    *[_Form(f"{{x:sum}} {sign} {{y:sum}}", "comparison") for sign in (">", ">=")],
    _Form("{x:product} % {c} == 0", "comparison", "%"),
    _Form("{i} <= {x:sum} < {y:sum}", "comparison"),
)
_CONNECTIVES = (
    _Form("{p:and} and {q:not}", "and"),
    _Form("{p:or} or {q:and}", "or"),
    _Form("not {p:comparison}", "not"),
)


class Grammar:
    """The formulas within some bounds. Whoever expands it makes the choices."""

    def __init__(
        self,
        symbols: Symbols,
        max_constant: int,
        operators: Iterable[str] = OPERATORS,
        linear: bool = False,
    ) -> None:
        check_bound("max_constant", max_constant, 2)
        allowed = set(operators.split() if isinstance(operators, str) else operators)
        for stranger in sorted(allowed - set(OPERATORS)):
            hint = suggestion(stranger, OPERATORS)
            raise InputError(f"{stranger!r} is not one of the operators {OPERATORS}{hint}")

        def usable(forms: Sequence[_Form]) -> tuple[_Form, ...]:
            fitting = (form for form in forms if allowed.issuperset(form.operators.split()))
            return tuple(form for form in fitting if form.is_linear or not linear)

        self._symbols = tuple(map(str, as_symbols(symbols)))
        self._max_constant = max_constant
        self._dims = _LEAVES + usable(_DIMS)
        self._comparisons = usable(_COMPARISONS)

    def expand(
        self,
        is_condition: bool,
        depth: int,
        pick: Callable[[Sequence[Any]], Any],
        operand: Callable[[bool, int], Piece],
    ) -> Piece:
        """One formula. `pick` chooses an option, and `operand` expands a level further down."""
        if is_condition:
            form = pick(self._comparisons + _CONNECTIVES if depth else self._comparisons)
        else:
            form = pick(self._dims if depth else _LEAVES)
        filling: dict[str, Any] = {}
        for hole in _holes(form.template):
            if hole in "xy":
                filling[hole] = operand(False, depth if is_condition else depth - 1)
            elif hole in "pq":
                filling[hole] = operand(True, depth - 1)
            else:
                filling[hole] = pick(self._symbols) if hole == "s" else self._constant(hole, pick)
        return Piece(form.template.format_map(filling), form.level)

    def _constant(self, hole: str, pick: Callable[[Sequence[int]], int]) -> int:
        magnitude = pick(range("idc".index(hole), self._max_constant + 1))
        return magnitude if hole == "c" else magnitude * pick((1, 1, 1, -1))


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
