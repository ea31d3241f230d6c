"""From the JSON form of a PIR program to a `Graph`.

An operator there has its name under `#`, its operands under `I`, its results under `O` and its
attributes under `A`. A value is an id under `%`, and a result has its type under `TT`.

PIR changes some values in place, and a `Graph` cannot. So each use is given the value's latest
version, and what a region changes becomes one more result of its operator:

    %5 = create_array()                   %5 = create_array()
    while(%6) {                           %5.1 = while(%6, %5) { takes %5
        %8 = array_write_(%5, ...)            %8 = array_write(%5, ...)
        yield %9                              yield %9, %8
    }                                     }
    array_length(%5)                      array_length(%5.1)
"""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from shapesym import UNKNOWN, Graph, InputError, LimitError, Tensor, TensorList, Value
from shapesym.hosts import MAX_NESTING, PathLike
from shapesym.paddle.rules import RULES

T = TypeVar("T")

_DIALECTS = {"0": "builtin.", "1": "", "2": "cf.", "3": "custom_op.", "pd_op": ""}
_DTYPES = {
    "bool": "bool",
    "ui8": "uint8",
    "bf16": "bfloat16",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"c{bits}": f"complex{bits}" for bits in (64, 128)},
}
_JSON_TYPES = {dict: "an object", list: "a list", str: "a string", int: "an integer"}
_REGION_NAMES = {"if": ("then_branch", "else_branch"), "while": ("body",)}
# Without these, the equal layers of a model have equal attributes, and share one call of a rule.
_IRRELEVANT_ATTRIBUTES = ("struct_name", "place")
# The operand that an operator's first result overwrites. With a trailing `_`, the default is 0.
_OVERWRITTEN = {
    "array_pop": 0,
    "assign_out_": 1,
    **dict.fromkeys(["batch_norm_", "sync_batch_norm_", "rnn_"]),
    **dict.fromkeys(["quantize_linear_", "dequantize_linear_"]),
}


def read(path: PathLike) -> Graph:
    """The program in a file. Raises InputError if that cannot be read or is not one."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        # `paddle.jit.save` and `load` take the path without its suffix.
        hint = f"; did you mean {path}.json?" if os.path.isfile(f"{path}.json") else ""
        raise InputError(f"cannot read {path}: {error.strerror or error}{hint}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON ({error}); expected the .json file that paddle.jit.save writes"
        ) from None
    try:
        if _field(_field(document, "base_code", dict), "magic", str) != "pir":
            raise InputError("its 'magic' is not 'pir'")
        regions = _field(_field(document, "program", dict), "regions", list)
        if len(regions) != 1:
            raise InputError(f"it has {len(regions)} top-level regions, not one")
        return _Reader().region(regions[0], depth=0)
    except LimitError:
        raise
    except InputError as error:
        raise InputError(f"{path} is not a valid Paddle program: {error}") from None


def _field(item: Any, key: str, kind: type[T]) -> T:
    found = item.get(key) if isinstance(item, dict) else None
    if type(found) is not kind:
        raise InputError(f"expected {_JSON_TYPES[kind]} under {key!r} in {json.dumps(item):.80}")
    return found


class _Reader:
    def __init__(self) -> None:
        self._storage: dict[int, int] = {}  # for each id, the first that shares its memory
        self._latest: dict[int, str] = {}  # the name of what each such memory in scope holds
        self._versions: Counter[int] = Counter()
        self._trusts_shapes = True
        self._dynamic: set[int] = set()  # the ids whose declared types have a -1

    def region(self, region: Any, depth: int) -> Graph:
        if depth > MAX_NESTING:
            raise LimitError(f"regions are nested more than {MAX_NESTING} deep")
        graph, blocks = Graph(), _field(region, "blocks", list)
        if len(blocks) > 1:
            raise InputError(f"a region has {len(blocks)} blocks, not one")
        declared: dict[str, Value] = {}
        for block in blocks:
            for argument in _field(block, "args", list):
                graph.input(self._define(_field(argument, "#", int)))
                self._dynamic.add(argument["#"])
            for op in _field(block, "ops", list):
                declared |= self._add(graph, op, depth)
        graph.declared = declared
        return graph

    def _add(self, graph: Graph, op: Any, depth: int) -> dict[str, Value]:
        """Add an operator. Returns its results' declared types, if it has no built-in rule."""
        dialect, dot, stem = _field(op, "#", str).partition(".")
        name = _DIALECTS.get(dialect, dialect + dot) + stem
        if name == "p":
            result = _field(op, "O", dict)
            graph.constant(self._define(_field(result, "%", int)), _type(result.get("TT")))
            return {}
        used = [_field(operand, "%", int) for operand in _field(op, "I", list)]
        operands = [self._use(name, number) for number in used]
        results, attributes = _field(op, "O", list), _attributes(op)
        defined = [_field(result, "%", int) for result in results]
        types = [result.get("TT") for result in results]
        self._dynamic.update(n for n, t in zip(defined, types, strict=True) if -1 in _sizes(t))
        if name == "cf.yield":
            graph.output(*operands)
            return {}
        if name in ("data", "feed") and len(results) == 1 and not depth:
            own = self._define(defined[0], _field(attributes, "name", str))
            graph.input(own, _type(types[0]))
            return {}

        regions, changed = self._regions(name, op, depth)
        if name == "while":
            operands += [self._latest[storage] for storage in changed]
        outputs = [*map(self._define, defined), *map(self._new_version, changed)]
        in_place = name.endswith("_") and name[:-1] in RULES
        overwritten = _OVERWRITTEN.get(name, 0 if in_place else None)
        if overwritten is not None and overwritten < len(used) and used[overwritten] and defined:
            storage = self._storage[defined[0]] = self._storage[used[overwritten]]
            self._latest[storage] = outputs[0]
        name = name[:-1] if in_place else name
        graph.add(name, *operands, output=outputs or [""], **(attributes | regions))
        if name in ("fetch", "builtin.shadow_output"):
            graph.output(*(outputs or operands))

        # Paddle writes 0 for some sizes that it does not know, and computes later ones from that.
        if name == "array_pop" or any(0 in _sizes(found) for found in types):
            self._trusts_shapes = False
        if name in RULES:
            return {}
        # Its own operators also compute with a -1 as if it were a size, as in `(-1 - 1)*2 + 9`.
        with_sizes = name.startswith("custom_op.") or self._dynamic.isdisjoint(used)
        values = [_type(found, self._trusts_shapes, with_sizes) for found in types]
        return dict(zip(outputs, values, strict=False))

    def _regions(self, name: str, op: Any, depth: int) -> tuple[dict[str, Graph], list[int]]:
        """An operator's regions, and the outer values that they change, which they then yield."""
        if "regions" not in op:
            return {}, []
        outer, graphs, states = self._latest, [], []
        for region in _field(op, "regions", list):
            self._latest = dict(outer)
            graphs.append(self.region(region, depth + 1))
            states.append(self._latest)
        self._latest = outer
        changed = [key for key in outer if any(state[key] != outer[key] for state in states)]
        for graph, state in zip(graphs, states, strict=True):
            graph.output(*[state[storage] for storage in changed])
            if name == "while":  # the carried value shadows the outer one
                graph.inputs |= dict.fromkeys([outer[storage] for storage in changed], UNKNOWN)
        names = _REGION_NAMES.get(name) or [f"region{index}" for index in range(len(graphs))]
        if len(names) != len(graphs):
            raise InputError(f"{name!r} has {len(graphs)} regions, not {len(names)}")
        return dict(zip(names, graphs, strict=True)), changed

    def _define(self, number: int, name: str = "") -> str:
        if number == 0:
            return ""
        if number in self._storage:
            raise InputError(f"%{number} is defined twice")
        self._storage[number] = number
        self._latest[number] = name or f"%{number}"
        return self._latest[number]

    def _new_version(self, storage: int) -> str:
        self._versions[storage] += 1
        self._latest[storage] = f"%{storage}.{self._versions[storage]}"
        return self._latest[storage]

    def _use(self, user: str, number: int) -> str:
        if number == 0:  # an absent operand
            return ""
        if number not in self._latest:
            raise InputError(f"{user!r} uses %{number}, which is not defined before it")
        return self._latest[self._storage[number]]


def _attributes(op: Any) -> dict[str, Any]:
    found = {}
    for entry in _field(op, "A", list):
        if (name := _field(entry, "N", str)) not in _IRRELEVANT_ATTRIBUTES:
            # `Graph.add` has a parameter of that name.
            found["output_" if name == "output" else name] = _attribute(_field(entry, "AT", dict))
    return found


def _attribute(attribute: Any) -> Any:
    kind, content = _field(attribute, "#", str).partition(".")[2], attribute.get("D")
    if kind == "a_array":
        return [_attribute(item) for item in _field(attribute, "D", list)]
    if kind == "a_dtype":
        return None if _field(attribute, "D", str).startswith("Undefined") else content
    if kind == "a_scalar" and isinstance(content, list) and len(content) == 2:
        return content[1]  # after its dtype
    if attribute.get("VD") in ("INF", "-INF", "NaN"):
        return float(attribute["VD"])
    return content


def _type(written: Any, with_shape: bool = True, with_sizes: bool = True) -> Value:
    kind = _field(written, "#", str)
    if kind == "0.t_vec":
        items = [_type(item, with_shape, with_sizes) for item in _field(written, "D", list)]
        tensors = [item for item in items if isinstance(item, Tensor)]
        return TensorList(tensors) if len(tensors) == len(items) else UNKNOWN
    if kind != "0.t_dtensor":
        return UNKNOWN
    match _field(written, "D", list):
        case [{"#": str(element)}, list(sizes), *_] if all(type(size) is int for size in sizes):
            shape = [size if with_sizes and size >= 0 else UNKNOWN for size in sizes]
            return Tensor(shape if with_shape else None, _DTYPES.get(element.removeprefix("0.t_")))
    raise InputError(f"expected a dtype and a list of sizes in {json.dumps(written):.80}")


def _sizes(written: Any) -> list[Any]:
    """The declared sizes of a tensor, or of all in a list."""
    match written:
        case {"#": "0.t_dtensor", "D": [_, list(sizes), *_]}:
            return sizes
        case {"#": "0.t_vec", "D": list(items)}:
            return [size for item in items for size in _sizes(item)]
    return []
