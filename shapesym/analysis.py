"""`analyze`, and the `Analysis` that it returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from shapesym.dims import Condition, ConditionLike
from shapesym.engine import Graph, Node, Registry, Result, infer, with_builtin_rules
from shapesym.engine.input_values import Values
from shapesym.engine.inputs import SizeNames, non_negative_sizes
from shapesym.engine.result import only_value
from shapesym.errors import ShapeError
from shapesym.facts import Facts, Statement
from shapesym.text import suggestion
from shapesym.values import Value, free_symbols

if TYPE_CHECKING:  # reports and generated code load on first use, to keep `import shapesym` quick
    from shapesym.codegen.shape_function import ShapeFunction
    from shapesym.report.cost import Cost
    from shapesym.report.explain import Explainer
    from shapesym.report.memory import Memory


class Analysis(Mapping[str, Value]):
    """The value of each name in a graph, and the conditions under which that holds.

    A value in a region is found by its name too, though iteration leaves those out.
    """

    def __init__(self, result: Result) -> None:
        self.result = result

    @overload
    def __getitem__(self, name: str) -> Value: ...
    @overload
    def __getitem__(self, name: tuple[Any, ...]) -> tuple[Any, ...]: ...
    def __getitem__(self, name: Any) -> Any:
        values = self.result.top.values
        if name in values:
            return values[name]
        if isinstance(name, tuple):
            return tuple(self[member] for member in name)
        if name not in self._in_regions:
            hint = suggestion(str(name), [*values, *self._in_regions])
            raise KeyError(f"no value is named {name!r}{hint}")
        return only_value(name, self._in_regions[name])

    def __contains__(self, name: object) -> bool:
        return name in self.result.top.values or name in self._in_regions

    @cached_property
    def _in_regions(self) -> dict[str, list[Value]]:
        return self.result.top.in_regions()

    def inside(self, *path: Node | str) -> Mapping[str, Value]:
        """The values of one region, as in `inside("y", "body")`.

        The path is a node, given as such or by an output, and the name of its region, and so on
        for nested regions. The values of a region that never runs are unknown.
        """
        return self.result.top.inside(path)

    def requirements_inside(self, *path: Node | str) -> Sequence[Condition]:
        """What a branch needs when it is taken. The path is as for `inside`.

        There is nothing for a branch that is certain to run, since the graph around it needs that.
        """
        return self.result.top.region_at(path).requirements

    def __iter__(self) -> Iterator[str]:
        return iter(self.result.top.values)

    def __len__(self) -> int:
        return len(self.result.top.values)

    def __str__(self) -> str:
        return self.dump()

    def __repr__(self) -> str:
        from shapesym.report.listing import verdict

        return f"<Analysis: {verdict(self.result)}>"

    @property
    def graph(self) -> Graph:
        return self.result.top.graph

    @property
    def registry(self) -> Registry | None:
        """The rules that were used, for a `Session` on the same graph. A loaded dump has none."""
        return self.result.registry

    @property
    def inputs(self) -> Mapping[str, Value]:
        """The inputs as declared, with a symbol for each size that was not named."""
        return self.result.inputs

    @property
    def outputs(self) -> Mapping[str, Value]:
        return {name: self[name] for name in self.graph.outputs}

    @property
    def requirements(self) -> Sequence[Statement]:
        """The conditions without which the program fails."""
        return self.result.requirements

    @property
    def assumptions(self) -> Sequence[Statement]:
        """The conditions that the user gave or the analysis chose. The shapes hold under them."""
        return self.result.assumptions

    @property
    def errors(self) -> Sequence[ShapeError]:
        """One error for each node that can never run."""
        return self.result.errors

    @property
    def warnings(self) -> Sequence[str]:
        return self.result.warnings

    @cached_property
    def facts(self) -> Facts:
        """All that is known of the symbols, for further questions about the values."""
        from shapesym.engine.result import facts_of

        facts = facts_of(self.result)
        for fact in non_negative_sizes(self.inputs):
            with suppress(ShapeError):  # the program can never run
                facts.learn(fact)
        values = {*self.inputs.values(), *self.values()}
        facts.reserve(set(self.result.fresh_symbols).union(*map(free_symbols, values)))
        return facts

    def shape_function(self, value_names: Iterable[str] | None = None) -> ShapeFunction:
        """Generated code for the shapes of some values, which by default are the outputs."""
        from shapesym.codegen.shape_function import analysis_function

        return analysis_function(self.result, value_names)

    def dump(
        self,
        *,
        every_value: bool = True,
        grep: str | None = None,
        style: str = "plain",
        at: Mapping[Any, int] | None = None,
        colour: bool = False,
    ) -> str:
        """A listing of every value, of the inputs and outputs, or of those that `grep` names.

        `style` is "plain" or "paddle". `at` gives sizes, and adds the numbers and the bytes there;
        it raises ShapeError if the program cannot run at them.
        """
        from shapesym.report.listing import dump

        return dump(
            self.result, every_value=every_value, grep=grep, style=style, at=at, colour=colour
        )

    def explain(self, subject: str | ShapeError, *, colour: bool = False) -> str:
        """The nodes that made each dim of a value, or the two dims of one of `errors`."""
        if isinstance(subject, ShapeError):
            return self._explainer.error(subject, colour)
        return self._explainer.value(subject, colour)

    @cached_property
    def _explainer(self) -> Explainer:
        from shapesym.report.explain import Explainer

        return Explainer(self.result)

    def peak_memory(self, at: Mapping[Any, int] | None = None) -> Memory:
        """The most bytes of activations that are live at once, as formulas or `at` some sizes."""
        from shapesym.report.memory import peak_memory

        return peak_memory(self.result, at)

    def cost(self, at: Mapping[Any, int] | None = None) -> Cost:
        """The multiply-adds of products, convolutions and the like, as formulas or `at` sizes."""
        from shapesym.report.cost import cost

        return cost(self.result, at)

    def to_html(self, *, title: str = "Shapes", at: Mapping[Any, int] | None = None) -> str:
        """A web page with a field for each size, which start `at` some. It needs no network."""
        from shapesym.report.html.page import html_page

        return html_page(self.result, title, at)

    def _repr_html_(self) -> str:
        from shapesym.report.html.page import notebook_frame

        return notebook_frame(self.to_html())

    def to_json(self) -> str:
        """All that the analysis found, in a format with a version. Attributes are left out."""
        from shapesym.report.json_dump import to_json

        return to_json(self.result)

    @classmethod
    def from_json(cls, text: str | bytes) -> Analysis:
        """Load what `to_json` wrote. Raises InputError if it is damaged or of a newer version."""
        from shapesym.report.json_dump import from_json

        return cls(from_json(text))


def analyze(
    graph: Graph,
    registry: Registry | None = None,
    *,
    assume: Iterable[ConditionLike] = (),
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
    values: Values | None = None,
) -> Analysis:
    """Infer every value of a graph, by the rules of `registry` and then those of `ops`.

    A node that can never run is listed in `errors` and gives unknowns; with `strict`, it raises.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    `values` fixes the content of small inputs, as in `{"use_cache": True, "size": [224, 224]}`.
    """
    rules = with_builtin_rules(registry)
    return Analysis(infer(graph, rules, assume, strict, may_be_empty, values))
