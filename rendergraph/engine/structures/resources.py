"""An acceleration structure as a resource of a plan, and the transients that building it takes."""

from typing import Any

from rendergraph.core.accesses import Role
from rendergraph.core.structures import BuildInputSpec, ScratchSpec, StructureSpec, first_corner
from rendergraph.engine.resources import Dependency, DeviceResource, GraphBuffer
from rendergraph.engine.structures.feeds import StructureFeed
from rendergraph.planner.model import Barrier, Use
from rendergraph.spirv import ShaderResource
from rendergraph.spirv.rays import hit_table
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.memory import Allocator
from rendergraph.vk.structures import BUILD_ALIGNMENT, BUILD_USAGE, Tree, check_shape, scratch_bytes


class BuildBuffer(GraphBuffer):
    def __init__(self, gpu: Gpu, spec: BuildInputSpec | ScratchSpec, roles: frozenset[Role] | None, label: str) -> None:
        self.spec: Any = spec
        gpu.require("accelerationStructure", spec.user)
        nbytes = scratch_bytes(gpu, spec.builds) if isinstance(spec, ScratchSpec) else spec.nbytes
        self.held = Buffer(gpu, nbytes, label, usage=BUILD_USAGE)

    def requirements(self) -> Raw:
        needs = self.held.requirements()
        needs.alignment = max(needs.alignment, BUILD_ALIGNMENT)
        return needs


class GraphStructure(DeviceResource):
    """`held` is the table of corners: for each object where its mesh's indices start, and then those."""

    spec: StructureSpec
    held: Buffer
    is_derived = True

    def __init__(self, gpu: Gpu, spec: StructureSpec, roles: frozenset[Role] | None, label: str) -> None:
        for shape in (spec.top, *spec.bottoms):
            check_shape(gpu, shape, label)
        sizes = 4 * (first_corner(spec.objects) + spec.corners), *[16 * max(spec.vertices, 1)] * len(spec.attributes)
        gpu.within(max(sizes), gpu.limits.maxStorageBufferRange, f"{label}: the size in bytes of a table")
        self.spec, self.label, self.feed = spec, label, StructureFeed()
        self.held, *tables = (Buffer(gpu, nbytes, label) for nbytes in sizes)
        self.attributes = dict(zip(spec.attributes, tables, strict=True))

    def allocate(self, allocator: Allocator) -> None:
        for table in (self.held, *self.attributes.values()):
            table.allocate(allocator, "device")
        self.top, *self.bottoms = (Tree(allocator, each, self.label) for each in (self.spec.top, *self.spec.bottoms))

    def release(self) -> None:
        for tree in (self.top, *self.bottoms):
            tree.release()
        for table in (self.held, *self.attributes.values()):
            table.release()

    def barrier(self, barrier: Barrier, dependency: Dependency) -> None:
        dependency.memory.append(barrier.scopes)

    def descriptor(self, use: Use, declared: ShaderResource, where: str) -> tuple[Any, ...]:
        if (table := hit_table(declared.keys)) is None:
            return (self.top.raw,)
        buffer = self.held if table.part == "corners" else self.attributes[table.attribute]
        return buffer.raw, 0, buffer.nbytes

    def region(self, use: Use) -> Buffer:
        return self.held

    def start(self, commands: Commands) -> None:
        """Its first build starts it."""

    def clear(self, use: Use, commands: Commands) -> None:
        raise AssertionError("only builds write an acceleration structure")

    def copy_to(self, other: Any, commands: Commands) -> None:
        raise AssertionError("an acceleration structure is built again, never copied")
