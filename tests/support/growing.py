"""An ONNX graph that grows a node at a time, and is run in onnxruntime as it does.

It is run at several input sizes at once. A run that a node refuses ends there, and is no longer
one of the graph's runs; a step that would end too many is taken back. So every graph runs.
"""

from contextlib import contextmanager
from functools import lru_cache
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support.departures import is_outside_promise
from tests.support.runtime import REFUSALS, session, state

MAX_ELEMENTS = 5_000
MAX_RANK = 5


class TooFewRuns(Exception):
    pass


class TooLarge(Exception):
    pass


class GrowingGraph:
    """`runs` holds, for each run, the array of every value and the size of every symbol."""

    def __init__(self, opset, sizes):
        self.opset = opset
        self.runs = [dict(choice) for choice in sizes]
        self.inputs, self.constants, self.nodes = [], [], []
        self._count = 0
        self._runners = {}  # for each node, by its first result

    def __getitem__(self, name):
        """A value in the first run. Its dtype, and usually its rank, is that of every run."""
        return self.runs[0][name]

    def add_input(self, shape):
        name = self._new_name()
        self.inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        noise = np.random.default_rng(self._count)
        for run in self.runs:
            run[name] = noise.integers(3, size=[run.get(s, s) for s in shape]).astype("float32")
        return name

    def constant(self, content, dtype="int64"):
        name, array = self._new_name(), np.asarray(content, dtype)
        self.constants.append(numpy_helper.from_array(array, name))
        for run in self.runs:
            run[name] = array
        return name

    def apply(self, op, *operands, results=1, **attributes):
        """Add a node, and return its first result; an attribute of None is left out."""
        attributes = {key: value for key, value in attributes.items() if value is not None}
        slots = [name and f"in{index}" for index, name in enumerate(operands)]
        alone = helper.make_node(op, slots, [f"out{i}" for i in range(results)], **attributes)
        dtypes = tuple(self[name].dtype for name in operands if name)
        runner = _session(alone.SerializeToString(), dtypes, self.opset)
        names = [self._new_name() for _ in range(results)]
        survivors = []
        for run in self.runs:
            arrays = [run[name] if name else None for name in operands]
            found = _results(runner, op, attributes, dict(zip(slots, arrays, strict=True)), arrays)
            if found is not None:
                run.update(zip(names, found, strict=True))
                survivors.append(run)
        if not survivors:
            raise TooFewRuns
        self.runs, self._runners[names[0]] = survivors, runner
        self.nodes.append(helper.make_node(op, operands, names, **attributes))
        return names[0]

    @contextmanager
    def step(self):
        """Nodes that stay only if two thirds of the runs, and two at least, get through them."""
        runs, lists = self.runs, (self.inputs, self.constants, self.nodes)
        lengths = [len(items) for items in lists]
        try:
            yield
            if len(self.runs) < max(2, 2 * len(runs) // 3):
                raise TooFewRuns
        except TooFewRuns:
            self.runs = runs
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]

    def input_shapes(self, sizes):
        dims = {info.name: info.type.tensor_type.shape.dim for info in self.inputs}
        return {x: [sizes.get(d.dim_param, d.dim_value) for d in own] for x, own in dims.items()}

    def refusal(self, arrays):
        """Why the graph does not run on some inputs and constants, or None. Raises TooLarge."""
        for node in self.nodes:
            operands = [arrays[name] if name else None for name in node.input]
            is_float_division = node.op_type == "Div" and operands[0].dtype.kind == "f"
            if _is_unsafe(node.op_type, operands) and not is_float_division:
                if node.op_type not in ("Conv", "Div", "Mod"):
                    raise TooLarge
                return f"{node.op_type} by zero"
            feeds = {f"in{index}": x for index, x in enumerate(operands) if x is not None}
            try:
                found = self._runners[node.output[0]].run(None, feeds)
            except (*REFUSALS, state.NotImplemented) as error:
                shapes = [list(x.shape) for x in feeds.values()]
                return f"{node.op_type} {node.output[0]} {shapes}: {str(error).strip()[-110:]}"
            if any(prod(filter(None, x.shape)) > 20 * MAX_ELEMENTS for x in found):
                raise TooLarge
            arrays.update(zip(node.output, found, strict=True))
        return None

    def values(self):
        return [i.name for i in self.inputs] + [name for n in self.nodes for name in n.output]

    def model(self):
        outputs = [onnx.ValueInfoProto(name=name) for name in self.values()[-1:]]
        return _model(self.nodes, self.inputs, outputs, self.constants, self.opset)

    def _new_name(self):
        self._count += 1
        return f"v{self._count}"


def _model(nodes, inputs, outputs, constants, opset):
    graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


@lru_cache(maxsize=1024)
def _session(node_bytes, dtypes, opset):
    """One node on operands of any shape, so that only its kernel can refuse them."""
    node = onnx.NodeProto.FromString(node_bytes)
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
        for name, dtype in zip(filter(None, node.input), dtypes, strict=True)
    ]
    try:
        return session(_model([node], inputs, [], [], opset))
    except (*REFUSALS, state.InvalidGraph, state.NotImplemented):
        raise TooFewRuns from None


def _results(runner, op, attributes, feeds, arrays):
    """What a node gives; None if it is refused, too large, or outside the promise."""
    if _is_unsafe(op, arrays):
        return None
    feeds.pop("", None)
    try:
        found = runner.run(None, feeds)
    except (*REFUSALS, state.NotImplemented):
        return None
    if is_outside_promise(op, attributes, arrays):
        return None
    is_small = all(prod(filter(None, a.shape)) <= MAX_ELEMENTS for a in found)
    return found if is_small and all(a.ndim <= MAX_RANK for a in found) else None


def _is_unsafe(op, arrays):
    """Whether onnxruntime might trap, loop for ever or fill the memory."""
    if op in ("Div", "Mod"):
        return not arrays[1].all()
    if op == "Conv":
        return 0 in arrays[1].shape[2:]
    if op not in ("ConstantOfShape", "Expand", "Pad", "Range", "Resize", "Tile"):
        return False
    steering = arrays if op in ("ConstantOfShape", "Range") else arrays[1:]
    factors = [abs(float(n)) for array in steering if array is not None for n in array.flat]
    return prod(max(f, 1) for f in factors) > (10**7 if op == "Pad" else MAX_ELEMENTS)
