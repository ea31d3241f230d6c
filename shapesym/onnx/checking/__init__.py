"""Comparing an analysis with runs of its model in onnxruntime."""

from shapesym.errors import import_extra

import_extra("onnxruntime", extra="check")
