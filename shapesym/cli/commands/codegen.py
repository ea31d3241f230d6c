"""Write a Python module that computes a model's shapes and refuses sizes that it cannot run."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.diagnostics import show_diagnostics
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model
from shapesym.codegen import analysis_function
from shapesym.errors import InputError
from shapesym.files import write_file

EXAMPLES = """\
shapesym codegen model.onnx -o shapes.py
shapesym codegen model.onnx --all --assume 'height % 32 == 0' -o shapes.py
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser)
    parser.add_argument("--all", action="store_true", help="every value, not only the outputs")
    parser.add_argument("-o", "--output", metavar="OUT", help="the file to write (default: print)")


def run(arguments: Namespace, console: Console) -> Status:
    output = arguments.output
    if output and os.path.exists(output) and os.path.samefile(output, arguments.model):
        raise InputError(f"the code would overwrite the model {output}")
    analysis = analyze_model(arguments).analysis
    status = show_diagnostics(analysis, console)
    if status is Status.OK:
        source = analysis_function(analysis.result, analysis if arguments.all else None).source
        if output:
            write_file(output, source)
        else:
            console.out.write(source)
    return status
