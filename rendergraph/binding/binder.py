"""Keeps a graph's passes bound. Each is remembered under all that it was made from, and bound again if that differs."""

import warnings
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from operator import is_, is_not
from pathlib import Path
from typing import NamedTuple

from rendergraph.binding.alike import AlikePasses
from rendergraph.binding.bound import BoundGraph, BoundPass
from rendergraph.binding.buffers import BufferLayout, buffer_layout
from rendergraph.binding.counters import (
    bypassing_counters,
    with_counter_bypasses,
    with_counter_pairs,
    with_counters_in_use,
)
from rendergraph.binding.draws import retouched
from rendergraph.binding.kinds import recipes_of
from rendergraph.binding.lookups import Changes, Lookups, Names, changes_between, names_of
from rendergraph.binding.names import is_declared
from rendergraph.binding.structures import bind_structures, with_structures
from rendergraph.core.accesses import PassSpec
from rendergraph.core.declarations import COUNT, BufferDeclaration
from rendergraph.core.errors import GraphError, ShaderError, closest, user_site
from rendergraph.core.outline import GroupSpec, Outline, SizedBuffer
from rendergraph.core.text import printable
from rendergraph.graph.assets import UPDATES, reshapes_of, version_of
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.model import GraphState, PassState
from rendergraph.graph.tree import GroupState
from rendergraph.spirv import Program, Recipe, ShaderResource
from rendergraph.spirv.programs import build

SPARE_PROGRAMS = 256  # that no pass uses any more, for passes that come and go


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
    programs: tuple[tuple[Recipe, Program], ...]
    lookups: Lookups
    versions: list[int]  # of its assets, where it `offsets_indices`
    retouches: int


class _Result(NamedTuple):
    inputs: _Inputs
    names: Names
    passes: dict[PassState, _Remembered]
    graph: BoundGraph


class Binder:
    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise GraphError(f"({user_site()}): the first argument must be a Graph, not {type(graph).__name__}.")
        self.graph = state_of(graph)
        self.programs: dict[Recipe, Program] = {}  # they come and go in place; to change a program, assign another dict
        self.warned: set[tuple[str, str]] = set()
        nothing = BoundGraph({}, Outline(graph.output, (), (), ()), {}, {}, {})
        self._last = _Result(_Inputs(None, None, None, None), {}, {}, nothing)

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
        changed = _Inputs(*map(is_not, inputs, last.inputs))
        if not any(changed):
            return last.graph
        owners, names = graph.passes, names_of(graph) if changed.names_stamp else last.names
        changes = changes_between(last.names, names) if changed.names_stamp else {}
        passes = {owner: self._still_valid(last.passes.get(owner), changed, changes) for owner in owners}
        stale = {owner: _structure(owner) for owner, known in passes.items() if known is None}
        recipes = {owner: recipes_of(owner) for owner in stale}  # only now, since reading draws files them anew
        self._compile(recipes)
        alike = AlikePasses(graph)
        now = {each: known or self._bind(each, stale[each], recipes[each], alike) for each, known in passes.items()}
        bound = [each.bound for each in now.values()]
        same = not (stale or changed.names_stamp) and len(bound) == len(last.passes)
        same = same and all(map(is_, bound, last.graph.passes.values()))
        self._last = _Result(inputs, names, now, last.graph if same else self._assemble(bound))
        if stale and len(self.programs) > SPARE_PROGRAMS:
            self._forget_unused(now.values())
        for owner in stale:
            self._warn_of_unknown_keys(owner, [now[owner].bound])
        if not same:
            self._warn_of_unknown_keys(graph, bound)
            for group in graph.groups:
                inside = (now[each].bound for each in group.inside() if isinstance(each, PassState))
                self._warn_of_unknown_keys(group, inside)
        return self.last

    def _still_valid(self, known: _Remembered | None, changed: _Inputs, changes: Changes) -> _Remembered | None:
        if (
            known is None
            or (changes and known.lookups.saw(changes))
            or (changed.updates and _is_outdated(known))
            or (changed.programs and any(self.programs.get(r) is not p for r, p in known.programs))
        ):
            return None
        owner = known.bound.owner
        draws = owner.draws
        if known.stamp != owner.stamp:
            is_refilled = not _differs(_structure(owner), known.structure)
            return known._replace(stamp=owner.stamp, retouches=draws.retouches) if is_refilled else None
        if known.retouches == draws.retouches:
            return known
        bound = retouched(known.bound, draws.retouched_since(known.retouches), known.lookups)
        return known._replace(bound=bound, structure=None, retouches=draws.retouches) if bound else None

    def _bind(self, owner: PassState, structure: object, recipes: list[Recipe], alike: AlikePasses) -> _Remembered:
        lookups, programs = Lookups(owner), [self.programs[recipe] for recipe in recipes]
        bound = alike.bind(owner, lookups, programs, self.programs)
        if before := self._last.passes.get(owner):  # what stays the same object stays planned and recorded
            if before.bound == bound:
                bound = before.bound
            elif before.bound.spec == bound.spec:
                bound = replace(bound, spec=before.bound.spec)
        used = tuple(zip(recipes, programs, strict=True))
        return _Remembered(bound, owner.stamp, structure, used, lookups, _versions(bound), owner.draws.retouches)

    def _assemble(self, passes: list[BoundPass]) -> BoundGraph:
        graph, last = self.graph, self.last
        specs = [bound.spec for bound in passes]
        declared, layouts = self._buffers(passes) if graph.buffers else ({}, {})
        buffers = tuple(SizedBuffer(name, layouts[name].nbytes, each.persistent) for name, each in declared.items())
        tracing = [bound for bound in passes if bound.common_assets and bound.traces]
        structures = bind_structures(tracing, layouts, {*graph.images, *graph.buffers}) if tracing else []
        if structures:
            specs = [with_structures(bound, structures) if bound.traces else bound.spec for bound in passes]
        if declared:
            specs = [bypassing_counters(spec, declared) if spec.bypass else spec for spec in specs]
        groups = tuple(_group_spec(group, declared, specs) for group in graph.groups)
        images, traced = tuple(graph.images.values()), tuple(each.spec for each in structures)
        outline = Outline(graph.output, images, buffers, tuple(specs), graph.space, groups, traced)
        return BoundGraph(
            {bound.spec.name: bound for bound in passes},
            last.outline if outline == last.outline else outline,  # whose hash is known
            dict(graph.images),
            declared,
            last.layouts if layouts == last.layouts else layouts,
            {each.spec.name: each for each in structures},
        )

    def _buffers(self, passes: list[BoundPass]) -> tuple[dict[str, BufferDeclaration], dict[str, BufferLayout]]:
        """The buffers with the counters that are in use, and how their shaders lay them out."""
        users: dict[str, dict[ShaderResource, None]] = defaultdict(dict)
        for name, resource in (pair for bound in passes for pair in bound.buffer_users):
            users[name][resource] = None
        accessed = {access.view.name for bound in passes for access in bound.spec.accesses}
        pairs = [pair for group in self.graph.groups for pair in (*group.swap, *group.bypass)]
        pairs += [pair for bound in passes for pair in bound.spec.bypass]
        last, buffers = self.last, self.graph.buffers
        lasting = [name for name, each in buffers.items() if each.persistent and last.buffers.get(name) is each]
        counting = last.buffers.keys() & {name + COUNT for name in lasting}  # a counter lives as long as its buffer
        declared = with_counters_in_use(buffers, accessed | counting, pairs)
        for name in set(lasting).difference(accessed, *pairs):  # moving what nothing uses could only lose some of it
            users[name] = dict.fromkeys(last.layouts[name].users)
        return declared, {name: self._layout(buffer, tuple(users[name])) for name, buffer in declared.items()}

    def _layout(self, buffer: BufferDeclaration, users: tuple[ShaderResource, ...]) -> BufferLayout:
        last = self.last
        known = last.buffers.get(buffer.name) is buffer and last.layouts[buffer.name].users == users
        return last.layouts[buffer.name] if known else buffer_layout(buffer, users)

    def _compile(self, recipes: Mapping[PassState, list[Recipe]]) -> None:
        wanted = {recipe: owner for owner, each in recipes.items() for recipe in each if recipe not in self.programs}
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

    def _forget_unused(self, passes: Iterable[_Remembered]) -> None:
        used = {recipe for each in passes for recipe, _ in each.programs}
        for recipe in [recipe for recipe in self.programs if recipe not in used][:-SPARE_PROGRAMS]:
            del self.programs[recipe]

    def _warn_of_unknown_keys(self, scope: GraphState | GroupState | PassState, passes: Iterable[BoundPass]) -> None:
        each = {batch.program.declared for bound in passes for batch in bound.batches} if scope.store.values else ()
        if not each:
            return
        declared = frozenset[str]().union(*each) if len(each) > 1 else next(iter(each))
        for key in scope.store.values:
            if key not in declared and not is_declared(key, declared) and (str(scope), key) not in self.warned:
                self.warned.add((str(scope), key))
                hint = f' Did you mean "{match}"?' if (match := closest(key, declared)) else ""
                site = user_site() if isinstance(scope, GraphState) else scope.site
                message = f'{scope} binds "{key}", which none of its shaders declares.{hint}'
                warnings.warn_explicit(printable(message), UserWarning, site.file, site.line)


def _group_spec(group: GroupState, buffers: Container[str], passes: list[PassSpec]) -> GroupSpec:
    inside = (spec for spec in passes if group.name in spec.groups)
    swaps = (each.swap for each in chain([group], group.inside()) if isinstance(each, GroupState))
    swap, bypass = with_counter_pairs(group.swap, buffers), with_counter_bypasses(group.bypass, buffers, inside, swaps)
    return GroupSpec(group.name, group.times is not None, swap, bypass, group.site)


def _versions(bound: BoundPass) -> list[int]:
    return [version_of(asset) for asset, _ in bound.common_assets] if bound.offsets_indices else []


def _is_outdated(known: _Remembered) -> bool:
    """Whether an asset was updated in a way that binding or recording must see."""
    bound = known.bound
    return (
        any(reshapes_of(asset) != reshapes for asset, reshapes in bound.common_assets)
        or any(reshapes_of(texture) != reshapes for texture, reshapes in bound.own_textures)
        or _versions(bound) != known.versions
    )


def _structure(owner: PassState) -> object:
    """A snapshot of what binding reads of a pass itself. Comparing two runs at the speed of C, even for many draws."""
    draws = owner.draws
    if not draws.added:
        return owner.declaration, owner.groups, owner.store.kinds()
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
