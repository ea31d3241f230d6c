"""The inner function of a program as a JavaScript expression, for results that are numbers.

Each step is a call of `javascript_runtime.js`. Integers are BigInt, so they are exact, and what is
unknown is null. Symbols are numbered, so no name from a model gets in but in a string literal.
"""

from __future__ import annotations

import json
from importlib.resources import files

from shapesym.codegen.lowering import Step, Term, steps_in
from shapesym.codegen.program import Assign, Program, Require, Return, terms_in


def javascript_function(program: Program) -> str:
    """From an array of the `parameters` to an array of the results. It may throw RangeError."""
    runtime = files(__package__).joinpath("javascript_runtime.js").read_text("ascii")
    # Values stand in one array, since an engine has room for only so many locals.
    places: dict[Term, int] = {symbol: index for index, symbol in enumerate(program.parameters)}

    def place(term: Term) -> str:
        return f"v[{places.setdefault(term, len(places))}]"

    def value(term: Term) -> str:
        if term is None or isinstance(term, (bool, float)):
            return json.dumps(term)
        return f"{term}n" if isinstance(term, int) else place(term)

    def call(step: Step) -> str:
        return f'{place(step)} = ops["{step.op}"]({", ".join(map(value, step.args))});'

    lines = ["const v = [...parameters];"]
    for instruction in program.body:
        for term in terms_in([instruction]):
            lines += map(call, steps_in(term, places))
        match instruction:
            case Assign(target, term):
                lines.append(f"{place(target)} = {value(term)};")
            case Require(test, complaint):
                message = script_json(complaint)
                lines.append(f"if ({value(test)} === false) throw new RangeError({message});")
            case Return(terms):
                lines.append(f"return [{', '.join(map(value, terms))}];")
            case _:
                raise NotImplementedError(f"JavaScript has no {type(instruction).__name__}")
    return "\n".join(["(() => {", runtime, "return (parameters) => {", *lines, "};", "})()"])


def script_json(item: object) -> str:
    """JSON that cannot end the `<script>` element that it stands in."""
    return json.dumps(item, separators=(",", ":")).replace("<", "\\u003c")
