"""Constants, shapes as data, ranges, one-hot codes and random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapesym import Facts, InputError, Registry, Tensor, ops
from shapesym.onnx.types import element_type
from shapesym.rules import ranked

rules = Registry()

rules.add("Shape", ops.shape_of)
rules.add("Size", ops.element_count)
rules.add("Range", ops.arange)

_CONSTANT_DTYPES = {"int": "int64", "float": "float32", "string": "string"}
_ZERO = Tensor([1], "float32", [0])


@rules.rule("Constant")
def constant(facts: Facts, **attributes: Any) -> Tensor:
    if len(attributes) != 1:
        raise InputError(f"needs exactly one attribute, not {len(attributes)}")
    ((name, content),) = attributes.items()
    if isinstance(content, Tensor):
        return content
    dtype = _CONSTANT_DTYPES.get(name.removeprefix("value_").removesuffix("s"))
    if dtype is None:
        raise InputError(f"the attribute {name!r} holds no tensor")
    shape, items = ([len(content)], content) if isinstance(content, tuple) else ([], [content])
    return Tensor(shape, dtype, None if dtype == "string" else items)


@rules.rule("ConstantOfShape")
def constant_of_shape(facts: Facts, shape: Tensor, *, value: Tensor = _ZERO) -> Tensor:
    return ops.full(facts, shape, value)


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


@rules.rule("OneHot")
def one_hot(facts: Facts, indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1) -> Tensor:
    return ops.one_hot(facts, indices, ops.cast(facts, depth, "int64"), axis, values.dtype)
