"""Random programs whose ranks and sizes depend on flags, on input elements and on sizes of 1."""

import itertools
import pickle
import random

import numpy as np

import shapesym as ss
import shapesym.onnx
from tests.support.runtime import REFUSALS, bind_elements, broken, compare, parse, session

_STEPS = [
    "Relu ({a})",
    "Squeeze ({a})",
    "Squeeze ({a})",
    "Squeeze ({a}, {axis})",
    "Unsqueeze ({a}, {axis})",
    "Add ({a}, {b})",
    "Add ({a}, {b})",
    "Gemm <transB = 1> ({a}, {a})",
    "Concat <axis = -1> ({a}, {b})",
    "Transpose ({a})",
    "Reshape ({a}, last)",
    "Flatten <axis = 0> ({a})",
    "ReduceSum <keepdims = 0> ({a}, {axis})",
    "Gather ({a}, zero)",
    "Slice ({a}, first, k1)",
    "Expand ({a}, k1)",
    "Reshape ({a}, k)",
]


class _Block:
    def __init__(self, rng, names, tensors, depth):
        self.rng, self.names, self.tensors, self.depth = rng, names, list(tensors), depth
        self.lines = []

    def pick(self):
        return self.rng.choice(self.tensors[-2:] if self.rng.random() < 0.7 else self.tensors)

    def emit(self, text):
        name = f"v{next(self.names)}"
        self.lines.append(f"{name} = {text}")
        return name

    def test(self):
        match self.rng.randrange(4):
            case 0:
                return self.emit(f"Gather (flags, {self.rng.choice(['zero', 'one'])})")
            case 1:
                return self.emit("Greater (k1, second)")
        shape = self.emit(f"Shape ({self.pick()})")
        if self.rng.random() < 0.4:
            return self.emit(f"Equal ({self.emit(f'Size ({shape})')}, two)")
        return self.emit(f"Equal ({self.emit(f'Gather ({shape}, last)')}, second)")

    def step(self):
        rng, a, b = self.rng, self.pick(), self.pick()
        match rng.randrange(10 if self.depth else 6):
            case 0:
                text = f"Expand ({a}, {self.emit(f'Shape ({b})')})"
            case 6 | 7 | 8:
                then, otherwise = (self.region("", "", []) for _ in range(2))
                text = f"If ({self.test()}) <then_branch = {then}, else_branch = {otherwise}>"
            case 9:
                i, going, carried = (f"v{next(self.names)}" for _ in range(3))
                inputs = f"int64 {i}, bool {going}, float[] {carried}"
                body = self.region(inputs, going, [carried])
                text = f"Loop ({rng.choice(['trips', 'trips', 'two'])}, yes, {a}) <body = {body}>"
            case _:
                text = rng.choice(_STEPS).format(a=a, b=b, axis=rng.choice(["first", "last"]))
        self.tensors.append(self.emit(text))

    def region(self, inputs, going, carried):
        inner = _Block(self.rng, self.names, [*self.tensors, *carried], self.depth - 1)
        for _ in range(self.rng.randint(0, 2)):
            inner.step()
        outputs = [f"bool {inner.emit(f'Identity ({going})')}"] if going else []
        outputs.append(f"float[] {inner.emit(f'Identity ({inner.tensors[-1]})')}")
        return f"g ({inputs}) => ({', '.join(outputs)}) {{ {' '.join(inner.lines)} }}"


def random_program(seed):
    """The text of a graph whose inputs have the sizes n and m."""
    rng = random.Random(seed)
    top = _Block(rng, itertools.count(), ["scalar", "y", "x"], depth=2)
    for _ in range(rng.randint(3, 6)):
        top.step()
    return f"""(float[n, m] x, float[m] y, bool[2] flags, int64[2] k, int64 trips) => (out)
        <int64[1] first = {{0}}, int64[1] second = {{1}}, int64[1] last = {{-1}}, bool yes = {{1}},
        int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, float scalar = {{0}}> {{
        k1 = Gather (k, second) {chr(10).join(top.lines)} out = Identity ({top.tensors[-1]}) }}"""


def check_program(text, tries=16):
    """Hold the analysis, its code, a Session and fixed values against each run that succeeds.

    Returns how many shapes of guarded tensors were compared.
    """
    model = parse(text)
    try:
        runner = session(model)
    except REFUSALS:  # its own inference has found a node that cannot run
        return 0
    analysis = shapesym.onnx.analyze(model)
    assert not any("failed" in warning for warning in analysis.warnings), analysis.warnings
    assert dict(ss.Analysis.from_json(analysis.to_json())) == dict(analysis)
    assert pickle.loads(pickle.dumps(dict(analysis))) == dict(analysis)
    names = [output.name for output in runner.get_outputs()]
    shapes = None if analysis.errors else analysis.shape_function(names)
    editor = ss.Session(analysis.graph, analysis.registry)
    rng, guarded, fixed = np.random.default_rng(0), 0, None
    for _ in range(tries):
        n, m = rng.choice([1, 1, 2, 3], size=2).tolist()
        data = {
            "flags": rng.random(2) < 0.5,
            "k": rng.choice([-1, 0, 1, 1, n, m], size=2),
            "trips": np.array(rng.integers(4)),
        }
        inputs = {"x": np.ones((n, m), "f"), "y": np.ones(m, "f"), **data}
        try:
            run = dict(zip(names, runner.run(names, inputs), strict=True))
        except REFUSALS:
            continue
        # The label `m` is split where only different branches use `x` and `y`.
        sizes = bind_elements(data, {"n": n, "m": m, "y_dim0": m})
        if broken(analysis.assumptions, sizes) or not all(array.size for array in run.values()):
            continue  # onnxruntime skips some checks on empty tensors
        assert shapes, f"it runs at {sizes}, but: {analysis.errors[0]}"
        found = shapes({name: array.shape for name, array in inputs.items()}, data)
        sources = [(analysis.__getitem__, dict(sizes)), (editor.__getitem__, dict(sizes))]
        if fixed is None:
            fixed = shapesym.onnx.analyze(model, values=data)
            sources.append((fixed.__getitem__, dict(sizes)))
        for name, actual in run.items():
            for value_of, bound in sources:
                if (value := value_of(name)) is not ss.UNKNOWN:
                    compare(name, value, actual, bound)
            if found[name] is not None:
                assert all(a in (None, b) for a, b in zip(found[name], actual.shape, strict=True))
                guarded += bool(analysis[name].cases)
        unmet = broken(analysis.requirements, sources[0][1])
        assert unmet is None, f"a run at {sizes} breaks the requirement {unmet}"
    return guarded
