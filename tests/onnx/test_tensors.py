from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from shapesym import ShapeError
from shapesym.onnx import analyze
from tests.support.runtime import parse, session

RESHAPE = "(float[n, 12] x) => (y, z) { y = Reshape (x, c) z = Relu (x) }"


def with_constant(tensor, graph="() => (y) { y = Identity (c) }"):
    model = parse(graph)
    model.graph.initializer.append(tensor)
    return model


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "name",
    ["INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64", "FLOAT", "DOUBLE",
     "FLOAT16", "BFLOAT16"],
)  # fmt: skip
def test_small_constants_have_the_numbers_that_onnx_reads(name, raw):
    code = TensorProto.DataType.Value(name)
    numbers = np.array([0, 100.3, 7 if name.startswith("U") else -2.5])
    array = numbers.astype(helper.tensor_dtype_to_np_dtype(code))
    tensor = (
        numpy_helper.from_array(array, "c") if raw else helper.make_tensor("c", code, [3], array)
    )
    value = analyze(with_constant(tensor))["c"]
    assert value.dtype == array.dtype.name
    assert value.data == tuple(Fraction(float(n)) for n in numpy_helper.to_array(tensor))


@pytest.mark.parametrize("indices", [[1, 2], [[1], [2]]])
def test_a_sparse_initializer_is_its_dense_tensor(indices):
    model = parse(RESHAPE)
    values = numpy_helper.from_array(np.array([3, 4]), "c")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [3])
    model.graph.sparse_initializer.append(sparse)
    assert session(model).run(["y"], {"x": np.zeros((5, 12), "f")})[0].shape == (5, 3, 4)
    assert str(analyze(model)["y"]) == "float32[n, 3, 4]"


def test_sparse_coordinates_are_row_major():
    model = parse("() => (y) { y = Identity (c) }")
    values, places = np.array([5, 6]), np.array([[0, 2], [1, 0]])
    parts = numpy_helper.from_array(values, "c"), numpy_helper.from_array(places)
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    assert analyze(model)["y"].data == tuple(session(model).run(None, {})[0].ravel())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [2], "raw_data": b"short"}, "take 16 bytes, but a tensor has 5"),
        ({"dims": [2], "int64_data": [1]}, "1 elements of data do not fit"),
        ({"dims": [-1, -2], "int64_data": [1, 2]}, "the shape [-1, -2]"),
    ],
)
def test_a_corrupt_tensor_is_named_and_hides_nothing_else(fields, cause):
    tensor = TensorProto(name="c", data_type=TensorProto.INT64, **fields)
    in_node = parse(RESHAPE)
    in_node.graph.node.insert(0, helper.make_node("Constant", [], ["c"], value=tensor))
    for model, place in (
        (with_constant(tensor, RESHAPE), "initializer 'c'"),
        (in_node, "Constant c"),
    ):
        analysis = analyze(model)
        (error,) = analysis.errors
        assert place in str(error) and cause in str(error)
        assert str(analysis["z"]) == "float32[n, 12]"
        with pytest.raises(ShapeError, match=place):
            analyze(model, strict=True)


def test_a_tensor_stripped_of_its_data_keeps_its_shape():
    analysis = analyze(with_constant(TensorProto(name="c", data_type=TensorProto.FLOAT, dims=[4])))
    assert not analysis.errors
    assert str(analysis["y"]) == "float32[4]"
