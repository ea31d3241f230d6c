"""The options of `analyze`, and what it takes from a program."""

import pytest

torch = pytest.importorskip("torch")

import shapesym as ss  # noqa: E402
from shapesym.errors import InputError  # noqa: E402
from shapesym.torch import analyze  # noqa: E402
from tests.support.torch_runs import compare  # noqa: E402


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        return x.squeeze(0), y + 1, z * 2, torch.linalg.det(x.T @ x)


@pytest.fixture(scope="module")
def program():
    batch, auto = torch.export.Dim("batch", max=64), torch.export.Dim.AUTO
    inputs = torch.ones(4, 3), torch.ones(9, 5), torch.ones(4)
    dynamic = {0: batch}, {0: 2 * batch + 1, 1: auto}, {0: batch}
    return torch.export.export(Model(), inputs, dynamic_shapes=dynamic)


def test_dims_have_the_names_that_the_user_chose(program):
    assert str(analyze(program)["add"]) == "float32[2*batch + 1, y_dim1]"


def test_naming_a_dim_renames_it_everywhere_and_can_make_two_equal(program):
    analysis = analyze(program, inputs={"x": "n,3", "y": [None, "n"]})
    assert str(analysis["add"]) == "float32[2*n + 1, n]"
    assert str(analysis["mul"]) == "float32[n]"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"xx": "n,3"}, "did you mean 'x'"),
        ({"x": "n"}, "has rank 2, but its new shape has rank 1"),
        ({"x": "n,m"}, "fixed size 3"),
        ({"x": "n +,3"}, "in the shape of 'x'"),
    ],
)
def test_a_bad_shape_is_refused(program, inputs, message):
    with pytest.raises(InputError, match=message):
        analyze(program, inputs=inputs)


def test_a_path_is_never_loaded():
    with pytest.raises(InputError, match="ExportedProgram"):
        analyze("model.pt2")


def test_range_constraints_are_taken_only_on_request(program):
    assert not analyze(program).assumptions
    taken = analyze(program, use_range_constraints=True).assumptions
    assert {str(statement.condition) for statement in taken} >= {"y_dim1 >= 2", "batch <= 64"}


def test_squeezing_a_size_that_may_be_one_leaves_the_rank_open(program):
    inputs = torch.ones(1, 3), torch.ones(3, 1), torch.ones(1)
    assert compare(program, analyze(program), inputs, {"batch": 1, "y_dim1": 1}) == {"squeeze"}
    assert str(analyze(program, assume=["batch >= 2"])["squeeze"]) == "float32[batch, 3]"


def test_a_users_rule_comes_before_the_built_in_one(program):
    rules = ss.Registry()
    rules.add("aten.linalg_det", "... n n -> int8[...]")
    assert str(analyze(program, registry=rules)["linalg_det"]) == "int8[]"


def test_the_module_of_a_program_gives_the_same(program):
    assert analyze(program.module())["add"] == analyze(program)["add"]
