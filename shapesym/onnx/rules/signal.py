"""Fourier transforms, and the windows and filters that go with them."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.types import element_type
from shapesym.ops import stft
from shapesym.rules import Vector, scalar, sizes

rules = Registry()


@rules.rule("DFT")
def dft(
    facts: Facts,
    x: Tensor,
    dft_length: Tensor | None = None,
    axis: Vector | None = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
    version: int = 20,
) -> Tensor:
    if axis is None:
        axis = -2 if version >= 20 else 1
    return ops.dft(facts, x, dft_length, axis, inverse=bool(inverse), one_sided=bool(onesided))


@rules.rule("STFT")
def short_time_transform(
    facts: Facts,
    signal: Tensor,
    frame_step: Tensor,
    window: Tensor | None = None,
    frame_length: Tensor | None = None,
    *,
    onesided: int = 1,
) -> Tensor:
    return stft(facts, signal, frame_step, window, frame_length, one_sided=bool(onesided))


@rules.rule("BlackmanWindow", "HammingWindow", "HannWindow")
def window(facts: Facts, size: Tensor, *, output_datatype: int = 1) -> Tensor:
    return Tensor(sizes(facts, [scalar(size)]), element_type(output_datatype))


@rules.rule("MelWeightMatrix")
def mel_weight_matrix(
    facts: Facts, bins: Tensor, dft_length: Tensor, *frequencies: Tensor, output_datatype: int = 1
) -> Tensor:
    shape = sizes(facts, [scalar(dft_length) // 2 + 1, scalar(bins)])
    return Tensor(shape, element_type(output_datatype))
