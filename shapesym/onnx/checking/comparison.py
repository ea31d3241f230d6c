"""Comparing one run with an analysis."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from math import ceil, floor, isfinite
from typing import Any

import numpy as np

from shapesym.dims import UNKNOWN, Symbol, Unknown, le
from shapesym.dims.floats import Float, float_at
from shapesym.dims.normal_form import flag_of
from shapesym.dims.traversal import value_at
from shapesym.engine import Graph, Result, infer
from shapesym.engine.graph import Scheduler
from shapesym.limits import MAX_DATA
from shapesym.onnx.checking.session import Arrays, Unseen
from shapesym.onnx.rules import RULES as SPECIFIED_RULES
from shapesym.values import (
    Element,
    Null,
    RankedTensorArray,
    Ratio,
    Tensor,
    TensorList,
    Value,
    Visitor,
)
from shapesym.values.cases import cases_of

# What is claimed of a value, what a run has there, and how to name the place in a message.
Claim = tuple[Element, Any, str]


def differences(result: Result, sizes: Mapping[str, int], run: Arrays) -> list[str]:
    """One line for each value or condition that a run refutes, in running order.

    `run` has the inputs too. A symbol that is not in `sizes` is what the run first shows it to be.
    """
    values = {**result.top.values, **result.inputs}
    known = _bindings(values, sizes, run)
    values = {name: _case_at(value, known) for name, value in values.items()}
    claims = {name: list(_claims(v, run[name])) for name, v in values.items() if name in run}
    known = _bindings(values, known, run)
    nodes = {name: node for node in result.top.nodes for name in node.outputs}
    lines = [f"the model ran in spite of {error}" for error in result.errors]
    for name, found in claims.items():
        faults = (_fault(claim, known) for claim in found)
        if fault := _kind_fault(values[name], run[name]) or next(filter(None, faults), None):
            lines.append(
                f"{nodes.get(name, 'input')}: {name!r} is inferred as {values[name]},"
                f" but ran as {_describe(run[name])}: {fault}"
            )
    for statement in result.requirements:
        if _fault((statement.condition, True, ""), known):
            lines.append(f"the run breaks the requirement {statement}")
    for symbol, source in result.fresh_symbols.items():
        if source.definition is not None and symbol.name in known:  # noqa: SIM102
            if fault := _fault((source.definition, known[symbol.name], str(symbol)), known):
                lines.append(f"{source.origin}: {fault}")
        if source.from_float and symbol.name in known:
            number = _number(source.from_float, known)
            if (
                number is not None
                and -(2**31) < number < 2**31
                and int(number) != known[symbol.name]
            ):
                lines.append(
                    f"{source.origin}: {symbol} is {known[symbol.name]}, not {int(number)}"
                )
    return lines


def broken_assumption(result: Result, sizes: Mapping[str, int], inputs: Arrays) -> str | None:
    """Why nothing is promised of a run on these inputs, if an assumption does not hold."""
    known = _bindings(result.inputs, sizes, inputs)
    for statement in result.assumptions:
        if _fault((statement.condition, True, ""), known):
            return f"the analysis assumes {statement.condition}"
    return None


def skipped_check(result: Result, run: Arrays) -> str | None:
    """Why nothing is promised of a run, if onnxruntime skipped a check on an empty tensor.

    It concatenates `[2, 3, 4]` and `[2, 0, 1]` on the last axis, for one. Such a node is found by
    applying its rule to the shapes that the run had.
    """
    values = {**result.top.values, **result.top.graph.defaults}
    values |= {name: _as_value(real) for name, real in run.items()}
    for node in result.top.nodes:
        operands = {name: values[name] for name in Scheduler().uses(node)}
        if result.registry and (node.regions or any(map(_is_empty, operands.values()))):
            # Concat's default rule skips the check too, but only where a size is fixed at 0.
            rules = SPECIFIED_RULES if node.op == "Concat" else result.registry
            for error in infer(Graph(operands, {}, [node]), rules).errors:
                if any(map(_is_empty, error.operands)):
                    return f"onnxruntime skipped a check on an empty tensor in {error}"
    return None


def _as_value(real: Any) -> Value:
    if not isinstance(real, (np.ndarray, Unseen)):
        return UNKNOWN
    if isinstance(real, np.ndarray) and real.dtype.kind in "iub" and real.size <= MAX_DATA:
        return Tensor(real.shape, dtype_of(real), real.ravel().tolist())
    return Tensor(real.shape, dtype_of(real))


def _is_empty(value: object) -> bool:
    return isinstance(value, Tensor) and 0 in (value.shape or ())


def _bindings(values: Mapping[str, Value], sizes: Mapping[str, int], run: Arrays) -> dict[str, int]:
    known = dict(sizes)
    for name, value in values.items():
        for claim, real, _ in _claims(value, run.get(name)):
            if isinstance(claim, Symbol):
                known.setdefault(claim.name, real)
            elif isinstance(claim, Float) and name in {symbol.base for symbol in claim.inputs}:
                known.update((symbol.name, real) for symbol in claim.inputs)
            elif (flag := flag_of(claim)) is not None and name == flag.base:
                known.setdefault(flag.name, int(real))
    return known


def _case_at(value: Value, known: Mapping[str, int]) -> Value:
    """The case of a guarded tensor that a run is in, if its symbols tell."""
    for test, tensor in cases_of(value):
        with suppress(ArithmeticError):
            if holds := _number(test, known):
                return tensor
            if holds is not None:
                continue
        break
    return value


def _kind_fault(value: Value, real: Any) -> str | None:
    """What is wrong with a value's kind, dtype or rank."""
    if isinstance(value, Unknown) or (real is None and getattr(value, "optional", True)):
        return None
    if isinstance(real, dict):  # a map, of which nothing is tracked
        return None
    if isinstance(value, Tensor) and isinstance(real, (np.ndarray, Unseen)):
        if value.dtype not in (None, dtype_of(real)):
            return "the dtype differs"
        return None if value.rank in (None, len(real.shape)) else "the rank differs"
    if isinstance(value, (Null, Tensor)) or not isinstance(real, list):
        return "the kind differs"
    if isinstance(value, TensorList) and len(value.items) != len(real):
        return "the length differs"
    return next(filter(None, map(_kind_fault, _items(value, len(real)), real)), None)


def _claims(value: Value, real: Any) -> Iterable[Claim]:
    if real is None or isinstance(real, dict) or _kind_fault(value, real):
        return ()
    return _Claims(real).visit(value)


class _Claims(Visitor[Iterable[Claim]]):
    """What a value says of a run's result, which has its kind and its rank."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def visit_null(self, value: Null) -> Iterable[Claim]:
        return ()

    def visit_unknown(self, value: Unknown) -> Iterable[Claim]:
        return ()

    def visit_tensor(self, value: Tensor) -> Iterable[Claim]:
        for axis, size in enumerate(value.shape or ()):
            yield size, self._real.shape[axis], f"axis {axis}"
        if isinstance(self._real, np.ndarray) and self._real.size:
            yield from _content_claims(value, self._real)

    def visit_list(self, value: TensorList | RankedTensorArray) -> Iterable[Claim]:
        for item, array in zip(_items(value, len(self._real)), self._real, strict=True):
            yield from _claims(item, array)

    def visit_array(self, value: RankedTensorArray) -> Iterable[Claim]:
        yield from self.visit_list(value)
        yield value.size, len(self._real), "the length"
        for axis, total in enumerate(value.totals or ()):
            yield total, sum(array.shape[axis] for array in self._real), f"the total of axis {axis}"


def _content_claims(value: Tensor, real: np.ndarray[Any, Any]) -> Iterator[Claim]:
    if value.data and len(value.data) == real.size:
        for index, (item, number) in enumerate(zip(value.data, real.ravel().tolist(), strict=True)):
            yield item, number, f"element {index}"
    if value.extremes:
        low, high = value.extremes
        yield le(low, int(real.min())), True, f"`{low}` bounds the elements from below"
        yield le(int(real.max()), high), True, f"`{high}` bounds the elements from above"


def _items(value: TensorList | RankedTensorArray, count: int) -> list[Tensor]:
    if isinstance(value, TensorList):
        return list(value.items)
    return [Tensor(value.shape_hint, value.dtype)] * count


def _fault(claim: Claim, known: Mapping[str, int]) -> str | None:
    item, real, place = claim
    try:
        expected = _number(item, known)
    except ArithmeticError as error:
        return f"{place} is undefined ({error})"
    if expected is None or expected == real:
        return None
    is_rounded = isinstance(item, Ratio) and item.rounded and isfinite(real)
    if is_rounded and (floor(real), ceil(real)) == (floor(expected), ceil(expected)):
        return None
    return f"{place} is {real}, not {expected}"


def _number(item: Element, known: Mapping[str, int]) -> int | Fraction | None:
    """An element's value, or None if it claims nothing at these sizes."""
    if isinstance(item, Float):
        return None if isinstance(found := float_at(item, known), Unknown) else found
    if isinstance(item, Ratio):
        if not _number(item.provided, known):
            return None
        top, bottom = _number(item.numerator, known), _number(item.denominator, known)
        return None if top is None or bottom is None else Fraction(top, bottom)
    if isinstance(item, (int, Fraction)):
        return item
    if isinstance(item, Unknown) or not all(symbol.name in known for symbol in item.symbols):
        return None
    return value_at(item, known)


def dtype_of(real: np.ndarray[Any, Any] | Unseen) -> str:
    return "string" if real.dtype.kind in "OU" else real.dtype.name


def _describe(real: Any) -> str:
    if isinstance(real, list):
        return f"list({', '.join(map(_describe, real[:4]))}{', ...' if len(real) > 4 else ''})"
    if isinstance(real, (np.ndarray, Unseen)):
        return f"{dtype_of(real)}{list(real.shape)}"
    return "null" if real is None else type(real).__name__
