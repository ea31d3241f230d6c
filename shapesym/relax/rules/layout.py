"""Operators that regroup, move, repeat, join or split: reshape, permute_dims, concat and so on."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import Facts, Registry, Tensor, Value, ops
from shapesym.rules import (
    Tensors,
    Vector,
    axis_size,
    broadcast_onto,
    flat_tensors,
    integers,
    sizes,
    with_axis_size,
)

rules = Registry()
rules.add("flatten", ops.merge_axes)
rules.add("nn.batch_flatten", ops.flatten)
rules.add("flip reverse_sequence", ops.like)
rules.add("tril triu", ops.triangular)
rules.add("permute_dims", lambda facts, x, *, axes: ops.transpose(facts, x, axes))
rules.add("expand_dims", lambda facts, x, *, axis: ops.unsqueeze(facts, x, axis))
rules.add("tile", ops.tile_last_axes)


@rules.rule("reshape")
def reshape(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    """Relax resolves a 0 or a -1 when the call is made. A computed shape may still hold a -1."""
    sizes(facts, [size for size in integers(shape) or () if size != -1])
    return ops.reshape(facts, x, shape, allow_zero=True)


@rules.rule("squeeze")
def squeeze(facts: Facts, x: Tensor, *, axis: Sequence[int] | None) -> Tensor:
    """An axis whose size is a constant other than 1 stays. Any other must have the size 1."""
    if axis is None:
        return ops.squeeze(facts, x)
    stay = [a for a in axis if isinstance(size := axis_size(x, a), int) and size != 1]
    return ops.squeeze(facts, x, [a for a in axis if a not in stay])


@rules.rule("broadcast_to")
def broadcast_to(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    target = sizes(facts, shape)
    return Tensor(None) if target is None else ops.broadcast_to(facts, x, target)


@rules.rule("collapse_sum_to")
def collapse_sum_to(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    return collapse_sum_like(facts, x, Tensor(sizes(facts, shape), x.dtype))


@rules.rule("collapse_sum_like")
def collapse_sum_like(facts: Facts, x: Tensor, target: Tensor) -> Tensor:
    broadcast_onto(facts, x, target)
    return target.like(x.dtype)


@rules.rule("repeat")
def repeat(facts: Facts, x: Tensor, *, repeats: int, axis: int | None) -> Tensor:
    if axis is None:
        x, axis = ops.merge_axes(facts, x), 0
    return with_axis_size(x, axis, axis_size(x, axis) * repeats)


@rules.rule("concat")
def concat(facts: Facts, tensors: Tensors, *, axis: int | None) -> Tensor:
    if axis is None:
        tensors = [ops.merge_axes(facts, x) for x in flat_tensors(tensors) or [Tensor(None)]]
    return ops.concat(facts, tensors, axis or 0)


@rules.rule("stack")
def stack(facts: Facts, tensors: Tensors, *, axis: int | None) -> Tensor:
    return ops.stack(facts, tensors, axis or 0)


@rules.rule("split")
def split(facts: Facts, x: Tensor, *, indices_or_sections: Vector, axis: int) -> Sequence[Value]:
    return flat_tensors(ops.split(facts, x, indices_or_sections, axis)) or []  # type: ignore[arg-type]
