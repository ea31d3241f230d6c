"""Reading a module: its functions, tuples, casts, calls and branches."""

import pytest

pytest.importorskip("tvm")

from tvm import relax

import shapesym as ss
from shapesym.relax import analyze
from tests.support.relax_modules import R, module, script


def joined(emit, x, y):
    return R.concat([x, y], axis=1)


def test_sizes_that_relax_keeps_apart_are_required_to_be_equal():
    analysis = analyze(module("n 2, m 3", joined))
    assert str(analysis["result"]) == "float32[n, 5]"
    assert [s.condition for s in analysis.requirements] == [ss.eq("n", "m")]


def test_unnamed_sizes_get_symbols_or_the_names_given():
    program = module("? ?, n 3", joined)
    assert str(analyze(program)["result"]) == "float32[n, x_dim1 + 3]"
    assert str(analyze(program, inputs={"x": "4,w"})["result"]) == "float32[4, w + 3]"


def test_an_assumption_is_used():
    program = module("n", lambda emit, x: R.strided_slice(x, [0], [0], [8]))
    assert str(analyze(program)["result"]) == "float32[min(n, 8)]"
    assert str(analyze(program, assume=["n <= 8"])["result"]) == "float32[n]"


def test_a_program_that_can_never_run():
    program = module("n 2, m 2, m+1 2", lambda emit, *xs: R.concat(xs, axis=1))
    assert "concat" in str(analyze(program).errors[0])
    with pytest.raises(ss.ShapeError):
        analyze(program, strict=True)


CALLS = """
@R.function(private=True)
def twice(x: R.Tensor(("n",), "float32")):
    both = R.concat([x, x])
    return (both, x)

@R.function
def run(x: R.Tensor(("n",), "float32"), y: R.Tensor(("m",), "float32"), flag: R.Tensor((), "bool")):
    pair = Module.twice(R.concat([x, y]))
    if flag:
        chosen = pair[0]
    else:
        chosen = y
    return chosen
"""


def test_a_call_has_sizes_of_its_own_and_a_flag_picks_the_branch():
    analysis = analyze(script(CALLS))
    assert str(analysis["pair.0"]) == "float32[2*(m + n)]"
    assert str(analysis["chosen"]) == "float32[2*(m + n) if flag[0] else m]"
    assert str(analyze(script(CALLS), values={"flag": False})["chosen"]) == "float32[m]"
    assert str(analyze(script(CALLS), function="twice")["both"]) == "float32[2*n]"


def test_a_cast_binds_new_variables_and_requires_the_rest():
    analysis = analyze(
        script("""
@R.function
def main(x: R.Tensor(("n", "m"), "float32")):
    k = T.int64()
    flat = R.concat([x, x])
    cast = R.match_cast(flat, R.Tensor((k, 4), "float32"))
    y = R.zeros((k + 1,), "int32")
    return y
""")
    )
    assert analysis["y"].shape == (ss.dim("2*n + 1"),)
    assert [s.condition for s in analysis.requirements] == [ss.eq("m", 4)]


def test_an_operator_without_a_rule_has_its_type_on_trust():
    def body(emit, x):
        return R.call_pure_packed("my.kernel", x, ty_args=x.ty)

    analysis = analyze(module("n 2", body))
    assert str(analysis["result"]) == "float32[n, 2]"
    assert "call_pure_packed" in " ".join(map(str, analysis.warnings))
    rules = ss.Registry()
    rules.add("call_pure_packed", lambda facts, name, x: x)
    assert not analyze(module("n 2", body), registry=rules).warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"function": "twise"}, "no Relax function 'twise'.*twice"),
        ({"inputs": {"q": "n"}}, "no parameter 'q'.*x, y, flag"),
        ({"inputs": {"x": "a,b"}}, "'x'"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(ss.InputError, match=message):
        analyze(script(CALLS), **options)


def test_only_a_module_with_a_function_is_taken():
    with pytest.raises(TypeError, match="expected an IRModule, not a Function"):
        analyze(script(CALLS)["run"])
    with pytest.raises(ss.InputError, match="no Relax function"):
        analyze(relax.BlockBuilder().get())
