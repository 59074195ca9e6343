"""A pass's targets: how its draws access them, and whether its shaders fit them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from rendergraph.binding.bound import Batch
from rendergraph.core.accesses import Access, Role
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.errors import BindingError, GraphError, suggestion
from rendergraph.core.stages import Primitive
from rendergraph.core.state import PipelineState
from rendergraph.core.views import View
from rendergraph.graph.graph import Graph
from rendergraph.graph.passes import FullscreenPass, TargetPass
from rendergraph.spirv import Program

_without_depth = lru_cache(256)(PipelineState.without_depth)


def image_named(view: View, graph: Graph, where: str) -> ImageDeclaration:
    if view.name not in graph._images:
        fix = f'Declare it with graph.image("{view.name}").'
        raise GraphError(f'{where}: the graph has no image "{view.name}". {suggestion(view.name, graph._images)} {fix}')
    return graph._images[view.name]


def check_targets(owner: TargetPass, where: str) -> None:
    for view in (*owner._colors.values(), *filter(None, [owner._depth])):
        format = image_named(view, owner._graph, where).format
        if format.depth != (view is owner._depth):
            fix = "Give it as depth=." if format.depth else 'Declare it as "depth" or "depth_stencil".'
            raise GraphError(f'{where}: {view} is "{format.name}", the wrong kind of target. {fix}')


def state_for(owner: TargetPass, program: Program, state: PipelineState, where: str) -> PipelineState:
    """The pipeline's state as it applies to this pass's targets."""
    images = owner._graph._images
    if state.stencil and not (owner._depth and images[owner._depth.name].format.stencil):
        raise GraphError(
            f'{where}: the pipeline uses the stencil, so the pass needs a "depth_stencil" image as depth=.'
        )
    if isinstance(state.blend, tuple) and len(state.blend) != max(owner._colors, default=-1) + 1:
        raise GraphError(f"{where}: blend= lists {len(state.blend)} entries. Give one for each colour location.")
    if program.takes:
        _check_primitive(program.takes, state, f"{where}: the {program.stages[1].stage} shader")
    if state.color_write:
        _check_outputs(owner, program, state, where)
    return state if owner._depth else _without_depth(state)


def _check_primitive(takes: Primitive, state: PipelineState, shader: str) -> None:
    if takes.name != state.primitive.name:
        raise GraphError(f'{shader} takes {takes.name}, not "{state.topology}".')
    if takes.vertices not in (0, state.primitive.vertices):
        raise GraphError(
            f"{shader} takes {takes.name} of {takes.vertices} vertices, and the pipeline makes them of "
            f"{state.primitive.vertices}. Change one."
        )


def _check_outputs(owner: TargetPass, program: Program, state: PipelineState, where: str) -> None:
    for output in program.outputs:
        view = owner._colors.get(output.location)
        writes = f'{where}: {program.label} writes {output.scalar} "{output.name}" to location {output.location}'
        if view is None:
            if owner._colors and not owner._explicit:
                raise BindingError(f"{writes}, which has no target. Add one, or pick with color={{location: image}}.")
            continue
        format, blend = owner._graph._images[view.name].format, state.blend_at(output.location)
        if format.scalar != output.scalar:
            raise BindingError(f'{writes}, but {view} is "{format.name}", which holds {format.scalar}. Change one.')
        if blend and format.scalar != "float":
            raise GraphError(f"{writes}, and integers cannot be blended. Give blend= a list with None for {view}.")
        if blend and output.components < 4 and "src_alpha" in blend.src + blend.dst:
            raise BindingError(f"{writes} without an alpha, which its blend needs. Output four components.")
    unwritten = owner._colors.keys() - {output.location for output in program.outputs}
    if unwritten and isinstance(owner, FullscreenPass):
        location = min(unwritten)
        raise BindingError(
            f"{where}: {program.label} writes nothing to {owner._colors[location]} at location {location}. "
            "Add that output, or leave the target out."
        )


def target_accesses(owner: TargetPass, batches: Sequence[Batch]) -> Iterator[Access]:
    for location, view in owner._colors.items():
        covers = isinstance(owner, FullscreenPass) and _covers(owner, batches[0], location)
        yield Access(view, Role.COLOR, writes=True, location=location, covers=covers)
    if owner._depth:
        states = [batch.state for batch in batches if batch.state]
        depth = owner._depth.clear is not None or any(state.depth_write for state in states)
        stencil = any(state.stencil and state.stencil._writes for state in states)
        yield Access(owner._depth, Role.DEPTH, writes=depth or stencil, stencil_only=stencil and not depth)


def _covers(owner: FullscreenPass, batch: Batch, location: int) -> bool:
    view, program, state = owner._colors[location], batch.program, batch.state
    image = owner._graph._images[view.name]
    return (
        state is not None
        and program.builtin_triangle
        and not (program.discards or program.takes or owner.viewport or owner.scissor)
        and not (state.stencil or state.depth_test or state.blend_at(location))
        and (state.cull, state.topology, state.polygon) == ("none", "triangles", "fill")
        and state.channels_written(program.components_at(location)).startswith("rgba"[: image.format.channels])
        and (image.layers == 1 or view.layer is not None)
    )
