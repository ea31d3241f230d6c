"""Saved programs with recorded shapes, the options, the command and malformed files.

`python -m tests.support.paddle_runs tests/paddle/programs NAME` records a program again.
"""

import json

import pytest

from shapesym import InputError, LimitError, Registry, ShapeError, Tensor
from shapesym.cli import main
from shapesym.paddle import analyze
from tests.support.paddle_cases import FOLDER, disagreements

PROGRAMS = FOLDER / "programs"
DECODER = PROGRAMS / "decoder.json"
DIMS = {"ids": "batch,seq", "keys": "batch,2,past,4", "values": "batch,2,past,4"}


def tensor(number, *shape, dtype="f32"):
    return {"%": number, "TT": {"#": "0.t_dtensor", "D": [{"#": f"0.t_{dtype}"}, list(shape)]}}


def op(kind, operands=(), results=(), **attributes):
    listed = [{"N": key, "AT": {"#": "0.a_any", "D": item}} for key, item in attributes.items()]
    return {"#": kind, "A": listed, "I": [{"%": n} for n in operands], "O": list(results)}


def region(*ops):
    return {"blocks": [{"args": [], "ops": list(ops)}]}


X = op("1.data", [], [tensor(1, -1, 4)], name="x")


@pytest.fixture
def saved(tmp_path):
    def save(*ops):
        program = {"base_code": {"magic": "pir"}, "program": {"regions": [region(*ops)]}}
        (path := tmp_path / "model.json").write_text(json.dumps(program))
        return path

    return save


@pytest.mark.parametrize("name", ["collector", "counter", "decoder", "pyramid"])
def test_recorded_shapes(name):
    assert list(disagreements(PROGRAMS / f"{name}.json")) == []


def test_sizes_that_paddle_refused_are_refused():
    shapes = analyze(DECODER, inputs=DIMS).shape_function()
    rejected = json.loads(DECODER.with_suffix(".runs.json").read_text())["rejected"]
    assert rejected
    for inputs in rejected:
        with pytest.raises(ValueError):
            shapes(inputs)


def test_a_kv_cache_may_be_empty_and_its_positions_are_bounded():
    analysis = analyze(DECODER, inputs=DIMS)
    assert str(list(analysis.outputs.values())[1]) == "float32[batch, 2, past + seq, 4]"
    assert analysis.facts.decide("past >= 1") is None
    assert analysis.facts.proves("past + seq <= 32")


def test_inputs_assumptions_and_strict():
    analysis = analyze(DECODER, inputs={"ids": "1,seq", "*s": "1,2,past,4"}, assume=["seq == 1"])
    assert str(list(analysis.outputs.values())[1]) == "float32[1, 2, past + 1, 4]"
    assert analyze(DECODER, inputs={"ids": "1,40"}).errors
    with pytest.raises(ShapeError, match="out of range"):
        analyze(DECODER, inputs={"ids": "1,40"}, strict=True)
    with pytest.raises(InputError, match="no input 'key'; did you mean 'keys'"):
        analyze(DECODER, inputs={"key": "n"})


def test_values_fix_the_content_of_an_input(saved):
    size = op("1.data", [], [tensor(2, 2, dtype="i64")], name="size")
    path = saved(X, size, op("1.tile", [1, 2], [tensor(3, -1, -1)]))
    assert str(analyze(path, values={"size": [1, 3]})["%3"]) == "float32[x_dim0, 12]"


def test_an_operator_without_a_rule_is_reported_and_can_be_given_one(saved):
    path = saved(X, op("3.double", [1], [tensor(2, -1, 8)]))
    analysis = analyze(path)
    assert analysis["%2"].shape[1] == 8
    assert "no rule for custom_op.double" in analysis.warnings[0]
    registry = Registry()
    registry.add("custom_op.double", "n k -> n 2*k")
    assert str(analyze(path, registry=registry)["%2"]) == "float32[x_dim0, 8]"


def test_false_declared_sizes_are_not_taken(saved):
    path = saved(X, op("1.relu", [1], [tensor(2, 0, 4)]), op("3.grow", [2], [tensor(3, 3, 4)]))
    analysis = analyze(path, inputs={"x": "n,4"})
    assert analysis["%2"] == Tensor(["n", 4], "float32")
    assert analysis["%3"].shape is None


def test_sizes_that_paddle_computed_from_an_open_one_are_not_taken(saved):
    fixed = op("1.data", [], [tensor(2, 3, 4)], name="y")
    results = op("1.unheard_of", [1], [tensor(3, 5, 4)]), op("1.unheard_of", [2], [tensor(4, 5, 4)])
    analysis = analyze(saved(X, fixed, *results))
    assert analysis["%3"].rank == 2
    assert analysis.facts.decide(f"{analysis['%3'].shape[0]} == 5") is None
    assert analysis["%4"].shape == (5, 4)


def test_the_command_knows_a_program_by_its_content(tmp_path, capsys):
    model = [str(DECODER), "--input", "ids=batch,seq", "--input", "keys=batch,2,past,4"]
    output = list(analyze(DECODER).outputs)[1]
    for command in (["infer", *model], ["explain", model[0], output, *model[1:]]):
        assert main(command) == 0
        assert "past + seq" in capsys.readouterr().out
    assert main(["codegen", *model]) == 0
    assert "def " in capsys.readouterr().out
    assert main(["infer", *model, "-o", str(tmp_path / "out.json")]) != 0
    assert "no place for formulas" in capsys.readouterr().err
    assert main(["check", model[0]]) != 0
    assert "only ONNX" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not JSON"),
        (b"\x08\xff\xfe", "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        (b'{"irVersion": "9"}', "expected an object under 'base_code'"),
        (b'{"base_code": {"magic": "other"}}', "is not 'pir'"),
        (b'{"base_code": {"magic": "pir"}, "program": {"regions": []}}', "0 top-level regions"),
    ],
    ids=range(6),
)
def test_other_files_are_refused(tmp_path, content, message):
    (path := tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        analyze(path)
    with pytest.raises(InputError, match="cannot read"):
        analyze(tmp_path / "absent.json")


def test_the_path_that_paddle_takes_gets_a_hint():
    with pytest.raises(InputError, match=r"did you mean .*decoder\.json"):
        analyze(DECODER.with_suffix(""))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (op("1.relu", [7], [tensor(2)]), "uses %7, which is not defined"),
        (op("1.relu", [1], [tensor(1)]), "%1 is defined twice"),
        (op("1.data", [], [tensor(2)], name="x"), "'x' is defined twice"),
        (op("1.data", [], [tensor(2, "n")], name="y"), "a list of sizes"),
        ({"#": "1.relu", "I": 3}, "expected a list under 'I'"),
        (op("1.if", [1]) | {"regions": [region()]}, "has 1 regions, not 2"),
    ],
)
def test_malformed_programs_are_refused(saved, bad, message):
    with pytest.raises(InputError, match=message):
        analyze(saved(X, bad))


def test_deep_nesting_is_refused(saved):
    nested = region()
    for _ in range(110):
        nested = region(op("1.while", [1]) | {"regions": [nested]})
    with pytest.raises(LimitError, match="nested"):
        analyze(saved(X, *nested["blocks"][0]["ops"]))
