"""The dialects cf, func and scf."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Facts, InputError, Region, Registry, Symbol, Tensor, Value, ge
from shapesym.rules import TRUE, Trip, branch, iterate, scalar, step_count, truth_of

rules = Registry()
rules.add("scf.if", branch)


@rules.rule("cf.assert")
def check(facts: Facts, test: Tensor, *, msg: str = "") -> list[Value]:
    facts.require(
        truth_of(test), f"the assertion fails: {msg}".replace("{", "{{").replace("}", "}}")
    )
    return []


@rules.rule("scf.forall")
def parallel_loop(facts: Facts, *operands: Tensor, output_count: int) -> list[Tensor]:
    """The threads only write into the `shared_outs`, which are the last operands."""
    return [x.like(x.dtype) for x in operands[len(operands) - output_count :]]


@rules.rule("func.call")
def call(facts: Facts, *operands: Value, body: Region) -> list[Value]:
    return body.run(*operands)


@rules.rule("scf.for")
def counted_loop(
    facts: Facts,
    lower: Tensor,
    upper: Tensor,
    step: Tensor,
    *initial: Value,
    body: Region,
    unsignedCmp: object = None,
) -> list[Value]:
    if len(body.graph.outputs) != len(initial):
        raise InputError(f"the body yields {len(body.graph.outputs)} values, not {len(initial)}")
    first, end, stride = map(scalar, (lower, upper, step))
    if unsignedCmp is not None:  # then a negative number stands for a great one
        first, end, stride = (
            n if facts.proves(ge(n, 0)) else UNKNOWN for n in (first, end, stride)
        )
    facts.require(ge(stride, 1), "the step must be positive, but is {}", stride)
    trips = step_count(facts, end - first, stride)

    def take(trip: Symbol, carried: Sequence[Value]) -> Trip:
        return Trip(TRUE, body.run(Tensor((), lower.dtype, [first + trip * stride]), *carried), ())

    return iterate(facts, body, take, initial, facts.fresh() if trips is UNKNOWN else trips).carried
