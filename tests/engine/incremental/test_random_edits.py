"""A state machine edits a graph, in regions too, and compares its session with new analyses."""

import re
from contextlib import suppress
from itertools import count, product

from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import shapesym as ss
from shapesym import Graph, InputError, Node, Registry, Session, ShapeError, Tensor

RULES = Registry()
POINTS = [dict(zip("nmp", sizes, strict=True)) for sizes in product((0, 1, 2, 6), repeat=3)]
PICKS = st.integers(0, 60)


def vector(size):
    return Tensor([size], "float32")


@RULES.rule("limit")
def limit(facts, x, *, to):
    facts.require(ss.le(x.shape[0], to))
    return x


@RULES.rule("head")
def head(facts, x):
    return x if facts.proves(ss.le(x.shape[0], 5)) else vector(ss.minimum(x.shape[0], 5))


@RULES.rule("some")
def some(facts, x):
    return vector(facts.fresh(0, x.shape[0]))


@RULES.rule("filled")
def filled(facts, x):
    return x if facts.try_assume(ss.ge(x.shape[0], 1)) else vector(ss.maximum(x.shape[0], 1))


def new_node(kind, a, b, output):
    def region(*inputs):
        inner = Graph(dict.fromkeys(inputs, ss.UNKNOWN))
        first = inputs[-1] if inputs else a
        inner.nodes.append(Node("concat", [[first, b]], [f"{output}.{next(serials)}"]))
        inner.outputs = [*inputs[1:-1], *inner.nodes[0].outputs]
        return inner

    serials = count()
    match kind:
        case "add_n" | "concat":
            return Node(kind, [[a, b]], [output])
        case "limit":
            return Node(kind, [a], [output], {"to": 5})
        case "match_cast":
            return Node(kind, [a], [output], {"to": vector("k")})
        case "tile":
            return Node(kind, [a], [output], {"repeats": ["k"]})
        case "if":
            regions = {"then_branch": region(), "else_branch": Graph(outputs=[b])}
            return Node(kind, ["test"], [output], regions=regions)
        case "loop":
            body = region(f"{output}.i", f"{output}.go", f"{output}.x")
            return Node(kind, ["trips", "true", a], [output], regions={"body": body})
        case "call":
            return Node(kind, [a], [output], regions={"body": region(f"{output}.x")})
    return Node(kind, [a], [output])


KINDS = st.sampled_from(
    "add_n concat negative limit head some filled match_cast tile if loop call".split()  # noqa: SIM905
)
CONSTANTS = {
    "test": Tensor([], "bool", ["n > 1"]),
    "true": Tensor([], "bool", [True]),
    "trips": Tensor([], "int64", ["p"]),
}


def new_session():
    graph = Graph({"x": vector("n"), "y": vector("m"), "z": vector("p")}, dict(CONSTANTS))
    for kind, a, b, output in (
        ("concat", *"xya"),
        ("loop", *"azb"),
        ("add_n", *"yzc"),
        ("head", *"ccd"),
    ):
        graph.nodes.append(new_node(kind, a, b, output))
    graph.output("a")
    return Session(graph, RULES)


def graphs(graph):
    yield graph
    for node in graph.nodes:
        for region in node.regions.values():
            yield from graphs(region)


def pick(items, number):
    return items[number % len(items)]


def results(graph):
    return [node.outputs[0] for inner in graphs(graph) for node in inner.nodes]


def visible(graph, name):
    """The vectors that a node can use without a cycle, and the graph that has it."""
    found = [n for n in graph.inputs if not n.endswith((".i", ".go"))]
    for node in graph.nodes:
        if name in node.outputs:
            return found, graph
        for region in node.regions.values():
            if inner := visible(region, name):
                return found + inner[0], inner[1]
        found.append(node.outputs[0])
    return None


def answer(ask, *arguments):
    """What a question gives, with fresh symbols anonymous."""
    try:
        return re.sub(r"_[udv][\d_]+", "_u", str(ask(*arguments)))
    except InputError:
        return "refused"


def agree(a, b):
    """Sums of fresh symbols are ordered by their names, so the letters are compared."""
    return sorted(a) == sorted(b) if "_u" in a else a == b


def value_at(item, point):
    if not {symbol.name for symbol in ss.free_symbols(item)} <= point.keys():
        return None
    return ss.evaluate(item, point)


def runs(statements, point):
    return all(value_at(statement.condition, point) is not False for statement in statements)


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.session, self.history, self.names = new_session(), [], count()
        self.has_statements = False

    @initialize(is_curious=st.booleans())
    def start(self, is_curious):
        self.is_curious = is_curious

    @invariant()
    def perhaps_ask_everything(self):
        """An answer can go stale only if it was asked for before the edit."""
        if self.is_curious:
            self.compare_with_a_session_that_was_never_asked()

    def do(self, edit):
        with suppress(InputError, ShapeError):
            edit(self.session)
            self.history.append(edit)

    def place(self, at, a, b):
        target = pick(results(self.session.graph), at)
        names, _ = visible(self.session.graph, target)
        return target, pick(names, a), pick(names, b)

    @rule(kind=KINDS, at=PICKS, a=PICKS, b=PICKS, use=st.booleans())
    def insert(self, kind, at, a, b, use):
        (target, a, b), name = self.place(at, a, b), f"v{next(self.names)}"
        self.do(lambda s: s.insert(new_node(kind, a, b, name), before=target))
        if use:
            self.do(lambda s: s.replace(target, new_node("add_n", name, b, target)))

    @rule(kind=KINDS, at=PICKS, a=PICKS, b=PICKS, how=st.sampled_from(["", "", "keep", "directly"]))
    def replace(self, kind, at, a, b, how):
        target, a, b = self.place(at, a, b)
        self.has_statements |= how == "keep"

        def directly(session):
            nodes = visible(session.graph, target)[1].nodes
            nodes[[node.outputs[0] for node in nodes].index(target)] = new_node(kind, a, b, target)

        def through(session):
            session.replace(target, new_node(kind, a, b, target), keep_requirements=bool(how))

        self.do(directly if how == "directly" else through)

    @rule(at=PICKS, a=PICKS, keep=st.booleans())
    def fold(self, at, a, keep):
        target, new, _ = self.place(at, a, a)
        if len(self.session.graph.nodes) > 2:
            self.has_statements |= keep
            self.do(lambda s: s.replace_all_uses(target, new, keep_requirements=keep))
            self.do(lambda s: s.remove(target))

    @rule(at=PICKS, other=PICKS)
    def try_a_cycle(self, at, other):
        nodes = self.session.graph.nodes
        node, used = pick(nodes, at), pick(nodes, other).outputs[0]
        self.session.replace(node, Node("negative", [used], node.outputs))
        if answer(ss.analyze, self.session.graph, RULES) == "refused":
            assert answer(self.session.__getitem__, used) == "refused"
        self.session.replace(node.outputs[0], node)

    @rule(name=st.sampled_from("yw"), size=st.sampled_from(["m", "m - 1", "2*m", "m + n"]))
    def set_input(self, name, size):
        self.do(lambda s: s.graph.inputs.update({name: vector(size)}))

    @rule(at=PICKS)
    def set_output(self, at):
        name = pick(self.session.graph.nodes, at).outputs[0]
        self.do(lambda s: setattr(s.graph, "outputs", [name]))

    @rule(claim=st.sampled_from(["n <= 4", "n == m", "p >= 1", "m % 2 == 0"]), hard=st.booleans())
    def state(self, claim, hard):
        self.has_statements = True
        self.do(lambda s: s.require(claim) if hard else s.assume(claim))

    @rule(at=PICKS)
    def ask(self, at):
        answer(self.session.__getitem__, pick(results(self.session.graph), at))

    @rule()
    def compare(self):
        self.compare_with_a_session_that_was_never_asked()
        self.compare_with_a_new_analysis()

    def teardown(self):
        self.compare()

    def compare_with_a_session_that_was_never_asked(self):
        twin = new_session()
        for edit in self.history:
            edit(twin)
        names = results(twin.graph)
        expected = {name: answer(twin.__getitem__, name) for name in reversed(names)}
        for name in names:
            assert agree(answer(self.session.__getitem__, name), expected[name]), name

    def compare_with_a_new_analysis(self):
        session, afresh = self.session, ss.analyze(self.session.graph, RULES)
        whole = session.analysis()
        if not self.has_statements:
            assert whole.result.may_be_empty == afresh.result.may_be_empty
            assert len(whole.errors) == len(afresh.errors)
            for name in results(session.graph):
                assert agree(answer(whole.__getitem__, name), answer(afresh.__getitem__, name))
        if afresh.errors or whole.errors:
            return
        try:
            facts = session.facts
        except ShapeError:  # only a statement, or what a rule chose to assume, can be the cause
            ops = {node.op for graph in graphs(session.graph) for node in graph.nodes}
            assert self.has_statements or "filled" in ops
            return
        sizes = [value.shape[0] for value in afresh.inputs.values()]
        assumed = (*afresh.assumptions, *facts.assumptions)
        for point in POINTS:
            if not runs(assumed, point) or any(value_at(size, point) < 0 for size in sizes):
                continue
            runs_afresh, runs_here = (
                runs(afresh.requirements, point),
                runs(facts.requirements, point),
            )
            if not self.has_statements and not afresh.result.fresh_symbols:
                assert runs_afresh == runs_here, point
            if runs_afresh and runs_here:
                for name in results(session.graph):
                    if name in afresh.result.top.values:
                        found = {value_at(v[name].shape[0], point) for v in (session, afresh)}
                        assert len(found - {None}) <= 1, (name, point)


TestEdits = Edits.TestCase
TestEdits.settings = settings(stateful_step_count=20, deadline=None)
