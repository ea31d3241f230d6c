"""The grammar of random formulas, as text that no normal form has touched."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from string import Formatter
from typing import Any, Final, NamedTuple

from shapesym.caching import cached
from shapesym.errors import InputError, suggestion
from shapesym.strategies.arguments import Symbols, as_symbols, check_bound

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
