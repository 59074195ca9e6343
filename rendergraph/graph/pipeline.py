"""Shaders with the state that they draw with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from rendergraph.core.checks import finite, flag, instance, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.core.stages import MESH_STAGES, STAGES, TOPOLOGIES, PrimitiveKind, Stage, Topology, stages_drawing
from rendergraph.core.state import (
    BLENDS,
    Blend,
    BlendName,
    Compare,
    Cull,
    Front,
    PipelineState,
    Polygon,
    Stencil,
)
from rendergraph.graph.shader import ShaderLike, source_of
from rendergraph.spirv.interface import Recipe


@dataclass(frozen=True, init=False)
class Pipeline:
    """Shaders and the state that they draw with. Immutable.

    `shader` is one file with several entries; `vertex`, `fragment` and the like give single stages.
    The tessellation stages go with `topology="patches"`, which makes a patch of every `patch_size` vertices.
    A `mesh` stage, with or without a `task` stage, takes the place of all that come before the fragment stage.
    `depth_test=None` turns the test and the write off; without a depth target both are ignored.
    `depth_bias` is a constant, or (constant, slope). `blend` may be a list, with an entry for each colour location.
    With `primitive_restart`, the index 2**32 - 1 ends a strip. `alpha_to_coverage` keeps the share of the samples that
    the first output's alpha gives. `depth_clamp` draws what is outside the near and far planes at their depth.
    """

    _recipe: Recipe = field(repr=False)
    _state: PipelineState

    def __init__(
        self,
        shader: ShaderLike | None = None,
        *,
        vertex: ShaderLike | None = None,
        fragment: ShaderLike | None = None,
        geometry: ShaderLike | None = None,
        tess_control: ShaderLike | None = None,
        tess_evaluation: ShaderLike | None = None,
        task: ShaderLike | None = None,
        mesh: ShaderLike | None = None,
        depth_test: Compare | None = "less",
        depth_write: bool = True,
        depth_bias: float | tuple[float, float] | None = None,
        stencil: Stencil | None = None,
        cull: Cull = "none",
        front: Front = "ccw",
        blend: BlendName | Blend | Sequence[BlendName | Blend | None] | None = None,
        color_write: str = "rgba",
        topology: Topology = "triangles",
        patch_size: int = 3,
        polygon: Polygon = "fill",
        line_width: float = 1,
        primitive_restart: bool = False,
        alpha_to_coverage: bool = False,
        depth_clamp: bool = False,
    ) -> None:
        if shader is None and vertex is None and mesh is None and fragment is None:
            raise refuse("Pipeline", "needs a shader, or vertex= and fragment=.")
        if not isinstance(color_write, str) or set(color_write) - set("rgba"):
            raise refuse("Pipeline: color_write", f'needs some of the letters "rgba", or "", not {color_write!r}.')
        if isinstance(depth_test, bool):
            raise refuse("Pipeline: depth_test", f'needs a comparison such as "less", or None, not {depth_test}.')
        state = PipelineState(
            None if depth_test is None else one_of(depth_test, get_args(Compare), "Pipeline: depth_test"),
            flag(depth_write, "Pipeline: depth_write") and depth_test is not None,
            None if depth_bias is None else _bias(depth_bias),
            None if stencil is None else instance(stencil, Stencil, "Pipeline: stencil"),
            one_of(cull, get_args(Cull), "Pipeline: cull"),
            one_of(front, get_args(Front), "Pipeline: front"),
            tuple(map(_blend, blend)) if isinstance(blend, list | tuple) else _blend(blend),
            color_write,
            one_of(topology, get_args(Topology), "Pipeline: topology"),
            _primitive(topology, patch_size),
            one_of(polygon, get_args(Polygon), "Pipeline: polygon"),
            finite(line_width, "Pipeline: line_width"),
            flag(primitive_restart, "Pipeline: primitive_restart"),
            flag(alpha_to_coverage, "Pipeline: alpha_to_coverage"),
            flag(depth_clamp, "Pipeline: depth_clamp"),
        )
        if state.line_width <= 0:
            raise refuse("Pipeline: line_width", f"must be more than 0, not {line_width}.")
        if state.primitive_restart and not TOPOLOGIES[topology].is_strip:
            raise refuse("Pipeline: primitive_restart", f'needs "line_strip" or "triangle_strip", not "{topology}".')
        recipe = _recipe(
            shader,
            topology,
            {
                "vertex": vertex,
                "tess_control": tess_control,
                "tess_evaluation": tess_evaluation,
                "geometry": geometry,
                "task": task,
                "mesh": mesh,
                "fragment": fragment,
            },
        )
        self.__dict__.update(_recipe=recipe, _state=state)


def _recipe(shared: ShaderLike | None, topology: Topology, given: dict[Stage, ShaderLike | None]) -> Recipe:
    stages = [(stage, source) for stage, shader in given.items() if (source := source_of(shader))]
    named, open_to = dict(stages).keys(), stages_drawing(topology)
    if not named.isdisjoint(MESH_STAGES):
        open_to = (*MESH_STAGES, "fragment")
        if others := named - open_to:
            raise refuse("Pipeline", f"a mesh stage takes the place of {min(others)}=. Leave one out.")
        if topology != "triangles":
            raise refuse("Pipeline: topology", "a mesh stage declares its own primitives. Leave it out.")
    elif topology == "triangles" and named <= {"fragment"}:
        open_to += MESH_STAGES  # the shared file decides
    for stage in named:
        if stage not in open_to:
            raise refuse(f"Pipeline: {stage}", f'needs topology="{STAGES[stage].topology}", not "{topology}".')
    return Recipe(stages=stages, shared=source_of(shared), open_to=open_to)


def _primitive(topology: Topology, patch_size: object) -> PrimitiveKind:
    primitive, size = TOPOLOGIES[topology].primitive, whole(patch_size, "Pipeline: patch_size", 1)
    if primitive.vertices and size != 3:
        raise refuse("Pipeline: patch_size", f'needs topology="patches", not "{topology}".')
    return PrimitiveKind(primitive.name, primitive.vertices or size)


def _blend(value: object) -> Blend | None:
    if value is None or isinstance(value, Blend):
        return value
    return BLENDS[str(one_of(value, BLENDS, "Pipeline: blend"))]


def _bias(value: object) -> tuple[float, float]:
    parts = [finite(part, "Pipeline: depth_bias") for part in items(value)]
    if len(parts) not in (1, 2):
        raise refuse("Pipeline: depth_bias", f"needs a constant or (constant, slope), not {value!r}.")
    return parts[0], parts[1] if len(parts) == 2 else 0.0


def recipe_of(pipeline: Pipeline) -> Recipe:
    return pipeline._recipe


def fixed_state_of(pipeline: Pipeline) -> PipelineState:
    return pipeline._state
