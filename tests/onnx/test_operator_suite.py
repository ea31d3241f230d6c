"""The onnx package's own operator tests, with more or less known of their inputs."""

import tomllib
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from shapesym import Tensor
from shapesym.onnx import analyze
from shapesym.onnx.rules import RULES
from tests.support.runtime import bind_elements, broken, compare, is_exact

DATA_DEPENDENT = {
    "Compress", "ImageDecoder", "NonMaxSuppression", "NonZero", "StringNormalizer", "StringSplit",
    "Unique",
}  # fmt: skip
# onnxruntime fails these, so they are held against the specification.
DEPARTING = {"test_averagepool_1d_dilations_same_lower", "test_averagepool_1d_dilations_same_upper"}
KNOWN_MISSES = tomllib.loads(Path(__file__).with_name("operator_suite_misses.toml").read_text())


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def may_steer_shapes(array):
    return array.ndim <= 1 and array.size <= 8 and array.dtype.kind not in "OSU"


def prepare(case, mode):
    """The model without its results' shapes, the size of each symbol, and its inputs.

    Small inputs become constants, except in the mode `opaque`. The other inputs' dims are numbers
    (`static`) or symbols, and in the mode `unranked` every other input has no shape at all.
    """
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = max(model.ir_version, 4)
    graph, inputs, sizes, elements = model.graph, [], {}, {}
    for index, (info, value) in enumerate(zip(graph.input, case.data_sets[0][0], strict=False)):
        array = as_array(value) if info.type.HasField("tensor_type") else None
        if array is not None and mode != "opaque" and may_steer_shapes(array):
            graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
            continue
        inputs.append(info)
        if array is not None:
            elements[info.name] = array
        elif isinstance(value, list):
            sizes[f"{info.name}_length"] = len(value)
        if array is not None and mode == "unranked" and (index + len(case.name)) % 2:
            info.type.tensor_type.ClearField("shape")
        elif array is not None and mode in ("symbolic", "unranked"):
            for axis, dim in enumerate(info.type.tensor_type.shape.dim):
                dim.dim_param = f"d{index}_{axis}"
                sizes[dim.dim_param] = array.shape[axis]
    del graph.input[:], graph.value_info[:]
    graph.input.extend(inputs)
    for info in graph.output:
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    return model, sizes, elements


def is_complete(case, mode):
    """Assert that nothing inferred is wrong, and say whether every result's shape is exact."""
    model, sizes, arrays = prepare(case, mode)
    given, sizes = set(sizes), bind_elements(arrays, sizes)
    analysis = analyze(
        model, strict=True, runtime="spec" if case.name in DEPARTING else "onnxruntime"
    )
    if broken(analysis.assumptions, sizes):
        return False
    assert not (unmet := broken(analysis.requirements, sizes)), f"it breaks {unmet}"
    complete = True
    for info, expected in zip(model.graph.output, case.data_sets[0][1], strict=True):
        if info.type.HasField("tensor_type") and (array := as_array(expected)) is not None:
            value = analysis[info.name]
            complete &= is_exact(value, given)
            if isinstance(value, Tensor):
                # Expected floats are only nearly right, and not always of the declared dtype.
                dtype = onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
                value = value if dtype.kind in "biu" else value.like(value.dtype)
                compare(info.name, value, array.astype(dtype), sizes)
    return complete


# Function bodies, spelt out with a symbol for every dim, would take most of the time.
@pytest.mark.parametrize(
    ("mode", "most_nodes"), [("static", 10_000), ("symbolic", 20), ("opaque", 1), ("unranked", 1)]
)
def test_nothing_is_wrong_and_only_the_known_cases_are_unresolved(cases, mode, most_nodes):
    chosen = [case for case in cases if len(case.model.graph.node) <= most_nodes]
    wrong, complete = [], {}
    for case in chosen:
        try:
            known = is_complete(case, mode)
        except Exception as error:
            wrong.append(f"{case.name}: {error!r}")
            continue
        if not any(node.op_type in DATA_DEPENDENT for node in case.model.graph.node):
            complete[case.name] = known
    assert not wrong, "\n".join(wrong)
    missed = {name for name in complete if not complete[name]}
    known = {f"test_{name}" for name in KNOWN_MISSES[mode].split()} & complete.keys()
    assert not missed - known, "these were resolved before"
    assert not known - missed, "these are resolved now: take them off the list"


def test_every_operator_of_the_default_domain_has_a_rule_at_every_opset():
    missing = {
        (schema.name, schema.since_version)
        for schema in onnx.defs.get_all_schemas_with_history()
        if schema.domain == "" and RULES.find(schema.name, max(schema.since_version, 7)) is None
    }
    assert not missing
