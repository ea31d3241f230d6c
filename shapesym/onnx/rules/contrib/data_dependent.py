"""onnxruntime's operators whose result has a size that only a run can tell."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, all_of, ge

rules = Registry()


@rules.rule("com.microsoft.Tokenizer", deterministic=True)
def tokenizer(facts: Facts, x: Tensor) -> Tensor:
    """The tokens of each string on a new last axis, which an empty input does not get."""
    if x.shape is not None and 0 in x.shape:
        return Tensor((*x.shape[:-1], 0), "string")
    if x.shape is None or not facts.try_assume(all_of(*[ge(size, 1) for size in x.shape])):
        return Tensor(None, "string")
    return Tensor((*x.shape, facts.fresh()), "string")
