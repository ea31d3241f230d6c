"""Warnings about a model: stale shapes, false labels, baked sizes, initializers to freeze."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from onnx import ModelProto

from shapesym.dims import UNKNOWN, Dim, Expr, ge, ne, symbols_in
from shapesym.dims.parsing import known_condition
from shapesym.engine import GraphResult, Result, infer
from shapesym.facts import Facts
from shapesym.facts.prover import entails, find_sizes
from shapesym.limits import QUICK
from shapesym.onnx.reader import Declared
from shapesym.values import Tensor, Value, clear_data, free_symbols


def stale_shape_warnings(result: Result) -> Iterator[str]:
    """One warning for all the declared types that are wrong at some valid input sizes."""
    given = [s.condition for s in (*result.assumptions, *result.requirements)]
    fresh = result.fresh_symbols.keys()

    @cache
    def differ(declared: Dim, found: Dim) -> bool:
        if declared == found or UNKNOWN in (declared, found):
            return False
        if isinstance(declared, int) and isinstance(found, int):
            return True
        if not fresh.isdisjoint(free_symbols(found)):
            return False
        return find_sizes((*given, known_condition(ne(declared, found))), QUICK) is not None

    def clash(declared: Value, found: Value) -> bool:
        if not (isinstance(declared, Tensor) and isinstance(found, Tensor)):
            return False
        if declared.dtype and found.dtype and declared.dtype != found.dtype:
            return True
        if declared.shape is None or found.shape is None:
            return False
        return declared.rank != found.rank or any(map(differ, declared.shape, found.shape))

    values, declared = result.top.values, result.top.graph.declared
    stale = [name for name in declared if clash(declared[name], values.get(name, UNKNOWN))]
    if stale:
        name, others = stale[0], len(stale) - 1
        found = clear_data(values[name])
        warning = f"the file declares {name!r} as {declared[name]}, but it is {found}"
        if others:
            warning += f"; {others} more of its shapes {'is' if others == 1 else 'are'} stale"
        yield warning


def label_clash_warnings(result: Result) -> Iterator[str]:
    """One warning for each label that a graph has on sizes that differ wherever they are not 0.

    onnxruntime reuses the buffer of one value for another that is declared alike, and fails if it
    does not fit.
    """
    given = tuple(s.condition for s in (*result.assumptions, *result.requirements))

    @cache
    def differ(a: Dim, b: Dim) -> bool:
        sizes = sorted((s for s in symbols_in(a) | symbols_in(b) if s.is_size), key=str)
        non_empty = tuple(known_condition(ge(size, 1)) for size in sizes)
        # Sizes that cannot all be above 0 would prove anything.
        return entails(given + non_empty, known_condition(ne(a, b))) and (
            find_sizes(given + non_empty, QUICK) is not None
        )

    warned = set()
    for label, sizes in _sizes_by_label(result.top):
        (size, name), *others = sizes.items()
        clashing = (other for other in others if differ(size, other[0]))
        if label not in warned and (clash := next(clashing, None)):
            warned.add(label)
            yield (
                f"the label {label!r} is on two different sizes, {size} in {name!r} and {clash[0]}"
                f" in {clash[1]!r}, so onnxruntime may fail while reusing a buffer; annotating the"
                " model (infer -o) mends that"
            )


def _sizes_by_label(found: GraphResult) -> Iterator[tuple[str, dict[Dim, str]]]:
    """For each graph and label, the sizes that have it, each with the first value that does."""
    declared = found.graph.declared
    sizes: dict[str, dict[Dim, str]] = {}
    if isinstance(declared, Declared):
        seen = set()
        for name in declared:
            shape, labels = getattr(found.values.get(name), "shape", None), declared.labels(name)
            if shape and len(shape) == len(labels) and (shape, labels) not in seen:
                seen.add((shape, labels))
                for label, size in zip(labels, shape, strict=True):
                    if label and size is not UNKNOWN:
                        sizes.setdefault(label, {}).setdefault(size, name)
    yield from (item for item in sizes.items() if len(item[1]) > 1)
    for regions in found.regions.values():
        for region in regions.values():
            yield from _sizes_by_label(region)


def baked_size_warnings(model: ModelProto, result: Result) -> Iterator[str]:
    """One for each size that the file fixes and the user freed, if a node fixes it again."""
    for info in model.graph.input:
        if info.name not in result.inputs:
            continue
        given = getattr(result.inputs[info.name], "shape", None) or ()
        found = getattr(result.top.values[info.name], "shape", None) or ()
        for axis, (size, number) in enumerate(zip(given, found, strict=False)):
            if isinstance(size, Expr) and isinstance(number, int):
                dims = info.type.tensor_type.shape.dim
                if dims and dims[axis].dim_value > 0 and (node := _fixer(result, size)):
                    yield (
                        f"{node} requires {size} == {number}, so axis {axis} of {info.name!r}"
                        " does not become dynamic"
                    )


def _fixer(result: Result, size: Expr) -> str | None:
    """The node whose requirement leaves a size one value; None if an assumption does."""
    facts = Facts(effort=QUICK)
    for statement in (*result.assumptions, *result.requirements):
        facts.learn(statement.condition)
        if isinstance(facts.simplify(size), int):
            return statement.origin if statement in result.requirements else None
    return None


def freezing_helps(result: Result) -> bool:
    """Whether more shapes would follow from the other inputs' alone.

    That takes a second analysis, but only if an input has an initializer and a shape is open.
    """
    graph, defaults = result.top.graph, result.top.graph.defaults
    if not defaults or result.registry is None:
        return False
    inputs = {name: value for name, value in result.inputs.items() if name not in defaults}
    given = frozenset().union(*map(free_symbols, inputs.values()))

    def is_open(value: Value) -> bool:
        if not isinstance(value, Tensor) or value.shape is None:
            return True
        return not all(free_symbols(size) <= given for size in value.shape)

    values = result.top.values
    unresolved = [n for node in graph.nodes for n in node.outputs if n and is_open(values[n])]
    if not unresolved:
        return False
    constants = graph.constants | defaults
    frozen = infer(replace(graph, inputs=inputs, constants=constants), result.registry)
    return not all(is_open(frozen.top.values[name]) for name in unresolved)
