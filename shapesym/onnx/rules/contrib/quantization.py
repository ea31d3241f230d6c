"""onnxruntime's operators on quantised tensors, each followed by its scale and its zero point."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, InputError, Registry, Tensor, ops
from shapesym.onnx.rules.conv_pool import qlinear_conv
from shapesym.onnx.rules.quantization import dequantize_linear, quantize_linear
from shapesym.ops import gather, recurrent_layer, reduce

rules = Registry()

rules.add("com.microsoft.QuantizeLinear", quantize_linear)
rules.add("com.microsoft.DequantizeLinear", dequantize_linear)
rules.add("com.microsoft.QLinearConv", qlinear_conv)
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


@rules.rule("com.microsoft.GatherBlockQuantized")
def gather_block_quantized(
    facts: Facts,
    table: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    *,
    gather_axis: int = 0,
    bits: int = 4,
) -> Tensor:
    if bits < 1:
        raise InputError(f"the attribute 'bits' must be positive, not {bits}")
    shape = table.shape
    if shape and table.dtype in ("uint8", None):
        codes = shape[-1] * 8 // bits if table.dtype else UNKNOWN
        shape = (*shape[:-1], codes)
    # An index out of range gives zeros, so nothing is required of the indices' content.
    return gather(facts, Tensor(shape, scales.dtype), indices.like(None), gather_axis)


@rules.rule("com.microsoft.DynamicQuantizeLSTM")
def quantized_lstm(
    facts: Facts,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    *others: Tensor | None,
    hidden_size: Dim = UNKNOWN,
    direction: str = "forward",
) -> tuple[Tensor, ...]:
    weight, recurrence = (ops.transpose(facts, t.like(x.dtype), (0, 2, 1)) for t in (w, r))
    outputs, state = recurrent_layer(
        facts, x, weight, recurrence, b, lengths, others[:2],
        gates=4, hidden=hidden_size, directions=2 if direction == "bidirectional" else 1,
    )  # fmt: skip
    return outputs, state, state
