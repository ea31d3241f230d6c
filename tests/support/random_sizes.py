"""Random computations of sizes, as exporters write them: from `Shape`, through ints and floats."""

from onnx import TensorProto

from tests.support.growing import TooFewRuns


class SizeMaker:
    """Makes int64 vectors in a `GrowingGraph`. A size is a vector of one element."""

    def __init__(self, rng, graph):
        self.rng, self.graph = rng, graph
        self.tensors = []

    def tensor(self, ranks=range(1, 6), dtype=None):
        """One of the tensors so far, and most often a late one."""
        fitting = [
            name
            for name in self.tensors
            if self.graph[name].ndim in ranks and dtype in (None, self.graph[name].dtype.name)
        ]
        if not fitting:
            raise TooFewRuns
        return fitting[-1] if self.chance(0.5) else self.rng.choice(fitting)

    def chance(self, probability):
        return self.rng.randrange(100) >= 100 * (1 - probability)

    def axis(self, x):
        rank = self.graph[x].ndim
        return self.rng.randrange(rank) - rank * self.chance(0.3)

    def number(self, *choices):
        return self.graph.constant([self.rng.choice(choices)])

    def vector(self, sizes):
        return sizes[0] if len(sizes) == 1 else self.graph.apply("Concat", *sizes, axis=0)

    def dim(self, x, axis):
        graph = self.graph
        if graph.opset >= 15 and self.chance(0.3):
            return graph.apply("Shape", x, start=axis, end=axis + 1 or None)
        return graph.apply("Gather", graph.apply("Shape", x), graph.constant([axis]))

    def size(self, depth=2):
        """A size that is seldom negative."""
        if depth == 0 or self.chance(0.35):
            return self.rng.choice([self._constant, self._dim, self._dim, self._measure])()
        kinds = [self._arithmetic] * 4 + [self._through_float] * 2 + [self._choice, self._unary]
        return self.rng.choice(kinds)(depth - 1)

    def signed(self):
        size = self.size()
        return self.graph.apply("Neg", size) if self.chance(0.3) else size

    def _constant(self):
        return self.number(1, 2, 0, 3, 4, 7)

    def _dim(self):
        x = self.tensor()
        return self.dim(x, self.axis(x))

    def _measure(self):
        """A count, a reduction of a shape, or an element of some integer tensor."""
        graph, x = self.graph, self.tensor()
        if graph[x].dtype.name == "int64":
            flat = graph.apply("Reshape", x, graph.constant([-1]))
            return graph.apply("Gather", flat, self.number(0, -1, 1))
        op = self.rng.choice(["Size", "ReduceProd", "ReduceSum", "ReduceMax", "ReduceMin"])
        if op == "Size":
            return graph.apply("Unsqueeze", graph.apply(op, x), graph.constant([0]))
        return graph.apply(op, graph.apply("Shape", x))

    def _arithmetic(self, depth):
        op = self.rng.choice(["Add", "Sub", "Mul", "Div", "Div", "Mod", "Min", "Max"])
        left = self.size(depth)
        right = self.number(2, 1, 3, 4, -2) if self.chance(0.6) else self.size(depth)
        return self.graph.apply(
            op, left, right, fmod=self.rng.randrange(2) if op == "Mod" else None
        )

    def _unary(self, depth):
        graph, size = self.graph, self.graph.apply("Sub", self.size(depth), self.number(2, 5))
        op = self.rng.choice(["Abs", "Sign", "Clip", "Cast"])
        if op == "Cast":
            narrow = self.rng.choice([TensorProto.INT32, TensorProto.BOOL, TensorProto.UINT8])
            return graph.apply(op, graph.apply(op, size, to=narrow), to=TensorProto.INT64)
        limits = [graph.constant(n) for n in (0, self.rng.randint(1, 5))] if op == "Clip" else []
        return graph.apply(op, size, *limits)

    def _choice(self, depth):
        graph = self.graph
        op = self.rng.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"])
        test = graph.apply(op, self._dim(), self.size(0))
        if self.chance(0.3):
            other = graph.apply("Not", graph.apply("Equal", self._dim(), self._constant()))
            test = graph.apply(self.rng.choice(["And", "Or", "Xor"]), test, other)
        return graph.apply("Where", test, self.size(depth), self.size(0))

    def _through_float(self, depth):
        graph, rng = self.graph, self.rng
        code, dtype = rng.choice([(TensorProto.FLOAT, "float32"), (TensorProto.DOUBLE, "float64")])
        x = graph.apply("Cast", self.size(depth), to=code)
        for _ in range(rng.randint(1, 3)):
            op = rng.choice(["Mul", "Div", "Mul", "Div", "Add", "Sub", "Max", "Pow", "Sqrt"])
            if op == "Sqrt":
                x = graph.apply(op, x)
            elif self.chance(0.2):
                x = graph.apply(op, x, graph.apply("Cast", self._dim(), to=code))
            else:
                other = rng.choice([2, 0.5, 3, 1, 1.5, 0.25, 0.7, 0.1, 1 / 3, 7, -2])
                x = graph.apply(op, x, graph.constant(other, dtype))
            if self.chance(0.4):
                x = graph.apply(rng.choice(["Floor", "Ceil", "Round"]), x)
        return graph.apply("Cast", x, to=TensorProto.INT64)
