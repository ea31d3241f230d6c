"""Running a model at one choice of sizes after another, and judging each run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from fractions import Fraction
from itertools import islice
from math import ceil, floor, isfinite
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto

from shapesym.analysis import Analysis
from shapesym.dims import Symbol, Unknown, le
from shapesym.dims.traversal import value_at
from shapesym.engine import Result
from shapesym.files import PathLike
from shapesym.onnx.checking.inputs import FILLS, SizeChooser, Sizes, make_input
from shapesym.onnx.checking.session import Refusal, Runtime, Unseen
from shapesym.onnx.tensors import ModelFolder
from shapesym.values import Element, Null, RankedTensorArray, Ratio, Tensor, TensorList, Value

# What is claimed of a value, what a run has there, and how to name the place in a message.
Claim = tuple[Element, Any, str]


class Trial(NamedTuple):
    """One run: what it refutes, or else why onnxruntime refused it."""

    sizes: Sizes
    made_up: int  # weights
    compared: int = 0  # values
    differences: tuple[str, ...] = ()
    refusal: str | None = None


def check(
    model: ModelProto,
    analysis: Analysis,
    *,
    source: PathLike | None = None,
    runs: int,
    at: Mapping[str, int] | None = None,
) -> Iterator[Trial]:
    """Run a model at up to `runs` choices of sizes, of which `at` fixes some.

    As many more are tried in place of those that are refused. Raises Refusal if onnxruntime
    does not load the model.
    """
    result = analysis.result
    chooser = SizeChooser(result, at or {})
    folder = None if source is None else ModelFolder(source)
    with closing(Runtime(model, result.top.values, folder)) as runtime:
        left = runs
        for sizes in islice(chooser.choices(), 2 * runs):
            yield (trial := _trial(runtime, result, sizes))
            if not (left := left - (trial.refusal is None)):
                return


def _trial(runtime: Runtime, result: Result, sizes: Sizes) -> Trial:
    inputs = {n: v for n, v in result.inputs.items() if n not in result.top.graph.defaults}
    reasons = []
    for fill in FILLS:
        feeds: dict[str, Any] = {n: make_input(n, v, sizes, fill) for n, v in inputs.items()}
        try:
            outputs = runtime.run(feeds)
        except Refusal as refusal:
            reasons.append(str(refusal))
        else:
            found = differences(result, sizes, feeds | outputs)
            return Trial(sizes, runtime.made_up, len(outputs), tuple(found))
    return Trial(sizes, runtime.made_up, refusal=reasons[0])


def differences(result: Result, sizes: Mapping[str, int], run: Mapping[str, Any]) -> list[str]:
    """One line for each value or condition that a run refutes, in running order.

    `run` has the inputs too. A symbol that is not in `sizes` is what the run first shows it to be.
    """
    values = {**result.top.values, **result.inputs}
    claims = {
        name: list(_claims(value, run[name])) for name, value in values.items() if name in run
    }
    known = dict(sizes)
    for claim, real, _ in (claim for found in claims.values() for claim in found):
        if isinstance(claim, Symbol):
            known.setdefault(claim.name, real)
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
    return lines


def _kind_fault(value: Value, real: Any) -> str | None:
    """What is wrong with a value's kind, dtype or rank."""
    if isinstance(value, Unknown) or (real is None and getattr(value, "optional", True)):
        return None
    if isinstance(value, Tensor) and isinstance(real, (np.ndarray, Unseen)):
        if value.dtype not in (None, _dtype(real)):
            return "the dtype differs"
        return None if value.rank in (None, len(real.shape)) else "the rank differs"
    if isinstance(value, (Null, Tensor)) or not isinstance(real, list):
        return "the kind differs"
    if isinstance(value, TensorList) and len(value.items) != len(real):
        return "the length differs"
    return next(filter(None, map(_kind_fault, _items(value, len(real)), real)), None)


def _claims(value: Value, real: Any) -> Iterator[Claim]:
    if real is None or _kind_fault(value, real):
        return
    if isinstance(value, Tensor):
        for axis, size in enumerate(value.shape or ()):
            yield size, real.shape[axis], f"axis {axis}"
        if isinstance(real, np.ndarray) and real.size:
            yield from _content_claims(value, real)
    elif isinstance(value, (TensorList, RankedTensorArray)):
        for item, array in zip(_items(value, len(real)), real, strict=True):
            yield from _claims(item, array)
    if isinstance(value, RankedTensorArray):
        yield value.size, len(real), "the length"
        for axis, total in enumerate(value.totals or ()):
            yield total, sum(array.shape[axis] for array in real), f"the total of axis {axis}"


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
        return f"{place} has no value ({error})"
    if expected is None or expected == real:
        return None
    is_rounded = isinstance(item, Ratio) and item.rounded and isfinite(real)
    if is_rounded and (floor(real), ceil(real)) == (floor(expected), ceil(expected)):
        return None
    return f"{place} is {real}, not {expected}"


def _number(item: Element, known: Mapping[str, int]) -> int | Fraction | None:
    """An element's value, or None if it claims nothing at these sizes."""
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


def _dtype(real: np.ndarray[Any, Any] | Unseen) -> str:
    return "string" if real.dtype.kind in "OU" else real.dtype.name


def _describe(real: Any) -> str:
    if isinstance(real, list):
        return f"list({', '.join(map(_describe, real[:4]))}{', ...' * (len(real) > 4)})"
    if isinstance(real, (np.ndarray, Unseen)):
        return f"{_dtype(real)}{list(real.shape)}"
    return "null" if real is None else type(real).__name__
