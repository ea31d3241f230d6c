"""Print the shortest form of a formula or a condition."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.options import add_assume, add_signed
from shapesym.dims import Unknown, symbol
from shapesym.dims.parsing import written_operators
from shapesym.dims.printing import operator_count, quote, to_text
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
    written, signed = arguments.formula, arguments.signed
    with console.showing_warnings():
        result = simplify(written, arguments.assume, signed=signed)
    if isinstance(result, Unknown):
        console.out.line(str(result))
    elif operator_count(result) > written_operators(written, signed):
        console.out.line(written)  # the normal form has no way to say `ceildiv(x, y)`
    else:
        # What --signed declares is written plainly, and reads back under the same flag.
        names = {symbol(name, signed=True): quote(name) for name in signed}
        console.out.line(to_text(result, names))
    return Status.OK
