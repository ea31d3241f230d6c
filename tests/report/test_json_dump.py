"""A dump loads back whole, and a bad one is refused."""

import json
import random
from dataclasses import fields
from pathlib import Path

import pytest

from shapesym import Analysis, Graph, InputError, Tensor, analyze, dim
from shapesym.engine import Result
from tests.support.toy_graphs import everything, toy

VERSION_1 = Path(__file__).with_name("dump_version_1.json")


def described(found):
    """A graph's result as data that compares by content."""
    graph = found.graph
    nodes = [
        (node.op, node.name, node.version, tuple(node.inputs), tuple(node.outputs))
        for node in found.nodes
    ]
    regions = [{name: described(r) for name, r in each.items()} for each in found.regions.values()]
    ends = graph.name, graph.inputs, graph.constants, graph.outputs, graph.unnamed
    return ends, nodes, regions, found.values


def test_every_field_loads_back():
    original = everything().result
    loaded = Analysis.from_json(Analysis(original).to_json()).result
    assert described(loaded.top) == described(original.top)
    for field in fields(Result):
        if field.name not in ("top", "errors", "registry"):
            assert getattr(loaded, field.name) == getattr(original, field.name), field.name
    (error,), (twin,) = original.errors, loaded.errors
    assert (str(twin), twin.clash, twin.operands) == (str(error), error.clash, error.operands)
    assert twin.node is loaded.top.nodes[-1]


def test_a_loaded_analysis_reports_the_same():
    original = everything()
    loaded = Analysis.from_json(original.to_json().encode())
    assert loaded.to_json() == original.to_json()
    assert str(loaded) == str(original)
    assert loaded.explain(loaded.errors[0]) == original.explain(original.errors[0])
    assert loaded.peak_memory() == original.peak_memory()


def test_code_is_generated_from_a_loaded_analysis():
    original = toy({"x": ["n"]}, lambda g: g.add("pool", "x", output="y"))
    shapes = Analysis.from_json(original.to_json()).shape_function()
    assert shapes({"x": (9,)}) == {"y": (4,)}


def test_other_programs_get_plain_fields():
    document = json.loads(everything().to_json())
    assert (document["format"], document["version"]) == ("shapesym", 2)
    assert document["graph"]["values"]["custom"]["shape"] == ["batch", 7]
    assert document["requirements"][0] == {
        "condition": "seq <= 512",
        "origins": ["embed placed", "embed again"],
    }


def test_any_name_is_kept():
    name = 'é\ud800"\n\x1b'
    original = toy({name: ["n"]}, lambda g: g.add("relu", name, output=name * 2))
    assert original.to_json().isascii()
    assert dict(Analysis.from_json(original.to_json())) == dict(original)


def test_a_version_1_dump_opens():
    """Never write the file anew: it stands for those that users have kept."""
    analysis = Analysis.from_json(VERSION_1.read_text())
    assert analysis["kept"] == Tensor(["_u0", "seq // 4"], "float32")
    assert [str(r.condition) for r in analysis.requirements] == ["seq <= 512", "seq % 2 == 0"]
    assert analysis.requirements[0].origins == ("embed placed", "embed again")
    assert analysis.errors[0].clash == (dim("batch"), 512)
    assert analysis.facts.proves("_u0 <= 64")
    assert "      pooled  float32[batch, seq // 4]" in str(analysis)


def changed(change):
    document = json.loads(VERSION_1.read_text())
    change(document)
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "not valid JSON"),
        (b"\xff\xfe\xfa", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (VERSION_1.read_text()[:500], "not valid JSON"),
        ("[]", "not a dump of an analysis"),
        (changed(lambda d: d.update(version=3)), "version 3, and this shapesym reads up to 2"),
        (changed(lambda d: d.update(version="1")), "'version' must be an integer"),
        (changed(lambda d: d.pop("requirements")), "damaged: 'requirements' is missing"),
        (changed(lambda d: d["graph"]["values"].pop("kept")), "value of 'kept' is missing"),
        (changed(lambda d: d["graph"]["nodes"].pop(0)), "which nothing defines"),
        (changed(lambda d: d["graph"]["nodes"].reverse()), "not in running order"),
        (changed(lambda d: d["inputs"]["x"].update(text="int8[")), "cannot read the value"),
    ],
    ids=lambda item: item[:24] if isinstance(item, str) and item[:1].isalpha() else "",
)
def test_a_bad_dump_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        Analysis.from_json(text)


def test_any_damage_is_refused_or_harmless():
    def slots(item):
        keys = item if isinstance(item, dict) else range(len(item))
        for key in keys:
            yield item, key
            if isinstance(item[key], (dict, list)):
                yield from slots(item[key])

    rng, refused = random.Random(0), 0
    for _ in range(300):
        document = json.loads(VERSION_1.read_text())
        holder, key = rng.choice(list(slots(document)))
        holder[key] = rng.choice([None, -1, 1.5, True, "?", "n", "", [], [[]], {}, {"a": 1}])
        try:
            analysis = Analysis.from_json(json.dumps(document))
        except InputError:
            refused += 1
            continue
        assert str(analysis) and all(map(analysis.explain, analysis.errors))
    assert refused > 150


def test_an_input_with_a_default_may_still_be_left_out_after_loading():
    graph = Graph(defaults={"w": Tensor([5])})
    graph.output(graph.input("w", Tensor(["n"])))
    loaded = Analysis.from_json(analyze(graph).to_json())
    assert loaded.shape_function()({}) == {"w": (5,)}
