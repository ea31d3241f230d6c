"""Shape analysis of PyTorch's graphs of ATen operators, and of its `ShapeEnv`."""

from shapesym.errors import import_extra

import_extra("torch", extra="torch")

from shapesym.torch.api import analyze
from shapesym.torch.lookup import RULES
from shapesym.torch.ranges import Mismatch, RangeComparison, compare_ranges
from shapesym.torch.shape_env import facts_of, from_sympy, minimal_guards

__all__ = [
    "RULES",
    "Mismatch",
    "RangeComparison",
    "analyze",
    "compare_ranges",
    "facts_of",
    "from_sympy",
    "minimal_guards",
]
