"""Find the largest size that a model accepts, and at which it fits in some memory.

The memory is the weights and the peak of the live activations, as `infer --memory` gives them.
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction

from shapesym.cli.console import Console, Status, show_diagnostics
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model
from shapesym.cli.options import add_at, size_names
from shapesym.errors import InputError
from shapesym.limits import MAX_FITTED_SIZE
from shapesym.report.terminal import counted

EXAMPLES = """\
shapesym fit model.onnx --memory 2GB --largest past --at batch=1,seq=1
shapesym fit model.onnx --memory 512MiB --largest height,width --at batch=4
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser)
    add = parser.add_argument
    add("--memory", required=True, type=_bytes, metavar="BYTES", help="such as 2GB or 1.5GiB")
    add(
        "--largest",
        required=True,
        action="extend",
        type=size_names,
        metavar="SIZES",
        help="the size to make largest; several get one value",
    )
    add_at(parser, "the other sizes, such as batch=1,seq=1")


def _bytes(text: str) -> int:
    number = r"[0-9]{1,30}(?:\.[0-9]{1,30})?|[0-9]{1,3}(?:,[0-9]{3}){1,9}"
    if not (match := re.fullmatch(rf"\s*({number})\s*(?:([KMGT])(I)?)?B?\s*", text.upper())):
        raise ArgumentTypeError(f"expected bytes, as in 2GB, 1.5GiB or 4096, not {text!r}")
    power = " KMGT".index(match[2] or " ")
    return int(Fraction(match[1].replace(",", "")) * (1024 if match[3] else 1000) ** power)


def run(arguments: Namespace, console: Console) -> Status:
    from shapesym.report.fit import fit

    if not arguments.largest:
        raise InputError("--largest needs the name of a size")
    analysis = analyze_model(arguments).analysis
    if (status := show_diagnostics(analysis, console)) is not Status.OK:
        return status
    budget, name = arguments.memory, " = ".join(arguments.largest)
    largest, beyond, followers = fit(analysis.result, budget, arguments.largest, arguments.at or {})
    shown = largest or beyond
    assert shown is not None
    console.out.line(f"{name} = {largest.size}" if largest else "no size fits")
    for size, formula in followers.items():
        console.out.line(f"  with {size} = {formula}")
    if largest is not None:
        weights = f"{largest.memory.weights:,} of them weights"
        console.out.line(f"  needs {largest.bytes:,} of {budget:,} bytes, {weights}")
    if beyond is not None:
        which = "next" if largest else "least"
        console.out.line(
            f"  the {which} size that runs, {beyond.size}, needs {beyond.bytes:,} bytes"
        )
    elif shown.size > MAX_FITTED_SIZE // 2:
        console.out.line("  no larger size was tried")
    else:
        console.out.line("  no larger size meets the requirements and the assumptions")
    if uncounted := shown.memory.uncounted:
        rest = counted(len(uncounted), "value")
        console.warn(f"not counting {rest} of unknown size, such as {uncounted[0]}")
    if largest is None:
        return Status.NO
    return Status.UNKNOWN if uncounted else Status.OK
