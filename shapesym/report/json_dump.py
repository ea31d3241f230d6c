"""An analysis as JSON, and loading what any release wrote. docs/dumps.md describes the format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from shapesym.dims import UNKNOWN, Formula, Symbol, Unknown, dim, floats
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import formula, known_condition
from shapesym.engine import Graph, GraphResult, Node, Result
from shapesym.engine.graph import Operand, Scheduler
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Source, Statement
from shapesym.report.provenance import regions_of
from shapesym.values import Tensor, Value
from shapesym.values.parsing import value

FORMAT = "shapesym"
VERSION = 2  # raise it whenever an older release would misread a dump

T = TypeVar("T")

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "an integer"}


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
                **({"from_float": str(source.from_float)} if source.from_float else {}),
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


def from_json(text: str | bytes) -> Result:
    """Raises InputError for a string that is not a dump, is damaged, or has a newer version."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the dump is not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'this is not a dump of an analysis: it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"the dump has format version {version}, and this shapesym reads up to {VERSION}:"
            " upgrade shapesym"
        )
    try:
        if _field(document, "version", int) < 1:
            raise InputError(f"there is no format version {version}")
        return _Reader().result(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the dump is damaged: {error}") from None


def _checked(item: Any, kind: type[T], what: str) -> T:
    if type(item) is not kind:
        raise InputError(f"{what} must be {_KINDS[kind]}, not {json.dumps(item)[:40]}")
    return item


def _field(entry: dict[str, Any], key: str, kind: type[T]) -> T:
    if key not in entry:
        raise InputError(f"{key!r} is missing")
    return _checked(entry[key], kind, repr(key))


def _optional(entry: dict[str, Any], key: str, kind: type[T]) -> T | None:
    return None if entry.get(key) is None else _field(entry, key, kind)


def _list(entry: dict[str, Any], key: str, kind: type[T]) -> list[T]:
    return [_checked(item, kind, f"an item of {key!r}") for item in _field(entry, key, list)]


def _table(entry: dict[str, Any], key: str, kind: type[T]) -> dict[str, T]:
    items = _field(entry, key, dict).items()
    return {name: _checked(item, kind, f"{name!r} in {key!r}") for name, item in items}


def _formula(item: Any) -> Any:
    if item is None or type(item) is int:
        return UNKNOWN if item is None else item
    return formula(_checked(item, str, "a dim"))


def _symbol(text: str) -> Symbol:
    if not isinstance(found := dim(text), Symbol):
        raise InputError(f"{text!r} is not a symbol")
    return found


def _operand(item: Any) -> Operand:
    return tuple(map(_operand, item)) if type(item) is list else _checked(item, str, "an operand")


def _statement(entry: dict[str, Any]) -> Statement:
    condition = known_condition(_field(entry, "condition", str))
    return Statement(condition, tuple(_list(entry, "origins", str)))


def _fresh_symbol(entry: dict[str, Any]) -> tuple[Symbol, Source]:
    definition, low, high = (dim(_formula(entry.get(key))) for key in ("definition", "low", "high"))
    known = None if isinstance(definition, Unknown) else definition
    number = None if (text := _optional(entry, "from_float", str)) is None else floats.parse(text)
    if number is not None and not isinstance(number, floats.Float):
        raise InputError(f"{text!r} is not a float that depends on a symbol")
    source = Source(_field(entry, "origin", str), known, low, high, number)
    return _symbol(_field(entry, "symbol", str)), source


class _Reader:
    def __init__(self) -> None:
        self._nodes: dict[int | None, Node] = {}
        self._value = cache(value)

    def result(self, document: dict[str, Any]) -> Result:
        top = self._graph(_field(document, "graph", dict), is_top=True)
        if Scheduler().whole(top.graph) != top.nodes:
            raise InputError("the nodes are not in running order")
        inputs = self._values(document, "inputs")
        if list(inputs) != list(top.graph.inputs):
            raise InputError("the inputs are not those of the graph")
        return Result(
            top=top,
            inputs=inputs,
            requirements=tuple(map(_statement, _list(document, "requirements", dict))),
            assumptions=tuple(map(_statement, _list(document, "assumptions", dict))),
            fresh_symbols=dict(map(_fresh_symbol, _list(document, "fresh_symbols", dict))),
            errors=list(map(self._error, _list(document, "errors", dict))),
            warnings=_list(document, "warnings", str),
            missing_rules=_table(document, "missing_rules", int),
            trusted=_list(document, "trusted", str),
        )

    def _values(self, entry: dict[str, Any], key: str) -> dict[str, Value]:
        found = _table(entry, key, dict).items()
        return {name: self._value(_field(item, "text", str)) for name, item in found}

    def _texts(self, entry: dict[str, Any], key: str) -> dict[str, Value]:
        return {name: self._value(text) for name, text in _table(entry, key, str).items()}

    def _graph(self, entry: dict[str, Any], is_top: bool = False) -> GraphResult:
        graph = Graph(
            inputs=self._texts(entry, "inputs"),
            defaults=self._texts(entry, "defaults") if "defaults" in entry else {},
            constants=self._texts(entry, "constants"),
            outputs=_list(entry, "outputs", str),
            name=_field(entry, "name", str),
            unnamed=set(map(_symbol, _list(entry, "unnamed", str))),
        )
        found = GraphResult(graph, graph.nodes, self._values(entry, "values"))
        for item in _list(entry, "nodes", dict):
            described = _table(item, "regions", dict) if "regions" in item else {}
            regions = {name: self._graph(region) for name, region in described.items()}
            graph.nodes.append(node := self._node(item, regions))
            if regions:
                found.regions[node] = regions
        if not is_top and not found.values:  # a region that never runs
            return found
        made = (name for node in graph.nodes for name in node.outputs if name)
        for name in (*graph.inputs, *graph.constants, *made):
            if name not in found.values:
                raise InputError(f"the value of {name!r} is missing")
        return found

    def _node(self, entry: dict[str, Any], regions: dict[str, GraphResult]) -> Node:
        node = self._nodes[_field(entry, "id", int)] = Node(
            _field(entry, "op", str),
            tuple(map(_operand, _field(entry, "inputs", list))),
            tuple(_list(entry, "outputs", str)),
            name=_field(entry, "name", str),
            version=_field(entry, "version", int),
            regions={name: region.graph for name, region in regions.items()},
        )
        return node

    def _error(self, entry: dict[str, Any]) -> ShapeError:
        clash = tuple(map(_formula, _field(entry, "clash", list)))
        error = ShapeError(_field(entry, "reason", str), clash)
        node = self._nodes.get(_optional(entry, "node_id", int))
        error.node = node or _optional(entry, "node", str)
        error.operands = tuple(map(self._value, _list(entry, "operands", str)))
        return error
