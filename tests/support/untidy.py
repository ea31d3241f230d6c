"""Changes to a random graph that keep its results: functions, optionals, branches, false labels."""

import onnx
from onnx import helper

from tests.support.random_graphs import SYMBOLS

DOMAIN = "local"


def untidy_model(graph, rng):
    """The model of a `GrowingGraph`, with some of its values as outputs."""
    model = graph.model()
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    for name in names:
        if name == names[-1] or rng.random() < 0.4:
            model.graph.output.add(name=name)
    if names:
        changes = [_move_into_branch, _move_into_function, _move_into_function]
        changes += [_relabel_input] * 2
        changes += [_pass_through_optional] if graph.opset >= 18 else []
        for change in rng.sample(changes, rng.randint(0, len(changes))):
            change(model, graph, rng)
    return model


def _set_nodes(model, nodes):
    copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
    del model.graph.node[:]
    model.graph.node.extend(copies)


def _uses(node):
    inner = (name for a in node.attribute for each in a.g.node for name in _uses(each))
    return [name for name in (*node.input, *inner) if name]


def _cut(model, rng):
    """The nodes before, in and after a random stretch, with its operands and its results."""
    nodes = model.graph.node[:]
    start = rng.randrange(len(nodes))
    end = rng.randint(start + 1, min(len(nodes), start + 8))
    made = [name for node in nodes[start:end] for name in node.output]
    known = [item.name for item in (*model.graph.input, *model.graph.initializer)]
    known += [name for node in nodes[:start] for name in node.output]
    used = {name for node in nodes[start:end] for name in _uses(node)}
    needed = {name for node in nodes[end:] for name in _uses(node)}
    needed |= {info.name for info in model.graph.output} | {made[-1]}
    operands, results = [n for n in known if n in used], [n for n in made if n in needed]
    return nodes[:start], nodes[start:end], nodes[end:], operands, results


def _move_into_function(model, graph, rng):
    """Each attribute stays, or comes from the call, or from a default."""
    before, body, after, operands, results = _cut(model, rng)
    name = f"F{len(model.functions)}"
    call = helper.make_node(name, operands, results, domain=DOMAIN)
    if not model.functions:
        model.opset_import.add(domain=DOMAIN, version=1)
    function = model.functions.add(domain=DOMAIN, name=name, input=operands, output=results)
    function.opset_import.extend(model.opset_import)
    function.node.extend(body)
    attributes = [a for node in function.node for a in node.attribute if not a.HasField("g")]
    for index, attribute in enumerate(attributes):
        if (holder := rng.choice([None, call.attribute, function.attribute_proto])) is not None:
            formal = f"a{index}" if index else "body"
            holder.append(attribute)
            holder[-1].name = formal
            if holder is call.attribute:
                function.attribute.append(formal)
            own, kind = attribute.name, attribute.type
            attribute.CopyFrom(onnx.AttributeProto(name=own, type=kind, ref_attr_name=formal))
    _set_nodes(model, [*before, call, *after])


def _move_into_branch(model, graph, rng):
    """Both branches compute the same. An input's size, or a constant, picks one."""
    before, body, after, _, results = _cut(model, rng)
    if not all(name in graph.runs[0] for name in results) or any(n.domain for n in body):
        return
    branches = {}
    for side in ("then_branch", "else_branch"):
        branch = helper.make_graph(body, side, [], [onnx.ValueInfoProto(name=n) for n in results])
        own = {name: f"{name}_{side}" for node in body for name in node.output}
        for node in branch.node:
            node.input[:] = [own.get(name, name) for name in node.input]
            node.output[:] = [own[name] for name in node.output]
        for info in branch.output:
            info.name = own[info.name]
        branches[side] = branch
    limit = helper.make_tensor("limit", onnx.TensorProto.INT64, [], [rng.choice([-1, 3, 12])])
    choice = [
        helper.make_node("Size", [rng.choice(model.graph.input).name], ["count"]),
        helper.make_node("Constant", [], ["limit"], value=limit),
        helper.make_node("Greater", ["count", "limit"], ["test"]),
        helper.make_node("If", ["test"], results, **branches),
    ]
    _set_nodes(model, [*before, *choice, *after])


def _pass_through_optional(model, graph, rng):
    nodes = model.graph.node[:]
    node = nodes[index := rng.randrange(len(nodes))]
    if (name := node.output[0]) not in graph.runs[0]:
        return
    node.output[0] = f"{name}_content"
    wrap = helper.make_node("Optional", [f"{name}_content"], [f"{name}_optional"])
    unwrap = helper.make_node("OptionalGetElement", [f"{name}_optional"], [name])
    _set_nodes(model, [*nodes[: index + 1], wrap, unwrap, *nodes[index + 1 :]])


def _relabel_input(model, graph, rng):
    """Axes get a formula, a placeholder or another size's name, all of which are mostly false."""
    dims = [d for x in model.graph.input for d in x.type.tensor_type.shape.dim if d.dim_param]
    names = [dim.dim_param for dim in dims if dim.dim_param in SYMBOLS] or SYMBOLS
    a, b = rng.choice(names), rng.choice(names)
    label = rng.choice([f"{a} + 1", f"{a} + {b}", f"2*{a}", "Dynamic", a, a, "2*_u0"])
    for dim in rng.sample(dims, min(len(dims), 2 if label in ("Dynamic", a) else 1)):
        dim.dim_param = label
