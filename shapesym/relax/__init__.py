"""Shape analysis of TVM's Relax modules, and a pass that writes the shapes back."""

from shapesym.hosts import import_extra

import_extra("tvm", extra="relax")

from shapesym.relax.api import analyze
from shapesym.relax.passes import InferShapes
from shapesym.relax.rules import RULES

__all__ = ["RULES", "InferShapes", "analyze"]
