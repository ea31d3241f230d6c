"""Stored tensors as values. Only those small enough to steer a shape are decoded."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from struct import unpack
from typing import Any

from onnx import TensorProto

from shapesym.onnx.dtypes import DTYPE_NAMES
from shapesym.values import Tensor
from shapesym.values.elements import MAX_DATA

# Floats steer shapes only as scales and factors; longer ones are weights.
MAX_FLOATS = 8

_FORMATS = {
    "int8": ("b", "int32_data"),
    "int16": ("h", "int32_data"),
    "int32": ("i", "int32_data"),
    "int64": ("q", "int64_data"),
    "uint8": ("B", "int32_data"),
    "uint16": ("H", "int32_data"),
    "uint32": ("I", "uint64_data"),
    "uint64": ("Q", "uint64_data"),
    "bool": ("?", "int32_data"),
    "float32": ("f", "float_data"),
    "float64": ("d", "double_data"),
}


class TensorReader:
    """Reads the tensors of one model, and builds each distinct value once."""

    def __init__(self) -> None:
        self._values: dict[tuple[Any, ...], Tensor] = {}

    def __call__(self, proto: TensorProto) -> Tensor:
        shape, dtype = tuple(proto.dims), DTYPE_NAMES.get(proto.data_type)
        key = (shape, dtype, self._content(proto, dtype, prod(shape)))
        if key not in self._values:
            self._values[key] = Tensor(*key)
        return self._values[key]

    def _content(self, proto: TensorProto, dtype: str | None, count: int) -> Sequence[Any] | None:
        if dtype not in _FORMATS or count > (MAX_FLOATS if dtype[0] == "f" else MAX_DATA):
            return None
        if proto.data_location == TensorProto.EXTERNAL:
            return None
        code, field = _FORMATS[dtype]
        raw = proto.raw_data
        return unpack(f"<{count}{code}", raw) if raw else tuple(getattr(proto, field))
