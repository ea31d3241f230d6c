"""Running a model at one choice of sizes after another, and judging each run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from onnx import ModelProto

from shapesym.analysis import Analysis
from shapesym.engine import Result
from shapesym.files import PathLike
from shapesym.onnx.checking.comparison import differences
from shapesym.onnx.checking.feeds import FILLS, make_input
from shapesym.onnx.checking.runtime import Refusal, Runtime
from shapesym.onnx.checking.sizes import SizeChooser, Sizes
from shapesym.onnx.external import ModelFolder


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
