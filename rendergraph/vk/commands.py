"""Command buffers, and the commands that move data or order work."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import add
from typing import NamedTuple

from rendergraph.core.checks import Array
from rendergraph.core.errors import DeviceError
from rendergraph.core.specs import Part
from rendergraph.core.synchronisation import Layout, MemoryAccess, PipelineStage
from rendergraph.core.views import Box
from rendergraph.vk.api import Raw, characters, check, plain_struct, struct, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.images import DEPTH, STENCIL, Image
from rendergraph.vk.queues import Queue

Scopes = tuple[int, int, int, int]  # source stages and access, target stages and access

EVERYTHING: Scopes = (
    PipelineStage.ALL_COMMANDS,
    MemoryAccess.ANY_WRITE,
    PipelineStage.ALL_COMMANDS,
    MemoryAccess.ANY_READ | MemoryAccess.ANY_WRITE,
)
_HOST_STAGE, _HOST_READ = 0x4000, 0x2000
TO_HOST: Scopes = PipelineStage.TRANSFER, MemoryAccess.TRANSFER_WRITE, _HOST_STAGE, _HOST_READ
WHOLE_SIZE = 2**64 - 1
_REMAINING_LAYERS = 2**32 - 1
_SAME_OWNER = {"srcQueueFamilyIndex": 2**32 - 1, "dstQueueFamilyIndex": 2**32 - 1}  # whichever queue runs the barrier


class Region(NamedTuple):
    """Part of an image, in the layout that it has when the command runs."""

    image: Image
    part: Part
    layout: Layout = Layout.GENERAL
    box: Box | None = None

    def level(self, aspects: int = 0) -> tuple[int, int, int, int]:
        return aspects or self.image.aspects, self.part.mip, self.part.layer, self.part.layers

    @property
    def extent(self) -> tuple[int, int, int]:
        return self.box.extent if self.box else self.image.spec.extent_at(self.part.mip)

    @property
    def offset(self) -> tuple[int, int, int]:
        return self.box.offset if self.box else (0, 0, 0)

    @property
    def is_volume(self) -> bool:
        return self.image.spec.volume and not (self.box and self.box.is_slice)

    @property
    def drawn_part(self) -> Part:
        """A volume's slices are drawn to as layers."""
        return self.part._replace(layer=self.offset[2], layers=self.extent[2]) if self.image.spec.volume else self.part

    @property
    def corners(self) -> tuple[tuple[int, ...], ...]:
        return self.offset, tuple(map(add, self.offset, self.extent))


def _scopes(scopes: Scopes) -> dict[str, int]:
    return dict(zip(("srcStageMask", "srcAccessMask", "dstStageMask", "dstAccessMask"), scopes, strict=True))


def with_all_slices(part: Part) -> Part:
    """In a barrier, a count of one layer could mean a volume's first slice."""
    return part._replace(layers=_REMAINING_LAYERS)


def transition(image: Raw, aspects: int, part: Part, old: int, new: int, scopes: Scopes) -> Raw:
    """The fields of a `VkImageMemoryBarrier2`. A frame may have thousands, and a tuple is the quickest to convert."""
    families = _SAME_OWNER.values()
    return vk.STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2, vk.NULL, *scopes, old, new, *families, image, (aspects, *part)


class Commands:
    """A command buffer that is being recorded. It may be replayed, and in several frames at once if `shared`."""

    def __init__(
        self, gpu: Gpu, name: str, *, queue: Queue | None = None, inherits: Raw = None, shared: bool = False
    ) -> None:
        self.gpu, pool = gpu, (queue or gpu.queue).pool
        out = vk.ffi.new("VkCommandBuffer[1]")
        info = struct("CommandBufferAllocateInfo", commandPool=pool, level=inherits is not None, commandBufferCount=1)
        check(vk.vkAllocateCommandBuffers(gpu.raw, info, out), f"allocate commands for {name}")
        self.raw = out[0]
        self._handle = Handle(gpu, self.raw, partial(vk.vkFreeCommandBuffers, gpu.raw, pool, 1, out))
        gpu.name("CommandBuffer", self.raw, name)
        flags = vk.COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT if shared else 0
        if inherits is not None and inherits.pNext:
            flags |= vk.COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT
        begin = struct("CommandBufferBeginInfo", flags=flags, pInheritanceInfo=inherits or vk.NULL)
        check(vk.vkBeginCommandBuffer(self.raw, begin), f"record {name}")

    def end(self, needs: object = None) -> Handle:
        """`needs` is whatever the commands refer to."""
        check(vk.vkEndCommandBuffer(self.raw), "record commands")
        self._handle.needs = needs
        return self._handle

    @contextmanager
    def labelled(self, name: str) -> Iterator[None]:
        function = self.gpu.instance.function
        if self.gpu.instance.can_name:
            label = characters(name)
            function("vkCmdBeginDebugUtilsLabelEXT")(self.raw, plain_struct("DebugUtilsLabelEXT", label))
        yield
        if self.gpu.instance.can_name:
            function("vkCmdEndDebugUtilsLabelEXT")(self.raw)

    def execute(self, *secondaries: Handle) -> None:
        vk.vkCmdExecuteCommands(self.raw, len(secondaries), [each.raw for each in secondaries])

    def barrier(
        self, *memory: Scopes, buffers: Iterable[tuple[Buffer, Scopes]] = (), images: Sequence[Raw] = ()
    ) -> None:
        ranges = [
            struct("BufferMemoryBarrier2", buffer=b.raw, size=WHOLE_SIZE, **_SAME_OWNER, **_scopes(s))
            for b, s in buffers
        ]
        info = struct(
            "DependencyInfo",
            memoryBarrierCount=len(memory),
            pMemoryBarriers=[struct("MemoryBarrier2", **_scopes(self._allowed(scopes))) for scopes in memory],
            bufferMemoryBarrierCount=len(ranges),
            pBufferMemoryBarriers=ranges,
            imageMemoryBarrierCount=len(images),
            pImageMemoryBarriers=list(images),
        )
        vk.vkCmdPipelineBarrier2(self.raw, info)

    def _allowed(self, scopes: Scopes) -> Scopes:
        """Without ray queries, a barrier may not name reads of acceleration structures beside other shaders' stages."""
        *source, stages, access = scopes
        others = stages & ~int(PipelineStage.RAY_TRACING | PipelineStage.BUILD)
        if access & MemoryAccess.STRUCTURE_READ and others and "rayQuery" not in self.gpu.adapter.features:
            access ^= MemoryAccess.STRUCTURE_READ
            access |= MemoryAccess.ANY_READ
        return source[0], source[1], stages, access

    def change_layout(self, image: Image, old: Layout, new: Layout) -> None:
        whole = with_all_slices(image.whole)
        self.barrier(images=[transition(image.raw, image.aspects, whole, old, new, EVERYTHING)])

    def clear(self, target: Region | Buffer, value: tuple[float, ...]) -> None:
        if isinstance(target, Buffer):
            vk.vkCmdFillBuffer(self.raw, target.raw, 0, WHOLE_SIZE, 0)
            return
        image = target.image
        union = vk.ffi.new("VkClearValue*", clear_union(image, value))
        member = vk.ffi.addressof(union, "depthStencil" if image.format.depth else "color")
        function = vk.vkCmdClearDepthStencilImage if image.format.depth else vk.vkCmdClearColorImage
        function(self.raw, image.raw, target.layout, member, 1, [(cleared_aspects(image, value), *target.part)])

    def copy(self, source: Region | Buffer, target: Region | Buffer, *, nbytes: int = 0, aspect: int = 0) -> None:
        """Copy one mip or a buffer, converting and scaling between images. Buffers have tight rows."""
        if isinstance(source, Region) and isinstance(target, Region):
            self._copy_image(source, target)
        elif isinstance(source, Region) and isinstance(target, Buffer):
            region = (0, 0, 0, source.level(aspect), source.offset, source.extent)
            vk.vkCmdCopyImageToBuffer(self.raw, source.image.raw, source.layout, target.raw, 1, [region])
        elif isinstance(source, Buffer) and isinstance(target, Region):
            region = (0, 0, 0, target.level(aspect), target.offset, target.extent)
            vk.vkCmdCopyBufferToImage(self.raw, source.raw, target.image.raw, target.layout, 1, [region])
        elif isinstance(source, Buffer) and isinstance(target, Buffer):
            vk.vkCmdCopyBuffer(self.raw, source.raw, target.raw, 1, [(0, 0, nbytes or source.nbytes)])

    def upload(self, source: Buffer, target: Region, rect: tuple[int, int, int, int] | None = None) -> None:
        """Fill one mip, or that rectangle of each of its layers or slices, from tight rows."""
        x, y, width, height = rect or (0, 0, *target.extent[:2])
        region = (0, 0, 0, target.level(), (x, y, 0), (width, height, target.extent[2]))
        vk.vkCmdCopyBufferToImage(self.raw, source.raw, target.image.raw, target.layout, 1, [region])

    def copy_regions(self, source: Buffer, target: Buffer, regions: Array) -> None:
        """`regions` has rows of (source offset, target offset, bytes)."""
        rows = vk.ffi.from_buffer("VkBufferCopy[]", regions.astype("uint64", order="C"))
        vk.vkCmdCopyBuffer(self.raw, source.raw, target.raw, len(regions), rows)

    def _copy_image(self, source: Region, target: Region) -> None:
        one, other, planes = source.image, target.image, source.drawn_part.layers
        if (one.format, source.extent[:2], planes) == (other.format, target.extent[:2], target.drawn_part.layers):
            extent = max(source.extent, target.extent)  # between slices and layers, it is that of the slices
            region = (source.level(), source.offset, target.level(), target.offset, extent)
            vk.vkCmdCopyImage(self.raw, one.raw, source.layout, other.raw, target.layout, 1, [region])
        elif other.stored.can("BLIT_DST"):
            self.blit(source, other.raw, target.layout, target.level(), target.extent, offset=target.offset)
        else:
            fix = (
                'Without the stencil, as "depth", it needs none.' if other.format.stencil else "Use a fullscreen_pass."
            )
            lack = f'{self.gpu.adapter.info.name} lacks blits to "{other.format.name}" (BLIT_DST)'
            raise DeviceError(f"{lack}, so it cannot scale into {other.name}. {fix}")

    def blit(
        self,
        source: Region,
        image: Raw,
        layout: int,
        level: tuple[int, ...],
        extent: tuple[int, ...],
        *,
        offset: tuple[int, int, int] = (0, 0, 0),
        flip: bool = False,
    ) -> None:
        one = source.image
        if not one.stored.can("BLIT_SRC"):
            raise DeviceError(
                f"{self.gpu.adapter.info.name} cannot scale or convert {one.name}. Use a fullscreen_pass."
            )
        linear = source.extent != extent and one.stored.can("SAMPLED_IMAGE_FILTER_LINEAR") and not one.format.depth
        (left, top, front), (right, bottom, back) = offset, map(add, offset, extent)
        corners = (left, bottom if flip else top, front), (right, top if flip else bottom, back)
        region = (source.level(), source.corners, level, corners)
        vk.vkCmdBlitImage(self.raw, one.raw, source.layout, image, layout, 1, [region], linear)


def clear_union(image: Image, value: tuple[float, ...]) -> dict[str, object]:
    if image.format.depth:
        return {"depthStencil": [part or 0 for part in value]}
    return {"color": {image.format.scalar + "32": value}}


def cleared_aspects(image: Image, value: tuple[float | None, ...]) -> int:
    """None in place of the depth or the stencil leaves that one alone."""
    return image.aspects & ~sum(aspect for aspect, part in zip((DEPTH, STENCIL), value, strict=False) if part is None)
