"""A draw of nothing with a dispatch's descriptors, for a driver that prepares images only when a draw names them."""

from array import array
from functools import partial

from rendergraph.vk.api import Raw, struct, vk
from rendergraph.vk.descriptors import ProgramLayout
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.pipelines import DevicePipeline
from rendergraph.vk.rendering import Call

_NAME = "an idle draw"
_EMPTY_VERTEX_SHADER = (
    *(0x07230203, 0x10000, 0, 5, 0),  # SPIR-V 1.0, with ids below 5
    *(2 << 16 | 17, 1, 3 << 16 | 14, 0, 1),  # OpCapability Shader, OpMemoryModel
    *(5 << 16 | 15, 0, 1, int.from_bytes(b"main", "little"), 0),  # OpEntryPoint Vertex %1
    *(2 << 16 | 19, 2, 3 << 16 | 33, 3, 2),  # OpTypeVoid, OpTypeFunction
    *(5 << 16 | 54, 2, 1, 0, 3, 2 << 16 | 248, 4, 1 << 16 | 253, 1 << 16 | 56),  # %1 only returns
)


def idle_pipeline(gpu: Gpu, layout: ProgramLayout) -> DevicePipeline:
    code = array("I", _EMPTY_VERTEX_SHADER).tobytes()
    module = gpu.create("ShaderModule", _NAME, codeSize=len(code), pCode=vk.ffi.from_buffer("uint32_t[]", code))
    stage = struct("PipelineShaderStageCreateInfo", stage=vk.SHADER_STAGE_VERTEX_BIT, module=module.raw, pName="main")
    info = struct(
        "GraphicsPipelineCreateInfo",
        pNext=struct("PipelineRenderingCreateInfo"),
        stageCount=1,
        pStages=[stage],
        pVertexInputState=struct("PipelineVertexInputStateCreateInfo"),
        pInputAssemblyState=struct(
            "PipelineInputAssemblyStateCreateInfo", topology=vk.PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pRasterizationState=struct("PipelineRasterizationStateCreateInfo", rasterizerDiscardEnable=True, lineWidth=1),
        layout=layout.raw,
    )
    build = partial(vk.vkCreateGraphicsPipelines, gpu.raw, vk.NULL, 1, info, vk.NULL)
    return DevicePipeline(gpu.make("Pipeline", _NAME, build, f"build {_NAME}"), layout, vk.PIPELINE_BIND_POINT_GRAPHICS)


def idle_draw(pipeline: DevicePipeline, descriptors: list[Raw], offsets: list[int]) -> list[Call]:
    call, nowhere = partial(Call, pipeline, descriptors, offsets), ((0, 0), (1, 1))
    return [
        call("vkCmdBeginRendering", (struct("RenderingInfo", renderArea=nowhere, layerCount=1),)),
        call("vkCmdDraw", (3, 1, 0, 0)),
        call("vkCmdEndRendering", ()),
    ]
