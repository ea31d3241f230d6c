"""Model-local functions. A call is a node whose region `body` is the function, bound to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from shapesym.engine import Graph, Region, Registry
from shapesym.errors import InputError, LimitError
from shapesym.facts import Facts
from shapesym.limits import MAX_EXPANDED_NODES, MAX_NESTING
from shapesym.onnx.graphs import subgraphs
from shapesym.onnx.schemas import domain_of, opset_versions
from shapesym.values import Value

BODY = "body"

# Reads a graph whose operators have the given version in each domain.
GraphReader = Callable[[GraphProto, Mapping[str, int]], Graph]


class FunctionId(NamedTuple):
    domain: str
    name: str
    overload: str

    def __str__(self) -> str:
        """The operator of its calls, spelt as in ONNX's text syntax: `domain.name:overload`."""
        op = f"{self.domain}.{self.name}" if self.domain else str(self.name)
        return f"{op}:{self.overload}" if self.overload else op


def functions_of(model: ModelProto) -> dict[FunctionId, FunctionProto]:
    return {FunctionId(domain_of(f), f.name, f.overload): f for f in model.functions}


def callee(node: NodeProto) -> FunctionId:
    """The function that a node calls, if the model has it."""
    return FunctionId(domain_of(node), node.op_type, node.overload)


def function_rules(model: ModelProto) -> Registry:
    """A rule for the calls of each of a model's functions."""
    rules = Registry()
    for function in functions_of(model):
        rules.rule(str(function))(_call)
    return rules


def _call(facts: Facts, *operands: Value | None, body: Region) -> list[Value]:
    return body.run(*[operand for operand in operands if operand is not None])


class Functions:
    """Makes one graph for each distinct way in which a function is called."""

    def __init__(self, model: ModelProto, read_graph: GraphReader) -> None:
        self._protos = functions_of(model)
        self._read_graph = read_graph
        self._bodies: dict[Hashable, Graph] = {}
        self.has_overloads = any(function.overload for function in self._protos)
        _CallGraph(self._protos).refuse_runaway_calls(model.graph)

    def body(self, call: NodeProto) -> Graph | None:
        """The graph that a node runs, with an input for each operand that it has; else None."""
        if (function := self._protos.get(callee(call))) is None:
            return None
        attributes = tuple([attribute.SerializeToString() for attribute in call.attribute])
        key = (callee(call), attributes, tuple(map(bool, call.input)), len(call.output))
        if key not in self._bodies:
            versions = opset_versions(function.opset_import)
            self._bodies[key] = self._read_graph(bound_body(function, call), versions)
        return self._bodies[key]


class _Expansion(NamedTuple):
    """What some nodes come to once every call among them is expanded."""

    nodes: int
    references: int  # uses of a graph that the enclosing function takes as an attribute
    depth: int  # of the calls


class _CallGraph:
    """Counts what calls expand to, visiting each function once.

    A function of 3 nodes that refers twice to a graph attribute comes to `(3, 2, 0)`, and a call
    that passes it a graph of 5 nodes to 1 + 3 + 2*5 nodes.
    """

    def __init__(self, functions: Mapping[FunctionId, FunctionProto]) -> None:
        self._functions = functions
        self._known: dict[FunctionId, _Expansion] = {}
        self._callers: list[FunctionId] = []

    def refuse_runaway_calls(self, graph: GraphProto) -> None:
        written = _CallGraph({})._expand(graph.node).nodes
        if self._expand(graph.node).nodes - written > MAX_EXPANDED_NODES:
            raise LimitError(
                f"the calls of the model's functions expand to over {MAX_EXPANDED_NODES:,} nodes"
            )

    def _expand(self, nodes: Iterable[NodeProto]) -> _Expansion:
        count = references = depth = 0
        for node in nodes:
            passed = self._expand(_nested_nodes(node))
            passed_on = sum(map(_may_refer_to_graph, node.attribute))
            copies, calls = 1, 0
            if (function := callee(node)) in self._functions:
                own, copies, calls = self._function(function)
                count += own
            count += 1 + copies * passed.nodes
            references += copies * (passed.references + passed_on)
            depth = max(depth, calls + passed.depth)
        _refuse_depth(depth)
        return _Expansion(count, references, depth)

    def _function(self, name: FunctionId) -> _Expansion:
        if name in self._callers:
            cycle = [*self._callers[self._callers.index(name) :], name]
            path = " -> ".join(repr(function.name) for function in cycle)
            raise InputError(f"a function calls itself, which ONNX does not allow: {path}")
        if name not in self._known:
            self._callers.append(name)
            _refuse_depth(len(self._callers))
            function = self._functions[name]
            nodes, references, depth = self._expand(function.node)
            defaults = self._expand(n for a in function.attribute_proto for n in a.g.node)
            nodes += references * defaults.nodes
            self._known[name] = _Expansion(nodes, references, 1 + depth + defaults.depth)
            self._callers.pop()
        return self._known[name]


def _nested_nodes(node: NodeProto) -> Iterator[NodeProto]:
    return (inner for _, graph in subgraphs(node) for inner in graph.node)


def _may_refer_to_graph(attribute: AttributeProto) -> bool:
    kinds = (AttributeProto.GRAPH, AttributeProto.GRAPHS, AttributeProto.UNDEFINED)
    return bool(attribute.ref_attr_name) and attribute.type in kinds


def _refuse_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitError(f"functions are nested more than {MAX_NESTING} deep")


def bound_body(function: FunctionProto, call: NodeProto) -> GraphProto:
    """A copy of a function's body with a call's attributes, or their defaults, filled in."""
    for what, given, formal in (
        ("inputs", call.input, function.input),
        ("outputs", call.output, function.output),
    ):
        if len(given) > len(formal):
            raise InputError(
                f"the function {function.name!r} has {len(formal)} {what}, "
                f"but a call of it has {len(given)}"
            )
    present = [name for name, given in zip(function.input, call.input, strict=False) if given]
    graph = GraphProto(name=function.name, node=function.node)
    for name in present:
        graph.input.add(name=name)
    for name in function.output:
        graph.output.add(name=name)
    values = {a.name: a for a in (*function.attribute_proto, *call.attribute)}
    _bind(graph.node, values, set(function.input).difference(present))
    return graph


def _bind(
    nodes: Iterable[NodeProto], values: Mapping[str, AttributeProto], absent: set[str]
) -> None:
    """Fill in the attributes that refer to the call's, and blank the inputs that it omits."""
    for node in nodes:
        if absent:
            node.input[:] = ["" if name in absent else name for name in node.input]
        for index, attribute in reversed(list(enumerate(node.attribute))):
            name, reference = attribute.name, attribute.ref_attr_name
            if reference in values:
                attribute.CopyFrom(values[reference])
                attribute.name = name
            elif reference:
                del node.attribute[index]
            else:
                for graph in (attribute.g, *attribute.graphs):
                    _bind(graph.node, values, absent - {info.name for info in graph.input})
