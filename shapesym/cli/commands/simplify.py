"""Print the shortest form of a formula or a condition."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.options import add_assume
from shapesym.values import simplify

TAKES_FORMULA = True
EXAMPLES = """\
shapesym simplify '(n + 1) // 2 + n // 2'
shapesym simplify 'h // 16 * 16' --assume 'h % 16 == 0'
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("formula", metavar="FORMULA", type=str.strip, help="a Python expression")
    add_assume(parser)


def run(arguments: Namespace, console: Console) -> Status:
    console.out.line(str(simplify(arguments.formula, arguments.assume)))
    return Status.OK
