"""Check that a new model has an old one's inputs and outputs, and accepts all its sizes.

The status is 0 if that is proved, 1 if it is false, and 3 if it is undecided. --assume, --rename
and --may-be-empty are in the old model's names; the other options go for both.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shapesym.cli.console import Console, Status
from shapesym.cli.hosts import add_arguments_of_any_host, analyze_model, is_mlir

EXAMPLES = """\
shapesym diff model.onnx optimized.onnx
shapesym diff before.mlir after.mlir --assume 'arg0_dim0 >= 1'
"""

_MAX_FINDINGS = 10  # of each kind; a decoder repeats one for each layer


def add_arguments(parser: ArgumentParser) -> None:
    add_arguments_of_any_host(parser, "OLD")
    parser.add_argument("new", metavar="NEW", help="the file of the model that is to replace it")


def run(arguments: Namespace, console: Console) -> Status:
    from shapesym.report.diff import diff

    unnamed: dict[str, object] = {
        "model": arguments.new,
        "assume": [],
        "rename": None,
        "may_be_empty": None,
    }
    old = analyze_model(arguments).analysis
    new = analyze_model(Namespace(**vars(arguments) | unnamed)).analysis
    for path, analysis in ((arguments.model, old), (arguments.new, new)):
        for warning in analysis.warnings:
            console.warn(f"{path}: {warning}")
    by_position = is_mlir(arguments.model) or is_mlir(arguments.new)
    differences, undecided, assumptions = diff(old.result, new.result, by_position=by_position)
    for text, sizes in differences[:_MAX_FINDINGS]:
        console.out.line(f"differs: {text}")
        if sizes:
            console.out.line(f"  at {', '.join(f'{name} = {n}' for name, n in sizes.items())}")
    for text in undecided[:_MAX_FINDINGS]:
        console.out.line(f"undecided: {text}")
    if hidden := len(differences[_MAX_FINDINGS:]) + len(undecided[_MAX_FINDINGS:]):
        console.out.line(f"and {hidden} more")
    if differences:
        return Status.NO
    if undecided:
        return Status.UNKNOWN
    console.out.line("the inputs and outputs are the same, and all the old sizes are accepted")
    for condition in assumptions:
        console.out.line(f"  assuming {condition}")
    return Status.OK
