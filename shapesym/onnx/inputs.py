"""A model's inputs, as its file declares them and as the user reshapes them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from onnx import ModelProto, ValueInfoProto

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Dim, Expr, Known, Symbol, symbols_in
from shapesym.dims.traversal import Substitution
from shapesym.engine import Graph
from shapesym.engine.graph import Scheduler
from shapesym.engine.input_values import numbers_of
from shapesym.engine.inputs import (
    Given,
    Shapes,
    axis_name,
    expand_patterns,
    given_shape,
    name_inputs,
    renamed_sizes,
)
from shapesym.errors import InputError, UndefinedError
from shapesym.facts import Statement
from shapesym.onnx import metadata
from shapesym.onnx.labels import Claim, formula_of, input_names, is_formula
from shapesym.onnx.types import read_type, tensor_type_in
from shapesym.text import suggestion
from shapesym.values import Tensor, Value, free_symbols, substitute


class Inputs:
    """The inputs' values, and how far the file's other shapes still hold for them.

    A label that is a formula counts only if it is `believed`; the others are listed in `claims`.
    """

    def __init__(
        self,
        model: ModelProto,
        infos: list[ValueInfoProto],
        shapes: Shapes,
        believed: Container[str],
        ignore_labels: bool,
        rename: Mapping[str, str],
    ) -> None:
        texts = [d.dim_param for info in infos for d in tensor_type_in(info.type).shape.dim]
        inside = metadata.read_names(model, metadata.SYMBOLS)
        self._names = input_names(text for text in (*texts, *inside) if isinstance(text, str))
        labels = {} if ignore_labels else self._names
        self.values = {
            info.name: read_type(info.type, lambda text: labels.get(text, UNKNOWN))
            for info in infos
        }
        if len(self.values) < len(infos):
            ((twice, _),) = Counter(info.name for info in infos).most_common(1)
            raise InputError(f"the input {twice!r} is declared twice")
        self._symbols = {
            s for x in self.values.values() if isinstance(x, Tensor) for s in free_symbols(x)
        }
        self.keeps_constants = True  # whether the numbers in the file's other shapes still hold
        self._given = set(shapes)
        self._replaced: dict[Expr, Known] = {}
        shapes = expand_patterns(shapes, self.values)
        for name, shape in shapes.items():
            self.values[name] = self._reshaped(name, shape)
        self.claims: dict[str, Claim] = {}
        if any(map(is_formula, labels.values())):
            stored = metadata.read_dims(model, metadata.FORMULAS)
            given_earlier = set(map(Symbol, inside))  # release 0.1.0 stored only these
            doubted = {
                text
                for text, size in labels.items()
                if is_formula(size)
                and size not in stored
                and size.symbols.isdisjoint(given_earlier)
            }
            taken = set[Symbol]().union(*map(free_symbols, self.values.values()))
            for info in infos:
                if info.name not in shapes:
                    self._doubt(info, doubted, believed, taken)
        self._renamed: dict[Expr, Known] = {}
        if rename:
            self._rename(rename)

    def meaning(self, text: str) -> Dim:
        """What a dim's name stands for elsewhere in the file."""
        if text in self.claims:
            return UNKNOWN
        found = Symbol(text)
        size = found if found in self._symbols else formula_of(text, self._symbols)
        renamed: Dim = _substituted(size, self._renamed) if self._renamed else size
        return renamed

    def _rename(self, rename: Mapping[str, str]) -> None:
        self.values, new = renamed_sizes(self.values, rename)
        self._renamed.update(new.items())
        for label, claim in self.claims.items():
            formula = _substituted(claim.formula, self._renamed)
            self.claims[label] = claim._replace(
                formula=formula, symbol=new.get(claim.symbol, claim.symbol)
            )

    def untie_branches(self, graph: Graph) -> None:
        """Split a label that ties the inputs of one branch of an If to those of the other.

        A merged decoder reads `encoder_sequence_length` off the encoder's states on the first
        call and off their KV cache later on. Callers pass a dummy for whichever goes unused.
        """
        for sides in _inputs_by_branch(graph):
            first, second = sorted(sides, key=lambda side: min(map(list(self.values).index, side)))
            others = self.values.keys() - first - second
            only = (self._labels_of(first) & self._labels_of(second)) - self._labels_of(others)
            taken = self._labels_of(self.values)
            renamed: dict[Dim, Symbol] = {}
            for name, value in self.values.items():
                if name in second - self._given and isinstance(value, Tensor) and value.shape:
                    for axis, size in enumerate(value.shape):
                        if size in only and size not in renamed:
                            renamed[size] = axis_symbol(name, axis, taken)
                    self.values[name] = substitute(value, renamed)
            self._symbols -= renamed.keys()

    def _labels_of(self, names: Iterable[str]) -> set[Symbol]:
        return set[Symbol]().union(*(free_symbols(self.values[name]) for name in names))

    def _doubt(
        self, info: ValueInfoProto, doubted: set[str], believed: Container[str], taken: set[Symbol]
    ) -> None:
        """Give an input a symbol for each doubted label that is not believed."""
        value = self.values[info.name]
        if not isinstance(value, Tensor) or not value.shape:
            return
        shape = list(value.shape)
        for axis, dim in enumerate(tensor_type_in(info.type).shape.dim):
            if (label := dim.dim_param) not in doubted:
                continue
            formula = _substituted(shape[axis], self._replaced)
            if label not in believed and label not in self.claims:
                symbol = axis_symbol(info.name, axis, taken)
                self.claims[label] = Claim(label, formula, symbol, info.name, axis)
            shape[axis] = formula if label in believed else self.claims[label].symbol
        self.values[info.name] = replace(value, shape=tuple(shape))

    def _reshaped(self, name: str, given: Given) -> Value:
        if name not in self.values:
            hint = suggestion(name, self.values) or f"; it has {', '.join(self.values) or 'none'}"
            raise InputError(f"the model has no input {name!r}{hint}")
        old = Tensor(None) if self.values[name] is UNKNOWN else self.values[name]
        if not isinstance(old, Tensor):
            raise InputError(f"the input {name!r} is not a tensor, so it cannot be given a shape")
        shape = given_shape(name, old.shape, given, labels=self._names, may_override=True)
        for before, after in zip(old.shape or (), shape, strict=False):
            if before != after:
                self._symbols -= symbols_in(before)
                self.keeps_constants &= not isinstance(before, int)
                if isinstance(before, Symbol) and isinstance(after, (int, Expr)):
                    self._replaced.setdefault(before, after)
        return replace(old, shape=shape)


def _inputs_by_branch(graph: Graph) -> Iterator[tuple[set[str], set[str]]]:
    """For each If that has some on both sides, the inputs that only one of its branches uses."""
    branching = [node for node in graph.nodes if node.op == "If" and len(node.regions) == 2]
    if not branching:
        return
    scheduler = Scheduler()
    uses = Counter(graph.outputs)
    for node in graph.nodes:
        uses.update(scheduler.uses(node))
    for node in branching:
        then, otherwise = (
            {name for name in scheduler.schedule(region).captures if uses[name] == 1}
            & graph.inputs.keys()
            for region in node.regions.values()
        )
        if then and otherwise:
            yield then, otherwise


def _substituted(size: Any, replaced: dict[Expr, Known]) -> Any:
    """A formula in terms of the new shapes; as it is, if it is undefined at them."""
    try:
        return Substitution(replaced)(size)
    except UndefinedError:
        return size


def axis_symbol(name: str, axis: int, taken: set[Symbol]) -> Symbol:
    """Take a symbol for an axis, such as `mask_dim1`, that is not taken yet."""
    symbol = Symbol(axis_name(name, axis))
    while symbol in taken:
        symbol = Symbol(f"{symbol.name}_")
    taken.add(symbol)
    return symbol


def _axes(model: ModelProto, inputs: Mapping[str, Value]) -> Iterator[tuple[Symbol, Symbol, Any]]:
    """Each axis of the inputs: its label in the file, its name by position, and its dim now."""
    for info in model.graph.input:
        dims = tensor_type_in(info.type).shape.dim
        for axis, size in enumerate(getattr(inputs.get(info.name), "shape", None) or ()):
            position = Symbol(axis_name(info.name, axis))
            label = dims[axis].dim_param if axis < len(dims) else ""
            yield Symbol(str(label)) if label else position, position, size


def inherited_assumptions(model: ModelProto, inputs: Mapping[str, Value]) -> list[Statement]:
    """What an earlier fusing of the model rested on, restated for the inputs' present dims.

    With `x` labelled `n` and now `[2*k + 1]`, `n <= 9` becomes `k <= 4`. An axis that was named
    by its position, as in `memory_dim0 == n`, keeps that name unless it is now a number.
    """
    if not (stored := metadata.read_statements(model, metadata.RESTS_ON)):
        return []
    axes = list(_axes(model, inputs))[::-1]  # so that the first use of a label counts
    now: dict[Expr, Known] = {position: size for _, position, size in axes if type(size) is int}
    now |= {label: size for label, _, size in axes}
    for symbol in {s for statement in stored for s in statement.condition.symbols}:
        numbers = numbers_of(inputs.get(symbol.base, UNKNOWN)) or []
        if symbol.index is not None and symbol.index < len(numbers):
            now[symbol] = int(numbers[symbol.index])
    restated = [Statement(_restated(s.condition, now), s.origins) for s in stored]
    return [statement for statement in restated if statement.condition is not TRUE]


def inherited_conditions(model: ModelProto, graph: Graph) -> list[Condition]:
    """The same in the symbols of the graph's inputs, for an analysis to assume."""
    if not any(entry.key == metadata.RESTS_ON for entry in model.metadata_props):
        return []
    inputs, symbols, _ = name_inputs(graph)
    dims: dict[Expr, Known] = {p: size for _, p, size in _axes(model, inputs) if p not in symbols}
    conditions = [_restated(s.condition, dims) for s in inherited_assumptions(model, inputs)]
    return [condition for condition in conditions if condition.symbols <= set(symbols)]


def _restated(assumed: Condition, dims: dict[Expr, Known]) -> Condition:
    restated: Condition = _substituted(assumed, dims)
    if restated is FALSE:
        raise InputError(f"the model was fused assuming {assumed}, which these inputs break")
    return restated
