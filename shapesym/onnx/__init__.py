"""Shape analysis of ONNX models."""

from shapesym.errors import import_extra

import_extra("onnx", extra="onnx")

from shapesym.onnx.inference import analyze, infer_shapes  # noqa: E402

__all__ = ["analyze", "infer_shapes"]
