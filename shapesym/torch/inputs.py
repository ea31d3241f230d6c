"""A program's placeholders, with their dims under the names that the user gave them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import torch
from torch import fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from shapesym.dims import UNKNOWN, Dim, DimLike, Symbol, symbol, symbols_in
from shapesym.engine.inputs import Shapes, axis_name, given_shape
from shapesym.errors import InputError
from shapesym.limits import MAX_DATA
from shapesym.text import suggestion
from shapesym.torch.dtypes import literal, name_of, outside_modes
from shapesym.torch.shape_env import may_be_negative, translated
from shapesym.values import Null, Tensor, TensorList, Value

Program: TypeAlias = ExportedProgram | fx.GraphModule

TRACE_TO_ATEN = "trace the graph to ATen operators with torch.export, make_fx or AOTAutograd"
_SYMBOLIC_DTYPES = {torch.SymInt: "int64", torch.SymFloat: "float64", torch.SymBool: "bool"}
NUMBERS = (int, float, *_SYMBOLIC_DTYPES)


class Inputs:
    """The values of the placeholders: `given` by the caller, or `stored` in the program."""

    def __init__(self, program: Program, shapes: Shapes) -> None:
        self.program = program
        examples, specs = _examples(program), {}
        if isinstance(program, ExportedProgram):
            listed = program.graph_signature.input_specs
            specs = {s.arg.name: s for s in listed if s.kind is not InputKind.USER_INPUT}
        self.examples = users = {n: e for n, e in examples.items() if n not in specs}
        self.numbers = {name for name, x in users.items() if isinstance(x, NUMBERS)}
        self.on_cpu = all(e.is_cpu for e in examples.values() if isinstance(e, torch.Tensor))
        self.unnamed: set[Symbol] = set()
        symbolic = [
            (name, axis, size.node)
            for name, example in users.items()
            for axis, size in enumerate(sizes_of(example))
            if not isinstance(size, int)
        ]
        self.shape_env: Any = symbolic[0][2].shape_env if symbolic else None
        self.meanings: dict[str, Dim] = {}  # of PyTorch's symbols
        renamed = {name: _checked_dims(name, users, shape) for name, shape in shapes.items()}
        self._name_symbols(symbolic, renamed)
        self.given = {name: self.value_of(example) for name, example in users.items()}
        for name, dims in renamed.items():
            own = [self.size(size) for size in sizes_of(users[name])]
            sizes = [old if new is UNKNOWN else new for old, new in zip(own, dims, strict=True)]
            is_number = name in self.numbers
            dtype = "int64" if is_number else name_of(users[name].dtype)
            self.given[name] = Tensor((), dtype, sizes) if is_number else Tensor(sizes, dtype)
        self.stored = {name: self._stored(spec, examples[name]) for name, spec in specs.items()}

    def _name_symbols(
        self, axes: list[tuple[str, int, Any]], renamed: dict[str, list[Dim]]
    ) -> None:
        """A symbol is named by the user, by its `Dim`, or after the first input that has it."""
        for name, axis, node in axes:
            if name in renamed and renamed[name][axis] is not UNKNOWN and node.expr.is_Symbol:
                self.meanings.setdefault(node.expr.name, renamed[name][axis])
        chosen = dict(_names_of_dims(self.shape_env))
        taken = {s.name for size in self.meanings.values() for s in symbols_in(size)}
        taken.update(chosen.values())
        dims = {node.expr for name, _, node in axes if name not in self.numbers}
        in_shapes = {old for size in dims for old in size.free_symbols}
        in_order = sorted(axes, key=lambda a: (not a[2].expr.is_Symbol, a[0] in self.numbers))
        for name, axis, node in in_order:
            for old in sorted(node.expr.free_symbols, key=str):
                if old.name in self.meanings:
                    continue
                if old not in in_shapes and not old.is_nonnegative:
                    # An integer argument may be negative, whatever its range says.
                    self.meanings[old.name] = Symbol(name, 0) if node.expr.is_Symbol else UNKNOWN
                elif old.name in chosen:
                    self.meanings[old.name] = symbol(chosen[old.name])
                else:
                    new = name if name in self.numbers else axis_name(name, axis)
                    new += "" if node.expr.is_Symbol else "_root"
                    while new in taken:
                        new += "_"
                    taken.add(new)
                    is_signed = old not in dims and may_be_negative(old, self.shape_env)
                    self.meanings[old.name] = own = symbol(new, signed=is_signed)
                    self.unnamed.add(own)

    def size(self, size: Any) -> Dim:
        """An `int` or a `SymInt` in terms of the inputs."""
        found: Dim = size if isinstance(size, int) else self.formula(size.node.expr)
        return found

    def formula(self, expression: Any) -> Any:
        """One of PyTorch's expressions in terms of the inputs, or `UNKNOWN`."""
        return int(expression) if expression.is_Integer else translated(expression, self.meanings)

    def value_of(self, example: Any) -> Value:
        """What PyTorch's example of a value says of it, in terms of the inputs' dims."""
        if isinstance(example, torch.Tensor):
            shape = None if example.is_nested else map(self.size, example.shape)
            return Tensor(shape, name_of(example.dtype))
        if isinstance(example, (list, tuple)):
            items = map(self.value_of, example)
            return TensorList(item if isinstance(item, Tensor) else Tensor(None) for item in items)
        if dtype := _SYMBOLIC_DTYPES.get(type(example)):
            return Tensor((), dtype, [self.size(example) if dtype == "int64" else UNKNOWN])
        if isinstance(example, (int, float)):
            return literal(example)
        return Null() if example is None else UNKNOWN

    def constant(self, tensor: Any) -> Value:
        """A tensor that is the same in every run, with its data if that could be sizes."""
        is_plain = type(tensor) is torch.Tensor and not tensor.is_meta and not tensor.is_sparse
        if is_plain and tensor.dtype in (torch.int64, torch.bool) and tensor.numel() <= MAX_DATA:
            with outside_modes():
                return Tensor(tensor.shape, name_of(tensor.dtype), tensor.flatten().tolist())
        return self.value_of(tensor)

    def _stored(self, spec: Any, example: Any) -> Value:
        """Weights and buffers may change between runs, so only constants have data."""
        if spec.kind is InputKind.CONSTANT_TENSOR:
            return self.constant(getattr(self.program, "constants", {}).get(spec.target, example))
        return self.value_of(example)


def _examples(program: Program) -> dict[str, Any]:
    """The `meta["val"]` of each placeholder, which only a graph of ATen operators has."""
    if not isinstance(program, (ExportedProgram, fx.GraphModule)):
        kind = type(program).__name__
        raise InputError(f"expected an ExportedProgram or a GraphModule, not {kind}")
    placeholders = program.graph.find_nodes(op="placeholder")
    if placeholders and not any("val" in node.meta for node in placeholders):
        raise InputError(f'the placeholders have no `meta["val"]`: {TRACE_TO_ATEN}')
    return {node.name: node.meta.get("val", UNKNOWN) for node in placeholders}


def _names_of_dims(environment: Any) -> Iterator[tuple[str, str]]:
    """Each symbol with the name of its `torch.export.Dim`, which saving a program loses."""
    texts = getattr(environment, "source_name_to_debug_name", {})
    for own, sources in getattr(environment, "var_to_sources", {}).items():
        roots = environment.replace(own).free_symbols
        for source in sources:
            names = re.findall(r"[^\W\d]\w*", texts.get(source.name, ""))
            if len(roots) == len(names) == 1:
                yield next(iter(roots)).name, names[0]


def sizes_of(example: Any) -> list[Any]:
    """A tensor's sizes, or a `SymInt` itself. Decomposing may have fixed one that was dynamic."""
    sizes: Any = [example] if isinstance(example, torch.SymInt) else ()
    if isinstance(example, torch.Tensor) and not example.is_nested:
        sizes = example.shape
    return [n if isinstance(n, int) or not n.node.expr.is_number else int(n) for n in sizes]


def _checked_dims(
    name: str, examples: dict[str, Any], given: str | Iterable[DimLike | None]
) -> list[Dim]:
    if name not in examples:
        hint = suggestion(name, examples) or f"; it has {', '.join(examples) or 'none'}"
        raise InputError(f"the program has no input {name!r}{hint}")
    if not isinstance(examples[name], (torch.Tensor, torch.SymInt)):
        raise InputError(f"the input {name!r} is not a tensor, so it cannot be given a shape")
    fixed = tuple(size if isinstance(size, int) else UNKNOWN for size in sizes_of(examples[name]))
    return list(given_shape(name, fixed, given, cure=": list it in `dynamic_shapes`"))
