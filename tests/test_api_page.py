"""The API page is current, and the hosts get by with what it lists."""

import ast

import pytest

from tests.support import api_page
from tests.support.api_page import ROOT, public_modules, public_names

PUBLIC_ONLY = ["onnx/rules/**", "onnx/shapes", "paddle/**", "relax/**", "torch/rules/**", "xdsl/**"]


def test_the_page_is_current():
    is_current = api_page.PAGE.read_text(encoding="utf-8") == api_page.render()
    assert is_current, f"docs/api.md is out of date; run `{api_page.COMMAND}`"


def names_used(path):
    """Each module and name that a file imports, or reads as an attribute of an imported module."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    modules = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("shapesym"):
            for alias in node.names:
                if (module := f"{node.module}.{alias.name}") in public_modules():
                    modules[alias.asname or alias.name] = module
                else:
                    yield node.module, alias.name
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            yield modules[node.value.id], node.attr


@pytest.mark.parametrize(
    "pattern", [*(f"{folder}/*.py" for folder in PUBLIC_ONLY), "torch/shapes.py"]
)
def test_hosts_use_only_public_names(pattern):
    own = f"shapesym.{pattern.partition('/')[0]}"
    public = {(module, name) for module in public_modules() for name in public_names(module)}
    used = {pair for path in (ROOT / "shapesym").glob(pattern) for pair in names_used(path)}
    assert used & public
    assert {(module, name) for module, name in used - public if not module.startswith(own)} == set()
