"""Vulkan's acceleration structures: their sizes, their memory, and the commands that build and compact them."""

from collections.abc import Sequence
from typing import NamedTuple

from rendergraph.core.rounding import round_up
from rendergraph.core.structures import BuildShape
from rendergraph.vk.api import Raw, check, struct, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.memory import Allocator

BUILD_ALIGNMENT = 256  # the most that a device may ask of scratch memory, and more than any input needs
BUILD_USAGE = 0x2 | 0x20 | 0x80000  # copied to, storage, read by builds
_TREE_USAGE = 0x100000
_UPDATE, _COMPACTION, _FAST_TRACE, _FAST_BUILD = 1, 2, 4, 8
_FLAGS = {"still": _FAST_TRACE | _COMPACTION, "refitted": _FAST_TRACE | _UPDATE, "each frame": _FAST_BUILD}
_OPAQUE_AND_ONE_ANY_HIT = 3  # each object overrides the first
_ON_THE_DEVICE, _COMPACT, _COMPACTED_SIZE, _NO_INDICES = 1, 1, 1000150000, 1000165000


class TreeSizes(NamedTuple):
    tree: int
    scratch: int  # a multiple of the alignment


class Tree:
    """One acceleration structure, of either level, with its memory."""

    def __init__(self, allocator: Allocator, shape: BuildShape, name: str, nbytes: int = 0) -> None:
        gpu = allocator.gpu
        self.shape, self.nbytes = shape, nbytes or sizes_of(gpu, shape).tree
        self.buffer = Buffer(gpu, self.nbytes, name, usage=_TREE_USAGE)
        self.buffer.allocate(allocator, "device", alignment=BUILD_ALIGNMENT)
        fields = {"buffer": self.buffer.raw, "size": self.nbytes, "type": shape.kind != "objects"}
        self._handle = gpu.create("AccelerationStructureKHR", name, needs=self.buffer, **fields)
        self.raw = self._handle.raw
        info = struct("AccelerationStructureDeviceAddressInfoKHR", accelerationStructure=self.raw)
        self.address = int(gpu.functions.vkGetAccelerationStructureDeviceAddressKHR(gpu.raw, info))

    def release(self) -> None:
        self._handle.release()
        self.buffer.release()


class TreeBuild(NamedTuple):
    tree: Tree
    data: int  # the address of the vertices, boxes or objects
    indices: int = 0
    refit: bool = False


def check_shape(gpu: Gpu, shape: BuildShape, label: str) -> None:
    gpu.require("accelerationStructure", label)
    limits = gpu.adapter.properties_of("AccelerationStructurePropertiesKHR")
    most = limits.maxInstanceCount if shape.kind == "objects" else limits.maxPrimitiveCount
    gpu.within(shape.primitives, most, f"{label}: the number of {shape.kind}")


def _info(shape: BuildShape, data: int = 0, indices: int = 0, **fields: object) -> Raw:
    if shape.kind == "triangles":
        member, kind, details = "triangles", "Triangles", {
            "vertexFormat": vk.FORMAT_R32G32B32_SFLOAT,
            "vertexData": {"deviceAddress": data},
            "vertexStride": 12,
            "maxVertex": (shape.vertices or 3 * shape.primitives) - 1,
            "indexType": vk.INDEX_TYPE_UINT32 if shape.vertices else _NO_INDICES,
            "indexData": {"deviceAddress": indices},
        }  # fmt: skip
    elif shape.kind == "boxes":
        member, kind, details = "aabbs", "Aabbs", {"data": {"deviceAddress": data}, "stride": 24}
    else:
        member, kind, details = "instances", "Instances", {"data": {"deviceAddress": data}}
    is_top, described = shape.kind == "objects", struct(f"AccelerationStructureGeometry{kind}DataKHR", **details)
    geometry = struct(
        "AccelerationStructureGeometryKHR",
        geometryType=("triangles", "aabbs", "instances").index(member),
        geometry={member: described[0]},
        flags=0 if is_top else _OPAQUE_AND_ONE_ANY_HIT,
    )
    flags = _FAST_TRACE if is_top else _FLAGS[shape.use]
    return struct(
        "AccelerationStructureBuildGeometryInfoKHR",
        type=not is_top,
        flags=flags,
        geometryCount=1,
        pGeometries=geometry,
        **fields,
    )


def sizes_of(gpu: Gpu, shape: BuildShape) -> TreeSizes:
    sizes = struct("AccelerationStructureBuildSizesInfoKHR")
    gpu.functions.vkGetAccelerationStructureBuildSizesKHR(
        gpu.raw, _ON_THE_DEVICE, _info(shape), [shape.primitives], sizes
    )
    scratch = max(sizes.buildScratchSize, sizes.updateScratchSize * (shape.use == "refitted"), 1)
    return TreeSizes(sizes.accelerationStructureSize, round_up(scratch, BUILD_ALIGNMENT))


def scratch_bytes(gpu: Gpu, shapes: Sequence[BuildShape]) -> int:
    """With room to align its start."""
    return BUILD_ALIGNMENT + sum(sizes_of(gpu, shape).scratch for shape in shapes)


def record_builds(commands: Commands, builds: Sequence[TreeBuild], scratch: int) -> None:
    """They run at once. `scratch` is the address of their `scratch_bytes`."""
    gpu, scratch, infos = commands.gpu, round_up(scratch, BUILD_ALIGNMENT), []
    for tree, data, indices, refit in builds:
        ends = {"srcAccelerationStructure": tree.raw if refit else vk.NULL, "dstAccelerationStructure": tree.raw}
        infos.append(_info(tree.shape, data, indices, mode=refit, scratchData={"deviceAddress": scratch}, **ends))
        scratch += sizes_of(gpu, tree.shape).scratch
    ranges = [
        struct("AccelerationStructureBuildRangeInfoKHR", primitiveCount=each.tree.shape.primitives) for each in builds
    ]
    gpu.functions.vkCmdBuildAccelerationStructuresKHR(commands.raw, len(infos), [info[0] for info in infos], ranges)


class CompactSizes:
    """Asks how little memory some trees would fit in."""

    def __init__(self, gpu: Gpu, trees: Sequence[Tree]) -> None:
        self._gpu, self._trees = gpu, trees
        self._pool = gpu.create("QueryPool", "compacted sizes", queryType=_COMPACTED_SIZE, queryCount=len(trees))

    def ask(self, commands: Commands) -> None:
        raws, pool = [tree.raw for tree in self._trees], self._pool.raw
        vk.vkCmdResetQueryPool(commands.raw, pool, 0, len(raws))
        write = self._gpu.functions.vkCmdWriteAccelerationStructuresPropertiesKHR
        write(commands.raw, len(raws), raws, _COMPACTED_SIZE, pool, 0)

    def answer(self) -> list[int]:
        count = len(self._trees)
        sizes, flags = vk.ffi.new("uint64_t[]", count), vk.QUERY_RESULT_64_BIT | vk.QUERY_RESULT_WAIT_BIT
        result = vk.vkGetQueryPoolResults(self._gpu.raw, self._pool.raw, 0, count, 8 * count, sizes, 8, flags)
        check(result, "measure acceleration structures")
        return list(sizes)


def record_compaction(pairs: Sequence[tuple[Tree, Tree]], commands: Commands) -> None:
    for source, target in pairs:
        info = struct("CopyAccelerationStructureInfoKHR", src=source.raw, dst=target.raw, mode=_COMPACT)
        commands.gpu.functions.vkCmdCopyAccelerationStructureKHR(commands.raw, info)
