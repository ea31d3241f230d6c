"""The inverse of fusing: `generate_shape` nodes as primitive operators."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import count
from typing import Any

from shapesym.codegen.graphs import GENERATE_SHAPE, defined_in, with_nodes, with_regions
from shapesym.codegen.steps import Lowering, Term, steps_in
from shapesym.dims import Formula
from shapesym.engine import Graph, Node
from shapesym.errors import InputError
from shapesym.ops.generating import SymbolBinding
from shapesym.values import Tensor, free_symbols

_OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "remainder",
    "min": "minimum", "max": "maximum", "select": "where", ">=": "greater_equal", "==": "equal",
    "!=": "not_equal", "and": "logical_and", "or": "logical_or",
}  # fmt: skip


def expand_shapes(graph: Graph) -> Graph:
    """A copy in which functions of `ops`, on int64 scalars, stand for each `generate_shape`."""
    taken = set(_names_in(graph))
    return _expanded(graph, (name for n in count() if (name := f"%size{n}") not in taken))


def _names_in(graph: Graph) -> Iterator[str]:
    yield from defined_in(graph)
    for node in graph.nodes:
        yield from node.input_names()
        for region in node.regions.values():
            yield from _names_in(region)


def _expanded(graph: Graph, names: Iterator[str]) -> Graph:
    expansion = _Expansion(with_nodes(graph, []), names)
    for node in graph.nodes:
        if node.op == GENERATE_SHAPE:
            expansion.generate(node, **node.attributes)
        else:
            regions = {name: _expanded(region, names) for name, region in node.regions.items()}
            expansion.graph.nodes.append(with_regions(node, regions))
    return expansion.graph


class _Expansion:
    def __init__(self, graph: Graph, names: Iterator[str]) -> None:
        self.graph = graph
        self._names = names
        self._lower = Lowering()
        self._made: dict[Hashable, str] = {}

    def generate(self, node: Node, result: Tensor, bindings: Sequence[SymbolBinding] = ()) -> None:
        items: Any = result.elements
        if not items or not all(isinstance(item, (int, Formula)) for item in items):
            raise InputError(f"{node} must give integers or bools that are all known")
        if not free_symbols(result) <= {symbol for symbol, *_ in bindings}:
            raise InputError(f"{node} has a symbol that is bound to no operand")
        terms: dict[Term, str] = {
            symbol: self._read(node.inputs[operand], kind, position)
            for symbol, operand, kind, position in bindings
        }
        scalars = tuple(self._scalar(self._lower(item), terms) for item in items)
        name = scalars[0] if result.shape == () else self._node("stack", scalars, axis=0)
        if len(result.shape or ()) > 1:
            name = self._node("reshape", name, target=result.shape)
        if result.dtype in ("int64", "bool"):
            self.graph.add("identity", name, output=node.outputs[0])
        else:
            self.graph.add("cast", name, output=node.outputs[0], dtype=result.dtype)

    def _read(self, operand: Any, kind: str, position: int) -> str:
        if kind == "axis":
            vector = self._node("shape_of", operand)
        else:
            vector = self._node("cast", self._node("reshape", operand, target=(-1,)), dtype="int64")
        return self._node("gather", vector, self._constant(position))

    def _scalar(self, term: Term, terms: dict[Term, str]) -> str:
        def name_of(operand: Term) -> str:
            return self._constant(operand) if isinstance(operand, int) else terms[operand]

        for step in steps_in(term, terms):
            operands = [*map(name_of, step.args)]
            if step.op == "nonzero":
                is_zero = self._node("equal", *operands, self._constant(0))
                terms[step] = self._node("where", is_zero, self._constant(1), *operands)
            else:
                terms[step] = self._node(_OPERATORS[step.op], *operands)
        return name_of(term)

    def _constant(self, number: int) -> str:
        tensor = Tensor((), "bool" if isinstance(number, bool) else "int64", [number])
        if tensor not in self._made:
            self._made[tensor] = self.graph.constant(next(self._names), tensor)
        return self._made[tensor]

    def _node(self, op: str, *operands: Any, **attributes: Any) -> str:
        key = (op, operands, *attributes.items())
        if key not in self._made:
            self._made[key] = self.graph.add(op, *operands, output=next(self._names), **attributes)
        return self._made[key]
