"""The tensors that a model stores, inside it or in files beside it.

Only those small enough to steer a shape are decoded.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from math import prod
from pathlib import Path, PureWindowsPath
from struct import calcsize, pack, unpack
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto

from shapesym.errors import InputError
from shapesym.files import PathLike
from shapesym.limits import MAX_DATA, MAX_FLOATS
from shapesym.onnx.types import DTYPE_NAMES
from shapesym.values import Tensor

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


def location_of(tensor: TensorProto) -> str:
    """The file that holds an external tensor, relative to the model's folder."""
    return _entries(tensor).get("location", "")


def data_locations(model: ModelProto) -> list[str]:
    """The location of each of a model's data files."""
    external = (t for t in stored_tensors(model) if t.data_location == TensorProto.EXTERNAL)
    return list(dict.fromkeys(map(location_of, external)))


def _entries(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: os.fsdecode(entry.value) for entry in tensor.external_data}


class ModelFolder:
    """The folder of a model's file. Nothing outside it is ever opened."""

    def __init__(self, model_path: PathLike) -> None:
        self.path = Path(os.path.realpath(Path(model_path).parent))
        # If the model is a link, its weights may lie beside the target, as in a download cache.
        self._roots = (self.path, Path(os.path.realpath(model_path)).parent)
        self._files: dict[str, Path] = {}

    def file(self, location: str) -> Path:
        """The real path of a location, whether or not there is a file."""
        if location not in self._files:
            self._files[location] = self._resolve(location)
        return self._files[location]

    def _resolve(self, location: str) -> Path:
        if not location or "\0" in location:
            raise InputError(f"the external data location {location!r} names no file")
        written = PureWindowsPath(location)  # knows the separators and roots of every system
        if not written.anchor and ".." not in written.parts:
            places = [root / location for root in self._roots]
            path = Path(os.path.realpath(next(filter(os.path.lexists, places), places[0])))
            if any(map(path.is_relative_to, self._roots)):
                return path
        raise InputError(f"the external data at {location!r} lies outside the model's folder")

    def read(self, tensor: TensorProto, size: int) -> bytes | None:
        """The `size` bytes of an external tensor, or None if its file is missing."""
        entries = _entries(tensor)
        location = entries.get("location", "")
        path = self.file(location)
        if not has_data(path):
            return None
        offset, length = entries.get("offset", "0"), entries.get("length", str(size))
        if not offset.isdecimal() or length != str(size):
            raise InputError(
                f"it needs {size} bytes, but has offset {offset!r} and length {length!r}"
                f" in {location!r}"
            )
        try:
            with path.open("rb") as file:
                file.seek(int(offset))
                content = file.read(size)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {location!r}: {error}") from None
        if len(content) < size:
            raise InputError(f"its data lies past the end of {location!r}")
        return content


def has_data(path: Path) -> bool:
    """Whether a data file is there, and is not the pointer that Git LFS leaves in its place."""
    pointer = b"version https://git-lfs"
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(len(pointer)) != pointer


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


def stored_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Every initializer and tensor attribute."""
    yield from _in_graph(model.graph)
    for training in model.training_info:
        yield from _in_graph(training.initialization)
        yield from _in_graph(training.algorithm)
    for function in model.functions:
        yield from _in_attributes(function.attribute_proto)
        yield from _in_nodes(function.node)


def _in_graph(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from _in_sparse(graph.sparse_initializer)
    yield from _in_nodes(graph.node)


def _in_nodes(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
    return _in_attributes(attribute for node in nodes for attribute in node.attribute)


def _in_attributes(attributes: Iterable[AttributeProto]) -> Iterator[TensorProto]:
    for attribute in attributes:
        match attribute.type:
            case AttributeProto.TENSOR:
                yield attribute.t
            case AttributeProto.TENSORS:
                yield from attribute.tensors
            case AttributeProto.SPARSE_TENSOR:
                yield from _in_sparse([attribute.sparse_tensor])
            case AttributeProto.SPARSE_TENSORS:
                yield from _in_sparse(attribute.sparse_tensors)
            case AttributeProto.GRAPH:
                yield from _in_graph(attribute.g)
            case AttributeProto.GRAPHS:
                for graph in attribute.graphs:
                    yield from _in_graph(graph)


def _in_sparse(tensors: Iterable[SparseTensorProto]) -> Iterator[TensorProto]:
    return (part for tensor in tensors for part in (tensor.values, tensor.indices))
