"""Writing an analysis into a model: the types of values, and the `shapesym.*` metadata."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Container, Iterable, Mapping
from itertools import zip_longest

from onnx import GraphProto, ModelProto, NodeProto, TypeProto, ValueInfoProto

from shapesym.analysis import Analysis
from shapesym.caching import cached
from shapesym.dims import UNKNOWN, Expr, Symbol, Unknown
from shapesym.engine import GraphResult, Result
from shapesym.engine.input_values import numbers_of
from shapesym.errors import InputError
from shapesym.facts import Statement
from shapesym.onnx import metadata
from shapesym.onnx.functions import callee, functions_of
from shapesym.onnx.graphs import (
    all_graphs,
    defined_in,
    has_optionals,
    is_standard,
    may_be_optional,
    subgraphs,
)
from shapesym.onnx.inputs import inherited_assumptions
from shapesym.onnx.labels import is_formula, spelled
from shapesym.onnx.reader import has_overridable_initializers
from shapesym.onnx.types import DTYPE_CODES, read_type, tensor_type_in, write_dim, write_type
from shapesym.values import Null, RankedTensorArray, Shape, Tensor, Value, free_symbols

# In protobuf's encoding a string or a message is its field's tag, its length and its bytes.
_VALUE_INFO, _NAME, _TYPE = (
    bytes([number << 3 | 2])
    for number in (
        GraphProto.VALUE_INFO_FIELD_NUMBER,
        ValueInfoProto.NAME_FIELD_NUMBER,
        ValueInfoProto.TYPE_FIELD_NUMBER,
    )
)


def annotate(model: ModelProto, analysis: Analysis) -> None:
    """Give each value of the model its inferred type, and list the conditions in its metadata."""
    result, graph = analysis.result, model.graph
    names = [info.name for info in graph.input]
    if len(graph.node) != len(result.top.nodes) or not result.inputs.keys() <= set(names):
        raise InputError("the analysis is of another model")
    for info in graph.input:
        _refuse_unfit_default(info, result)
    inherited = inherited_assumptions(model, result.inputs)
    _Writer(model, result).model(model, result)
    alone = {s for v in result.inputs.values() if isinstance(v, Tensor) for s in v.shape or ()}
    inside = {s for size in alone if isinstance(size, Expr) for s in size.symbols} - alone
    frozen = [Symbol(name) for name in names if name not in result.inputs]
    lists = {
        metadata.REQUIRES: result.requirements,
        metadata.ASSUMES: without_repeats([*inherited, *result.assumptions]),
        metadata.RESTS_ON: inherited,
        metadata.FROZEN: frozen if has_overridable_initializers(model) else (),
        metadata.VALUES: [f"{Symbol(n)} = {x}" for n, x in result.inputs.items() if numbers_of(x)],
        metadata.FORMULAS: sorted(map(str, filter(is_formula, alone))),
        metadata.SYMBOLS: sorted(map(str, inside)),
    }
    metadata.write_lists(model, lists)


def without_repeats(statements: Iterable[Statement]) -> list[Statement]:
    first: dict[object, Statement] = {}
    for statement in statements:
        first.setdefault(statement.condition, statement)
    return list(first.values())


def _refuse_unfit_default(info: ValueInfoProto, result: Result) -> None:
    """No runtime loads a model in which an input's new shape rules out its initializer."""
    stored = _shape(result.top.graph.defaults.get(info.name, UNKNOWN))
    shape = _shape(result.inputs.get(info.name, UNKNOWN))
    if (
        stored is not None
        and not _fits(stored, shape)
        and _fits(stored, _shape(read_type(info.type)))
    ):
        raise InputError(
            f"the input {info.name!r} cannot be {result.inputs[info.name]},"
            f" since its initializer has the shape {list(stored)}"
        )


def _fits(stored: Shape, shape: Shape | None) -> bool:
    pairs = zip_longest(stored, stored if shape is None else shape)
    return all(a == b or (a is not None and isinstance(b, (Expr, Unknown))) for a, b in pairs)


class _Writer:
    def __init__(self, model: ModelProto, result: Result) -> None:
        self._functions = functions_of(model)
        self._trusted = set(result.trusted)
        inputs = {symbol for value in set(result.inputs.values()) for symbol in free_symbols(value)}
        self._symbols = inputs | result.fresh_symbols.keys()
        self._odd_names = {symbol.name for symbol in inputs if not symbol.name.isidentifier()}
        self._has_optionals = has_optionals(result.top.graph)
        self._types: dict[object, bytes] = {}
        # Once an input loses a number or a label, the others that the file has may be stale.
        self._stale_fields: set[str] = set()

    def model(self, proto: ModelProto, result: Result) -> None:
        for info in proto.graph.input:
            if isinstance(value := result.inputs.get(info.name), Tensor):
                self._input(value, info.type)
        self._graph(proto.graph, result.top, ChainMap())
        if self._stale_fields:
            for function in proto.functions:
                self._clear_stale(function.value_info)
                for node in function.node:
                    self._subgraphs(node, {}, ChainMap())

    def _input(self, value: Tensor, proto: TypeProto) -> None:
        """Callers bind an input's dims by name, so a formula keeps the file's spelling."""
        dims = tensor_type_in(proto).shape.dim
        if dims and len(dims) == value.rank:
            for dim, size in zip(dims, value.shape or (), strict=True):
                number, label = dim.dim_value, str(dim.dim_param)
                if not is_formula(size) or spelled(label) != size:
                    write_dim(size, dim)
                    if number > 0 and number != dim.dim_value:
                        self._stale_fields.add("dim_value")
                    if label and label != dim.dim_param:
                        self._stale_fields.add("dim_param")
        elif value.shape is not None:
            write_type(value, proto)
        self._keep_apart(value, proto)

    def _graph(self, proto: GraphProto, found: GraphResult, outer: ChainMap[str, Value]) -> None:
        values, declared = found.values, found.graph.declared
        visible = outer.new_child(values)
        outputs = set(found.graph.outputs)
        unsure = may_be_optional(found.graph) if self._has_optionals else set()
        done = {*found.graph.inputs, *found.graph.constants, *unsure}
        for info in (*proto.output, *proto.value_info):
            done.add(name := info.name)
            value = values.get(name)
            if value is None:
                self._captured(info, outer)
            elif name in unsure and not info.HasField("type"):
                continue
            elif name in self._trusted or (name in outputs and _is_shapeless(value)):
                self._keep(info.type, declared.get(name, UNKNOWN), value)
            else:
                self._update(info.type, value)
        proto.MergeFromString(self._value_infos(values, done))
        for index, node in enumerate(found.graph.nodes):
            if node.regions:
                self._subgraphs(proto.node[index], found.regions.get(node, {}), visible)

    def _subgraphs(
        self, node: NodeProto, regions: Mapping[str, GraphResult], outer: ChainMap[str, Value]
    ) -> None:
        for name, graph in subgraphs(node):
            found = None if callee(node) in self._functions else regions.get(name)
            if found is not None and found.values:
                self._region(graph, found, outer)
            else:
                self._unanalysed(node, graph, outer)

    def _region(self, proto: GraphProto, found: GraphResult, outer: ChainMap[str, Value]) -> None:
        for info in proto.input:
            value = found.values.get(info.name)
            if value is None or (self._has_optionals and not info.HasField("type")):
                continue
            # Runtimes build a loop's counter and condition at the rank that is declared.
            if _rank(read_type(info.type)) in (None, _rank(value)):
                self._update(info.type, value)
        self._graph(proto, found, outer)

    def _unanalysed(self, node: NodeProto, proto: GraphProto, outer: Mapping[str, Value]) -> None:
        """A subgraph without values of its own: one that never runs, or a function's."""
        # Other operators, such as BeamSearch, read their parameters from a subgraph's types.
        is_plain = is_standard(node, "If", "Loop", "Scan", "SequenceMap")
        own: set[str] = set()
        for graph in all_graphs(proto):
            own |= defined_in(graph)
            if self._stale_fields and (is_plain or callee(node) in self._functions):
                self._clear_stale((*graph.input, *graph.output, *graph.value_info))
            for info in (*graph.output, *graph.value_info):
                if info.name not in own:
                    self._captured(info, outer)

    def _clear_stale(self, infos: Iterable[ValueInfoProto]) -> None:
        for info in infos:
            for dim in tensor_type_in(info.type).shape.dim:
                if dim.WhichOneof("value") in self._stale_fields:
                    dim.ClearField("value")

    def _captured(self, info: ValueInfoProto, outer: Mapping[str, Value]) -> None:
        """A subgraph may declare an outer value again, and runtimes believe that declaration."""
        if info.name in outer and info.HasField("type"):
            self._update(info.type, outer[info.name])

    def _keep_apart(self, value: Value, proto: TypeProto) -> None:
        """Bracket a formula that is spelt like the name of another size, as `2*_u0` may be."""
        if self._odd_names:
            for dim, size in zip(
                tensor_type_in(proto).shape.dim, _shape(value) or (), strict=False
            ):
                while is_formula(size) and dim.dim_param in self._odd_names:
                    dim.dim_param = f"({dim.dim_param})"

    def _update(self, proto: TypeProto, value: Value) -> None:
        old = proto.SerializeToString()
        if (new := self._encoded(value, old)) != old:
            proto.ParseFromString(new)

    def _keep(self, proto: TypeProto, believed: Value, value: Value) -> None:
        """Leave a declared type, but for the dims that would now say something unfounded."""
        tensor = tensor_type_in(proto)
        if not tensor.HasField("shape"):
            self._update(proto, value)
        elif isinstance(value, Tensor) and value.dtype in DTYPE_CODES:
            tensor.elem_type = DTYPE_CODES[value.dtype]
        for dim, size in zip(tensor.shape.dim, _shape(believed) or (), strict=False):
            if size is UNKNOWN and (dim.dim_value > 0 or self._has_symbol(str(dim.dim_param))):
                write_dim(UNKNOWN, dim)

    def _has_symbol(self, text: str) -> bool:
        return not self._symbols.isdisjoint((Symbol(text), *free_symbols(spelled(text))))

    def _value_infos(self, values: dict[str, Value], done: Container[str]) -> bytes:
        """New entries, encoded: one merge costs far less than building a message for each."""
        types: dict[int, bytes] = {}
        parts: list[bytes] = []
        for name, value in values.items():
            if name not in done:
                if (encoded := types.get(id(value))) is None:
                    encoded = types[id(value)] = self._encoded(value)
                if encoded:
                    text = name.encode()
                    before, between = _framing(len(text), len(encoded))
                    parts += (before, text, between, encoded)
        return b"".join(parts)

    def _encoded(self, value: Value, old: bytes = b"") -> bytes:
        """An encoded type after a value is written into it. Each distinct one is built once."""
        key = (
            (old, value.shape, value.dtype, value.optional)
            if type(value) is Tensor
            else (old, value)
        )
        if (encoded := self._types.get(key)) is None:
            write_type(value, proto := TypeProto.FromString(old))
            self._keep_apart(value, proto)
            # onnxruntime refuses a model with a tensor of no dtype.
            is_valid = old or tensor_type_in(proto).elem_type
            encoded = self._types[key] = proto.SerializeToString() if is_valid else b""
        return encoded


def _is_shapeless(value: Value) -> bool:
    return isinstance(value, (Null, Unknown)) or (isinstance(value, Tensor) and value.shape is None)


def _shape(value: Value) -> Shape | None:
    if isinstance(value, RankedTensorArray):
        return value.shape_hint
    return value.shape if isinstance(value, Tensor) else None


def _rank(value: Value) -> int | None:
    return value.rank if isinstance(value, Tensor) else None


@cached
def _framing(name_length: int, type_length: int) -> tuple[bytes, bytes]:
    """The bytes of a `value_info` entry that come before its name, and before its type."""
    name, kind = _NAME + _varint(name_length), _TYPE + _varint(type_length)
    return _VALUE_INFO + _varint(len(name + kind) + name_length + type_length) + name, kind


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
