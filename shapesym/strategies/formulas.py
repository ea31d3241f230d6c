"""Random formulas, as strings that no normal form has touched, and in normal form."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from random import Random
from typing import Any, Final, NamedTuple, cast

from hypothesis import assume, strategies as st

from shapesym.dims import UNKNOWN, Condition, Expr, Known, Symbol, Unknown
from shapesym.dims.parsing import formula, known_condition
from shapesym.errors import InputError, LimitError
from shapesym.strategies.arguments import DEFAULT_SYMBOLS, Symbols, as_symbols, check_bound
from shapesym.strategies.targets import ARITHMETIC, COMPARISONS, as_operators

OPERATORS: Final = ("+", "-", "*", "//", "%", "min", "max", "broadcast", "if")
MAX_DEPTH: Final = 12

_OPERATOR = re.compile(r"//|[-+*%,<>]|[=!]=")
_DIMS_IN_EXAMPLE = st.shared(st.builds(count))

Pick = Callable[[Sequence[Any]], Any]

# A formula grows from patterns like the left sides of a simplifier's rules, which chance alone
# would seldom write. A hole that stands twice in a pattern is filled once. The holes:
#
#   x y z   dims                    c   a constant of magnitude 2 or more
#   t u     conditions              d   a non-zero constant, often related to `c`
#   s       a symbol                i   any constant
#
# and the operators below. `f(g(x, c), d)` so gives `n // 2 // 4` or `min(max(k, 5), 4)`.
#
# Examples shrink towards the start of a table. No table lists an entry twice to make it likelier:
# Hypothesis never repeats its choices, but would repeat a formula that two choices give.
_ANY = ("+", "-", "*", "//", "%", "min", "max")
_SCALING = ("*", "//", "%")
_OPERATOR_HOLES: Final[dict[str, tuple[str, ...]]] = {
    "f": _ANY,
    "g": _ANY,
    "p": _SCALING,
    "q": _SCALING,
    "div": ("//", "%"),
    "add": ("+", "-"),
    "affine": ("+", "-", "*"),
    "extreme": ("min", "max"),
    "broadcast": ("broadcast",),
    "compare": tuple(COMPARISONS.values()),
}
_LEAVES = ("s", "i")
_DIMS = (
    "f(x, y)",
    "f(x, d)",
    "d * x",
    "-x",
    "broadcast(x, y)",
    "x if t else y",
    # Nested operators with related constants.
    "f(g(x, c), d)",
    "p(q(x, c), d)",
    "p(q(x, c), c)",
    "div(p(x, c), d)",
    "div(affine(p(x, c), d), c)",
    "div(affine(div(x, c), d), c)",
    "p(q(div(x, c), d), c)",
    "div(add(c * x, y), d)",
    "p(div(add(x, d), c), c)",
    # Repeated operands.
    "f(g(x, y), y)",
    "f(x, g(x, c))",
    "p(q(x, y), z)",
    "f(g(x, z), g(y, z))",
    "f(p(x, c), p(y, d))",
    "f(p(x, c), q(x, d))",
    "div(c * x, d * x)",
    "div(add(x * y, z), y)",
    "add(p(div(x, c), c), q(x, d))",
    "f(extreme(x, y), g(x, c))",
    "broadcast(f(x, d), x)",
    "f(x, c) if compare(x, d) else y",
)
_COMPARISONS = (
    "compare(x, y)",
    "compare(x, i)",
    "compare(add(x, d), y)",
    "compare(p(x, c), d)",
    "compare(p(x, c), p(y, d))",
    "x % c == 0",
    "i <= x < y",
)
_CONNECTIVES = ("t and u", "t or u", "not t", "t and (u or not t)")
_LOGIC: Final = frozenset((*COMPARISONS.values(), "and", "or", "not"))

_SYNTAX: Final = {
    **ARITHMETIC, **COMPARISONS,
    ast.USub: "-", ast.IfExp: "if", ast.And: "and", ast.Or: "or", ast.Not: "not",
}  # fmt: skip
_NODES: Final = {name: kind for kind, name in (ARITHMETIC | COMPARISONS).items()}
_OPERAND_HOLES: Final = ("c", "d", "i", "s", "t", "u", "x", "y", "z")


class _Pattern(NamedTuple):
    tree: ast.expr
    operators: dict[str, tuple[str, ...]]  # the choices for each operator hole
    operands: tuple[str, ...]


def _patterns(table: Iterable[str], allowed: frozenset[str], linear: bool) -> tuple[_Pattern, ...]:
    """Those of a table's patterns that can be filled within the bounds."""
    found = (_pattern(ast.parse(text, mode="eval").body, allowed, linear) for text in table)
    return tuple(pattern for pattern in found if pattern is not None)


def _pattern(tree: ast.expr, allowed: frozenset[str], linear: bool) -> _Pattern | None:
    def is_constant(node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in ("c", "d")

    operators: dict[str, tuple[str, ...]] = {}
    names = set()
    for node in ast.walk(tree):
        if type(node) in _SYNTAX and _SYNTAX[type(node)] not in allowed:
            return None
        match node:
            case ast.Name(name):
                names.add(name)
            case ast.Compare(ops=[_, _]) if "and" not in allowed:
                return None
            case ast.BinOp(left, _, right) if linear and not any(map(is_constant, (left, right))):
                return None
            case ast.Call(ast.Name(hole), [_, right]):
                usable = allowed - set(_SCALING) if linear and not is_constant(right) else allowed
                choices = operators.get(hole, _OPERATOR_HOLES[hole])
                operators[hole] = tuple(name for name in choices if name in usable)
    if not all(operators.values()):
        return None
    return _Pattern(tree, operators, tuple(hole for hole in _OPERAND_HOLES if hole in names))


def _fill(node: Any, filling: dict[str, Any]) -> Any:
    """A copy of a pattern's tree with its holes filled."""
    match node:
        case list():
            return [_fill(item, filling) for item in node]
        case ast.Name(hole):
            return filling[hole]
        case ast.Call(ast.Name(hole), operands):
            name, (left, right) = filling[hole], _fill(operands, filling)
            if name in COMPARISONS.values():
                return ast.Compare(left, [_NODES[name]()], [right])
            if name in ARITHMETIC.values():
                return ast.BinOp(left, _NODES[name](), right)
            return ast.Call(ast.Name(name), [left, right], [])
        case ast.AST():
            return type(node)(**{key: _fill(part, filling) for key, part in ast.iter_fields(node)})
    return node


class Grammar:
    """The formulas within some bounds. Whoever expands it makes the choices."""

    def __init__(
        self,
        symbols: Symbols,
        max_constant: int = 8,
        operators: Iterable[str] = OPERATORS,
        linear: bool = False,
    ) -> None:
        check_bound("max_constant", max_constant, 2)
        allowed = as_operators(operators)
        if allowed.isdisjoint(_LOGIC):
            allowed |= _LOGIC
        self._symbols = tuple(map(str, as_symbols(symbols)))
        self._max_constant = max_constant
        self._leaves = _patterns(_LEAVES, allowed, linear)
        self._comparisons = _patterns(_COMPARISONS, allowed, linear)
        if not self._comparisons:
            raise InputError("operators has a connective, but no comparison such as `<`")
        self._conditions = self._comparisons + _patterns(_CONNECTIVES, allowed, linear)
        self._dims = self._leaves + _patterns(_DIMS, allowed, linear)

    def expand(
        self, is_condition: bool, depth: int, pick: Pick, operand: Callable[[bool, int], ast.expr]
    ) -> ast.expr:
        """One formula. `pick` chooses an option, and `operand` expands a level further down."""
        pattern: _Pattern
        if is_condition:
            pattern = pick(self._conditions if depth else self._comparisons)
        else:
            pattern = pick(self._dims if depth else self._leaves)
        filling = {hole: pick(choices) for hole, choices in pattern.operators.items()}
        constants: dict[str, int] = {}
        for hole in pattern.operands:
            if hole in "tu":
                filling[hole] = operand(True, depth - 1)
            elif hole in "cdi":
                constants[hole] = self._constant(hole, constants.get("c"), pick)
                filling[hole] = ast.parse(str(constants[hole]), mode="eval").body
            elif hole in "xyz" and self._grows(depth if is_condition else depth - 1, pick):
                filling[hole] = operand(False, depth if is_condition else depth - 1)
            else:
                filling[hole] = ast.Name(pick(self._symbols))
        return cast(ast.expr, _fill(pattern.tree, filling))

    def _grows(self, depth: int, pick: Pick) -> bool:
        """Half of all operands are bare symbols, or formulas would soon be huge."""
        return bool(depth and pick((False, True)))

    def _constant(self, hole: str, c: int | None, pick: Pick) -> int:
        """Two of three are positive: small or large ones, or else any or those related to `c`."""
        magnitudes: Sequence[int] = range({"i": 0, "d": 1, "c": 2}[hole], self._max_constant + 1)
        if c is None:
            middle = (len(magnitudes) + 1) // 2
            kinds = [magnitudes[:middle], magnitudes[middle:] or magnitudes]
        else:
            c = abs(c)
            related = dict.fromkeys((c, c - 1, c + 1, 2 * c, 3 * c, c // 2, c // 3))
            kinds = [magnitudes, [number for number in related if number in magnitudes]]
        kind = pick((*kinds, None))
        return int(-pick(magnitudes) if kind is None else pick(kind))

    def sample(self, rng: Random, is_condition: bool, depth: int) -> str:
        """One formula without Hypothesis, which takes many times as long to draw it."""

        def expand(is_condition: bool, depth: int) -> ast.expr:
            return self.expand(is_condition, depth, rng.choice, expand)

        return ast.unparse(expand(is_condition, depth))


@st.composite
def _trees(draw: st.DrawFn, grammar: Grammar, is_condition: bool, depth: int) -> ast.expr:
    # Each operand is a draw of its own, so that shrinking can put it in its parent's place.
    return grammar.expand(
        is_condition,
        depth,
        pick=lambda options: options[draw(st.integers(0, len(options) - 1))],
        operand=lambda *which: draw(_trees(grammar, *which)),
    )


def is_readable(text: str) -> bool:
    try:
        formula(text)
    except (InputError, LimitError):  # such as `n // (m - m)`
        return False
    return True


def _texts(grammar: Grammar, is_condition: bool, max_depth: int) -> st.SearchStrategy[str]:
    check_bound("max_depth", max_depth, most=MAX_DEPTH)
    return _trees(grammar, is_condition, max_depth).map(ast.unparse).filter(is_readable)


def _collapses(text: str) -> bool:
    """Whether the normal form leaves little of a formula, as it leaves 0 of `6 * n % 2`."""
    written, kept = (len(_OPERATOR.findall(form)) for form in (text, str(formula(text))))
    return kept < min(written, 3)


@st.composite
def _normal_forms(draw: st.DrawFn, texts: st.SearchStrategy[str]) -> Known:
    # Formulas that collapse give the same few dims again and again. A filter would repeat examples
    # too, since Hypothesis varies the attempts that it dropped, so the whole example is rejected.
    # Only its first dim can do that, or an example with many dims would seldom pass.
    text = draw(texts)
    if next(draw(_DIMS_IN_EXAMPLE)) == 0:
        assume(not _collapses(text))
    return cast(Known, formula(text))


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
    of every product is a constant. A dim may be undefined at some sizes, unless it is linear and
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
    """`dim_texts` in normal form: each an `int` or an `Expr`. They shrink as their strings do."""
    texts = _texts(Grammar(symbols, max_constant, operators, linear), False, max_depth)
    return _normal_forms(texts)


def conditions(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    max_depth: int = 2,
    max_constant: int = 8,
    operators: Iterable[str] = OPERATORS,
    linear: bool = False,
) -> st.SearchStrategy[Condition]:
    """`condition_texts` in normal form. They shrink as their strings do."""
    texts = _texts(Grammar(symbols, max_constant, operators, linear), True, max_depth)
    return texts.map(known_condition)


st.register_type_strategy(Symbol, st.sampled_from(as_symbols(DEFAULT_SYMBOLS)))
st.register_type_strategy(Expr, dims().filter(lambda drawn: isinstance(drawn, Expr)))
st.register_type_strategy(Condition, conditions())
st.register_type_strategy(Unknown, st.just(UNKNOWN))
