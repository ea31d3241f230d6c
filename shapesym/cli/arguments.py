"""Reading the command line."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from shapesym.cli.commands import find_commands
from shapesym.errors import InputError, suggestion
from shapesym.version import __version__

_DESCRIPTION = "Symbolic shape analysis for tensor programs."
_EXAMPLES = """\
shapesym infer model.onnx
shapesym infer model.onnx --assume 'height % 32 == 0' -o annotated.onnx
shapesym explain model.onnx logits
shapesym simplify '(n + 1) // 2 + n // 2'
shapesym prove 'h // 4 * 4 == h' --assume 'h % 4 == 0'
shapesym infer --help
"""
_NEGATED = re.compile(r"-(?!-|h$).", re.DOTALL)


class _Parser(argparse.ArgumentParser):
    def __init__(self, *, examples: str, **options: Any) -> None:
        super().__init__(
            epilog="examples:\n" + "".join(f"  {line}\n" for line in examples.splitlines()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments, with the chosen command's function as `run`. InputError if they are wrong."""
    commands = find_commands()
    parser = _Parser(prog="shapesym", description=_DESCRIPTION, examples=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"shapesym {__version__}")
    chooser = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in commands.items():
        text = command.__doc__ or ""
        summary = text.partition("\n")[0]
        own = chooser.add_parser(name, help=summary, description=text, examples=command.EXAMPLES)
        command.add_arguments(own)
        own.set_defaults(run=command.run)
    if not argv or argv[0].startswith("-"):
        return parser.parse_args(argv)
    name, *rest = argv
    if name not in commands:
        hint = suggestion(name, commands) or f"; the commands are {', '.join(commands)}"
        raise InputError(f"there is no command {name!r}{hint}")
    takes_formula = getattr(commands[name], "TAKES_FORMULA", False)
    arguments: argparse.Namespace = chooser.choices[name].parse_args(
        list(_with_formulas_shielded(rest, takes_formula))
    )
    return arguments


def _with_formulas_shielded(argv: Sequence[str], takes_formula: bool) -> Iterator[str]:
    """Put a space before a formula such as `-n//2`, which argparse would take for an option."""
    for before, argument in zip(("", *argv), argv, strict=False):
        is_formula = (takes_formula or before == "--assume") and _NEGATED.match(argument)
        yield f" {argument}" if is_formula else argument
