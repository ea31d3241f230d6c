"""Between real numbers and quantised or packed ones."""

from __future__ import annotations

from shapesym.dims import UNKNOWN
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.onnx.dtypes import DTYPE_NAMES
from shapesym.ops import gather, quantization
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import scalar
from shapesym.ops.quantization import require_scales
from shapesym.values import Tensor

rules = Registry()


@rules.rule("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(
    facts: Facts,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    require_scales(facts, x, scale, zero, axis, block_size)
    return x.like(DTYPE_NAMES.get(output_dtype, zero.dtype if zero else "uint8"))


@rules.rule("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize_linear(
    facts: Facts,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    require_scales(facts, x, scale, zero, axis, block_size)
    return x.like(DTYPE_NAMES.get(output_dtype, scale.dtype))


@rules.rule("DynamicQuantizeLinear")
def dynamic_quantize_linear(facts: Facts, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return x.like("uint8"), Tensor((), "float32"), Tensor((), "uint8")


@rules.rule("DequantizePacked")
def dequantize_packed(
    facts: Facts, x: Tensor, *, shape: tuple[int, ...], output_dtype: int = 1
) -> Tensor:
    require_shape(facts, x, (UNKNOWN,), "the bytes")
    return Tensor(shape, DTYPE_NAMES.get(output_dtype))


def _coding(bits: int, radix: int, group_size: int) -> tuple[int, int]:
    if bool(bits) == bool(radix or group_size) or not 0 <= bits <= 8:
        raise InputError("needs either 'bits', from 1 to 8, or 'radix' and 'group_size'")
    return (2**bits, 1) if bits else (radix, group_size)


@rules.rule("Pack")
def pack(
    facts: Facts,
    x: Tensor,
    *,
    axis: int = -1,
    bits: int = 0,
    radix: int = 0,
    group_size: int = 0,
    output_type: int = 0,
) -> Tensor:
    word_bits = 32 if DTYPE_NAMES.get(output_type) == "uint32" else 8
    return quantization.pack(facts, x, axis, *_coding(bits, radix, group_size), word_bits)


@rules.rule("Unpack")
def unpack(
    facts: Facts,
    x: Tensor,
    count: Tensor,
    *,
    axis: int = -1,
    bits: int = 0,
    radix: int = 0,
    group_size: int = 0,
) -> Tensor:
    return quantization.unpack(facts, x, scalar(count), axis, *_coding(bits, radix, group_size))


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
    shape = table.shape
    if shape and table.dtype in ("uint8", None):
        codes = shape[-1] * 8 // bits if table.dtype else UNKNOWN
        shape = (*shape[:-1], codes)
    # An index out of range gives zeros, so nothing is required of the indices' content.
    return gather(facts, Tensor(shape, scales.dtype), indices.like(None), gather_axis)
