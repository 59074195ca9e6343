"""A device's limits on task and mesh stages, and on the draws that run them."""

from collections.abc import Iterator, Sequence
from math import prod

from rendergraph.core.rounding import ceil_div, round_up
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv import Code, Program
from rendergraph.spirv.footprint import footprint_of
from rendergraph.spirv.mesh_footprint import MeshFootprint, mesh_footprint_of
from rendergraph.spirv.mesh_stages import with_bounded_tasks
from rendergraph.vk.api import Raw, struct, vk
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.limits import Demand, check_limits

_LESS_MEMORY = "Keep less there, or put it in a buffer."


def _limits(gpu: Gpu) -> Raw:
    limits = struct("PhysicalDeviceMeshShaderPropertiesEXT")
    vk.vkGetPhysicalDeviceProperties2(gpu.adapter.raw, struct("PhysicalDeviceProperties2", pNext=limits))
    return limits


def within_mesh_limits(gpu: Gpu, program: Program, codes: Sequence[Code], where: str) -> tuple[Code, ...]:
    """Refuses what is known to exceed a limit, and returns the stages with a guard on what only running shows."""
    limits, where = _limits(gpu), f"{where}: {program.label}"
    stages = {code.stage: code for code in codes if STAGES[code.stage].meshes}
    used = {stage: mesh_footprint_of(code, program.label) for stage, code in stages.items()}
    payload = max(each.payload_bytes for each in used.values())
    for stage, each in used.items():
        check_limits(gpu, _group_demands(stage, each, payload), where, limits)
    check_limits(gpu, _output_demands(stages["mesh"], program.label, payload, limits), where, limits)
    most = list(limits.maxMeshWorkGroupCount), limits.maxMeshWorkGroupTotalCount
    return tuple(with_bounded_tasks(code, *most) if code.stage == "task" else code for code in codes)


def check_mesh_draw(
    gpu: Gpu, program: Program, groups: Sequence[int], layers: int, multiview: bool, where: str
) -> None:
    """`groups` is empty where a buffer holds them."""
    demands = list(_count_demands(program.stages[0].stage, groups))
    if any(mesh_footprint_of(code, program.label).sets_layer for code in program.stages if code.stage == "mesh"):
        demands.append(Demand("the number of layers", layers, "maxMeshOutputLayers", "Draw to View(layer=)."))
    if multiview:
        gpu.require("multiviewMeshShader", f"{where}: a mesh stage with multiview=True")
        demands.append(Demand("the number of views", layers, "maxMeshMultiviewViewCount", "Draw each in a pass."))
    check_limits(gpu, demands, where, _limits(gpu))


def _count_demands(stage: Stage, groups: Sequence[int]) -> Iterator[Demand]:
    what, limit = f"the number of {stage} groups", f"max{stage.title()}WorkGroup"
    for axis, count in enumerate(groups):
        yield Demand(f"{what} along {'xyz'[axis]}", count, limit + "Count", "Spread them over several axes.", axis)
    yield Demand(what, prod(groups), limit + "TotalCount", "Split them among several draws.")


def _group_demands(stage: Stage, used: MeshFootprint, payload: int) -> Iterator[Demand]:
    its, limit, smaller = f"the {stage} stage's", f"max{stage.title()}", "Use smaller groups, and loop."
    yield Demand(f"the number of {its} threads", prod(used.group_size), limit + "WorkGroupInvocations", smaller)
    for axis, side in enumerate(used.group_size):
        yield Demand(f"{its} group size along {'xyz'[axis]}", side, limit + "WorkGroupSize", smaller, axis)
    yield Demand("the payload in bytes", payload, "maxTaskPayloadSize", _LESS_MEMORY)
    yield Demand(f"{its} shared memory in bytes", used.shared_bytes, limit + "SharedMemorySize", _LESS_MEMORY)
    both = used.shared_bytes + payload
    yield Demand(f"{its} payload and shared memory in bytes", both, limit + "PayloadAndSharedMemorySize", _LESS_MEMORY)
    for groups in used.emitted:
        yield from _count_demands("mesh", groups)


def _output_demands(code: Code, label: str, payload: int, limits: Raw) -> Iterator[Demand]:
    used, smaller = mesh_footprint_of(code, label), "Make smaller meshlets, or pass fewer values on."
    yield Demand("the number of the mesh stage's vertices", used.vertices, "maxMeshOutputVertices", smaller)
    yield Demand("the number of the mesh stage's primitives", used.primitives, "maxMeshOutputPrimitives", smaller)
    of_a_vertex = used.vertex_locations + ceil_div(footprint_of(code, label).outputs.built_in, 4)
    of_a_primitive = used.primitive_locations + used.primitive_built_ins
    what = "the number of the mesh stage's output components"
    yield Demand(what, 4 * (of_a_vertex + of_a_primitive), "maxMeshOutputComponents", smaller)
    vertices = round_up(used.vertices, limits.meshOutputPerVertexGranularity)
    primitives = round_up(used.primitives, limits.meshOutputPerPrimitiveGranularity)
    nbytes = 16 * (of_a_vertex * vertices + of_a_primitive * primitives)
    yield Demand("the mesh stage's output in bytes", nbytes, "maxMeshOutputMemorySize", smaller)
    what = "the mesh stage's payload and output in bytes"
    yield Demand(what, payload + nbytes, "maxMeshPayloadAndOutputMemorySize", smaller)
