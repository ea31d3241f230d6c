"""Random programs with branches, loops and sequences, checked against onnxruntime."""

import itertools
import random

import numpy as np

import shapesym.onnx
from shapesym.dims import UNKNOWN
from shapesym.values import RankedTensorArray, Tensor, TensorList
from tests.support.runtime import REFUSALS, broken, compare, parse, session

_TYPES = {"vector": "float[?]", "number": "int64", "test": "bool", "sequence": "seq(float[?])"}
_CARRIED = ("vector", "vector", "number", "sequence")


class _Block:
    """The nodes of one graph, and the values of each kind that it sees."""

    def __init__(self, rng, names, visible, depth):
        self.rng, self.names, self.depth = rng, names, depth
        self.visible = {kind: list(values) for kind, values in visible.items()}
        self.lines = []

    def pick(self, kind):
        values = self.visible[kind]
        return self.rng.choice(values[-2:] if self.rng.random() < 0.5 else values)

    def new(self, kind=None):
        name = f"v{next(self.names)}"
        if kind:
            self.visible[kind].append(name)
        return name

    def emit(self, text, kind=None):
        name = self.new(kind)
        self.lines.append(f"{name} = {text}")
        return name

    def constant(self, low=0, high=3):
        return self.emit(f"Constant <value_int = {self.rng.randint(low, high)}> ()")

    def number(self):
        return self.pick("number") if self.rng.random() < 0.6 else self.constant()

    def listed(self, number):
        return self.emit(f"Unsqueeze ({number}, axis)")

    def test(self):
        if self.rng.random() < 0.2:
            return self.pick("test")
        op = self.rng.choice(["Less", "Greater", "Equal"])
        test = self.emit(f"{op} ({self.pick('number')}, {self.number()})")
        if self.rng.random() < 0.2:
            test = self.emit(f"Not ({test})")
        return self.emit(f"And ({test}, {self.test()})") if self.rng.random() < 0.2 else test

    def change(self, kind, old):
        """A value that is made from `old`, as a loop's next one mostly is."""
        rng, other = self.rng, self.pick("vector")
        if kind == "number":
            op = rng.choice(["Add", "Add", "Sub", "Mul", "Min"])
            return self.emit(
                f"{op} ({old}, {self.constant() if op == 'Mul' else self.number()})", kind
            )
        if kind == "sequence":
            if rng.random() < 0.2:
                return self.emit(f"SequenceErase ({old})", kind)
            position = f", {self.constant(-1, 0)}" if rng.random() < 0.2 else ""
            return self.emit(f"SequenceInsert ({old}, {other}{position})", kind)
        match rng.randrange(6):
            case 0 | 1:
                return self.emit(f"Concat <axis = 0> ({old}, {other})", kind)
            case 2:
                return self.emit(f"Add ({old}, {other})", kind)
            case 3:
                start = self.number()
                end = self.emit(f"Add ({start}, {self.number()})")
                return self.emit(f"Slice ({old}, {self.listed(start)}, {self.listed(end)})", kind)
            case 4:
                return self.emit(f"Mul ({old}, {self.emit(f'MatMul ({old}, {other})')})", kind)
        return self.emit(f"Neg ({old})", kind)

    def step(self):
        vector, sequence = self.pick("vector"), self.pick("sequence")
        match self.rng.randrange(14 if self.depth else 10):
            case 0 | 1 | 2:
                kind = self.rng.choice(_CARRIED)
                self.change(kind, self.pick(kind))
            case 3:
                self.emit(f"Size ({vector})", "number")
            case 4:
                self.emit(f"ConstantOfShape ({self.listed(self.number())})", "vector")
            case 5:
                self.emit(f"Gather ({vector}, {self.listed(self.number())})", "vector")
            case 6:
                mask = self.emit(f"Greater ({vector}, zero)")
                self.emit(f"Compress ({vector}, {mask})", "vector")
            case 7:
                self.emit(f"SequenceLength ({sequence})", "number")
            case 8:
                self.emit(f"SequenceAt ({sequence}, {self.number()})", "vector")
            case 9:
                self.emit(f"ConcatFromSequence <axis = 0> ({sequence})", "vector")
            case 10 | 11:
                self.branch()
            case _:
                self.loop()

    def inner(self):
        return _Block(self.rng, self.names, self.visible, self.depth - 1)

    def fill(self, most):
        for _ in range(self.rng.randint(0, most)):
            self.step()
        return self

    def as_graph(self, inputs, results):
        outputs = [f"{_TYPES[kind]} {self.emit(f'Identity ({name})')}" for kind, name in results]
        return f"g ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {' '.join(self.lines)} }}"

    def branch(self):
        kinds = self.rng.choices(_CARRIED, k=self.rng.randint(1, 2))
        blocks = [self.inner().fill(3) for _ in range(2)]
        then, otherwise = (b.as_graph([], [(k, b.pick(k)) for k in kinds]) for b in blocks)
        test = self.test()
        outputs = ", ".join(map(self.new, kinds))
        self.lines.append(
            f"{outputs} = If ({test}) <then_branch = {then}, else_branch = {otherwise}>"
        )

    def loop(self):
        rng, body = self.rng, self.inner()
        kinds = rng.choices(_CARRIED, k=rng.randint(1, 3))
        trip, going = body.new("number"), body.new()
        carried = [(kind, body.new(kind)) for kind in kinds]
        body.fill(2)
        results = [
            (kind, body.change(kind, name) if rng.random() < 0.7 else body.pick(kind))
            for kind, name in carried
        ]
        goes_on = going if rng.random() < 0.6 else body.test()
        inputs = [f"int64 {trip}", f"bool {going}", *(f"{_TYPES[k]} {n}" for k, n in carried)]
        graph = body.as_graph(inputs, [("test", goes_on), *results])
        trips = rng.choice(["n_size", "t_size", "t_size", self.constant()])
        operands = [trips, "yes" if rng.random() < 0.7 else self.test(), *map(self.pick, kinds)]
        outputs = ", ".join(map(self.new, kinds))
        self.lines.append(f"{outputs} = Loop ({', '.join(operands)}) <body = {graph}>")


def random_program(seed):
    """The text of a graph whose inputs have the sizes n, m and t."""
    visible = {
        "vector": ["z", "y", "x"],
        "number": ["n_size", "t_size"],
        "test": ["flag"],
        "sequence": ["pair", "empty"],
    }
    rng = random.Random(seed)
    top = _Block(rng, itertools.count(), visible, depth=2).fill(1)
    for _ in range(rng.randint(1, 2)):
        rng.choice([top.branch, top.loop, top.loop])()
        top.fill(1)
    return f"""(float[n] x, float[m] y, float[t] z, bool flag) => (n_size)
        <int64[1] axis = {{0}}, float zero = {{0}}, bool yes = {{1}}> {{
        n_size = Size (x) t_size = Size (z) empty = SequenceEmpty () pair = SequenceConstruct (x, y)
        {chr(10).join(top.lines)} }}"""


def compare_sequence(name, value, arrays, sizes):
    """Assert that a list or an array is true of some NumPy arrays."""
    if isinstance(value, TensorList):
        for item, array in zip(value.items, arrays, strict=True):
            compare(name, item, array, sizes)
        return
    assert isinstance(value, RankedTensorArray), f"{name} is {value}"
    compare(name, Tensor([value.size]), np.empty(len(arrays)), sizes)
    for array in arrays:
        assert not value.blank
        compare(name, Tensor(value.shape_hint, value.dtype), array, sizes)
    for axis, total in enumerate(value.totals or ()):
        compare(name, Tensor([total]), np.empty(sum(a.shape[axis] for a in arrays)), sizes)


def check_program(text, tries=12):
    """Hold the analysis against each run that succeeds, and return how many did."""
    model = parse(text)
    analysis = shapesym.onnx.analyze(model)
    assert all("runs only if" in warning for warning in analysis.warnings), analysis.warnings
    runner, rng, ran = session(model), np.random.default_rng(0), 0
    names = [output.name for output in runner.get_outputs()]
    for _ in range(tries):
        sizes = dict(zip("nmt", rng.integers(4, size=3).tolist(), strict=True))
        if rng.random() < 0.4:
            sizes["m"] = sizes["n"]
        inputs = {
            k: rng.normal(size=sizes[n]).astype("f") for k, n in zip("xyz", "nmt", strict=True)
        }
        sizes["flag[0]"] = int(rng.random() < 0.5)
        try:
            results = runner.run(names, {**inputs, "flag": np.array(sizes["flag[0]"], bool)})
        except REFUSALS:
            continue
        assert not analysis.errors, f"it runs at {sizes}, but: {analysis.errors[0]}"
        assert not analysis.assumptions
        for name, actual in zip(names, results, strict=True):
            assert analysis[name] is not UNKNOWN
            check = compare_sequence if isinstance(actual, list) else compare
            check(name, analysis[name], actual, sizes)
        unmet = broken(analysis.requirements, sizes)
        assert unmet is None, f"a run at {sizes} breaks the requirement {unmet}"
        ran += 1
    return ran
