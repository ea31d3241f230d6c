"""Analysing a graph again, to see what further assumptions make of it."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.dims import Condition
from shapesym.engine import Result, infer
from shapesym.errors import InputError, LimitError, ShapeError


def reanalysed(result: Result, assumptions: Iterable[Condition]) -> Result | None:
    """None if the rules are not at hand, as for a loaded dump, or the graph then cannot run."""
    if result.registry is None:
        return None
    given = [statement.condition for statement in result.assumptions if not statement.origins]
    try:
        trial = infer(result.top.graph, result.registry, [*given, *assumptions])
    except (InputError, LimitError, ShapeError):
        return None
    return trial if len(trial.errors) <= len(result.errors) else None
