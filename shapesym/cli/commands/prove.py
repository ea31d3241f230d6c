"""Prove a claim about sizes, or find sizes at which it is false.

Prints `proved` (exit status 0), `false at n = 5` (1) or `unknown` (3).
Every name is a size: an integer that is not negative.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.options import add_assume
from shapesym.facts import counterexample, prove

TAKES_FORMULA = True
EXAMPLES = """\
shapesym prove 'h // 4 * 4 == h' --assume 'h % 4 == 0'
shapesym prove '(n + 1) // 2 <= n // 2'
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("claim", metavar="CLAIM", type=str.strip, help="a Python condition")
    add_assume(parser)


def run(arguments: Namespace, console: Console) -> Status:
    if prove(arguments.claim, arguments.assume):
        console.out.line("proved")
        return Status.OK
    sizes = counterexample(arguments.claim, arguments.assume)
    if sizes is None:
        console.out.line("unknown")
        return Status.UNKNOWN
    witness = ", ".join(f"{name} = {size}" for name, size in sizes.items())
    console.out.line(f"false at {witness}" if witness else "false")
    return Status.NO
