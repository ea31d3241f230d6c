"""What holds of an analysis's symbols in every run."""

from __future__ import annotations

from contextlib import suppress

from shapesym.dims import Unknown, ge, le, maximum
from shapesym.dims.traversal import is_total
from shapesym.engine import Result
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts


def facts_of(result: Result) -> Facts:
    """The assumptions, the requirements, and the bounds of the fresh sizes."""
    facts = Facts()
    for statement in (*result.assumptions, *result.requirements):
        facts.learn(statement.condition)
    for symbol, source in result.fresh_symbols.items():
        low, high = (
            None if isinstance(bound, Unknown) or not is_total(bound) else bound
            for bound in (source.low, source.high)
        )
        if symbol.is_size:
            with suppress(LimitError, ShapeError):
                facts.learn(ge(symbol, 0 if low is None else low))
                if high is not None:
                    # A loop's counter is below the trip count, which may yet be 0: the bounds
                    # must leave the symbol a value, or they would say something of other sizes.
                    facts.learn(le(symbol, maximum(high, 0, 0 if low is None else low)))
    return facts
