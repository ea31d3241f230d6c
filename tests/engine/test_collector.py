import gc

import pytest

import shapesym as ss
from shapesym.engine.collector import LARGE_GRAPH


def test_the_collector_is_as_before_after_a_large_analysis_even_if_it_fails():
    seen, registry = [], ss.Registry()

    @registry.rule("fail")
    def fail(facts):
        seen.append(gc.get_threshold())
        raise ss.ShapeError("no")

    graph, before = ss.Graph(), gc.get_threshold()
    for _ in range(LARGE_GRAPH):
        graph.add("fail")
    with pytest.raises(ss.ShapeError):
        ss.analyze(graph, registry, strict=True)
    assert gc.get_threshold() == before
    assert [thresholds[0] for thresholds in seen] == [before[0]]
