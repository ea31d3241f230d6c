"""Operators that work element by element."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from shapesym import Facts, InputError, Registry, Tensor, Value, ops
from shapesym.onnx.types import DTYPE_NAMES, element_type
from shapesym.rules import broadcast_onto

rules = Registry()

for names, function in {
    "Add": ops.add,
    "Sub": ops.subtract,
    "Mul": ops.multiply,
    "Div": ops.divide,
    "Pow": ops.power,
    "Equal": ops.equal,
    "Less": ops.less,
    "LessOrEqual": ops.less_equal,
    "Greater": ops.greater,
    "GreaterOrEqual": ops.greater_equal,
    "And": ops.logical_and,
    "Or": ops.logical_or,
    "Xor": ops.not_equal,
    "Not": ops.logical_not,
    "Neg": ops.negative,
    "Abs": ops.absolute,
    "Sign": ops.sign,
    "Relu": ops.relu,
    "Floor": ops.floor,
    "Ceil": ops.ceil,
    "Round": ops.round_to_even,
    "Reciprocal": ops.reciprocal,
    "Sqrt": ops.square_root,
    "Where": ops.where,
    "PRelu": broadcast_onto,
    "BitwiseAnd": ops.bitwise_and,
    "BitwiseOr BitwiseXor Mean StringConcat": ops.elementwise,
    """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid
    HardSwish LeakyRelu Log Log1p Mish Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh
    ThresholdedRelu""": ops.like,
}.items():
    rules.add(names, function)  # type: ignore[arg-type]


def _variadic(op: str, combine: Callable[[Facts, Tensor, Tensor], Tensor]) -> None:
    @rules.rule(op)
    def rule(facts: Facts, first: Tensor, *rest: Tensor) -> Tensor:
        return reduce(lambda a, b: combine(facts, a, b), rest, first)


_variadic("Sum", ops.add)
_variadic("Min", ops.minimum)
_variadic("Max", ops.maximum)


@rules.rule("Identity")
def identity(facts: Facts, x: Value) -> Value:
    return x


@rules.rule("IsInf", "IsNaN", "RegexFullMatch")
def predicate(facts: Facts, x: Tensor) -> Tensor:
    return x.like("bool")


@rules.rule("Mod")
def mod(facts: Facts, a: Tensor, b: Tensor, *, fmod: int = 0) -> Tensor:
    return (ops.truncated_remainder if fmod else ops.remainder)(facts, a, b)


@rules.rule("BitShift")
def bit_shift(facts: Facts, a: Tensor, b: Tensor, *, direction: str) -> Tensor:
    return (ops.shift_left if direction == "LEFT" else ops.shift_right)(facts, a, b)


@rules.rule("Cast")
def cast(facts: Facts, x: Tensor, *, to: int) -> Tensor:
    if to not in DTYPE_NAMES:
        raise InputError(f"the attribute 'to' is {to!r}, which is not an element type")
    return ops.cast(facts, x, DTYPE_NAMES[to])


@rules.rule("CastLike")
def cast_like(facts: Facts, x: Tensor, other: Tensor) -> Tensor:
    return ops.cast(facts, x, other.dtype)


rules.add("Clip", ops.like)


@rules.rule("Clip", since=11)
def clip(facts: Facts, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    for limit, bound in ((low, ops.maximum), (high, ops.minimum)):
        if limit is not None:
            x = bound(facts, x, ops.reshape(facts, limit, ()))
    return x


@rules.rule("BitCast")
def bit_cast(facts: Facts, x: Tensor, *, to: int) -> Tensor:
    return x.like(element_type(to))
