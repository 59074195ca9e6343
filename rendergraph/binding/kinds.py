"""One binder for each kind of pass: a pure function of its declaration, its shaders and the names that it looks up."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from rendergraph.binding.bound import Batch, BoundDispatch, BoundDraw, BoundPass
from rendergraph.binding.counters import as_counter, counter_access
from rendergraph.binding.draws import bind_draws
from rendergraph.binding.geometry import buffer_view
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.mips import bind_mip_shader
from rendergraph.binding.rays import check_rays
from rendergraph.binding.shader_passes import Programs, ShaderPassBuilder, extent_of_target, pass_spec
from rendergraph.binding.targets import check_targets, image_named, state_for, target_accesses
from rendergraph.core.accesses import Access, Role, Traits
from rendergraph.core.errors import BindingError, GraphError
from rendergraph.core.views import View
from rendergraph.graph.kinds import (
    ComputeDeclaration,
    CopyDeclaration,
    CustomDeclaration,
    FullscreenDeclaration,
    MipmapDeclaration,
    PassDeclaration,
    RayDeclaration,
    RenderDeclaration,
    TargetDeclaration,
)
from rendergraph.graph.model import PassState
from rendergraph.graph.pipeline import Pipeline, fixed_state_of, recipe_of
from rendergraph.graph.texture import Texture
from rendergraph.spirv import Recipe
from rendergraph.spirv.multiview import picks_layer


class PassBinder(NamedTuple):
    bind: Callable[[PassState, Any, Lookups, Programs], BoundPass]
    recipes: Callable[[PassState, Any], list[Recipe]] = lambda owner, declared: []


def recipes_of(owner: PassState) -> list[Recipe]:
    return BINDERS[type(owner.declaration)].recipes(owner, owner.declaration)


def bind_pass(owner: PassState, graph: Lookups, programs: Programs) -> BoundPass:
    return BINDERS[type(owner.declaration)].bind(owner, owner.declaration, graph, programs)


def _drawing_into(owner: PassState, targets: TargetDeclaration, graph: Lookups) -> ShaderPassBuilder:
    first = next(iter(targets.colors.values()), targets.depth)
    builder = ShaderPassBuilder(owner, graph, first and extent_of_target(first))
    check_targets(targets, graph, builder.where)
    return builder


def _render_recipes(owner: PassState, declared: RenderDeclaration) -> list[Recipe]:
    pipelines = {id(call[0]): call[0] for call in owner.draws.calls.values()}
    return [recipe_of(each) for each in pipelines.values() if isinstance(each, Pipeline)]


def _bind_render(owner: PassState, declared: RenderDeclaration, graph: Lookups, programs: Programs) -> BoundPass:
    builder = _drawing_into(owner, declared, graph)
    draws = bind_draws(builder, declared, programs)
    builder.accesses += target_accesses(declared, graph, builder.batches)
    for batch in builder.batches if declared.multiview else ():
        if picks_layer(batch.program):
            raise BindingError(
                f"{batch.where}: {batch.program.label} picks a layer, but with multiview=True each draw reaches all "
                "of them. Read SV_ViewID or gl_ViewIndex instead, or leave multiview out."
            )
    bound = builder.finish("render", Traits.RENDERS, draws=draws)
    return replace(bound, multiview=declared.multiview, statistics=declared.statistics)


@lru_cache(256)
def _with_triangle(recipe: Recipe) -> Recipe:
    return replace(recipe, fullscreen=True)


def _bind_fullscreen(
    owner: PassState, declared: FullscreenDeclaration, graph: Lookups, programs: Programs
) -> BoundPass:
    builder, program = _drawing_into(owner, declared, graph), programs[_with_triangle(recipe_of(declared.pipeline))]
    if program.inputs:
        raise BindingError(f"{builder.where}: {program.label} reads vertex inputs. Draw it in a render_pass.")
    state = state_for(declared, graph, program, fixed_state_of(declared.pipeline), builder.where)
    batch = builder.add_batch(program, state, builder.where)
    builder.accesses += target_accesses(declared, graph, builder.batches)
    area: dict[str, Any] = {name: getattr(declared, name) for name in ("stencil_ref", "viewport", "scissor")}
    return builder.finish("render", Traits.RENDERS, draws=[BoundDraw(0, batch, count=3, **area)])


def _bind_compute(owner: PassState, declared: ComputeDeclaration, graph: Lookups, programs: Programs) -> BoundPass:
    counter = as_counter(declared.threads, graph.images, graph.buffers)
    threads = (0, 1, 1) if counter else declared.threads  # the GPU writes the count over the 0 of rg_threads
    builder = ShaderPassBuilder(owner, graph, threads)
    if (declared.threads is None) == (declared.indirect is None):
        raise GraphError(f"{builder.where}: needs either threads= or indirect=.")
    if isinstance(threads, View):
        image_named(threads, graph, builder.where)
    if counter:
        builder.accesses.append(counter_access(counter, graph.buffers, f"{builder.where}: threads="))
    builder.add_batch(programs[declared.recipe], None, builder.where)
    if declared.indirect:
        builder.accesses.append(Access(buffer_view(declared.indirect, graph, builder.where), Role.INDIRECT))
    # Passes with counters may share the memory of rg_threads, so they must not overlap.
    is_async = declared.queue == "async" and not (counter or _needs_the_main_queue(builder.batches[0]))
    return builder.finish(
        "compute", Traits.ASYNC if is_async else Traits.NONE, dispatch=BoundDispatch(declared.indirect, counter=counter)
    )


def _needs_the_main_queue(batch: Batch) -> bool:
    """Whether it reads images that belong to that queue. Only graph images and single textures are shared."""
    return any(
        resource.capacity or not all(isinstance(ref.target, View | Texture | None) for ref in refs)
        for resource, refs in batch.pairs()
        if isinstance(refs, tuple) and resource.kind not in ("structure", "storage")
    )


def _bind_rays(owner: PassState, declared: RayDeclaration, graph: Lookups, programs: Programs) -> BoundPass:
    bound = _bind_compute(owner, declared, graph, programs)
    if bound.dispatch and bound.dispatch.counter:
        raise GraphError(f"{owner} ({owner.site}): threads= of a ray pass cannot name a counter. Use indirect=.")
    check_rays(bound, declared.groups)
    dispatch = BoundDispatch(declared.indirect, declared.groups)
    return replace(bound, spec=replace(bound.spec, kind="rays"), dispatch=dispatch)


def _bind_copy(owner: PassState, declared: CopyDeclaration, graph: Lookups, programs: Programs) -> BoundPass:
    accesses = Access(declared.source, Role.COPY_FROM), Access(declared.target, Role.COPY_TO, writes=True)
    return BoundPass(owner, pass_spec(owner, "copy", accesses, Traits.FILLS_MIPS))


def _mipmap_recipes(owner: PassState, declared: MipmapDeclaration) -> list[Recipe]:
    return [_with_triangle(recipe_of(declared.pipeline))] if declared.pipeline else []


def _bind_mipmap(owner: PassState, declared: MipmapDeclaration, graph: Lookups, programs: Programs) -> BoundPass:
    if declared.pipeline:
        (recipe,) = _mipmap_recipes(owner, declared)
        return bind_mip_shader(owner, declared.image, declared.pipeline, programs[recipe], graph)
    spec = pass_spec(owner, "mips", [Access(declared.image, Role.COPY_TO, writes=True)], Traits.FILLS_MIPS)
    return BoundPass(owner, replace(spec, reduce=declared.reduce))


def _bind_custom(owner: PassState, declared: CustomDeclaration, graph: Lookups, programs: Programs) -> BoundPass:
    accesses = [Access(view, Role.CUSTOM, view in declared.writes) for view in (*declared.reads, *declared.writes)]
    return BoundPass(owner, pass_spec(owner, "custom", accesses, Traits.UNSEEN), record=declared.record)


BINDERS: dict[type[PassDeclaration], PassBinder] = {
    RenderDeclaration: PassBinder(_bind_render, _render_recipes),
    FullscreenDeclaration: PassBinder(_bind_fullscreen, lambda _, each: [_with_triangle(recipe_of(each.pipeline))]),
    ComputeDeclaration: PassBinder(_bind_compute, lambda _, each: [each.recipe]),
    RayDeclaration: PassBinder(_bind_rays, lambda _, each: [each.recipe]),
    CopyDeclaration: PassBinder(_bind_copy),
    MipmapDeclaration: PassBinder(_bind_mipmap, _mipmap_recipes),
    CustomDeclaration: PassBinder(_bind_custom),
}
