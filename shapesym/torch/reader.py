"""An exported program as a `Graph`, with a node for each call.

The subgraphs of `no_grad` and `autocast` are read in line, and those of `cond` and `while_loop` as
regions. A value in a subgraph is named after it, as in `submod_1.add`.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram

from shapesym.dims import UNKNOWN
from shapesym.engine import Graph, Node, Registry
from shapesym.engine.graph import Operand
from shapesym.torch.calls import Arguments, Context, Kind
from shapesym.torch.dtypes import literal, name_of
from shapesym.torch.inputs import Inputs
from shapesym.values import Value

_KINDS = {
    "Tensor": Kind.TENSOR,
    "number": Kind.NUMBER,
    "int": Kind.INTEGER,
    "SymInt": Kind.INTEGER,
}
_NUMBER_TYPES = ("number", "int", "SymInt", "float", "bool", "SymBool")
# The pieces of these have formulas even where their number is not constant.
_PIECES = {
    "aten.chunk.default": "getitem.chunk",
    "aten.unsafe_chunk.default": "getitem.chunk",
    "aten.split.Tensor": "getitem.split",
    "aten.unsafe_split.Tensor": "getitem.split",
}


class _Name(str):
    """An argument that is a value of the graph, and no constant text."""


def read(program: ExportedProgram, inputs: Inputs, rules: Registry) -> Graph:
    return _Reader(inputs, rules).program(program)


class _Reader:
    def __init__(self, inputs: Inputs, rules: Registry) -> None:
        self._inputs, self._rules = inputs, rules
        self._declared: dict[str, Value] = {}
        self._top = Graph(
            dict(inputs.given), dict(inputs.stored), declared=self._declared, unnamed=inputs.unnamed
        )
        self._graph = self._top  # where nodes go
        self._context = Context(inputs.on_cpu)
        self._storage = Storage()
        self._numbers = set(inputs.numbers)  # the values that are Python numbers
        self._tuples: dict[str, Sequence[Any]] = {}  # the results of each subgraph
        self._cuts: dict[str, tuple[str, dict[str, Any], dict[str, Kind]]] = {}
        self._shared: dict[str, Arguments] = {}

    def program(self, program: ExportedProgram) -> Graph:
        names = [_Name(node.name) for node in program.graph.find_nodes(op="placeholder")]
        results = self._module(program.graph_module, "", names)
        self._top.outputs = [str(result) for result in results if isinstance(result, _Name)]
        return self._top

    def _module(self, module: Any, prefix: str, operands: Sequence[Any]) -> list[Any]:
        """Add the nodes of a module for some operands, and return its results."""
        found = dict(zip(module.graph.find_nodes(op="placeholder"), operands, strict=True))
        for node in module.graph.nodes:
            args, kwargs = fx.node.map_arg((node.args, node.kwargs), found.__getitem__)
            if node.op == "get_attr":
                found[node] = (operator.attrgetter(node.target)(module), f"{prefix}{node.target}.")
            elif node.op == "output":
                return list(args[0]) if isinstance(args[0], (list, tuple)) else [args[0]]
            elif node.op != "placeholder":
                found[node] = name = _Name(prefix + node.name)
                self._call(name, node.target, args, kwargs)
                if self._rules.find(self._graph.nodes[-1].op) is None and "val" in node.meta:
                    self._declared[name] = self._inputs.value_of(node.meta["val"])
        return []

    def _call(self, name: str, target: Any, args: Any, kwargs: Any) -> None:
        if isinstance(target, torch._ops.OpOverload):
            self._overload(name, target, args, kwargs)
        elif isinstance(target, torch._ops.HigherOrderOperator):
            self._higher_order(name, f"higher_order.{target.__name__}", args)
        elif target is operator.getitem:
            self._item(name, *args)
        else:
            module = (getattr(target, "__module__", None) or "python").lstrip("_")
            op = f"{module}.{getattr(target, '__name__', target)}"
            self._add_in_order(name, op, args, Kind.NUMBER)
            if self._rules.find(op):
                self._numbers.add(name)

    def _overload(self, name: str, target: Any, args: Any, kwargs: Any) -> None:
        op, schema = str(target), target._schema
        values, kinds = {}, {}
        for index, argument in enumerate(schema.arguments):
            given = args[index] if index < len(args) else argument.default_value
            values[argument.name] = value = kwargs.get(argument.name, given)
            kinds[argument.name] = self._kind(str(argument.type), value)
            if isinstance(value, torch.device) and value.type != "cpu":
                self._context = self._context._replace(on_cpu=False)
        self._add(name, op, values, kinds)
        if op in _PIECES:
            self._cuts[name] = (_PIECES[op], values, kinds)
        if [str(result.type) in _NUMBER_TYPES for result in schema.returns] == [True]:
            self._numbers.add(name)
            return
        # An operator that is made of others may return its operand without saying so.
        is_composite = torch._C._dispatch_has_kernel(target.name()) and target._can_decompose()
        if is_composite or any(result.alias_info for result in schema.returns):
            self._storage.share(name, _names_in(args[:1]))
        for argument in schema.arguments if op != "aten.detach_.default" else ():
            if argument.alias_info and argument.alias_info.is_write:
                self._storage.write(_names_in(values[argument.name]))

    def _kind(self, declared: str, value: Any) -> Kind:
        kind = _KINDS.get(declared.rstrip("]").rpartition("[")[2], Kind.OTHER)
        if kind not in (Kind.TENSOR, Kind.NUMBER):
            return kind
        return Kind.NUMBER if self._is_number(value) else Kind.TENSOR

    def _is_number(self, value: Any) -> bool:
        if isinstance(value, _Name):
            return value in self._numbers
        return isinstance(value, (int, float, complex))

    def _item(self, name: str, source: Any, index: Any) -> None:
        if source in self._cuts and isinstance(index, int) and index >= 0:
            op, values, kinds = self._cuts[source]
            self._add(name, op, values | {"index": index}, kinds | {"index": Kind.INTEGER})
        else:
            kinds = {"source": Kind.TENSOR, "index": Kind.INTEGER}
            self._add(name, "getitem", {"source": source, "index": index}, kinds)
        origin = self._tuples[source][index] if source in self._tuples else source
        self._storage.share(name, _names_in(origin))
        if self._is_number(origin):
            self._numbers.add(name)

    def _higher_order(self, name: str, op: str, args: Any) -> None:
        call: list[Any] = [op.removeprefix("higher_order."), *args]
        match call:
            case "wrap_with_set_grad_enabled", _, (module, prefix), *operands:
                self._tuples[name] = results = self._module(module, prefix, operands)
                self._add_in_order(name, op, results)
            case "wrap_with_autocast", _, _, enabled, _, (module, prefix), *operands:
                outer = self._context.autocast
                self._context = self._context._replace(autocast=outer or enabled)
                self._tuples[name] = results = self._module(module, prefix, operands)
                self._context = self._context._replace(autocast=outer)
                self._add_in_order(name, op, results)
            case "cond", test, then, otherwise, operands:
                regions = {}
                for key, (module, prefix) in (("then_branch", then), ("else_branch", otherwise)):
                    with self._region() as regions[key]:
                        self._tuples[name] = results = self._module(module, prefix, operands)
                        regions[key].outputs = list(map(self._result, results))
                self._add_in_order(name, op, [test], regions=regions)
            case "while_loop", (test, test_prefix), (step, prefix), carried, others:
                (enters,) = self._module(test, f"{name}.{test_prefix}", [*carried, *others])
                with self._region() as body:
                    slots = ["trip", "condition", *map(str, range(len(carried)))]
                    _, _, *state = [_Name(body.input(f"{name}.{slot}")) for slot in slots]
                    pairs = zip(state, carried, strict=True)
                    self._numbers.update(own for own, first in pairs if self._is_number(first))
                    self._tuples[name] = results = self._module(step, prefix, [*state, *others])
                    goes_on = self._module(test, test_prefix, [*results, *others])
                    body.outputs = list(map(self._result, [*goes_on, *results]))
                self._add_in_order(name, op, [enters, *carried], regions={"body": body})
            case _:
                names = list(_names_in(args))
                self._add_in_order(name, op, names)
                self._storage.share(name, names)
                self._storage.write(names)

    @contextmanager
    def _region(self) -> Iterator[Graph]:
        outer, self._graph = self._graph, Graph(declared=self._declared)
        yield self._graph
        self._graph = outer

    def _result(self, value: Any) -> str:
        """A value that leaves a region, as it is by then."""
        if value is None or self._storage.was_written(_names_in(value)):
            name = f"{value}.result"
            self._add_in_order(name, "identity", [value])
            return name
        return str(self._operand(value))

    def _add_in_order(
        self,
        name: str,
        op: str,
        args: Sequence[Any],
        kind: Kind = Kind.TENSOR,
        regions: dict[str, Graph] | None = None,
    ) -> None:
        """Add a call without a schema, all of whose arguments are operands."""
        values = {str(index): _named(self._operand(arg)) for index, arg in enumerate(args)}
        self._add(name, op, values, dict.fromkeys(values, kind), regions)

    def _add(
        self,
        name: str,
        op: str,
        values: dict[str, Any],
        kinds: dict[str, Kind],
        regions: dict[str, Graph] | None = None,
    ) -> None:
        constants = {key: _plain(v) for key, v in values.items() if not any(_names_in(v))}
        operands = ["" if key in constants else self._operand(v) for key, v in values.items()]
        while operands and not operands[-1]:
            operands.pop()
        overwritten = self._storage.was_written(_names_in(list(values.values())))
        arguments = Arguments(constants)
        arguments.kinds = kinds
        arguments.context = self._context._replace(overwritten=overwritten)
        arguments = self._shared.setdefault(repr((constants, kinds, arguments.context)), arguments)
        self._graph.nodes.append(Node(op, operands, [str(name)], arguments, regions=regions or {}))

    def _operand(self, value: Any) -> Operand:
        """A number among values becomes a constant that is named by its text."""
        if isinstance(value, (list, tuple)):
            return tuple(map(self._operand, value))
        if value is None or isinstance(value, _Name):
            return str(value or "")
        known = literal(value) if isinstance(value, (int, float, complex)) else UNKNOWN
        self._top.constants[repr(value)] = known
        return repr(value)


def _named(operand: Operand) -> Any:
    return list(map(_named, operand)) if isinstance(operand, tuple) else _Name(operand) or None


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, _Name):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _names_in(item)


def _plain(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    if isinstance(value, torch.dtype):
        return name_of(value)
    return value if value is None or isinstance(value, (int, float, complex, str)) else str(value)


class Storage:
    """Follows, in program order, the tensors whose memory each value may share."""

    def __init__(self) -> None:
        self._owners: dict[str, set[str]] = {}
        self._written: set[str] = set()

    def _owners_of(self, names: Iterable[str]) -> set[str]:
        return {owner for name in names for owner in self._owners.get(name, (name,))}

    def share(self, name: str, sources: Iterable[str]) -> None:
        self._owners[name] = self._owners_of(sources) or {name}

    def write(self, names: Iterable[str]) -> None:
        self._written |= self._owners_of(names)

    def was_written(self, names: Iterable[str]) -> bool:
        return bool(self._written) and not self._written.isdisjoint(self._owners_of(names))
