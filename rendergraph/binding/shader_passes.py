"""What the passes that run shaders share: their batches and geometries, and the accesses that those make."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rendergraph.binding.batches import BatchBinder, shader_accesses
from rendergraph.binding.bound import Batch, BoundDispatch, BoundDraw, BoundPass, Geometry, Missing
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.names import Level, is_declared, used_names
from rendergraph.core.accesses import Access, PassSpec, Traits
from rendergraph.core.errors import BindingError, suggestion
from rendergraph.core.state import PipelineState
from rendergraph.core.views import View, is_bare
from rendergraph.graph.addresses import BuiltinAddress, TurnAddress
from rendergraph.graph.assets import Asset, reshapes_of
from rendergraph.graph.model import PassState
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.values import Refs
from rendergraph.spirv import Program, Recipe

Programs = Mapping[Recipe, Program]

_FRAME = {"rg_frame": np.zeros(())}  # only the names and kinds matter here
_TURN = {"rg_iteration": np.zeros(())}
_EXTENTS = {"rg_resolution": np.zeros(()), "rg_threads": np.zeros(())}


def pass_spec(owner: PassState, kind: str, accesses: Iterable[Access], traits: Traits = Traits.NONE) -> PassSpec:
    declared, unique = owner.declaration, tuple(dict.fromkeys(accesses))
    groups = tuple(group.name for group in owner.groups)
    return PassSpec(owner.name, kind, unique, traits, declared.once, declared.bypass, owner.site, groups)


def extent_of_target(view: View) -> View:
    return view if is_bare(view) else View(view.name, mip=view.mip)


class ShaderPassBuilder:
    """Collects one pass's parts. `extent` is what rg_resolution and rg_threads measure."""

    def __init__(self, owner: PassState, graph: Lookups, extent: View | tuple[int, ...] | None) -> None:
        self.owner, self.graph, self._extent = owner, graph, extent
        self.where = f"{owner} ({owner.site})"
        self.batches: list[Batch] = []
        self.accesses: list[Access] = []
        self.geometries: list[Geometry] = []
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
        store = self.owner.store
        levels = [Level(store, store.values), *(Level(*scope) for scope in self.graph.scopes)]
        if given:
            levels.insert(1, Level(store, given))
        levels.append(Level(BuiltinAddress(None), _FRAME))
        if loops := [group for group in self.owner.groups if group.times is not None]:
            at = next(at for at, level in enumerate(levels, 1) if level.address is loops[-1].store)
            levels.insert(at, Level(TurnAddress(loops[-1]), _TURN))  # a value from around the loop must not hide it
        if self._extent:
            levels.append(Level(BuiltinAddress(extent or self._extent), _EXTENTS))
        if draw:
            _refuse_undeclared(draw.values, program, where)
            levels.insert(0, draw)
        binder = BatchBinder(self.graph, program, levels, where)
        self.batches.append(binder.batch(state))
        self.accesses += shader_accesses(self.batches[-1])
        self._missing += binder.missing
        return len(self.batches) - 1

    def finish(
        self,
        kind: str,
        traits: Traits = Traits.NONE,
        *,
        draws: Sequence[BoundDraw] = (),
        dispatch: BoundDispatch | None = None,
    ) -> BoundPass:
        bindings = (binding for batch in self.batches for binding in batch.bindings if isinstance(binding, tuple))
        assets: list[Asset] = [ref.target for refs in bindings for ref in refs if isinstance(ref.target, Asset)]
        assets += [
            mesh for each in dict.fromkeys(assets) if isinstance(each, AccelerationStructure) for mesh in each.meshes
        ]
        assets += [mesh for geometry in self.geometries for mesh in geometry.meshes]
        counters = [*(draw.instances for draw in draws), dispatch and dispatch.counter]
        return BoundPass(
            self.owner,
            pass_spec(self.owner, kind, self.accesses, traits),
            tuple(self.batches),
            tuple(self.geometries),
            tuple(draws),
            dispatch,
            tuple({asset: reshapes_of(asset) for asset in assets}.items()),
            self._extent,
            missing=tuple(self._missing),
            counters=tuple({each: None for each in counters if isinstance(each, View)}),
            offsets_indices=any(draw.base_vertex for draw in draws),
        )


def _refuse_undeclared(values: Mapping[str, Any], program: Program, where: str) -> None:
    """A draw may bind only what its own shader declares."""
    for key, value in values.items():
        fields = value.dtype.names if not isinstance(value, tuple) and value.ndim == 0 else None
        for name in (key, *(fields or ())):
            if not is_declared(name, program.declared):
                hint = suggestion(name, used_names(program))
                raise BindingError(f'{where}: {program.label} declares no "{name}". {hint}')
