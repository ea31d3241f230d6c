"""Taking out of a result the symbols for unknown content that no size came to depend on."""

from __future__ import annotations

from collections.abc import Iterator, Set

from shapesym.dims import Symbol, symbols_in
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.table import ValueTable
from shapesym.values import Value, clear_data, free_symbols
from shapesym.values.passes import forget


def prune(result: Result, contents: Set[Symbol], table: ValueTable) -> None:
    """Forget each of `contents` that is in no shape, no requirement and no bound of a size."""
    graphs = list(_graphs(result.top))
    distinct = {id(value): value for found in graphs for value in found.values.values()}
    touched = {key: v for key, v in distinct.items() if table.mentions(v, contents)}
    notes = [statement.condition for statement in result.requirements]
    sources = result.fresh_symbols.values()
    bounds = [part for source in sources for part in (source.definition, source.low, source.high)]
    idle = set(contents).difference(
        *map(symbols_in, (*notes, *bounds)), *map(_in_shapes, touched.values())
    )
    pruned = {key: forget(value, idle.__contains__) for key, value in touched.items()}
    for found in graphs if touched else ():
        found.values = {name: pruned.get(id(value), value) for name, value in found.values.items()}
    result.fresh_symbols = {
        s: origin for s, origin in result.fresh_symbols.items() if s not in idle
    }


def pruned_alone(value: Value, contents: Set[Symbol]) -> Value:
    """One value without those of `contents` that are not in its own shapes."""
    idle = (free_symbols(value) & contents) - _in_shapes(value)
    return forget(value, idle.__contains__) if idle else value


def _in_shapes(value: Value) -> frozenset[Symbol]:
    return free_symbols(clear_data(value))


def _graphs(found: GraphResult) -> Iterator[GraphResult]:
    yield found
    for regions in found.regions.values():
        for region in regions.values():
            yield from _graphs(region)
