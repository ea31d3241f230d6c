"""`ShapeOrData`, its visitor, the passes and the lattice."""

from shapesym.values import printing as printing  # attaches `str` and `repr` to the variants
from shapesym.values.broadcasting import broadcast, broadcast_shapes
from shapesym.values.comparisons import same_count, same_product, same_shape
from shapesym.values.elements import Element, Ratio
from shapesym.values.lattice import join, meet, refines
from shapesym.values.passes import clear_data, free_symbols, simplify, substitute
from shapesym.values.variants import (
    Null,
    RankedTensorArray,
    Shape,
    ShapeOrData,
    Tensor,
    TensorList,
    Value,
    Visitor,
)

__all__ = [
    "Element", "Null", "RankedTensorArray", "Ratio", "Shape", "ShapeOrData", "Tensor",
    "TensorList", "Value", "Visitor", "broadcast", "broadcast_shapes", "clear_data",
    "free_symbols", "join", "meet", "refines", "same_count", "same_product", "same_shape",
    "simplify", "substitute",
]  # fmt: skip
