"""onnxruntime's operators on quantised tensors, each followed by its scale and its zero point."""

from __future__ import annotations

from shapesym import ops
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops.reductions import reduce
from shapesym.values import Tensor

rules = Registry()

rules.add(
    "com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax",
    ops.like,
)


def _quantized(operands: tuple[Tensor | None, ...], count: int) -> list[Tensor]:
    """The first tensors among operands that come in threes. Their codes are not their values."""
    found = [x.like(x.dtype) for x in operands[: 3 * count : 3] if x is not None]
    if len(found) < count:
        raise InputError(f"needs {count} quantised operands, not {len(found)}")
    return found


@rules.rule("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def binary(facts: Facts, *operands: Tensor | None) -> Tensor:
    return ops.elementwise(facts, *_quantized(operands, 2))


@rules.rule("com.microsoft.QLinearWhere")
def where(facts: Facts, test: Tensor, *operands: Tensor | None) -> Tensor:
    return ops.where(facts, test, *_quantized(operands, 2))


@rules.rule("com.microsoft.QLinearConcat")
def concat(
    facts: Facts, scale: Tensor, zero: Tensor, *operands: Tensor | None, axis: int
) -> Tensor:
    return ops.concat(facts, _quantized(operands, len(operands) // 3), axis)


@rules.rule("com.microsoft.QLinearReduceMean")
def reduce_mean(
    facts: Facts, x: Tensor, *others: Tensor | None, axes: tuple[int, ...], keepdims: int
) -> Tensor:
    return reduce(facts, x, axes or None, bool(keepdims))
