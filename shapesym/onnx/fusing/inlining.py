"""Inlining the branch that an If is known to take."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping

from onnx import GraphProto, ModelProto, NodeProto
from onnx.helper import make_node

from shapesym.dims import FALSE, TRUE
from shapesym.engine import GraphResult
from shapesym.onnx.fusing.graphs import (
    Names,
    defined_in,
    in_order,
    is_standard,
    rename,
    replace_items,
    subgraphs,
)
from shapesym.transforms.fuse import regions_that_ran
from shapesym.values import Tensor, Value

_TAKEN: dict[object, str] = {(TRUE,): "then_branch", (FALSE,): "else_branch"}


def inline_decided_branches(model: ModelProto, found: GraphResult) -> bool:
    """Replace each If whose condition is known by its branch, and say whether there was one."""
    if not found.regions:
        return False
    inliner = _Inliner(model)
    inliner.visit(model.graph, found, {})
    return inliner.changed


class _Inliner:
    def __init__(self, model: ModelProto) -> None:
        self.changed = False
        self._model = model
        self._names = Names(model.graph)

    def visit(self, graph: GraphProto, found: GraphResult, outer: Mapping[str, Value]) -> None:
        values = ChainMap(found.values, dict(outer))
        nodes: list[NodeProto] = []
        is_changed = False
        for proto, node in in_order(graph, found):
            inner, regions = dict(subgraphs(proto)), regions_that_ran(found, node)
            for name in filter(inner.__contains__, regions):
                self.visit(inner[name], regions[name], values)
            if (taken := _taken_branch(proto, values)) and taken in inner:
                nodes += self._inlined(proto, inner[taken], graph)
                self.changed = is_changed = True
            else:
                nodes.append(proto)
        if is_changed:
            replace_items(graph.node, nodes)

    def _inlined(
        self, node: NodeProto, branch: GraphProto, into: GraphProto
    ) -> Iterator[NodeProto]:
        names = self._names
        own = sorted(defined_in(branch))
        renames = {name: names.new(name) for name in own if names.definitions[name] > 1}
        computed = {name for inner in branch.node for name in inner.output}
        results = [
            (info.name, name) for info, name in zip(branch.output, node.output, strict=False)
        ]
        direct = [(inner, name) for inner, name in results if names.definitions[name] == 1]
        renames |= {inner: name for inner, name in direct if inner in computed}
        rename(branch, renames)
        into.sparse_initializer.extend(branch.sparse_initializer)
        if self._model.ir_version >= 4:
            into.initializer.extend(branch.initializer)
        else:  # an initializer would have to be an input too
            yield from (make_node("Constant", [], [t.name], value=t) for t in branch.initializer)
        into.value_info.extend(info for info in branch.value_info if info.name not in node.output)
        for inner in branch.node:
            if inner.name and names.nodes[inner.name] > 1:
                inner.name = names.new(inner.name)
            yield inner
        for result, name in results:
            if name and renames.get(result) != name:
                yield make_node("Identity", [renames.get(result, result)], [name])


def _taken_branch(node: NodeProto, values: Mapping[str, Value]) -> str | None:
    test = values.get(node.input[0]) if is_standard(node, "If") and node.input else None
    return _TAKEN.get(test.data) if isinstance(test, Tensor) else None
