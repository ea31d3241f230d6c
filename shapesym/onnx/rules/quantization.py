"""Between real numbers and quantised or packed ones."""

from __future__ import annotations

from shapesym import Facts, InputError, Registry, Tensor
from shapesym.onnx.shapes import quantization
from shapesym.onnx.shapes.quantization import require_scales
from shapesym.onnx.types import DTYPE_NAMES
from shapesym.rules import product, require_multiple, require_shape, scalar

rules = Registry()

# By the number of elements in a block, the bytes that each GGUF format takes for them.
_BLOCK_BYTES = {
    32: {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "iq4_nl": 18,
         "mxfp4": 17},
    64: {"nvfp4": 36, "q2_0": 18},
    128: {"q1_0": 18},
    256: {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292,
          "iq1_s": 50, "iq1_m": 56, "iq2_xxs": 66, "iq2_xs": 74, "iq2_s": 82, "iq3_xxs": 98,
          "iq3_s": 110, "iq4_xs": 136, "tq1_0": 54, "tq2_0": 66},
}  # fmt: skip


@rules.rule("QuantizeLinear")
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


@rules.rule("DequantizeLinear")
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
    facts: Facts, x: Tensor, *, shape: tuple[int, ...], format: str, output_dtype: int = 1
) -> Tensor:
    for elements, formats in _BLOCK_BYTES.items():
        if block_bytes := formats.get(format.removeprefix("gguf:")):
            blocks = require_multiple(
                facts, product(shape[-1:]), elements, "{} does not divide into {} elements a block"
            )
            require_shape(facts, x, (product(shape[:-1]) * blocks * block_bytes,), "the bytes")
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
