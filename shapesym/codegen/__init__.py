"""Generated shape code, and fusing a graph's shape computations."""

from shapesym.codegen.cases import BroadcastCases, broadcast_cases
from shapesym.codegen.evaluator import ShapeFunction, shape_function
from shapesym.codegen.expanding import expand_shapes
from shapesym.codegen.fusing import fuse_shapes

__all__ = [
    "BroadcastCases", "ShapeFunction", "broadcast_cases", "expand_shapes", "fuse_shapes",
    "shape_function",
]  # fmt: skip
