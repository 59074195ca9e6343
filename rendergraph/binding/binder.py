"""Keeps a graph's passes bound, binding again only those whose structure changed."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rendergraph.binding.bound import BoundPass
from rendergraph.binding.buffers import BufferLayout, buffer_layout
from rendergraph.binding.names import is_declared
from rendergraph.binding.passes import bind_pass, recipes_of
from rendergraph.core.declarations import BufferDeclaration
from rendergraph.core.errors import BindingError, GraphError, ShaderError, closest, user_site
from rendergraph.core.outline import Outline, SizedBuffer
from rendergraph.core.text import printable
from rendergraph.core.views import View
from rendergraph.graph.changes import Changes
from rendergraph.graph.graph import Graph
from rendergraph.graph.passes import Pass, RenderPass
from rendergraph.graph.values import Scope, kind_of
from rendergraph.spirv import Program, Recipe, ShaderResource, build


class Binder:
    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise GraphError(f"({user_site()}): the first argument must be a Graph, not {type(graph).__name__}.")
        self.graph = graph
        self.programs: dict[Recipe, Program] = {}
        self.passes: dict[str, BoundPass] = {}
        self.layouts: dict[str, BufferLayout] = {}
        self.outline = Outline(graph.output, (), (), ())
        self._laid_out: dict[BufferDeclaration, BufferLayout] = {}
        self._structures: dict[Pass, object] = {}
        self._warned: set[tuple[str, str]] = set()

    @property
    def files(self) -> set[Path]:
        """The shader files in use, and their includes."""
        return {file for program in self.programs.values() for file in program.files}

    def refresh(self, changes: Changes) -> None:
        """Catch up with `changes`. If this raises, nothing is altered, so it can be tried again."""
        owners = self.graph._passes.values()
        reshaped = {
            bound.owner
            for bound in (self.passes.values() if changes.assets else ())
            if any(asset._reshapes != reshapes for asset, reshapes in bound.assets)
            or (bound.offsets_indices and any(asset in changes.assets for asset, _ in bound.assets))
        }
        forced = set(owners) if changes.everything else reshaped
        structures = {owner: _structure(owner) for owner in forced | changes.passes if owner._in_graph}
        stale = forced | {owner for owner, now in structures.items() if _differs(now, self._structures.get(owner))}
        removed = any(not owner._in_graph for owner in changes.passes)
        if stale or removed or changes.everything:
            self._rebind(stale)
            self._structures = {owner: structures.get(owner) or self._structures[owner] for owner in owners}
        for owner in structures:
            if isinstance(owner, RenderPass):
                owner._draws.announced = False

    def disabled(self) -> frozenset[str]:
        """The passes that are switched off. Raises if one that is on lacks a binding."""
        for bound in self.passes.values():
            if bound.missing and bound.owner.enabled:
                raise BindingError(bound.missing)
        return frozenset(name for name, bound in self.passes.items() if not bound.owner.enabled)

    def _rebind(self, stale: set[Pass]) -> None:
        owners = self.graph._passes.values()
        self._compile(owner for owner in owners if owner in stale)
        passes = {}
        for owner in owners:
            old = self.passes.get(owner.name)
            new = bind_pass(owner, self.programs) if owner in stale or not old else old
            passes[owner.name] = old if old and new == old else new  # the old one keeps its recorded commands
        users, known = _buffer_users(passes.values()), self._laid_out
        laid_out = {b: self._layout(b, users[name], known.get(b)) for name, b in self.graph._buffers.items()}
        buffers = tuple(SizedBuffer(b.name, layout.nbytes, b.persistent) for b, layout in laid_out.items())
        specs = tuple(bound.spec for bound in passes.values())
        outline = Outline(self.graph.output, tuple(self.graph._images.values()), buffers, specs)
        self.passes, self.outline = passes, self.outline if outline == self.outline else outline
        self._laid_out, self.layouts = laid_out, {buffer.name: layout for buffer, layout in laid_out.items()}
        for owner in stale:
            self._warn_of_unknown_keys(owner, [passes[owner.name]])
        self._warn_of_unknown_keys(self.graph, passes.values())

    @staticmethod
    def _layout(
        buffer: BufferDeclaration, users: dict[ShaderResource, None], known: BufferLayout | None
    ) -> BufferLayout:
        return known if known and known.users == tuple(users) else buffer_layout(buffer, tuple(users))

    def _compile(self, owners: Iterable[Pass]) -> None:
        wanted = {recipe: owner for owner in owners for recipe in recipes_of(owner) if recipe not in self.programs}
        try:
            self.programs.update(zip(wanted, build(list(wanted)), strict=True))
        except ShaderError:
            for recipe, owner in wanted.items():  # once more, one at a time, to name the pass
                try:
                    build([recipe])
                except ShaderError as error:
                    raise ShaderError(f"{owner} ({owner._site}): {error}") from None
            raise

    def _warn_of_unknown_keys(self, scope: Scope, passes: Iterable[BoundPass]) -> None:
        programs = {batch.program for bound in passes for batch in bound.batches}
        if not programs:
            return
        declared = {name for program in programs for name in program.declared}
        for key in scope._values:
            if not is_declared(key, declared) and (str(scope), key) not in self._warned:
                self._warned.add((str(scope), key))
                hint = f' Did you mean "{match}"?' if (match := closest(key, declared)) else ""
                site = scope._site if isinstance(scope, Pass) else user_site()
                message = f'{scope} binds "{key}", which none of its shaders declares.{hint}'
                warnings.warn_explicit(printable(message), UserWarning, site.file, site.line)


def _kinds(scope: Scope) -> dict[str, object]:
    return {key: kind_of(value) for key, value in scope._values.items()}


def _structure(owner: Pass) -> object:
    """A snapshot of all that binding depends on. Comparing two runs at the speed of C, even for many draws."""
    common = {**owner._settings, "enabled": None}, _kinds(owner)
    if not isinstance(owner, RenderPass):
        return common
    draws = owner._draws
    return (
        common,
        draws.earlier.copy(),
        (len(draws.recent), draws.recent),  # it only ever grows, so its length stands in for a copy
        draws.arguments.copy(),
        {key: draws.added if len(column) == draws.added else list(column) for key, column in draws.numbers.items()},
        {key: column.copy() for key, column in draws.refs.items()},
        draws.records.copy(),
        {number: _kinds(many) for number, many in draws.many.items()},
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
