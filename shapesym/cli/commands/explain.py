"""Show the nodes that made each dim of a value, or where it became unknown."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model

EXAMPLES = """\
shapesym explain model.onnx logits
shapesym explain model.onnx /encoder/Reshape_output_0 --assume 'height % 32 == 0'
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser)
    parser.add_argument("value", metavar="VALUE", help="a name that `shapesym infer --all` lists")


def run(arguments: Namespace, console: Console) -> Status:
    analysis = analyze_model(arguments).analysis
    console.out.write(analysis.explain(arguments.value, colour=console.out.colour) + "\n")
    return show_diagnostics(analysis, console)
