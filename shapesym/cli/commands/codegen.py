"""Write Python or C that computes a model's shapes and refuses sizes that it cannot run."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model, refuse_to_overwrite
from shapesym.errors import InputError
from shapesym.files import write_file

EXAMPLES = """\
shapesym codegen model.onnx -o shapes.py
shapesym codegen model.onnx --all --assume 'height % 32 == 0' -o shapes.py
shapesym codegen model.onnx --language c -o shapes.h
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser)
    add = parser.add_argument
    add("--all", action="store_true", help="every value, not only the outputs")
    add("--language", choices=("python", "c"), help="default: c if OUT ends in .h, else python")
    add("--prefix", metavar="NAME", help="of every name in C (default: that of OUT, or shapes)")
    add("-o", "--output", metavar="OUT", help="the file to write (default: print)")


def run(arguments: Namespace, console: Console) -> Status:
    output = arguments.output
    stem, suffix = os.path.splitext(os.path.basename(output or ""))
    is_header = suffix.lower() in (".h", ".hpp")
    language = arguments.language or ("c" if is_header else "python")
    if arguments.prefix is not None and language != "c":
        raise InputError("--prefix names things in C, so it needs --language c")
    if output is not None:
        refuse_to_overwrite(output, arguments.model, "the code")
    analysis = analyze_model(arguments).analysis
    status = show_diagnostics(analysis, console)
    if status is Status.OK:
        function = analysis.shape_function(analysis if arguments.all else None)
        source = function.source
        if language == "c":
            own = "_".join(re.findall("[A-Za-z0-9]+", stem)).lstrip("0123456789_")
            default = own if is_header and own else "shapes"
            source = function.c_header(default if arguments.prefix is None else arguments.prefix)
        if output is not None:
            write_file(output, source)
        else:
            console.out.write(source)
    return status
