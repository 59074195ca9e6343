"""The shader stages, and the topologies that feed them. Each is one row of a table."""

from dataclasses import KW_ONLY
from typing import Literal, NamedTuple

from rendergraph.core.records import record
from rendergraph.core.synchronisation import PipelineStage

Stage = Literal[
    "vertex",
    "tess_control",
    "tess_evaluation",
    "geometry",
    "task",
    "mesh",
    "fragment",
    "compute",
    "ray_generation",
    "miss",
    "closest_hit",
    "any_hit",
    "intersection",
    "callable",
]
Topology = Literal["points", "lines", "line_strip", "triangles", "triangle_strip", "patches"]


class PrimitiveKind(NamedTuple):
    """What a topology makes of vertices, or what a stage takes."""

    name: str
    vertices: int  # 0 where any number will do


POINTS, LINES, TRIANGLES = PrimitiveKind("points", 1), PrimitiveKind("lines", 2), PrimitiveKind("triangles", 3)


class TopologyInfo(NamedTuple):
    vulkan: str  # its VkPrimitiveTopology
    primitive: PrimitiveKind
    is_strip: bool = False


TOPOLOGIES: dict[Topology, TopologyInfo] = {
    "points": TopologyInfo("POINT_LIST", POINTS),
    "lines": TopologyInfo("LINE_LIST", LINES),
    "line_strip": TopologyInfo("LINE_STRIP", LINES, is_strip=True),
    "triangles": TopologyInfo("TRIANGLE_LIST", TRIANGLES),
    "triangle_strip": TopologyInfo("TRIANGLE_STRIP", TRIANGLES, is_strip=True),
    "patches": TopologyInfo("PATCH_LIST", PrimitiveKind("patches", 0)),
}


@record
class StageInfo:
    name: Stage
    _: KW_ONLY
    pipeline: Literal["graphics", "compute", "ray"]  # the kind of pipeline that it is part of
    model: int  # SPIR-V's ExecutionModel
    bit: int  # VkShaderStageFlagBits
    runs_in: PipelineStage
    suffixes: tuple[str, ...]  # of its GLSL files
    entry: str  # its default entry point in HLSL and Slang
    glslc: str  # what each compiler calls it
    slang: str
    # The Vulkan version to compile for. Baked files depend on it, and past 1.1 shaderc 2023 fails on HLSL's buffers.
    target: str = "1.1"
    feature: tuple[str, ...] = ()  # its name in `Device.features`, and then the Vulkan features that it needs
    stores: str | None = None  # the Vulkan feature that lets it write to buffers and images
    topology: Topology | None = None  # if set, the stage and this topology go only together
    meshes: bool = False  # it takes the place of the vertex stage and of those that follow that
    arrayed_inputs: bool = False  # it sees several vertices, so each input is an array of them
    arrayed_outputs: bool = False
    positions: bool = False  # it can be the last stage before the rasteriser
    point_size: int | None = None  # the SPIR-V capability that it needs to set the size of points
    input_limit: str | None = None  # the device's limits on the components of one vertex
    output_limit: str | None = None


def _ray_stage(name: Stage, *, model: int, bit: int, short: str, slang: str) -> StageInfo:
    return StageInfo(
        name, pipeline="ray", model=model, bit=bit, runs_in=PipelineStage.RAY_TRACING,
        suffixes=(f".{short}",), entry=f"{short}_main", glslc=short, slang=slang, target="1.2",
        feature=("ray_pipelines", "rayTracingPipeline", "accelerationStructure", "bufferDeviceAddress"),
    )  # fmt: skip


_VERTEX_STORES = "vertexPipelineStoresAndAtomics"

# In the order in which they run.
_ROWS = (
    StageInfo(
        "vertex", pipeline="graphics", model=0, bit=0x1, runs_in=PipelineStage.VERTEX,
        suffixes=(".vert", ".vs"), entry="vs_main", glslc="vertex", slang="vertex",
        stores=_VERTEX_STORES, positions=True, output_limit="maxVertexOutputComponents",
    ),
    StageInfo(
        "tess_control", pipeline="graphics", model=1, bit=0x2, runs_in=PipelineStage.TESS_CONTROL,
        suffixes=(".tesc", ".tcs"), entry="hs_main", glslc="tesscontrol", slang="hull",
        feature=("tessellation", "tessellationShader"), stores=_VERTEX_STORES, topology="patches",
        arrayed_inputs=True, arrayed_outputs=True,
        input_limit="maxTessellationControlPerVertexInputComponents",
        output_limit="maxTessellationControlPerVertexOutputComponents",
    ),
    StageInfo(
        "tess_evaluation", pipeline="graphics", model=2, bit=0x4, runs_in=PipelineStage.TESS_EVALUATION,
        suffixes=(".tese", ".tes"), entry="ds_main", glslc="tesseval", slang="domain",
        feature=("tessellation", "tessellationShader"), stores=_VERTEX_STORES, topology="patches",
        arrayed_inputs=True, positions=True, point_size=23,
        input_limit="maxTessellationEvaluationInputComponents",
        output_limit="maxTessellationEvaluationOutputComponents",
    ),
    StageInfo(
        "geometry", pipeline="graphics", model=3, bit=0x8, runs_in=PipelineStage.GEOMETRY,
        suffixes=(".geom", ".gs"), entry="gs_main", glslc="geometry", slang="geometry",
        feature=("geometry", "geometryShader"), stores=_VERTEX_STORES,
        arrayed_inputs=True, positions=True, point_size=24,
        input_limit="maxGeometryInputComponents", output_limit="maxGeometryOutputComponents",
    ),
    StageInfo(
        "task", pipeline="graphics", model=5364, bit=0x40, runs_in=PipelineStage.TASK,
        suffixes=(".task",), entry="as_main", glslc="task", slang="amplification", target="1.2",
        feature=("mesh_shaders", "meshShader", "taskShader"), meshes=True,
    ),
    StageInfo(
        "mesh", pipeline="graphics", model=5365, bit=0x80, runs_in=PipelineStage.MESH,
        suffixes=(".mesh",), entry="ms_main", glslc="mesh", slang="mesh", target="1.2",
        feature=("mesh_shaders", "meshShader", "taskShader"), meshes=True, arrayed_outputs=True, positions=True,
    ),
    StageInfo(
        "fragment", pipeline="graphics", model=4, bit=0x10, runs_in=PipelineStage.FRAGMENT,
        suffixes=(".frag", ".fs"), entry="ps_main", glslc="fragment", slang="fragment",
        stores="fragmentStoresAndAtomics", input_limit="maxFragmentInputComponents",
    ),
    StageInfo(
        "compute", pipeline="compute", model=5, bit=0x20, runs_in=PipelineStage.COMPUTE,
        suffixes=(".comp", ".cs"), entry="cs_main", glslc="compute", slang="compute",
    ),
    _ray_stage("ray_generation", model=5313, bit=0x100, short="rgen", slang="raygeneration"),
    _ray_stage("miss", model=5317, bit=0x800, short="rmiss", slang="miss"),
    _ray_stage("closest_hit", model=5316, bit=0x400, short="rchit", slang="closesthit"),
    _ray_stage("any_hit", model=5315, bit=0x200, short="rahit", slang="anyhit"),
    _ray_stage("intersection", model=5314, bit=0x1000, short="rint", slang="intersection"),
    _ray_stage("callable", model=5318, bit=0x2000, short="rcall", slang="callable"),
)  # fmt: skip

STAGES = {row.name: row for row in _ROWS}
STAGE_OF_MODEL = {row.model: row.name for row in _ROWS}
STAGE_OF_SUFFIX = {suffix: row.name for row in _ROWS for suffix in row.suffixes}
MESH_STAGES = tuple(row.name for row in _ROWS if row.meshes)


def stages_drawing(topology: Topology) -> tuple[Stage, ...]:
    """The stages that a graphics pipeline can have if it draws vertices in this topology."""
    rows = (row for row in _ROWS if row.pipeline == "graphics" and not row.meshes)
    return tuple(row.name for row in rows if row.topology in (None, topology))
