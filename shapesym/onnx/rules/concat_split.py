"""Concat, Split and SplitToSequence."""

from __future__ import annotations

from shapesym import (
    UNKNOWN,
    Facts,
    InputError,
    Registry,
    ShapeError,
    Tensor,
    TensorList,
    Value,
    ge,
    maximum,
    minimum,
    ops,
)
from shapesym.rules import Vector, axis_size, ceil_div, integers, require_multiple

rules = Registry()


@rules.rule("Concat")
def concat(facts: Facts, *tensors: Tensor, axis: int) -> Tensor:
    return ops.concat(facts, tensors, axis)


@rules.rule("Split")
def split(
    facts: Facts,
    x: Tensor,
    split: Vector | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    output_count: int,
    version: int = 18,
) -> tuple[Tensor, ...]:
    size = axis_size(x, axis)
    if split is not None and has_sizes(split):
        sizes = integers(split) or (UNKNOWN,) * output_count
        if len(sizes) != output_count:
            raise ShapeError(f"there are {len(sizes)} sizes for {output_count} outputs")
        for length in sizes:
            facts.require(ge(length, 0), "a piece would have the size {}", length)
    elif version < 18:
        reason = "a size of {} does not split into {} equal parts"
        sizes = (require_multiple(facts, size, output_count, reason),) * output_count
    elif num_outputs in (None, output_count):
        # Parts that start past the end are empty, as in onnx.reference.
        each = ceil_div(size, output_count)
        left = (maximum(size - index * each, 0) for index in range(output_count - 1))
        sizes = (*[facts.simplify(minimum(each, rest)) for rest in left], -1)
    else:
        raise InputError(f"num_outputs is {num_outputs}, but there are {output_count} outputs")
    pieces = ops.split_by_sizes(facts, x, sizes, axis)
    assert isinstance(pieces, TensorList)
    return pieces.items


def has_sizes(split: Vector | None) -> bool:
    """An empty list of sizes stands for none."""
    return split is not None and integers(split) != ()


@rules.rule("SplitToSequence")
def split_to_sequence(
    facts: Facts, x: Tensor, split: Tensor | None = None, *, axis: int = 0, keepdims: int = 1
) -> Value:
    if split is None and not keepdims:
        return ops.array_unstack(facts, x, axis)
    if split is None or split.shape == ():
        return ops.split_into_chunks(facts, x, 1 if split is None else split, axis)
    for length in integers(split) or ():
        facts.require(ge(length, 0), "a piece would have the size {}", length)
    return ops.split_by_sizes(facts, x, split, axis)
