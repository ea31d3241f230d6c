"""Products of matrices and tensors."""

from __future__ import annotations

import re
from collections import Counter

from shapesym.dims import UNKNOWN, Dim
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import ranked, shared_dtype
from shapesym.ops.pointwise import broadcast_onto
from shapesym.values import Shape, Tensor, broadcast_shapes

_INNER = "the inner sizes {} and {} differ"
_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_EQUATION = rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?"


def matmul(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, as in NumPy: leading axes broadcast, and a vector loses its axis."""
    dtype = shared_dtype(a, b)
    left, right = a.shape, b.shape
    if left == () or right == ():
        raise ShapeError("a scalar has no matrix product")
    if left is None or right is None:
        return Tensor(None, dtype)
    facts.require_equal(left[-1], right[-2:][0], _INNER)
    if len(right) <= 2:
        return Tensor((*left[:-1], *right[1:]), dtype)
    batch = broadcast_shapes(facts, left[:-2], right[:-2]) or ()
    return Tensor((*batch, *left[-2:-1], right[-1]), dtype)


def gemm(
    facts: Facts,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Tensor:
    """`a @ b + bias` for a matrix `b`. A transpose swaps the last two axes, if there are two."""
    matrix = Tensor(ranked(b, 2, "the second operand")[:: -1 if transpose_b else 1], b.dtype)
    if transpose_a and a.shape:
        a = Tensor((*a.shape[:-2], *a.shape[-2:][::-1]), a.dtype)
    return broadcast_onto(facts, matmul(facts, a, matrix), bias)


def determinant(facts: Facts, x: Tensor) -> Tensor:
    """One number for each square matrix on the last two axes."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    if len(x.shape) < 2:
        raise ShapeError(f"rank {len(x.shape)} holds no matrix")
    facts.require_equal(x.shape[-2], x.shape[-1], "a matrix of {} by {} is not square")
    return Tensor(x.shape[:-2], x.dtype)


def einsum(facts: Facts, equation: str, *tensors: Tensor) -> Tensor:
    """NumPy's `einsum`. A label broadcasts between operands, but not within one."""
    terms, output = _parse(equation)
    if len(terms) != len(tensors):
        raise ShapeError(f"{equation!r} names {len(terms)} operands, but there are {len(tensors)}")
    sizes: dict[str, Dim] = {}
    batch: Shape | None = ()
    for term, tensor in zip(terms, tensors, strict=True):
        labelled, rest = _label(facts, term, tensor)
        batch = broadcast_shapes(facts, batch, rest)
        for label, size in labelled.items():
            sizes[label] = facts.broadcast(sizes.get(label, 1), size)
    before, dots, after = output.partition("...")
    middle = batch if dots else ()
    if middle is None:
        return Tensor(None, shared_dtype(*tensors))
    shape = (*[sizes[label] for label in before], *middle, *[sizes[label] for label in after])
    return Tensor(shape, shared_dtype(*tensors))


def _parse(equation: str) -> tuple[list[str], str]:
    """The term of each operand, and that of the result."""
    if not (match := re.fullmatch(_EQUATION, "".join(equation.split()))):
        raise InputError(f"{equation!r} is no einsum equation")
    inputs, output = match.groups()
    uses = Counter(filter(str.isalpha, inputs))
    if output is None:
        output = "..." + "".join(sorted(label for label in uses if uses[label] == 1))
    for label in filter(str.isalpha, output):
        if label not in uses or output.count(label) > 1:
            raise InputError(f"the result of {equation!r} cannot have the label {label!r} there")
    return inputs.split(","), output


def _label(facts: Facts, term: str, x: Tensor) -> tuple[dict[str, Dim], Shape | None]:
    """The size of each label of a term, and the axes that its ellipsis stands for."""
    before, dots, after = term.partition("...")
    if x.shape is None:
        return dict.fromkeys(before + after, UNKNOWN), None if dots else ()
    start, end = len(before), len(x.shape) - len(after)
    if end < start or (end > start and not dots):
        raise ShapeError(f"the term {term!r} does not fit rank {len(x.shape)}")
    sizes: dict[str, Dim] = {}
    for label, size in zip(before + after, x.shape[:start] + x.shape[end:], strict=True):
        reason = f"the label {label!r} has the sizes {{}} and {{}}"
        sizes[label] = facts.require_equal(sizes.get(label, UNKNOWN), size, reason)
    return sizes, x.shape[start:end]
