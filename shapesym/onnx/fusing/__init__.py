"""Replacing a model's scattered shape arithmetic by one computation of each formula."""

from shapesym.onnx.fusing.pipeline import fuse, fusion

__all__ = ["fuse", "fusion"]
