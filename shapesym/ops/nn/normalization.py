"""Operators that rescale elements by statistics of the tensor, and so keep its shape."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim
from shapesym.facts import Facts
from shapesym.ops.operands import axis_index, ranked, require_multiple, with_size
from shapesym.ops.pointwise import broadcast_onto
from shapesym.values import Tensor


def layer_norm(
    facts: Facts, x: Tensor, *parameters: Tensor | None, axis: int = -1
) -> tuple[Tensor, Tensor]:
    """`x` normalised over the axes from `axis` on, and a statistic, in which those have size 1."""
    result = broadcast_onto(facts, x, *parameters)
    if x.shape is None:
        return result, Tensor(None, x.dtype)
    kept = axis_index(axis, len(x.shape))
    return result, Tensor(x.shape[:kept] + (1,) * (len(x.shape) - kept), x.dtype)


def channel_norm(facts: Facts, x: Tensor, *parameters: Tensor | None, groups: int = 1) -> Tensor:
    """Batch, instance or group normalisation: each parameter has an element for each channel."""
    channels: Dim = UNKNOWN if x.shape is None else (*x.shape, 1, 1)[1]
    for parameter in parameters:
        if parameter is not None:
            (length,) = ranked(parameter, 1, "a parameter")
            reason = "there are {} channels, but parameters for {}"
            channels = facts.require_equal(channels, length, reason)
    require_multiple(facts, channels, groups, "{} channels do not divide into {} groups")
    if x.shape is None or len(x.shape) < 2:
        return x.like(x.dtype)
    return Tensor(with_size(x.shape, 1, channels), x.dtype)
