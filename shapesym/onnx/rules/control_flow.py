"""Operators with subgraphs."""

from __future__ import annotations

from shapesym import (
    UNKNOWN,
    Dim,
    Expr,
    Facts,
    Region,
    Registry,
    Tensor,
    Value,
    all_of,
    any_of,
    free_symbols,
    ge,
    select,
)
from shapesym.ops import array_unstack
from shapesym.rules import branch, constant_count, loop as loop_rule, map_elements, scan

rules = Registry()

rules.add("If", branch)
rules.add("Scan", scan, since=9)
rules.add("SequenceMap", map_elements)


@rules.rule("Loop")
def loop(
    facts: Facts,
    trips: Tensor | None = None,
    condition: Tensor | None = None,
    *initial: Value,
    body: Region,
) -> list[Value]:
    results = loop_rule(facts, trips, condition, *initial, body=body)
    declared = [body.graph.declared.get(name, UNKNOWN) for name in body.graph.outputs[1:]]
    for index in range(len(initial), len(results)):
        results[index] = _also_without_trips(facts, results[index], declared[index])
    return results


def _also_without_trips(facts: Facts, stack: Value, declared: Value) -> Value:
    """A scan output, whose shape after zero trips the specification leaves open.

    onnxruntime takes it from the type of the body's result, with 0 for each size that is no number.
    """
    if not isinstance(stack, Tensor) or stack.shape is None or len(stack.shape) == 1:
        return stack
    trips, *each = stack.shape
    ran = ge(trips, 1)
    if isinstance(declared, Tensor) and constant_count(declared.shape) is not None:
        return stack
    unless_empty = any_of(ran, ~all_of(*[ge(size, 1) for size in free_symbols(trips)]))
    if facts.proves(ran) or (facts.proves(unless_empty) and facts.try_assume(ran)):
        return stack
    each = [select(ran, size, 0) if isinstance(size, Expr) else size for size in each]
    return Tensor([trips, *each], stack.dtype)


@rules.rule("Scan")
def batched_scan(
    facts: Facts,
    lengths: Tensor | None = None,
    *operands: Tensor,
    body: Region,
    num_scan_inputs: int,
) -> list[Value]:
    """Before opset 9, every operand and result has a batch axis in front."""
    batches = [array_unstack(facts, x) for x in operands]
    batch: Dim = UNKNOWN
    for found in batches:
        batch = facts.require_equal(batch, found.size, "the batch sizes {} and {} differ")
    samples = [Tensor(found.shape_hint, found.dtype) for found in batches]
    results = scan(facts, *samples, body=body, num_scan_inputs=num_scan_inputs)
    return [
        Tensor(None if x.shape is None else (batch, *x.shape), x.dtype)
        if isinstance(x, Tensor)
        else x
        for x in results
    ]
