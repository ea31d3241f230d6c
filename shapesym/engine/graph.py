"""A tensor program as shapesym sees it, whatever its host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn, TypeAlias, overload

from shapesym.dims import UNKNOWN, Symbol, Truth
from shapesym.errors import InputError, LimitError
from shapesym.limits import MAX_NESTING
from shapesym.text import suggestion
from shapesym.values import Value

# The name of a value, "" for an absent operand, or a list of operands.
Operand: TypeAlias = "str | tuple[Operand, ...]"


def _refuse(self: object, *arguments: Any, **keywords: Any) -> NoReturn:
    raise TypeError("a Node is immutable: make a new one, and in a Session `replace` the old one")


class _ReadOnlyDict(dict[str, Any]):
    """Unlike a proxy, it pickles."""

    __setitem__ = __delitem__ = __ior__ = setdefault = update = pop = popitem = clear = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _ReadOnlyDict, (dict(self),)


class _ReadOnlyList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _ReadOnlyList, (list(self),)


NO_ATTRIBUTES: Mapping[str, Any] = _ReadOnlyDict()

NO_REGIONS: Mapping[str, Graph] = _ReadOnlyDict()


class Node:
    """One use of an operator. Treat it as immutable: results are reused by what it holds.

    Nodes that share one `attributes` object, as well as operator and operand values, share one
    call of their rule. `version` picks among an operator's rules; 0 means the newest.
    """

    __slots__ = ("attributes", "inputs", "name", "op", "outputs", "regions", "version")

    def __init__(
        self,
        op: str,
        inputs: Sequence[Operand],
        outputs: Sequence[str],
        attributes: Mapping[str, Any] = NO_ATTRIBUTES,
        name: str = "",
        version: int = 0,
        regions: Mapping[str, Graph] = NO_REGIONS,
    ) -> None:
        if type(inputs) is str or type(outputs) is str:
            raise TypeError(f"the inputs and the outputs of {op} must be lists of names")
        self.op = op
        self.inputs = inputs
        self.outputs = outputs
        self.attributes = attributes
        self.name = name
        self.version = version
        self.regions = regions

    def input_names(self) -> Iterator[str]:
        """Every value that the node takes, also inside lists."""
        return _names(self.inputs)

    def __str__(self) -> str:
        return f"{self.op} {self.name or next(filter(None, self.outputs), '')}".rstrip()

    def __repr__(self) -> str:
        return f"<Node {self}>"


class _FrozenNode(Node):
    """What a node turns into in a `Session`. To build one as such would slow down every host."""

    __slots__ = ()
    __setattr__ = __delattr__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.attributes, self.name, self.version, self.regions
        return Node, (self.op, self.inputs, self.outputs, *fields)


def freeze(node: Node, shared: dict[Hashable, Mapping[str, Any]]) -> None:
    """Make a node refuse changes. Equal attributes become one object, which `shared` keeps."""
    if type(node) is _FrozenNode:
        return
    node.inputs, node.outputs = tuple(map(_as_operand, node.inputs)), tuple(node.outputs)
    node.regions = _ReadOnlyDict(node.regions) if node.regions else NO_REGIONS
    if type(node.attributes) is dict:
        attributes = _read_only(node.attributes) if node.attributes else NO_ATTRIBUTES
        node.attributes = _interned(attributes, shared) if attributes else attributes
    if type(node) is Node:  # a subclass keeps its own behaviour
        node.__class__ = _FrozenNode


def _read_only(item: Any) -> Any:
    if type(item) is dict:
        return _ReadOnlyDict({key: _read_only(part) for key, part in item.items()})
    if type(item) is tuple:
        return tuple(map(_read_only, item))
    return _ReadOnlyList(map(_read_only, item)) if type(item) is list else item


def _names(operands: Sequence[Operand]) -> Iterator[str]:
    for operand in operands:
        if operand and isinstance(operand, str):
            yield operand
        elif operand:
            yield from _names(operand)


def flattened(items: Iterable[Any]) -> Iterator[Any]:
    """The members of nested tuples and lists, in order."""
    for item in items:
        if isinstance(item, (list, tuple)):
            yield from flattened(item)
        else:
            yield item


def check_values(values: Mapping[str, object]) -> None:
    """Raise TypeError for an input or a constant that is not a value."""
    for name, value in values.items():
        if not isinstance(value, Value):
            raise TypeError(f"{name!r} must be a value such as Tensor(['n', 3]), not {value!r}")


class CacheOperators(NamedTuple):
    """A host's names for the operators that lie between a KV cache and its extension."""

    concats: Mapping[str, str]  # each with the attribute that holds its axis, or ""
    keep_axes: Collection[str]  # these pass on their first operand, with its axes in place
    move_axes: Collection[str]  # and these with its axes elsewhere
    attentions: Mapping[str, Mapping[int, int]] = {}  # the operands that are caches, with the axis


@dataclass(eq=False)
class Graph:
    """Inputs, constants, nodes in any order, and outputs. A region may use outer values by name.

    `types` holds the types that the IR guarantees for nodes' results, which constrain them.
    `declared` holds what a file only claims, which is trusted for the results of an operator
    without a rule. `unnamed` lists the inputs' symbols that the host generated. `defaults` holds
    the value of each input that a caller may leave out. `premises` holds what `declared` takes for
    granted of each input size, and under None what it does regardless of them; with premises, the
    operands of such an operator are declared too.

    A tuple is a Python tuple of names, nested to any depth, so its members may be of any kind.
    """

    inputs: dict[str, Value] = field(default_factory=dict)
    constants: dict[str, Value] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    name: str = ""
    declared: Mapping[str, Value] = field(default_factory=dict)
    unnamed: set[Symbol] = field(default_factory=set)
    defaults: dict[str, Value] = field(default_factory=dict)
    types: dict[str, Value] = field(default_factory=dict)
    cache_operators: CacheOperators | None = None  # by default those of `ops`
    premises: Mapping[Symbol | None, Truth] = field(default_factory=dict)
    _shared: dict[Hashable, Mapping[str, Any]] = field(default_factory=dict, init=False, repr=False)
    _next_number: int = field(default=0, init=False, repr=False)
    _region_count: int = field(default=0, init=False, repr=False)

    @overload
    def input(self, name: str, value: Value = UNKNOWN) -> str: ...
    @overload
    def input(self, name: str, value: tuple[Any, ...]) -> tuple[Any, ...]: ...
    def input(self, name: str, value: Any = UNKNOWN) -> Any:
        """Add an input, and return its name. A region's inputs need no value.

        A tuple of values adds one input for each, named `name.0` and so on.
        """
        if isinstance(value, tuple):
            return tuple(self.input(f"{name}.{index}", item) for index, item in enumerate(value))
        return self._define(self.inputs, name, value)

    def constant(self, name: str, value: Value) -> str:
        """Add a value that no node computes, such as a weight, and return its name."""
        return self._define(self.constants, name, value)

    def _define(self, table: dict[str, Value], name: str, value: Value) -> str:
        if name in self.inputs or name in self.constants:
            raise InputError(f"the value {name!r} is defined twice")
        table[name] = value
        return name

    @overload
    def add(self, op: str, /, *inputs: Any, output: str = "", **attributes: Any) -> str: ...
    @overload
    def add(self, op: str, /, *inputs: Any, output: list[str], **attributes: Any) -> list[str]: ...
    @overload
    def add(self, op: str, /, *inputs: Any, output: tuple[Any, ...], **attributes: Any) -> Any: ...
    def add(self, op: str, /, *inputs: Any, output: Any = "", **attributes: Any) -> Any:
        """Add a node, and return the name or the names of its `output`.

        An input is a name, None for an absent operand, or a list of inputs. An attribute that is
        a `Graph` is a region. A nested `output` names the results in order.
        """
        number = max(self._next_number, len(self.nodes))  # nodes may have been removed since
        output, self._next_number = output or f"{self.name}%{number}", number + 1
        regions = {key: v for key, v in attributes.items() if isinstance(v, Graph)}
        plain = {key: _copied(v) for key, v in attributes.items() if key not in regions}
        outputs = (output,) if isinstance(output, str) else tuple(flattened(output))
        operands = tuple(map(_as_operand, inputs))
        self.nodes.append(
            Node(op, operands, outputs, _interned(plain, self._shared), regions=regions)
        )
        return output

    def names(self) -> list[str]:
        """The values that the graph defines, without those of its regions."""
        results = (name for node in self.nodes for name in node.outputs if name)
        return [*self.inputs, *self.constants, *results]

    def region(self) -> Graph:
        """A new graph for use as a region of this one, whose generated names differ from these."""
        self._region_count += 1
        return Graph(name=f"{self.name}r{self._region_count}")

    def output(self, *names: str | tuple[Any, ...]) -> None:
        """Mark values, or the members of tuples, as the graph's results."""
        members = list(flattened(names))
        if list in map(type, names) or not all(isinstance(name, str) for name in members):
            raise TypeError(f"each output is the name of a value, but these are {names!r}")
        self.outputs += members


def require_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(f"this takes a Graph, not a {type(graph).__name__}; see shapesym.onnx")


def _interned(
    attributes: Mapping[str, Any], shared: dict[Hashable, Mapping[str, Any]]
) -> Mapping[str, Any]:
    try:
        return shared.setdefault(_as_key(attributes), attributes)
    except TypeError:  # an attribute that cannot be hashed
        return attributes


def _as_operand(source: Any) -> Operand:
    if source is None or isinstance(source, str):
        return source or ""
    if not isinstance(source, (list, tuple)):
        raise TypeError(f"an input is the name of a value or a list of such, not {source!r}")
    return tuple(map(_as_operand, source))


def _copied(item: Any) -> Any:
    return list(map(_copied, item)) if type(item) is list else item


def _as_key(item: Any) -> tuple[Any, ...]:
    if isinstance(item, dict):
        return tuple((key, _as_key(value)) for key, value in item.items())
    if isinstance(item, (list, tuple)):
        return (list, *map(_as_key, item))
    return type(item), item


class Schedule(NamedTuple):
    nodes: list[Node]
    captures: dict[str, Node | None]  # the outer values that are used, each with a node that does


class Scheduler:
    """Schedules a graph and its regions, each once."""

    def __init__(self) -> None:
        self._done: dict[Graph, Schedule] = {}

    def whole(self, graph: Graph) -> list[Node]:
        """The nodes of a graph that has nothing around it."""
        if "" in graph.outputs or "" in graph.inputs:  # the name of an absent operand
            raise InputError("an input or an output of the graph has an empty name")
        nodes, captures = self._schedule(graph, depth=0)
        for name, user in captures.items():
            known = [*graph.inputs, *graph.constants, *(n for node in nodes for n in node.outputs)]
            what = f"{user} uses" if user else "the graph returns"
            raise InputError(f"{what} {name!r}, which nothing defines{suggestion(name, known)}")
        return nodes

    def uses(self, node: Node, depth: int = 0) -> list[str]:
        """The values that a node takes, and those that its regions capture."""
        regions = [self.schedule(region, depth + 1) for region in node.regions.values()]
        return [*node.input_names(), *(name for region in regions for name in region.captures)]

    def schedule(self, graph: Graph, depth: int = 0) -> Schedule:
        if depth > MAX_NESTING:
            raise LimitError(f"regions are nested more than {MAX_NESTING} deep")
        if graph not in self._done:
            self._done[graph] = self._schedule(graph, depth)
        return self._done[graph]

    def _schedule(self, graph: Graph, depth: int) -> Schedule:
        defined = {"", *graph.inputs, *graph.constants}
        expected = len(defined)
        early: dict[str, Node | None] = {}
        for node in graph.nodes:
            try:
                is_plain = not node.regions and defined.issuperset(node.inputs)
            except TypeError:  # a list of operands
                is_plain = False
            if not is_plain:
                for name in self.uses(node, depth):
                    if name not in defined:
                        early.setdefault(name, node)
            defined.update(node.outputs)
            expected += len(node.outputs)
        if len(defined) != expected:
            _refuse_redefinitions(graph)
        captures = dict.fromkeys(name for name in graph.outputs if name not in defined)
        captures.update({name: user for name, user in early.items() if name not in defined})
        in_order = defined.isdisjoint(early)
        return Schedule(graph.nodes if in_order else self._sorted(graph), captures)

    def _sorted(self, graph: Graph) -> list[Node]:
        producers = {name: node for node in graph.nodes for name in node.outputs}
        return in_dependency_order(
            graph.nodes, lambda node: (producers[n] for n in self.uses(node) if n in producers)
        )


def in_dependency_order(
    wanted: Iterable[Node], needs: Callable[[Node], Iterator[Node]]
) -> list[Node]:
    """The wanted nodes and all that they need, each after what it needs."""
    placed: dict[Node, None] = {}
    for start in wanted:
        path = {} if start in placed else {start: needs(start)}
        while path:
            node, pending = next(reversed(path.items()))
            if (needed := next(pending, None)) is None:
                placed[path.popitem()[0]] = None
            elif needed in path:
                raise InputError(f"the graph has a cycle: {node} and {needed} need each other")
            elif needed not in placed:
                path[needed] = needs(needed)
    return list(placed)


def _refuse_redefinitions(graph: Graph) -> None:
    counts = Counter(name for node in graph.nodes for name in node.outputs if name)
    counts.update({*graph.inputs, *graph.constants})
    for name, count in counts.items():
        if count > 1:
            raise InputError(f"the value {name!r} is defined twice")
