"""Generated shape code, and fusing a graph's shape computations."""

from shapesym.codegen.cases import BroadcastCases, broadcast_cases
from shapesym.codegen.evaluator import ShapeFunction, analysis_function, shape_function
from shapesym.codegen.expanding import expand_shapes
from shapesym.codegen.fusing import fuse_shapes

__all__ = [
    "BroadcastCases", "ShapeFunction", "analysis_function", "broadcast_cases", "expand_shapes",
    "fuse_shapes", "shape_function",
]  # fmt: skip
