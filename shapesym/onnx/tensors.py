"""Stored tensors as values. Only those small enough to steer a shape are decoded."""

from __future__ import annotations

from math import prod
from struct import calcsize, pack, unpack
from typing import Any

from onnx import SparseTensorProto, TensorProto

from shapesym.errors import InputError
from shapesym.onnx.dtypes import DTYPE_NAMES
from shapesym.onnx.external import ModelFolder, location_of
from shapesym.values import Tensor
from shapesym.values.elements import MAX_DATA

# Floats steer shapes only as scales and factors; longer ones are weights.
MAX_FLOATS = 8

# An element's `struct` format, the field that holds it unless it is raw, and how many are read.
_LAYOUTS: dict[int, tuple[str, str, int]] = {
    TensorProto.INT8: ("b", "int32_data", MAX_DATA),
    TensorProto.INT16: ("h", "int32_data", MAX_DATA),
    TensorProto.INT32: ("i", "int32_data", MAX_DATA),
    TensorProto.INT64: ("q", "int64_data", MAX_DATA),
    TensorProto.UINT8: ("B", "int32_data", MAX_DATA),
    TensorProto.UINT16: ("H", "int32_data", MAX_DATA),
    TensorProto.UINT32: ("I", "uint64_data", MAX_DATA),
    TensorProto.UINT64: ("Q", "uint64_data", MAX_DATA),
    TensorProto.BOOL: ("?", "int32_data", MAX_DATA),
    TensorProto.FLOAT: ("f", "float_data", MAX_FLOATS),
    TensorProto.DOUBLE: ("d", "double_data", MAX_FLOATS),
    TensorProto.FLOAT16: ("H", "int32_data", MAX_FLOATS),
    TensorProto.BFLOAT16: ("H", "int32_data", MAX_FLOATS),
}
_NOT_READ = ("", "", 0)
# How the 16 bits of a short float become a number: a bfloat16 is the upper half of a float32.
_SHORT_FLOATS: dict[int, tuple[str, str]] = {
    TensorProto.FLOAT16: ("<H", "<e"),
    TensorProto.BFLOAT16: ("<2xH", "<f"),
}


class TensorReader:
    """Reads the tensors of one model, and builds each distinct value once.

    A corrupt tensor raises InputError. Without a `folder`, external data is unknown.
    """

    def __init__(self, folder: ModelFolder | None = None) -> None:
        self._folder = folder
        self._unread: dict[str, None] = {}  # the files of integers that may be sizes
        self._values: dict[tuple[Any, ...], Tensor] = {}

    def __call__(self, proto: TensorProto) -> Tensor:
        shape, code = tuple(proto.dims[:]), proto.data_type
        key = (shape, code, self._content(proto, code, prod(shape)))
        if (value := self._values.get(key)) is None:
            value = self._values[key] = _tensor(*key)
        return value

    def sparse(self, proto: SparseTensorProto) -> Tensor:
        """A sparse tensor as the dense one that it stands for."""
        shape, code = tuple(proto.dims), proto.values.data_type
        if not 0 < prod(shape) <= _LAYOUTS.get(code, _NOT_READ)[2]:
            return _tensor(shape, code, None)
        values = self._content(proto.values, code, prod(proto.values.dims))
        indices = self._content(proto.indices, TensorProto.INT64, prod(proto.indices.dims))
        if values is None or indices is None:
            return _tensor(shape, code, None)
        if len(proto.indices.dims) == 2:  # a row of coordinates for each value
            strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
            rows = zip(*[iter(indices)] * len(shape), strict=False)
            indices = tuple(sum(map(int.__mul__, row, strides)) for row in rows)
        if len(indices) != len(values) or not all(0 <= at < prod(shape) for at in indices):
            raise InputError("a sparse tensor's indices do not fit its values and its shape")
        stored = dict(zip(indices, values, strict=True))
        return _tensor(shape, code, tuple(stored.get(at, 0) for at in range(prod(shape))))

    def refuse_outside_data(self, proto: TensorProto) -> None:
        if self._folder is not None and proto.data_location == TensorProto.EXTERNAL:
            self._folder.file(location_of(proto))

    def warnings(self) -> list[str]:
        """Of the constants so far that could steer a shape, but were not at hand."""
        if not self._unread:
            return []
        cause = "is missing" if self._folder else "cannot be found without `source`"
        location = next(iter(self._unread))
        return [f"small integer constants are unknown, since their file {location!r} {cause}"]

    def _content(self, proto: TensorProto, code: int, count: int) -> tuple[Any, ...] | None:
        """The elements as stored, if they are few and at hand."""
        letter, field, most = _LAYOUTS.get(code, _NOT_READ)
        if not 0 < count <= most:
            return None
        layout = f"<{count}{letter}"
        if proto.data_location == TensorProto.EXTERNAL:
            raw = self._folder.read(proto, calcsize(layout)) if self._folder else None
            if raw is None and code == TensorProto.INT64:
                self._unread[location_of(proto)] = None
        elif not (raw := proto.raw_data):
            return tuple(getattr(proto, field)[:]) or None  # none: the weights were stripped
        if raw is None:
            return None
        if len(raw) != calcsize(layout):
            raise InputError(
                f"{count} elements of {DTYPE_NAMES[code]} take {calcsize(layout)} bytes,"
                f" but a tensor has {len(raw)}"
            )
        return unpack(layout, raw)


def _tensor(shape: tuple[int, ...], code: int, content: tuple[Any, ...] | None) -> Tensor:
    if min(shape, default=0) < 0:
        raise InputError(f"a stored tensor has the shape {list(shape)}")
    if content and code in _SHORT_FLOATS:
        bits, number = _SHORT_FLOATS[code]
        content = tuple(unpack(number, pack(bits, item & 0xFFFF))[0] for item in content)
    return Tensor(shape, DTYPE_NAMES.get(code), content)
