"""Verify the inferred shapes of an ONNX model by running it in onnxruntime.

Picks awkward sizes that meet the requirements, makes up the inputs and any missing weights, and
compares every value's shape, dtype and tracked data. Exit status: 0 if all agree, 1 if any
differs, 3 if onnxruntime ran the model at no size.
"""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import require_onnx
from shapesym.cli.options import add_at, add_model_arguments, model_options
from shapesym.errors import import_extra
from shapesym.report.terminal import Ink, counted

if TYPE_CHECKING:
    from shapesym.onnx.checking.trials import Trial

EXAMPLES = """\
shapesym check model.onnx
shapesym check model.onnx --runs 20 --at batch=1
"""

_SHOWN = 3  # differences of one run; the later ones mostly follow from the first


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--runs", type=_count, default=6, metavar="N", help="how many sizes to try (default: 6)"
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
    from shapesym.onnx.checking.session import Refusal
    from shapesym.onnx.checking.trials import check

    model = load(path)
    analysis = analyze(model, source=path, **model_options(arguments))
    status = show_diagnostics(analysis, console)
    trials: list[Trial] = []
    try:
        for trial in check(model, analysis, source=path, runs=arguments.runs, at=arguments.at):
            if trial.made_up and not trials:
                console.warn(f"made up the missing weights ({trial.made_up})")
            _show(trial, console)
            trials.append(trial)
    except Refusal as refusal:
        console.out.line(f"onnxruntime does not load the model: {refusal}")
    ran = sum(trial.refusal is None for trial in trials)
    if wrong := sum(bool(trial.differences) for trial in trials):
        console.out.line(f"the analysis differs from {wrong} of {counted(ran, 'run')}", Ink.ERROR)
        return Status.NO
    if not ran:
        console.out.line("nothing ran, so nothing was checked", Ink.WARNING)
        return status or Status.UNKNOWN
    refused = f"; onnxruntime refused {len(trials) - ran} more" * (ran < len(trials))
    console.out.line(f"no difference in {counted(ran, 'run')}{refused}")
    return Status.OK


def _show(trial: Trial, console: Console) -> None:
    at = ", ".join(f"{name}={size}" for name, size in trial.sizes.items()) or "fixed sizes"
    if trial.refusal is not None:
        console.out.line(f"refused  {at}: {trial.refusal}", Ink.WARNING)
    elif not trial.differences:
        console.out.line(f"ok       {at}: {counted(trial.compared, 'value')}")
    else:
        console.out.line(f"wrong    {at}", Ink.ERROR)
    for difference in trial.differences[:_SHOWN]:
        console.out.line(f"  {difference}")
    if len(trial.differences) > _SHOWN:
        console.out.line(f"  and {len(trial.differences) - _SHOWN} more")
