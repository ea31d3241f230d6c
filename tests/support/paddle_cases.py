"""The expressions of tests/paddle/operators.txt, and the check against recorded runs."""

import json
from pathlib import Path
from typing import NamedTuple

from shapesym import UNKNOWN, Tensor, evaluate
from shapesym.paddle import analyze

FOLDER = Path(__file__).parents[1] / "paddle"


class Expression(NamedTuple):
    source: str
    dims: dict
    varying: bool
    least_size: int


def expressions():
    """Each expression, named after its line."""
    found, dims = {}, {}
    for number, line in enumerate((FOLDER / "operators.txt").read_text().splitlines(), start=1):
        if line.startswith("[x:"):
            dims = dict(part.split(": ") for part in line[1:-1].split(" | "))
        elif line and not line.startswith("#"):
            source = line.removeprefix("non-empty: ").removeprefix("varying: ")
            least = 1 if "non-empty: " in line else 0
            found[f"line{number}"] = Expression(source, dims, "varying: " in line, least)
    return found


def disagreements(path, varying=False):
    """Where the analysis of a program is wrong about its recorded runs, or leaves a shape open."""
    record = json.loads(path.with_suffix(".runs.json").read_text())
    analysis = analyze(path, inputs=record["dims"], strict=True)
    yield from analysis.warnings
    # Some operators have further results that only training reads.
    used = {name for node in analysis.graph.nodes for name in node.input_names()}
    extras = {name for node in analysis.graph.nodes for name in node.outputs[1:]}
    unused_extras = {name for name in extras - used if analysis[name] is UNKNOWN}
    compared = 0
    for run in record["runs"]:
        sizes = {
            str(size): actual
            for name, shape in run["inputs"].items()
            for size, actual in zip(analysis.inputs[name].shape, shape, strict=True)
        }
        if not all(evaluate(s.condition, sizes) for s in analysis.assumptions):
            continue
        try:
            found = analysis.shape_function(run["shapes"])(run["inputs"])
        except ValueError as error:
            yield f"refuses {run['inputs']}, which ran: {error}"
            continue
        compared += 1
        for name, actual in run["shapes"].items():
            shape, value = found[name], analysis[name]
            note = f"{name} is {value}, but ran as {actual} on {run['inputs']}"
            if (shape is None or None in shape) and not varying and name not in unused_extras:
                yield f"open: {note}"
            if shape is not None and (
                len(shape) != len(actual)
                or any(a not in (None, b) for a, b in zip(shape, actual, strict=True))
            ):
                yield f"wrong: {note}"
            if isinstance(value, Tensor) and value.dtype not in (
                None,
                dtype := run["dtypes"].get(name, value.dtype),
            ):
                yield f"wrong: {name} is {value}, but ran as {dtype}"
    if not compared:
        yield "no run was compared"
