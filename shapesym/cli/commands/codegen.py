"""Write a Python module that computes a model's shapes and refuses sizes that it cannot run."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model, is_among
from shapesym.errors import InputError
from shapesym.files import is_stream, write_file

EXAMPLES = """\
shapesym codegen model.onnx -o shapes.py
shapesym codegen model.onnx --all --assume 'height % 32 == 0' -o shapes.py
"""

_HEAD = 4096  # characters


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser)
    parser.add_argument("--all", action="store_true", help="every value, not only the outputs")
    parser.add_argument("-o", "--output", metavar="OUT", help="the file to write (default: print)")


def run(arguments: Namespace, console: Console) -> Status:
    output = arguments.output
    if output is not None and os.path.isfile(output) and not is_stream(output):
        _refuse_to_overwrite(output, arguments.model)
    analysis = analyze_model(arguments).analysis
    status = show_diagnostics(analysis, console)
    if status is Status.OK:
        source = analysis.shape_function(analysis if arguments.all else None).source
        if output is not None:
            write_file(output, source)
        else:
            console.out.write(source)
    return status


def _refuse_to_overwrite(output: str, model: str) -> None:
    """Code replaces only other text, so that a slip cannot cost a model or its weights."""
    if is_among(output, [model]):
        raise InputError(f"the code would overwrite {output}, which it is made from")
    with open(output, encoding="utf-8") as file:
        try:
            is_text = "\0" not in file.read(_HEAD)
        except UnicodeError:
            is_text = False
    if not is_text:
        raise InputError(f"the code would overwrite {output}, which is not text")
