"""Hot reload. An edit is tried out on a throwaway engine first, so a broken one never touches the real one."""

import logging
import time
from collections.abc import Iterable
from typing import Any

from rendergraph.app.watcher import Watcher
from rendergraph.binding.kinds import recipes_of
from rendergraph.core.checks import Size
from rendergraph.core.errors import BindingError, Error
from rendergraph.engine.engine import Engine
from rendergraph.engine.frame import Frame
from rendergraph.graph.graph import Graph
from rendergraph.graph.tables import with_entries
from rendergraph.graph.texture import Texture, content_of, read_again
from rendergraph.spirv import Program, Recipe
from rendergraph.spirv.programs import build, jobs_of
from rendergraph.vk.presenter import Presenter

_SOONEST, _LATEST = 0.1, 2.0  # seconds between two looks at the files
_LOOKING = 0.02  # the share of the time that looks may take, with many files or a slow disk

_log = logging.getLogger("rendergraph")


class ReloadingEngine(Engine):
    """Takes up edits of shader and texture files between frames."""

    def __init__(self, graph: Graph, *arguments: Any) -> None:
        super().__init__(graph, *arguments)
        self._users_graph = graph
        self._stamp: object = None
        self.problems: dict[Texture | None, str] = {}  # why an edit is not in use; None stands for the shaders
        self._watcher = Watcher()
        self._next_look = 0.0
        self._failed_with: object = None

    def render(self, presenter: Presenter | None, window_size: Size) -> Frame:
        if time.monotonic() < self._next_look and not (self.problems and self.graph.stamp is not self._stamp):
            return super().render(presenter, window_size)
        self._reload()
        self._next_look = time.monotonic() + min(max(self._watcher.cost / _LOOKING, _SOONEST), _LATEST)
        self._stamp = self.graph.stamp
        self.binder.bound()
        self._watcher.follow(self.binder.files)
        return super().render(presenter, window_size)

    def _reload(self) -> None:
        textures = {
            asset
            for asset in with_entries(self.binder.last.assets)
            if isinstance(asset, Texture) and content_of(asset).files
        }
        shaders = self.binder.files
        self.problems = {what: text for what, text in self.problems.items() if what is None or what in textures}
        edited = self._watcher.edited(shaders | {file for texture in textures for file in content_of(texture).files})
        if edited & shaders or (None in self.problems and self._circumstances() != self._failed_with):
            self._failed_with = self._circumstances()
            self._attempt(None)
        for texture in textures:
            if not edited.isdisjoint(content_of(texture).files):
                self._attempt(texture)

    def _attempt(self, texture: Texture | None) -> None:
        try:
            if texture:
                self._reload_texture(texture)
            else:
                self._reload_shaders()
        except Error as error:
            self.problems[texture] = f"{type(error).__name__}: {error}"
            _log.error("%s\nThe last good version stays in use.", self.problems[texture])
        else:
            if self.problems.pop(texture, None):
                _log.warning("The edit works now, and is in use.")

    def _reload_shaders(self) -> None:
        recipes = self._recipes()
        programs = dict(zip(recipes, build(recipes), strict=True))
        self._try_out(programs)
        self.binder.programs = programs

    def _reload_texture(self, texture: Texture) -> None:
        read_again(texture, lambda: self._try_out(self.binder.programs))

    def _try_out(self, programs: dict[Recipe, Program]) -> None:
        """Raises whatever a frame with these programs would: in binding, planning, packing or making pipelines."""
        trial = Engine(self._users_graph, self.context, self.request.size, 1, self.request.alias)
        trial.binder.programs, trial.binder.warned = dict(programs), self.binder.warned
        try:
            trial.ask_for(self.request.read)
            prepared = trial.prepare()
            trial.value_buffers.write(0)
            trial.replays.record(prepared.replay, prepared.graph, self.graph.turns, 0)
        finally:
            trial.abandon()
        before = self.binder.last.passes
        for name, bound in prepared.graph.passes.items():  # a pass that is off would fail once it is switched on
            if bound.missing and name in before and not before[name].missing:
                raise BindingError(bound.missing[0].message)

    def _recipes(self) -> list[Recipe]:
        return list({recipe for owner in self.graph.passes for recipe in recipes_of(owner)})

    def _circumstances(self) -> object:
        """What could mend a broken edit: an include that nobody watches yet, or a value that the program binds."""
        graph = self.graph
        stores = graph.store, *(each.store for each in graph.passes), *(each.store for each in graph.groups)
        names = [set(store.values) for store in stores], {*graph.images, *graph.buffers}
        return names, _sources(self._recipes())


def _sources(recipes: Iterable[Recipe]) -> object:
    try:
        return {job.key for recipe in recipes for job in jobs_of(recipe)}
    except Error as error:
        return str(error)
