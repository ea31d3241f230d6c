"""Shape analysis of MLIR modules, as xDSL holds them."""

from shapesym.errors import import_extra

import_extra("xdsl", extra="xdsl")

from shapesym.xdsl.inference import analyze  # noqa: E402
from shapesym.xdsl.passes import InferShapesPass  # noqa: E402
from shapesym.xdsl.text import to_text  # noqa: E402

__all__ = ["InferShapesPass", "analyze", "to_text"]
