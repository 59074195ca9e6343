"""Binds a pass by copying one that differs only in names. That is several times as fast, and large graphs repeat."""

from collections.abc import Hashable, Sequence, Set
from typing import NamedTuple

from rendergraph.binding.bound import Batch, Binding, BoundPass, Values, ValueSource
from rendergraph.binding.kinds import bind_pass
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.shader_passes import Programs, extent_of_target
from rendergraph.core.accesses import Access, PassSpec
from rendergraph.core.views import View
from rendergraph.graph.addresses import Address, BuiltinAddress
from rendergraph.graph.kinds import ComputeDeclaration, FullscreenDeclaration
from rendergraph.graph.model import GraphState, PassState
from rendergraph.graph.pipeline import fixed_state_of
from rendergraph.graph.scope import ValueStore
from rendergraph.graph.values import Ref, kind_of
from rendergraph.spirv import Program


class _Likeness(NamedTuple):
    key: Hashable  # all that binding looks at, but for the names in `views` and what it looks up by a shader's names
    views: list[View]  # those that the pass names
    stores: list[ValueStore]


class AlikePasses:
    """The passes that were just bound. It must not outlive an edit."""

    def __init__(self, graph: GraphState) -> None:
        self._common = _bound_by(graph)
        self._models: dict[Hashable, tuple[BoundPass, _Likeness, Lookups]] = {}

    def bind(self, owner: PassState, lookups: Lookups, used: Sequence[Program], programs: Programs) -> BoundPass:
        likeness = _likeness_of(owner, used[0], self._common) if len(used) == 1 else None
        if likeness and (known := self._models.get(likeness.key)):
            model, its_likeness, its_lookups = known
            lookups.see_as(its_lookups, [view.name for view in likeness.views])
            return _renamed(model, its_likeness, owner, likeness)
        bound = bind_pass(owner, lookups, programs)
        if likeness and not bound.missing:
            self._models[likeness.key] = bound, likeness, lookups
        return bound


def _bound_by(graph: GraphState) -> set[str]:
    """The images and buffers that the graph binds for all its passes."""
    refs = (ref for value in graph.store.values.values() if isinstance(value, tuple) for ref in value)
    return {ref.target.name for ref in refs if isinstance(ref.target, View)}


def _likeness_of(owner: PassState, program: Program, common: Set[str]) -> _Likeness | None:
    """None unless it is one draw or dispatch that names only images, and none that it could also reach otherwise.

    It could if its shader declares the name, or the name is among the `common` ones, which are `_bound_by` the graph.
    """
    declared, images, groups = owner.declaration, owner.graph.images, owner.groups
    key: list[object] = [id(program), declared.once, declared.bypass]
    if type(declared) is FullscreenDeclaration:
        views = [view for _, view in declared.color.located] + ([declared.depth] if declared.depth else [])
        key += [at for at, _ in declared.color.located]
        key += declared.color.explicit, fixed_state_of(declared.pipeline)
        key += declared.viewport, declared.scissor, declared.stencil_ref
    elif type(declared) is ComputeDeclaration and not declared.indirect:
        views = [declared.threads] if isinstance(declared.threads, View) else []
        key += declared.queue, None if views else declared.threads
    else:
        return None
    key += [group.times is not None and group for group in groups]
    stores = [owner.store, *[group.store for group in groups]]
    for store in stores:
        key.append(tuple(store.values))
        for value in store.values.values():
            if type(value) is tuple and len(value) == 1 and isinstance(value[0].target, View):
                views.append(value[0].target)
                key.append((value[0].sampler,))
            elif type(value) is tuple and any(isinstance(ref.target, View) for ref in value):
                return None
            else:
                key.append(kind_of(value))
    names = [view.name for view in views]
    if not (common.isdisjoint(names) and program.declared.isdisjoint(names)):
        return None
    for view in views:
        if (image := images.get(view.name)) is None or view.resolve or view.rect:
            return None
        key += names.index(view.name), type(view), view.mip, view.layer, view.clear, view.stencil
        key += image.format.name, image.samples, image.mips, image.layers, image.cube, image.slices
    return _Likeness(tuple(key), views, stores)


def _renamed(model: BoundPass, its: _Likeness, owner: PassState, mine: _Likeness) -> BoundPass:
    """What binding `owner` would give. Their likenesses have the same key."""
    views = dict(zip(map(id, its.views), mine.views, strict=True))
    addresses: dict[Address, Address] = dict(zip(its.stores, mine.stores, strict=True))
    extent = model.extent
    if isinstance(extent, View):
        extent = views[id(extent)] if model.dispatch else extent_of_target(mine.views[0])

    def source(old: ValueSource | None) -> ValueSource | None:
        if old and type(old.address) is BuiltinAddress:
            return ValueSource(BuiltinAddress(extent), *old[1:]) if old.address.extent else old
        return old and ValueSource(addresses.get(old.address, old.address), *old[1:])

    def binding(old: Binding) -> Binding:
        if isinstance(old, Values):
            return Values(tuple(map(source, old.sources)))
        if isinstance(old, tuple) and len(old) == 1 and (view := views.get(id(old[0].target))):
            return (Ref(view, old[0].sampler),)
        return old

    (batch,), spec = model.batches, model.spec
    accesses = tuple([Access(views.get(id(each.view), each.view), *each[1:]) for each in spec.accesses])
    groups = tuple([group.name for group in owner.groups])
    return BoundPass(
        owner,
        PassSpec(owner.name, spec.kind, accesses, spec.traits, spec.once, spec.bypass, owner.site, groups),
        (Batch(batch.program, batch.state, tuple(map(binding, batch.bindings)), f"{owner} ({owner.site})"),),
        draws=model.draws,
        dispatch=model.dispatch,
        common_assets=model.common_assets,
        extent=extent,
    )
