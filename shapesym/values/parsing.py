"""Values from their short text form."""

from __future__ import annotations

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from shapesym.dims import TRUE, UNKNOWN, Known, Symbol, Unknown, dim, floats
from shapesym.dims.floats import SIGNIFICAND_BITS, nearest_float
from shapesym.dims.parsing import formula, known_condition
from shapesym.errors import InputError, LimitError
from shapesym.text import suggestion
from shapesym.values.cases import of_cases
from shapesym.values.elements import Element, Ratio, element
from shapesym.values.variants import (
    Null,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    is_map,
)

_PUNCTUATION = re.compile(r"`[^`]*`|[][(),]|\.\.+")
_BRANCHING = re.compile(r"`[^`]*`|[][()]|\s(if|else)\s")
_DEPTHS = {"(": 1, "[": 1, ")": -1, "]": -1}
_CLOSERS = {"(": ")", "[": "]"}
_FLOAT = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_FRACTION = re.compile(r"(-?\d+) */ *([1-9]\d*)")
_KEYWORD = re.compile(r"(\w+) *=(?!=)(.*)", re.DOTALL)
_MAX_NESTING = 4  # optional(list(optional(tensor)))


def value(text: str) -> Value:
    """The value that prints as this text, such as `float32[n, 4]` or `int64[2] = [n, 4]`."""
    if not isinstance(text, str):
        raise TypeError(f"expected the text of a value, not {type(text).__name__} {text!r}")
    try:
        return _value(text.strip(), _MAX_NESTING)
    except LimitError:
        raise
    except ValueError as error:
        shown = text if len(text) <= 80 else text[:77] + "..."
        raise InputError(f"cannot read the value {shown!r}: {error}") from None


class _Group(NamedTuple):
    """The text `head[item, item]rest`, or the same with round brackets."""

    head: str
    opener: str
    items: list[str]
    rest: str


def _first_group(text: str, separator: str = ",") -> _Group:
    closers: list[str] = []
    items: list[str] = []
    opened = start = 0
    for match in _PUNCTUATION.finditer(text):
        mark = match[0]
        if mark in _CLOSERS:
            if not closers:
                opened, start = match.span()
            closers.append(_CLOSERS[mark])
        elif mark in ")]" and (not closers or closers.pop() != mark):
            raise InputError(f"`{mark}` closes nothing")
        elif (mark in ")]" and not closers) or (mark == separator and len(closers) == 1):
            items.append(text[start : match.start()].strip())
            start = match.end()
            if not closers:
                items = [] if items == [""] else items
                return _Group(text[:opened].strip(), text[opened], items, text[start:].strip())
    raise InputError(f"`{closers[-1]}` is missing" if closers else "expected dtype[dims]")


def _value(text: str, depth: int) -> Value:
    if text in ("?", "null"):
        return UNKNOWN if text == "?" else Null()
    if is_map(text):
        return Tensor((), text)
    if " else " in text and len(parts := _outside_brackets(text)) > 1:
        return _guarded(parts)
    group = _first_group(text)
    if group.opener == "[":
        return _tensor(group)
    if group.rest or depth == 1:
        raise InputError(f"unexpected {group.rest or group.head!r}")
    if group.head == "array":
        return _array(group.items)
    if group.head not in ("list", "optional"):
        hint = suggestion(group.head, ("array", "list", "optional"))
        raise InputError(f"there is no {group.head}(...){hint}")
    items = [_value(item, depth - 1) for item in group.items]
    if group.head == "list":
        tensors = [item for item in items if isinstance(item, Tensor)]
        if len(tensors) < len(items):
            raise InputError("a list holds only tensors")
        return TensorList(tensors)
    if len(items) != 1 or isinstance(items[0], (Null, Unknown)):
        raise InputError("optional(...) takes one tensor, list or array")
    return replace(items[0], optional=True)


def _outside_brackets(text: str) -> list[str]:
    """The pieces of a string, with each outermost `if` and `else` as one."""
    parts, depth, start = [], 0, 0
    for match in _BRANCHING.finditer(text):
        depth += _DEPTHS.get(match[0], 0)
        if match[1] and not depth:
            parts += [text[start : match.start()].strip(), match[1]]
            start = match.end()
    return [*parts, text[start:].strip()]


def _guarded(parts: list[str]) -> Tensor:
    if parts[1::2] != ["if", "else"] * (len(parts) // 4):
        raise InputError("expected `tensor if condition else tensor`")
    tensors = [_tensor(_first_group(text)) for text in parts[::4]]
    if len({tensor.dtype for tensor in tensors}) > 1:
        raise InputError("the cases of a tensor have one dtype")
    return of_cases(zip([*map(known_condition, parts[2::4]), TRUE], tensors, strict=True))


def _tensor(group: _Group) -> Tensor:
    dtype, shape_name = _dtype(group.head), _vector_name(group.items)
    shape = None if group.items == ["..."] or shape_name is not None else _dims(group.items)
    fields: dict[str, Any] = {}
    rest = group.rest
    while rest:
        if not re.match(r"(=|in|count|step|columns)\s*\[", rest):
            raise InputError(f"expected `= [data]` or `in [least .. greatest]`, not {rest!r}")
        sign, _, items, rest = _first_group(rest, ".." if rest.startswith("in") else ",")
        if sign == "in":
            if len(items) != 2:
                raise InputError("expected `in [least .. greatest]`")
            _set_once(fields, "extremes", _dims(items))
        elif sign == "count":
            _set_once(fields, "true_count", *_dims([",".join(items)]))
        elif sign == "step":
            (step,) = _dims([",".join(items)])
            if not isinstance(step, int):
                raise InputError(f"a step is a number, not {step}")
            _set_once(fields, "step", step)
        elif sign == "columns":
            _set_once(fields, "columns", _dims(items))
        elif (name := _vector_name(items)) is not None:
            _set_once(fields, "data_name", name)
        else:
            _set_once(fields, "data", [_element(item, dtype) for item in items])
    return Tensor(shape, dtype, shape_name=shape_name, **fields)


def _array(items: list[str]) -> RankedTensorArray:
    hint = _value(items[0], 1) if items else None
    if not isinstance(hint, Tensor) or hint != Tensor(hint.shape, hint.dtype):
        raise InputError("array(...) starts with the dtype and the dims of its elements")
    fields = _options(items[1:], keywords=("size", "totals"), flags=("dynamic_size", "blank"))
    if "totals" in fields:
        head, _, totals, rest = _first_group(fields["totals"])
        if head or rest or len(totals) != hint.rank:
            raise InputError("totals=[...] has one dim for each axis")
        fields["totals"] = totals
    return RankedTensorArray(hint.shape, hint.dtype, **fields)


def _options(items: list[str], keywords: tuple[str, ...], flags: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items:
        if (match := _KEYWORD.fullmatch(item)) and match[1] in keywords:
            _set_once(found, match[1], match[2])
        elif item in flags:
            _set_once(found, item, True)
        else:
            choices = [*(f"{keyword}=" for keyword in keywords), *flags]
            raise InputError(f"expected one of {', '.join(choices)}, not {item!r}")
    return found


def _set_once(fields: dict[str, Any], name: str, setting: object) -> None:
    if name in fields:
        raise InputError(f"{name} is given twice")
    fields[name] = setting


def _dtype(text: str) -> str | None:
    if text == "?" or text == "``":
        return None if text == "?" else ""
    if not re.fullmatch(r"[A-Za-z_]\w*|`[^`]+`", text):
        raise InputError(f"expected a dtype or `?` before the dims, not {text!r}")
    return _symbol(text).name if text.startswith("`") else text


def _symbol(text: str) -> Symbol:
    if not isinstance(found := dim(text), Symbol):
        raise InputError(f"expected a name, not {text!r}")
    return found


def _vector_name(items: list[str]) -> Symbol | None:
    return _symbol(items[0][1:]) if len(items) == 1 and items[0].startswith("*") else None


def _dims(items: list[str]) -> Shape:
    return tuple(map(dim, items))


def _element(text: str, dtype: str | None) -> Element:
    if _FLOAT.fullmatch(text):
        if (number := nearest_float(float(text), dtype)) is None:
            raise InputError(f"{text} is too large for {dtype or 'a float'}")
        return element(float(text), dtype) if dtype in SIGNIFICAND_BITS else number
    if match := _FRACTION.fullmatch(text):
        return Fraction(int(match[1]), int(match[2]))
    if floats.is_float_text(text):
        return floats.parse(text)
    return _ratio(_first_group(text)) if re.match(r"ratio\s*\(", text) else formula(text)


def _ratio(group: _Group) -> Ratio:
    if group.rest or len(group.items) < 2:
        raise InputError("expected ratio(numerator, denominator)")
    numerator, denominator, *others = group.items
    fields = _options(others, keywords=("provided",), flags=("rounded",))
    provided = known_condition(fields.get("provided", "True"))
    return Ratio(_known(numerator), _known(denominator), provided, "rounded" in fields)


def _known(text: str) -> Known:
    if isinstance(found := dim(text), Unknown):
        raise InputError("a ratio has no unknown part")
    return found
