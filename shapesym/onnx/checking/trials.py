"""Running a model on one set of inputs after another, and judging each run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from enum import StrEnum, auto
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from onnx import ModelProto

from shapesym.engine import Result
from shapesym.files import PathLike
from shapesym.onnx.checking.comparison import broken_assumption, differences, skipped_check
from shapesym.onnx.checking.feeds import Feed
from shapesym.onnx.checking.inputs import SizeChooser, Sizes, fills, make_inputs
from shapesym.onnx.checking.session import Arrays, Refusal, Session, exposed
from shapesym.onnx.checking.weights import gather_weights
from shapesym.onnx.tensors import ModelFolder
from shapesym.onnx.types import read_type
from shapesym.report.terminal import counted
from shapesym.values import Tensor

_SAFE_IR_VERSION = 10  # onnx is often ahead of onnxruntime, which refuses by the number alone


class Verdict(StrEnum):
    OK = auto()
    WRONG = auto()  # the run differs from the analysis
    REFUSED = auto()  # by onnxruntime
    SKIPPED = auto()  # nothing is promised of the run
    FAILS = auto()  # as shipped, on inputs that the bare graph runs on


class Trial(NamedTuple):
    verdict: Verdict
    place: str  # the sizes, after the feed's name if there is one
    detail: str = ""
    differences: Sequence[str] = ()


class _Sample(NamedTuple):
    """Inputs are made when needed, so that only one set is in memory."""

    place: str
    result: Result
    sizes: Sizes
    inputs: Callable[[], Arrays]


class Checker:
    """Checks one model. `random_weights` counts the tensors whose data is missing."""

    def __init__(self, model: ModelProto, source: PathLike | None = None) -> None:
        """Takes the model over, and changes where it finds its weights."""
        self._model = model
        model.ir_version = min(model.ir_version or _SAFE_IR_VERSION, _SAFE_IR_VERSION)
        self._scratch = TemporaryDirectory(prefix="shapesym-", ignore_cleanup_errors=True)
        folder = None if source is None else ModelFolder(source)
        self._weights, self.random_weights = gather_weights(model, folder, Path(self._scratch.name))
        self._ran: list[_Sample] = []

    def close(self) -> None:
        self._scratch.cleanup()

    def trials(
        self, result: Result, feeds: Sequence[Feed], runs: int, at: Mapping[str, int]
    ) -> Iterator[Trial]:
        """Run the bare graph on each feed, and at up to `runs` choices of sizes.

        `at` fixes some sizes, and as many more choices are tried in place of those that do not run.
        Raises Refusal if onnxruntime does not load the model.
        """
        choices = SizeChooser(result, at).choices() if runs else iter(())
        model = exposed(self._model, result)
        with closing(Session(model, self._weights, optimised=False)) as session:
            for feed in feeds:
                place = f"{feed.name} ({_place(feed.sizes)})"
                yield self._trial(
                    session, _Sample(place, feed.result, feed.sizes, feed.inputs.copy)
                )
            enough = len(self._ran) + runs
            for sizes in islice(choices, 2 * runs):
                yield self._random_trial(session, result, sizes)
                if len(self._ran) == enough:
                    return

    def _random_trial(self, session: Session, result: Result, sizes: Sizes) -> Trial:
        failures = []
        for fill in fills(result, sizes):
            inputs = partial(make_inputs, result, sizes, fill)
            trial = self._trial(session, _Sample(_place(sizes), result, sizes, inputs))
            if trial.verdict in (Verdict.OK, Verdict.WRONG):
                return trial
            failures.append(trial)
        return failures[0]

    def _trial(self, session: Session, sample: _Sample) -> Trial:
        place, result, sizes, inputs = sample.place, sample.result, sample.sizes, sample.inputs()
        try:
            outputs = session.run(inputs)
        except Refusal as refusal:
            return Trial(Verdict.REFUSED, place, str(refusal))
        run = {**inputs, **outputs}
        found = differences(result, sizes, run)
        if found and (
            why := broken_assumption(result, sizes, inputs) or skipped_check(result, run)
        ):
            return Trial(Verdict.SKIPPED, place, why)
        self._ran.append(sample)
        if found:
            return Trial(Verdict.WRONG, place, differences=found)
        return Trial(Verdict.OK, place, counted(len(outputs), "value"))

    def as_shipped(self) -> Trial:
        """Run the model as its users do, on all the inputs that the bare graph ran on.

        Declared shapes then steer the optimiser and the reuse of buffers, so false ones break it.
        """
        ran = 0
        place = "as shipped"
        try:
            with closing(Session(self._model, self._weights, optimised=True)) as session:
                for sample in self._ran:
                    if not self._takes(inputs := sample.inputs()):
                        continue
                    place = f"as shipped, at {sample.place}"
                    run = {**inputs, **session.run(inputs)}
                    if found := differences(sample.result, sample.sizes, run):
                        return Trial(Verdict.WRONG, place, differences=found)
                    ran += 1
        except Refusal as refusal:
            return Trial(Verdict.FAILS, place, str(refusal))
        if not ran:
            return Trial(Verdict.SKIPPED, place, "its inputs are fixed at other sizes")
        return Trial(Verdict.OK, place)

    def _takes(self, inputs: Arrays) -> bool:
        """Whether inputs have the fixed sizes of the file, which `--input` may have overridden."""
        for info in self._model.graph.input:
            if info.name in inputs and isinstance(declared := read_type(info.type), Tensor):
                pairs = zip(declared.shape or (), inputs[info.name].shape, strict=False)
                if any(isinstance(size, int) and size != real for size, real in pairs):
                    return False
        return True


def _place(sizes: Sizes) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items()) or "fixed sizes"
