"""Adding nodes to a model, each distinct one once, and formulas as such nodes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from onnx import ModelProto, NodeProto
from onnx.helper import make_node, make_tensor

from shapesym.dims import Known, Symbol, ge
from shapesym.facts import Facts
from shapesym.onnx.graphs import Names
from shapesym.onnx.schemas import opset_versions
from shapesym.onnx.types import DTYPE_CODES
from shapesym.reification import Lowering, Place, Sources, Step, emit
from shapesym.values import Tensor

# The first opset in which each operator takes int64 or bool, and runtimes have it.
_SINCE = {
    **dict.fromkeys(("Shape", "Gather", "Identity", "Not"), 1),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Equal", "And", "Or"), 7),
    **dict.fromkeys(("Min", "Max", "GreaterOrEqual"), 12),
} | {"Concat": 4, "Reshape": 5, "Cast": 6, "Constant": 9, "Less": 9, "Where": 9, "Mod": 10}
_MAX_EXACT = 1 << 53  # in float64
_MAX_OPERAND = 1 << 48  # beside a larger constant, int64 could overflow where Python does not

_DTYPES = {"bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
_PLAIN = {"+": "Add", "-": "Sub", "*": "Mul", "==": "Equal", "and": "And", "or": "Or"}
_PLAIN |= {"select": "Where"}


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


class Arithmetic:
    """Computes tensors of sizes from the shapes of the values that `Sources` offers."""

    def __init__(self, builder: Builder, facts: Facts) -> None:
        self._builder, self._facts = builder, facts
        # No divisor is trusted: at sizes that the model refuses, a runtime could crash on a 0.
        self._lower = Lowering()

    def tensor(self, tensor: Tensor, sources: Sources) -> Ref:
        """Raises Inexpressible if the opset or the dtype does not allow it."""
        items: Any = tensor.data
        shape: Any = tensor.shape
        if tensor.dtype is None or tensor.dtype not in _DTYPES:
            raise Inexpressible
        terms: list[Any] = [self._lower(item) for item in items]
        if all(isinstance(term, int) for term in terms):
            return self._builder.constant(terms, shape, tensor.dtype)
        found = self._from_one_shape(items, shape, sources)
        if found is None:
            found = self._shaped(self._vector(items, sources), shape)
        if tensor.dtype in ("int64", "bool"):
            return found
        return self._builder.node("Cast", found, to=DTYPE_CODES[tensor.dtype])

    def _from_one_shape(
        self, items: Sequence[Any], shape: Sequence[int], sources: Sources
    ) -> Ref | None:
        """The items, if they are all sizes of one value."""
        first = next(item for item in items if not isinstance(item, int))
        place = next(iter(sources.places.get(first, ())), None)
        # A formula is not read from a computed value, which that would keep alive.
        if place is None or not (place.is_input or isinstance(first, Symbol)):
            return None
        sizes = place.shape or ()
        if not all(item in sizes for item in items):
            return None
        axes = range(len(sizes)) if tuple(items) == sizes else map(sizes.index, items)
        return self._read(place, [*axes], shape)

    def _read(self, place: Place, axes: list[int], shape: Sequence[int]) -> Ref:
        # The walk starts outside the main graph, which is thus one region deep.
        sizes = self._builder.node("Shape", Ref(place.value, place.depth - 1))
        if len(shape) == 1 and axes == [*range(len(place.shape or ()))]:
            return sizes
        return self._builder.node("Gather", sizes, self._builder.constant(axes, shape))

    def _vector(self, items: Sequence[Any], sources: Sources) -> Ref:
        pieces: list[Ref] = []
        for is_constant, run in groupby(items, lambda item: isinstance(self._lower(item), int)):
            if is_constant:
                numbers: list[Any] = list(map(self._lower, run))
                dtype = "bool" if isinstance(numbers[0], bool) else "int64"
                pieces.append(self._constant(numbers, dtype))
            else:
                formulas = list(run)
                places = {s: sources.places[s][0] for item in formulas for s in item.symbols}
                pieces += emit(formulas, places, self, self._lower)
        return pieces[0] if len(pieces) == 1 else self._builder.node("Concat", *pieces, axis=0)

    def _constant(self, numbers: Sequence[int], dtype: str) -> Ref:
        if any(not -(1 << 63) <= number < 1 << 63 for number in numbers):
            raise Inexpressible
        return self._builder.constant(numbers, None, dtype)

    def _shaped(self, vector: Ref, shape: Sequence[int]) -> Ref:
        builder = self._builder
        if not shape:
            return builder.node("Gather", vector, builder.constant([0], ()))
        return (
            vector if len(shape) == 1 else builder.node("Reshape", vector, builder.constant(shape))
        )

    def constant(self, number: int) -> Ref:
        if abs(number) > _MAX_OPERAND:
            raise Inexpressible
        return self._builder.constant([number])

    def read(self, place: Place) -> Ref:
        return self._read(place, [place.position], (1,))

    def apply(self, step: Step, *operands: Ref) -> Ref:
        node, op, a, b = self._builder.node, step.op, operands[0], operands[-1]
        if op in _PLAIN:
            return node(_PLAIN[op], *operands)
        if op == "nonzero":
            is_zero = node("Equal", a, self._builder.constant([0]))
            return node("Add", a, node("Cast", is_zero, to=DTYPE_CODES["int64"]))
        if op == "!=":
            return node("Not", node("Equal", a, b))
        if op == ">=":
            if self._builder.has("GreaterOrEqual"):
                return node("GreaterOrEqual", a, b)
            return node("Not", node("Less", a, b))
        if op in ("min", "max"):
            if self._builder.has(op.title()):
                return node(op.title(), a, b)
            is_less = node("Less", a, b)
            return node("Where", is_less, a, b) if op == "min" else node("Where", is_less, b, a)
        return self._division(step, a, b)

    def _division(self, step: Step, a: Ref, b: Ref) -> Ref:
        """Div truncates, so it is Python's `//` only where no operand is negative."""
        node = self._builder.node
        truncates_alike = step.source is not None and all(map(self._is_size, step.source.args))
        if step.op == "//" and truncates_alike:
            return self._truncated(a, b)
        if self._builder.has("Mod"):
            rest = node("Mod", a, b)
        else:
            rest = self._truncated_rest(a, b)
            if not truncates_alike:
                rest = self._truncated_rest(node("Add", rest, b), b)
        return rest if step.op == "%" else node("Div", node("Sub", a, rest), b)

    def _truncated_rest(self, a: Ref, b: Ref) -> Ref:
        node = self._builder.node
        return node("Sub", a, node("Mul", self._truncated(a, b), b))

    def _truncated(self, a: Ref, b: Ref) -> Ref:
        builder = self._builder
        if a == builder.constant([1]):  # onnxruntime turns `1/b * c` into `c/b`, for integers too
            a, b = builder.constant([2]), builder.node("Add", b, b)
        return builder.node("Div", a, b)

    def _is_size(self, dim: Known) -> bool:
        return self._facts.proves(ge(dim, 0))
