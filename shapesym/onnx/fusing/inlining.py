"""Inlining function calls, and the branch that an If is known to take."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, defs
from onnx.helper import make_node

from shapesym.dims import FALSE, TRUE
from shapesym.engine import GraphResult
from shapesym.onnx.functions import FunctionId, bound_body, callee, functions_of
from shapesym.onnx.graphs import (
    Names,
    all_graphs,
    defined_in,
    in_order,
    is_standard,
    rename,
    replace_items,
    subgraphs,
)
from shapesym.onnx.schemas import domain_of, opset_versions
from shapesym.transforms.fuse import regions_that_ran
from shapesym.values import Tensor, Value

_TAKEN: dict[object, str] = {(TRUE,): "then_branch", (FALSE,): "else_branch"}


def inline_calls(model: ModelProto) -> None:
    """Replace each call by the function's body, since each call has sizes of its own.

    A call stays if the body means something else at the model's opsets, or if a runtime may have
    a kernel of its own for it. So do the functions that it needs.
    """
    _CallInliner(model).visit(model.graph)
    functions = functions_of(model)
    needed: set[FunctionId] = set()
    pending = [model.graph]
    while pending:
        for called in {callee(node) for graph in all_graphs(pending.pop()) for node in graph.node}:
            if called in functions and called not in needed:
                needed.add(called)
                pending.append(GraphProto(node=functions[called].node))
                pending += [default.g for default in functions[called].attribute_proto]
    replace_items(model.functions, [functions[name] for name in functions if name in needed])


class _CallInliner:
    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self._functions = functions_of(model)
        self._names = Names(model.graph)

    def visit(self, graph: GraphProto) -> None:
        nodes: list[NodeProto] = []
        is_changed = False
        for node in graph.node:
            if (body := self._body(node)) is not None:
                self._localise(body, node)
                self.visit(body)
                nodes += body.node
                is_changed = True
            else:
                for _, inner in subgraphs(node):
                    self.visit(inner)
                nodes.append(node)
        if is_changed:
            replace_items(graph.node, nodes)

    def _body(self, call: NodeProto) -> GraphProto | None:
        """The body of a call that can be inlined, whose opsets the model then imports."""
        function, domain = self._functions.get(callee(call)), domain_of(call)
        if function is None or domain == "com.microsoft" or defs.has(call.op_type, domain):
            return None
        body = bound_body(function, call)
        return body if self._import_opsets(function, body) else None

    def _import_opsets(self, function: FunctionProto, body: GraphProto) -> bool:
        own, outer = opset_versions(function.opset_import), opset_versions(self._model.opset_import)
        for used in {callee(node) for graph in all_graphs(body) for node in graph.node}:
            versions = {table[used.domain] for table in (own, outer) if used.domain in table}
            if used not in self._functions and len({_since(used, v) for v in versions}) > 1:
                return False
        for domain, version in own.items():
            if domain not in outer:
                self._model.opset_import.add(domain=domain, version=version)
        return True

    def _localise(self, body: GraphProto, call: NodeProto) -> None:
        """Give a body the call's operands and results, and new names for all else."""
        names, prefix = self._names, call.name or call.op_type
        graphs = list(all_graphs(body))
        names.reserve(name for graph in graphs for name in defined_in(graph))
        for graph in graphs:
            rename(graph, {own: names.new(f"{prefix}/{own}") for own in sorted(defined_in(graph))})
            for node in graph.node:
                if node.name:
                    node.name = names.new(f"{prefix}/{node.name}")
        formal = (info.name for info in body.input)
        renames = dict(zip(formal, filter(None, call.input), strict=True))
        for info, result in zip(body.output, call.output, strict=False):
            if result and renames.setdefault(info.name, result) != result:
                body.node.append(make_node("Identity", [info.name], [result]))
        rename(body, renames)


def _since(op: FunctionId, version: int) -> int:
    """The opset that defines what an operator is at another. Without a schema, each one does."""
    if not defs.has(op.name, version, op.domain):
        return version
    return defs.get_schema(op.name, version, op.domain).since_version


def inline_decided_branches(model: ModelProto, found: GraphResult) -> bool:
    """Replace each If whose condition is known by its branch, and say whether there was one."""
    if not found.regions:
        return False
    inliner = _BranchInliner(model)
    inliner.visit(model.graph, found, {})
    return inliner.changed


class _BranchInliner:
    def __init__(self, model: ModelProto) -> None:
        self.changed = False
        self._model = model
        self._functions = functions_of(model)
        self._names = Names(model.graph)

    def visit(self, graph: GraphProto, found: GraphResult, outer: Mapping[str, Value]) -> None:
        values = ChainMap(found.values, dict(outer))
        nodes: list[NodeProto] = []
        is_changed = False
        for proto, node in in_order(graph, found):
            inner, regions = dict(subgraphs(proto)), regions_that_ran(found, node)
            for name in regions:
                if name in inner and callee(proto) not in self._functions:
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
