"""Operators with subgraphs."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, Expr, all_of, any_of, ge, select, symbols_in
from shapesym.engine import Region, Registry
from shapesym.engine.control_flow import branches, loops
from shapesym.facts import Facts
from shapesym.ops import concat_split
from shapesym.values import Tensor, Value
from shapesym.values.variants import constant_count

rules = Registry()

rules.add("If", branches.branch)
rules.add("Scan", loops.scan, since=9)
rules.add("SequenceMap", loops.map_elements)


@rules.rule("Loop")
def loop(
    facts: Facts,
    trips: Tensor | None = None,
    condition: Tensor | None = None,
    *initial: Value,
    body: Region,
) -> list[Value]:
    results = loops.loop(facts, trips, condition, *initial, body=body)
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
    unless_empty = any_of(ran, ~all_of(*[ge(size, 1) for size in symbols_in(trips)]))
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
    batches = [concat_split.unstacked(x, 0) for x in operands]
    batch: Dim = UNKNOWN
    for found in batches:
        batch = facts.require_equal(batch, found.size, "the batch sizes {} and {} differ")
    samples = [Tensor(found.shape_hint, found.dtype) for found in batches]
    results = loops.scan(facts, *samples, body=body, num_scan_inputs=num_scan_inputs)
    return [
        Tensor(None if x.shape is None else (batch, *x.shape), x.dtype)
        if isinstance(x, Tensor)
        else x
        for x in results
    ]
