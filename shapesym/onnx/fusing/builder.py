"""Adding nodes to a model: each distinct one once, in the outermost graph that has its operands."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from onnx import ModelProto, NodeProto
from onnx.helper import make_node, make_tensor

from shapesym.onnx.dtypes import DTYPE_CODES
from shapesym.onnx.fusing.graphs import Names
from shapesym.onnx.schemas import opset_versions

# The first opset in which each operator takes int64 or bool, and runtimes have it.
_SINCE = {
    **dict.fromkeys(("Shape", "Gather", "Identity", "Not"), 1),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Equal", "And", "Or"), 7),
    **dict.fromkeys(("Min", "Max", "GreaterOrEqual"), 12),
} | {"Concat": 4, "Reshape": 5, "Cast": 6, "Constant": 9, "Less": 9, "Where": 9, "Mod": 10}
_MAX_EXACT = 1 << 53  # in float64


class Inexpressible(Exception):
    """A formula cannot be computed safely with the operators of the model's opset."""


class Ref(NamedTuple):
    name: str
    depth: int  # of the graph that defines it


@dataclass(slots=True)
class Scope:
    """The new list of nodes of one graph."""

    nodes: list[NodeProto] = field(default_factory=list)
    made: dict[Hashable, Ref] = field(default_factory=dict)


class Builder:
    def __init__(self, model: ModelProto) -> None:
        self._opset = opset_versions(model.opset_import).get("", 0)
        self._model = model
        self.names = Names(model.graph)
        self.scopes: list[Scope] = []

    def has(self, op: str) -> bool:
        return _SINCE[op] <= self._opset

    def node(self, op: str, *operands: Ref, **attributes: int) -> Ref:
        if not self.has(op):
            raise Inexpressible
        depth = max(operand.depth for operand in operands)
        scope, key = self.scopes[depth], (op, operands, *attributes.items())
        if key not in scope.made:
            name = self.names.new(f"shapesym/{op}")
            inputs = [operand.name for operand in operands]
            scope.nodes.append(make_node(op, inputs, [name], name, None, None, None, **attributes))
            scope.made[key] = Ref(name, depth)
        return scope.made[key]

    def constant(
        self, items: Sequence[int], shape: Sequence[int] | None = None, dtype: str = "int64"
    ) -> Ref:
        """A tensor, by default a vector."""
        shape = (len(items),) if shape is None else tuple(shape)
        scope, key = self.scopes[0], (dtype, shape, tuple(items))
        if key not in scope.made:
            if self._model.ir_version >= 4 or self.has("Constant"):
                scope.made[key] = self._stored(items, shape, dtype)
            elif all(abs(item) <= _MAX_EXACT for item in items):  # Constant has only floats yet
                floats = self._stored(items, shape, "float64")
                scope.made[key] = self.node("Cast", floats, to=DTYPE_CODES[dtype])
            else:
                raise Inexpressible
        return scope.made[key]

    def _stored(self, items: Sequence[int], shape: Sequence[int], dtype: str) -> Ref:
        name = self.names.new("shapesym/Constant")
        tensor = make_tensor(name, DTYPE_CODES[dtype], shape, items)
        if self._model.ir_version >= 4:
            self._model.graph.initializer.append(tensor)
        else:  # an initializer would have to be an input too
            self.scopes[0].nodes.append(make_node("Constant", [], [name], value=tensor))
        return Ref(name, 0)
