"""The rules against Paddle's executor."""

import importlib.util
import subprocess
import sys

import pytest

from tests.support.paddle_cases import FOLDER, disagreements, expressions


@pytest.mark.skipif(not importlib.util.find_spec("paddle"), reason="needs paddlepaddle")
def test_every_shape_is_known_and_is_the_executors(tmp_path):
    # One test, so that parallel workers do not each record the programs.
    command = [sys.executable, "-m", "tests.support.paddle_runs", tmp_path]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    cases = expressions()
    names = {path.name.partition(".")[0] for path in tmp_path.iterdir()}
    assert names > cases.keys()
    found = {
        name: list(disagreements(tmp_path / f"{name}.json", name in cases and cases[name].varying))
        for name in sorted(names)
    }
    assert {name: notes[:2] for name, notes in found.items() if notes} == {}
