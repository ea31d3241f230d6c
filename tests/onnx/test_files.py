import gzip
import io
import json
import pickle
import struct
import zipfile

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from shapesym import InputError
from shapesym.onnx import analyze, infer_shapes, load, save
from tests.support.runtime import parse

TEXT = """\
# naïve comment
<ir_version: 10, opset_import: ["": 18]>
g (float[n, 4] x) => (y) {
    y = Transpose (x)
}
"""

GRAPH = """(float[n, "a b", ?] x) => (y) <float c = {0.1}> {
    [first] t = Concat <axis = 1> (x, x)
    y = Mul (t, c)
}"""


def written_by(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data.pkl", b"")


def refusal(tmp_path, content):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError) as caught:
        load(tmp_path / "m.onnx")
    assert str(caught.value).startswith(f"cannot read {tmp_path / 'm.onnx'}: ")
    assert "\n" not in str(caught.value)
    return str(caught.value).partition(": ")[2]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_is_read_whatever_its_encoding_and_name(tmp_path, encoding, newline):
    (tmp_path / "m.onnx").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert load(tmp_path / "m.onnx") == onnx.parser.parse_model(TEXT)


def test_binary_is_read_whatever_its_name(tmp_path):
    (tmp_path / "m.json").write_bytes(onnx.parser.parse_model(TEXT).SerializeToString())
    assert str(analyze(tmp_path / "m.json")["y"]) == "float32[4, n]"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (written_by(zipped), "zip archive"),
        (written_by(lambda file: np.save(file, np.ones(3))), "NumPy"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (pickle.dumps({}), "pickle"),
        (json.dumps({"irVersion": "10"}, indent=1).encode(), "JSON"),
        (struct.pack("<Q", 8) + b'{"w":{}}', "safetensors"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"GGUF\x03\0\0\0", "GGUF"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (str(onnx.parser.parse_model(TEXT)).encode(), "protobuf's text format"),
        (bytes(64), "truncated or corrupt"),
        (TEXT.encode("latin-1"), "nor UTF-8 text"),
        (TEXT.replace("4]", "4").encode(), "line 3, column 15"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_what_is_no_model_is_named(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


def test_a_model_cut_anywhere_is_refused(tmp_path):
    content = onnx.parser.parse_model(TEXT).SerializeToString()
    for length in range(1, len(content)):
        assert "truncated" in refusal(tmp_path, content[:length])


def test_a_folder_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        load(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        load(tmp_path / "m.onnx")


def test_a_file_past_the_limit_of_protobuf_is_not_read(tmp_path):
    with open(tmp_path / "m.onnx", "wb") as file:
        file.truncate(2**31)
    with pytest.raises(InputError, match=r"over 2 GB.*external data"):
        load(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "body",
    [
        "{ name = Relu (x) y = Relu (name) }",
        '{ y = my.name (x) } <domain: "my", opset_import: ["": 22]> name (a) => (b) { b = Neg(a) }',
    ],
)
def test_a_name_that_is_not_utf8_is_refused(body):
    content = parse(f"(float[n] x) => (y) {body}").SerializeToString()
    with pytest.raises(InputError, match="not UTF-8"):
        analyze(onnx.ModelProto.FromString(content.replace(b"name", b"n\xe4me")))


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


@pytest.mark.parametrize("name", ["m.json", "m.textproto", "m.pbtxt"])
def test_the_other_formats_of_onnx_are_read_and_written(tmp_path, name):
    model, path = parse(GRAPH), tmp_path / name
    save(model, path)
    assert onnx.load(path) == model
    onnx.save(model, path)
    assert load(path) == model
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load(path) == model


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.json", '{"hidden_size": 8}', 'in JSON .*no field named "hidden_size"'),
        ("m.json", '{"graph": ', "in JSON .*line 1"),
        ("m.json", "[1]", "in JSON"),
        ("m.json", "{}", "holds no graph"),
        ("m.json", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("caffe.prototxt", 'layer { name: "a" }', 'text format .*no field named "layer"'),
        ("m.textproto", "graph {" + " node { attribute { g {" * 999, "text format"),
    ],
    ids=lambda item: item[:16],
)
def test_bad_text_gets_the_error_of_the_format_that_its_name_gives(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / name)


@pytest.mark.parametrize("producer", ["ORTModule", "TFL3 converter", "x" * 252 + "ustar"])
def test_a_model_may_begin_like_another_format(tmp_path, producer):
    model = parse(GRAPH)
    model.producer_name = producer
    onnx.save(model, tmp_path / "m.onnx")
    assert load(tmp_path / "m.onnx") == model


@pytest.mark.parametrize(
    "fields",
    [
        {"data_type": 1, "dims": [300], "raw_data": b"short"},
        {"data_type": 1, "dims": [300], "float_data": [1]},
        {"data_type": 0, "dims": [1]},
        {"data_type": 99, "dims": [1], "raw_data": b"x"},
    ],
)
def test_a_corrupt_tensor_is_not_saved_as_text(tmp_path, fields):
    model = parse(GRAPH)
    model.graph.initializer.add(name="w", **fields)
    with pytest.raises(InputError, match="the tensor 'w' is corrupt"):
        save(model, tmp_path / "m.onnxtxt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("side", ["input", "output"])
def test_an_input_or_an_output_without_a_name_is_refused(side):
    model = parse(GRAPH)
    getattr(model.graph, side).add(name="")
    with pytest.raises(InputError, match="has an empty name"):
        analyze(model)


@pytest.mark.parametrize("version", [-1, 2**31])
def test_an_impossible_opset_is_refused(version):
    with pytest.raises(InputError, match=f"has no opset {version}"):
        analyze(parse(GRAPH, opset=version))


def test_a_subgraph_output_without_a_name_is_refused():
    branch = "b () => (z) { z = Not (c) }"
    model = parse(
        f"(bool c) => (y) {{ y = If (c) <then_branch = {branch}, else_branch = {branch}> }}"
    )
    model.graph.node[0].attribute[0].g.output[0].name = ""
    with pytest.raises(InputError, match="subgraph 'b' has an empty name"):
        analyze(model)
