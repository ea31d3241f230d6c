"""Model-local functions. A call is a node whose region `body` is the function, bound to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from shapesym.engine import Graph, Region, Registry
from shapesym.errors import InputError, LimitError
from shapesym.facts import Facts
from shapesym.limits import MAX_NESTING
from shapesym.onnx.schemas import domain_of, opset_versions
from shapesym.values import Value

# Reads a graph whose operators have the given version in each domain.
GraphReader = Callable[[GraphProto, Mapping[str, int]], Graph]


def function_rules(model: ModelProto) -> Registry:
    """A rule for the calls of each of a model's functions."""
    rules = Registry()
    for function in model.functions:
        prefix = f"{function.domain}." if domain_of(function) else ""
        rules.rule(prefix + function.name)(_call)
    return rules


def _call(facts: Facts, *operands: Value | None, body: Region) -> list[Value]:
    return body.run(*[operand for operand in operands if operand is not None])


class Functions:
    """Makes one graph for each distinct way in which a function is called."""

    def __init__(self, model: ModelProto, read_graph: GraphReader) -> None:
        self._protos = {(domain_of(f), f.name, f.overload): f for f in model.functions}
        self._read_graph = read_graph
        self._bodies: dict[Hashable, Graph] = {}
        self._callers: list[tuple[str, str, str]] = []

    def body(self, call: NodeProto) -> Graph | None:
        """The graph that a node runs, with an input for each operand that it has; else None."""
        name = (domain_of(call), call.op_type, call.overload)
        if (function := self._protos.get(name)) is None:
            return None
        attributes = tuple([attribute.SerializeToString() for attribute in call.attribute])
        key = (name, attributes, tuple(map(bool, call.input)), len(call.output))
        if key not in self._bodies:
            self._refuse_recursion(name)
            versions = opset_versions(function.opset_import)
            self._callers.append(name)
            self._bodies[key] = self._read_graph(_bound(function, call), versions)
            self._callers.pop()
        return self._bodies[key]

    def _refuse_recursion(self, name: tuple[str, str, str]) -> None:
        if name in self._callers:
            cycle = [*self._callers[self._callers.index(name) :], name]
            path = " -> ".join(repr(function) for _, function, _ in cycle)
            raise InputError(f"a function calls itself, which ONNX does not allow: {path}")
        if len(self._callers) >= MAX_NESTING:
            raise LimitError(f"functions are nested more than {MAX_NESTING} deep")


def _bound(function: FunctionProto, call: NodeProto) -> GraphProto:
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
            elif attribute.type == AttributeProto.GRAPH:
                _bind(attribute.g.node, values, absent - {i.name for i in attribute.g.input})
