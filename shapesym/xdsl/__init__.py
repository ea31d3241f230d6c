"""Shape analysis of MLIR modules, as xDSL holds them."""

from shapesym.hosts import import_extra

import_extra("xdsl", extra="xdsl")

from shapesym.xdsl.api import analyze
from shapesym.xdsl.passes import InferShapesPass
from shapesym.xdsl.rules import RULES
from shapesym.xdsl.text import to_text

__all__ = ["RULES", "InferShapesPass", "analyze", "to_text"]
