"""Operators that build tensors, move their elements, or index them."""

from __future__ import annotations

from typing import Any

from shapesym import ops
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops.operands import Vector, integers
from shapesym.values import Tensor

rules = Registry()

rules.add("Shape", ops.shape_of)
rules.add("Size", ops.element_count)
rules.add("Range", ops.arange)
rules.add("Transpose", ops.transpose)
rules.add("Unsqueeze", ops.unsqueeze)
rules.add("Flatten", ops.flatten)
rules.add("Expand", ops.expand)
rules.add("Tile", ops.tile)
rules.add("Slice", ops.strided_slice)
rules.add("Gather", ops.gather)
rules.add("GatherElements", ops.gather_elements)
rules.add("GatherND", ops.gather_nd)

_CONSTANT_DTYPES = {"int": "int64", "float": "float32", "string": "string"}
_ZERO = Tensor([1], "float32", [0])


@rules.rule("Scatter", "ScatterElements")
def scatter_elements(
    facts: Facts,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> Tensor:
    return ops.scatter_elements(facts, x, indices, updates, axis, replace=reduction == "none")


@rules.rule("ScatterND")
def scatter_nd(
    facts: Facts, x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none"
) -> Tensor:
    return ops.scatter_nd(facts, x, indices, updates, replace=reduction == "none")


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


@rules.rule("Reshape")
def reshape(facts: Facts, x: Tensor, shape: Vector, *, allowzero: int = 0) -> Tensor:
    return ops.reshape(facts, x, shape, allow_zero=bool(allowzero))


@rules.rule("Squeeze")
def squeeze(facts: Facts, x: Tensor, axes: Vector | None = None) -> Tensor:
    if axes is not None and integers(axes) == ():
        # The specification removes no axis then, and onnxruntime every axis of size 1.
        squeezed = ops.squeeze(facts, x)
        return x if squeezed.shape == x.shape else Tensor(None, x.dtype)
    return ops.squeeze(facts, x, axes)


@rules.rule("Concat")
def concat(facts: Facts, *tensors: Tensor, axis: int) -> Tensor:
    return ops.concat(facts, tensors, axis)
