"""Random ONNX graphs over the operators that change shapes. Each `add_` method is one kind."""

import numpy as np
from onnx import numpy_helper

from tests.support.departures import INT64_MAX
from tests.support.growing import GrowingGraph
from tests.support.random_sizes import SizeMaker

SYMBOLS = ("a", "b", "c")
_SIZE_POOLS = [(4, 6, 12), (2, 3, 4, 5, 7, 8, 10), (2, 3, 4, 6, 9), (1, 2, 3, 5), (1, 1, 2, 4)]
_SIZE_POOLS += [(0, 1, 2, 3), (0, 1, 4, 6), (0, 1, 2, 3, 4, 5, 13)]


def random_graph(rng):
    """A `GrowingGraph` with its runs, made with a `random.Random`."""
    sizes = [{name: rng.choice(pool) for name in SYMBOLS} for pool in _SIZE_POOLS]
    maker = GraphMaker(rng, GrowingGraph(rng.choice([18, 13, 22]), sizes))
    maker.tensors.append(maker.add_input())
    for _ in range(rng.randint(2, 8)):
        with maker.graph.step():
            maker.tensors.append(rng.choice(_STEPS)(maker))
        maker.forget_removed()
    return maker.graph


class GraphMaker(SizeMaker):
    def forget_removed(self):
        kept = set(self.graph.values())
        self.tensors = [name for name in self.tensors if name in kept]

    def _axes(self, x, most=3):
        rank = self[x].ndim
        chosen = self.rng.sample(range(rank), self.rng.randint(1, min(rank, most)))
        return [axis - rank * self.chance(0.3) for axis in chosen]

    def _some(self, count, *choices):
        return [self.rng.choice(choices) for _ in range(count)]

    def _input(self, rank):
        return self.graph.add_input(self._some(rank, *SYMBOLS, *SYMBOLS, 2, 1, 4))

    def _filled(self, sizes, dtype):
        """A tensor of zeros whose shape is computed."""
        zero = numpy_helper.from_array(np.zeros(1, dtype))
        return self.graph.apply("ConstantOfShape", self.vector(sizes), value=zero)

    def _dims(self, x):
        return [self.dim(x, axis) for axis in range(self[x].ndim)]

    def _partner(self, x):
        """A tensor that may or may not fit `x`."""
        if self[x].dtype.name == "float32" and self.chance(0.4):
            return self._input(self[x].ndim)
        return self.tensor(dtype=self[x].dtype.name)

    def add_input(self):
        return self._input(self.rng.randint(1, 4))

    def add_sizes(self):
        """Sizes as a tensor, so that the other operators move tracked data."""
        if self.chance(0.3):
            return self.graph.apply("Shape", self.tensor())
        shape = self.rng.choice([[3], [2, 2], [2, 3], [2, 1, 2]])
        sizes = self.vector([self.size(1) for _ in range(np.prod(shape))])
        return self.graph.apply("Reshape", sizes, self.graph.constant(shape))

    def add_slice(self):
        x = self.tensor()
        axes = self._axes(x, 2)

        def bound():
            fixed = (0, 1, -1, 2, -2, 5, INT64_MAX, -INT64_MAX, -INT64_MAX - 1, 1000)
            return self.number(*fixed) if self.chance(0.55) else self.signed()

        starts, ends = (self.vector([bound() for _ in axes]) for _ in "se")
        steps = [self.size(1) if self.chance(0.1) else self.number(1, -1, 2, -2, 3) for _ in axes]
        strided = [self.vector(steps)] if self.chance(0.7) else []
        return self.graph.apply("Slice", x, starts, ends, self.graph.constant(axes), *strided)

    def add_reshape(self):
        graph, rng, x = self.graph, self.rng, self.tensor()
        target = self._dims(x)
        at = rng.randrange(len(target))
        match rng.choice(["merge", "divide", "shuffle", "any"]):
            case "merge" if at:
                target[at - 1 : at + 1] = [graph.apply("Mul", target[at - 1], target[at])]
            case "divide":
                factor = self.number(2, 1, 3) if self.chance(0.7) else self.size(1)
                target[at : at + 1] = [graph.apply("Div", target[at], factor), factor]
            case "shuffle":
                target = rng.sample(target, len(target))
            case "any":
                target[at] = self.signed()
        for special in (-1, 0):
            if self.chance(0.4):
                target[rng.randrange(len(target))] = graph.constant([special])
        allowzero = 1 if graph.opset >= 14 and self.chance(0.3) else None
        return graph.apply("Reshape", x, self.vector(target), allowzero=allowzero)

    def add_expand(self):
        x = self.tensor(range(5))
        target = [self.rng.choice([own, self.number(1), self.size(1)]) for own in self._dims(x)]
        leading = [self.size(1)] if not target or self.chance(0.4) else []
        return self.graph.apply("Expand", x, self.vector(leading + target))

    def add_tile(self):
        x = self.tensor()
        repeats = [self.size(1) if self.chance(0.3) else self.number(1, 2) for _ in self[x].shape]
        return self.graph.apply("Tile", x, self.vector(repeats))

    def add_concat(self):
        x = self.tensor()
        axis, sizes = self.axis(x), self._dims(x)
        sizes[axis] = self.size()
        pieces = [x, self._filled(sizes, self[x].dtype) if self.chance(0.5) else self._partner(x)]
        pieces += [x] * self.chance(0.2)
        return self.graph.apply("Concat", *self.rng.sample(pieces, len(pieces)), axis=axis)

    def add_split(self):
        graph, x, count = self.graph, self.tensor(), self.rng.randint(2, 3)
        axis = self.axis(x)
        if self.chance(0.5):
            first = self.size(1)
            sizes = self.vector([first, graph.apply("Sub", self.dim(x, axis), first)])
            graph.apply("Split", x, sizes, axis=axis, results=2)
        else:
            outputs = count if graph.opset >= 18 else None
            graph.apply("Split", x, axis=axis, num_outputs=outputs, results=count)
        return self.rng.choice(graph.nodes[-1].output[:])

    def add_gather(self):
        graph, x = self.graph, self.tensor()
        if self.chance(0.5):
            indices = graph.constant(self.rng.choice([0, -1, 1, [0, 0], [[-2], [1]], []]))
        else:
            indices = self.rng.choice([self.add_range, self.signed])()
        return graph.apply("Gather", x, indices, axis=self.axis(x))

    def add_gather_elements(self):
        x = self.tensor()
        sizes = self._dims(x)
        sizes[self.axis(x)] = self.size(1)
        return self.graph.apply(
            "GatherElements", x, self._filled(sizes, "int64"), axis=self.axis(x)
        )

    def add_gather_nd(self):
        x = self.tensor()
        batch = self.rng.randrange(min(2, self[x].ndim))
        depth = self.number(*range(1, self[x].ndim - batch + 1))
        sizes = [*self._dims(x)[:batch], *[self.size(1)] * self.rng.randrange(2), depth]
        return self.graph.apply("GatherND", x, self._filled(sizes, "int64"), batch_dims=batch)

    def add_pad(self):
        graph, x = self.graph, self.tensor()
        axes = self._axes(x) if graph.opset >= 18 and self.chance(0.5) else None
        pads = [
            self.size(1) if self.chance(0.2) else self.number(0, 0, 0, 1, 2, -1)
            for _ in range(2 * len(axes or self[x].shape))
        ]
        mode = self.rng.choice(
            ["constant"] * 2 + ["reflect", "edge"] + ["wrap"] * (graph.opset > 18)
        )
        chosen = ["", graph.constant(axes)] if axes else []
        return graph.apply("Pad", x, self.vector(pads), *chosen, mode=mode)

    def _image(self):
        """A float tensor with a batch, channels and spatial axes, and its number of those."""
        fresh = self.chance(0.5)
        x = self._input(self.rng.randint(3, 4)) if fresh else self.tensor((3, 4), "float32")
        return x, self[x].ndim - 2

    def _window(self, rank):
        window = {"strides": self._some(rank, 1, 2, 3), "dilations": self._some(rank, 1, 1, 2)}
        if self.chance(0.6):
            return window | {"pads": self._some(2 * rank, 0, 1, 1, 2)}
        return window | {"auto_pad": self.rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}

    def add_conv(self):
        x, rank = self._image()
        kernel = [self.number(1, 2, 3) if self.chance(0.9) else self.size(0) for _ in range(rank)]
        weight = self._filled([self.number(1, 2), self.dim(x, 1), *kernel], "float32")
        return self.graph.apply("Conv", x, weight, **self._window(rank))

    def add_conv_transpose(self):
        x, rank = self._image()
        kernel = [self.number(1, 2, 3, 4) for _ in range(rank)]
        weight = self._filled([self.dim(x, 1), self.number(1, 2), *kernel], "float32")
        window = self._window(rank)
        extra = [self.rng.randrange(stride) for stride in window["strides"]]
        extra = extra if self.chance(0.4) else None
        return self.graph.apply("ConvTranspose", x, weight, output_padding=extra, **window)

    def add_pool(self):
        x, rank = self._image()
        op = self.rng.choice(["MaxPool", "MaxPool", "AveragePool", "LpPool"])
        window, kernel = self._window(rank), self._some(rank, 2, 3, 1, 4)
        if "pads" in window:
            window["pads"] = [
                min(p, k - 1) for p, k in zip(window["pads"], kernel * 2, strict=True)
            ]
        if self.graph.opset < {"MaxPool": 0, "LpPool": 18, "AveragePool": 19}[op]:
            del window["dilations"]
        ceil_mode = 1 if self.chance(0.5) else None
        return self.graph.apply(op, x, kernel_shape=kernel, ceil_mode=ceil_mode, **window)

    def add_resize(self):
        graph, x = self.graph, self.tensor(dtype="float32")
        axes = self._axes(x, 2) if graph.opset >= 18 and self.chance(0.5) else None
        count = len(axes or self[x].shape)
        if self.chance(0.5):
            scales = graph.constant(self._some(count, 1, 1, 2, 0.5, 1.5, 0.7, 1 / 3), "float32")
            return graph.apply("Resize", x, "", scales, axes=axes)
        policy = self.rng.choice(["stretch", "not_larger", "not_smaller"]) if axes else None
        sizes = self.vector([self.size(1) for _ in range(count)])
        return graph.apply("Resize", x, "", "", sizes, axes=axes, keep_aspect_ratio_policy=policy)

    def add_range(self):
        delta = self.number(1, 1, 2, -1, 3, -2) if self.chance(0.85) else self.size(1)
        start = self.number(0, 1) if self.chance(0.5) else self.signed()
        scalars = [self.graph.apply("Squeeze", v) for v in (start, self.size(), delta)]
        return self.graph.apply("Range", *scalars)

    def add_squeeze(self):
        x = self.tensor()
        ones = [axis for axis, size in enumerate(self[x].shape) if size == 1]
        axes = [self.graph.constant([self.rng.choice(ones)])] if ones and self.chance(0.8) else []
        return self.graph.apply("Squeeze", x, *axes)

    def add_unsqueeze(self):
        x = self.tensor(range(5))
        axis = self.rng.randint(-self[x].ndim - 1, self[x].ndim)
        return self.graph.apply("Unsqueeze", x, self.graph.constant([axis]))

    def add_transpose(self):
        x = self.tensor()
        perm = self.rng.sample(range(self[x].ndim), self[x].ndim) if self.chance(0.8) else None
        return self.graph.apply("Transpose", x, perm=perm)

    def add_flatten(self):
        x = self.tensor()
        return self.graph.apply("Flatten", x, axis=self.rng.randint(-self[x].ndim, self[x].ndim))

    def add_reduction(self):
        graph, x, keepdims = self.graph, self.tensor(), self.rng.randrange(2)
        op = self.rng.choice(["ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd", "ArgMax"])
        if op == "ArgMax":
            return graph.apply(op, x, axis=self.axis(x), keepdims=keepdims)
        axes = self._axes(x) if self.chance(0.8) else None
        if axes and (graph.opset >= 18 or op == "ReduceSum"):
            return graph.apply(op, x, graph.constant(axes), keepdims=keepdims)
        return graph.apply(op, x, axes=axes, keepdims=keepdims)

    def add_top_k(self):
        x, k = self.tensor(), self.size(1)
        axis = self.axis(x)
        k = self.graph.apply("Min", k, self.dim(x, axis)) if self.chance(0.5) else k
        return self.graph.apply("TopK", x, k, axis=axis, results=2)

    def add_non_zero(self):
        return self.graph.apply("NonZero", self.tensor())

    def add_matmul(self):
        x = self.tensor(dtype="float32")
        if self.chance(0.5):
            return self.graph.apply("MatMul", x, self._partner(x))
        sizes = [self.size(0), self.dim(x, -1), self.size(1)]
        chosen = self.rng.choice([sizes[1:], sizes, sizes[1:2]])
        return self.graph.apply("MatMul", x, self._filled(chosen, "float32"))

    def add_broadcast(self):
        x, op = self.tensor(range(6)), self.rng.choice(["Add", "Sub", "Mul", "Max", "Where"])
        other = self._partner(x)
        if op == "Where":
            return self.graph.apply(op, self.graph.apply("Less", x, other), x, self._partner(x))
        return self.graph.apply(op, x, other)

    def __getitem__(self, name):
        return self.graph[name]


_STEPS = [step for name, step in vars(GraphMaker).items() if name.startswith("add_")]
_STEPS += [GraphMaker.add_slice, GraphMaker.add_reshape, GraphMaker.add_broadcast] * 2
