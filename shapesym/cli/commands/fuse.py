"""Compute each of a model's shapes once, and optionally fix its input sizes.

The result is standard ONNX at the model's own opset. It gives the same results wherever the
model runs and the printed assumptions hold.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

from shapesym.cli.console import Console, Status
from shapesym.cli.hosts import require_onnx
from shapesym.cli.options import add_at, add_model_arguments, model_options
from shapesym.facts import Statement

EXAMPLES = """\
shapesym fuse model.onnx -o fused.onnx
shapesym fuse model.onnx --at batch=1,height=256,width=256 -o static.onnx
shapesym fuse decoder_merged.onnx --set use_cache_branch=true -o decoder_with_past.onnx
"""


_MAX_LINES_A_LABEL = 4


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    add_at(parser, "fix sizes, as in height=256,width=256")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the file to write")


def run(arguments: Namespace, console: Console) -> Status:
    require_onnx(arguments.model)
    from shapesym.onnx import save
    from shapesym.onnx.fusing.pipeline import fusion

    options: Any = model_options(arguments)
    fused = fusion(arguments.model, arguments.at or {}, options)
    save(fused.model, arguments.output, source=arguments.model)
    for warning in fused.warnings:
        console.warn(warning)
    console.out.line(f"nodes: {fused.nodes_before} -> {fused.nodes_after}")
    _section(console, "assumes", _assumption_lines(fused.assumptions))
    if arguments.at or arguments.input or arguments.assume or arguments.set:
        _section(console, "stays dynamic", [*fused.dynamic])
    return Status.OK


def _assumption_lines(assumptions: Sequence[Statement]) -> list[str]:
    """A line each, but only one for a label on many axes, such as the batch of every KV cache."""
    from shapesym.onnx.fusing.ties import LABEL_ORIGIN

    uses = Counter(s.origin for s in assumptions if s.origin.startswith(LABEL_ORIGIN))
    lines = (
        f"all axes with {s.origin} are equal" if uses[s.origin] > _MAX_LINES_A_LABEL else str(s)
        for s in assumptions
    )
    return list(dict.fromkeys(lines))


def _section(console: Console, title: str, lines: list[str]) -> None:
    console.out.line(f"{title}:" if lines else f"{title}: nothing")
    for line in lines:
        console.out.line(f"  {line}")
