"""Operators that make new content: random numbers, masks and encodings."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import ops
from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.onnx.dtypes import element_type
from shapesym.ops import matrices
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import axis_index, ranked
from shapesym.values import Tensor

rules = Registry()

rules.add("Trilu", matrices.triangle)


@rules.rule("RandomNormal", "RandomUniform")
def random(facts: Facts, *, shape: Sequence[int], dtype: int = 1) -> Tensor:
    return Tensor(shape, element_type(dtype))


@rules.rule("Bernoulli", "RandomNormalLike", "RandomUniformLike")
def random_like(facts: Facts, x: Tensor, *, dtype: int | None = None) -> Tensor:
    return x.like(x.dtype if dtype is None else element_type(dtype))


@rules.rule("Multinomial")
def multinomial(facts: Facts, x: Tensor, *, dtype: int = 6, sample_size: int = 1) -> Tensor:
    return Tensor((ranked(x, 2)[0], sample_size), element_type(dtype))


@rules.rule("EyeLike")
def eye_like(facts: Facts, x: Tensor, *, dtype: int | None = None) -> Tensor:
    return Tensor(ranked(x, 2), x.dtype if dtype is None else element_type(dtype))


@rules.rule("BitCast")
def bit_cast(facts: Facts, x: Tensor, *, to: int) -> Tensor:
    return x.like(element_type(to))


@rules.rule("OneHot")
def one_hot(facts: Facts, indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1) -> Tensor:
    return matrices.one_hot(facts, indices, ops.cast(facts, depth, "int64"), axis, values.dtype)


@rules.rule("ReverseSequence")
def reverse_sequence(facts: Facts, x: Tensor, lengths: Tensor, *, batch_axis: int = 1) -> Tensor:
    if x.shape is not None:
        batch = x.shape[axis_index(batch_axis, len(x.shape))]
        require_shape(facts, lengths, (batch,), "the lengths")
    return x.like(x.dtype)
