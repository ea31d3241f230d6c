"""Operators that xDSL does not know, in the generic form that MLIR prints."""

import pytest

from shapesym import InputError, dim
from shapesym.xdsl import analyze

V, M, C = "tensor<?xf32>", "tensor<?x?xf32>", "tensor<?x?x?xf32>"


@pytest.fixture
def run(tmp_path):
    def run(body, **inputs):
        types = {name: f"tensor<{'?x' * len(dims.split(','))}f32>" for name, dims in inputs.items()}
        arguments = "".join(f"%{name}: {found}, " for name, found in types.items())
        path = tmp_path / "f.mlir"
        path.write_text(f"func.func @f({arguments}%i: index, %j: index) {{\n{body}\nreturn\n}}")
        analysis = analyze(path, inputs={**inputs, "i": "i", "j": "j"}, strict=True)
        assert not analysis.warnings
        return analysis

    return run


def test_semi_affine_maps_and_generated_tensors(run):
    analysis = run(f"""
      %n = "affine.apply"(%i, %j) <{{map = affine_map<()[a, b] -> (a * b * 2 - a * b + a)>}}>
        : (index, index) -> index
      %r = "tensor.generate"(%n) ({{}}) : (index) -> {V}
      %s = "scf.forall"(%i, %r) ({{}}) : (index, {V}) -> {V}
      %rank = "tensor.rank"(%s) : ({V}) -> index""")
    assert analysis["s"].shape == (dim("i*j + i"),)
    assert analysis["rank"].data == (1,)


def test_an_assertion_is_a_requirement(run):
    analysis = run('%t = arith.cmpi sle, %i, %j : index\ncf.assert %t, "{i} is too large"')
    assert len(analysis.requirements) == 1
    assert analysis.facts.proves("i <= j")


def test_a_named_product(run):
    body = f'%r = "linalg.batch_matmul"(%x, %y, %z) ({{}}) : ({C}, {C}, {C}) -> {C}'
    assert run(body, x="a,m,k", y="b,l,n", z="a,m,n").facts.proves("a == b and k == l")


def test_a_window_must_fit(run):
    body = f"""%r = "linalg.depthwise_conv_1d_ncw_cw"(%x, %y, %z) <{{
      strides = dense<2> : vector<1xi64>, dilations = dense<3> : vector<1xi64>}}> ({{}})
      : ({C}, {M}, {C}) -> {C}"""
    facts = run(body, x="1,4,w", y="4,3", z="1,4,5").facts
    assert facts.bounds("w")[0] == 2 * 4 + 3 * 2 + 1


def test_pack(run):
    body = f"""%r = "linalg.pack"(%x, %y) <{{inner_dims_pos = array<i64: 0>,
      outer_dims_perm = array<i64: 1, 0>, static_inner_tiles = array<i64: 8>}}>
      : ({M}, {C}) -> {C}"""
    facts = run(body, x="m,n", y="a,b,c").facts
    assert facts.proves("m % 8 == 0 and a == n and c == 8 and 8*b >= m")


def test_a_custom_form_is_named_with_the_cure(run):
    with pytest.raises(InputError, match=r"linalg\.batch_matmul.*--mlir-print-op-generic"):
        run(f"%r = linalg.batch_matmul ins(%x, %x : {C}, {C}) outs(%x : {C}) -> {C}", x="a,a,a")
