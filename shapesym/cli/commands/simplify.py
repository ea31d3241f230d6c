"""Print the shortest form of a formula or a condition."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.options import add_assume, add_signed
from shapesym.dims import Unknown, symbol
from shapesym.dims.printing import quote, to_text
from shapesym.values import simplify

TAKES_FORMULA = True
EXAMPLES = """\
shapesym simplify '(n + 1) // 2 + n // 2'
shapesym simplify 'h // 16 * 16' --assume 'h % 16 == 0'
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("formula", metavar="FORMULA", type=str.strip, help="a Python expression")
    add_assume(parser)
    add_signed(parser)


def run(arguments: Namespace, console: Console) -> Status:
    with console.showing_warnings():
        result = simplify(arguments.formula, arguments.assume, signed=arguments.signed)
    # What --signed declares is written plainly, and reads back under the same flag.
    names = {symbol(name, signed=True): quote(name) for name in arguments.signed}
    console.out.line(str(result) if isinstance(result, Unknown) else to_text(result, names))
    return Status.OK
