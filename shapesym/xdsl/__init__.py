"""Shape analysis of MLIR modules, as xDSL holds them."""

from shapesym.errors import import_extra

import_extra("xdsl", extra="xdsl")

from shapesym.xdsl.api import analyze
from shapesym.xdsl.passes import InferShapesPass
from shapesym.xdsl.text import to_text

__all__ = ["InferShapesPass", "analyze", "to_text"]
