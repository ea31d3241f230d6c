"""Shape analysis of ONNX models."""

from shapesym.errors import import_extra

import_extra("onnx", extra="onnx")

from shapesym.onnx.api import (
    RULES,
    analyze,
    infer_shapes,
)
from shapesym.onnx.files import (
    load,
    save,
)
from shapesym.onnx.fusing.pipeline import fuse
from shapesym.onnx.writer import annotate

__all__ = ["RULES", "analyze", "annotate", "fuse", "infer_shapes", "load", "save"]
