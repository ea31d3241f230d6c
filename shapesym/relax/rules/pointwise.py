"""Operators that work element by element, and casts."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import zip_elements

Operation = Callable[..., Tensor]


def _logical(operation: Operation) -> Operation:
    def rule(facts: Facts, *operands: Tensor) -> Tensor:
        return operation(facts, *[ops.cast(facts, x, "bool") for x in operands])

    return rule


def _bitwise(on_bools: Operation, otherwise: Operation) -> Operation:
    def rule(facts: Facts, x: Tensor, *others: Tensor) -> Tensor:
        return (on_bools if x.dtype == "bool" else otherwise)(facts, x, *others)

    return rule


BROADCASTING: dict[str, Operation] = {
    "add": ops.add,
    "subtract": ops.subtract,
    "multiply": ops.multiply,
    "divide": ops.divide,
    "floor_divide": ops.floor_divide,
    "mod": ops.truncated_remainder,
    "floor_mod": ops.remainder,
    "power": ops.elementwise,
    "atan2": ops.elementwise,
    "log_add_exp": ops.elementwise,
    "maximum": ops.maximum,
    "minimum": ops.minimum,
    "equal": ops.equal,
    "not_equal": ops.not_equal,
    "less": ops.less,
    "less_equal": ops.less_equal,
    "greater": ops.greater,
    "greater_equal": ops.greater_equal,
    "logical_and": _logical(ops.logical_and),
    "logical_or": _logical(ops.logical_or),
    "logical_xor": _logical(ops.not_equal),
    "bitwise_and": _bitwise(ops.logical_and, ops.bitwise_and),
    "bitwise_or": _bitwise(ops.logical_or, ops.bitwise_or),
    "bitwise_xor": _bitwise(ops.not_equal, ops.bitwise_xor),
    "left_shift": ops.shift_left,
    "right_shift": ops.shift_right,
    "where": ops.where,
}

rules = Registry()
for _name, _operation in BROADCASTING.items():
    rules.add(_name, _operation)
rules.add("astype wrap_param", ops.cast)
rules.add("abs", ops.absolute)
rules.add("ceil", ops.ceil)
rules.add("floor", ops.floor)
rules.add("negative", ops.negative)
rules.add("sign", ops.sign)
rules.add("nn.relu", ops.relu)
rules.add("logical_not", _logical(ops.logical_not))
rules.add("bitwise_not", _bitwise(ops.logical_not, ops.like))
rules.add("square", lambda facts, x: ops.multiply(facts, x, x))
rules.add("ewise_fma", lambda facts, *operands: zip_elements(facts, None, *operands, dtype=None))
rules.add(
    """acos acosh asin asinh atan atanh cos cosh erf exp isfinite isinf isnan log round rsqrt
    sigmoid sin sinh sqrt tan tanh trunc nn.gelu nn.gelu_tanh nn.leakyrelu nn.selu nn.silu
    nn.softplus quantize dequantize bucketize ccl.allreduce ccl.broadcast_from_worker0""",
    ops.like,
)
rules.add(
    """builtin.stop_lift_params grad.no_grad grad.start_checkpoint grad.end_checkpoint
    hint_on_device to_vdevice memory.ensure_zero_offset""",
    ops.identity,
)


@rules.rule("clip")
def clip(facts: Facts, x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    if x.data is None:
        return x.like(x.dtype)
    x = ops.minimum(facts, x, ops.cast(facts, high, x.dtype))
    return ops.maximum(facts, x, ops.cast(facts, low, x.dtype))
