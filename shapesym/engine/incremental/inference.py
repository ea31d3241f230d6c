"""The values of a graph on demand, kept current under edits.

A node's outcome is a pure function of the node, its operands, and the premises that reach it: those
that are given, and those of the nodes that it depends on. So no answer depends on what was asked
before, and an outcome stands until one of those three changes.

    s = add_n(x, y)   # x: [n], y: [m]. States n == m, which travels on with s
    t = concat(s, y)  # gets that premise, so it is [2*n]
    u = concat(x, y)  # does not, so it is [n + m]

After an edit the changed nodes are inferred again. Where one gives the same values and premises,
that is all ("early cutoff" in Mokhov et al., "Build Systems à la Carte"). Otherwise the nodes
downstream lose their entries, and get new ones when they are next needed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN, Symbol
from shapesym.engine.bindings import MATCH_CAST, symbols_in_types, symbols_used
from shapesym.engine.graph import Node, Operand, check_values, in_dependency_order
from shapesym.engine.incremental.premises import LocalFacts, PremiseSet, PremiseTable, Symbols
from shapesym.engine.incremental.use_def import Key, UseDef
from shapesym.engine.result import GraphResult
from shapesym.engine.rules import Registry
from shapesym.engine.walk import Walk
from shapesym.errors import InputError
from shapesym.values import Tensor, Value, free_symbols

_NO_SYMBOLS: frozenset[Symbol] = frozenset()


class Outcome(NamedTuple):
    values: list[Value]  # of the outputs, and then of the symbols that the node binds
    stated: PremiseSet
    regions: Mapping[str, GraphResult]
    node: Node  # keeps alive the attributes, whose id is part of a key


class Entry(NamedTuple):
    """What is known of a node in the graph as it is."""

    outcome: Outcome
    values: dict[Key, Value]
    premises: PremiseSet  # its own, and those of all the nodes that it depends on
    symbols: frozenset[Symbol]  # by which it looked for premises
    level: float  # no lower than that of any node that it depends on


class Inference:
    def __init__(self, chains: UseDef, registry: Registry, strict: bool) -> None:
        self.table = PremiseTable()
        self.symbols = Symbols()
        self.given: PremiseSet = 0
        self._chains, self._graph = chains, chains.graph
        self._registry, self._strict = registry, strict
        self._inputs: Mapping[str, Value] = {}
        self._given_of_fresh: dict[int, PremiseSet] = {}  # by the number of the symbols' node
        self._entries: dict[Node, Entry] = {}
        self._without_entry: dict[Node, None] = {}
        self._doubted: dict[Key, Entry] = {}  # values of changed nodes, whose users have entries
        self._readers: dict[frozenset[Symbol], set[Node]] = {}  # by `Entry.symbols`
        self._stated: Counter[PremiseSet] = Counter()  # by the nodes that have entries
        self._outcomes: dict[Hashable, Outcome] = {}  # those that any node like it would have
        self._own_outcomes: dict[Node, tuple[Hashable, Outcome]] = {}
        self._interned: dict[Value, Value] = {}
        self._symbols_of: dict[int, frozenset[Symbol]] = {}  # by the id of an interned value
        self._mentioned: dict[Node, frozenset[Symbol]] = {}  # in attributes and types
        self._declaring: dict[Node, frozenset[Symbol]] = {}  # the symbols in types, if any
        self._binds_symbols = False

    # What changes

    def set_inputs(self, inputs: Mapping[str, Value], symbols: Symbols) -> None:
        """Take the inputs with their symbols. More of them change nothing for the earlier ones."""
        old, self.symbols = self.symbols, symbols
        changed = [name for name, value in self._inputs.items() if inputs.get(name) != value]
        self._inputs = inputs
        self.sources_changed(changed)
        if (differing := old.differences(symbols)) is None:
            self._void(list(self._entries))
            self._own_outcomes.clear()
        else:
            self._void(self._reading(differing))

    def set_given(self, given: PremiseSet) -> None:
        """Say which premises hold everywhere."""
        if self.given & ~given:  # an entry may lack a premise because that was given
            self._void(list(self._entries))
            self._doubted.clear()
            self.given, self._given_of_fresh = 0, {}
        for premise in self.table.members(given & ~self.given):
            self._void(self._reading(premise.keys))
            for maker in map(self.symbols.maker, premise.condition.symbols):
                if maker is not None:
                    earlier = self._given_of_fresh.get(maker, 0)
                    self._given_of_fresh[maker] = earlier | self.table.set_of([premise])
        self.given = given

    def sources_changed(self, names: Iterable[str]) -> None:
        for name in names:
            self._void(self._chains.users.get(name, ()))

    def nodes_changed(self, nodes: Iterable[Node]) -> None:
        """Take note of nodes that were added, removed, or changed inside."""
        for node in nodes:
            self._void([node])
            for table in (
                self._without_entry,
                self._own_outcomes,
                self._mentioned,
                self._declaring,
            ):
                table.pop(node, None)
            if node in self._chains.uses:
                self._without_entry[node] = None
                may_declare = self._graph.types or node.op == MATCH_CAST
                if may_declare and (symbols := symbols_in_types(node, self._graph)):
                    self._declaring[node] = symbols

    def link_bound_symbols(self) -> None:
        """Make each symbol that a type binds a result of its node, and an operand of later ones."""
        chains, known = self._chains, self.symbols
        declared = {
            node: sorted(new, key=str)
            for node, symbols in self._declaring.items()
            if (new := [s for s in symbols if s not in known.inputs and known.maker(s) is None])
        }
        if not declared and not self._binds_symbols:
            return

        def names(keys: Iterable[Key]) -> list[Key]:
            return [key for key in keys if isinstance(key, str)]

        def needs(node: Node) -> Iterator[Node]:
            return filter(None, map(chains.producers.get, names(chains.uses[node])))

        bound: set[Symbol] = set()
        for node in in_dependency_order(self._graph.nodes, needs):
            new = [symbol for symbol in declared.get(node, ()) if symbol not in bound]
            uses = (*names(chains.uses[node]), *sorted(self._mentions(node) & bound, key=str))
            defines = (*names(chains.defines[node]), *new)
            bound.update(new)
            if (uses, defines) != (chains.uses[node], chains.defines[node]):
                chains.link(node, uses, defines)
                self.nodes_changed([node])
        self._binds_symbols = bool(bound)

    def _reading(self, symbols: Iterable[Symbol]) -> list[Node]:
        sought = frozenset(symbols)
        groups = (nodes for read, nodes in self._readers.items() if not sought.isdisjoint(read))
        return [node for nodes in groups for node in nodes]

    def _void(self, nodes: Iterable[Node]) -> None:
        """Take away the entries of some nodes. `settle` will see to their users."""
        for node in nodes:
            if entry := self._pop(node):
                for key in entry.values:
                    self._doubted.setdefault(key, entry)

    def _pop(self, node: Node) -> Entry | None:
        if entry := self._entries.pop(node, None):
            self._without_entry[node] = None
            self._readers[entry.symbols].remove(node)
            self._stated[entry.outcome.stated] -= 1
        return entry

    def settle(self) -> None:
        """Make every entry current: keep the users of each value that comes out the same."""
        users = self._chains.users
        for key, old in sorted(self._doubted.items(), key=lambda item: item[1].level):
            is_needed = any(user in self._entries for user in users.get(key, ()))
            if is_needed and not self._is_as_before(key, old):
                stale = list(users[key])
                while stale:
                    if entry := self._pop(stale.pop()):
                        stale += [user for name in entry.values for user in users.get(name, ())]
            del self._doubted[key]

    def _is_as_before(self, key: Key, old: Entry) -> bool:
        with suppress(Exception):  # a question that needs the node will raise it again
            new = self.entry(self._chains.producers[key], below=old.level)
            same_premises = new.premises | self.given == old.premises | self.given
            return same_premises and new.values[key] is old.values[key] and new.level <= old.level
        return False

    # Questions

    def entry(self, node: Node, below: float = inf) -> Entry:
        """Infer a node and all that it needs, from entries whose level is `below` a ceiling.

        The ceiling is a changed node's old level. It keeps the node from reading the entries that
        came of its old self, and so from hiding a cycle.
        """
        if node not in self._entries:
            for missing in in_dependency_order([node], self._needs):
                self._enter(missing, below)
            if below < inf:  # it takes the place of its old self
                self._entries[node] = self._entries[node]._replace(level=below)
        return self._entries[node]

    def source(self, name: str) -> Value:
        """An input or a constant."""
        value = self._inputs[name] if name in self._inputs else self._graph.constants[name]
        if id(value) not in self._symbols_of:
            check_values({name: value})
        return self._intern(value)

    def all_stated(self) -> PremiseSet:
        """The premises of the whole graph."""
        for node in list(self._without_entry):
            self.entry(node)
        stated = self.given
        for premises, count in self._stated.items():
            if count:
                stated |= premises
        return stated

    def stated_alone(self, node: Node) -> PremiseSet:
        """What a node states, with what it would if the nodes before it had stated nothing."""
        stated = self.entry(node).outcome.stated
        operands, _, _ = self._operands(node)
        return stated | self._outcome(node, operands, 0)[0].stated

    def facts_about(self, symbols: frozenset[Symbol], among: PremiseSet) -> LocalFacts:
        premises, symbols = self.table.nearest(symbols, among)
        return LocalFacts(self.table.members(premises), symbols, self.symbols)

    def _needs(self, node: Node) -> Iterator[Node]:
        for key in self._chains.uses[node]:
            if producer := self._chains.producers.get(key):
                if producer not in self._entries:
                    yield producer
            elif not self._chains.has(key):
                raise InputError(f"{node} uses {key!r}, which nothing defines")

    def _operands(self, node: Node) -> tuple[list[Value], PremiseSet, float]:
        """The values that a node uses, their premises, and their highest level."""
        operands, premises, level = [], 0, 0.0
        for key in self._chains.uses[node]:
            if producer := self._chains.producers.get(key):
                entry = self._entries[producer]
                operands.append(entry.values[key])
                premises, level = premises | entry.premises, max(level, entry.level)
            else:
                operands.append(self.source(str(key)))
        return operands, premises, level

    def _enter(self, node: Node, below: float) -> None:
        operands, premises, level = self._operands(node)
        if level >= below:
            raise InputError(f"{node} may depend on what its old self gave")
        outcome, symbols = self._outcome(node, operands, premises)
        values = dict(zip(self._results(node), outcome.values, strict=True))
        values.pop("", None)
        level = min(level + 1, (level + below) / 2)  # under a ceiling, leave room for more nodes
        self._entries[node] = Entry(outcome, values, premises | outcome.stated, symbols, level)
        del self._without_entry[node]
        self._readers.setdefault(symbols, set()).add(node)
        self._stated[outcome.stated] += 1

    def _results(self, node: Node) -> Sequence[Key]:
        if not self._binds_symbols:
            return node.outputs
        return [*node.outputs, *(k for k in self._chains.defines[node] if isinstance(k, Symbol))]

    def _mentions(self, node: Node) -> frozenset[Symbol]:
        graph = self._graph
        if not (node.attributes or node.regions or graph.types or graph.declared):
            return _NO_SYMBOLS
        if node not in self._mentioned:
            self._mentioned[node] = symbols_used(node, graph, self._registry)
        return self._mentioned[node]

    def _outcome(
        self, node: Node, operands: list[Value], inherited: PremiseSet
    ) -> tuple[Outcome, frozenset[Symbol]]:
        """A node's outcome, which is looked up if it can be, and the symbols that bear on it."""
        graph, known = self._graph, self.symbols
        symbols = self._mentions(node).union(*[self._symbols_of[id(x)] for x in operands])
        # What was given of the node's own fresh symbols is for the nodes after it.
        own = self._given_of_fresh.get(self._chains.numbers[node], 0)
        premises, symbols = self.table.nearest(symbols, (inherited | self.given) & ~own)
        key: tuple[Any, ...] = (
            (node.op, node.version, id(node.attributes), len(node.outputs), _layout(node.inputs)),
            tuple(map(id, operands)),
            premises,
            known.standing(symbols),
        )
        if graph.types or graph.declared:
            key += tuple((graph.types.get(name), graph.declared.get(name)) for name in node.outputs)
        if self._binds_symbols:
            links = self._chains.uses[node], self._chains.defines[node]
            key += tuple(tuple(k for k in keys if isinstance(k, Symbol)) for keys in links)
        if not node.regions and (outcome := self._outcomes.get(key)):
            return outcome, symbols
        if node in self._own_outcomes and self._own_outcomes[node][0] == key:
            return self._own_outcomes[node][1], symbols
        facts = LocalFacts(self.table.members(premises), symbols, known)
        outcome = self._run(node, operands, facts)
        if node.regions or facts.has_new_symbols:
            self._own_outcomes[node] = key, outcome
        else:
            self._outcomes[key] = outcome
        return outcome, symbols

    def _run(self, node: Node, operands: list[Value], facts: LocalFacts) -> Outcome:
        facts.label_fresh_symbols(str(self._chains.numbers[node]))
        facts.reserve(self.symbols.named_like_fresh)
        walk = Walk(facts, self._registry, self._strict, self.symbols.inputs)
        found = GraphResult(self._graph, [node], {})
        for key, value in zip(self._chains.uses[node], operands, strict=True):
            if isinstance(key, str):
                walk.define({key: value}, found)
            elif isinstance(value, Tensor) and value.data:
                walk.bind({key: value.data[0]})  # type: ignore[dict-item]
        walk.visit([node], found)
        values = [
            Tensor((), "int64", [facts.simplify(walk.bindings.get(key, UNKNOWN))])
            if isinstance(key, Symbol)
            else walk.table.current(found.values.get(key, UNKNOWN))
            for key in self._results(node)
        ]
        stated = self.table.set_of(facts.additions())
        return Outcome(list(map(self._intern, values)), stated, found.regions.get(node, {}), node)

    def _intern(self, value: Value) -> Value:
        if id(value) not in self._symbols_of:
            value = self._interned.setdefault(value, value)
            if id(value) not in self._symbols_of:
                self._symbols_of[id(value)] = free_symbols(value)
        return value


def _layout(operands: Sequence[Operand]) -> tuple[Any, ...]:
    """Which operands are absent, and how they are grouped."""
    return tuple([_layout(item) if type(item) is tuple else not item for item in operands])
