"""A ModelProto as a `Graph`. Node `i` of each graph is node `i` of the model's."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, KeysView, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TypeProto

from shapesym.dims import UNKNOWN
from shapesym.engine import Graph, Node
from shapesym.engine.graph import NO_ATTRIBUTES, NO_REGIONS
from shapesym.engine.inputs import Shapes, generated_symbols
from shapesym.errors import InputError, ShapeError
from shapesym.onnx.functions import BODY, Functions, callee
from shapesym.onnx.inputs import Inputs
from shapesym.onnx.schemas import attribute_fault, domain_of, opset_versions
from shapesym.onnx.tensors import ModelFolder, TensorReader
from shapesym.onnx.types import read_type
from shapesym.values import RankedTensorArray, Shape, Tensor, Value

MALFORMED = -1  # the version of a node whose only attribute, `fault`, says what is wrong with it

_CONTROL_FLOW = frozenset(("If", "Loop", "Scan"))
_MAX_SHARED_BYTES = 4096

T = TypeVar("T")

# All of a node but its name, inputs and outputs: its operator, attributes, version and regions.
# Equal nodes share one. A named tuple would unpack slower.
_Operation: TypeAlias = tuple[str, Mapping[str, Any], int, Mapping[str, Graph]]


def has_overridable_initializers(model: ModelProto) -> bool:
    """Whether an initializer that is also an input is a mere default, as from IR version 4 on."""
    return not 0 < model.ir_version < 4


class ModelReader:
    """`graph` is the model's. `errors` has one for each corrupt initializer.

    `claims` has the formulas among the inputs' labels, but for those that are `believed`.
    """

    def __init__(
        self,
        model: ModelProto,
        shapes: Shapes,
        freeze: bool,
        folder: ModelFolder | None,
        believed: Container[str] = (),
        ignore_labels: bool = False,
        overridden: Iterable[str] = (),
        rename: Mapping[str, str] = {},
    ) -> None:
        self._versions = opset_versions(model.opset_import)
        self.errors: list[ShapeError] = []
        self.tensors = TensorReader(folder)
        self._operations: dict[tuple[Any, ...], _Operation] = {}
        self._weights: dict[tuple[str, int], Mapping[str, Any]] = {}
        _refuse_undecoded([name for f in model.functions for name in _names_in(f)])
        self._functions = Functions(model, self._function_body) if model.functions else None
        constants = self._constants(model.graph)
        infos = model.graph.input[:]
        if not has_overridable_initializers(model):
            infos = [info for info in infos if info.name not in constants]
        elif freeze:
            kept = {*shapes, *overridden}
            infos = [info for info in infos if info.name not in constants or info.name in kept]
        self._inputs = Inputs(model, infos, shapes, believed, ignore_labels, rename)
        self.claims = list(self._inputs.claims.values())
        inputs = self._inputs.values
        defaults = {name: constants.pop(name) for name in inputs if name in constants}
        self.graph = self._graph(model.graph, inputs, constants)
        self._inputs.untie_branches(self.graph)
        self.graph.defaults, self.graph.unnamed = defaults, generated_symbols(self._inputs.values)
        self._functions = None  # they refer back to this reader, and would keep the graph alive

    def _function_body(self, proto: GraphProto, versions: Mapping[str, int]) -> Graph:
        outer = self._versions, self._operations
        if not versions.items() <= self._versions.items():
            self._versions, self._operations = {**self._versions, **versions}, {}
        body = self._region(proto)
        self._versions, self._operations = outer
        return body

    def _region(self, proto: GraphProto) -> Graph:
        if not all(info.name for info in proto.output):
            raise InputError(f"an output of the subgraph {proto.name!r} has an empty name")
        constants = self._constants(proto)
        infos = [info for info in proto.input if info.name not in constants]
        return self._graph(proto, {info.name: read_type(info.type) for info in infos}, constants)

    def _graph(
        self, proto: GraphProto, inputs: dict[str, Value], constants: dict[str, Value]
    ) -> Graph:
        nodes, outputs = self._nodes(proto.node), [info.name for info in proto.output]
        _refuse_undecoded([*inputs, *constants, *outputs], nodes)
        declared = Declared(proto, self._inputs)
        return Graph(inputs, constants, nodes, outputs, str(proto.name), declared)

    def _constants(self, proto: GraphProto) -> dict[str, Value]:
        read = self.tensors
        constants = {}
        for tensor in proto.initializer:
            read.refuse_outside_data(tensor)
            name = tensor.name
            constants[name] = self._constant(name, read, tensor)
        for sparse in proto.sparse_initializer:
            constants[sparse.values.name] = self._constant(sparse.values.name, read.sparse, sparse)
        return constants

    def _constant(self, name: str, read: Callable[[T], Value], tensor: T) -> Value:
        try:
            return read(tensor)
        except InputError as error:
            self.errors.append(ShapeError(f"the initializer {name!r} is corrupt: {error}"))
            return UNKNOWN

    def _nodes(self, protos: Iterable[NodeProto]) -> list[Node]:
        # The hot loop. Each field costs a call into protobuf, a slice is the quickest way to its
        # items, and tuples of names cost the garbage collector nothing.
        nodes = []
        operations, serialize = self._operations, AttributeProto.SerializeToString
        has_overloads = self._functions and self._functions.has_overloads
        for proto in protos:
            op, stored = proto.op_type, proto.attribute
            if has_overloads and proto.overload:
                key: tuple[Any, ...] = ()
            elif not (count := len(stored)):
                key = (proto.domain, op)
            elif op in _CONTROL_FLOW:
                key = ()  # its graphs may hold all the weights
            elif count == 1:
                key = (proto.domain, op, serialize(stored[0]))
            else:
                key = (proto.domain, op, *map(serialize, stored[:]))
            op, attributes, version, regions = operations.get(key) or self._operation(proto, key)
            inputs = () if op == "Constant" else tuple(proto.input[:])
            outputs = tuple(proto.output[:])
            nodes.append(Node(op, inputs, outputs, attributes, proto.name, version, regions))
        return nodes

    def _operation(self, proto: NodeProto, key: tuple[Any, ...]) -> _Operation:
        domain, op_type = domain_of(proto), str(proto.op_type)
        op, version = f"{domain}.{op_type}" if domain else op_type, self._versions.get(domain, 0)
        protos = proto.attribute[:]
        if self._functions and (body := self._functions.body(proto)):
            passed = Attributes([a for a in protos if a.name != BODY], self.tensors)
            return str(callee(proto)), passed, version, {BODY: body}
        if protos and (fault := attribute_fault(domain, op_type, version, protos)):
            return op, {"fault": fault}, MALFORMED, NO_REGIONS
        regions = {a.name: self._region(a.g) for a in protos if a.type == AttributeProto.GRAPH}
        plain = [a for a in protos if a.name not in regions] if regions else protos
        attributes = self._attributes(op, plain) if plain else NO_ATTRIBUTES
        operation = op, attributes, version, regions or NO_REGIONS
        if key and not regions and sum(map(len, key)) <= _MAX_SHARED_BYTES:
            self._operations[key] = operation
        return operation

    def _attributes(self, op: str, protos: list[AttributeProto]) -> Mapping[str, Any]:
        """Paddle stores every weight as a Constant. Those of one shape share their attributes."""
        if op == "Constant" and len(protos) == 1 and protos[0].type == AttributeProto.TENSOR:
            with suppress(InputError):  # the node's rule will meet that again
                name, tensor = protos[0].name, self.tensors(protos[0].t)
                return self._weights.setdefault((name, id(tensor)), {name: tensor})
        return Attributes(protos, self.tensors)


def _names_in(function: FunctionProto) -> list[str]:
    names = [function.domain, function.name, *function.input, *function.output]
    for node in function.node:
        names += (*node.input, *(attribute.name for attribute in node.attribute))
    return names


def _refuse_undecoded(names: list[Any], nodes: Iterable[Node] = ()) -> None:
    """Protobuf gives bytes for a string that is not UTF-8."""
    for node in nodes:
        names += node.inputs
        names += node.outputs
    try:
        "".join(names)
    except TypeError:
        name = next(name for name in names if isinstance(name, bytes))
        raise InputError(f"the model is corrupt: the name {name!r} is not UTF-8") from None


class Attributes(Mapping[str, Any]):
    """Numbers and strings as Python's, lists as tuples, tensors as `Tensor`, types as protos."""

    def __init__(self, protos: Iterable[AttributeProto], read_tensor: TensorReader) -> None:
        self._protos = {proto.name: proto for proto in protos}
        self._read_tensor = read_tensor

    def __getitem__(self, name: str) -> Any:
        proto = self._protos[name]
        match proto.type:
            case AttributeProto.INT:
                return proto.i
            case AttributeProto.INTS:
                return tuple(proto.ints[:])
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

    def keys(self) -> KeysView[str]:
        return self._protos.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._protos)

    def __len__(self) -> int:
        return len(self._protos)


class Declared(Mapping[str, Value]):
    """The types that a graph declares. A label that no input has may stand for several sizes."""

    def __init__(self, graph: GraphProto, inputs: Inputs) -> None:
        self._graph = graph
        self._inputs = inputs
        self._values: dict[bytes, Value] = {}
        self._labels: dict[bytes, tuple[str, ...]] = {}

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

    def labels(self, name: str) -> tuple[str, ...]:
        """The label of each axis of a value, or an empty string."""
        stored = self._types[name]
        if stored not in self._labels:
            dims = TypeProto.FromString(stored).tensor_type.shape.dim
            self._labels[stored] = tuple(str(dim.dim_param) for dim in dims)
        return self._labels[stored]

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
