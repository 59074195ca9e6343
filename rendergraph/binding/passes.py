"""Binds one pass: a pure function of its declaration and its shaders' interfaces."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from rendergraph.binding.batches import BatchBinder, shader_accesses
from rendergraph.binding.bound import Batch, BoundDraw, BoundPass, Builtin, Column, Geometry
from rendergraph.binding.geometry import bind_draw, bind_geometry, buffer_view, geometry_accesses
from rendergraph.binding.names import Level, is_declared, used_names
from rendergraph.binding.targets import check_targets, image_named, state_for, target_accesses
from rendergraph.core.accesses import Access, PassSpec, Role
from rendergraph.core.errors import BindingError, GraphError, suggestion
from rendergraph.core.views import View
from rendergraph.graph.draws import DrawCall, DrawList, unpack
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.passes import ComputePass, CopyPass, CustomPass, FullscreenPass, Pass, RenderPass, TargetPass
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.texture import Texture
from rendergraph.graph.values import kind_of
from rendergraph.spirv import Program, Recipe

Programs = Mapping[Recipe, Program]

_FRAME = {"rg_frame": np.zeros(())}  # only the names and kinds matter here
_EXTENTS = {"rg_resolution": np.zeros(()), "rg_threads": np.zeros(())}


def recipes_of(owner: Pass) -> set[Recipe]:
    if isinstance(owner, RenderPass):
        pipelines = {id(call[0]): call[0] for call in owner._draws.calls.values()}
        return {each._recipe for each in pipelines.values() if isinstance(each, Pipeline)}
    if isinstance(owner, FullscreenPass):
        return {_fullscreen(owner._pipeline._recipe)}
    return {owner._recipe} if isinstance(owner, ComputePass) else set()


@lru_cache(256)
def _fullscreen(recipe: Recipe) -> Recipe:
    return replace(recipe, fullscreen=True)


def bind_pass(owner: Pass, programs: Programs) -> BoundPass:
    if isinstance(owner, CopyPass):
        target = Access(owner._target, Role.COPY_TO, writes=True)
        if owner._source is None:
            return BoundPass(owner, _spec(owner, "mips", [target]))
        return BoundPass(owner, _spec(owner, "copy", [Access(owner._source, Role.COPY_FROM), target]))
    if isinstance(owner, CustomPass):
        accesses = [Access(view, Role.CUSTOM, view in owner._writes) for view in (*owner._reads, *owner._writes)]
        return BoundPass(owner, _spec(owner, "custom", accesses), record=owner._record)
    return _ShaderPassBinder(owner, programs).bound()


def _spec(
    owner: Pass, kind: Literal["render", "compute", "copy", "mips", "custom"], accesses: Iterable[Access]
) -> PassSpec:
    unique = tuple(dict.fromkeys(accesses))
    return PassSpec(owner.name, kind, unique, owner.once, tuple(owner.bypass.items()), owner._site)


class _ShaderPassBinder:
    """Collects the batches, geometries and draws of a render, fullscreen or compute pass."""

    def __init__(self, owner: Pass, programs: Programs) -> None:
        self._owner, self._graph, self._programs = owner, owner._graph, programs
        self._where = f"{owner} ({owner._site})"
        self._batches: list[Batch] = []
        self._geometries: list[Geometry] = []
        self._accesses: list[Access] = []
        self._missing: list[str] = []
        self._extent: Any = None
        if isinstance(owner, TargetPass):
            check_targets(owner, self._where)
            target = next(iter(owner._colors.values()), None) or owner._depth
            self._extent = target and View(target.name, mip=target.mip)
        elif isinstance(owner, ComputePass):
            self._extent = owner.threads
            if isinstance(self._extent, View):
                image_named(self._extent, self._graph, self._where)

    def bound(self) -> BoundPass:
        owner = self._owner
        draws = self._render_draws(owner._draws) if isinstance(owner, RenderPass) else [self._single_draw()]
        views = (view for draw in draws for view in (draw.indirect, draw.count) if isinstance(view, View))
        self._accesses += [Access(view, Role.INDIRECT) for view in views]
        if isinstance(owner, TargetPass):
            self._accesses += target_accesses(owner, self._batches)
        bindings = (binding for batch in self._batches for binding in batch.bindings if isinstance(binding, tuple))
        assets: list[Texture | Mesh] = [r.target for refs in bindings for r in refs if isinstance(r.target, Texture)]
        assets += [mesh for geometry in self._geometries for mesh in geometry.meshes]
        return BoundPass(
            owner,
            _spec(owner, "render" if isinstance(owner, TargetPass) else "compute", self._accesses),
            tuple(self._batches),
            tuple(self._geometries),
            tuple(draws),
            tuple({asset: asset._reshapes for asset in assets}.items()),
            self._extent,
            missing=next(iter(self._missing), None),
        )

    def _single_draw(self) -> BoundDraw:
        owner, (recipe,) = self._owner, recipes_of(self._owner)
        program = self._programs[recipe]
        if isinstance(owner, FullscreenPass):
            if program.inputs:
                raise BindingError(f"{self._where}: {program.label} reads vertex inputs. Draw it in a render_pass.")
            self._add_batch(program, owner._pipeline, [], self._where)
            rects = owner._settings["viewport"], owner._settings["scissor"]
            return BoundDraw(0, 0, None, 3, 0, 0, 1, None, owner.stencil_ref, *rects)
        assert isinstance(owner, ComputePass)
        if (owner.threads is None) == (owner._indirect is None):
            raise GraphError(f"{self._where}: needs either threads= or indirect=.")
        self._add_batch(program, None, [], self._where)
        return BoundDraw(0, 0, indirect=owner._indirect and buffer_view(owner._indirect, self._graph, self._where))

    def _render_draws(self, draws: DrawList) -> list[BoundDraw]:
        signatures = _signatures(draws)
        batches: dict[object, int] = {}
        geometries: dict[object, int | None] = {}
        bound = []
        for number, arguments in draws.calls.items():
            call, many = DrawCall(*arguments), draws.many.get(number)
            where = f"{self._owner}, draw {number} ({draws.sites.get(number, self._owner._site)})"
            if not isinstance(call.pipeline, Pipeline) or not (many or isinstance(call.mesh, Mesh | None)):
                given = f"{type(call.pipeline).__name__} and {type(call.mesh).__name__}"
                raise GraphError(f"{where}: draw() takes a Pipeline and a Mesh, not {given}.")
            key = id(call.pipeline), many or tuple(signatures[number])
            if key not in batches:
                values = many._values if many else {name: draws.value(number, name) for name, _ in signatures[number]}
                level = Level(many._address if many else Column(self._owner), values)
                batches[key] = self._add_batch(self._programs[call.pipeline._recipe], call.pipeline, [level], where)
            program = self._batches[batches[key]].program
            if (program.digest, call.mesh) not in geometries:
                geometries[program.digest, call.mesh] = self._add_geometry(program, call.mesh, where)
            indices = number, batches[key], geometries[program.digest, call.mesh]
            bound.append(BoundDraw(*indices) if many else bind_draw(*indices, call, self._graph, where))
        return bound

    def _add_batch(self, program: Program, pipeline: Pipeline | None, levels: list[Level], where: str) -> int:
        owner = self._owner
        if levels:
            _refuse_undeclared(levels[0].values, program, where)
        levels += [Level(owner, owner._values), Level(self._graph, self._graph._values), Level(Builtin(None), _FRAME)]
        if self._extent:
            levels.append(Level(Builtin(self._extent), _EXTENTS))
        binder = BatchBinder(self._graph, program, levels, where)
        state = (
            state_for(owner, program, pipeline._state, where) if pipeline and isinstance(owner, TargetPass) else None
        )
        self._batches.append(binder.batch(state))
        self._accesses += shader_accesses(self._batches[-1])
        self._missing += binder.missing
        return len(self._batches) - 1

    def _add_geometry(self, program: Program, mesh: Mesh | tuple[Mesh, ...] | None, where: str) -> int | None:
        if mesh is None and not program.inputs:
            return None
        meshes = mesh if isinstance(mesh, tuple) else (mesh or Mesh(),)
        self._geometries.append(bind_geometry(program, meshes, isinstance(mesh, tuple), where))
        self._accesses += geometry_accesses(self._geometries[-1], self._graph, where)
        return len(self._geometries) - 1


def _refuse_undeclared(values: Mapping[str, Any], program: Program, where: str) -> None:
    """A draw may bind only what its own shader declares."""
    for key, value in values.items():
        fields = value.dtype.names if not isinstance(value, tuple) and value.ndim == 0 else None
        for name in (key, *(fields or ())):
            if not is_declared(name, program.declared):
                hint = suggestion(name, used_names(program))
                raise BindingError(f'{where}: {program.label} declares no "{name}". {hint}')


def _signatures(draws: DrawList) -> dict[int, list[tuple[str, object]]]:
    """For each draw, its keys and their kinds. Draws that agree on these resolve their names once."""
    signatures: dict[int, list[tuple[str, object]]] = defaultdict(list)
    for key, column in draws.numbers.items():
        for number, value in column.items():
            signatures[number].append((key, kind_of(unpack(value)) if (key, number) in draws.records else None))
    for key, refs in draws.refs.items():
        for number, ref in refs.items():
            signatures[number].append((key, ref))
    return signatures
