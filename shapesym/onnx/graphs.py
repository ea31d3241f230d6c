"""The names, subgraphs, optional values and dead nodes of a GraphProto."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, MutableSequence
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto

from shapesym.engine import Graph, GraphResult, Node
from shapesym.onnx.schemas import domain_of


def copy_of(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def subgraphs(node: NodeProto) -> Iterator[tuple[str, GraphProto]]:
    """The graphs of a node, each with its attribute's name."""
    for attribute in node.attribute:
        if attribute.type == AttributeProto.GRAPH:
            yield attribute.name, attribute.g
        elif attribute.type == AttributeProto.GRAPHS:
            yield from (("", graph) for graph in attribute.graphs)


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for _, inner in subgraphs(node):
            yield from all_graphs(inner)


def node_count(graph: GraphProto) -> int:
    return sum(len(each.node) for each in all_graphs(graph))


def defined_in(graph: GraphProto) -> set[str]:
    names = {item.name for items in (graph.input, graph.initializer) for item in items}
    names.update(tensor.values.name for tensor in graph.sparse_initializer)
    return names.union(*(node.output for node in graph.node)) - {""}


def is_standard(node: NodeProto, *ops: str) -> bool:
    return node.op_type in ops and not domain_of(node) and not node.overload


def has_optionals(graph: Graph) -> bool:
    if any(getattr(value, "optional", False) for value in graph.inputs.values()):
        return True
    nodes = [node for node in graph.nodes if node.regions or node.op == "Optional"]
    return any(not node.regions or any(map(has_optionals, node.regions.values())) for node in nodes)


def may_be_optional(graph: Graph) -> set[str]:
    """Results that may be of an optional type: to an analysis, a full optional is its content."""
    passing = (n for n in graph.nodes if n.regions or n.op in ("Optional", "Identity"))
    return {name for node in passing for name in node.outputs}


def in_order(graph: GraphProto, found: GraphResult) -> list[tuple[NodeProto, Node]]:
    """Each NodeProto with the `Node` that it was read as, in topological order."""
    protos = dict(zip(found.graph.nodes, graph.node, strict=True))
    return [(protos[node], node) for node in found.nodes]


def replace_items(field: MutableSequence[Any], items: Iterable[Any]) -> None:
    """Set a repeated field, perhaps to messages that it holds now."""
    kept = list(items)
    del field[:]
    field.extend(kept)


def keep_named(field: MutableSequence[Any], names: Container[str]) -> None:
    """Delete in place, which copies no weights."""
    for index in reversed(range(len(field))):
        if field[index].name not in names:
            del field[index]


def visible_in(graph: GraphProto, renames: Mapping[str, str]) -> dict[str, str]:
    """The renames of outer values that a subgraph does not shadow."""
    own = defined_in(graph)
    return {old: new for old, new in renames.items() if old not in own}


def rename(graph: GraphProto, renames: Mapping[str, str]) -> None:
    sparse = [tensor.values for tensor in graph.sparse_initializer]
    named: list[Any] = [*graph.input, *graph.initializer, *sparse, *graph.value_info, *graph.output]
    for item in named:
        item.name = renames.get(item.name, item.name)
    for node in graph.node:
        node.input[:] = [renames.get(name, name) for name in node.input]
        node.output[:] = [renames.get(name, name) for name in node.output]
        for _, inner in subgraphs(node):
            rename(inner, visible_in(inner, renames))


class Names:
    """Makes names that no value or node of a model has."""

    def __init__(self, graph: GraphProto) -> None:
        graphs = list(all_graphs(graph))
        self.definitions = Counter(name for each in graphs for name in defined_in(each))
        self.nodes = Counter(node.name for each in graphs for node in each.node)
        self._taken = {*self.definitions, *self.nodes}
        self._counts: Counter[str] = Counter()

    def reserve(self, names: Iterable[str]) -> None:
        self._taken.update(names)

    def new(self, stem: str) -> str:
        while (name := f"{stem}_{self._counts[stem]}") in self._taken:
            self._counts[stem] += 1
        self._taken.add(name)
        return name


def remove_dead(graph: GraphProto) -> set[str]:
    """Remove what no output needs from a sorted graph, and return the outer names that it uses."""
    live = {info.name for info in graph.output}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        # An operator of another domain may be there for its effect.
        if not live.isdisjoint(node.output) or domain_of(node):
            live.update(filter(None, node.input))
            live.update(*(remove_dead(inner) for _, inner in subgraphs(node)))
        else:
            del graph.node[index]
    for annotation in graph.quantization_annotation:
        live.update(entry.value for entry in annotation.quant_parameter_tensor_names)
    keep_named(graph.initializer, live | {info.name for info in graph.input})
    defined = defined_in(graph)
    keep_named(graph.value_info, defined)
    return live - defined
