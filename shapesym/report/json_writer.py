"""An analysis as JSON. docs/dumps.md describes the format, and `json_reader` loads it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from shapesym.dims import UNKNOWN, Formula, Unknown
from shapesym.dims.nodes import sort_key
from shapesym.engine import GraphResult, Node, Result
from shapesym.errors import ShapeError
from shapesym.facts import Statement
from shapesym.report.definitions import regions_of
from shapesym.values import Tensor, Value

FORMAT = "shapesym"
VERSION = 1  # raise it whenever an older release would misread a dump


def to_json(result: Result) -> str:
    """ASCII text with a line for each node, value and condition."""
    writer = _Writer()
    graph = writer.graph(result.top)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "inputs": writer.values(result.inputs),
        "graph": graph,
        "requirements": _statements(result.requirements),
        "assumptions": _statements(result.assumptions),
        "fresh_symbols": [
            {
                "symbol": str(symbol),
                "origin": source.origin,
                "definition": _dim(source.definition),
                "low": _dim(source.low),
                "high": _dim(source.high),
            }
            for symbol, source in result.fresh_symbols.items()
        ],
        "errors": list(map(writer.error, result.errors)),
        "warnings": result.warnings,
        "missing_rules": result.missing_rules,
        "trusted": result.trusted,
    }
    return _laid_out(document, "")


def _dim(item: Any) -> int | str | None:
    if item is None or item is UNKNOWN:
        return None
    return item if isinstance(item, int) else str(item)


def _statements(statements: Iterable[Statement]) -> list[dict[str, Any]]:
    return [{"condition": str(s.condition), "origins": s.origins} for s in statements]


class _Writer:
    def __init__(self) -> None:
        self._node_count = 0
        self._ids: dict[object, int] = {}
        self._written: dict[Value, dict[str, Any]] = {}

    def value(self, value: Value) -> dict[str, Any]:
        """The text says it all. A tensor's dtype and shape are there for other programs."""
        if value not in self._written:
            entry: dict[str, Any] = {"text": str(value)}
            if isinstance(value, Tensor):
                shape = None if value.shape is None else list(map(_dim, value.shape))
                entry |= {"dtype": value.dtype, "shape": shape}
            self._written[value] = entry
        return self._written[value]

    def values(self, values: Mapping[str, Value]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in values.items()}

    def graph(self, found: GraphResult) -> dict[str, Any]:
        graph = found.graph
        defaults = {name: str(value) for name, value in graph.defaults.items()}
        return {
            "name": graph.name,
            "inputs": {name: str(value) for name, value in graph.inputs.items()},
            **({"defaults": defaults} if defaults else {}),
            "unnamed": [str(symbol) for symbol in sorted(graph.unnamed, key=sort_key)],
            "constants": {name: self.value(v)["text"] for name, v in graph.constants.items()},
            "nodes": [self.node(found, node) for node in found.nodes],
            "outputs": graph.outputs,
            "values": self.values(found.values),
        }

    def node(self, graph: GraphResult, node: Node) -> dict[str, Any]:
        self._ids[node] = self._node_count
        self._node_count += 1
        entry: dict[str, Any] = {
            "id": self._ids[node],
            "op": node.op,
            "name": node.name,
            "version": node.version,
            "inputs": list(node.inputs),
            "outputs": list(node.outputs),
        }
        if node.regions:
            entry["regions"] = {name: self.graph(r) for name, r in regions_of(graph, node).items()}
        return entry

    def error(self, error: ShapeError) -> dict[str, Any]:
        return {
            "node": None if error.node is None else str(error.node),
            "node_id": self._ids.get(error.node),
            "reason": error.reason,
            "clash": [_dim(d) for d in error.clash if isinstance(d, (int, Formula, Unknown))],
            "operands": list(map(str, error.operands)),
        }


def _laid_out(item: Any, indent: str) -> str:
    """What holds no object stands on one line, unless it is long and has no fixed fields."""
    parts = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    if not any(isinstance(part, dict) for part in parts):
        line = json.dumps(item)
        if len(line) <= 100 or not parts or any(isinstance(p, (list, tuple)) for p in parts):
            return line
    inner = indent + "  "
    if isinstance(item, dict):
        lines = [
            f"{inner}{json.dumps(key)}: {_laid_out(part, inner)}" for key, part in item.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + _laid_out(part, inner) for part in item) + f"\n{indent}]"
