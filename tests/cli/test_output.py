"""`-o` destroys nothing that it was not asked to, in any command."""

import os
import shutil
import signal
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from shapesym.cli import main
from tests.support.runtime import parse

every_command = pytest.mark.parametrize("command", ["infer", "fuse", "codegen"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds m.onnx, whose weights `w` and `unused` look like text, and rules.py."""
    monkeypatch.chdir(tmp_path)
    model = parse("(float[n, 400] x) => (y) { y = Add (x, w) }")
    for name in ("w", "unused"):
        model.graph.initializer.append(
            numpy_helper.from_array(np.frombuffer(b"A" * 1600, "f"), name)
        )
    onnx.save(model, "m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
    (tmp_path / "rules.py").write_text("import shapesym\nrules = shapesym.Registry()\n")
    (tmp_path / "link").symlink_to("rules.py")
    (tmp_path / "out").mkdir()
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@every_command
@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("rules.py", "overwrite the rules"),
        ("link", "overwrite the rules"),
        ("w", "keeps its weights"),
        ("unused", "keeps its weights"),
        ("new/", "directory"),
        ("rules.py/", "directory"),
        ("out", "directory"),
    ],
)
def test_a_slip_is_refused(folder, capsys, command, output, cause):
    before = contents(folder)
    assert main([command, "m.onnx", "--rules", "rules.py", "-o", output]) == 2
    assert cause in capsys.readouterr().err
    assert contents(folder) == before


@every_command
@pytest.mark.parametrize("mode", ["ab", "r+b"])
def test_an_open_file_is_written_where_it_stands(folder, command, mode):
    main([command, "m.onnx", "-o", "plain"])
    (log := folder / "log").write_bytes(b"\0before")
    with log.open(mode, buffering=0) as file:
        file.seek(0, os.SEEK_END)
        assert main([command, "m.onnx", "-o", f"/dev/fd/{file.fileno()}"]) == 0
        file.write(b"after")
    assert log.read_bytes() == b"\0before" + (folder / "plain").read_bytes() + b"after"


@every_command
def test_standard_output_gets_the_file_and_no_listing(folder, capfdbinary, command):
    main([command, "m.onnx", "-o", "plain"])
    listing = capfdbinary.readouterr().out
    os.write(1, b"before")
    assert main([command, "m.onnx", "-o", "/dev/stdout"]) == 0
    assert capfdbinary.readouterr() == (b"before" + (folder / "plain").read_bytes(), listing)


@pytest.mark.skipif(sys.platform == "win32", reason="no handler sees the signal there")
def test_sigterm_leaves_no_draft_and_no_weights(folder, monkeypatch):
    def copy(source, target):
        target.write(source.read())
        if (folder / "out" / "w").exists():
            assert signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
            signal.raise_signal(signal.SIGTERM)

    before = contents(folder)
    monkeypatch.setattr(shutil, "copyfileobj", copy)
    assert main(["infer", "m.onnx", "-o", "out/m.onnx"]) == 143
    assert contents(folder) == before
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
