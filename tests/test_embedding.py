"""What another compiler gets: the wheel alone, the helpers for hosts, and each host's rules."""

import os
import re
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import shapesym as ss
from shapesym import hosts

ROOT = Path(__file__).parent.parent


def install_requirements(distribution, folder):
    """Link what a distribution needs without extras, and what that needs, into a folder."""
    for requirement in distribution.requires or ():
        if "extra ==" not in requirement:
            name = re.match(r"[\w.-]+", requirement)[0]
            (folder / name).symlink_to(Path(find_spec(name).origin).parent)
            install_requirements(metadata.distribution(name), folder)


def test_the_example_pass_runs_on_a_wheel_without_extras(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    (distribution,) = metadata.distributions(path=[wheel])
    install_requirements(distribution, tmp_path)
    done = subprocess.run(
        [sys.executable, "-S", ROOT / "docs" / "examples" / "preallocate.py"],  # no site-packages
        env={**os.environ, "PYTHONPATH": os.pathsep.join([wheel, str(tmp_path)])},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stderr == ""
    assert "all.buffer = reserve" in done.stdout
    assert done.stdout in (ROOT / "docs" / "embedding.md").read_text(encoding="utf-8")


def test_a_hosts_operator_is_not_taken_for_a_built_in_one():
    graph = ss.Graph({"x": ss.Tensor(["n", 3])})
    y = graph.add("transpose", "x")
    assert ss.analyze(graph)[y].shape == (3, ss.dim("n"))
    assert hosts.infer(graph, ss.Registry())[y] is ss.UNKNOWN


def test_the_map_over_formulas_reaches_shapes_and_data():
    def doubled(formula):
        return ss.substitute(formula, {"n": "2*n"})

    before = ss.TensorList([ss.Tensor(["n", 3]), ss.Tensor([2], "int64", ["n + 1", 4])])
    after = ss.TensorList([ss.Tensor(["2*n", 3]), ss.Tensor([2], "int64", ["2*n + 1", 4])])
    assert hosts.map_formulas(before, doubled) == after
    assert hosts.map_formulas(ss.condition("n >= k"), doubled) == ss.condition("2*n >= k")
    assert hosts.map_formulas(7, doubled) == 7


def onnx_analysis():
    import onnx.parser

    import shapesym.onnx

    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        cached (float[b, past, 4] old, float[b, s, 4] new) => (float[] both, float[] same) {
            both = Concat <axis = 1> (old, new)
            shape = Shape (old)
            flat = Flatten <axis = 2> (old)
            same = Reshape (flat, shape)
        }""")
    return shapesym.onnx.analyze(model), shapesym.onnx.RULES


def torch_analysis():
    torch = pytest.importorskip("torch")
    import shapesym.torch

    sizes = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(torch.nn.Linear(3, 5), (torch.ones(2, 3),), dynamic_shapes=sizes)
    return shapesym.torch.analyze(program), shapesym.torch.RULES


def xdsl_analysis():
    import shapesym.xdsl

    return shapesym.xdsl.analyze(ROOT / "docs" / "examples" / "project.mlir"), shapesym.xdsl.RULES


@pytest.mark.parametrize("host", [onnx_analysis, torch_analysis, xdsl_analysis])
def test_a_session_on_a_hosts_graph_agrees_with_the_host(host):
    analysis, rules = host()
    again = ss.Session(analysis.graph, rules).analysis()
    assert not again.warnings
    assert dict(again) == dict(analysis)
    assert list(map(str, again.assumptions)) == list(map(str, analysis.assumptions))
