import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from shapesym import InputError
from shapesym.onnx import infer_shapes, load, save
from tests.support.runtime import parse

GRAPH = """(float[n, "a b", ?] x) => (y) <float c = {0.1}> {
    [first] t = Concat <axis = 1> (x, x)
    y = Mul (t, c)
}"""


@pytest.mark.filterwarnings("ignore:The onnxtxt format is experimental")
@pytest.mark.parametrize("name", ["m.onnx", "m.onnxtxt"])
def test_onnx_loads_what_was_saved(tmp_path, name):
    model = infer_shapes(parse(GRAPH), assume=["n <= 4", "n >= 2"])
    save(model, tmp_path / name)
    for found in (onnx.load(tmp_path / name), load(tmp_path / name)):
        assert found.graph.value_info == model.graph.value_info
        assert found.metadata_props == model.metadata_props


def test_raw_weights_can_be_saved_as_text(tmp_path):
    model = parse(GRAPH)
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.float32(1 / 3), "c"))
    save(model, tmp_path / "m.onnxtxt")
    assert numpy_helper.to_array(load(tmp_path / "m.onnxtxt").graph.initializer[0]) == np.float32(
        1 / 3
    )


def test_text_that_would_lose_something_is_refused(tmp_path):
    model = parse(GRAPH)
    model.graph.node[0].doc_string = "the text syntax has no place for this"
    with pytest.raises(InputError, match="would lose part of this model"):
        save(model, tmp_path / "m.onnxtxt")
    assert not list(tmp_path.iterdir())


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"not as \.json"):
        save(parse("(float[n] x) => (y) { y = Relu (x) }"), tmp_path / "shapes.json")
    assert not list(tmp_path.iterdir())
