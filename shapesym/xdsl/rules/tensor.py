"""The dialect tensor."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops import concat_split, creation, pointwise, reshape_squeeze, slice_pad
from shapesym.ops.operands import rearranged, require_shape, scalar, sizes, stretched
from shapesym.values import Shape, Tensor

rules = Registry()
rules.add("tensor.cast", pointwise.identity)  # the declared type does the rest

Types = Sequence[Tensor]


def _mixed(dynamic: Sequence[Tensor], *lists: Shape | None) -> list[list[Dim]]:
    """Lists of integers, in which each `?` is the next of the dynamic operands."""
    wanted = sum((items or ()).count(UNKNOWN) for items in lists)
    if wanted != len(dynamic):
        raise InputError(f"needs {wanted} dynamic sizes, but has {len(dynamic)}")
    rest = map(scalar, dynamic)
    return [[next(rest) if item is UNKNOWN else item for item in items or ()] for items in lists]


@rules.rule("tensor.dim")
def size_along(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    return Tensor((), "int64", [slice_pad.size_along(facts, x, scalar(axis))])


@rules.rule("tensor.empty")
def empty(facts: Facts, *dynamic: Tensor, result_types: Types) -> Tensor:
    return Tensor(sizes(facts, *_mixed(dynamic, result_types[0].shape)))


@rules.rule("tensor.splat")
def splat(facts: Facts, fill: Tensor, *dynamic: Tensor, result_types: Types) -> Tensor:
    (shape,) = _mixed(dynamic, result_types[0].shape)
    return creation.full(facts, shape, fill)


@rules.rule("tensor.from_elements")
def from_elements(facts: Facts, *items: Tensor, result_types: Types) -> Tensor:
    (declared,) = result_types
    return Tensor(declared.shape, declared.dtype, [stretched(item, ())[0] for item in items])


@rules.rule("tensor.extract")
def extract(facts: Facts, x: Tensor, *indices: Tensor) -> Tensor:
    return slice_pad.extract_element(facts, x, list(map(scalar, indices)))


@rules.rule("tensor.insert")
def insert(facts: Facts, item: Tensor, x: Tensor, *indices: Tensor) -> Tensor:
    return slice_pad.insert_element(facts, x, stretched(item, ())[0], list(map(scalar, indices)))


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
    offsets, counts, strides = _mixed(dynamic, static_offsets, static_sizes, static_strides)
    part = slice_pad.extract_slice(facts, x, offsets, counts, strides)
    kept = reshape_squeeze.kept_axes(static_sizes, result_types[0].shape or ())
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
    offsets, counts, strides = _mixed(dynamic, static_offsets, static_sizes, static_strides)
    kept = reshape_squeeze.kept_axes(static_sizes, operand_types[0].shape or ())
    require_shape(facts, source, tuple(counts[axis] for axis in kept), "the source")
    slice_pad.extract_slice(facts, x, offsets, counts, strides)
    return x.like(x.dtype)


@rules.rule("tensor.collapse_shape")
def collapse_shape(facts: Facts, x: Tensor, *, reassociation: reshape_squeeze.Groups) -> Tensor:
    return reshape_squeeze.collapse_axes(facts, x, reassociation)


@rules.rule("tensor.expand_shape")
def expand_shape(
    facts: Facts,
    x: Tensor,
    *dynamic: Tensor,
    reassociation: reshape_squeeze.Groups,
    static_output_shape: Shape,
) -> Tensor:
    (target,) = _mixed(dynamic, static_output_shape)
    return reshape_squeeze.expand_axes(facts, x, reassociation, target)


@rules.rule("tensor.reshape")
def reshape(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    sizes(facts, shape)  # no -1 stands for the rest
    return reshape_squeeze.reshape(facts, x, shape, allow_zero=True)


@rules.rule("tensor.pad")
def pad(facts: Facts, x: Tensor, *dynamic: Tensor, static_low: Shape, static_high: Shape) -> Tensor:
    before, after = _mixed(dynamic, static_low, static_high)
    return slice_pad.pad(facts, x, before, after, fill=UNKNOWN)


@rules.rule("tensor.concat")
def concat(facts: Facts, *tensors: Tensor, dim: int) -> Tensor:
    return concat_split.concat(facts, tensors, dim)
