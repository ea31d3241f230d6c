"""Quantised tensors: their scales, and codes that are packed several to a word."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, InputError, ShapeError, Tensor, ge
from shapesym.rules import (
    axis_index,
    ceil_div,
    equal_shapes,
    require_one_of,
    require_shape,
    with_size,
)


def require_scales(
    facts: Facts, x: Tensor, scale: Tensor, zero: Tensor | None, axis: int, block: int = 0
) -> None:
    """Require one scale and zero point for all of `x`, or for each index or `block` of an axis."""
    if not scale.shape or x.shape is None:
        return
    if zero is not None and zero.shape:
        equal_shapes(facts, scale.shape, zero.shape)
    if block > 0 and len(scale.shape) == len(x.shape):
        axis = axis_index(axis, len(x.shape))
        blocks = ceil_div(x.shape[axis], block)
        require_shape(facts, scale, with_size(x.shape, axis, blocks), "the scale")
    elif len(scale.shape) == 1:
        along = x.shape[axis] if -len(x.shape) <= axis < len(x.shape) else 1
        require_one_of(facts, scale.shape[0], (along, 1), "the number of scales")


def word_count(count: Dim, radix: int, group: int, word_bits: int) -> Dim:
    """How many words hold some codes below `radix`, of which each `group` is one number."""
    if not (2 <= radix <= 256 and 1 <= group < 64):
        raise InputError(f"cannot pack groups of {group} codes below {radix}")
    return ceil_div(ceil_div(count, group) * (radix**group - 1).bit_length(), word_bits)


def pack(facts: Facts, x: Tensor, axis: int, radix: int, group: int, word_bits: int) -> Tensor:
    """The codes along an axis as unsigned words."""
    if x.shape is None:
        return Tensor(None, f"uint{word_bits}")
    axis = axis_index(axis, len(x.shape))
    words = word_count(x.shape[axis], radix, group, word_bits)
    return Tensor(with_size(x.shape, axis, words), f"uint{word_bits}")


def unpack(facts: Facts, x: Tensor, count: Dim, axis: int, radix: int, group: int) -> Tensor:
    """The `count` codes that the words along an axis hold."""
    if x.shape is None:
        return Tensor(None, "uint8")
    axis = axis_index(axis, len(x.shape))
    facts.require(ge(count, 0), "cannot unpack {} codes", count)
    if word_bits := {"uint8": 8, "uint32": 32}.get(x.dtype or ""):
        needed = word_count(count, radix, group, word_bits)
        facts.require_equal(x.shape[axis], needed, "there are {} words, but the codes fill {}")
    return Tensor(with_size(x.shape, axis, count), "uint8")


def project(facts: Facts, x: Tensor, inner: int, outer: int, bias: Tensor | None = None) -> Tensor:
    """`x` times a packed matrix, of which only its user knows the shape `[inner, outer]`."""
    if x.shape is None:
        facts.count_macs(UNKNOWN)
        return Tensor(None, x.dtype)
    if not x.shape:
        raise ShapeError("a scalar cannot be multiplied with a matrix")
    facts.require_equal(x.shape[-1], inner, "the inner sizes {} and {} differ")
    require_shape(facts, bias, (outer,), "the bias")
    facts.count_macs(*x.shape, outer)
    return Tensor((*x.shape[:-1], outer), x.dtype)
