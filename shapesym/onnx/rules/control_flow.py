"""Operators with subgraphs."""

from __future__ import annotations

from shapesym import (
    UNKNOWN,
    Dim,
    Facts,
    Region,
    Registry,
    Tensor,
    Value,
)
from shapesym.ops import array_unstack
from shapesym.rules import branch, loop, map_elements, scan

rules = Registry()

rules.add("If", branch)
rules.add("Loop", loop)
rules.add("Scan", scan, since=9)
rules.add("SequenceMap", map_elements)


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
    body.repeat(batch if lengths is None else UNKNOWN)
    return [
        Tensor(None if x.shape is None else (batch, *x.shape), x.dtype)
        if isinstance(x, Tensor)
        else x
        for x in results
    ]
