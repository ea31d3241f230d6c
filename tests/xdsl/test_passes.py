import runpy
import sys
from itertools import product
from pathlib import Path

import pytest
from xdsl.context import Context

import shapesym as ss
from shapesym.cli import main
from shapesym.xdsl import InferShapesPass, to_text
from shapesym.xdsl.text import parse, read
from tests.support.mlir import MATRIX, VECTOR, module, run, zeros

M, V = MATRIX, VECTOR
EXAMPLE = str(Path(__file__).parents[2] / "docs/examples/project.mlir")
# Each body, with the number of `tensor.dim` that must be left.
FOLDS = {
    "constant": (f"%t = tensor.empty(%c3) : {V}\n%r = tensor.dim %t, %c0 : {V}", 0),
    "existing value": (f"""%n = arith.addi %k, %c2 : index
        %t = tensor.empty(%n) : {V}
        %r = tensor.dim %t, %c0 : {V}""", 0),
    "argument": (f"""%t = linalg.add ins(%x, %x : {V}, {V}) outs(%x : {V}) -> {V}
        %u = tensor.dim %t, %c0 : {V}
        %v = tensor.dim %t, %c0 : {V}
        %r = arith.addi %u, %v : index""", 1),
    "not out of a branch": (f"""%t = arith.cmpi slt, %k, %c2 : index
        %u = scf.if %t -> (index) {{
          %v = tensor.dim %x, %c0 : {V}
          scf.yield %v : index
        }} else {{
          scf.yield %c0 : index
        }}
        %w = tensor.dim %x, %c0 : {V}
        %r = arith.addi %u, %w : index""", 2),
    "loop": (f"""%t, %r = scf.for %i = %c0 to %k step %c1
          iter_args(%u = %x, %s = %c0) -> ({V}, index) {{
          %n = tensor.dim %u, %c0 : {V}
          %m = arith.addi %n, %c1 : index
          %v = tensor.empty(%m) : {V}
          %l = tensor.dim %v, %c0 : {V}
          %next = arith.addi %s, %l : index
          scf.yield %v, %next : {V}, index
        }}""", 1),
}  # fmt: skip


def applied(program, **options):
    InferShapesPass(**options).apply(Context(), program)
    return program


def named(program, name):
    return [op for op in program.walk() if op.name == name]


def shapes(op):
    return [[size.data for size in shape] for shape in op.attributes["shapesym.shapes"]]


@pytest.mark.parametrize("case", FOLDS)
def test_folding_keeps_the_results(case):
    body, left = FOLDS[case]
    program = module(f"%x: {V}, %k: index", body, "index")
    folded = applied(program.clone())
    folded.verify()
    assert len(named(folded, "tensor.dim")) == left
    if case == "argument":
        assert named(folded, "tensor.dim")[0].source.name_hint == "x"
    for n, k in product([1, 4], range(4)):
        assert run(folded, zeros(n), k) == run(program, zeros(n), k)
    text = to_text(folded)
    assert to_text(applied(folded)) == text
    assert to_text(applied(parse(text).module)) == text


def test_a_check_is_not_folded_away_by_what_it_guards():
    body = f"""%n = tensor.dim %x, %c0 : {V}
        %m = tensor.dim %y, %c0 : {V}
        %t = arith.cmpi eq, %n, %m : index
        cf.assert %t, "the sizes differ"
        %u = arith.addf %x, %y : {V}
        %r = tensor.dim %u, %c0 : {V}"""
    program = applied(module(f"%x: {V}, %y: {V}", body, "index"))
    (test,) = named(program, "arith.cmpi")
    assert test.lhs is not test.rhs
    assert len(named(program, "tensor.dim")) == 2


def test_attributes_survive_printing():
    body = f"""%n = tensor.dim %x, %c0 : {M}
        %m = tensor.dim %x, %c1 : {M}
        %t = tensor.empty(%m, %n) : {M}
        %r = linalg.transpose ins(%x : {M}) outs(%t : {M}) permutation = [1, 0]"""
    program = applied(module(f'%x: {M} {{shapesym.shape = "a,b"}}', body, M))
    text = to_text(program)
    again = parse(text).module
    assert again.is_structurally_equivalent(program)
    assert shapes(*named(again, "tensor.empty")) == [["b", "a"]]
    assert shapes(*named(again, "linalg.transpose")) == [["b", "a"]]
    assert "func.func @main" in text


def test_printing_keeps_locations_and_resources():
    text = """func.func @main() {
      %w = arith.constant dense_resource<shapesym_blob> : tensor<1xf32> loc("model.py":3:1)
      func.return
    }
    {-# dialect_resources: {builtin: {shapesym_blob: "0x040000000000803F"}} #-}"""
    printed = to_text(parse(text).module)
    assert "0x040000000000803F" in printed
    assert '"model.py":3:1' in printed


def test_a_module_that_cannot_run_is_left_as_it_is():
    body = f"%t = tensor.empty(%c2) : {V}\n%r = tensor.cast %t : {V} to tensor<3xf32>"
    program = module("", body, "tensor<3xf32>")
    before = to_text(program)
    with pytest.raises(ss.ShapeError):
        applied(program)
    assert to_text(program) == before


def test_the_command_writes_an_annotated_module(tmp_path, capsys):
    out = str(tmp_path / "out.mlir")
    options = ["--input", "weight=64,width", "--assume", "seq >= 1"]
    assert main(["infer", EXAMPLE, *options, "--all", "-o", out]) == 0
    assert "float32[past + seq, width]" in capsys.readouterr().out
    written = read(out).module
    written.verify()
    assert shapes(*named(written, "tensor.extract_slice")) == [["past + seq", "width"]]
    assert len(list(written.walk())) == len(list(read(EXAMPLE).module.walk()))
    assert main(["explain", out, "result"]) == 0
    assert "width" in capsys.readouterr().out


def test_the_command_generates_code(tmp_path):
    out = str(tmp_path / "shapes.py")
    assert main(["codegen", EXAMPLE, "--function", "project", "-o", out]) == 0
    inputs = {"past": (3, 64), "tokens": (2, 64), "weight": (64, 7)}
    assert runpy.run_path(out)["shapes"](inputs) == {"result": (5, 7)}


def test_a_size_that_an_index_argument_gives_is_spelt_out():
    body = f"""%n = tensor.dim %x, %c0 : {V}
        %m = arith.addi %n, %k : index
        %r = tensor.empty(%m) : {V}"""
    program = applied(module(f"%x: {V}, %k: index", body, V))
    ((size,),) = shapes(*named(program, "tensor.empty"))
    assert ss.dim(size) == ss.dim("x_dim0 + k[0]")


def test_the_tiles_of_a_loop():
    body = f"""%n = tensor.dim %x, %c0 : {V}
        %r = scf.for %i = %c0 to %n step %c3 iter_args(%a = %x) -> ({V}) {{
          %s = affine.min affine_map<(d)[n] -> (3, n - d)>(%i)[%n]
          %t = tensor.extract_slice %x[%i] [%s] [1] : {V} to {V}
          %d = tensor.dim %t, %c0 : {V}
          %u = tensor.insert_slice %t into %a[%i] [%d] [1] : {V} into {V}
          scf.yield %u : {V}
        }}"""
    program = applied(module(f'%x: {V} {{shapesym.shape = ["n"]}}', body, V))
    assert len(named(program, "tensor.dim")) == 1
    assert shapes(*named(program, "scf.for")) == [["n"]]
    ((text,),) = shapes(*named(program, "tensor.extract_slice"))
    (trip,) = ss.dim(text).symbols - {ss.dim("n")}
    for n in range(8):
        for number, start in enumerate(range(0, n, 3)):
            assert ss.substitute(text, {"n": n, trip: number}) == len(range(n)[start : start + 3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["infer", EXAMPLE, "--freeze-initializers"], "is for ONNX models"),
        (["infer", "model.onnx", "--function", "f"], "is for .mlir files"),
        (["infer", "missing.mlir"], "cannot read missing.mlir"),
        (["check", EXAMPLE], "only ONNX"),
    ],
)
def test_the_command_refuses(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_the_command_says_how_to_install_xdsl(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "xdsl", None)
    monkeypatch.delitem(sys.modules, "shapesym.xdsl")
    assert main(["infer", EXAMPLE]) == 2
    assert "shapesym[xdsl]" in capsys.readouterr().err
