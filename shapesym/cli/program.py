"""Running a command, so that whatever happens ends in a message and a status."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from shapesym.cli.arguments import parse
from shapesym.cli.console import Console, Status
from shapesym.errors import InputError, LimitError, MissingExtraError, ShapeError


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or with the process's, and return its exit status."""
    console = Console(sys.stdout, sys.stderr)
    try:
        return int(_run(sys.argv[1:] if argv is None else argv, console))
    except KeyboardInterrupt:
        return Status.INTERRUPTED.value
    except BrokenPipeError:
        _discard_output()
        return Status.CLOSED_PIPE.value


def _run(argv: Sequence[str], console: Console) -> int:
    try:
        arguments = parse(argv)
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
