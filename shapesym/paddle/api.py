"""Analysing a saved program."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from shapesym import Analysis, ConditionLike, Graph, InputError, Registry, Tensor
from shapesym.hosts import (
    CacheOperators,
    PathLike,
    Shapes,
    SizeNames,
    Values,
    expand_patterns,
    given_shape,
    infer,
    suggestion,
)
from shapesym.paddle.reader import read
from shapesym.paddle.rules import RULES

# A concat's operands are those of the list that it takes, and its axis is not an attribute.
_CACHE_OPERATORS = CacheOperators(
    concats={"builtin.combine": ""},
    keep_axes=("concat", "fetch", "assign", "cast", "scale", "share_data", "strided_slice"),
    move_axes=("reshape", "transpose", "squeeze", "unsqueeze", "slice", "gather", "stack"),
)


def analyze(
    path: PathLike,
    *,
    assume: Iterable[ConditionLike] = (),
    inputs: Shapes | None = None,
    registry: Registry | None = None,
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
    values: Values | None = None,
) -> Analysis:
    """Infer every value of the program in a `.json` file. Its weights are not read.

    `inputs` names the dims of inputs, such as `{"x": "batch,3,h,w"}`. Every other value is `%N`,
    after its id in the file. The rules of `registry` come before the built-in ones.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    `values` fixes the content of small inputs, as in `{"use_cache": True}`.
    """
    options = {"strict": strict, "may_be_empty": may_be_empty, "values": values}
    return analyze_graph(read(path), inputs, registry, assume=assume, **options)


def analyze_graph(
    graph: Graph, inputs: Shapes | None = None, registry: Registry | None = None, **options: Any
) -> Analysis:
    """`analyze` for a program that has been read, with the options of `hosts.infer`."""
    graph.cache_operators = _CACHE_OPERATORS
    _name_dims(graph, inputs or {})
    rules = RULES if registry is None else Registry(registry, RULES)
    return infer(graph, rules, **options)


def _name_dims(graph: Graph, shapes: Shapes) -> None:
    for name, given in expand_patterns(shapes, graph.inputs).items():
        if name not in graph.inputs:
            hint = suggestion(name, graph.inputs) or f"; it has {', '.join(graph.inputs) or 'none'}"
            raise InputError(f"the program has no input {name!r}{hint}")
        if not isinstance(old := graph.inputs[name], Tensor):
            raise InputError(f"the input {name!r} is not a tensor, so it cannot be given a shape")
        graph.inputs[name] = Tensor(given_shape(name, old.shape, given), old.dtype)
