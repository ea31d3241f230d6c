"""Verify the inferred shapes of an ONNX model by running it in onnxruntime.

Runs the model on real inputs, or on random ones at awkward sizes that meet the requirements, and
compares every value's shape, dtype and tracked data. Then runs it as shipped, with default
optimisations. Exit status: 0 if all agree, 1 if any differs or the model fails as shipped, 3 if
nothing ran.
"""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from contextlib import closing
from typing import TYPE_CHECKING, Any

from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import require_onnx
from shapesym.cli.options import add_at, add_model_arguments, model_options
from shapesym.engine import Result
from shapesym.engine.inputs import Shapes
from shapesym.errors import import_extra
from shapesym.report.terminal import Ink, counted

if TYPE_CHECKING:
    from shapesym.onnx.checking.trials import Trial

EXAMPLES = """\
shapesym check model.onnx
shapesym check model.onnx --runs 20 --at batch=1
shapesym check model.onnx --feed sample.npz
"""

_INKS = {
    "ok": Ink.PLAIN,
    "refused": Ink.WARNING,
    "skipped": Ink.WARNING,
    "wrong": Ink.ERROR,
    "fails": Ink.ERROR,
}
_RUNS = 6
_SHOWN = 3  # differences of one run; the later ones mostly follow from the first


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--feed",
        action="append",
        default=[],
        metavar="FILE",
        help="run the arrays of an .npz file, named as the inputs are (repeatable)",
    )
    parser.add_argument(
        "--runs",
        type=_count,
        metavar="N",
        help=f"how many sizes to try on random inputs (default: {_RUNS}, or none with --feed)",
    )
    add_at(parser, "fix some sizes, such as batch=1,past=0")


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10**9:
        raise ArgumentTypeError(f"expected a positive number, not {text!r}")
    return int(text)


def run(arguments: Namespace, console: Console) -> Status:
    require_onnx(path := arguments.model)
    import_extra("onnx", extra="check")
    from shapesym.onnx import analyze, load
    from shapesym.onnx.checking.feeds import read_feed
    from shapesym.onnx.checking.session import Refusal
    from shapesym.onnx.checking.trials import Checker, Verdict

    model, options = load(path), model_options(arguments)
    analysis = analyze(model, source=path, **options)
    status = show_diagnostics(analysis, console)

    def reanalyze(shapes: Shapes) -> Result:
        reshaped: dict[str, Any] = options | {"inputs": {**options["inputs"], **shapes}}
        return analyze(model, source=path, **reshaped).result

    feeds = [read_feed(name, analysis.result, reanalyze) for name in arguments.feed]
    for warning in (warning for feed in feeds for warning in feed.warnings):
        console.warn(warning)
    runs = arguments.runs or (0 if feeds and not arguments.at else _RUNS)
    verdicts: Counter[Verdict] = Counter()
    with closing(Checker(model, path)) as checker:
        if checker.random_weights:
            console.warn(f"used random data for the missing weights ({checker.random_weights})")
        try:
            for trial in checker.trials(analysis.result, feeds, runs, arguments.at or {}):
                _show(trial, console)
                verdicts[trial.verdict] += 1
        except Refusal as refusal:
            console.out.line(f"onnxruntime does not load the model: {refusal}")
        wrong, ran = verdicts[Verdict.WRONG], verdicts[Verdict.OK] + verdicts[Verdict.WRONG]
        if wrong:
            console.out.line(
                f"the analysis differs from {wrong} of {counted(ran, 'run')}", Ink.ERROR
            )
            return Status.NO
        if not ran:
            advice = "; --feed gives real inputs" if verdicts and not feeds else ""
            console.out.line(f"nothing ran, so nothing was checked{advice}", Ink.WARNING)
            return status or Status.UNKNOWN
        shipped = checker.as_shipped()
    if shipped.verdict is Verdict.OK:
        console.out.line("shipped  runs with default optimisations too")
    else:
        _show(shipped, console)
    if shipped.verdict in (Verdict.WRONG, Verdict.FAILS):
        console.out.line(
            "the bare graph agrees with the analysis, but the model as shipped does not;"
            " if its declared shapes are the cause, `shapesym infer -o` rewrites them",
            Ink.ERROR,
        )
        return Status.NO
    summary = f"no difference in {counted(ran, 'run')}"
    if verdicts[Verdict.REFUSED]:
        summary += f"; onnxruntime refused {verdicts[Verdict.REFUSED]} more"
    console.out.line(summary)
    return Status.OK


def _show(trial: Trial, console: Console) -> None:
    detail = f": {trial.detail}" if trial.detail else ""
    console.out.line(f"{trial.verdict:9}{trial.place}{detail}", _INKS[trial.verdict])
    for difference in trial.differences[:_SHOWN]:
        console.out.line(f"  {difference}")
    if len(trial.differences) > _SHOWN:
        console.out.line(f"  and {len(trial.differences) - _SHOWN} more")
