"""The shapes that a user gives to a graph's inputs, in any host."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from shapesym.dims import UNKNOWN, Dim, DimLike, dim
from shapesym.errors import InputError
from shapesym.values import Shape

Given: TypeAlias = "str | Iterable[DimLike | None]"
Shapes: TypeAlias = Mapping[str, Given]


def given_shape(given: Given, names: Mapping[str, Dim] | None = None) -> Shape:
    """A shape from dims, or from a text such as `batch,3,max(h, 8)`. None and -1 are unknown.

    `names` has the texts that the host's file uses for dims, which need no backticks.
    """
    sizes = _split(given) if isinstance(given, str) else given
    return tuple(_size(size, names or {}) for size in sizes)


def _size(given: DimLike | None, names: Mapping[str, Dim]) -> Dim:
    if isinstance(given, str) and given in names and not given.isdecimal():
        return names[given]
    size = UNKNOWN if given is None else dim(given)
    if isinstance(size, int) and size < -1:
        raise InputError(f"a size cannot be {size}")
    return UNKNOWN if size == -1 else size


def _split(text: str) -> list[str]:
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].strip()
    parts, depth = [""], 0
    for token in re.findall(r"`[^`]*`|.", text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts] if text else []
