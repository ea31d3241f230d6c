"""Finding the tensors that a model stores, however deeply they are nested."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto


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
