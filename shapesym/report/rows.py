"""Which values a listing shows, and in what order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shapesym.dims import UNKNOWN
from shapesym.engine import GraphResult, Node, Result
from shapesym.engine.graph import Operand
from shapesym.errors import InputError
from shapesym.report.definitions import has_run, regions_of
from shapesym.values import Value


class Row(NamedTuple):
    """A value with what makes it; or, without one, a line of text."""

    depth: int
    name: str
    value: Value | None = None
    maker: str = ""


def ends(result: Result) -> list[Row]:
    """The inputs and the outputs."""
    return [*_inputs(result), *_outputs(result)]


def everything(result: Result) -> list[Row]:
    """Every value, with each region under its node."""
    top = result.top
    constants = [Row(1, name, top.values[name]) for name in top.graph.constants]
    nodes = list(_nodes(result, top, 1))
    body = [*_section("constants", constants), *_section("nodes", nodes)]
    return [*_inputs(result), *body, *_outputs(result)]


def matching(result: Result, pattern: str) -> list[Row]:
    """The values in whose name a regular expression is found, under their headings."""
    try:
        search = re.compile(pattern).search
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{pattern!r} is no regular expression: {error}") from None
    picked: list[Row] = []
    above: list[Row] = []  # the rows that the current one stands under, unless shown already
    for row in everything(result):
        above = [other for other in above if other.depth < row.depth]
        if row.value is not None and search(row.name):
            picked += [*above, row]
            above = []
        else:
            above.append(row)
    if not picked:
        raise InputError(f"no value's name matches {pattern!r}")
    return picked


def _section(title: str, rows: Sequence[Row]) -> list[Row]:
    return [Row(0, title), *rows] if rows else []


def _inputs(result: Result) -> list[Row]:
    return _section("inputs", [Row(1, name, value) for name, value in result.inputs.items()])


def _outputs(result: Result) -> list[Row]:
    top = result.top
    return _section("outputs", [Row(1, name, top.values[name]) for name in top.graph.outputs])


def _nodes(result: Result, graph: GraphResult, depth: int) -> Iterator[Row]:
    for node in graph.nodes:
        outputs = [(index, name) for index, name in enumerate(node.outputs) if name]
        if not outputs:
            yield Row(depth, _call(node))
        for index, name in outputs:
            maker = _call(node) if index == outputs[0][0] else f"{node.op}, output {index}"
            yield Row(depth, name, graph.values.get(name, UNKNOWN), maker)
        for name, region in regions_of(graph, node).items() if node.regions else ():
            if has_run(region):
                yield Row(depth + 1, f"{name}:")
                yield from _region(result, region, depth + 2)
            else:
                failed = any(graph.values.get(name) is UNKNOWN for _, name in outputs)
                skipped = failed or node.op in result.missing_rules
                yield Row(depth + 1, f"{name}: {'not analysed' if skipped else 'never runs'}")


def _region(result: Result, region: GraphResult, depth: int) -> Iterator[Row]:
    for kind, names in (("input", region.graph.inputs), ("constant", region.graph.constants)):
        yield from (Row(depth, name, region.values.get(name, UNKNOWN), kind) for name in names)
    yield from _nodes(result, region, depth)
    yield Row(depth, f"return {', '.join(region.graph.outputs)}".rstrip())


def _call(node: Node) -> str:
    return f"{node.op}({_operands(node.inputs)})"


def _operands(operands: Sequence[Operand]) -> str:
    texts = (o or "_" if isinstance(o, str) else f"[{_operands(o)}]" for o in operands)
    return ", ".join(texts)
