"""What rules are written with: operands, requirements, dims, and branches and loops.

The operators themselves are in `shapesym.ops`, and arithmetic on elements in `shapesym.scalars`.
"""

from shapesym.dims import FALSE, TRUE, Truth, Unknown, ceil_div, product, total
from shapesym.engine.control_flow.branches import branch
from shapesym.engine.control_flow.fixpoint import Outcome, Trip, iterate
from shapesym.engine.control_flow.loops import loop, map_elements, scan
from shapesym.engine.control_flow.scopes import truth_of
from shapesym.engine.signatures import Signature
from shapesym.limits import FAR, MAX_PIECES
from shapesym.ops.concat_split import Pieces
from shapesym.ops.creation import SymbolBinding, step_count
from shapesym.ops.gather_scatter import require_in_range
from shapesym.ops.linalg import IndexMap, apply_index_map, loop_index, loop_nest
from shapesym.ops.nn.conv_pool import Padding, require_last_sizes, split_last_axes, with_last_sizes
from shapesym.ops.operands import (
    Tensors,
    Vector,
    axis_index,
    axis_indices,
    axis_size,
    broadcast_elements,
    can_hold_data,
    constants,
    equal_shapes,
    extremes_of,
    flat_tensors,
    integers,
    ranked,
    rearranged,
    require_index,
    require_multiple,
    require_one_of,
    require_shape,
    scalar,
    shared_dtype,
    sizes,
    with_axis_size,
    with_size,
    without_axes,
)
from shapesym.ops.pointwise import broadcast_onto, zip_elements
from shapesym.ops.reductions import Combination
from shapesym.ops.slice_pad import size_along
from shapesym.values import Shape, broadcast_shapes
from shapesym.values.variants import constant_count

__all__ = [
    "FALSE",
    "FAR",
    "MAX_PIECES",
    "TRUE",
    "Combination",
    "IndexMap",
    "Outcome",
    "Padding",
    "Pieces",
    "Shape",
    "Signature",
    "SymbolBinding",
    "Tensors",
    "Trip",
    "Truth",
    "Unknown",
    "Vector",
    "apply_index_map",
    "axis_index",
    "axis_indices",
    "axis_size",
    "branch",
    "broadcast_elements",
    "broadcast_onto",
    "broadcast_shapes",
    "can_hold_data",
    "ceil_div",
    "constant_count",
    "constants",
    "equal_shapes",
    "extremes_of",
    "flat_tensors",
    "integers",
    "iterate",
    "loop",
    "loop_index",
    "loop_nest",
    "map_elements",
    "product",
    "ranked",
    "rearranged",
    "require_in_range",
    "require_index",
    "require_last_sizes",
    "require_multiple",
    "require_one_of",
    "require_shape",
    "scalar",
    "scan",
    "shared_dtype",
    "size_along",
    "sizes",
    "split_last_axes",
    "step_count",
    "total",
    "truth_of",
    "with_axis_size",
    "with_last_sizes",
    "with_size",
    "without_axes",
    "zip_elements",
]
