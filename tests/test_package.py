import ast
import inspect
import subprocess
import sys
from importlib import import_module

import pytest

import shapesym


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_every_public_name_is_the_one_that_the_type_checker_sees():
    # The type checker reads the imports; at run time each name is looked up in the layers.
    tree = ast.parse(inspect.getsource(shapesym))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    for name in shapesym.__all__:
        assert getattr(shapesym, name) is getattr(import_module(homes[name]), name)
    assert not hasattr(shapesym, "no_such_name")


def test_the_core_loads_no_heavy_library():
    done = run(
        "import sys; from shapesym import *; prove('n // 2 <= n');"
        "print(sorted({'sympy', 'numpy', 'onnx', 'hypothesis', 'torch'} & set(sys.modules)))"
    )
    assert (done.stdout, done.stderr) == ("[]\n", "")


@pytest.mark.parametrize(
    ("extra", "library"),
    [(name, name) for name in ("onnx", "torch", "xdsl")]
    + [("relax", "tvm"), ("strategies", "hypothesis")],
)
def test_a_missing_extra_is_answered_with_the_install_command(extra, library):
    done = run(f"import sys; sys.modules[{library!r}] = None; import shapesym.{extra}")
    assert f"pip install 'shapesym[{extra}]'" in done.stderr
