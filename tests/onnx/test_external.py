"""External data, read by `analyze` and kept within reach by `save`."""

import tracemalloc

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from shapesym import InputError
from shapesym.onnx import analyze, infer_shapes, load, save
from tests.support.runtime import parse


@pytest.fixture
def path(tmp_path):
    model = parse(
        """(float[n, 40] x) => (float[?, ?] y) {
            target = Constant <value = int64[2] {-1, 8}> ()
            sum = Add (x, w)
            y = Reshape (sum, target)
        }"""
    )
    model.graph.node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(np.array([-1, 8]), "t"))
    model.graph.initializer.append(numpy_helper.from_array(np.arange(40, dtype="f"), "w"))
    (tmp_path / "a" / "data").mkdir(parents=True)
    (tmp_path / "b").mkdir()
    options = {"location": "data/w.bin", "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, tmp_path / "a" / "m.onnx", save_as_external_data=True, **options)
    return tmp_path / "a" / "m.onnx"


def change(path, **entries):
    model = load(path)
    for tensor in (model.graph.initializer[0], model.graph.node[0].attribute[0].t):
        for entry in tensor.external_data:
            entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())


def assert_runs(path):
    onnx.checker.check_model(model := onnx.load(path))
    (y,) = onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, {"x": np.zeros((1, 40), "f")}
    )
    assert y.tolist() == np.arange(40).reshape(5, 8).tolist()


def test_small_constants_are_read_from_external_data(path):
    assert str(analyze(path)["y"]) == "float32[5*n, 8]"
    assert analyze(load(path), source=path)["y"] == analyze(path)["y"]
    assert infer_shapes(path).graph.node == load(path).graph.node


def test_without_a_source_no_file_is_read(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    analysis = analyze(load(path))
    assert analysis["y"].shape[1] != 8
    assert analysis.warnings[0].endswith("cannot be found without `source`")


@pytest.mark.parametrize("pointer", [False, True])
def test_missing_data_is_unknown(path, pointer):
    (data := path.parent / "data" / "w.bin").unlink()
    if pointer:
        data.write_text("version https://git-lfs.github.com/spec/v1\n" + "oid sha256:00\n" * 20)
    analysis = analyze(path)
    assert not analysis.errors
    assert str(analysis["sum"]) == "float32[n, 40]"
    assert not isinstance(analysis["y"].shape[1], int)
    assert analysis.warnings[0].endswith("their file 'data/w.bin' is missing")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [({"offset": "999"}, "past the end"), ({"offset": "-1"}, "'-1'"), ({"length": "3"}, "'3'")],
)
def test_data_that_does_not_fit_is_an_error_at_its_node(path, entries, cause):
    change(path, **entries)
    (error,) = analyze(path).errors
    assert str(error).startswith("Constant target") and cause in str(error)


@pytest.mark.parametrize(
    "location", ["../b/w.bin", "..\\b\\w.bin", "{b}/w.bin", "link", "dir/w.bin"]
)
def test_a_location_outside_the_folder_is_refused(path, tmp_path, location):
    (path.parent / "data" / "w.bin").rename(tmp_path / "b" / "w.bin")
    (path.parent / "link").symlink_to(tmp_path / "b" / "w.bin")
    (path.parent / "dir").symlink_to(tmp_path / "b")
    change(path, location=location.format(b=tmp_path / "b"))
    with pytest.raises(InputError, match="outside the model's folder"):
        analyze(path)
    with pytest.raises(InputError, match="outside the model's folder"):
        save(load(path), tmp_path / "out.onnx", source=path)
    assert not (tmp_path / "out.onnx").exists()


def test_a_model_and_its_data_may_be_links_into_one_folder(path, tmp_path):
    (tmp_path / "b" / "data").mkdir()
    for name in ("m.onnx", "data/w.bin"):
        (tmp_path / "b" / name).symlink_to(path.parent / name)
    assert analyze(tmp_path / "b" / "m.onnx")["y"].shape[1] == 8


@pytest.mark.parametrize("target", ["a/m.onnx", "a/other.onnx", "b/m.onnx", "m.onnx"])
def test_a_saved_model_and_its_source_both_run(path, tmp_path, target):
    for _ in range(2):
        save(infer_shapes(path), tmp_path / target, source=path)
    assert_runs(tmp_path / target)
    assert_runs(path)


def test_other_weights_are_never_overwritten(path, tmp_path):
    (tmp_path / "b" / "data").mkdir()
    (other := tmp_path / "b" / "data" / "w.bin").write_bytes(b"another model's")
    with pytest.raises(InputError, match="holds something else"):
        save(load(path), tmp_path / "b" / "m.onnx", source=path)
    assert other.read_bytes() == b"another model's"
    assert not (tmp_path / "b" / "m.onnx").exists()
    with pytest.raises(InputError, match="keeps its weights"):
        save(load(path), path.parent / "data" / "w.bin", source=path)
    assert_runs(path)


def test_a_model_without_its_data_can_be_saved(path, tmp_path):
    (path.parent / "data" / "w.bin").unlink()
    save(load(path), tmp_path / "b" / "m.onnx", source=path)
    assert [file.name for file in (tmp_path / "b").iterdir()] == ["m.onnx"]


def test_weights_are_never_held_in_memory(path, tmp_path):
    with open(path.parent / "data" / "w.bin", "r+b") as file:
        file.truncate(size := 16 << 20)
    infer_shapes(path)
    tracemalloc.start()
    save(infer_shapes(path), tmp_path / "b" / "m.onnx", source=path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "b" / "data" / "w.bin").stat().st_size == size
    assert peak < size // 4
