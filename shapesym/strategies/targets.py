"""Building a formula as it is written, operator by operator, in another library's classes."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import Any, Final

from shapesym.caching import cached
from shapesym.dims import Symbol, dim
from shapesym.dims.broadcasting import broadcast_dims
from shapesym.dims.parsing import formula
from shapesym.errors import InputError
from shapesym.text import suggestion

Sizes = Mapping[str, int]
Evaluator = Callable[[Sizes], Any]

ARITHMETIC: Final[dict[type, str]] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
}  # fmt: skip
COMPARISONS: Final[dict[type, str]] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_NAMES: Final = {**ARITHMETIC, **COMPARISONS, ast.And: "and", ast.Or: "or"}
_ALL_OPERATORS: Final = (*_NAMES.values(), "not", "if", "neg", "abs", "min", "max", "broadcast")

# Python cannot parse a quoted name, and would change some letters of a non-ASCII one.
_NOT_PYTHON = re.compile(r"`[^`]*`|\b\w*[^\W\x00-\x7f]\w*")


def as_operators(names: Iterable[str]) -> frozenset[str]:
    """Operators from a string such as `"+ min"`, or from their names."""
    found = frozenset(names.split() if isinstance(names, str) else names)
    if strangers := sorted(found - set(_ALL_OPERATORS), key=str):
        hint = suggestion(str(strangers[0]), _ALL_OPERATORS)
        known = " ".join(_ALL_OPERATORS)
        raise InputError(f"{strangers[0]!r} is not one of the operators `{known}`{hint}")
    return found


def syntax_tree(text: str) -> ast.expr:
    """Python's tree of a formula. A `Name` keeps its quotes, so `ast.unparse` gives them back."""
    prefix = "_" * (text.count("_") + 1)  # in no name of the formula
    names: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        alias = f"{prefix}{len(names)}"
        names[alias] = match[0]
        return f" {alias} "

    tree = ast.parse(_NOT_PYTHON.sub(stand_in, text).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return tree


def leaf(node: ast.expr) -> int | Symbol | None:
    """The constant or the symbol that a node spells, or None if it is an operation."""
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
        case ast.Name() | ast.Subscript() | ast.Call(ast.Name("signed")):
            found = dim(node.id if isinstance(node, ast.Name) else ast.unparse(node))
            return found if isinstance(found, Symbol) else None
    return None


class _MissingOperator(InputError):
    """A formula uses an operator that the target's table lacks."""


class Target:
    """How to build formulas in another library: a function for each operator that it has.

    `symbol(name)` and `constant(number)` make the leaves. `evaluate(expression, sizes)` gives the
    value of a built expression; only results that shapesym cannot read need it.

    The functions must mean what Python's operators do, so `//` rounds down. `not`, `neg` and `abs`
    take one operand, `if` takes `(test, then, otherwise)`, and all others take two.
    """

    def __init__(
        self,
        operators: Mapping[str, Callable[..., Any]],
        *,
        symbol: Callable[[str], Any],
        constant: Callable[[int], Any] = int,
        evaluate: Callable[[Any, Sizes], int] | None = None,
    ) -> None:
        if not isinstance(operators, Mapping):
            raise TypeError(f"operators must map names to functions, not {operators!r}")
        as_operators(operators)
        functions = {**operators, "symbol": symbol, "constant": constant}
        if evaluate is not None:
            functions["evaluate"] = evaluate
        for name, function in functions.items():
            if not callable(function):
                raise TypeError(f"`{name}` needs a function, not {function!r}")
        self.operators = dict(operators)
        self.symbol, self.constant, self.evaluate = symbol, constant, evaluate

    def build(self, text: str) -> Any:
        """The formula with nothing simplified: `n // 2 // 3` calls the function for `//` twice.

        `symbol` is called once for each name. Without `neg`, `-x` is built as `0 - x`.
        """
        if not isinstance(text, str):
            raise TypeError(f"expected a formula as a string, not {text!r}")
        formula(text)  # words the error if it is none
        if "?" in _NOT_PYTHON.sub("", text):
            raise InputError(f"cannot build `{text}`, which has an unknown")
        return self._build(syntax_tree(text), {})

    def check_operators(self, text: str) -> None:
        """Raise InputError if the table lacks an operator of the formula. Nothing is built."""
        Target(dict.fromkeys(self.operators, lambda *operands: None), symbol=str).build(text)

    def _build(self, node: ast.expr, symbols: dict[str, Any]) -> Any:
        def build(*nodes: ast.expr) -> list[Any]:
            return [self._build(part, symbols) for part in nodes]

        def apply(name: str, *operands: Any) -> Any:
            if name not in self.operators:
                raise _MissingOperator(f"the target has no `{name}` for `{ast.unparse(node)}`")
            return self.operators[name](*operands)

        match leaf(node):
            case int(number):
                return self.constant(number)
            case Symbol(name=name):
                if name not in symbols:
                    symbols[name] = self.symbol(name)
                return symbols[name]
        match node:
            case ast.BinOp(left, op, right) if type(op) in _NAMES:
                return apply(_NAMES[type(op)], *build(left, right))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._build(operand, symbols)
            case ast.UnaryOp(ast.USub(), operand):
                if "neg" in self.operators:
                    return apply("neg", *build(operand))
                return apply("-", self.constant(0), *build(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return apply("not", *build(operand))
            case ast.BoolOp(connective, parts):
                return reduce(partial(apply, _NAMES[type(connective)]), build(*parts))
            case ast.Compare(left, relations, others):
                pairs = zip(relations, pairwise(build(left, *others)), strict=True)
                links = [apply(_NAMES[type(relation)], *sides) for relation, sides in pairs]
                return reduce(partial(apply, "and"), links)
            case ast.IfExp(test, then, otherwise):
                return apply("if", *build(test, then, otherwise))
            case ast.Call(ast.Name(name), [operand]):
                return apply(name, *build(operand))
            case ast.Call(ast.Name(name), operands):
                return reduce(partial(apply, name), build(*operands))
        raise _MissingOperator(f"a target has no operator for `{ast.unparse(node)}`")


def _pointwise(function: Callable[[Any, Any], Any]) -> Callable[..., Evaluator]:
    return lambda a, b: lambda sizes: function(a(sizes), b(sizes))


_STRICT: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge, "min": min, "max": max,
    "broadcast": lambda a, b: broadcast_dims((a, b)),
}  # fmt: skip

# Evaluation is one more target, whose expressions are functions of the sizes. As in Python, an
# operand that `if`, `and` or `or` skips may be undefined.
_PYTHON: Final = Target(
    {
        **{name: _pointwise(function) for name, function in _STRICT.items()},
        "abs": lambda a: lambda sizes: abs(a(sizes)),
        "not": lambda a: lambda sizes: not a(sizes),
        "and": lambda a, b: lambda sizes: a(sizes) and b(sizes),
        "or": lambda a, b: lambda sizes: a(sizes) or b(sizes),
        "if": lambda test, a, b: lambda sizes: a(sizes) if test(sizes) else b(sizes),
    },
    symbol=operator.itemgetter,
    constant=lambda number: lambda sizes: number,
)


@cached
def python_evaluator(text: str) -> Evaluator | None:
    """Python's value of a readable formula, or None if it uses more than a target can have."""
    try:
        evaluator: Evaluator = _PYTHON._build(syntax_tree(text), {})
    except _MissingOperator:
        return None
    return evaluator
