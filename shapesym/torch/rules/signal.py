"""Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from shapesym import Dim, Facts, Tensor, eq, ge, le, select
from shapesym.rules import axis_indices, axis_size, with_axis_size
from shapesym.torch.dtypes import common, complex_of, default_float, floating, real
from shapesym.torch.tables import AtenRules, listed

rules = AtenRules()


def _transform(kind: Literal["complex", "from real", "to real"]) -> Callable[..., Tensor]:
    """A real signal of length `n` on the last transformed axis has `n // 2 + 1` frequencies."""

    def rule(
        facts: Facts, x: Tensor, lengths: Dim | list[Dim] | None, axes: int | list[int] | None
    ) -> Tensor:
        dtype = real(floating(x.dtype)) if kind == "to real" else complex_of(x.dtype)
        if x.shape is None:
            return Tensor(None, dtype)
        shape = list(x.shape)
        given: list[Any] = [] if lengths is None else listed(lengths)
        every = range(-len(shape if lengths is None else given), 0)
        chosen = axis_indices(every if axes is None else listed(axes), len(shape))
        for axis, length in zip(chosen, given or [-1] * len(chosen), strict=True):
            is_last = axis == chosen[-1]
            default = 2 * (shape[axis] - 1) if is_last and kind == "to real" else shape[axis]
            length = select(eq(length, -1), default, length)
            facts.require(ge(length, 1), "a transform cannot have the length {}", length)
            shape[axis] = length // 2 + 1 if is_last and kind == "from real" else length
        return Tensor(shape, dtype)

    return rule


@rules.aten("_fft_r2c")
def from_real(facts: Facts, x: Tensor, axes: list[int], *, onesided: bool) -> Tensor:
    size = axis_size(x, axes[-1])
    return with_axis_size(x, axes[-1], size // 2 + 1 if onesided else size).like(
        complex_of(x.dtype)
    )


@rules.aten("_fft_c2r")
def to_real(facts: Facts, x: Tensor, axes: list[int], *, last_dim_size: Dim) -> Tensor:
    return with_axis_size(x, axes[-1], last_dim_size).like(real(x.dtype))


@rules.aten("stft")
def stft(
    facts: Facts,
    x: Tensor,
    frame: Dim,
    hop: Dim | None,
    *,
    window: Tensor | None,
    onesided: bool | None,
    return_complex: bool | None,
    center: bool = False,
) -> Tensor:
    dtypes = [x.dtype, (window or x).dtype]
    if x.shape is None or None in dtypes:
        return Tensor(None)
    is_complex = any(real(dtype) != dtype for dtype in dtypes)
    samples = axis_size(x, -1) + (frame // 2 * 2 if center else 0)
    facts.require(le(frame, samples), "a frame of {} does not fit {} samples", frame, samples)
    frames = (samples - frame) // (frame // 4 if hop is None else hop) + 1
    has_half = not is_complex if onesided is None else onesided
    shape = (*x.shape[:-1], frame // 2 + 1 if has_half else frame, frames)
    dtype = complex_of(common(dtypes))
    if is_complex if return_complex is None else return_complex:
        return Tensor(shape, dtype)
    return Tensor((*shape, 2), real(dtype))


@rules.aten("istft")
def inverse_stft(
    facts: Facts,
    x: Tensor,
    frame: Dim,
    hop: Dim | None,
    *,
    window: Tensor | None,
    center: bool,
    length: Dim | None,
    return_complex: bool,
) -> Tensor:
    if length is None:
        covered = frame + (frame // 4 if hop is None else hop) * (axis_size(x, -1) - 1)
        length = covered - frame // 2 * 2 if center else covered
    dtype = common([x.dtype, (window or x).dtype])
    return Tensor(x.shape and (*x.shape[:-2], length), dtype if return_complex else real(dtype))


rules.table({
    "fft_fft fft_fft2 fft_fftn fft_ifft fft_ifft2 fft_ifftn": _transform("complex"),
    "fft_rfft fft_rfft2 fft_rfftn fft_ihfft fft_ihfft2 fft_ihfftn": _transform("from real"),
    "fft_irfft fft_irfft2 fft_irfftn fft_hfft fft_hfft2 fft_hfftn": _transform("to real"),
    "_fft_c2c fft_fftshift fft_ifftshift": lambda facts, x: x.like(x.dtype),
    "fft_fftfreq": lambda facts, n, *, dtype: Tensor([n], dtype or default_float()),
    "fft_rfftfreq": lambda facts, n, *, dtype: Tensor([n // 2 + 1], dtype or default_float()),
})  # fmt: skip
