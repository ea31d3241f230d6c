"""A node's attributes, each decoded when a rule first asks for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onnx import AttributeProto

from shapesym.errors import InputError
from shapesym.onnx.tensors import TensorReader


class Attributes(Mapping[str, Any]):
    """Numbers and texts as Python's, lists as tuples, tensors as `Tensor`, types as protos."""

    def __init__(self, protos: Iterable[AttributeProto], read_tensor: TensorReader) -> None:
        self._protos = {proto.name: proto for proto in protos}
        self._read_tensor = read_tensor

    def __getitem__(self, name: str) -> Any:
        proto = self._protos[name]
        match proto.type:
            case AttributeProto.INT:
                return proto.i
            case AttributeProto.INTS:
                return tuple(proto.ints)
            case AttributeProto.TENSOR:
                return self._read_tensor(proto.t)
            case AttributeProto.FLOAT:
                return proto.f
            case AttributeProto.FLOATS:
                return tuple(proto.floats)
            case AttributeProto.STRING:
                return proto.s.decode(errors="replace")
            case AttributeProto.STRINGS:
                return tuple(text.decode(errors="replace") for text in proto.strings)
            case AttributeProto.SPARSE_TENSOR:
                return self._read_tensor.sparse(proto.sparse_tensor)
            case AttributeProto.TYPE_PROTO:
                return proto.tp
        raise InputError(f"the attribute {name!r} has a type that no rule reads")

    def __contains__(self, name: object) -> bool:
        return name in self._protos

    def __iter__(self) -> Iterator[str]:
        return iter(self._protos)

    def __len__(self) -> int:
        return len(self._protos)
