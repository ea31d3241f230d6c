"""Print the shapes of a model, and the conditions under which it runs."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from shapesym.analysis import Analysis
from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model, refuse_to_overwrite
from shapesym.cli.options import add_at
from shapesym.errors import InputError
from shapesym.files import write_file

EXAMPLES = """\
shapesym infer model.onnx
shapesym infer model.onnx --input 'image=batch,3,h,w' --assume 'h % 32 == 0'
shapesym infer model.onnx -o annotated.onnx
shapesym infer model.onnx --grep 'attn.*MatMul' --at batch=2,seq=128
shapesym infer model.onnx --memory --cost
shapesym infer model.onnx --html page.html
shapesym infer model.onnx --rename unk__1841=height --input 'past.*=batch,4,past,64'
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser)
    add = parser.add_argument
    add("--all", action="store_true", help="list every value, not only inputs and outputs")
    add("--grep", metavar="PATTERN", help="list the values whose name a regular expression finds")
    add_at(parser, "add numbers and bytes at batch=2,seq=128")
    add("--memory", action="store_true", help="add the peak of the live activations")
    add("--every-peak", action="store_true", help="--memory with each formula that may win")
    add("--cost", action="store_true", help="add the multiply-adds, by operator and by node")
    add("--style", choices=("plain", "paddle"), help="write values as shapesym or as Paddle does")
    add("--json", action="store_true", help="print the whole analysis as JSON instead")
    add("--html", metavar="PAGE", help="write a web page whose numbers follow the sizes typed in")
    add("-o", "--output", metavar="OUT", help="write a copy of the model that has the shapes")


def run(arguments: Namespace, console: Console) -> Status:
    for option in ("grep", "at", "memory", "every-peak", "cost", "style"):
        if arguments.json and getattr(arguments, option.replace("-", "_")) not in (None, False):
            raise InputError(f"--{option} changes the listing, so it does not go with --json")
    if arguments.html is not None:
        refuse_to_overwrite(arguments.html, arguments.model, "the page")
        if arguments.output and os.path.realpath(arguments.output) == os.path.realpath(
            arguments.html
        ):
            raise InputError("--html and -o name the same file")
    analysis, save_annotated = analyze_model(arguments)
    text = analysis.to_json() if arguments.json else _listing(analysis, arguments, console)
    if arguments.output is not None and not analysis.errors:
        save_annotated(arguments.output)
    if arguments.html is not None:
        title = os.path.basename(arguments.model)
        write_file(arguments.html, analysis.to_html(title=title, at=arguments.at))
    console.out.write(text + "\n")
    status = show_diagnostics(analysis, console)
    if arguments.output is not None and analysis.errors:
        console.error(f"{arguments.output} is not written, since the model can never run")
    return status


def _listing(analysis: Analysis, arguments: Namespace, console: Console) -> str:
    colour = console.out.colour
    text = analysis.dump(
        every_value=arguments.all,
        grep=arguments.grep,
        style=arguments.style or "plain",
        at=arguments.at,
        colour=colour,
    )
    if arguments.memory or arguments.every_peak:
        memory = analysis.peak_memory(arguments.at)
        text += "\n" + memory.text(colour, every_peak=arguments.every_peak)
    if arguments.cost:
        text += "\n" + analysis.cost(arguments.at).text(colour)
    return text
