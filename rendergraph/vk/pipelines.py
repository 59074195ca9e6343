"""Graphics and compute pipelines, kept in memory by what they are made of, and on disk by the driver's cache."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from rendergraph.core.errors import DeviceError
from rendergraph.core.stages import STAGES
from rendergraph.core.state import PipelineState, Stencil
from rendergraph.core.structures import RayGroups
from rendergraph.spirv import Code, Program, cache
from rendergraph.spirv.attributes import with_second_source
from rendergraph.spirv.fixed_indices import with_fixed_indices
from rendergraph.spirv.link import specialise
from rendergraph.spirv.nonuniform import NON_UNIFORM_CAPABILITIES, STORED_CAPABILITIES, with_marked_indices
from rendergraph.spirv.opengl_space import front_face, has_flat_inputs, in_opengl_space
from rendergraph.spirv.split_dispatch import as_a_part
from rendergraph.vk import enums, lavapipe, swiftshader
from rendergraph.vk.api import Raw, struct, vk
from rendergraph.vk.descriptors import ProgramLayout
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.limits import Demand, check_limits
from rendergraph.vk.mesh_limits import within_mesh_limits
from rendergraph.vk.ray_pipelines import ray_pipeline_maker
from rendergraph.vk.requirements import check_program, supported

_RAYS = 1000165000  # their bind point, which the `vulkan` package has wrong
_LARGEST_CACHE = 64 << 20  # a driver's cache only grows; past this it starts afresh


class Formats(NamedTuple):
    colors: tuple[int, ...]
    depth: int
    stencil: int
    samples: int
    view_mask: int = 0

    def fields(self) -> dict[str, Any]:
        return {
            "viewMask": self.view_mask,
            "colorAttachmentCount": len(self.colors),
            "pColorAttachmentFormats": list(self.colors),
            "depthAttachmentFormat": self.depth,
            "stencilAttachmentFormat": self.stencil,
        }


class VertexInput(NamedTuple):
    location: int
    format: int
    stride: int
    per_instance: bool = False


class PipelineKey(NamedTuple):
    program: Program
    storage_formats: tuple[tuple[int, int], ...]  # SPIR-V's format for each storage image's binding
    state: PipelineState | None = None
    formats: Formats | None = None
    inputs: tuple[VertexInput, ...] = ()
    split: bool = False  # it runs parts of a dispatch
    rays: RayGroups | None = None


class DevicePipeline:
    def __init__(self, handle: Handle, layout: ProgramLayout, bind_point: int) -> None:
        self._handle, self.raw, self.layout, self.bind_point = handle, handle.raw, layout, bind_point


class Pipelines:
    """A pipeline stays for as long as something that was recorded uses it."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._layouts: WeakValueDictionary[Program, ProgramLayout] = WeakValueDictionary()
        self._made: WeakValueDictionary[PipelineKey, DevicePipeline] = WeakValueDictionary()
        device = gpu.adapter.properties
        self._file = f"pipelines-{device.vendorID:x}-{device.deviceID:x}-{bytes(device.pipelineCacheUUID).hex()}"
        self._stored = cache.load(self._file) or b""
        start = {"initialDataSize": len(self._stored), "pInitialData": vk.ffi.from_buffer(self._stored)}
        self._cache = gpu.create("PipelineCache", "the pipeline cache", **start)
        self._grown = False

    def get(self, key: PipelineKey, where: str) -> DevicePipeline:
        if (pipeline := self._made.get(key)) is None:
            points = bool(key.state and key.state.topology == "points")
            codes = specialise(key.program, dict(key.storage_formats), points)
            if key.state and key.state.space == "opengl":
                codes = in_opengl_space(key.program, codes, where)
            if key.split:
                codes = as_a_part(key.program, codes)
            codes = _with_safe_indices(self._gpu, key.program, codes)
            if key.state and key.state.second_source_factors:
                codes = (*codes[:-1], with_second_source(codes[-1]))
            check_program(self._gpu, key.program, codes, len(key.formats.colors) if key.formats else 0, where)
            if key.program.meshes:
                codes = within_mesh_limits(self._gpu, key.program, codes, where)
            layout = self._layouts.get(key.program) or ProgramLayout(self._gpu, key.program)
            self._layouts[key.program] = layout
            handle = self._create(key, codes, layout, where)
            pipeline = self._made[key] = DevicePipeline(handle, layout, _RAYS if key.rays else int(key.state is None))
            self._grown = True
        return pipeline

    def save(self) -> None:
        """Of two processes that save at once, one wins whole."""
        size, arguments = vk.ffi.new("size_t*"), (self._gpu.raw, self._cache.raw)
        if self._grown and not vk.vkGetPipelineCacheData(*arguments, size, vk.NULL) and size[0] != len(self._stored):
            data = bytearray(size[0])
            if not vk.vkGetPipelineCacheData(*arguments, size, vk.ffi.from_buffer(data)):
                self._stored = bytes(data[: size[0]]) if size[0] <= _LARGEST_CACHE else b""
                cache.store(self._file, self._stored)
        self._grown = False

    def _create(self, key: PipelineKey, codes: Sequence[Code], layout: ProgramLayout, where: str) -> Handle:
        gpu, label = self._gpu, key.program.label
        modules = [
            gpu.create("ShaderModule", label, codeSize=len(c.spirv), pCode=vk.ffi.from_buffer("uint32_t[]", c.spirv))
            for c in codes
        ]
        stages = [
            struct("PipelineShaderStageCreateInfo", stage=STAGES[code.stage].bit, module=module.raw, pName=code.entry)
            for code, module in zip(codes, modules, strict=True)
        ]
        if key.rays:
            make = ray_pipeline_maker(gpu, codes, stages, key.rays, layout.raw, self._cache.raw, where)
            return gpu.make("Pipeline", label, make, f"build the pipeline of {where}")
        if key.state is None:
            create = vk.vkCreateComputePipelines
            info = struct("ComputePipelineCreateInfo", stage=stages[0][0], layout=layout.raw)
        else:
            create = vk.vkCreateGraphicsPipelines
            fixed = _fixed_function(gpu, key, where)
            if key.program.meshes:
                del fixed["pVertexInputState"], fixed["pInputAssemblyState"], fixed["pTessellationState"]
            info = struct(
                "GraphicsPipelineCreateInfo", stageCount=len(stages), pStages=stages, layout=layout.raw, **fixed
            )
        build = partial(create, gpu.raw, self._cache.raw, 1, info, vk.NULL)
        return gpu.make("Pipeline", label, build, f"build the pipeline of {where}")


def _with_safe_indices(gpu: Gpu, program: Program, codes: Sequence[Code]) -> tuple[Code, ...]:
    """Each computed index into an array of resources is marked as varying where that works, and else made constant."""
    varying = set() if lavapipe.confuses_indexed_textures(gpu) else supported(gpu, NON_UNIFORM_CAPABILITIES)
    if is_faulty := swiftshader.mishandles_computed_indices(gpu):
        varying -= STORED_CAPABILITIES
    return with_marked_indices(program, with_fixed_indices(program, codes, varying, sizes=is_faulty), varying)


def _state(kind: str, **fields: object) -> Raw:
    return struct(f"Pipeline{kind}StateCreateInfo", **fields)


def _fixed_function(gpu: Gpu, key: PipelineKey, where: str) -> dict[str, Raw]:
    state, formats, inputs = key.state, key.formats, key.inputs
    assert state and formats
    blends = [_blend(key.program, state, location) for location in range(len(formats.colors))]
    _check_state(gpu, state, where)
    if len(set(blends)) > 1:
        gpu.require("independentBlend", where)
    _check_vertices(gpu, state, inputs, where)
    constant, slope = state.depth_bias or (0, 0)
    stencil = state.stencil or Stencil()
    dynamic = [vk.DYNAMIC_STATE_VIEWPORT, vk.DYNAMIC_STATE_SCISSOR, vk.DYNAMIC_STATE_STENCIL_REFERENCE]
    return {
        "pNext": struct("PipelineRenderingCreateInfo", **formats.fields()),
        "pVertexInputState": _state(
            "VertexInput",
            vertexBindingDescriptionCount=len(inputs),
            pVertexBindingDescriptions=[(at, each.stride, each.per_instance) for at, each in enumerate(inputs)],
            vertexAttributeDescriptionCount=len(inputs),
            pVertexAttributeDescriptions=[(each.location, at, each.format, 0) for at, each in enumerate(inputs)],
        ),
        "pInputAssemblyState": _state(
            "InputAssembly", topology=enums.topology(state.topology), primitiveRestartEnable=state.primitive_restart
        ),
        "pTessellationState": _state("Tessellation", patchControlPoints=state.primitive.vertices),
        "pViewportState": _state("Viewport", viewportCount=1, scissorCount=1),
        "pRasterizationState": _state(
            "Rasterization",
            pNext=_provoking_vertex(gpu, key.program, state, where),
            polygonMode=enums.polygon_mode(state.polygon),
            cullMode=enums.cull_mode(state.cull),
            frontFace=enums.front_face(front_face(key.program, state)),
            depthBiasEnable=state.depth_bias is not None,
            depthBiasConstantFactor=constant,
            depthBiasSlopeFactor=slope,
            depthClampEnable=state.depth_clamp,
            lineWidth=state.line_width,
        ),
        "pMultisampleState": _state(
            "Multisample", rasterizationSamples=formats.samples, alphaToCoverageEnable=state.alpha_to_coverage
        ),
        "pDepthStencilState": _state(
            "DepthStencil",
            depthTestEnable=state.depth_test is not None,
            depthWriteEnable=state.depth_write,
            depthCompareOp=enums.compare_op(state.depth_test or "always"),
            stencilTestEnable=state.stencil is not None,
            front=_stencil_face(stencil),
            back=_stencil_face(stencil.back or stencil),
        ),
        "pColorBlendState": _state("ColorBlend", attachmentCount=len(blends), pAttachments=blends),
        "pDynamicState": _state("Dynamic", dynamicStateCount=len(dynamic), pDynamicStates=dynamic),
    }


def _check_state(gpu: Gpu, state: PipelineState, where: str) -> None:
    for is_used, option, feature in (
        (state.polygon == "line", 'polygon="line"', "fillModeNonSolid"),
        (state.line_width != 1, "line_width", "wideLines"),
        (state.depth_clamp, "depth_clamp", "depthClamp"),
        (state.second_source_factors, "a blend with src1 factors", "dualSrcBlend"),
    ):
        if is_used:
            gpu.require(feature, f"{where}: {option}")
    check_limits(gpu, [Demand("line_width", state.line_width, "lineWidthRange", "Draw quads instead.", 1)], where)


def _check_vertices(gpu: Gpu, state: PipelineState, inputs: Sequence[VertexInput], where: str) -> None:
    stride = max((each.stride for each in inputs), default=0)
    demands = [
        Demand("the number of vertex inputs", len(inputs), "maxVertexInputBindings", "Pack some, or index a buffer."),
        Demand("the size of a vertex in bytes", stride, "maxVertexInputBindingStride", "Index the buffer instead."),
    ]
    if state.topology == "patches":
        demands.append(
            Demand("patch_size", state.primitive.vertices, "maxTessellationPatchSize", "Use smaller patches.")
        )
    check_limits(gpu, demands, where)
    for each in inputs:
        if not gpu.adapter.reads_vertices(each.format, each.stride):
            name = vk.ffi.string(vk.ffi.cast("VkFormat", each.format))
            raise DeviceError(f"{where}: {gpu.adapter.info.name} cannot read vertices as {name}, which Vulkan demands.")


def _provoking_vertex(gpu: Gpu, program: Program, state: PipelineState, where: str) -> Raw:
    """OpenGL takes flat varyings from the last vertex. Some devices need all the pipelines of a pass to agree."""
    if state.space == "opengl":
        if "provokingVertexLast" in gpu.adapter.features:
            last = vk.PROVOKING_VERTEX_MODE_LAST_VERTEX_EXT
            return struct("PipelineRasterizationProvokingVertexStateCreateInfoEXT", provokingVertexMode=last)
        if state.topology != "points" and has_flat_inputs(program):
            gpu.require("provokingVertexLast", f'{where}: a flat varying with space="opengl"')
    return vk.NULL


def _stencil_face(face: Stencil) -> tuple[int, ...]:
    operations = [enums.stencil_op(each) for each in (face.on_fail, face.on_pass, face.on_depth_fail)]
    return *operations, enums.compare_op(face.test), face.read_mask, face.write_mask * any(operations), 0


def _blend(program: Program, state: PipelineState, location: int) -> tuple[int, ...]:
    mask = sum(1 << "rgba".index(channel) for channel in state.channels_written(program.components_at(location)))
    blend, factor, op = state.blend_at(location), enums.blend_factor, enums.blend_op
    if not (blend and mask):
        return 0, 0, 0, 0, 0, 0, 0, mask
    alpha = factor(blend.src_alpha or blend.src), factor(blend.dst_alpha or blend.dst), op(blend.op_alpha or blend.op)
    return 1, factor(blend.src), factor(blend.dst), op(blend.op), *alpha, mask
