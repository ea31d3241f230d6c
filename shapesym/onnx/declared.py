"""The types that a file declares for values other than inputs, read when they are asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from onnx import GraphProto, TypeProto

from shapesym.dims import UNKNOWN
from shapesym.onnx.inputs import Inputs
from shapesym.onnx.types import read_type
from shapesym.values import RankedTensorArray, Shape, Tensor, Value


class Declared(Mapping[str, Value]):
    """Only the inputs' symbols keep their names: any other may stand for several sizes."""

    def __init__(self, graph: GraphProto, inputs: Inputs) -> None:
        self._graph = graph
        self._inputs = inputs
        self._values: dict[bytes, Value] = {}

    @cached_property
    def _types(self) -> dict[str, bytes]:
        infos = (*self._graph.value_info, *self._graph.output)
        return {info.name: info.type.SerializeToString() for info in infos if info.HasField("type")}

    def __getitem__(self, name: str) -> Value:
        stored = self._types[name]
        if stored not in self._values:
            value = read_type(TypeProto.FromString(stored), self._inputs.meaning)
            self._values[stored] = value if self._inputs.keeps_constants else _rank_only(value)
        return self._values[stored]

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)


def _rank_only(value: Value) -> Value:
    if isinstance(value, Tensor):
        return replace(value, shape=_unknowns(value.shape))
    if isinstance(value, RankedTensorArray):
        return replace(value, shape_hint=_unknowns(value.shape_hint))
    return value


def _unknowns(shape: Shape | None) -> Shape | None:
    return shape and (UNKNOWN,) * len(shape)
