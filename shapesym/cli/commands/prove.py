"""Prove a claim about sizes, or find sizes at which it is false.

Prints `proved` (exit status 0), `false at n = 5` (1) or `unknown` (3).
A name is a size, which is not negative, unless --signed lists it.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.options import add_assume, add_signed
from shapesym.facts import counterexample, prove

TAKES_FORMULA = True
EXAMPLES = """\
shapesym prove 'h // 4 * 4 == h' --assume 'h % 4 == 0'
shapesym prove '(n + 1) // 2 <= n // 2'
shapesym prove 'truncdiv(x, 4) == x // 4' --signed x
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("claim", metavar="CLAIM", type=str.strip, help="a Python condition")
    add_assume(parser)
    add_signed(parser)


def run(arguments: Namespace, console: Console) -> Status:
    claim, assume, signed = arguments.claim, arguments.assume, arguments.signed
    with console.showing_warnings():
        is_proved = prove(claim, assume, signed=signed)
        sizes = None if is_proved else counterexample(claim, assume, signed=signed)
    if is_proved:
        console.out.line("proved")
        return Status.OK
    if sizes is None:
        console.out.line("unknown")
        return Status.UNKNOWN
    witness = ", ".join(f"{name} = {size}" for name, size in sizes.items())
    console.out.line(f"false at {witness}" if witness else "false")
    return Status.NO
