"""Holding an analysis against runs of its model in onnxruntime."""

from shapesym.errors import import_extra

import_extra("onnxruntime", extra="check")

from shapesym.onnx.checking.runtime import Refusal  # noqa: E402
from shapesym.onnx.checking.trials import Trial, check  # noqa: E402

__all__ = ["Refusal", "Trial", "check"]
