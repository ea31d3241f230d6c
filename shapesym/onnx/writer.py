"""Writing an analysis into a model."""

from __future__ import annotations

from onnx import GraphProto, ModelProto, TypeProto

from shapesym.analysis import Analysis
from shapesym.engine import GraphResult
from shapesym.onnx.types import write_type


def annotate(model: ModelProto, analysis: Analysis) -> None:
    """Give each value of the model its inferred type, and list the conditions in its metadata."""
    result = analysis.result
    types: dict[int, TypeProto | None] = {}
    for info in model.graph.input:
        if info.name in result.inputs and (declared := write_type(result.inputs[info.name])):
            info.type.CopyFrom(declared)
    _annotate_graph(model.graph, result.top, types)
    for key, statements in (("requires", result.requirements), ("assumes", result.assumptions)):
        model.metadata_props.add(key=f"shapesym.{key}", value="\n".join(map(str, statements)))


def _annotate_graph(
    graph: GraphProto, found: GraphResult, types: dict[int, TypeProto | None]
) -> None:
    outputs = {info.name: info for info in graph.output}
    del graph.value_info[:]
    add = graph.value_info.add
    for node in found.nodes:
        for name in filter(None, node.outputs):
            value = found.values[name]
            if id(value) not in types:
                types[id(value)] = write_type(value)
            if (proto := types[id(value)]) is not None:
                (outputs.get(name) or add(name=name)).type.CopyFrom(proto)
