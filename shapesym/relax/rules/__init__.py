"""The rules of Relax's operators, a module for each family of them.

A rule may leave the dtype to Relax, whose own type for the result supplies it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapesym import Registry, Tensor
from shapesym.relax.rules import (
    control_flow,
    conv_pool,
    creation,
    gather_scatter,
    layers,
    layout,
    pointwise,
    reductions,
    slice_pad,
)
from shapesym.rules import Shape

# The built-in rules. Operators go by their names without `relax.`, as `nn.conv2d`.
RULES = Registry(
    control_flow.rules,
    conv_pool.rules,
    creation.rules,
    gather_scatter.rules,
    layers.rules,
    layout.rules,
    pointwise.rules,
    reductions.rules,
    slice_pad.rules,
)


def broadcast_targets(op: str, operands: Sequence[Any], result: Any) -> dict[int, Shape]:
    """The operands that an operator broadcasts, by position, each with the shape that it takes."""
    shapes = [x.shape if isinstance(x, Tensor) else None for x in operands]
    if not isinstance(result, Tensor) or result.shape is None:
        return {}
    if op in pointwise.BROADCASTING or op == "broadcast_to":
        return dict.fromkeys(range(1 if op == "broadcast_to" else len(operands)), result.shape)
    if op == "matmul" and all(shape and len(shape) > 2 for shape in shapes):
        return {i: (*result.shape[:-2], *shape[-2:]) for i, shape in enumerate(shapes) if shape}
    if op == "nn.attention_bias" and shapes[1]:
        batch, queries, heads, _ = result.shape
        return {3: (batch, heads, queries, shapes[1][1])}
    return {}
