"""`Region`, through which the rule of a branch, a loop or a call runs the graphs in its node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from shapesym.dims import Dim
from shapesym.engine.graph import Graph, Scheduler
from shapesym.engine.result import GraphResult
from shapesym.errors import InputError
from shapesym.values import Value


class Walker(Protocol):
    """What a region needs of the walk."""

    scheduler: Scheduler
    loop_notes: dict[Graph, Any]

    def run_region(
        self, graph: Graph, inputs: Sequence[Value], is_call: bool
    ) -> tuple[GraphResult, list[Value]]: ...


class Region:
    """A region as its node's rule gets it. The last run is the one that the analysis keeps."""

    def __init__(self, walk: Walker, graph: Graph) -> None:
        self.graph = graph
        self.result = GraphResult(graph, walk.scheduler.schedule(graph).nodes, {})
        self.loop_notes = walk.loop_notes
        self._walk = walk

    def discard(self) -> None:
        """Forget the last run, which turned out not to happen."""
        self.result = GraphResult(self.graph, self.result.nodes, {})

    def repeat(self, times: Dim) -> None:
        """Say that the last run stands for so many, which `Analysis.cost` multiplies by."""
        self.result.repeats *= times

    def run(self, *inputs: Value) -> list[Value]:
        """The region's outputs for these inputs, in the current scope of the facts.

        Raises ShapeError if the region cannot run.
        """
        return self._run(inputs, is_call=False)

    def call(self, *arguments: Value) -> list[Value]:
        """`run`, as a function: the arguments must have the types of the region's inputs.

        The symbols in those types are the function's own, and are bound to the arguments' dims.
        """
        return self._run(arguments, is_call=True)

    def _run(self, inputs: Sequence[Value], is_call: bool) -> list[Value]:
        if len(inputs) != len(self.graph.inputs):
            raise InputError(f"a region takes {len(self.graph.inputs)} inputs, not {len(inputs)}")
        self.discard()
        self.result, outputs = self._walk.run_region(self.graph, inputs, is_call)
        return outputs
