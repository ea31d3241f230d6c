"""The shape logic of each operator family, as plain functions that know no graph format.

Each takes a `Facts` first, requires of it what must hold, and raises ShapeError for what cannot.
"""

from shapesym.ops.arrays import (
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
from shapesym.ops.creation import arange, element_count, full, shape_of
from shapesym.ops.generating import generate_shape
from shapesym.ops.indexing import gather, gather_elements, gather_nd, scatter_elements, scatter_nd
from shapesym.ops.joining import concat, stack
from shapesym.ops.layout import expand, flatten, squeeze, tile, transpose, unsqueeze
from shapesym.ops.linalg import matmul
from shapesym.ops.normalization import layer_norm
from shapesym.ops.optionals import is_present, unwrap
from shapesym.ops.padding import pad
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
from shapesym.ops.reshaping import reshape
from shapesym.ops.resizing import resize
from shapesym.ops.selecting import nonzero
from shapesym.ops.slicing import strided_slice
from shapesym.ops.splitting import split, split_by_sizes, split_into_chunks
from shapesym.ops.windows import conv, conv_transpose, pool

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
