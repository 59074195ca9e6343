"""What each kind of graph resource is on a device. A new kind is a `DeviceResource` and a row of `RESOURCE_KINDS`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from rendergraph.core.accesses import Role
from rendergraph.core.checks import MAX_BYTES
from rendergraph.core.errors import DeviceError
from rendergraph.core.specs import BufferSpec, ImageSpec, ResourceSpec
from rendergraph.core.synchronisation import Layout
from rendergraph.planner.model import Barrier, Use
from rendergraph.spirv import ShaderResource
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands, Region, Scopes, transition, with_all_slices
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.images import Image, possible_usage, usage_for
from rendergraph.vk.memory import Allocation, Allocator


@dataclass
class Dependency:
    """The barriers of one call."""

    memory: list[Scopes] = field(default_factory=list)
    buffers: list[tuple[Buffer, Scopes]] = field(default_factory=list)
    images: list[Raw] = field(default_factory=list)


class DeviceResource(ABC):
    """The contract between the engine and a kind of resource. It has no memory until `bind` or `allocate`."""

    spec: ResourceSpec
    held: Image | Buffer
    is_derived = False  # frames make it from other things, so a rehearsal need not put it back

    def requirements(self) -> Raw:
        return self.held.requirements()

    def bind(self, memory: Allocation, offset: int) -> None:
        """Place a transient resource in a plan's heap."""
        self.held.bind(memory, offset)

    def release(self) -> None:
        self.held.release()

    @abstractmethod
    def allocate(self, allocator: Allocator) -> None:
        """Give a retained resource memory of its own."""

    @abstractmethod
    def start(self, commands: Commands) -> None:
        """Bring a retained resource to its clear value, in the state that it has between frames."""

    @abstractmethod
    def barrier(self, barrier: Barrier, dependency: Dependency) -> None:
        """Add one of the planner's barriers to a call."""

    @abstractmethod
    def clear(self, use: Use, commands: Commands) -> None:
        """Set the subresources of `use` to its clear value."""

    @abstractmethod
    def descriptor(self, use: Use, declared: ShaderResource, where: str) -> tuple[Any, ...]:
        """What a descriptor set holds for a shader that declares it so."""

    @abstractmethod
    def region(self, use: Use) -> Region | Buffer:
        """What a copy, a target or a readback refers to."""

    @abstractmethod
    def copy_to(self, other: Any, commands: Commands) -> None:
        """Copy all of a retained resource into another like it."""


class GraphImage(DeviceResource):
    spec: ImageSpec
    held: Image

    def __init__(self, gpu: Gpu, spec: ImageSpec, roles: frozenset[Role] | None, label: str) -> None:
        try:
            unforeseen = possible_usage(gpu, spec) * (roles is None or Role.CUSTOM in roles)
        except DeviceError as error:
            raise DeviceError(f"{label}: {error}") from None
        self.spec, self.held = spec, Image(gpu, spec, usage_for(roles or set(), spec) | unforeseen, name=label)

    def allocate(self, allocator: Allocator) -> None:
        self.held.allocate(allocator)

    def start(self, commands: Commands) -> None:
        commands.change_layout(self.held, Layout.UNDEFINED, Layout.GENERAL)
        commands.clear(Region(self.held, self.held.whole), self.spec.clear)

    def barrier(self, barrier: Barrier, dependency: Dependency) -> None:
        if barrier.new is Layout.ATTACHMENT:
            self._require(Role.COLOR)  # which stands for either kind of target
        image, change = self.held, (barrier.old, barrier.new, barrier.scopes)
        parts = [with_all_slices(part) if self.spec.volume else part for part in self.spec.parts(barrier.mask)]
        dependency.images += [transition(image.raw, image.aspects, p, *change) for p in parts]

    def clear(self, use: Use, commands: Commands) -> None:
        for part in self.spec.parts(use.mask):
            commands.clear(Region(self.held, part, use.layout), use.clear or ())

    def descriptor(self, use: Use, declared: ShaderResource, where: str) -> tuple[Any, ...]:
        aspect = self.held.read_aspect(bool(use.view and use.view.stencil))
        return self.held.view(self.region(use).part, declared.dimension, aspect), use.layout

    def region(self, use: Use) -> Region:
        self._require(use.role)
        return Region(self.held, self.spec.parts(use.mask)[0], use.layout, use.box)

    def _require(self, role: Role) -> None:
        """A retained image was made before its uses were known."""
        if self.spec.retained:
            self.held.require(usage_for({role}, self.spec))

    def copy_to(self, other: "GraphImage", commands: Commands) -> None:
        for mip in range(self.spec.mips):
            level = self.held.whole._replace(mip=mip, mips=1)
            commands.copy(Region(self.held, level), Region(other.held, level))


class GraphBuffer(DeviceResource):
    spec: BufferSpec
    held: Buffer

    def __init__(self, gpu: Gpu, spec: BufferSpec, roles: frozenset[Role] | None, label: str) -> None:
        gpu.within(spec.nbytes, MAX_BYTES, f"The size in bytes of {label}")
        self.spec, self.held = spec, Buffer(gpu, spec.nbytes, label)

    def allocate(self, allocator: Allocator) -> None:
        self.held.allocate(allocator, "device")

    def start(self, commands: Commands) -> None:
        commands.clear(self.held, ())

    def barrier(self, barrier: Barrier, dependency: Dependency) -> None:
        dependency.buffers.append((self.held, barrier.scopes))

    def clear(self, use: Use, commands: Commands) -> None:
        commands.clear(self.held, ())

    def descriptor(self, use: Use, declared: ShaderResource, where: str) -> tuple[Any, ...]:
        gpu, uniform = self.held.gpu, declared.kind == "uniform"
        nbytes = declared.block.size if uniform and declared.block else self.spec.nbytes
        most = gpu.limits.maxUniformBufferRange if uniform else gpu.limits.maxStorageBufferRange
        gpu.within(nbytes, most, f"{where}: the size in bytes of {use.view}")
        return self.held.raw, 0, nbytes

    def region(self, use: Use) -> Buffer:
        return self.held

    def copy_to(self, other: "GraphBuffer", commands: Commands) -> None:
        commands.copy(self.held, other.held)
