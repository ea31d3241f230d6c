"""A function of a module as a `Graph`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from itertools import count
from typing import Any

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.dialects.scf import ForOp, IfOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.traits import SymbolTable

from shapesym.engine import Graph, Node
from shapesym.engine.schedule import MAX_NESTING
from shapesym.errors import InputError, LimitError
from shapesym.values import Value
from shapesym.xdsl.attributes import read_attributes, read_type

# Operators that have no rule, so that their results are unknown and a warning says why.
MANY_BLOCKS = "func.func of several blocks"
NO_BODY = "func.func without a body"
RECURSION = "recursive func.call"

_TERMINATORS = ("func.return", "scf.yield")


def operator_name(op: Operation) -> str:
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def callee_of(call: CallOp) -> FuncOp | None:
    try:
        found = SymbolTable.lookup_symbol(call, call.callee)
    except ValueError:  # the call is in no module
        return None
    return found if isinstance(found, FuncOp) else None


class Reader:
    """Reads functions, each once. `names` has the name of each value in its graph."""

    def __init__(self, written: Mapping[SSAValue, str]) -> None:
        self.names: dict[SSAValue, str] = {}
        self._written = written
        self._graphs: dict[FuncOp, Graph] = {}
        self._callers: list[FuncOp] = []
        self._attributes: dict[Hashable, Mapping[str, Any]] = {}

    def function(self, function: FuncOp) -> Graph:
        if function not in self._graphs:
            if len(self._callers) > MAX_NESTING:
                raise LimitError(f"calls are nested more than {MAX_NESTING} deep")
            self._callers.append(function)
            self._name_values(function)
            is_plain = len(function.body.blocks) == 1
            graph = self._region(function.body) if is_plain else self._opaque(function)
            graph.name = function.sym_name.data
            self._graphs[self._callers.pop()] = graph
        return self._graphs[function]

    def _name_values(self, function: FuncOp) -> None:
        """Give each value a name that no other in the function has."""
        taken: set[str] = set()
        numbers, suffixes = count(), count(1)

        def name(value: SSAValue, default: str = "") -> None:
            stem = self._written.get(value) or value.name_hint or default or f"%{next(numbers)}"
            found = stem
            while found in taken:
                found = f"{stem}.{next(suffixes)}"
            taken.add(found)
            self.names[value] = found

        def visit(block: Block) -> None:
            # A block's own values come first, so that they keep their names.
            for value in (*block.args, *(result for op in block.ops for result in op.results)):
                is_argument = block is function.body.first_block and value in block.args
                name(value, f"arg{len(taken)}" if is_argument else "")
            for inner in (b for op in block.ops for region in op.regions for b in region.blocks):
                visit(inner)

        for block in function.body.blocks:
            visit(block)

    def _opaque(self, function: FuncOp) -> Graph:
        signature, entry = function.function_type, function.body.first_block
        names = (
            self._named(entry.args) if entry else [f"arg{i}" for i in range(len(signature.inputs))]
        )
        results = {f"result#{i}": read_type(found) for i, found in enumerate(signature.outputs)}
        return Graph(
            dict(zip(names, map(read_type, signature.inputs), strict=False)),
            nodes=[Node(MANY_BLOCKS if entry else NO_BODY, names, list(results))],
            outputs=list(results),
            declared=results,
        )

    def _named(self, values: Iterable[SSAValue]) -> list[str]:
        try:
            return [self.names[value] for value in values]
        except KeyError:
            name = self._callers[-1].sym_name.data
            raise InputError(f"@{name} uses a value that it does not define") from None

    def _typed(self, values: Iterable[SSAValue]) -> dict[str, Value]:
        return {self.names[value]: read_type(value.type) for value in values}

    def _region(self, region: Region) -> Graph:
        if (block := region.first_block) is None:
            return Graph()
        declared: dict[str, Value] = {}
        graph = Graph(self._typed(block.args), declared=declared)
        for op in block.ops:
            if op.name in _TERMINATORS:
                graph.outputs = self._named(op.operands)
            else:
                graph.nodes.append(self._node(op))
                declared |= self._typed(op.results)
        return graph

    def _node(self, op: Operation) -> Node:
        name, outputs = operator_name(op), self._named(op.results)
        try:
            attributes = self._shared_attributes(op)
        except Exception as error:  # xDSL's checks raise anything
            what, reason = " ".join([name, *outputs[:1]]), " ".join(str(error).split())
            raise InputError(f"{what} is malformed: {reason}") from None
        regions = {}
        if isinstance(op, IfOp):
            regions["then_branch"], regions["else_branch"] = map(self._region, op.regions)
        elif isinstance(op, ForOp):
            regions["body"] = self._region(op.body)
        elif isinstance(op, CallOp):
            if (callee := callee_of(op)) is None:
                raise InputError(f"the module has no function {op.callee} to call")
            if callee in self._callers:
                name = RECURSION
            else:
                regions["body"] = self.function(callee)
        return Node(name, self._named(op.operands), outputs, attributes, regions=regions)

    def _shared_attributes(self, op: Operation) -> Mapping[str, Any]:
        """One object for all the operations that are alike, so that their results are reused."""
        stated = (*op.properties.items(), *op.attributes.items())
        key = (op.name, stated, tuple(op.operand_types), tuple(op.result_types))
        if key not in self._attributes:
            if isinstance(op, IRDLOperation):
                # Not `verify`, which refuses a `tensor.reshape` for its dynamic sizes.
                op.get_irdl_definition().verify(op)
            self._attributes[key] = read_attributes(op)
        return self._attributes[key]
