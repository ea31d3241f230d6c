"""Holding the analysis of an exported program against real runs of it."""

import torch

import shapesym as ss
import shapesym.torch


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def tensors(shapes, sizes):
    """Random inputs for shapes such as `batch,3`, or `int64:batch,3`."""
    generator = torch.Generator().manual_seed(sum(sizes.values()))
    made = []
    for text in shapes:
        dtype, _, dims = text.rpartition(":")
        shape = [ss.substitute(ss.dim(size), sizes) for size in dims.split(",") if size]
        made.append(
            (torch.randn(shape, generator=generator) * 2).to(getattr(torch, dtype or "float"))
        )
    return [x if x.is_floating_point() or x.dtype == torch.bool else x.abs() % 4 for x in made]


def export(function, shapes, sizes):
    """A program in which each dim that is not a number is dynamic, and the names of its dims."""
    dims = [text.rpartition(":")[2] for text in shapes]
    dynamic = tuple(
        {i: torch.export.Dim.AUTO for i, size in enumerate(text.split(",")) if size[:1].isalpha()}
        for text in dims
    )
    inputs = tuple(tensors(shapes, sizes))
    program = torch.export.export(Function(function), inputs, dynamic_shapes=(dynamic,))
    return program, dict(zip(program.graph_signature.user_inputs, dims, strict=True))


class _Recorder(torch.fx.Interpreter):
    """Hands each node's result to `check` as soon as it is there."""

    def __init__(self, module, check, prefix=""):
        super().__init__(module)
        self.check, self.prefix = check, prefix

    def get_attr(self, target, args, kwargs):
        module = super().get_attr(target, args, kwargs)
        if target.startswith("submod"):
            return _Recorder(module, self.check, f"{self.prefix}{target}.").run
        return module

    def run_node(self, node):
        result = super().run_node(node)
        if node.op == "call_function" or (node.op == "placeholder" and not self.prefix):
            self.check(self.prefix + node.name, result)
        return result


def _pairs(value, real):
    """Each thing that a value says, with what is really there."""
    if isinstance(value, ss.TensorList):
        yield len(value.items), len(real)
        for item, own in zip(value.items, real, strict=False):
            yield from _pairs(item, own)
    elif isinstance(value, ss.RankedTensorArray):
        yield value.size, len(real)
        for own in real:
            pairs = _pairs(ss.Tensor(value.shape_hint, value.dtype), own)
            yield from (pair for pair in pairs if pair[0] is not ss.UNKNOWN)
    elif isinstance(value, ss.Tensor):
        if not isinstance(real, torch.Tensor):
            real = torch.tensor(real, dtype=torch.float64 if isinstance(real, float) else None)
        yield value.dtype or ss.UNKNOWN, str(real.dtype).removeprefix("torch.")
        yield ss.UNKNOWN if value.shape is None else len(value.shape), real.dim()
        yield from zip(value.shape or (), real.shape, strict=False)
        if value.data and not real.is_floating_point():
            pairs = zip(value.data, real.flatten().tolist(), strict=False)
            yield from (pair for pair in pairs if pair[0] is not ss.UNKNOWN)
    else:
        yield (None if isinstance(value, ss.Null) else value), real


def compare(program, analysis, inputs, sizes):
    """Run a program, and assert that nothing is wrong. Returns the nodes that are not resolved."""
    known, wrong, unresolved = dict(sizes), [], set()

    def check(name, real):
        for claim, truth in _pairs(analysis[name], real):
            if isinstance(claim, ss.dims.Formula):
                if isinstance(claim, ss.dims.Symbol):
                    known.setdefault(str(claim), truth)
                if any(str(symbol) not in known for symbol in claim.symbols):
                    continue
                if any(str(symbol) not in sizes for symbol in claim.symbols) and (
                    getattr(real, "shape", None) and claim in (analysis[name].shape or ())
                ):
                    unresolved.add(name)
                claim = ss.dims.evaluate(claim, known)
            if claim is ss.UNKNOWN:
                unresolved.add(name)
            elif claim != truth:
                wrong.append(f"{name} is {analysis[name]}, but {claim} is {truth} at {sizes}")

    stored = {**program.state_dict, **program.constants}
    specs = [spec for spec in program.graph_signature.input_specs if spec.target]
    with torch.no_grad():
        _Recorder(program.graph_module, check).run(
            *[stored[s.target].clone() for s in specs], *inputs
        )
    for statement in analysis.requirements:
        needed = statement.condition
        if all(str(s) in known for s in needed.symbols) and not ss.dims.evaluate(needed, known):
            wrong.append(f"{statement} fails in a valid run at {sizes}")
    assert not wrong, "\n".join(wrong)
    return unresolved


def check(function, shapes, all_sizes, decompose=(False, True)):
    """Compare at each of some sizes, of which the first are the example. Returns as `compare`."""
    program, names = export(function, shapes, all_sizes[0])
    unresolved = set()
    for decomposed in decompose:
        own = program.run_decompositions() if decomposed else program
        analysis = shapesym.torch.analyze(own, inputs=names, strict=True)
        assert not analysis.result.warnings, analysis.result.warnings
        for sizes in all_sizes:
            unresolved |= compare(own, analysis, tensors(shapes, sizes), sizes)
    return unresolved


def at(names, *rows):
    """Sizes by name, one mapping for each row."""
    return [dict(zip(names, row, strict=True)) for row in rows]
