"""The data of the page, and its assembly. `page.js` shows the data, and only ever as text.

Each formula is a result of one generated function, and the data refers to it by its number.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, TypeAlias

from shapesym.codegen.binding import Binding
from shapesym.codegen.builder import ProgramBuilder, dims_of
from shapesym.codegen.javascript import javascript_function, script_json
from shapesym.codegen.program import Return
from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Formula,
    Symbol,
    Truth,
    Unknown,
    all_of,
    any_of,
    symbols_in,
)
from shapesym.dims.printing import to_text as formula_text
from shapesym.engine import GraphResult, Result
from shapesym.engine.fixed_sizes import read_fixed_sizes, symbols_in_order
from shapesym.engine.inputs import non_negative_sizes
from shapesym.engine.result import facts_of
from shapesym.engine.unknowns import float_inputs
from shapesym.errors import InputError, LimitError
from shapesym.facts.prover import find_sizes
from shapesym.limits import MAX_EXPLAINED_DIMS, QUICK
from shapesym.report.accepted_sizes import accepted_sizes
from shapesym.report.cost import cost
from shapesym.report.explain import Explainer, maker, origin
from shapesym.report.listing import verdict
from shapesym.report.magnitudes import realistic_points
from shapesym.report.memory import byte_count, live_bytes, peak_memory
from shapesym.report.provenance import Definition, Place, Step
from shapesym.report.styles import short_labels
from shapesym.text import printable
from shapesym.values import Null, RankedTensorArray, Tensor, TensorList, Value, Visitor
from shapesym.values.printing import to_text

# How a value reads at given sizes: strings, the numbers of formulas, and choices between cases.
_Parts: TypeAlias = list[Any]


def html_page(result: Result, title: str, at: Mapping[Any, int] | None = None) -> str:
    page = _Page(result)
    data = page.data(at or {})
    own = files(__package__)
    return Template(own.joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(printable(title)),
        style=own.joinpath("page.css").read_text("utf-8"),
        data=script_json(data),
        evaluate=page.function(),
        script=own.joinpath("page.js").read_text("utf-8"),
    )


def notebook_frame(page: str) -> str:
    """A page in a frame of its own, where it shares no name or style with the notebook."""
    style = "width: 100%; height: 720px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


class _Page(Visitor[_Parts]):
    def __init__(self, result: Result) -> None:
        self._result = result
        self._labels = short_labels(result)
        self._explainer = Explainer(result)
        self._definitions = self._explainer.tracer.definitions.all
        self._values = list(dict.fromkeys(each.value for each in self._definitions))
        self._guards: dict[str, Truth] = {"": TRUE}
        self._find_guards(result.top, TRUE)
        self._symbols = self._symbols_that_matter()
        self._formulas: dict[Any, int] = {}
        self._strings: dict[str, int] = {}
        self._text = cache(lambda item: printable(self._written(item)))

    def data(self, at: Mapping[Any, int]) -> dict[str, Any]:
        result = self._result
        errors = [self._explainer.error(error, False) for error in result.errors]
        return {
            "verdict": verdict(result),
            "problems": [*errors, *(f"warning: {printable(text)}" for text in result.warnings)],
            "neverRuns": bool(errors),
            "fields": list(self._fields(at)),
            "conditions": list(self._conditions()),
            "cost": self._cost(),
            "memory": self._memory(),
            "values": [self._value(value) for value in self._values],
            **self._rows(),
            "strings": list(self._strings),
        }

    def function(self) -> str:
        """The code for all the formulas that `data` has numbered."""
        binding = Binding({symbol.name: symbol for symbol in self._symbols}, {})
        builder = ProgramBuilder(binding, self._result.definitions, self._result.floats)
        terms = [builder.term_where_defined(formula) for formula in self._formulas]
        return javascript_function(builder.program(range(len(terms)), [Return(terms)]))

    def _number(self, formula: Any) -> int:
        return self._formulas.setdefault(formula, len(self._formulas))

    def _string(self, text: str) -> int:
        return self._strings.setdefault(printable(text), len(self._strings))

    def _written(self, item: Any) -> str:
        return formula_text(item, self._labels) if isinstance(item, Formula) else str(item)

    def _find_guards(self, graph: GraphResult, outer: Truth) -> None:
        """When each region runs, by the label that a `Peak` has for it."""
        for node, regions in graph.regions.items():
            for name, region in regions.items():
                label, guard = f"{name} of {node}", all_of(outer, region.guard)
                self._guards[label] = any_of(self._guards.get(label, FALSE), guard)
                self._find_guards(region, guard)

    def _symbols_that_matter(self) -> list[Symbol]:
        """The inputs' sizes, then the other free symbols of shapes and conditions."""
        result = self._result
        formulas = [size for value in self._values for size in dims_of(value)]
        formulas += [found.condition for found in (*result.assumptions, *result.requirements)]
        used = set().union(*map(symbols_in, {*formulas, *self._guards.values()}))
        for symbol in reversed(result.fresh_symbols):
            if symbol in used and symbol in result.floats:
                used |= result.floats[symbol].symbols
            elif symbol in used:
                used |= symbols_in(result.definitions.get(symbol, 0))
        given = [s for s in symbols_in_order(result.inputs.values()) if s.is_size or s in used]
        used -= {*result.definitions, *result.floats}
        return list(dict.fromkeys([*given, *(s for s in result.fresh_symbols if s in used)]))

    def _fields(self, at: Mapping[Any, int]) -> Iterator[dict[str, Any]]:
        """Each starts as given, or else at a realistic size that the model accepts."""
        result = self._result
        floats = float_inputs(result.inputs.values())
        fixed = read_fixed_sizes(
            at, (*symbols_in_order(result.inputs.values()), *result.fresh_symbols)
        )
        point = realistic_points(result, facts_of(result, QUICK))[0]
        given = [s for s in self._symbols if s not in result.fresh_symbols and s not in floats]
        wanted = fixed | {s: point.get(s.name, 1) for s in given if s not in fixed}
        start = {symbol.name: size for symbol, size in wanted.items()}
        conditions = tuple(found.condition for found in (*result.assumptions, *result.requirements))
        with suppress(InputError, LimitError):
            start |= find_sizes(conditions, near=wanted) or {}
        for symbol in self._symbols:
            kind = "size" if symbol.is_size else "flag" if symbol.is_flag else "integer"
            source = result.fresh_symbols.get(symbol)
            note = symbol.name if source is None else f"from {source.origin}"
            if source is not None and not isinstance(source.high, Unknown):
                note += f", at most {self._text(source.high)}"
            own = [c for c in conditions if c.symbols == {symbol}]
            accepted = accepted_sizes(symbol, own) if own and symbol.is_size else None
            yield {
                "name": printable(self._labels.get(symbol, symbol.name)),
                "kind": "float" if symbol in floats else kind,
                "start": str(fixed.get(symbol, start[symbol.name])) if symbol in wanted else "",
                "note": printable(note),
                "advice": accepted.safe_choice() if accepted else "",
                "isFresh": source is not None,
            }

    def _conditions(self) -> Iterator[tuple[int, str, str]]:
        result = self._result
        found = [(s.condition, f"assumed by {s.origin or 'you'}") for s in result.assumptions]
        for name, value in result.inputs.items():
            found += [(fits, f"the input {name}") for fits in non_negative_sizes({name: value})]
        found += [(statement.condition, statement.origin) for statement in result.requirements]
        for condition, why in found:
            if condition is not TRUE:
                yield self._number(condition), self._text(condition), printable(why or "")

    def _cost(self) -> dict[str, Any] | None:
        if self._result.registry is None:
            return None
        found = cost(self._result)
        return {
            "total": self._number(found.macs),
            "operators": [(printable(op), self._number(n)) for op, n in found.by_operator.items()],
            "uncounted": len(found.uncounted),
            "isUpperBound": found.is_upper_bound,
        }

    def _memory(self) -> dict[str, Any]:
        memory = peak_memory(self._result)
        points = [
            (self._number(at.bytes), self._number(self._guards[at.region]), self._string(at.place))
            for at in live_bytes(self._result) or [p._replace(region="") for p in memory.peaks]
        ]
        return {
            "points": points,
            "weights": self._number(memory.weights),
            "uncounted": len(memory.uncounted),
        }

    def _value(self, value: Value) -> dict[str, Any]:
        sizes = () if isinstance(value, Unknown) else dims_of(value)
        return {
            "text": printable(to_text(value, self._labels)),
            "parts": self.visit(value),
            "sizes": [self._number(size) for size in sizes if isinstance(size, Formula)],
            "bytes": self._number(byte_count(value)),
        }

    def _listed(self, items: Iterable[Any] | None) -> _Parts:
        if items is None:
            return ["[...]"]
        return ["[", *_joined(map(self._dim, items)), "]"]

    def _dim(self, item: Any) -> _Parts:
        if isinstance(item, Formula):
            return [{"formula": self._number(item), "text": self._text(item)}]
        return [str(item)]

    def visit_unknown(self, value: Unknown) -> _Parts:
        return ["?"]

    def visit_null(self, value: Null) -> _Parts:
        return ["null"]

    def visit_tensor(self, value: Tensor) -> _Parts:
        if value.cases:
            return [{"cases": [(self._number(c), self.visit(t)) for c, t in value.cases]}]
        parts, data = self._listed(value.shape), value.data or ()
        if data and all(isinstance(item, (int, Formula)) or item is UNKNOWN for item in data):
            parts += [" = ", *self._listed(data)]
        return parts

    def visit_list(self, value: TensorList) -> _Parts:
        return ["list(", *_joined(map(self.visit, value.items)), ")"]

    def visit_array(self, value: RankedTensorArray) -> _Parts:
        return ["array(", *self._listed(value.shape_hint), ", size=", *self._dim(value.size), ")"]

    def _rows(self) -> dict[str, Any]:
        """The values, and the steps of all their trails as one graph.

        Whole trails would take quadratic room. So each dim has only the step that made it, with the
        number of nodes that have passed it on, and each step has the steps that it is made from.
        """
        tracer, string = self._explainer.tracer, self._string
        numbers = {value: number for number, value in enumerate(self._values)}
        outputs = set(self._result.top.graph.outputs)
        made: dict[Place, tuple[int, int]] = {}
        rows: list[Any] = []
        steps: list[Any] = []
        for definition in self._definitions:
            places = list(tracer.places([definition]))
            for place in places:
                is_source = definition.node is None or tracer.failure(definition.node)
                if not is_source and (earlier := tracer.carrier(place)) is not None:
                    made[place] = made[earlier][0], made[earlier][1] + 1
                    continue
                step = Step(place, [] if is_source else tracer.parents(place), [])
                made[place] = len(steps), 0
                cause = self._explainer.cause(step) or ""
                texts = (self._text(place.dim), origin(step, self._text), cause)
                steps.append((len(rows), *map(string, texts), [made[p][0] for p in step.parents]))
            dims = [(string(str(p.slot)), *made[p]) for p in places[:MAX_EXPLAINED_DIMS]]
            is_output = definition.name in outputs
            texts = (definition.name, maker(definition), _module(definition, is_output))
            rows.append((*map(string, texts), numbers[definition.value], dims))
        return {"rows": rows, "steps": steps}


def _joined(items: Iterable[_Parts]) -> _Parts:
    return [part for item in items for part in (", ", *item)][1:]


def _module(definition: Definition, is_output: bool) -> str:
    """The path under which a value folds, from names such as `/layer.0/attn/MatMul_output_0`."""
    if definition.kind == "input" or is_output:
        return "outputs" if is_output else "inputs"
    names = (definition.name, definition.node.name if definition.node else "")
    path = next((name.rpartition("/")[0] for name in names if name and "/" in name), None)
    if path is None:
        path = "/".join(definition.name.split(".")[:-1])
    return f"constants/{path}" if definition.kind == "constant" else path or "in no module"
