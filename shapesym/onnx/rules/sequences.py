"""Operators on sequences and optionals."""

from __future__ import annotations

from shapesym import ops
from shapesym.dims import ge
from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.onnx.types import DTYPE_NAMES
from shapesym.ops import sequences
from shapesym.ops.operands import scalar, shared_dtype
from shapesym.values import Null, Tensor, TensorList, Value

rules = Registry()

rules.add("SequenceLength", ops.array_size)
rules.add("SequenceErase", ops.array_pop)
rules.add("OptionalHasElement", sequences.is_present)
rules.add("OptionalGetElement", sequences.unwrap)


@rules.rule("SequenceEmpty")
def sequence_empty(facts: Facts, *, dtype: int = 1) -> Value:
    return ops.array_new(facts, DTYPE_NAMES.get(dtype), dynamic_size=True)


@rules.rule("SequenceConstruct")
def sequence_construct(facts: Facts, *tensors: Tensor) -> TensorList:
    shared_dtype(*tensors)
    return TensorList(tensors)


@rules.rule("SequenceAt")
def sequence_at(facts: Facts, sequence: Value, position: Tensor) -> Tensor:
    return sequences.element_at(facts, sequences.sequence(sequence), scalar(position))


@rules.rule("SequenceInsert")
def sequence_insert(
    facts: Facts, sequence: Value, tensor: Tensor, position: Tensor | None = None
) -> Value:
    index = None if position is None else scalar(position)
    return sequences.inserted(facts, sequences.sequence(sequence), tensor, index)


@rules.rule("ConcatFromSequence")
def concat_from_sequence(facts: Facts, sequence: Value, *, axis: int, new_axis: int = 0) -> Tensor:
    facts.require(ge(sequences.length(sequences.sequence(sequence)), 1), "the sequence is empty")
    return (ops.array_stack if new_axis else ops.array_concat)(facts, sequence, axis)


@rules.rule("Optional")
def optional(facts: Facts, content: Value | None = None) -> Value:
    return Null() if content is None else content
