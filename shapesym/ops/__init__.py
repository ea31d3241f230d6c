"""The shape logic of each operator family, as plain functions that know no graph format.

Each takes a `Facts` first, requires of it what must hold, and raises ShapeError for what cannot.
"""

from shapesym.ops.concat_split import concat, split, split_by_sizes, split_into_chunks, stack
from shapesym.ops.creation import arange, element_count, full, generate_shape, shape_of
from shapesym.ops.data_dependent import nonzero
from shapesym.ops.gather_scatter import (
    gather,
    gather_elements,
    gather_nd,
    scatter_elements,
    scatter_nd,
)
from shapesym.ops.layout import expand, tile, transpose
from shapesym.ops.linalg import matmul
from shapesym.ops.nn.conv_pool import conv, conv_transpose, pool
from shapesym.ops.nn.normalization import layer_norm
from shapesym.ops.nn.resize import resize
from shapesym.ops.pointwise import (
    add,
    add_n,
    cast,
    divide,
    elementwise,
    equal,
    floor_divide,
    greater,
    greater_equal,
    identity,
    less,
    less_equal,
    like,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    remainder,
    subtract,
    where,
)
from shapesym.ops.reductions import reduce, top_k
from shapesym.ops.reshape_squeeze import flatten, reshape, squeeze, unsqueeze
from shapesym.ops.sequences import is_present, unwrap
from shapesym.ops.slice_pad import pad, strided_slice
from shapesym.ops.tensor_arrays import (
    array_append,
    array_concat,
    array_gather,
    array_new,
    array_pop,
    array_read,
    array_scatter,
    array_size,
    array_slice,
    array_split,
    array_stack,
    array_unstack,
    array_write,
)

__all__ = [
    "add", "add_n", "arange", "array_append", "array_concat", "array_gather", "array_new",
    "array_pop", "array_read", "array_scatter", "array_size", "array_slice", "array_split",
    "array_stack", "array_unstack", "array_write", "cast", "concat", "conv", "conv_transpose",
    "divide", "element_count", "elementwise", "equal", "expand", "flatten", "floor_divide",
    "full", "gather", "gather_elements", "gather_nd", "generate_shape", "greater",
    "greater_equal", "identity", "is_present", "layer_norm", "less", "less_equal", "like",
    "logical_and", "logical_not", "logical_or", "matmul", "maximum", "minimum", "multiply",
    "negative", "nonzero", "not_equal", "pad", "pool", "reduce", "remainder", "reshape", "resize",
    "scatter_elements", "scatter_nd", "shape_of", "split", "split_by_sizes", "split_into_chunks",
    "squeeze", "stack", "strided_slice", "subtract", "tile", "top_k", "transpose", "unsqueeze",
    "unwrap", "where",
]  # fmt: skip
