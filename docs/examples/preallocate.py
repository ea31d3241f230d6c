"""A whole compiler pass, on a toy IR with a loop. Run it with `python preallocate.py`.

The program appends the rows of `x` to a cache, one on each iteration. The pass reads it, asks how
large the cache gets, and emits code that reserves that much before the loop. It also replaces each
`dim` of a computed tensor by arithmetic on the inputs' sizes.
"""

from dataclasses import dataclass, field

import shapesym as ss
from shapesym import hosts, ops
from shapesym.reification import reify
from shapesym.rules import TRUE, Trip, axis_size, iterate, scalar


@dataclass
class Op:
    """`result = name operands attributes`. A loop has `arguments` and a `body`."""

    result: str
    name: str
    operands: list[str]
    attributes: dict[str, int] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    body: list["Op"] = field(default_factory=list)  # yields the result of its last operation


INPUTS = {"x": ss.Tensor(["n", 64], "float32"), "cache": ss.Tensor(["past", 64], "float32")}
BODY = [Op("row", "row", ["x", "i"]), Op("grown", "append", ["seen", "row"])]
PROGRAM = [
    Op("count", "dim", ["x"], {"axis": 0}),
    Op("all", "for", ["count", "cache"], arguments=["i", "seen"], body=BODY),
    Op("pooled", "halve", ["all"]),
    Op("length", "dim", ["pooled"], {"axis": 0}),
]


def lines(block, indent=""):
    for op in block:
        attributes = [f"{name}={number}" for name, number in op.attributes.items()]
        arguments = [f"({', '.join(op.arguments)}):"] if op.body else []
        yield indent + " ".join([op.result, "=", op.name, *op.operands, *attributes, *arguments])
        yield from lines(op.body, indent + "    ")


# Read: a rule for each operation, and a Graph for each block.

RULES = ss.Registry()
RULES.add("halve", "n k -> (n + 1) // 2 k")
RULES.add("row", lambda facts, x, i: ops.narrow(facts, x, 0, scalar(i), 1))
RULES.add("append", lambda facts, a, b: ops.concat(facts, [a, b]))
RULES.add("dim", lambda facts, x, axis: ss.Tensor([], "int64", [axis_size(x, axis)]))


@RULES.rule("for")
def counted_loop(facts, count: ss.Tensor, initial: ss.Value, *, body: ss.Region):
    def step(i, carried):
        return Trip(TRUE, body.run(ss.Tensor([], "int64", [i]), *carried), ())

    return iterate(facts, body, step, [initial], scalar(count)).carried


def read(block, graph):
    for op in block:
        attributes = dict(op.attributes)
        if op.body:
            attributes["body"] = read(op.body, ss.Graph(dict.fromkeys(op.arguments, ss.UNKNOWN)))
        graph.add(op.name, *op.operands, output=op.result, **attributes)
    graph.output(block[-1].result)
    return graph


# Emit: `reify` calls these three methods, and each appends an operation.


class Builder:
    def __init__(self):
        self.block = []

    def constant(self, number):
        return self._add("constant", [], value=number)

    def read(self, place):
        return self._add("dim", [place.value], axis=place.position)

    def apply(self, step, *operands):
        return self._add(step.op, list(operands))

    def _add(self, name, operands, **attributes):
        for op in self.block:
            if (op.name, op.operands, op.attributes) == (name, operands, attributes):
                return op.result
        self.block.append(Op(f"%{len(self.block)}", name, operands, attributes))
        return self.block[-1].result


# Ask and rewrite.


def preallocate(program, analysis):
    builder = Builder()
    for op in program:
        if op.name == "for":
            rows = analysis[op.body[-1].result].shape[0]  # in terms of the loop's counter
            with analysis.facts.scope(ss.ge(scalar(analysis[op.operands[0]]), 1)) as in_body:
                _, most = in_body.bounds(rows, in_terms_of="n past")
            (size,) = reify([most], INPUTS, builder)
            builder.block.append(Op(f"{op.result}.buffer", "reserve", [size]))
        elif op.name == "dim" and op.operands[0] not in INPUTS:
            op = Op(op.result, "copy", reify(analysis[op.result].data, INPUTS, builder))
        builder.block.append(op)
    return builder.block


analysis = hosts.infer(read(PROGRAM, ss.Graph(INPUTS)), RULES, strict=True)
rewritten = preallocate(PROGRAM, analysis)

if __name__ == "__main__":
    print(*lines(rewritten), sep="\n")
