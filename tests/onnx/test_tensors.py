import hashlib
import tracemalloc
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from shapesym import InputError, ShapeError
from shapesym.onnx import analyze, infer_shapes, load, save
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


@pytest.fixture
def cached(path, tmp_path):
    """The model as Hugging Face's cache holds it: links to files named by their digests."""
    for folder in ("blobs", "snapshot/data"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("m.onnx", "data/w.bin"):
        content = (path.parent / name).read_bytes()
        (blob := tmp_path / "blobs" / hashlib.sha256(content).hexdigest()).write_bytes(content)
        (tmp_path / "snapshot" / name).symlink_to(blob)
    return tmp_path / "snapshot" / "m.onnx"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("new.onnx", "write to another folder"),
        ("m.onnx", "link into a cache"),
        ("data/w.bin", "keeps its weights"),
    ],
)
def test_a_download_cache_is_left_as_it_is(cached, tmp_path, name, cause):
    before = contents(tmp_path)
    with pytest.raises(InputError, match=cause):
        save(infer_shapes(cached), cached.parent / name, source=cached)
    assert contents(tmp_path) == before


def test_a_model_saved_out_of_a_download_cache_runs(cached, tmp_path):
    save(infer_shapes(cached), tmp_path / "b" / "m.onnx", source=cached)
    assert_runs(tmp_path / "b" / "m.onnx")


@pytest.mark.parametrize(("link", "target"), [("a", "b"), ("b", "a"), (".", "b")])
def test_a_model_saved_through_a_link_runs_under_both_names(path, tmp_path, link, target):
    link, target = tmp_path / link / "link.onnx", tmp_path / target / "new.onnx"
    link.symlink_to(target)
    save(infer_shapes(path), link, source=path)
    assert_runs(link)
    assert_runs(target)


def test_weights_are_found_beside_the_target_of_a_link(path, tmp_path):
    (link := tmp_path / "latest.onnx").symlink_to(path)
    assert analyze(link)["y"].shape[1] == 8
    save(load(link), tmp_path / "b" / "m.onnx", source=link)
    assert_runs(tmp_path / "b" / "m.onnx")


@pytest.mark.parametrize("mode", [0o600, 0o444])
def test_copied_weights_keep_their_mode(path, tmp_path, mode):
    (path.parent / "data" / "w.bin").chmod(mode)
    save(load(path), tmp_path / "b" / "m.onnx", source=path)
    assert (tmp_path / "b" / "data" / "w.bin").stat().st_mode & 0o777 == mode


def with_constant_nodes(*arrays):
    model = parse("() => (c0) { }")
    for index, array in enumerate(arrays):
        value = numpy_helper.from_array(array, f"weight{index}")
        model.graph.node.append(helper.make_node("Constant", [], [f"c{index}"], value=value))
    return model


def test_weights_in_constant_nodes_share_their_attributes_but_sizes_do_not():
    weights = np.zeros((8, 8), "float32"), np.ones((8, 8), "float32")
    analysis = analyze(with_constant_nodes(*weights, np.array([2]), np.array([3])))
    first, second, *_ = analysis.graph.nodes
    assert first.attributes is second.attributes
    assert [analysis[name].data for name in ("c1", "c2", "c3")] == [None, (2,), (3,)]


def test_a_corrupt_constant_is_the_error_of_its_node():
    model = with_constant_nodes(np.array([2]), np.array([3]))
    model.graph.node[1].attribute[0].t.raw_data = b"short"
    (error,) = analyze(model).errors
    assert "c1" in str(error)
    assert "take 8 bytes" in str(error)
