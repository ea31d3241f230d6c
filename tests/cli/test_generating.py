"""The commands `codegen` and `fuse`."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from shapesym.cli import main

ROOT = Path(__file__).parents[2]
MODEL = str(ROOT / "docs" / "examples" / "attention.onnxtxt")
INPUTS = {"x": (2, 3, 64), "past_key": (2, 4, 5, 16), "past_value": (2, 4, 5, 16)}


def test_codegen_writes_a_module(tmp_path):
    path = str(tmp_path / "shapes.py")
    assert main(["codegen", MODEL, "-o", path]) == 0
    assert list(runpy.run_path(path)["shapes"](INPUTS)) == ["y", "key", "value", "weights"]
    assert main(["codegen", MODEL, "--all", "-o", path]) == 0
    assert runpy.run_path(path)["shapes"](INPUTS)["visible"] == (3, 8)


def test_the_code_is_the_same_in_every_process(capsys):
    main(["codegen", MODEL, "--all"])
    script = f"from shapesym.cli import main; main(['codegen', {MODEL!r}, '--all'])"
    environment = {**os.environ, "PYTHONHASHSEED": "7", "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == capsys.readouterr().out


def test_codegen_does_not_overwrite_the_model(tmp_path, capsys):
    path = tmp_path / "model.onnxtxt"
    path.write_bytes(content := Path(MODEL).read_bytes())
    assert main(["codegen", str(path), "-o", str(path)]) == 2
    assert "overwrite" in capsys.readouterr().err
    assert path.read_bytes() == content


@pytest.mark.parametrize("weights", [bytes(64), b"\xcd\xcc\xcc=" * 16])
def test_codegen_does_not_overwrite_weights(tmp_path, weights):
    (path := tmp_path / "model.data").write_bytes(weights)
    assert main(["codegen", MODEL, "-o", str(path)]) == 2
    assert path.read_bytes() == weights


def test_fuse_reports_counts_assumptions_and_what_stays_dynamic(tmp_path, capsys):
    path = tmp_path / "fused.onnx"
    options = ["--at", "seq=1,past=7", "--assume", "batch <= 8"]
    assert main(["fuse", MODEL, *options, "-o", str(path)]) == 0
    onnx.checker.check_model(model := onnx.load(path), full_check=True)
    counts, *rest = capsys.readouterr().out.splitlines()
    assert counts.endswith(f" -> {len(model.graph.node)}")
    assert rest == ["assumes:", "  batch <= 8", "stays dynamic:", "  batch, a size of the input x"]


def test_fuse_writes_nothing_at_bad_sizes(tmp_path, capsys):
    path = tmp_path / "fused.onnx"
    assert main(["fuse", MODEL, "--at", "past=500,seq=20", "-o", str(path)]) == 1
    assert "seq = 12" in capsys.readouterr().err
    assert not path.exists()
