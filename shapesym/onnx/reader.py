"""A ModelProto as a `Graph`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto

from shapesym.dims import Symbol
from shapesym.engine import Graph, Node
from shapesym.engine.graph import NO_ATTRIBUTES, NO_REGIONS
from shapesym.onnx.attributes import Attributes
from shapesym.onnx.tensors import TensorReader
from shapesym.onnx.types import read_type

_MAX_SHARED_BYTES = 4096


def read_model(model: ModelProto, freeze_initializers: bool = False) -> Graph:
    """Node `i` of each graph in the result is node `i` of the model's."""
    return _Reader(model, freeze_initializers).graph(model.graph, is_top=True)


class _Reader:
    def __init__(self, model: ModelProto, freeze_initializers: bool) -> None:
        self._versions = {opset.domain: opset.version for opset in model.opset_import}
        self._versions.setdefault("", self._versions.get("ai.onnx", 0))
        self._overridable = model.ir_version >= 4 and not freeze_initializers
        self._read_tensor = TensorReader()
        self._attributes: dict[tuple[bytes, ...], Attributes] = {}

    def graph(self, proto: GraphProto, is_top: bool = False) -> Graph:
        graph = Graph(name=proto.name, outputs=[info.name for info in proto.output])
        graph.constants = {tensor.name: self._read_tensor(tensor) for tensor in proto.initializer}
        for info in proto.input:
            if info.name in graph.constants and is_top and not self._overridable:
                continue
            graph.constants.pop(info.name, None)
            graph.inputs[info.name] = (
                read_type(info.type, Symbol) if is_top else read_type(info.type)
            )
        graph.nodes = [self.node(node) for node in proto.node]
        return graph

    def node(self, proto: NodeProto) -> Node:
        domain, op = proto.domain, proto.op_type
        if domain and domain != "ai.onnx":
            op = f"{domain}.{op}"
        attributes, regions = NO_ATTRIBUTES, NO_REGIONS
        if protos := proto.attribute[:]:
            key = tuple([attribute.SerializeToString() for attribute in protos])
            if key in self._attributes:
                attributes = self._attributes[key]
            else:
                attributes, regions = self._new_attributes(protos, key)
        version = self._versions.get(domain, 0)
        return Node(op, proto.input[:], proto.output[:], attributes, proto.name, version, regions)

    def _new_attributes(
        self, protos: list[AttributeProto], key: tuple[bytes, ...]
    ) -> tuple[Mapping[str, Any], Mapping[str, Graph]]:
        regions = {a.name: self.graph(a.g) for a in protos if a.type == AttributeProto.GRAPH}
        attributes = Attributes([a for a in protos if a.name not in regions], self._read_tensor)
        if not regions and sum(map(len, key)) <= _MAX_SHARED_BYTES:
            self._attributes[key] = attributes
        return attributes, regions or NO_REGIONS
