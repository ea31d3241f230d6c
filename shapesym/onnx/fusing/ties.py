"""The equalities between axes that only a model's labels state, and fusing without them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from onnx import GraphProto

from shapesym.dims import Dim, Expr, Known, Symbol, eq
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import Substitution
from shapesym.errors import LimitError, UndefinedError
from shapesym.facts import Facts, Statement
from shapesym.onnx.inputs import axis_symbol
from shapesym.onnx.labels import is_formula, spelled
from shapesym.onnx.types import tensor_type_in, write_dim
from shapesym.values import Shape, Tensor, Value, free_symbols

LABEL_ORIGIN = "the label "


class Tie(NamedTuple):
    """An axis whose label says that it is `size`, and the `symbol` that it has without that."""

    input: str
    axis: int
    symbol: Symbol
    size: Known

    @property
    def statement(self) -> Statement:
        equal = known_condition(eq(self.symbol, self.size))
        return Statement(equal, (f"{LABEL_ORIGIN}{self.size}",))


def find_ties(inputs: Mapping[str, Value], given: Collection[str]) -> tuple[list[Tie], list[Tie]]:
    """The axes that repeat the name of an earlier one, and those labelled with a formula of others.

    A formula in a shape that the user has `given` is not a label.
    """
    alone = {size for value in inputs.values() for size in _shape(value)}
    taken = set[Symbol]().union(*map(free_symbols, inputs.values()))
    seen: set[Dim] = set()
    names: list[Tie] = []
    formulas: list[Tie] = []
    for name, value in inputs.items():
        for axis, size in enumerate(_shape(value)):
            if isinstance(size, Symbol) and size in seen:
                names.append(Tie(name, axis, axis_symbol(name, axis, taken), size))
            elif is_formula(size) and size.symbols <= alone and name not in given:
                formulas.append(Tie(name, axis, axis_symbol(name, axis, taken), size))
            seen.add(size)
    return names, formulas


def _shape(value: Value) -> Shape:
    return value.shape or () if isinstance(value, Tensor) else ()


def with_sizes(inputs: Mapping[str, Value], sizes: Mapping[Tie, Dim]) -> dict[str, Shape]:
    """The shapes of the inputs, with other sizes on some axes."""
    shapes = {name: list(shape) for name, value in inputs.items() if (shape := _shape(value))}
    for tie, size in sizes.items():
        shapes[tie.input][tie.axis] = size
    return {name: tuple(shape) for name, shape in shapes.items()}


def unforced(
    ties: list[Tie], facts: Facts, chosen: Iterable[Statement], listed: Iterable[Statement]
) -> list[Statement]:
    """The ties that must be assumed, given the facts of an analysis without them.

    Those facts rest on the assumptions that it has `chosen`, so they count only if these follow
    from what is `listed` anyway.
    """
    every = [tie.statement for tie in ties]
    left = [statement for statement in every if not facts.proves(statement.condition)]
    granted = Facts()
    for statement in (*listed, *left):
        granted.learn(statement.condition)
    return left if all(granted.proves(s.condition) for s in chosen) else every


def restore_labels(graph: GraphProto, original: GraphProto, ties: Iterable[Tie]) -> None:
    """Put the file's labels back on the inputs and outputs, by which callers bind sizes.

    Runtimes reuse no buffer of those, so nothing rests on these labels.
    """
    labels: dict[Expr, Known] = {tie.symbol: tie.size for tie in ties}
    texts = {str(d.dim_param) for x in original.input for d in tensor_type_in(x.type).shape.dim}
    spellings = {spelled(text): text for text in sorted(texts) if is_formula(spelled(text))}
    for info in (*graph.input, *graph.output):
        for dim in tensor_type_in(info.type).shape.dim:
            text = str(dim.dim_param)
            size: Any = Symbol(text) if text and Symbol(text) in labels else spelled(text)
            if isinstance(size, Expr) and not size.symbols.isdisjoint(labels):
                with suppress(LimitError, UndefinedError):
                    if isinstance(labelled := Substitution(labels)(size), Expr):
                        write_dim(labelled, dim)
                        dim.dim_param = spellings.get(labelled, dim.dim_param)
