"""Generated shape code, and fusing a graph's shape computations."""

from shapesym.codegen.evaluator import ShapeFunction, analysis_function, shape_function

__all__ = ["ShapeFunction", "analysis_function", "shape_function"]
