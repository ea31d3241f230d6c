"""Small graphs with rules of their own, so that reports on them change only when reports do."""

from shapesym import (
    UNKNOWN,
    Graph,
    Registry,
    ShapeError,
    Tensor,
    analyze,
    dim,
    eq,
    le,
)

rules = Registry()


@rules.rule("relu")
def _relu(facts, x: Tensor):
    return Tensor(x.shape, x.dtype)


@rules.rule("pool")
def _pool(facts, x: Tensor):
    return Tensor([*x.shape[:-1], x.shape[-1] // 2], x.dtype)


@rules.rule("plus")
def _plus(facts, a: Tensor, b: Tensor):
    return Tensor(map(facts.require_equal, a.shape, b.shape), a.dtype)


@rules.rule("embed")
def _embed(facts, x: Tensor, table: Tensor):
    facts.require(le(x.shape[-1], table.shape[0]))
    return Tensor(x.shape, x.dtype)


@rules.rule("halves")
def _halves(facts, x: Tensor):
    facts.require(eq(x.shape[-1] % 2, 0))
    return [Tensor([*x.shape[:-1], x.shape[-1] // 2], x.dtype)] * 2


@rules.rule("keep_some")
def _keep_some(facts, x: Tensor):
    return Tensor([facts.fresh(0, x.shape[0]), *x.shape[1:]], x.dtype)


@rules.rule("drop_ones")
def _drop_ones(facts, x: Tensor):
    verdicts = [facts.decide(eq(size, 1)) for size in x.shape]
    if None in verdicts:
        return Tensor(None, x.dtype)
    return Tensor([size for size, one in zip(x.shape, verdicts, strict=True) if not one], x.dtype)


@rules.rule("make")
def _make(facts, *operands, shape):
    return Tensor(map(dim, shape), "float32")


@rules.rule("first_of")
def _first_of(facts, *, taken, other):
    return taken.run()


@rules.rule("refuse")
def _refuse(facts, x: Tensor):
    raise ShapeError("it refuses everything")


def toy(inputs, build, **options):
    """The analysis of a graph with float inputs. `build(graph)` adds nodes and gives outputs."""
    graph = Graph()
    for name, shape in inputs.items():
        graph.input(name, UNKNOWN if shape is None else Tensor(shape, "float32"))
    outputs = build(graph)
    graph.output(*([outputs] if isinstance(outputs, str) else outputs))
    return analyze(graph, rules, **options)


def everything():
    """An analysis with something in each section of a listing, and an error."""

    def build(g):
        g.constant("table", Tensor([512, 8], "float32"))
        g.add("embed", "x", "table", output="placed")
        g.add("embed", "placed", "table", output="again")
        g.add("halves", "again", output=["left", "right"])
        taken, other = g.region(), g.region()
        taken.output(taken.add("pool", "left", output="pooled"))
        other.output(other.add("relu", "right", output="unused"))
        g.add("first_of", taken=taken, other=other, output="chosen")
        g.add("keep_some", "chosen", output="kept")
        g.declared = {"custom": Tensor(["batch", 7], "float32")}
        g.add("mystery", "x", None, ["left", "right"], output="custom")
        g.add("plus", "custom", "table", output="bad")
        return ["kept", "bad"]

    return toy({"x": ["batch", "seq"]}, build, assume=["batch <= 64"])
