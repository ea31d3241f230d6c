"""Analysing one function of a module."""

from __future__ import annotations

from collections.abc import Iterable

from tvm import ir, relax

from shapesym import (
    UNKNOWN,
    Analysis,
    ConditionLike,
    Graph,
    InputError,
    Node,
    Registry,
    Tensor,
    symbol,
)
from shapesym.hosts import (
    CacheOperators,
    Shapes,
    SizeNames,
    Values,
    axis_name,
    expand_patterns,
    generated_symbols,
    given_shape,
    infer,
    suggestion,
)
from shapesym.relax.reader import FunctionReader, ModuleReader
from shapesym.relax.rules import RULES

_CACHE_OPERATORS = CacheOperators(
    concats={"concat": "axis"},
    keep_axes=("alias", "match_cast", "astype", "strided_slice"),
    move_axes=("reshape", "permute_dims", "squeeze", "expand_dims", "take", "stack"),
)


def analyze(
    module: ir.IRModule,
    *,
    function: str | None = None,
    assume: Iterable[ConditionLike] = (),
    inputs: Shapes | None = None,
    registry: Registry | None = None,
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
    values: Values | None = None,
) -> Analysis:
    """Infer every variable of a function, by default `main` or else the only public one.

    `inputs` names the dims of parameters, such as `{"x": "batch,seq"}`. The rules of `registry`
    come before the built-in ones.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    `values` fixes the content of small parameters, as in `{"use_cache": True}`.
    """
    rules = all_rules(registry)
    graph = read(module, entry_function(module, function), rules, inputs or {}).graph
    return infer(
        graph, rules, assume=assume, strict=strict, may_be_empty=may_be_empty, values=values
    )


def all_rules(registry: Registry | None) -> Registry:
    return RULES if registry is None else Registry(registry, RULES)


def relax_functions(module: ir.IRModule) -> dict[str, relax.Function]:
    if not isinstance(module, ir.IRModule):
        raise TypeError(f"expected an IRModule, not a {type(module).__name__}")
    items = module.functions_items()
    return {str(var.name_hint): f for var, f in items if isinstance(f, relax.Function)}


def entry_function(module: ir.IRModule, name: str | None) -> str:
    functions = relax_functions(module)
    if not functions:
        raise InputError("the module has no Relax function")
    if (wanted := "main" if name is None else name) in functions:
        return wanted
    listed = f"; it has {', '.join(functions)}"
    if name is not None:
        hint = suggestion(name, functions) or listed
        raise InputError(f"the module has no Relax function {name!r}{hint}")
    public = [key for key, function in functions.items() if "global_symbol" in function.attrs]
    if len(found := public or list(functions)) > 1:
        raise InputError(f"the module has several functions, so choose one with `function`{listed}")
    return found[0]


def read(module: ir.IRModule, name: str, rules: Registry, shapes: Shapes) -> FunctionReader:
    """A function whose inputs have the dims in `shapes`, and a symbol for each other size."""
    reader = ModuleReader(module, rules).function(name)
    graph = reader.graph
    graph.cache_operators = _CACHE_OPERATORS
    _give_shapes(graph, shapes)
    for key, value in graph.inputs.items():
        if isinstance(value, Tensor) and value.shape and UNKNOWN in value.shape:
            sizes = enumerate(value.shape)
            shape = [symbol(axis_name(key, i)) if size is UNKNOWN else size for i, size in sizes]
            graph.inputs[key] = Tensor(shape, value.dtype)
    graph.unnamed |= generated_symbols(graph.inputs)
    return reader


def _give_shapes(graph: Graph, shapes: Shapes) -> None:
    casts = []
    for name, given in expand_patterns(shapes, graph.inputs).items():
        if name not in graph.inputs:
            hint = suggestion(name, graph.inputs) or f"; it has {', '.join(graph.inputs) or 'none'}"
            raise InputError(f"the function has no parameter {name!r}{hint}")
        if not isinstance(old := graph.inputs[name], Tensor):
            raise InputError(f"the parameter {name!r} is no tensor, so it cannot be given a shape")
        graph.inputs[name] = Tensor(given_shape(name, old.shape, given), old.dtype, old.data)
        # The body still speaks of the symbols in the signature.
        casts.append(Node("match_cast", [name], [""], {"to": old}))
    graph.nodes[:0] = casts
