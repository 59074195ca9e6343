"""What the passes that run shaders share: their batches, geometries and draws, and the accesses that those make."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rendergraph.binding.batches import BatchBinder, shader_accesses
from rendergraph.binding.bound import Batch, BoundDispatch, BoundDraw, BoundPass, Geometry, Missing
from rendergraph.binding.counters import counter_access
from rendergraph.binding.geometry import bind_draw, bind_geometry, geometry_accesses
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.mesh_draws import bind_mesh_draw
from rendergraph.binding.names import Level, is_declared, used_names
from rendergraph.binding.targets import state_for
from rendergraph.core.accesses import Access, PassSpec, Role, Traits
from rendergraph.core.errors import BindingError, GraphError, suggestion
from rendergraph.core.state import PipelineState
from rendergraph.core.views import View
from rendergraph.graph.addresses import BuiltinAddress, ColumnAddress, TurnAddress, unpack
from rendergraph.graph.assets import Asset, reshapes_of
from rendergraph.graph.draws import DrawCall, DrawList
from rendergraph.graph.kinds import TargetDeclaration
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.model import PassState
from rendergraph.graph.pipeline import Pipeline, fixed_state_of, recipe_of
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.values import Refs, kind_of
from rendergraph.spirv import Program, Recipe

Programs = Mapping[Recipe, Program]

_FRAME = {"rg_frame": np.zeros(())}  # only the names and kinds matter here
_TURN = {"rg_iteration": np.zeros(())}
_EXTENTS = {"rg_resolution": np.zeros(()), "rg_threads": np.zeros(())}


def pass_spec(owner: PassState, kind: str, accesses: Iterable[Access], traits: Traits = Traits.NONE) -> PassSpec:
    declared, unique = owner.declaration, tuple(dict.fromkeys(accesses))
    groups = tuple(group.name for group in owner.groups)
    return PassSpec(owner.name, kind, unique, traits, declared.once, declared.bypass, owner.site, groups)


class ShaderPassBuilder:
    """Collects one pass's parts. `extent` is what rg_resolution and rg_threads measure."""

    def __init__(self, owner: PassState, graph: Lookups, extent: View | tuple[int, ...] | None) -> None:
        self._owner, self._graph, self._extent = owner, graph, extent
        self.where = f"{owner} ({owner.site})"
        self.batches: list[Batch] = []
        self.accesses: list[Access] = []
        self._geometries: list[Geometry] = []
        self._missing: list[Missing] = []

    def add_batch(
        self,
        program: Program,
        state: PipelineState | None,
        where: str,
        draw: Level | None = None,
        *,
        given: Mapping[str, Refs] | None = None,
        extent: View | None = None,
    ) -> int:
        """`draw` holds what the draw itself binds, and `given` the images that the kind of pass does."""
        store = self._owner.store
        levels = [Level(store, store.values), *(Level(*scope) for scope in self._graph.scopes)]
        if given:
            levels.insert(1, Level(store, given))
        levels.append(Level(BuiltinAddress(None), _FRAME))
        if loops := [group for group in self._owner.groups if group.times is not None]:
            at = next(at for at, level in enumerate(levels, 1) if level.address is loops[-1].store)
            levels.insert(at, Level(TurnAddress(loops[-1]), _TURN))  # a value from around the loop must not hide it
        if self._extent:
            levels.append(Level(BuiltinAddress(extent or self._extent), _EXTENTS))
        if draw:
            _refuse_undeclared(draw.values, program, where)
            levels.insert(0, draw)
        binder = BatchBinder(self._graph, program, levels, where)
        self.batches.append(binder.batch(state))
        self.accesses += shader_accesses(self.batches[-1])
        self._missing += binder.missing
        return len(self.batches) - 1

    def add_draws(self, targets: TargetDeclaration, programs: Programs) -> list[BoundDraw]:
        owner, draws = self._owner, self._owner.draws
        signatures = _signatures(draws)
        batches: dict[object, int] = {}
        geometries: dict[object, int | None] = {}
        bound = []
        for number, arguments in draws.calls.items():
            call, many = DrawCall(*arguments), draws.many.get(number)
            where = f"{owner}, draw {number} ({draws.sites.get(number, owner.site)})"
            if not isinstance(call.pipeline, Pipeline) or not (many or isinstance(call.mesh, Mesh | None)):
                given = f"{type(call.pipeline).__name__} and {type(call.mesh).__name__}"
                raise GraphError(f"{where}: draw() takes a Pipeline and a Mesh, not {given}.")
            key = id(call.pipeline), many or tuple(signatures[number])
            if key not in batches:
                values = many.values if many else {name: draws.value(number, name) for name, _ in signatures[number]}
                level = Level(many.address if many else ColumnAddress(owner), values)
                program = programs[recipe_of(call.pipeline)]
                state = state_for(targets, self._graph, program, fixed_state_of(call.pipeline), where)
                batches[key] = self.add_batch(program, state, where, level)
            program = self.batches[batches[key]].program
            if program.meshes:
                bound.append(bind_mesh_draw(number, batches[key], call, self._graph, where))
                continue
            if (program.digest, call.mesh) not in geometries:
                geometries[program.digest, call.mesh] = self._add_geometry(program, call.mesh, where)
            indices = number, batches[key], geometries[program.digest, call.mesh]
            bound.append(BoundDraw(*indices) if many else bind_draw(*indices, call, self._graph, where))
            if isinstance(counter := bound[-1].instances, View):
                self.accesses.append(counter_access(counter, self._graph.buffers, f"{where}: instances="))
        views = (view for draw in bound for view in (draw.indirect, draw.count) if isinstance(view, View))
        self.accesses += [Access(view, Role.INDIRECT) for view in views]
        return bound

    def _add_geometry(self, program: Program, mesh: Mesh | tuple[Mesh, ...] | None, where: str) -> int | None:
        if mesh is None and not program.inputs:
            return None
        meshes = mesh if isinstance(mesh, tuple) else (mesh or Mesh(),)
        self._geometries.append(bind_geometry(program, meshes, isinstance(mesh, tuple), where))
        self.accesses += geometry_accesses(self._geometries[-1], self._graph, where)
        return len(self._geometries) - 1

    def finish(
        self,
        kind: str,
        traits: Traits = Traits.NONE,
        *,
        draws: Iterable[BoundDraw] = (),
        dispatch: BoundDispatch | None = None,
    ) -> BoundPass:
        bindings = (binding for batch in self.batches for binding in batch.bindings if isinstance(binding, tuple))
        assets: list[Asset] = [ref.target for refs in bindings for ref in refs if isinstance(ref.target, Asset)]
        assets += [
            mesh for each in dict.fromkeys(assets) if isinstance(each, AccelerationStructure) for mesh in each.meshes
        ]
        assets += [mesh for geometry in self._geometries for mesh in geometry.meshes]
        return BoundPass(
            self._owner,
            pass_spec(self._owner, kind, self.accesses, traits),
            tuple(self.batches),
            tuple(self._geometries),
            tuple(draws),
            dispatch,
            tuple({asset: reshapes_of(asset) for asset in assets}.items()),
            self._extent,
            missing=tuple(self._missing),
        )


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
