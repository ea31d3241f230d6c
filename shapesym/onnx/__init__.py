"""Shape analysis of ONNX models."""

from shapesym.errors import import_extra

import_extra("onnx", extra="onnx")

from shapesym.onnx.fusing.pipeline import fuse  # noqa: E402
from shapesym.onnx.inference import analyze, infer_shapes  # noqa: E402
from shapesym.onnx.loading import load  # noqa: E402
from shapesym.onnx.saving import save  # noqa: E402
from shapesym.onnx.writer import annotate  # noqa: E402

__all__ = ["analyze", "annotate", "fuse", "infer_shapes", "load", "save"]
