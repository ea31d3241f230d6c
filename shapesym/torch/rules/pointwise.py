"""Operators that work element by element, and casts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym import Facts, Tensor, ops
from shapesym.rules import broadcast_onto
from shapesym.torch.dtypes import (
    Number,
    Operand,
    complex_of,
    floating,
    literal,
    promoted,
    real,
    tensor_of,
)
from shapesym.torch.tables import AtenRules, broadcast, converted, pointwise

rules = AtenRules()
_ONE = Number(literal(1))


def _promoting(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(facts: Facts, a: Operand, b: Operand, *, alpha: Operand = _ONE) -> Tensor:
        dtype = promoted(a, b)
        result = operation(facts, converted(facts, a, dtype), converted(facts, b, dtype))
        return result if alpha == _ONE else result.like(result.dtype)

    return rule


def _logical(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda facts, *operands: operation(
        facts, *[converted(facts, x, "bool") for x in operands]
    )


@rules.aten("""clamp clip clamp_min clamp_max pow fmax fmin lerp addcmul addcdiv bitwise_xor __xor__
    bitwise_left_shift bitwise_right_shift __lshift__ __rshift__ gcd lcm""")
def promote_all(facts: Facts, a: Operand, b: Operand | None, c: Operand | None = None) -> Tensor:
    operands = [x for x in (a, b, c) if x is not None]
    return broadcast(facts, promoted(*operands), *operands)


@rules.aten("atan2 arctan2 true_divide xlogy copysign logaddexp hypot")
def promote_to_float(facts: Facts, a: Operand, b: Operand) -> Tensor:
    return broadcast(facts, floating(promoted(a, b)), a, b)


@rules.aten("div divide")
def divide(facts: Facts, a: Operand, b: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return promote_to_float(facts, a, b)
    return _promoting(ops.floor_divide if rounding_mode == "floor" else ops.divide)(facts, a, b)


def _bitwise(on_bools: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(facts: Facts, a: Operand, b: Operand) -> Tensor:
        return (
            _logical(on_bools)(facts, a, b)
            if promoted(a, b) == "bool"
            else promote_all(facts, a, b)
        )

    return rule


@rules.aten("where.self where.ScalarSelf where.ScalarOther where.Scalar")
def where(facts: Facts, test: Tensor, a: Operand, b: Operand) -> Tensor:
    dtype = promoted(a, b)
    return ops.where(facts, test, converted(facts, a, dtype), converted(facts, b, dtype))


@rules.rule("prims.convert_element_type.default")
@rules.aten("to _to_copy")
def to(facts: Facts, x: Tensor, *, dtype: str | None = None, other: Tensor | None = None) -> Tensor:
    return converted(facts, x, dtype or (other or x).dtype)


@rules.aten("copy copy_")
def copy(facts: Facts, x: Tensor, source: Tensor) -> Tensor:
    return broadcast_onto(facts, x, source)


def _unary(dtype: Callable[[str | None], str | None]) -> Callable[..., Tensor]:
    return lambda facts, x: x.like(dtype(x.dtype))


def _keep_data(facts: Facts, x: Any) -> Any:
    return x


rules.add("prims.fma.default", pointwise)
rules.table({
    "add": _promoting(ops.add),
    "sub subtract": _promoting(ops.subtract),
    "rsub": _promoting(lambda facts, a, b: ops.subtract(facts, b, a)),
    "mul multiply": _promoting(ops.multiply),
    "floor_divide": _promoting(ops.floor_divide),
    "remainder": _promoting(ops.remainder),
    "fmod": _promoting(ops.truncated_remainder),
    "minimum min.other": _promoting(ops.minimum),
    "maximum max.other": _promoting(ops.maximum),
    "eq": _promoting(ops.equal),
    "ne not_equal": _promoting(ops.not_equal),
    "lt less": _promoting(ops.less),
    "le less_equal": _promoting(ops.less_equal),
    "gt greater": _promoting(ops.greater),
    "ge greater_equal": _promoting(ops.greater_equal),
    "logical_and": _logical(ops.logical_and),
    "logical_or": _logical(ops.logical_or),
    "logical_xor": _logical(ops.not_equal),
    "logical_not": _logical(ops.logical_not),
    "bitwise_and __and__": _bitwise(ops.logical_and),
    "bitwise_or __or__": _bitwise(ops.logical_or),
    "isclose": lambda facts, a, b: broadcast(facts, "bool", a, b),
    "masked_fill masked_scatter": lambda facts, x, mask: broadcast(facts, x.dtype, x, mask),
    "polar complex": lambda facts, a, b: broadcast(
        facts, complex_of(a.dtype), a, b
    ),
    "type_as": lambda facts, x, other: converted(facts, x, other.dtype),
    "neg negative": ops.negative,
    "alias clone contiguous detach detach_ lift_fresh resolve_conj resolve_neg": _keep_data,
    """relu relu6 gelu silu mish elu selu celu leaky_relu prelu _prelu_kernel rrelu hardtanh
    hardswish hardsigmoid hardshrink softshrink softplus log_sigmoid threshold floor ceil round
    trunc frac sign sgn nan_to_num bitwise_not conj _conj dropout feature_dropout alpha_dropout
    feature_alpha_dropout bernoulli fill zero flip fliplr flipud roll tril triu channel_shuffle
    """: _unary(lambda dtype: dtype),
    """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10
    log1p sqrt rsqrt reciprocal sigmoid logit erf erfc erfinv lgamma digamma sinc deg2rad rad2deg
    special_expit special_erf""": _unary(floating),
    "square": _unary(lambda dtype: "int64" if dtype == "bool" else dtype),
    "abs absolute real imag": _unary(real),
    "angle": _unary(lambda dtype: floating(real(dtype))),
    "isnan isinf isfinite isposinf isneginf signbit": _unary(lambda _: "bool"),
    "isin": lambda facts, x: tensor_of(x).like("bool"),
    "native_dropout": lambda facts, x: (x.like(x.dtype), x.like("bool")),
    "isreal special_ndtr special_polygamma": pointwise,
    "mvlgamma special_multigammaln": _unary(floating),
    "chalf": _unary(lambda _: "complex32"),
    "log_sigmoid_forward": lambda facts, x, *, on_cpu: (
        x.like(x.dtype), x.like(x.dtype) if on_cpu else Tensor(None, x.dtype)
    ),
    """rrelu_with_noise renorm msort to_sparse _to_sparse to_dense _to_dense sparse_mask poisson
    uniform exponential _standard_gamma native_channel_shuffle pin_memory _pin_memory
    fake_quantize_per_tensor_affine fake_quantize_per_channel_affine
    """: _unary(lambda dtype: dtype),
})  # fmt: skip
