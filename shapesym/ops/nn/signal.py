"""Fourier transforms. A last axis of size 1 holds real numbers, and one of size 2 complex ones."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, all_of, ge, le
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.nn.conv_pool import Window
from shapesym.ops.operands import Vector, axis_index, ranked, scalar, with_size
from shapesym.values import Tensor


def _require_numbers(facts: Facts, parts: Dim) -> None:
    facts.require(all_of(ge(parts, 1), le(parts, 2)), "a number cannot have {} parts", parts)


def dft(
    facts: Facts,
    x: Tensor,
    length: Vector | None = None,
    axis: Vector = -2,
    *,
    inverse: bool = False,
    one_sided: bool = False,
) -> Tensor:
    """The transform along an axis. A one-sided spectrum is the half that a real signal needs."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    if len(x.shape) < 2:
        raise ShapeError(f"a signal needs rank 2 or more, not {len(x.shape)}")
    signal, to_real = x.shape[:-1], inverse and one_sided
    _require_numbers(facts, x.shape[-1])
    parts = 1 if to_real else 2
    if not isinstance(along := scalar(axis), int):
        keeps_sizes = length is None and not one_sided
        return Tensor((*(signal if keeps_sizes else (UNKNOWN,) * len(signal)), parts), x.dtype)
    if (along := axis_index(along, len(x.shape))) == len(signal):
        raise ShapeError("the last axis holds the parts of a number, not a signal")
    if length is not None:
        size = scalar(length)
        facts.require(ge(size, 1), "a transform cannot have the length {}", size)
    elif to_real:
        size = 2 * (signal[along] - 1)
        facts.require(ge(size, 0), "the spectrum is empty")
    else:
        size = signal[along]
    bins = size // 2 + 1 if one_sided and not inverse else size
    return Tensor((*with_size(signal, along, bins), parts), x.dtype)


def stft(
    facts: Facts,
    x: Tensor,
    step: Vector,
    window: Tensor | None = None,
    length: Vector | None = None,
    *,
    one_sided: bool = True,
) -> Tensor:
    """`[batch, frames, bins, 2]`: the transform of each frame of `[batch, samples, parts]`."""
    # Exporters leave out the last axis of a real signal, and onnxruntime lets them.
    batch, samples, parts = (*(x.shape or ()), 1) if x.rank == 2 else ranked(x, 3, "the signal")
    _require_numbers(facts, parts)
    frame = UNKNOWN if length is None else scalar(length)
    if window is not None:
        (size,) = ranked(window, 1, "the window")
        frame = facts.require_equal(frame, size, "a frame has {} samples, but the window {}")
    elif length is None:
        frame = samples
    hop = scalar(step)
    facts.require(all_of(ge(frame, 0), ge(hop, 1)), "frames of {} cannot be {} apart", frame, hop)
    frames = Window(frame, hop).count(facts, samples)
    return Tensor((batch, frames, frame // 2 + 1 if one_sided else frame, 2), x.dtype)
