"""Floats that depend on sizes, as expressions in which each operation rounds to its dtype.

They are written as NumPy computes them: in `ceil(float32(h)*0.7)` the constant and the product
are `float32`. `float(scale[0])` is an element of a float input. They have no normal form, since
float arithmetic is not associative, and `Facts` never looks into one.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor, isfinite, isqrt
from typing import Any, Final, TypeAlias

from shapesym.dims import printing
from shapesym.dims.nodes import FALSE, TRUE, UNKNOWN, Formula, Symbol, Unknown
from shapesym.dims.parsing import dim, known_condition
from shapesym.dims.traversal import value_at
from shapesym.errors import InputError, LimitError
from shapesym.limits import MAX_FLOAT_OPERATIONS

SIGNIFICAND_BITS: Final = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
MAX_EXPONENTS: Final = {"bfloat16": 127, "float16": 15, "float32": 127, "float64": 1023}


@dataclass(frozen=True, slots=True)
class Float:
    """One operation, on floats of its dtype and on constants, which are fractions.

    `op` is one of `+ - * / min max neg sqrt floor ceil round`; or `cast`, of a dim or a float of
    another dtype; or `where`, of a condition and two floats; or `input`, of the symbol that names
    an element of a float input.
    """

    op: str
    dtype: str
    args: tuple[Any, ...]

    def operations(self) -> Iterator[Float]:
        """This operation and all below it."""
        yield self
        for arg in self.args:
            if isinstance(arg, Float):
                yield from arg.operations()

    @property
    def formulas(self) -> list[Formula]:
        """The dims and conditions that it is computed from."""
        return [arg for part in self.operations() for arg in part.args if isinstance(arg, Formula)]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*[formula.symbols for formula in self.formulas])

    @property
    def inputs(self) -> set[Symbol]:
        """Those of its symbols that are not integers."""
        return {part.args[0] for part in self.operations() if part.op == "input"}

    def __str__(self) -> str:
        return to_text(self)


Real: TypeAlias = Float | Fraction | Unknown


def nearest_float(number: float | Fraction, dtype: str | None) -> Fraction | None:
    """A number rounded as IEEE 754 does, to the nearest with ties to even. None if not finite.

    Any dtype that is not in `SIGNIFICAND_BITS` counts as float64.
    """
    if isinstance(number, float) and not isfinite(number):
        return None
    dtype = dtype if dtype is not None and dtype in SIGNIFICAND_BITS else "float64"
    exact, most = Fraction(number), MAX_EXPONENTS[dtype]
    top, bottom = abs(exact.numerator), exact.denominator
    exponent = top.bit_length() - bottom.bit_length()
    if top << max(-exponent, 0) < bottom << max(exponent, 0):
        exponent -= 1
    last_bit = max(exponent, 1 - most) + 1 - SIGNIFICAND_BITS[dtype]  # fixed among the subnormals
    if (top << max(-last_bit, 0)) % (bottom << max(last_bit, 0)):
        unit = Fraction(2) ** last_bit
        exact = round(exact / unit) * unit
    return exact if abs(exact) < 2 << most else None


def computed_float(value: Fraction, dtype: str | None) -> Fraction | Unknown:
    """The float that every runtime gives for an exact result, if they agree on one."""
    if dtype is None or dtype not in SIGNIFICAND_BITS:
        return UNKNOWN
    rounded = nearest_float(value, dtype)
    # Some flush subnormals to zero, and they differ in when they round the half types.
    if rounded is None or 0 < abs(value) * (1 << MAX_EXPONENTS[dtype] - 1) < 1:
        return UNKNOWN
    return rounded if rounded == value or SIGNIFICAND_BITS[dtype] >= 24 else UNKNOWN


def _root(square: Fraction) -> Fraction:
    """The square root, or else a number so near it that both round to the same float."""
    scaled, unit = square.numerator * square.denominator << 128, square.denominator << 64
    root = isqrt(scaled)
    return Fraction(root, unit) if root * root == scaled else Fraction(2 * root + 1, 2 * unit)


_EXACTLY: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
    "neg": operator.neg,
    "sqrt": _root,
    "floor": floor,
    "ceil": ceil,
    "round": round,
    "cast": Fraction,
    "input": Fraction,
}


def operation(op: str, dtype: str | None, *args: Any) -> Real:
    """An operation, folded if its operands are constant. Infinities and NaN are unknown."""
    if op == "where" and args[0] in (TRUE, FALSE):
        chosen: Real = args[1] if args[0] is TRUE else args[2]
        return chosen
    if dtype is None or dtype not in SIGNIFICAND_BITS or any(arg is UNKNOWN for arg in args):
        return UNKNOWN
    if not any(isinstance(arg, (Float, Formula)) for arg in args):
        try:
            return computed_float(Fraction(_EXACTLY[op](*args)), dtype)
        except (ArithmeticError, ValueError):
            return UNKNOWN
    if op == "cast" and isinstance(args[0], Float) and args[0].dtype == dtype:
        return args[0]
    if op != "cast" and any(isinstance(arg, Float) and arg.dtype != dtype for arg in args):
        return UNKNOWN
    made = Float(op, dtype, args)
    return made if sum(1 for _ in made.operations()) <= MAX_FLOAT_OPERATIONS else UNKNOWN


def map_formulas(number: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to the dims and conditions in a float, and fold what becomes constant."""
    if not isinstance(number, Float):
        return change(number) if isinstance(number, Formula) else number
    args = tuple([map_formulas(arg, change) for arg in number.args])
    return number if args == number.args else operation(number.op, number.dtype, *args)


def float_at(number: Float, known: Mapping[str, Any]) -> Fraction | Unknown:
    """A float's value, given its symbols by name; unknown if it needs more, or is not finite."""

    def value(formula: Any) -> Any:
        if not all(symbol.name in known for symbol in formula.symbols):
            return UNKNOWN
        try:
            found = value_at(formula, known)
        except ArithmeticError:
            return UNKNOWN
        return (TRUE if found else FALSE) if isinstance(found, bool) else found

    result: Fraction | Unknown = map_formulas(number, value)
    return result


# Text

_SUM, _PRODUCT, _SIGN, _ATOM = range(4)
_BINDINGS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_ARITIES = {"min": 2, "max": 2, "sqrt": 1, "floor": 1, "ceil": 1, "round": 1, "where": 3}
_CONVERSION = re.compile(r"\b(bfloat16|float16|float32|float64|float)\(")


def constant_text(number: Fraction, dtype: str | None) -> str:
    """The shortest decimal that a dtype reads as this number, or else a fraction."""
    if nearest_float(number, dtype) != number:
        return f"{number.numerator}/{number.denominator}"
    exact = float(number)
    if dtype not in ("float16", "float32") or number.denominator == 1:
        return repr(exact)
    shortened = (float(f"{exact:.{digits}g}") for digits in range(1, 18))
    return repr(next(short for short in shortened if nearest_float(short, dtype) == number))


def to_text(number: Float, write: Callable[[Any], str] = printing.to_text) -> str:
    """A float as `parse` reads it. `write` writes each dim and condition."""

    def text(item: Any, dtype: str, binding: int = _SUM) -> str:
        if isinstance(item, Fraction):
            return constant_text(item, dtype)
        if not isinstance(item, Float):
            return write(item)
        op, dtype, args = item.op, item.dtype, item.args
        if op in _BINDINGS:
            own, sign = _BINDINGS[op], op if op in "*/" else f" {op} "
            written = text(args[0], dtype, own) + sign + text(args[1], dtype, own + 1)
            return written if own >= binding else f"({written})"
        if op == "neg":
            return f"-{text(args[0], dtype, _ATOM)}"
        parts = [text(arg, dtype) for arg in args]
        if op == "where" and not any(isinstance(arg, Float) for arg in args):
            parts[1] = f"{dtype}({parts[1]})"  # nothing else would tell the dtype
        name = {"cast": dtype, "input": "float"}.get(op, op)
        return f"{name}({', '.join(parts)})"

    return text(number, number.dtype)


def _masked(text: str) -> str:
    """ASCII Python of the same length, with letters in place of each quoted name."""
    return re.sub(r"`[^`]*`|[^ -~]", lambda match: "x" * len(match[0]), text)


def is_float_text(text: str) -> bool:
    """Whether a string is meant for `parse`, and is not a dim or condition."""
    return _CONVERSION.search(_masked(text)) is not None


def parse(text: str) -> Real:
    """The float that prints as a string. Raises InputError."""
    text = text.strip()
    masked = _masked(text)

    def read(node: ast.expr, dtype: str | None = None) -> Any:
        span = slice(node.col_offset, node.end_col_offset)
        if conversion := _CONVERSION.search(masked[span]):
            dtype = "float64" if conversion[1] == "float" else conversion[1]
        elif (constant := nearest_float(float(masked[span]), dtype)) is not None:
            return constant
        match node:
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return operation(_OPERATORS[type(op)], dtype, read(left, dtype), read(right, dtype))
            case ast.UnaryOp(ast.USub(), operand):
                return operation("neg", dtype, read(operand, dtype))
            case ast.Call(ast.Name("where"), [test, a, b], []):
                condition = known_condition(source(test))
                return operation("where", dtype, condition, read(a, dtype), read(b, dtype))
            case ast.Call(ast.Name(name), args, []) if _ARITIES.get(name) == len(args):
                return operation(name, dtype, *[read(arg, dtype) for arg in args])
            case ast.Call(ast.Name("float"), [arg], []) if type(dim(source(arg))) is Symbol:
                return operation("input", dtype, dim(source(arg)))
            case ast.Call(ast.Name(name), [arg], []) if name in SIGNIFICAND_BITS:
                is_real = is_float_text(source(arg)) or re.fullmatch(r"-?\d[-+.e\d]*", source(arg))
                return operation("cast", name, read(arg, name) if is_real else dim(source(arg)))
        raise InputError(f"`{text[span]}` is not an operation on floats")

    def source(node: ast.expr) -> str:
        return text[node.col_offset : node.end_col_offset]

    try:
        found: Real = read(ast.parse(masked, mode="eval").body)
    except LimitError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot read the float {text[:80]!r}: {error}") from None
    return found
