"""Print the shapes of a model, and the conditions under which it runs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.diagnostics import show_diagnostics
from shapesym.cli.hosts import analyze_model
from shapesym.cli.options import add_model_arguments

EXAMPLES = """\
shapesym infer model.onnx
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--all", action="store_true", help="list every value")
    parser.add_argument("-o", "--output", metavar="OUT", help="write the model with its shapes")


def run(arguments: Namespace, console: Console) -> Status:
    analysis, save_annotated = analyze_model(arguments)
    if arguments.output and not analysis.errors:
        save_annotated(arguments.output)
    for name, value in (analysis if arguments.all else analysis.outputs).items():
        console.out.line(f"{name}  {value}")
    for requirement in analysis.requirements:
        console.out.line(f"requires {requirement}")
    return show_diagnostics(analysis, console)
