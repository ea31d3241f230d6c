"""Whether to suggest taking the initializers that are also inputs as constants."""

from __future__ import annotations

from dataclasses import replace

from shapesym.engine import Result, infer
from shapesym.values import Tensor, Value, free_symbols


def freezing_helps(result: Result) -> bool:
    """Whether more shapes would follow from the other inputs' alone."""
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
