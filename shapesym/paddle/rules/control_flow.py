"""`if`, `while`, assertions and tensor arrays."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Facts, InputError, Region, Symbol, Tensor, Value, ge, ops
from shapesym.paddle.rules.common import table
from shapesym.rules import Trip, branch, iterate, scalar, truth_of

rules = table({
    "if": branch,
    "create_array": lambda facts, *, dtype: ops.array_new(facts, dtype, dynamic_size=True),
    "array_length": lambda facts, array: ops.reshape(facts, ops.array_size(facts, array), [1]),
    "array_read": ops.array_at,
    "array_write": lambda facts, array, x, index: ops.array_write(facts, array, index, x),
    "array_pop": ops.array_pop,
    "slice_array": lambda facts, array, start, end: ops.array_slice(facts, array, start, end),
    "slice_array_dense": ops.array_at,
})  # fmt: skip


@rules.rule("while")
def while_loop(facts: Facts, condition: Tensor, *initial: Value, body: Region) -> list[Value]:
    """The body takes the carried values, and yields the next condition before the next of them."""
    if len(body.graph.outputs) != len(initial) + 1:
        raise InputError(
            f"the body yields {len(body.graph.outputs)} values, not {len(initial) + 1}"
        )

    def step(trip: Symbol, carried: Sequence[Value]) -> Trip:
        goes_on, *results = body.run(*carried)
        return Trip(truth_of(goes_on), results, ())

    return iterate(facts, body, step, initial, UNKNOWN, truth_of(condition)).carried


@rules.rule("assert")
def assertion(facts: Facts, condition: Tensor, *shown: Value) -> list[Value]:
    facts.require(truth_of(condition), "the assertion fails")
    return []


@rules.rule("array_to_tensor")
def array_to_tensor(facts: Facts, array: Value, *, axis: int, use_stack: bool) -> list[Tensor]:
    """The elements stacked or concatenated, and the size of each."""
    count = scalar(ops.array_size(facts, array))
    facts.require(ge(count, 1), "the array is empty")
    joined = (ops.array_stack if use_stack else ops.array_concat)(facts, array, axis)
    return [joined, Tensor([count], "int32")]
