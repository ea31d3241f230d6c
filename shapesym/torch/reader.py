"""A graph of ATen operators as a `Graph`, with a node for each call.

The subgraphs of `no_grad` and `autocast` are inlined, and those of branches and loops become
regions. A value in a subgraph is named after it, as in `submod_1.add`.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import fx
from torch.utils import _pytree as pytree

from shapesym.dims import UNKNOWN, Symbol, Truth
from shapesym.engine import Graph, Node, Registry
from shapesym.engine.graph import Operand
from shapesym.errors import InputError
from shapesym.torch.aliases import Aliases
from shapesym.torch.calls import Arguments, Context, Kind
from shapesym.torch.dtypes import literal, name_of
from shapesym.torch.guards import premises
from shapesym.torch.inputs import NUMBERS, TRACE_TO_ATEN, Inputs
from shapesym.values import Value, clear_data

_KINDS = {
    "Tensor": Kind.TENSOR,
    "number": Kind.TENSOR,  # or a number, depending on what is passed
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
    """An argument that is a value of the graph, and not a constant string."""


def read(inputs: Inputs, rules: Registry) -> Graph:
    return _Reader(inputs, rules).program()


class _Reader:
    def __init__(self, inputs: Inputs, rules: Registry) -> None:
        self._inputs, self._rules = inputs, rules
        self._declared: dict[str, Value] = {}
        self._premises: dict[Symbol | None, Truth] = {}
        self._top = Graph(dict(inputs.given), dict(inputs.stored), unnamed=inputs.unnamed)
        self._top.declared, self._top.premises = self._declared, self._premises
        self._graph = self._top  # where nodes go
        self._context = Context(inputs.on_cpu)
        self._aliases = Aliases()
        self._result_names: set[str] = set()
        self._numbers = set(inputs.numbers)  # the values that are Python numbers
        self._tuples: dict[str, Sequence[Any]] = {}  # what each result of a subgraph may be
        self._cuts: dict[str, tuple[str, dict[str, Any], dict[str, Kind]]] = {}
        self._shared: dict[Hashable, Arguments] = {}

    def program(self) -> Graph:
        module = getattr(self._inputs.program, "graph_module", self._inputs.program)
        names = [_Name(node.name) for node in module.graph.find_nodes(op="placeholder")]
        results = self._module(module, "", names)
        examples = [(x.name, x.meta.get("val")) for x in module.graph.output_node().all_input_nodes]
        # The data of floats is not followed, so a write to one changes nothing that is known.
        floats = {name for name, x in examples if torch.is_tensor(x) and x.is_floating_point()}
        for result in _names_in(results):
            is_current = result in floats and not self._aliases.objects.is_stale(result)
            self._top.outputs.append(str(result) if is_current else self._result(result))
        for name in filter(self._aliases.memory.is_stale, self._inputs.stored):
            # The next run starts from what this one has written.
            self._top.constants[name] = clear_data(self._top.constants[name])
        return self._top

    def _module(self, module: Any, prefix: str, operands: Sequence[Any]) -> list[Any]:
        """Add the nodes of a module for some operands, and return its results."""
        found = dict(zip(module.graph.find_nodes(op="placeholder"), operands, strict=True))
        for node in module.graph.nodes:
            args, kwargs = fx.node.map_arg((node.args, node.kwargs), found.__getitem__)
            if node.op == "get_attr":
                found[node] = self._attribute(module, prefix, node)
            elif node.op == "output":
                return pytree.tree_leaves(args[0])
            elif node.op != "placeholder" and node.target != "_guards_fn":
                _require_aten(node)
                found[node] = name = _Name(prefix + node.name)
                if isinstance(node.meta.get("val"), NUMBERS):
                    self._numbers.add(name)
                self._call(name, node.target, args, kwargs)
                if self._rules.find(self._graph.nodes[-1].op) is None and "val" in node.meta:
                    self._declare({found[x]: x for x in (*node.all_input_nodes, node)})
        return []

    def _attribute(self, module: Any, prefix: str, node: fx.Node) -> Any:
        """A subgraph with the prefix of its names, or else a constant."""
        found = operator.attrgetter(str(node.target))(module)
        if isinstance(found, fx.GraphModule):
            return found, f"{prefix}{node.target}."
        # Only a literal is copied before each use. Any other tensor may change between runs.
        is_literal = all(
            user.target is torch.ops.aten.lift_fresh_copy.default for user in node.users
        )
        describe = self._inputs.constant if is_literal else self._inputs.value_of
        self._top.constants[prefix + node.name] = describe(found)
        return _Name(prefix + node.name)

    def _declare(self, nodes: dict[Any, fx.Node]) -> None:
        """Offer `meta["val"]` for the operands and the result of an operator without a rule."""
        if not self._declared:
            self._premises.update(premises(self._inputs))
        for name, node in nodes.items():
            if isinstance(name, _Name):  # and not a subgraph
                self._declared[name] = self._inputs.value_of(node.meta.get("val", UNKNOWN))

    def _call(self, name: str, target: Any, args: Any, kwargs: Any) -> None:
        if isinstance(target, torch._ops.OpOverload):
            self._overload(name, target, args, kwargs)
        elif isinstance(target, torch._ops.HigherOrderOperator):
            self._higher_order(name, f"higher_order.{target.__name__}", args, kwargs)
        elif target is operator.getitem:
            self._item(name, *args)
        else:
            module = (getattr(target, "__module__", None) or "python").lstrip("_")
            op = f"{module}.{getattr(target, '__name__', target)}"
            self._add_in_order(name, op, args, Kind.NUMBER)
            if self._rules.find(op):
                self._numbers.add(name)
            else:
                self._opaque(name, (args, kwargs))

    def _opaque(self, name: str, arguments: Any) -> None:
        """A call without a schema may write to any operand, and return it."""
        names = list(_names_in(pytree.tree_leaves(arguments)))
        self._aliases.memory.write(names)
        self._aliases.define(name, names)

    def _overload(self, name: str, target: Any, args: Any, kwargs: Any) -> None:
        op, parameters, gives_number = _schema(target)
        values, kinds = {}, {}
        for index, (key, kind, default) in enumerate(parameters):
            values[key] = value = args[index] if index < len(args) else kwargs.get(key, default)
            kinds[key] = Kind.NUMBER if kind is Kind.TENSOR and self._is_number(value) else kind
            if isinstance(value, torch.device) and value.type != "cpu":
                self._context = self._context._replace(on_cpu=False)
        uses = self._add(name, op, values, kinds)
        if op in _PIECES:
            self._cuts[name] = (_PIECES[op], values, kinds)
        if gives_number:
            self._numbers.add(name)
        else:
            tensors = {key: names for key, names in uses.items() if kinds[key] is Kind.TENSOR}
            self._aliases.call(name, target, tensors)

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
        self._aliases.define(name, list(_names_in(origin)))
        if self._is_number(origin[0] if isinstance(origin, tuple) else origin):
            self._numbers.add(name)

    def _higher_order(self, name: str, op: str, args: Any, kwargs: Any) -> None:
        call: list[Any] = [op.removeprefix("higher_order."), *args]
        match call:
            case ["wrap_with_set_grad_enabled", _, (module, prefix), *operands] | [
                "invoke_subgraph",
                (module, prefix),
                _,
                *operands,
            ]:
                if op.endswith("subgraph"):  # several calls may share one
                    prefix = f"{name}."
                self._tuples[name] = results = self._module(module, prefix, operands)
                self._add_in_order(name, op, results)
            case "wrap_with_autocast", _, _, enabled, _, (module, prefix), *operands:
                outer = self._context.autocast
                self._context = self._context._replace(autocast=outer or enabled)
                self._tuples[name] = results = self._module(module, prefix, operands)
                self._context = self._context._replace(autocast=outer)
                self._add_in_order(name, op, results)
            case "cond", test, then, otherwise, operands:
                regions, branches = {}, []
                for key, (module, prefix) in (("then_branch", then), ("else_branch", otherwise)):
                    with self._region() as regions[key]:
                        branches.append(self._module(module, prefix, operands))
                        regions[key].outputs = list(map(self._result, branches[-1]))
                self._tuples[name] = list(zip(*branches, strict=True))
                self._add_in_order(name, op, [test], regions=regions)
            case "while_loop", (test, test_prefix), (step, prefix), carried, others:
                self._before_loop([test, step], [*carried, *others])
                (enters,) = self._module(test, f"{name}.{test_prefix}", [*carried, *others])
                with self._region() as body:
                    body.input(f"{name}.trip")
                    body.input(f"{name}.condition")
                    state = self._region_inputs(name, carried)
                    results = self._module(step, prefix, [*state, *others])
                    goes_on = self._module(test, test_prefix, [*results, *others])
                    body.outputs = list(map(self._result, [*goes_on, *results]))
                self._tuples[name] = list(zip(carried, results, strict=True))
                self._add_in_order(name, op, [enters, *carried], regions={"body": body})
            case "scan", step, carried, scanned, others:
                self._scan(name, op, step, carried, scanned, others)
            case "map_impl", step, scanned, others:
                self._scan(name, op, step, [], scanned, others)
            case "associative_scan", _, scanned, _:
                self._add_in_order(name, op, scanned)
            case _:
                self._add_in_order(name, op, list(_names_in(pytree.tree_leaves((args, kwargs)))))
                self._opaque(name, (args, kwargs))
                return
        self._aliases.define(name, list(_names_in(self._tuples.get(name, args))))

    def _scan(self, name: str, op: str, step: Any, carried: Any, scanned: Any, others: Any) -> None:
        module, prefix = step
        self._before_loop([module], [*carried, *scanned, *others])
        with self._region() as body:
            state = self._region_inputs(name, [*carried, *scanned])
            body.outputs = list(map(self._result, self._module(module, prefix, [*state, *others])))
        values = {"carried": list(carried), "scanned": list(scanned)}
        self._add(name, op, values, dict.fromkeys(values, Kind.TENSOR), {"body": body})

    def _before_loop(self, modules: Sequence[Any], operands: Sequence[Any]) -> None:
        """A body is read once, but a write late in one iteration precedes a read in the next."""
        graphs = [
            part.graph for module in modules for part in module.modules() if hasattr(part, "graph")
        ]
        schemas = [
            getattr(node.target, "_schema", None) for graph in graphs for node in graph.nodes
        ]
        if any(schema and schema.is_mutable for schema in schemas):
            self._aliases.memory.write(_names_in(operands))

    def _region_inputs(self, name: str, initial: Sequence[Any]) -> list[_Name]:
        state = [_Name(self._graph.input(f"{name}.{index}")) for index in range(len(initial))]
        for own, first in zip(state, initial, strict=True):
            self._aliases.define(own, list(_names_in(first)))
            if self._is_number(first):
                self._numbers.add(own)
        return state

    @contextmanager
    def _region(self) -> Iterator[Graph]:
        outer, self._graph = self._graph, Graph(declared=self._declared, premises=self._premises)
        yield self._graph
        self._graph = outer

    def _result(self, value: Any) -> str:
        """A value that leaves a graph, as it is by then."""
        if value is None or any(map(self._aliases.memory.is_stale, _names_in(value))):
            name = f"{value}.result"
            while name in self._result_names:
                name += "_"
            self._result_names.add(name)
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
    ) -> dict[str, list[str]]:
        """Add a node. Returns the values in each argument that is not constant."""
        uses = {key: names for key, v in values.items() if (names := list(_names_in(v)))}
        constants = {key: _plain(v) for key, v in values.items() if key not in uses}
        operands = [self._operand(v) if key in uses else "" for key, v in values.items()]
        while operands and not operands[-1]:
            operands.pop()
        stale = self._aliases.memory.stale_keys(uses), self._aliases.objects.stale_keys(uses)
        context = Context(self._context.on_cpu, self._context.autocast, *stale)
        key = (repr(constants), context, *kinds.items())
        if key not in self._shared:
            self._shared[key] = arguments = Arguments(constants)
            arguments.kinds, arguments.context = kinds, context
        node = Node(op, operands, [str(name)], self._shared[key], regions=regions or {})
        self._graph.nodes.append(node)
        return uses

    def _operand(self, value: Any) -> Operand:
        """A number among values becomes a constant that is named by its `repr`."""
        if isinstance(value, (list, tuple)):
            return tuple(map(self._operand, value))
        if value is None or isinstance(value, _Name):
            return str(value or "")
        known = literal(value) if isinstance(value, (int, float, complex)) else UNKNOWN
        self._top.constants[repr(value)] = known
        return repr(value)


@cache
def _schema(overload: Any) -> tuple[str, list[tuple[str, Kind, Any]], bool]:
    """Its name, each parameter's name, kind and default, and whether it gives a Python number."""
    schema, parameters = overload._schema, []
    for argument in schema.arguments:
        item_type = str(argument.type).rstrip("]").rpartition("[")[2]
        parameters.append(
            (argument.name, _KINDS.get(item_type, Kind.OTHER), argument.default_value)
        )
    gives_number = len(schema.returns) == 1 and str(schema.returns[0].type) in _NUMBER_TYPES
    return str(overload), parameters, gives_number


def _require_aten(node: fx.Node) -> None:
    """Refuse a call of a module or a method, and Python's operators on tensors."""
    if isinstance(node.target, torch._ops.OpOverload):
        return
    is_operator = (
        getattr(node.target, "__module__", "") == "_operator"
        and node.target is not operator.getitem
    )
    on_tensors = any(isinstance(x.meta.get("val"), torch.Tensor) for x in node.all_input_nodes)
    if node.op != "call_function" or (is_operator and on_tensors):
        raise InputError(f"the node {node.name!r} is not an ATen operator: {TRACE_TO_ATEN}")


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
