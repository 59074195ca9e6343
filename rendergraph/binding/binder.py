"""Keeps a graph's passes bound. Each is remembered under all that it was made from, and bound again if that differs."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rendergraph.binding.bound import BoundGraph, BoundPass
from rendergraph.binding.buffers import BufferLayout, buffer_layout
from rendergraph.binding.counters import bypassing_counters, with_counter_pairs, with_counters_in_use
from rendergraph.binding.kinds import bind_pass, recipes_of
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.names import is_declared
from rendergraph.binding.structures import bind_structures, with_structures
from rendergraph.core.declarations import BufferDeclaration
from rendergraph.core.errors import GraphError, ShaderError, closest, user_site
from rendergraph.core.outline import GroupSpec, Outline, SizedBuffer
from rendergraph.core.text import printable
from rendergraph.core.views import View
from rendergraph.graph.assets import UPDATES, reshapes_of, version_of
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.model import GraphState, PassState
from rendergraph.graph.tree import GroupState
from rendergraph.spirv import Program, Recipe, ShaderResource
from rendergraph.spirv.programs import build


class _Inputs(NamedTuple):
    """What the whole of a graph's binding depends on. Each part is compared by identity."""

    stamp: object
    names_stamp: object
    updates: object
    programs: object


class _Remembered(NamedTuple):
    bound: BoundPass
    stamp: object
    structure: object  # which spares a pass that is refilled with the same draws
    programs: dict[Recipe, Program]
    lookups: Lookups
    assets: list[int]


class _Result(NamedTuple):
    inputs: _Inputs
    passes: dict[PassState, _Remembered]
    graph: BoundGraph


class Binder:
    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise GraphError(f"({user_site()}): the first argument must be a Graph, not {type(graph).__name__}.")
        self.graph = state_of(graph)
        self.programs: dict[Recipe, Program] = {}  # it grows in place; to change a program, assign another dict
        self.warned: set[tuple[str, str]] = set()
        nothing = BoundGraph({}, Outline(graph.output, (), (), ()), {}, {}, {})
        self._last = _Result(_Inputs(None, None, None, None), {}, nothing)

    @property
    def files(self) -> set[Path]:
        """The shader files in use, and their includes."""
        return {file for program in self.programs.values() for file in program.files}

    @property
    def last(self) -> BoundGraph:
        """The graph as it was when it last bound with no error."""
        return self._last.graph

    def bound(self) -> BoundGraph:
        graph, last = self.graph, self._last
        inputs = _Inputs(graph.stamp, graph.names_stamp, UPDATES.stamp, self.programs)
        changed = _Inputs(*(now is not then for now, then in zip(inputs, last.inputs, strict=True)))
        if not any(changed):
            return last.graph
        owners = graph.passes
        kept = {owner: each for owner in owners if (each := self._still_valid(last.passes.get(owner), changed))}
        stale = {owner: _structure(owner) for owner in owners if owner not in kept}
        self._compile(stale)
        passes = {owner: kept.get(owner) or self._bind(owner, stale[owner]) for owner in owners}
        same = not (stale or changed.names_stamp) and owners == list(last.passes)
        self._last = _Result(inputs, passes, last.graph if same else self._assemble(passes.values()))
        for owner in stale:
            self._warn_of_unknown_keys(owner, [passes[owner].bound])
        if not same:
            self._warn_of_unknown_keys(graph, self.last.passes.values())
            for group in graph.groups:
                self._warn_of_unknown_keys(
                    group, (passes[each].bound for each in group.inside() if isinstance(each, PassState))
                )
        return self.last

    def _still_valid(self, known: _Remembered | None, changed: _Inputs) -> _Remembered | None:
        if (
            known is None
            or (changed.names_stamp and not known.lookups.still_hold())
            or (changed.updates and _asset_counts(known.bound) != known.assets)
            or (changed.programs and any(self.programs.get(r) is not p for r, p in known.programs.items()))
        ):
            return None
        owner = known.bound.owner
        if known.stamp == owner.stamp:
            return known
        return None if _differs(_structure(owner), known.structure) else known._replace(stamp=owner.stamp)

    def _bind(self, owner: PassState, structure: object) -> _Remembered:
        lookups, programs = Lookups(owner), {recipe: self.programs[recipe] for recipe in recipes_of(owner)}
        bound, before = bind_pass(owner, lookups, programs), self._last.passes.get(owner)
        bound = before.bound if before and before.bound == bound else bound  # which keeps its recorded commands
        return _Remembered(bound, owner.stamp, structure, programs, lookups, _asset_counts(bound))

    def _assemble(self, remembered: Iterable[_Remembered]) -> BoundGraph:
        graph, last = self.graph, self.last
        passes = {each.bound.spec.name: each.bound for each in remembered}
        users = _buffer_users(passes.values())
        accessed = {access.view.name for bound in passes.values() for access in bound.spec.accesses}
        pairs = [pair for group in graph.groups for pair in (*group.swap, *group.bypass)]
        pairs += [pair for bound in passes.values() for pair in bound.spec.bypass]
        declared = with_counters_in_use(graph.buffers, accessed, pairs)
        layouts = {name: self._layout(buffer, tuple(users[name])) for name, buffer in declared.items()}
        buffers = tuple(SizedBuffer(name, layouts[name].nbytes, each.persistent) for name, each in declared.items())
        structures = bind_structures(passes.values(), layouts, {*graph.images, *graph.buffers})
        specs = tuple(with_structures(bound, structures) if structures else bound.spec for bound in passes.values())
        specs = tuple(bypassing_counters(spec, declared) for spec in specs)
        traced = tuple(each.spec for each in structures)
        groups = tuple(
            GroupSpec(
                g.name,
                g.times is not None,
                with_counter_pairs(g.swap, declared),
                with_counter_pairs(g.bypass, declared),
                g.site,
            )
            for g in graph.groups
        )
        outline = Outline(graph.output, tuple(graph.images.values()), buffers, specs, graph.space, groups, traced)
        outline = last.outline if outline == last.outline else outline  # whose hash is known
        named = {each.spec.name: each for each in structures}
        return BoundGraph(passes, outline, dict(graph.images), declared, layouts, named)

    def _layout(self, buffer: BufferDeclaration, users: tuple[ShaderResource, ...]) -> BufferLayout:
        last = self.last
        known = last.buffers.get(buffer.name) is buffer and last.layouts[buffer.name].users == users
        return last.layouts[buffer.name] if known else buffer_layout(buffer, users)

    def _compile(self, owners: Iterable[PassState]) -> None:
        wanted = {recipe: owner for owner in owners for recipe in recipes_of(owner) if recipe not in self.programs}
        if not wanted:
            return
        try:
            self.programs.update(zip(wanted, build(list(wanted)), strict=True))
        except ShaderError:
            for recipe, owner in wanted.items():  # once more, one at a time, to name the pass
                try:
                    build([recipe])
                except ShaderError as error:
                    raise ShaderError(f"{owner} ({owner.site}): {error}") from None
            raise

    def _warn_of_unknown_keys(self, scope: GraphState | GroupState | PassState, passes: Iterable[BoundPass]) -> None:
        programs = {batch.program for bound in passes for batch in bound.batches} if scope.store.values else ()
        if not programs:
            return
        declared = {name for program in programs for name in program.declared}
        for key in scope.store.values:
            if not is_declared(key, declared) and (str(scope), key) not in self.warned:
                self.warned.add((str(scope), key))
                hint = f' Did you mean "{match}"?' if (match := closest(key, declared)) else ""
                site = user_site() if isinstance(scope, GraphState) else scope.site
                message = f'{scope} binds "{key}", which none of its shaders declares.{hint}'
                warnings.warn_explicit(printable(message), UserWarning, site.file, site.line)


def _asset_counts(bound: BoundPass) -> list[int]:
    count = version_of if bound.offsets_indices else reshapes_of
    return [count(asset) for asset, _ in bound.assets]


def _structure(owner: PassState) -> object:
    """A snapshot of what binding reads of a pass itself. Comparing two runs at the speed of C, even for many draws."""
    draws = owner.draws
    return (
        owner.declaration,
        owner.groups,
        owner.store.kinds(),
        draws.earlier.copy(),
        (len(draws.recent), draws.recent),  # it only ever grows, so its length stands in for a copy
        draws.arguments.copy(),
        {key: draws.added if len(column) == draws.added else list(column) for key, column in draws.numbers.items()},
        {key: column.copy() for key, column in draws.refs.items()},
        draws.records.copy(),
        {number: many.kinds() for number, many in draws.many.items()},
    )


def _differs(one: object, other: object) -> bool:
    try:
        return one != other
    except (ValueError, TypeError):  # an array where none belongs; binding will say which
        return True


def _buffer_users(passes: Iterable[BoundPass]) -> dict[str, dict[ShaderResource, None]]:
    users: dict[str, dict[ShaderResource, None]] = defaultdict(dict)
    for bound in passes:
        for batch in bound.batches:
            for resource, binding in batch.pairs():
                if isinstance(binding, View):
                    users[binding.name][resource] = None
    return users
