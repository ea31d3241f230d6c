"""A declared value is trusted only where what it takes for granted can be assumed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from shapesym.dims import UNKNOWN, Symbol, Truth, all_of
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import integers
from shapesym.values import Tensor, TensorList, Value, clear_data, free_symbols, same_shape


def under_premises(
    facts: Facts,
    premises: Mapping[Symbol | None, Truth],
    operands: Sequence[tuple[Value, Value]],
    results: list[Value],
) -> list[Value]:
    """A node's declared results, or only their dtypes. Each operand comes inferred and declared.

    The premises of the sizes in these values are enough if they make each operand what it was
    declared to be. Otherwise all are needed: `x[:10]` is declared as `[10]` and inferred as `[5]`
    under `n == 5`, and neither mentions the `n` that the results rest on.
    """
    values = [*results, *(value for pair in operands for value in pair)]
    sizes = {None, *(size for value in values for size in _sizes(value))}
    needed = _conjoined(premise for size, premise in premises.items() if size in sizes)
    if needed is not UNKNOWN and not _are_as_declared(facts, needed, operands):
        needed = _conjoined(premises.values())
    return results if facts.try_assume(needed) else list(map(_only_dtypes, results))


def _conjoined(premises: Iterable[Truth]) -> Truth:
    distinct = dict.fromkeys(premises)
    return UNKNOWN if UNKNOWN in distinct else all_of(*distinct)


def _sizes(value: Value) -> frozenset[Symbol]:
    """The symbols in a shape, or in a scalar."""
    is_scalar = isinstance(value, Tensor) and value.shape == ()
    return free_symbols(value if is_scalar else clear_data(value))


def _are_as_declared(facts: Facts, given: Truth, operands: Iterable[tuple[Value, Value]]) -> bool:
    def agree(inferred: Value, declared: Value) -> bool:
        if isinstance(declared, Tensor) and declared.data and declared.dtype == "int64":
            found = integers(inferred) if isinstance(inferred, Tensor) else None
            return found is not None and all(map(facts.equal, found, integers(declared) or ()))
        return same_shape(inferred, declared, facts) is True

    with suppress(ShapeError), facts.scope(given):
        return all(agree(*pair) for pair in operands)
    return False


def _only_dtypes(value: Value) -> Value:
    if isinstance(value, TensorList):
        return TensorList(Tensor(None, item.dtype) for item in value.items)
    return Tensor(None, value.dtype) if isinstance(value, Tensor) else value
