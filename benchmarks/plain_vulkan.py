"""Just enough Vulkan for the `floor` peer. Nothing is ever destroyed: the process is short."""

import re
import subprocess
from typing import Any, NamedTuple

import numpy as np
import vulkan as vk
from vulkan import ffi, lib

NULL = ffi.NULL
RGBA, D32 = vk.VK_FORMAT_R8G8B8A8_UNORM, vk.VK_FORMAT_D32_SFLOAT
LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
HOST = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
CACHED = HOST | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
MAX_SETS = 2048
# Every pipeline has the same three bindings: a source image, a uniform and the objects' matrices.
BINDINGS = (
    vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
)
STAGES = {"vert": vk.VK_SHADER_STAGE_VERTEX_BIT, "frag": vk.VK_SHADER_STAGE_FRAGMENT_BIT}
_alive = []


def flags(kind, names):
    return sum(getattr(vk, f"VK_{kind}_{name}_BIT") for name in names.split())


class State(NamedTuple):
    layout: int
    stage: int
    access: int


def _state(layout, stages, accesses):
    return State(getattr(vk, f"VK_IMAGE_LAYOUT_{layout}"), flags("PIPELINE_STAGE", stages), flags("ACCESS", accesses))


UNDEFINED = _state("UNDEFINED", "ALL_COMMANDS", "MEMORY_WRITE")
COLOUR = _state("COLOR_ATTACHMENT_OPTIMAL", "COLOR_ATTACHMENT_OUTPUT", "COLOR_ATTACHMENT_READ COLOR_ATTACHMENT_WRITE")
DEPTH = _state(
    "DEPTH_STENCIL_ATTACHMENT_OPTIMAL",
    "EARLY_FRAGMENT_TESTS LATE_FRAGMENT_TESTS",
    "DEPTH_STENCIL_ATTACHMENT_READ DEPTH_STENCIL_ATTACHMENT_WRITE",
)
SAMPLED = _state("SHADER_READ_ONLY_OPTIMAL", "FRAGMENT_SHADER", "SHADER_READ")
COPY_FROM = _state("TRANSFER_SRC_OPTIMAL", "TRANSFER", "TRANSFER_READ")
COPY_TO = _state("TRANSFER_DST_OPTIMAL", "TRANSFER", "TRANSFER_WRITE")


class Image(NamedTuple):
    handle: Any
    view: Any
    size: tuple
    whole: tuple


def struct(name, **fields):
    """A Vulkan struct with its sType set, kept alive for good."""
    tag = "VK_STRUCTURE_TYPE_" + re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", name).upper()
    if hasattr(vk, tag):
        fields["sType"] = getattr(vk, tag)
    _alive.append(ffi.new(f"Vk{name}*", fields))
    return _alive[-1]


def array(ctype, items):
    _alive.append(ffi.new(ctype + "[]", items))
    return _alive[-1]


def check(result):
    if result != vk.VK_SUCCESS:
        raise RuntimeError(f"Vulkan returned {result}")


class Gpu:
    def __init__(self):
        application = struct("ApplicationInfo", apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        instance = vk.vkCreateInstance(struct("InstanceCreateInfo", pApplicationInfo=application), None)
        physical = max(
            vk.vkEnumeratePhysicalDevices(instance),
            key=lambda each: (
                vk.vkGetPhysicalDeviceProperties(each).deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
            ),
        )
        self.name = vk.vkGetPhysicalDeviceProperties(physical).deviceName
        self.memory = struct("PhysicalDeviceMemoryProperties")
        lib.vkGetPhysicalDeviceMemoryProperties(physical, self.memory)
        info = struct(
            "DeviceCreateInfo",
            queueCreateInfoCount=1,
            pQueueCreateInfos=struct("DeviceQueueCreateInfo", queueCount=1, pQueuePriorities=array("float", [1])),
            pEnabledFeatures=struct("PhysicalDeviceFeatures", multiDrawIndirect=1, drawIndirectFirstInstance=1),
            pNext=struct(
                "PhysicalDeviceVulkan13Features",
                sType=vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                dynamicRendering=1,
                synchronization2=1,
            ),
        )
        self.device = vk.vkCreateDevice(physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        self.pool, self.sampler = self.make("CommandPool"), self.make("Sampler")
        bindings = [(i, kind, 1, sum(STAGES.values())) for i, kind in enumerate(BINDINGS)]
        set_layout = self.make(
            "DescriptorSetLayout", bindingCount=3, pBindings=array("VkDescriptorSetLayoutBinding", bindings)
        )
        self.set_layouts = array("VkDescriptorSetLayout", [set_layout])
        self.layout = self.make("PipelineLayout", setLayoutCount=1, pSetLayouts=self.set_layouts)
        counts = array("VkDescriptorPoolSize", [(kind, MAX_SETS) for kind in BINDINGS])
        self.sets = self.make("DescriptorPool", maxSets=MAX_SETS, poolSizeCount=3, pPoolSizes=counts)
        spare, _ = self.buffer(256)  # Mesa 22's lavapipe crashes on a descriptor left unwritten
        self.unused = (self.image((1, 1)), spare, spare)

    def make(self, kind, **fields):
        out = ffi.new(f"Vk{kind}*")
        check(getattr(lib, "vkCreate" + kind)(self.device, struct(kind + "CreateInfo", **fields), NULL, out))
        return out[0]

    def allocate(self, kind, handle, *wanted):
        """Back a buffer or an image with memory of the first of the `wanted` kinds that exists."""
        need = getattr(vk, f"vkGet{kind}MemoryRequirements")(self.device, handle)
        index = next(
            i
            for properties in wanted
            for i in range(self.memory.memoryTypeCount)
            if need.memoryTypeBits >> i & 1 and self.memory.memoryTypes[i].propertyFlags & properties == properties
        )
        info = struct("MemoryAllocateInfo", allocationSize=need.size, memoryTypeIndex=index)
        memory = vk.vkAllocateMemory(self.device, info, None)
        check(getattr(lib, f"vkBind{kind}Memory")(self.device, handle, memory, 0))
        return memory

    def buffer(self, nbytes, wanted=(HOST | LOCAL, HOST)):
        """A buffer, and its mapped bytes."""
        uses = "TRANSFER_SRC TRANSFER_DST UNIFORM_BUFFER STORAGE_BUFFER INDEX_BUFFER VERTEX_BUFFER INDIRECT_BUFFER"
        handle = self.make("Buffer", size=nbytes, usage=flags("BUFFER_USAGE", uses))
        mapped = vk.vkMapMemory(self.device, self.allocate("Buffer", handle, *wanted), 0, nbytes, 0)
        return handle, np.frombuffer(mapped, "u1")

    def buffer_of(self, data):
        handle, mapped = self.buffer(data.nbytes)
        mapped[:] = data.view("u1").ravel()
        return handle

    def image(self, size, format=RGBA):
        uses = "DEPTH_STENCIL_ATTACHMENT" if format == D32 else "COLOR_ATTACHMENT SAMPLED TRANSFER_SRC TRANSFER_DST"
        handle = self.make(
            "Image",
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=format,
            extent=(*size, 1),
            mipLevels=1,
            arrayLayers=1,
            samples=1,
            usage=flags("IMAGE_USAGE", uses),
        )
        self.allocate("Image", handle, LOCAL)
        whole = (flags("IMAGE_ASPECT", "DEPTH" if format == D32 else "COLOR"), 0, 1, 0, 1)
        flat = vk.VK_IMAGE_VIEW_TYPE_2D
        view = self.make("ImageView", image=handle, viewType=flat, format=format, subresourceRange=whole)
        return Image(handle, view, size, whole)

    def stage(self, name, source):
        command = ["glslc", f"-fshader-stage={name}", "-o", "-", "-"]
        code = subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True).stdout
        words = array("uint32_t", np.frombuffer(code, "u4").tolist())
        module = self.make("ShaderModule", codeSize=len(code), pCode=words)
        entry = array("char", b"main")
        return struct("PipelineShaderStageCreateInfo", stage=STAGES[name], module=module, pName=entry)[0]

    def pipeline(self, vertex, fragment, size, mesh=False):
        """With `mesh`, it takes vertices of two vec3 and tests depth."""

        def state(name, **fields):
            return struct(f"Pipeline{name}StateCreateInfo", **fields)

        vec3 = vk.VK_FORMAT_R32G32B32_SFLOAT
        info = struct(
            "GraphicsPipelineCreateInfo",
            pNext=struct(
                "PipelineRenderingCreateInfo",
                colorAttachmentCount=1,
                pColorAttachmentFormats=array("VkFormat", [RGBA]),
                depthAttachmentFormat=D32 if mesh else vk.VK_FORMAT_UNDEFINED,
            ),
            stageCount=2,
            pStages=array(
                "VkPipelineShaderStageCreateInfo", [self.stage("vert", vertex), self.stage("frag", fragment)]
            ),
            layout=self.layout,
            pVertexInputState=state(
                "VertexInput",
                vertexBindingDescriptionCount=1 if mesh else 0,
                pVertexBindingDescriptions=array("VkVertexInputBindingDescription", [(0, 24, 0)]),
                vertexAttributeDescriptionCount=2 if mesh else 0,
                pVertexAttributeDescriptions=array(
                    "VkVertexInputAttributeDescription", [(0, 0, vec3, 0), (1, 0, vec3, 12)]
                ),
            ),
            pInputAssemblyState=state("InputAssembly", topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
            pViewportState=state(
                "Viewport",
                viewportCount=1,
                pViewports=array("VkViewport", [(0, 0, *size, 0, 1)]),
                scissorCount=1,
                pScissors=array("VkRect2D", [((0, 0), size)]),
            ),
            pRasterizationState=state("Rasterization", lineWidth=1),
            pMultisampleState=state("Multisample", rasterizationSamples=1),
            pDepthStencilState=state(
                "DepthStencil", depthTestEnable=mesh, depthWriteEnable=mesh, depthCompareOp=vk.VK_COMPARE_OP_LESS
            ),
            pColorBlendState=state(
                "ColorBlend",
                attachmentCount=1,
                pAttachments=struct(
                    "PipelineColorBlendAttachmentState", colorWriteMask=flags("COLOR_COMPONENT", "R G B A")
                ),
            ),
        )
        out = ffi.new("VkPipeline*")
        check(lib.vkCreateGraphicsPipelines(self.device, NULL, 1, info, NULL, out))
        return out[0]

    def bind(self, commands, pipeline, source=None, uniform=None, models=None):
        out = array("VkDescriptorSet", 1)
        info = struct(
            "DescriptorSetAllocateInfo", descriptorPool=self.sets, descriptorSetCount=1, pSetLayouts=self.set_layouts
        )
        check(lib.vkAllocateDescriptorSets(self.device, info, out))
        for i, given in enumerate((source, uniform, models)):
            value = self.unused[i] if given is None else given
            write = struct(
                "WriteDescriptorSet", dstSet=out[0], dstBinding=i, descriptorCount=1, descriptorType=BINDINGS[i]
            )
            if isinstance(value, Image):
                write.pImageInfo = array("VkDescriptorImageInfo", [(self.sampler, value.view, SAMPLED.layout)])
            else:
                write.pBufferInfo = array("VkDescriptorBufferInfo", [(value, 0, vk.VK_WHOLE_SIZE % 2**64)])
            lib.vkUpdateDescriptorSets(self.device, 1, write, 0, NULL)
        lib.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        lib.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self.layout, 0, 1, out, 0, NULL)

    def record(self, body, *arguments):
        """Record `body(commands, *arguments)`, and return what submits it."""
        info = struct("CommandBufferAllocateInfo", commandPool=self.pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device, info)[0]
        check(lib.vkBeginCommandBuffer(commands, struct("CommandBufferBeginInfo")))
        body(commands, *arguments)
        check(lib.vkEndCommandBuffer(commands))
        return struct("SubmitInfo", commandBufferCount=1, pCommandBuffers=array("VkCommandBuffer", [commands]))

    def run_now(self, body, *arguments):
        check(lib.vkQueueSubmit(self.queue, 1, self.record(body, *arguments), NULL))
        self.drain()

    def drain(self):
        check(lib.vkQueueWaitIdle(self.queue))
