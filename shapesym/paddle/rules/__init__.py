"""The rules of Paddle's operators, a module for each family of them."""

from __future__ import annotations

from shapesym import Registry
from shapesym.paddle.rules import (
    concat_split,
    control_flow,
    conv_pool,
    creation,
    data_dependent,
    detection,
    gather_scatter,
    layout,
    linalg,
    nn,
    pointwise,
    reductions,
    reshape_squeeze,
    resize,
    slice_pad,
)

# The built-in rules. Operators of the dialect `pd_op` go by their bare names, as `conv2d`.
RULES = Registry(
    concat_split.rules,
    control_flow.rules,
    conv_pool.rules,
    creation.rules,
    data_dependent.rules,
    detection.rules,
    gather_scatter.rules,
    layout.rules,
    linalg.rules,
    nn.rules,
    pointwise.rules,
    reductions.rules,
    reshape_squeeze.rules,
    resize.rules,
    slice_pad.rules,
)
