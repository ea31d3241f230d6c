"""A program's placeholders, with their dims under the names that the user gave them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from shapesym.dims import UNKNOWN, Dim, DimLike, Symbol, Truth, dim, from_sympy, ge, le
from shapesym.engine.inputs import Shapes, axis_name, given_shape
from shapesym.errors import InputError
from shapesym.limits import MAX_DATA
from shapesym.text import suggestion
from shapesym.torch.dtypes import literal, name_of
from shapesym.values import Null, Tensor, TensorList, Value, substitute

_SYMBOLIC_DTYPES = {torch.SymInt: "int64", torch.SymFloat: "float64", torch.SymBool: "bool"}


class Inputs:
    """The values of the placeholders: `given` by the caller, or `stored` in the program."""

    def __init__(self, program: ExportedProgram, shapes: Shapes) -> None:
        self._program = program
        specs = {spec.arg.name: spec for spec in program.graph_signature.input_specs}
        examples = {n.name: n.meta.get("val") for n in program.graph.find_nodes(op="placeholder")}
        users = {n: e for n, e in examples.items() if specs[n].kind is InputKind.USER_INPUT}
        self.numbers = {
            n for n, e in users.items() if isinstance(e, (int, float, *_SYMBOLIC_DTYPES))
        }
        self.on_cpu = all(e.is_cpu for e in examples.values() if isinstance(e, torch.Tensor))
        self.unnamed: set[Symbol] = set()
        self._meanings: dict[str, Dim] = {}  # of PyTorch's symbols
        renamed = {name: _checked_dims(name, users, shape) for name, shape in shapes.items()}
        self._name_symbols(users, renamed)
        self.given = {name: self.value_of(example) for name, example in users.items()}
        for name, dims in renamed.items():
            own = [self._size(size) for size in _sizes(users[name])]
            sizes = [old if new is UNKNOWN else new for old, new in zip(own, dims, strict=True)]
            is_number = name in self.numbers
            dtype = "int64" if is_number else name_of(users[name].dtype)
            self.given[name] = Tensor((), dtype, sizes) if is_number else Tensor(sizes, dtype)
        self.stored = {n: self._stored(specs[n], e) for n, e in examples.items() if n not in users}

    def _name_symbols(self, examples: dict[str, Any], renamed: dict[str, list[Dim]]) -> None:
        for name, dims in renamed.items():
            for size, new in zip(_sizes(examples[name]), dims, strict=True):
                if new is not UNKNOWN and not isinstance(size, int) and size.node.expr.is_Symbol:
                    self._meanings.setdefault(size.node.expr.name, new)
        axes: list[tuple[str, Any]] = [
            (axis_name(name, axis), size.node)
            for name, example in examples.items()
            if isinstance(example, torch.Tensor)
            for axis, size in enumerate(_sizes(example))
            if not isinstance(size, int)
        ]
        chosen = dict(_names_of_dims(axes[0][1].shape_env)) if axes else {}
        for name, node in sorted(axes, key=lambda axis: not axis[1].expr.is_Symbol):
            for old in sorted({s.name for s in node.expr.free_symbols} - set(self._meanings)):
                if old in chosen:
                    self._meanings[old] = Symbol(chosen[old])
                    continue
                made_up = name if node.expr.is_Symbol else f"{name}_root"
                while Symbol(made_up) in self._meanings.values() or made_up in chosen.values():
                    made_up += "_"
                self._meanings[old] = Symbol(made_up)
                self.unnamed.add(Symbol(made_up))

    def _size(self, size: Any) -> Dim:
        return size if isinstance(size, int) else self._formula(size.node.expr)

    def _formula(self, expression: Any) -> Dim:
        names = {symbol.name for symbol in expression.free_symbols}
        if not names <= self._meanings.keys():
            return UNKNOWN
        try:
            found = dim(from_sympy(expression))
        except InputError:  # a function that dims do not have
            return UNKNOWN
        return dim(substitute(found, {name: self._meanings[name] for name in names}))

    def value_of(self, example: Any) -> Value:
        """What PyTorch's example of a value says of it, in terms of the inputs' dims."""
        if isinstance(example, torch.Tensor):
            return Tensor(map(self._size, example.shape), name_of(example.dtype))
        if isinstance(example, (list, tuple)):
            items = map(self.value_of, example)
            return TensorList(item if isinstance(item, Tensor) else Tensor(None) for item in items)
        if dtype := _SYMBOLIC_DTYPES.get(type(example)):
            return Tensor((), dtype, [self._size(example) if dtype == "int64" else UNKNOWN])
        if isinstance(example, (int, float)):
            return literal(example)
        return Null() if example is None else UNKNOWN

    def _stored(self, spec: Any, example: Any) -> Value:
        """Weights and buffers may change between runs, so only constants have data."""
        is_constant = spec.kind is InputKind.CONSTANT_TENSOR
        tensor: Any = self._program.constants.get(spec.target) if is_constant else None
        is_plain = type(tensor) is torch.Tensor and not tensor.is_meta and not tensor.is_sparse
        if is_plain and tensor.dtype in (torch.int64, torch.bool) and tensor.numel() <= MAX_DATA:
            return Tensor(tensor.shape, name_of(tensor.dtype), tensor.flatten().tolist())
        return self.value_of(example)

    def ranges(self) -> list[Truth]:
        """The program's range constraints on the dims of its inputs."""
        found = []
        for expression, limits in self._program.range_constraints.items():
            size = self._formula(expression)
            for holds, limit in ((ge, limits.lower), (le, limits.upper)):
                if size is not UNKNOWN and limit.is_Integer:
                    found.append(holds(size, int(limit)))
        return found


def _names_of_dims(environment: Any) -> Iterator[tuple[str, str]]:
    """Each symbol with the name of its `torch.export.Dim`, which saving a program loses."""
    texts = getattr(environment, "source_name_to_debug_name", {})
    for symbol, sources in getattr(environment, "var_to_sources", {}).items():
        roots = environment.replace(symbol).free_symbols
        for source in sources:
            names = re.findall(r"[^\W\d]\w*", texts.get(source.name, ""))
            if len(roots) == len(names) == 1:
                yield next(iter(roots)).name, names[0]


def _sizes(example: Any) -> list[Any]:
    """Its sizes. Decomposing may have fixed one that was exported as dynamic."""
    sizes: Any = example.shape if isinstance(example, torch.Tensor) else [example]
    return [n if isinstance(n, int) or not n.node.expr.is_number else int(n) for n in sizes]


def _checked_dims(
    name: str, examples: dict[str, Any], given: str | Iterable[DimLike | None]
) -> list[Dim]:
    if name not in examples:
        hint = suggestion(name, examples) or f"; it has {', '.join(examples) or 'none'}"
        raise InputError(f"the program has no input {name!r}{hint}")
    if not isinstance(examples[name], (torch.Tensor, torch.SymInt)):
        raise InputError(f"the input {name!r} is no tensor, so it cannot be given a shape")
    fixed = tuple(size if isinstance(size, int) else UNKNOWN for size in _sizes(examples[name]))
    return list(given_shape(name, fixed, given, cure=": list it in `dynamic_shapes`"))
