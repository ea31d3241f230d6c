"""Rules written as one line, such as `"... n k, ... k m -> ... n m"`."""

from __future__ import annotations

import re
from functools import reduce
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN, Dim, Symbol, dim, ge, symbols_in
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.text import split_outside_brackets
from shapesym.values import Shape, Tensor, broadcast_shapes, substitute
from shapesym.values.comparisons import Pair, unify

_TYPED = re.compile(r"(\w+)\[(.*)\]", re.DOTALL)
_OPERATOR = re.compile(r"\s*(\*\*|//|[-+*%])\s*")


class _Pattern(NamedTuple):
    dtype: str | None
    before: Shape
    after: Shape | None  # the dims after `...`, if there is one


class Signature:
    """A rule from the shapes of the operands, `->`, and those of the results.

    Commas part tensors and spaces part dims. A dim is a formula, or `?` for any size. `...` stands
    for any axes, which broadcast among the operands. A name that no operand binds is an integer
    attribute. `int64[n k]` gives a dtype; a result without one has that of the first operand.
    """

    def __init__(self, text: str) -> None:
        operands, arrow, results = text.partition("->")
        if not arrow:
            raise InputError(f"the signature {text!r} has no `->`")
        self._text = text
        self._operands = [_pattern(part) for part in split_outside_brackets(operands)]
        self._results = [_pattern(part) for part in split_outside_brackets(results)]
        if all(p.after is None for p in self._operands) and any(
            p.after is not None for p in self._results
        ):
            raise InputError(f"the signature {text!r} has `...` in a result but in no operand")

    def __call__(self, facts: Facts, *tensors: Tensor, **attributes: Any) -> list[Tensor]:
        if len(tensors) != len(self._operands) or None in tensors:
            raise InputError(f"the signature {self._text!r} takes {len(self._operands)} operands")
        pairs: list[Pair] = []
        spans = [self._take(*both, pairs) for both in zip(self._operands, tensors, strict=True)]
        span = reduce(lambda a, b: broadcast_shapes(facts, a, b), spans)
        bare = {declared for declared, _ in pairs}
        for name in _names(self._results + self._operands) - bare:
            if attributes.get(name.name) is not None:
                pairs.append((name, dim(attributes[name.name])))
        declared = frozenset().union(*[symbols_in(size) for size, _ in pairs])
        if missing := _names(self._results) - declared:
            raise InputError(f"no operand or attribute gives {min(map(str, missing))!r} a size")
        bindings, needed = unify(facts, pairs, declared)
        for truth, pair in needed:
            facts.require(truth, "the signature needs {} where an operand has {}", *pair)
        return [_fill(facts, p, span, bindings, tensors[0].dtype) for p in self._results]

    def _take(self, pattern: _Pattern, tensor: Tensor, pairs: list[Pair]) -> Shape | None:
        """Pair a tensor's dims with a pattern's, and return those that `...` stands for."""
        if pattern.dtype not in (None, tensor.dtype) and tensor.dtype is not None:
            raise ShapeError(f"the dtype is {tensor.dtype}, not {pattern.dtype}")
        named = pattern.before + (pattern.after or ())
        shape = (UNKNOWN,) * len(named) if tensor.shape is None else tensor.shape
        if len(shape) < len(named) or (pattern.after is None and len(shape) > len(named)):
            raise ShapeError(f"the rank {len(shape)} does not fit the signature {self._text!r}")
        start, end = len(pattern.before), len(shape) - len(pattern.after or ())
        pairs += zip(named, shape[:start] + shape[end:], strict=True)
        return None if tensor.shape is None and pattern.after is not None else shape[start:end]


def _fill(
    facts: Facts,
    pattern: _Pattern,
    span: Shape | None,
    bindings: dict[Symbol, Dim],
    dtype: str | None,
) -> Tensor:
    sizes = [substitute(size, bindings) for size in pattern.before + (pattern.after or ())]
    for size in sizes:
        facts.require(ge(size, 0), "a size cannot be negative, but one is {}", size)
    if pattern.after is not None:
        if span is None:
            return Tensor(None, pattern.dtype or dtype)
        sizes[len(pattern.before) : len(pattern.before)] = span
    return Tensor(sizes, pattern.dtype or dtype)


def _names(patterns: list[_Pattern]) -> frozenset[Symbol]:
    sizes = [size for pattern in patterns for size in pattern.before + (pattern.after or ())]
    return frozenset().union(*map(symbols_in, sizes))


def _pattern(text: str) -> _Pattern:
    typed = _TYPED.fullmatch(text)
    dtype, axes = typed.groups() if typed else (None, text)
    words = list(filter(None, split_outside_brackets(_OPERATOR.sub(r"\1", axes), " ,\n")))
    if words.count("...") > 1:
        raise InputError(f"{text!r} has more than one `...`")
    if "..." not in words:
        return _Pattern(dtype, tuple(map(dim, words)), None)
    cut = words.index("...")
    return _Pattern(dtype, tuple(map(dim, words[:cut])), tuple(map(dim, words[cut + 1 :])))
