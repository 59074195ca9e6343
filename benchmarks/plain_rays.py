"""A ray tracer in hand-written Vulkan, for rays.py. It records each frame in flight once, and destroys nothing."""

import subprocess

import numpy as np
import vulkan as vk
from plain_vulkan import CACHED, HOST, LOCAL, NULL, Gpu, array, check, ffi, lib

IN_FLIGHT, ALIGNMENT = 3, 256
RAYS, BUILD, HOST_STAGE = 0x200000, 0x2000000, 0x4000  # stages
SHADER_WRITE, HOST_READ, TREE_READ, TREE_WRITE = 0x40, 0x2000, 0x200000, 0x400000
USAGE = 0x3 | 0x20 | 0x400 | 0x20000 | 0x80000 | 0x100000  # copies, storage, binding table, address, build input, tree
STAGES = {"rgen": 0x100, "rmiss": 0x800, "rchit": 0x400}
TREE_DESCRIPTOR, STORAGE_DESCRIPTOR, BIND_POINT = 1000150000, 7, 1000165000
FAST_TRACE, COMPACTION, COMPACTED_SIZE = 4, 2, 1000150000
INSTANCE = np.dtype([("rows", "V48"), ("index_and_mask", "u4"), ("group_and_flags", "u4"), ("tree", "u8")])
MATRIX = np.dtype([("rows", "V48"), ("last", "V16")])
TAGS = {name[17:].replace("_", ""): tag for name, tag in ffi.typeof("VkStructureType").relements.items()}


def struct(name, **fields):
    """The `vulkan` package has some of ray tracing's constants wrong, so the sType comes from its C header."""
    tag = {"sType": TAGS[name.upper()]} if name.upper() in TAGS else {}
    return array("Vk" + name, [tag | fields]) + 0  # as a pointer


class RayGpu(Gpu):
    def __init__(self, name):
        application = struct("ApplicationInfo", apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        instance = vk.vkCreateInstance(struct("InstanceCreateInfo", pApplicationInfo=application), None)
        found = vk.vkEnumeratePhysicalDevices(instance)
        physical = next(each for each in found if vk.vkGetPhysicalDeviceProperties(each).deviceName == name)
        self.memory = struct("PhysicalDeviceMemoryProperties")
        lib.vkGetPhysicalDeviceMemoryProperties(physical, self.memory)
        self.limits = struct("PhysicalDeviceRayTracingPipelinePropertiesKHR")
        lib.vkGetPhysicalDeviceProperties2(physical, struct("PhysicalDeviceProperties2", pNext=self.limits))
        chain = struct("PhysicalDeviceVulkan12Features", bufferDeviceAddress=1)
        chain = struct("PhysicalDeviceAccelerationStructureFeaturesKHR", pNext=chain, accelerationStructure=1)
        chain = struct("PhysicalDeviceRayTracingPipelineFeaturesKHR", pNext=chain, rayTracingPipeline=1)
        extensions = b"acceleration_structure", b"ray_tracing_pipeline", b"deferred_host_operations"
        info = struct(
            "DeviceCreateInfo",
            pNext=chain,
            queueCreateInfoCount=1,
            pQueueCreateInfos=struct("DeviceQueueCreateInfo", queueCount=1, pQueuePriorities=array("float", [1])),
            enabledExtensionCount=3,
            ppEnabledExtensionNames=array("char*", [array("char", b"VK_KHR_" + each) for each in extensions]),
        )
        self.device = vk.vkCreateDevice(physical, info, None)
        self.queue, self.pool = vk.vkGetDeviceQueue(self.device, 0, 0), self.make("CommandPool")

    def __getattr__(self, name):
        return ffi.cast("PFN_" + name, lib.vkGetDeviceProcAddr(self.device, name.encode()))

    def barrier(self, commands, before, written, after, accessed):
        memory = struct("MemoryBarrier", srcAccessMask=written, dstAccessMask=accessed)
        lib.vkCmdPipelineBarrier(commands, before, after, 0, 1, memory, 0, NULL, 0, NULL)

    def settle(self, body):
        def then_wait(commands):
            body(commands)
            self.barrier(commands, 0x10000, 0x10000, 0x10000 | HOST_STAGE, 0x18000 | HOST_READ)

        self.run_now(then_wait)


class Memory:
    """A buffer with an allocation of its own, and so with an address that suits any use."""

    def __init__(self, gpu, nbytes, kinds=(LOCAL,)):
        self.raw, self.nbytes = gpu.make("Buffer", size=nbytes, usage=USAGE), nbytes
        need, types = vk.vkGetBufferMemoryRequirements(gpu.device, self.raw), gpu.memory.memoryTypes
        usable = [i for i in range(gpu.memory.memoryTypeCount) if need.memoryTypeBits >> i & 1]
        index = next(i for kind in kinds for i in usable if types[i].propertyFlags & kind == kind)
        addressed = struct("MemoryAllocateFlagsInfo", flags=2)
        info = struct("MemoryAllocateInfo", pNext=addressed, allocationSize=need.size, memoryTypeIndex=index)
        memory = vk.vkAllocateMemory(gpu.device, info, None)
        check(lib.vkBindBufferMemory(gpu.device, self.raw, memory, 0))
        self.address = lib.vkGetBufferDeviceAddress(gpu.device, struct("BufferDeviceAddressInfo", buffer=self.raw))
        assert self.address % ALIGNMENT == 0
        if kinds[0] & HOST:
            self.bytes = np.frombuffer(vk.vkMapMemory(gpu.device, memory, 0, nbytes, 0), "u1")


def holding(gpu, data, kinds=(CACHED, HOST)):
    memory = Memory(gpu, data.nbytes, kinds)
    memory.bytes[:] = np.ascontiguousarray(data).view("u1").ravel()
    return memory


class PlainTree:
    """`data` describes triangles, or else instances."""

    def __init__(self, gpu, member, data, count):
        self.gpu, self.count, self.is_bottom = gpu, count, member == "triangles"
        sizes = struct("AccelerationStructureBuildSizesInfoKHR")
        gpu.vkGetAccelerationStructureBuildSizesKHR(gpu.device, 1, self.describe(member, data), [count], sizes)
        self.scratch = Memory(gpu, max(sizes.buildScratchSize, 4))
        self.allocate(sizes.accelerationStructureSize)
        gpu.settle(lambda commands: self.build(commands, member, data))

    def describe(self, member, data, **fields):
        kind = {"geometryType": 0, "flags": 1} if self.is_bottom else {"geometryType": 2}
        geometry = struct("AccelerationStructureGeometryKHR", geometry={member: data[0]}, **kind)
        fields |= {"type": self.is_bottom, "flags": FAST_TRACE | COMPACTION * self.is_bottom}
        return struct("AccelerationStructureBuildGeometryInfoKHR", geometryCount=1, pGeometries=geometry, **fields)

    def allocate(self, nbytes):
        gpu, out = self.gpu, array("VkAccelerationStructureKHR", 1)
        info = struct(
            "AccelerationStructureCreateInfoKHR", buffer=Memory(gpu, nbytes).raw, size=nbytes, type=self.is_bottom
        )
        check(gpu.vkCreateAccelerationStructureKHR(gpu.device, info, NULL, out))
        info = struct("AccelerationStructureDeviceAddressInfoKHR", accelerationStructure=out[0])
        self.raw, self.address = out[0], gpu.vkGetAccelerationStructureDeviceAddressKHR(gpu.device, info)

    def build(self, commands, member, data):
        info = self.describe(member, data, dstAccelerationStructure=self.raw, scratchData=[self.scratch.address])
        extent = struct("AccelerationStructureBuildRangeInfoKHR", primitiveCount=self.count)
        self.gpu.vkCmdBuildAccelerationStructuresKHR(commands, 1, info, [extent])

    def compact(self):
        gpu, large, size = self.gpu, self.raw, array("uint64_t", 1)
        pool = gpu.make("QueryPool", queryType=COMPACTED_SIZE, queryCount=1)
        gpu.settle(lambda commands: lib.vkCmdResetQueryPool(commands, pool, 0, 1))
        gpu.settle(lambda c: gpu.vkCmdWriteAccelerationStructuresPropertiesKHR(c, 1, [large], COMPACTED_SIZE, pool, 0))
        check(lib.vkGetQueryPoolResults(gpu.device, pool, 0, 1, 8, size, 8, 3))
        self.allocate(size[0])
        info = struct("CopyAccelerationStructureInfoKHR", src=large, dst=self.raw, mode=1)
        gpu.settle(lambda commands: gpu.vkCmdCopyAccelerationStructureKHR(commands, info))


def tree_of_mesh(gpu, positions, indices):
    data = struct(
        "AccelerationStructureGeometryTrianglesDataKHR",
        vertexFormat=vk.VK_FORMAT_R32G32B32_SFLOAT,
        vertexData=[holding(gpu, positions).address],
        vertexStride=12,
        maxVertex=len(positions) - 1,
        indexType=vk.VK_INDEX_TYPE_UINT32,
        indexData=[holding(gpu, indices).address],
    )
    tree = PlainTree(gpu, "triangles", data, len(indices) // 3)
    tree.compact()
    return tree


class PlainTracer:
    """`sources` has GLSL for each of `STAGES`, with the structure at binding 0 and the pixels at binding 1."""

    def __init__(self, gpu, sources, mesh, transforms, size, moves):
        self.gpu, self.size, self.frames = gpu, size, 0
        rows = np.zeros(len(transforms), INSTANCE)
        rows["rows"], rows["tree"] = transforms.reshape(-1).view(MATRIX)["rows"], tree_of_mesh(gpu, *mesh).address
        rows["index_and_mask"] = np.arange(len(rows)) | 0xFF << 24
        copies = [holding(gpu, rows) for _ in range(IN_FLIGHT)]
        given = [struct("AccelerationStructureGeometryInstancesDataKHR", data=[each.address]) for each in copies]
        self.rows = [each.bytes.view(INSTANCE)["rows"] for each in copies]
        self.top, self.pixels = PlainTree(gpu, "instances", given[0], len(rows)), Memory(gpu, 4 * size[0] * size[1])
        self._make_pipeline(sources)
        self._make_descriptors()
        self.submissions = [gpu.record(self._frame, each if moves else None) for each in given]
        self.fences = [array("VkFence", [gpu.make("Fence", flags=1)]) for _ in given]

    def _make_pipeline(self, sources):
        gpu, stages, unused = self.gpu, [], 2**32 - 1
        for name, bit in STAGES.items():
            command = ["glslc", "--target-env=vulkan1.2", f"-fshader-stage={name}", "-o", "-", "-"]
            code = subprocess.run(command, input=sources[name].encode(), stdout=subprocess.PIPE, check=True).stdout
            module = gpu.make("ShaderModule", codeSize=len(code), pCode=ffi.from_buffer("uint32_t[]", code))
            stages.append(
                struct("PipelineShaderStageCreateInfo", stage=bit, module=module, pName=array("char", b"main"))[0]
            )
        names = "type", "generalShader", "closestHitShader", "anyHitShader", "intersectionShader"
        groups = [
            struct("RayTracingShaderGroupCreateInfoKHR", **dict(zip(names, (*row, unused, unused), strict=True)))[0]
            for row in ((0, 0, unused), (0, 1, unused), (1, unused, 2))
        ]
        bindings = [(at, kind, 1, STAGES["rgen"]) for at, kind in enumerate((TREE_DESCRIPTOR, STORAGE_DESCRIPTOR))]
        sets = gpu.make(
            "DescriptorSetLayout", bindingCount=2, pBindings=array("VkDescriptorSetLayoutBinding", bindings)
        )
        self.set_layouts, out = array("VkDescriptorSetLayout", [sets]), array("VkPipeline", 1)
        self.layout = gpu.make("PipelineLayout", setLayoutCount=1, pSetLayouts=self.set_layouts)
        info = struct(
            "RayTracingPipelineCreateInfoKHR",
            stageCount=3,
            pStages=array("VkPipelineShaderStageCreateInfo", stages),
            groupCount=3,
            pGroups=array("VkRayTracingShaderGroupCreateInfoKHR", groups),
            maxPipelineRayRecursionDepth=1,
            layout=self.layout,
        )
        check(gpu.vkCreateRayTracingPipelinesKHR(gpu.device, NULL, NULL, 1, info, NULL, out))
        self.pipeline, handles = out[0], np.zeros((3, gpu.limits.shaderGroupHandleSize), "u1")
        check(
            gpu.vkGetRayTracingShaderGroupHandlesKHR(gpu.device, out[0], 0, 3, handles.nbytes, ffi.from_buffer(handles))
        )
        table = holding(gpu, np.pad(handles, ((0, 0), (0, ALIGNMENT - handles.shape[1]))), (HOST | LOCAL, HOST))
        regions = [(table.address + ALIGNMENT * at, handles.shape[1], handles.shape[1]) for at in range(3)]
        self.regions = [array("VkStridedDeviceAddressRegionKHR", [each]) for each in (*regions, (0, 0, 0))]

    def _make_descriptors(self):
        gpu, self.sets = self.gpu, array("VkDescriptorSet", 1)
        sizes = array("VkDescriptorPoolSize", [(TREE_DESCRIPTOR, 1), (STORAGE_DESCRIPTOR, 1)])
        pool = gpu.make("DescriptorPool", maxSets=1, poolSizeCount=2, pPoolSizes=sizes)
        info = struct(
            "DescriptorSetAllocateInfo", descriptorPool=pool, descriptorSetCount=1, pSetLayouts=self.set_layouts
        )
        check(lib.vkAllocateDescriptorSets(gpu.device, info, self.sets))
        trees = array("VkAccelerationStructureKHR", [self.top.raw])
        tree = struct(
            "WriteDescriptorSetAccelerationStructureKHR", accelerationStructureCount=1, pAccelerationStructures=trees
        )
        pixels = array("VkDescriptorBufferInfo", [(self.pixels.raw, 0, self.pixels.nbytes)])
        for fields in (
            {"dstBinding": 0, "descriptorType": TREE_DESCRIPTOR, "pNext": tree},
            {"dstBinding": 1, "descriptorType": STORAGE_DESCRIPTOR, "pBufferInfo": pixels},
        ):
            write = struct("WriteDescriptorSet", dstSet=self.sets[0], descriptorCount=1, **fields)
            lib.vkUpdateDescriptorSets(gpu.device, 1, write, 0, NULL)

    def _frame(self, commands, instances):
        gpu = self.gpu
        if instances:
            gpu.barrier(commands, RAYS | BUILD, TREE_WRITE, BUILD, TREE_READ | TREE_WRITE)
            self.top.build(commands, "instances", instances)
        gpu.barrier(commands, RAYS | BUILD, SHADER_WRITE | TREE_WRITE, RAYS, SHADER_WRITE | TREE_READ)
        lib.vkCmdBindPipeline(commands, BIND_POINT, self.pipeline)
        lib.vkCmdBindDescriptorSets(commands, BIND_POINT, self.layout, 0, 1, self.sets, 0, NULL)
        gpu.vkCmdTraceRaysKHR(commands, *self.regions, *self.size, 1)

    def frame(self, transforms):
        slot, device = self.frames % IN_FLIGHT, self.gpu.device
        self.frames += 1
        check(lib.vkWaitForFences(device, 1, self.fences[slot], 1, 60 * 10**9))
        lib.vkResetFences(device, 1, self.fences[slot])
        if transforms is not None:
            self.rows[slot][...] = transforms.reshape(-1).view(MATRIX)["rows"]
        check(lib.vkQueueSubmit(self.gpu.queue, 1, self.submissions[slot], self.fences[slot][0]))

    def wait(self):
        self.gpu.drain()

    def picture(self):
        landing = Memory(self.gpu, self.pixels.nbytes, (CACHED, HOST))
        self.gpu.settle(lambda commands: None)
        self.gpu.settle(
            lambda commands: lib.vkCmdCopyBuffer(commands, self.pixels.raw, landing.raw, 1, [(0, 0, landing.nbytes)])
        )
        return landing.bytes.view("u4")
