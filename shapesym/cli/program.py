"""Reading the command line and running a command, so that it ends in a message and a status."""

from __future__ import annotations

import argparse
import gc
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from shapesym.cli.commands import find_commands
from shapesym.cli.console import Console, Status
from shapesym.cli.hosts import refuse_to_overwrite_inputs
from shapesym.errors import InputError, LimitError, MissingExtraError, ShapeError
from shapesym.files import own_descriptor
from shapesym.text import suggestion
from shapesym.version import __version__

_DESCRIPTION = "Symbolic shape analysis for tensor programs."
_EXAMPLES = """\
shapesym infer model.onnx
shapesym infer model.onnx --assume 'height % 32 == 0' -o annotated.onnx
shapesym explain model.onnx logits
shapesym diff model.onnx optimized.onnx
shapesym simplify '(n + 1) // 2 + n // 2'
shapesym prove 'h // 4 * 4 == h' --assume 'h % 4 == 0'
shapesym infer --help
"""
_NEGATED = re.compile(r"-(?!-|h$).", re.DOTALL)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or with the process's, and return its exit status."""
    if argv is None:  # the process is ours; full collections take a seventh of a large analysis
        gc.set_threshold(50_000, 50, 100)
    console = Console(sys.stdout, sys.stderr)
    try:
        with _signals_raised():
            return int(_run(sys.argv[1:] if argv is None else argv, console))
    except _Signalled as stop:
        return int(stop.args[0])
    except KeyboardInterrupt:
        return Status.INTERRUPTED.value
    except BrokenPipeError:
        _discard_output()
        return Status.CLOSED_PIPE.value


class _Signalled(BaseException):
    """The process was told to end. The argument is the exit status."""


@contextmanager
def _signals_raised() -> Iterator[None]:
    """Turn the signals that would kill the process into exceptions, so that drafts are removed."""

    def stop(number: int, frame: object) -> NoReturn:
        raise _Signalled(128 + number)

    ending = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")]  # Windows lacks one
    fatal = [s for s in ending if signal.getsignal(s) is signal.SIG_DFL]

    def handle(handler: Any) -> None:
        with suppress(ValueError):  # only the main thread may
            for number in fatal:
                signal.signal(number, handler)

    handle(stop)
    try:
        yield
    finally:
        handle(signal.SIG_DFL)


def _run(argv: Sequence[str], console: Console) -> int:
    try:
        arguments = parse(argv)
        if output := getattr(arguments, "output", None):
            refuse_to_overwrite_inputs(arguments)
            if own_descriptor(output) == 1:  # a listing would corrupt the model that goes there
                console.out = console.err
        status: int = arguments.run(arguments, console)
        return status
    except SystemExit as finished:  # after --help or --version
        console.out.write("")
        return finished.code if isinstance(finished.code, int) else Status.OK
    except BrokenPipeError:
        raise
    except ShapeError as error:
        console.error(str(error))
        return Status.NO
    except (InputError, LimitError, MissingExtraError) as error:
        console.error(str(error))
        return Status.WRONG_CALL
    except OSError as error:
        _discard_output()
        console.error(f"{error.filename or 'cannot write'}: {error.strerror or error}")
        return Status.WRONG_CALL
    except Exception as error:
        if os.environ.get("SHAPESYM_TRACEBACK"):
            raise
        where = " ".join(getattr(error, "__notes__", ["in shapesym"]))
        console.error(f"a fault {where}: {error!r}; SHAPESYM_TRACEBACK=1 shows where")
        return Status.FAULT


def _discard_output() -> None:
    """Drop what cannot be written, since Python would try again on exit and complain."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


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
