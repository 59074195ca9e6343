"""A pass's targets: how its draws access them, and whether its shaders fit them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from rendergraph.binding.bound import Batch
from rendergraph.binding.lookups import Lookups
from rendergraph.core.accesses import Access, Role
from rendergraph.core.checks import items
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.errors import BindingError, GraphError, suggestion
from rendergraph.core.stages import PrimitiveKind
from rendergraph.core.state import PipelineState, writes_stencil
from rendergraph.core.views import View
from rendergraph.graph.kinds import FullscreenDeclaration, TargetDeclaration
from rendergraph.spirv import Program
from rendergraph.spirv.interface import SECOND_SOURCE

_without_depth = lru_cache(256)(PipelineState.without_depth)


def image_named(view: View, graph: Lookups, where: str) -> ImageDeclaration:
    if view.name not in graph.images:
        fix = f'Declare it with graph.image("{view.name}").'
        raise GraphError(f'{where}: the graph has no image "{view.name}". {suggestion(view.name, graph.images)} {fix}')
    if view.rect:
        fix = "Give a draw a viewport= or a scissor=, and a dispatch its threads= as numbers."
        raise GraphError(f"{where}: {view}: rect= is for reading back, write() and copies. {fix}")
    return graph.images[view.name]


def check_targets(targets: TargetDeclaration, graph: Lookups, where: str) -> None:
    for view in (*targets.colors.values(), *filter(None, [targets.depth])):
        format = image_named(view, graph, where).format
        if format.depth != (view is targets.depth):
            fix = "Give it as depth=." if format.depth else 'Declare it as "depth" or "depth_stencil".'
            raise GraphError(f'{where}: {view} is "{format.name}", the wrong kind of target. {fix}')


def state_for(
    targets: TargetDeclaration, graph: Lookups, program: Program, state: PipelineState, where: str
) -> PipelineState:
    """The pipeline's state as it applies to this pass's targets."""
    images = graph.images
    if state.stencil and not (targets.depth and images[targets.depth.name].format.stencil):
        raise GraphError(
            f'{where}: the pipeline uses the stencil, so the pass needs a "depth_stencil" image as depth=.'
        )
    if isinstance(state.blend, tuple) and len(state.blend) != max(targets.colors, default=-1) + 1:
        raise GraphError(f"{where}: blend= lists {len(state.blend)} entries. Give one for each colour location.")
    if program.meshes and isinstance(targets, FullscreenDeclaration):
        raise GraphError(f"{where}: {program.label} has a mesh stage. Draw it in a render_pass, with groups=.")
    if program.takes:
        _check_primitive(program.takes, state, f"{where}: the {program.stages[1].stage} shader")
    if state.alpha_to_coverage and not any(
        (o.location, o.scalar, o.components) == (0, "float", 4) for o in program.outputs
    ):
        raise BindingError(f"{where}: alpha_to_coverage needs an alpha. Make {program.label} output a float4 first.")
    if state.second_source_factors:
        _check_second_source(targets, program, state, where)
    if state.color_write:
        _check_outputs(targets, graph, program, state, where)
    if state.space != graph.space:
        state = replace(state, space=graph.space)
    return state if targets.depth else _without_depth(state)


def _check_primitive(takes: PrimitiveKind, state: PipelineState, shader: str) -> None:
    if takes.name != state.primitive.name:
        raise GraphError(f'{shader} takes {takes.name}, not "{state.topology}".')
    if takes.vertices not in (0, state.primitive.vertices):
        raise GraphError(
            f"{shader} takes {takes.name} of {takes.vertices} vertices, and the pipeline makes them of "
            f"{state.primitive.vertices}. Change one."
        )


def _check_second_source(targets: TargetDeclaration, program: Program, state: PipelineState, where: str) -> None:
    if list(targets.colors) != [0]:
        raise GraphError(f"{where}: a blend with src1 factors needs exactly one colour target. Split the pass.")
    others = [output for output in program.outputs if output.location]
    if [(output.location, output.scalar) for output in others] not in ([(1, "float")], [(SECOND_SOURCE, "float")]):
        raise BindingError(
            f"{where}: the blend has src1 factors, and {program.label} has no second source, or more outputs. "
            "Give it two float outputs: the second is SV_Target1, or layout(location = 0, index = 1)."
        )
    needed = 4 if any("alpha" in factor for factor in state.second_source_factors) else program.components_at(0)
    if others[0].components < needed:
        raise BindingError(
            f"{where}: {program.label} has a second source of {others[0].components} components, and its blend "
            f"needs {needed}. Output that many."
        )


def _check_outputs(
    targets: TargetDeclaration, graph: Lookups, program: Program, state: PipelineState, where: str
) -> None:
    for output in program.outputs:
        if output.location == SECOND_SOURCE or (output.location and state.second_source_factors):
            continue
        view = targets.colors.get(output.location)
        writes = f'{where}: {program.label} writes {output.scalar} "{output.name}" to location {output.location}'
        if view is None:
            if targets.colors and not targets.color.explicit:
                raise BindingError(f"{writes}, which has no target. Add one, or pick with color={{location: image}}.")
            continue
        format, blend = graph.images[view.name].format, state.blend_at(output.location)
        if format.scalar != output.scalar:
            raise BindingError(f'{writes}, but {view} is "{format.name}", which holds {format.scalar}. Change one.')
        if blend and format.scalar != "float":
            raise GraphError(f"{writes}, and integers cannot be blended. Give blend= a list with None for {view}.")
        if blend and output.components < 4 and "src_alpha" in blend.src + blend.dst:
            raise BindingError(f"{writes} without an alpha, which its blend needs. Output four components.")
    unwritten = targets.colors.keys() - {output.location for output in program.outputs}
    if unwritten and isinstance(targets, FullscreenDeclaration):
        location = min(unwritten)
        raise BindingError(
            f"{where}: {program.label} writes nothing to {targets.colors[location]} at location {location}. "
            "Add that output, or leave the target out."
        )


def target_accesses(targets: TargetDeclaration, graph: Lookups, batches: Sequence[Batch]) -> Iterator[Access]:
    for location, view in targets.colors.items():
        covers = isinstance(targets, FullscreenDeclaration) and _covers(targets, graph, batches[0], location)
        channels = max((batch.program.components_at(location) for batch in batches), default=0)
        yield Access(view, Role.COLOR, writes=True, location=location, covers=covers, channels=channels)
    if targets.depth:
        states = [batch.state for batch in batches if batch.state]
        cleared = () if targets.depth.clear is None else items(targets.depth.clear)
        depth = (bool(cleared) and cleared[0] is not None) or any(state.depth_write for state in states)
        stencil = bool(cleared) or any(state.stencil and writes_stencil(state.stencil) for state in states)
        yield Access(targets.depth, Role.DEPTH, writes=depth or stencil, stencil_only=stencil and not depth)


def _covers(targets: FullscreenDeclaration, graph: Lookups, batch: Batch, location: int) -> bool:
    view, program, state = targets.colors[location], batch.program, batch.state
    image = graph.images[view.name]
    return (
        state is not None
        and program.builtin_triangle
        and not (program.discards or program.takes or targets.viewport or targets.scissor)
        and not (state.stencil or state.depth_test or state.alpha_to_coverage or state.blend_at(location))
        and (state.cull, state.topology, state.polygon) == ("none", "triangles", "fill")
        and state.channels_written(program.components_at(location)).startswith("rgba"[: image.format.channels])
        and ((image.slices or image.layers) == 1 or view.layer is not None)
    )
