"""Operators on sequences and optionals."""

from __future__ import annotations

from shapesym import Facts, Null, Registry, Tensor, TensorList, Value, ge, ops
from shapesym.onnx.types import DTYPE_NAMES
from shapesym.rules import scalar, shared_dtype

rules = Registry()

rules.add("SequenceLength", ops.array_size)
rules.add("SequenceAt", ops.array_at)
rules.add("SequenceInsert", ops.array_insert)
rules.add("SequenceErase", ops.array_pop)
rules.add("OptionalHasElement", ops.is_present)
rules.add("OptionalGetElement", ops.unwrap)


@rules.rule("SequenceEmpty")
def sequence_empty(facts: Facts, *, dtype: int = 1) -> Value:
    return ops.array_new(facts, DTYPE_NAMES.get(dtype), dynamic_size=True)


@rules.rule("SequenceConstruct")
def sequence_construct(facts: Facts, *tensors: Tensor) -> TensorList:
    shared_dtype(*tensors)
    return TensorList(tensors)


@rules.rule("ConcatFromSequence")
def concat_from_sequence(facts: Facts, sequence: Value, *, axis: int, new_axis: int = 0) -> Tensor:
    facts.require(ge(scalar(ops.array_size(facts, sequence)), 1), "the sequence is empty")
    return (ops.array_stack if new_axis else ops.array_concat)(facts, sequence, axis)


@rules.rule("Optional")
def optional(facts: Facts, content: Value | None = None) -> Value:
    return Null() if content is None else content
