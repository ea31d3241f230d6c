"""Lists of tensors: making and taking them apart, concat, stack and the splits."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Facts, Tensor, TensorList, Value, any_of, ge, ops
from shapesym.paddle.rules.common import emptiness, items_of, table
from shapesym.rules import (
    FALSE,
    Unknown,
    axis_size,
    integers,
    require_multiple,
    scalar,
    total,
    with_axis_size,
)

rules = table({"stack": ops.stack, "unbind unstack": ops.unbind, "builtin.slice": ops.array_read})


@rules.rule("builtin.combine")
def combine(facts: Facts, *tensors: Tensor) -> Value:
    return TensorList(tensors)


@rules.rule("builtin.split")
def unpack(facts: Facts, tensors: Value, *, output_count: int) -> Sequence[Value]:
    if isinstance(tensors, Unknown):
        return []
    reason = "a list of {} tensors is unpacked into {}"
    facts.require_equal(scalar(ops.array_size(facts, tensors)), output_count, reason)
    return [ops.array_read(facts, tensors, index) for index in range(output_count)]


@rules.rule("concat")
def concat(facts: Facts, tensors: Value, axis: Tensor) -> Tensor:
    along, items = scalar(axis), items_of(tensors)
    return ops.concat(facts, items, along) if items and isinstance(along, int) else Tensor(None)


@rules.rule("split")
def split(facts: Facts, x: Tensor, sections: Tensor, axis: Tensor) -> Value:
    along, lengths = scalar(axis), integers(sections)
    if not isinstance(along, int) or lengths is None:
        return UNKNOWN
    size = axis_size(x, along)
    if all(isinstance(n, int) for n in lengths) and emptiness(facts, size) is not FALSE:
        # An empty axis gives empty pieces, whatever the sections.
        return TensorList([with_axis_size(x, along, facts.fresh(0, size)) for _ in lengths])
    if -1 in lengths:
        taken = total(n for n in lengths if n != -1)
        leaves_some = any_of(ge(size - taken, 1), emptiness(facts, *x.shape or [UNKNOWN]))
        facts.require(leaves_some, "sections of {} leave nothing of {} for the -1", taken, size)
    return ops.split_by_sizes(facts, x, lengths, along)


@rules.rule("split_with_num")
def split_with_num(facts: Facts, x: Tensor, axis: Tensor, *, num: int) -> Value:
    if not isinstance(along := scalar(axis), int):
        return UNKNOWN
    require_multiple(facts, axis_size(x, along), num)
    return ops.split(facts, x, num, along)
