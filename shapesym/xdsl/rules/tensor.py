"""The dialect tensor."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Dim, Facts, InputError, Registry, ShapeError, Tensor, ops
from shapesym.rules import (
    Shape,
    broadcast_elements,
    rearranged,
    require_shape,
    scalar,
    size_along,
    sizes,
)

rules = Registry()
rules.add("tensor.cast", ops.identity)  # the declared type does the rest
rules.add("tensor.bitcast", lambda facts, x: x.like(None))

Types = Sequence[Tensor]
Groups = Sequence[Sequence[int]]


def mixed_sizes(dynamic: Sequence[Tensor], *lists: Shape | None) -> list[list[Dim]]:
    """Lists of integers, in which each `?` is the next of the dynamic operands."""
    wanted = sum((items or ()).count(UNKNOWN) for items in lists)
    if wanted != len(dynamic):
        raise InputError(f"needs {wanted} dynamic sizes, but has {len(dynamic)}")
    rest = map(scalar, dynamic)
    return [[next(rest) if item is UNKNOWN else item for item in items or ()] for items in lists]


def _kept_axes(full: Shape, reduced: Shape) -> list[int]:
    """The axes of `full` that are left in `reduced`, which lacks some that have the size 1."""
    kept: list[int] = []
    for axis, size in enumerate(full):
        may_drop = size == 1 and axis - len(kept) < len(full) - len(reduced)
        if not may_drop or reduced[len(kept) : len(kept) + 1] == (1,):
            kept.append(axis)
    if len(kept) != len(reduced):
        raise ShapeError(
            f"no axes of size 1 can be dropped from rank {len(full)} to {len(reduced)}"
        )
    return kept


@rules.rule("tensor.dim")
def dim(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    return Tensor((), "int64", [size_along(facts, x, scalar(axis))])


@rules.rule("tensor.rank")
def rank(facts: Facts, x: Tensor) -> Tensor:
    return Tensor((), "int64", [UNKNOWN if x.rank is None else x.rank])


@rules.rule("tensor.empty", "tensor.generate")
def empty(facts: Facts, *dynamic: Tensor, result_types: Types) -> Tensor:
    return Tensor(sizes(facts, *mixed_sizes(dynamic, result_types[0].shape)))


@rules.rule("tensor.splat")
def splat(facts: Facts, fill: Tensor, *dynamic: Tensor, result_types: Types) -> Tensor:
    (shape,) = mixed_sizes(dynamic, result_types[0].shape)
    return ops.full(facts, shape, fill)


@rules.rule("tensor.from_elements")
def from_elements(facts: Facts, *items: Tensor, result_types: Types) -> Tensor:
    (declared,) = result_types
    return Tensor(
        declared.shape, declared.dtype, [broadcast_elements(item, ())[0] for item in items]
    )


@rules.rule("tensor.extract")
def extract(facts: Facts, x: Tensor, *indices: Tensor) -> Tensor:
    return ops.extract_element(facts, x, list(map(scalar, indices)))


@rules.rule("tensor.insert")
def insert(facts: Facts, item: Tensor, x: Tensor, *indices: Tensor) -> Tensor:
    return ops.insert_element(facts, x, broadcast_elements(item, ())[0], list(map(scalar, indices)))


@rules.rule("tensor.extract_slice")
def extract_slice(
    facts: Facts,
    x: Tensor,
    *dynamic: Tensor,
    static_offsets: Shape,
    static_sizes: Shape,
    static_strides: Shape,
    result_types: Types,
) -> Tensor:
    offsets, counts, strides = mixed_sizes(dynamic, static_offsets, static_sizes, static_strides)
    part = ops.extract_slice(facts, x, offsets, counts, strides)
    kept = _kept_axes(static_sizes, result_types[0].shape or ())
    return rearranged(part, tuple(counts[axis] for axis in kept), part.data)


@rules.rule("tensor.insert_slice")
def insert_slice(
    facts: Facts,
    source: Tensor,
    x: Tensor,
    *dynamic: Tensor,
    static_offsets: Shape,
    static_sizes: Shape,
    static_strides: Shape,
    operand_types: Types,
) -> Tensor:
    offsets, counts, strides = mixed_sizes(dynamic, static_offsets, static_sizes, static_strides)
    kept = _kept_axes(static_sizes, operand_types[0].shape or ())
    require_shape(facts, source, tuple(counts[axis] for axis in kept), "the source")
    ops.extract_slice(facts, x, offsets, counts, strides)
    return x.like(x.dtype)


@rules.rule("tensor.collapse_shape")
def collapse_shape(facts: Facts, x: Tensor, *, reassociation: Groups) -> Tensor:
    return ops.collapse_axes(facts, x, reassociation)


@rules.rule("tensor.expand_shape")
def expand_shape(
    facts: Facts,
    x: Tensor,
    *dynamic: Tensor,
    reassociation: Groups,
    static_output_shape: Shape,
) -> Tensor:
    (target,) = mixed_sizes(dynamic, static_output_shape)
    return ops.expand_axes(facts, x, reassociation, target)


@rules.rule("tensor.reshape")
def reshape(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    sizes(facts, shape)  # no -1 stands for the rest
    return ops.reshape(facts, x, shape, allow_zero=True)


@rules.rule("tensor.pad")
def pad(facts: Facts, x: Tensor, *dynamic: Tensor, static_low: Shape, static_high: Shape) -> Tensor:
    before, after = mixed_sizes(dynamic, static_low, static_high)
    return ops.pad(facts, x, before, after, fill=UNKNOWN)


@rules.rule("tensor.concat")
def concat(facts: Facts, *tensors: Tensor, dim: int) -> Tensor:
    return ops.concat(facts, tensors, dim)
