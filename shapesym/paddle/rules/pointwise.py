"""Operators that work element by element, and casts."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import Facts, Tensor, Value, ops
from shapesym.paddle.rules.common import table
from shapesym.rules import zip_elements
from shapesym.scalars import INTEGER_RANGES

Binary = Callable[[Facts, Tensor, Tensor], Tensor]


def _any_dtypes(operation: Binary, dtype: str | None = None) -> Binary:
    """Paddle converts some operands of two dtypes as it runs. The result then has `dtype`."""

    def rule(facts: Facts, x: Tensor, y: Tensor) -> Tensor:
        if x.dtype == y.dtype:
            return operation(facts, x, y)
        if {x.dtype, y.dtype} == {"int32", "int64"}:
            wide = operation(facts, ops.cast(facts, x, "int64"), ops.cast(facts, y, "int64"))
            return wide if dtype else wide.like(None)
        return ops.elementwise(facts, x.like(dtype), y.like(dtype))

    return rule


def _logical(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(facts: Facts, *operands: Tensor) -> Tensor:
        return operation(facts, *[ops.cast(facts, x, "bool") for x in operands])

    return rule


def _bitwise(
    on_bools: Callable[..., Tensor], otherwise: Callable[..., Tensor]
) -> Callable[..., Tensor]:
    def rule(facts: Facts, x: Tensor, *others: Tensor) -> Tensor:
        return (on_bools if x.dtype == "bool" else otherwise)(facts, x, *others)

    return rule


def _floating(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """An operator that gives float32 for integers."""

    def rule(facts: Facts, x: Tensor) -> Tensor:
        return x.like("float32") if x.dtype in INTEGER_RANGES else operation(facts, x)

    return rule


def real_dtype(x: Tensor) -> str | None:
    return {"complex64": "float32", "complex128": "float64"}.get(x.dtype or "", x.dtype)


def complex_dtype(x: Tensor) -> str | None:
    return {"float32": "complex64", "float64": "complex128"}.get(x.dtype or "", x.dtype)


def number(facts: Facts, value: float, dtype: str | None) -> Tensor:
    """An attribute as a scalar of a dtype."""
    exact = "float64" if isinstance(value, float) else "int64"
    return ops.cast(
        facts, Tensor((), exact, [value if isinstance(value, float) else int(value)]), dtype
    )


def _scalar_like(facts: Facts, operand: Tensor, x: Tensor) -> Tensor:
    return ops.cast(facts, ops.reshape(facts, operand, ()), x.dtype)


def _identity(facts: Facts, x: Value, *others: Value) -> Value:
    return x


rules = table({
    "add": _any_dtypes(ops.add),
    "subtract": _any_dtypes(ops.subtract),
    "multiply": _any_dtypes(ops.multiply),
    "divide": _any_dtypes(ops.divide),
    "floor_divide": _any_dtypes(ops.floor_divide),
    "remainder": _any_dtypes(ops.remainder),
    "maximum": _any_dtypes(ops.maximum),
    "minimum": _any_dtypes(ops.minimum),
    "elementwise_pow": _any_dtypes(ops.power),
    "equal": _any_dtypes(ops.equal, "bool"),
    "not_equal": _any_dtypes(ops.not_equal, "bool"),
    "less_than": _any_dtypes(ops.less, "bool"),
    "less_equal": _any_dtypes(ops.less_equal, "bool"),
    "greater_than": _any_dtypes(ops.greater, "bool"),
    "greater_equal": _any_dtypes(ops.greater_equal, "bool"),
    """fmax fmin heaviside copysign nextafter trunc_divide gammaincc bitwise_xor bitwise_left_shift
    bitwise_right_shift""": _any_dtypes(ops.elementwise),
    "logical_and": _logical(ops.logical_and),
    "logical_or": _logical(ops.logical_or),
    "logical_xor": _logical(ops.not_equal),
    "logical_not": _logical(ops.logical_not),
    "bitwise_and": _bitwise(ops.logical_and, ops.bitwise_and),
    "bitwise_or": _bitwise(ops.logical_or, ops.bitwise_or),
    "bitwise_not": _bitwise(ops.logical_not, ops.like),
    "where": ops.where,
    "lerp": lambda facts, *operands: ops.elementwise(facts, *operands),
    "masked_fill": lambda facts, x, mask, value: ops.elementwise(facts, x, mask.like(x.dtype)),
    "isclose": lambda facts, x, y, *limits: zip_elements(facts, None, x, y, dtype="bool"),
    "complex": lambda facts, x, y: ops.elementwise(facts, x, y).like(complex_dtype(x)),
    "atan2": lambda facts, x, y: x.like("float64" if x.dtype in INTEGER_RANGES else x.dtype),
    "binomial": lambda facts, count, chance: count.like("int64"),
    "add_n": ops.add_n,
    "cast": ops.cast,
    "floor": ops.floor,
    "ceil": ops.ceil,
    "round rint": lambda facts, x, *, decimals=0: (ops.like if decimals else ops.round_to_even)(
        facts, x
    ),
    "sign": ops.sign,
    "relu": ops.relu,
    "square": lambda facts, x: ops.multiply(facts, x, x),
    "pow": lambda facts, x, *, y: ops.power(facts, x, number(facts, y, x.dtype)),
    "increment": lambda facts, x, *, value: ops.add(facts, x, number(facts, value, x.dtype)),
    "abs": lambda facts, x: ops.absolute(facts, x) if x.data else x.like(real_dtype(x)),
    "real imag angle": lambda facts, x: x.like(real_dtype(x)),
    "isnan isinf isfinite": lambda facts, x: x.like("bool"),
    "sqrt": _floating(ops.square_root),
    "reciprocal": _floating(ops.reciprocal),
    "exp expm1 log log2 log10 log1p": _floating(ops.like),
    """acos acosh asin asinh atan atanh bernoulli celu conj cos cosh digamma elu erf erfinv
    exponential fill gammaln gaussian_inplace gelu hardshrink hardsigmoid hardswish hardtanh i0 i0e
    i1 i1e label_smooth leaky_relu lgamma logit logsigmoid mish poisson polygamma prelu relu6
    rsqrt selu shard_index sigmoid silu sin sinh soft_relu softplus softshrink softsign stanh
    standard_gamma swish tan tanh tanh_shrink thresholded_relu trunc uniform_inplace""": ops.like,
    """assign assign_out assign_array share_data fetch print depend memcpy memcpy_d2h memcpy_h2d
    shadow_feed builtin.shadow_output""": _identity,
})  # fmt: skip


@rules.rule("scale")
def scale(
    facts: Facts, x: Tensor, factor: Tensor, *, bias: float = 0.0, bias_after_scale: bool = True
) -> Tensor:
    """`x * factor + bias`, which is how Paddle writes all arithmetic with a Python number."""
    if x.data is None and x.extremes is None:
        return x.like(x.dtype)
    factor = _scalar_like(facts, factor, x)
    if not bias:
        return ops.multiply(facts, x, factor)
    offset = number(facts, bias, x.dtype)
    if not bias_after_scale or factor.data == (1,):
        return ops.multiply(facts, ops.add(facts, x, offset), factor)
    if x.dtype not in INTEGER_RANGES:  # a kernel may round once or twice
        return x.like(x.dtype)
    return ops.add(facts, ops.multiply(facts, x, factor), offset)


@rules.rule("clip")
def clip(facts: Facts, x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    if x.data is None:
        return x.like(x.dtype)
    x = ops.maximum(facts, x, _scalar_like(facts, low, x))
    return ops.minimum(facts, x, _scalar_like(facts, high, x))
