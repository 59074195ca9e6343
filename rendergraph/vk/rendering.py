"""Dynamic rendering, and the draws and dispatches inside a pass."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from rendergraph.core.synchronisation import Layout
from rendergraph.vk import lavapipe
from rendergraph.vk.api import Raw, struct, vk
from rendergraph.vk.commands import Commands, Region, clear_union, cleared_aspects
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.images import COLOR, DEPTH, STENCIL
from rendergraph.vk.limits import Demand
from rendergraph.vk.pipelines import DevicePipeline, Formats

_NVIDIA = 0x10DE


class Attachment(NamedTuple):
    region: Region
    resolve: Region | None
    clear: tuple[float, ...] | None
    loads: bool
    writes: bool
    stores: bool  # what it writes is wanted later


class Targets(NamedTuple):
    colors: Sequence[Attachment | None]
    depth: Attachment | None
    view_mask: int = 0

    @property
    def first(self) -> Region:
        return next(filter(None, (*self.colors, self.depth))).region

    @property
    def formats(self) -> Formats:
        colors = tuple(each.region.image.stored.raw if each else 0 for each in self.colors)
        depth = self.depth.region.image.stored.raw if self.depth else 0
        stencil = depth if self.depth and self.depth.region.image.format.stencil else 0
        return Formats(colors, depth, stencil, self.first.image.spec.samples, self.view_mask)

    def for_every_view(self, gpu: Gpu) -> "list[Targets]":
        """The renderings that a multiview pass takes, which is one on a sound driver."""
        masks = [1 << view for view in range(self.first.drawn_part.layers)]
        return [self._replace(view_mask=mask) for mask in (masks if lavapipe.mixes_views(gpu) else [sum(masks)])]

    def demands(self) -> list[Demand]:
        (width, height, _), tiles = self.first.extent, "Draw it in tiles."
        return [
            Demand("the width of the targets", width, "maxFramebufferWidth", tiles),
            Demand("the height of the targets", height, "maxFramebufferHeight", tiles),
            Demand(
                "the number of layers", self.first.drawn_part.layers, "maxFramebufferLayers", "Draw to View(layer=)."
            ),
            Demand("the number of colour targets", len(self.colors), "maxColorAttachments", "Split the pass."),
        ]


class Call(NamedTuple):
    """One draw or dispatch with all of its state. `function` is called with `arguments`."""

    pipeline: DevicePipeline
    descriptors: list[Raw]  # sets
    offsets: list[int]
    function: str
    arguments: tuple[Any, ...]
    vertices: tuple[list[Raw], list[int]] | None = None
    indices: tuple[Raw, int, int] | None = None
    area: tuple[tuple[float, ...], tuple[tuple[int, int], ...], int] | None = None  # viewport, scissor, stencil ref
    needs: object = None


def _may_discard(gpu: Gpu) -> bool:
    """With NVIDIA's driver, discarding an undrawn target after a multisampled draw can hang the whole GPU (Xid 69)."""
    return bool(gpu.adapter.properties.vendorID != _NVIDIA)


def resolves_integers(gpu: Gpu) -> bool:
    """Asked for the first sample of an integer colour attachment, NVIDIA's driver gives another."""
    return bool(gpu.adapter.properties.vendorID != _NVIDIA)


def _attachment_info(gpu: Gpu, attachment: Attachment | None, aspect: int, *, writes: bool = True) -> Raw:
    if attachment is None:
        return struct("RenderingAttachmentInfo")
    region, resolve, clear = attachment.region, attachment.resolve, attachment.clear
    image = region.image
    clear = clear if clear and cleared_aspects(image, clear) & aspect else None
    stores = attachment.stores or not _may_discard(gpu)
    store = vk.ATTACHMENT_STORE_OP_STORE if stores else vk.ATTACHMENT_STORE_OP_DONT_CARE
    load = vk.ATTACHMENT_LOAD_OP_LOAD if attachment.loads else vk.ATTACHMENT_LOAD_OP_DONT_CARE
    info = struct(
        "RenderingAttachmentInfo",
        imageView=image.view(region.drawn_part),
        imageLayout=region.layout,
        loadOp=vk.ATTACHMENT_LOAD_OP_CLEAR if clear else load,
        storeOp=store if attachment.writes and writes else vk.ATTACHMENT_STORE_OP_NONE,
        clearValue=clear_union(image, clear) if clear else {},
    )
    if resolve:
        averages = image.format.scalar == "float" and not image.format.depth
        info.resolveMode = vk.RESOLVE_MODE_AVERAGE_BIT if averages else vk.RESOLVE_MODE_SAMPLE_ZERO_BIT
        info.resolveImageView, info.resolveImageLayout = resolve.image.view(resolve.part), resolve.layout
    return info


@contextmanager
def rendering(commands: Commands, targets: Targets, *, secondary: bool) -> Iterator[None]:
    gpu, depth = commands.gpu, targets.depth
    for each in (*targets.colors, depth):
        if each and each.resolve:
            lavapipe.check_resolve(gpu, each.region, each.resolve)
    first, has_stencil = targets.first, depth and depth.region.image.format.stencil
    read_only_depth = bool(depth and depth.region.layout is Layout.DEPTH_READ_STENCIL_WRITE)
    info = struct(
        "RenderingInfo",
        flags=vk.RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT if secondary else 0,
        renderArea=(first.offset[:2], first.extent[:2]),
        layerCount=first.drawn_part.layers,
        viewMask=targets.view_mask,
        colorAttachmentCount=len(targets.colors),
        pColorAttachments=[_attachment_info(gpu, each, COLOR) for each in targets.colors],
        pDepthAttachment=_attachment_info(gpu, depth, DEPTH, writes=not read_only_depth) if depth else vk.NULL,
        pStencilAttachment=_attachment_info(gpu, depth, STENCIL) if has_stencil else vk.NULL,
    )
    vk.vkCmdBeginRendering(commands.raw, info)
    yield
    vk.vkCmdEndRendering(commands.raw)
    if targets.view_mask and lavapipe.drives(gpu):
        # It keeps the views until the next rendering, and would write a timestamp for each, past the pool's end.
        vk.vkCmdBeginRendering(commands.raw, struct("RenderingInfo", renderArea=((0, 0), (1, 1)), layerCount=1))
        vk.vkCmdEndRendering(commands.raw)


def inheritance(formats: Formats | None) -> Raw:
    """What a secondary command buffer is told of the rendering that it continues, if any."""
    if formats is None:
        return struct("CommandBufferInheritanceInfo")
    inside = struct("CommandBufferInheritanceRenderingInfo", rasterizationSamples=formats.samples, **formats.fields())
    return struct("CommandBufferInheritanceInfo", pNext=inside)


def record_calls(commands: Commands, calls: Iterable[Call]) -> None:
    """State that the call before already set is not set again."""
    raw, last = commands.raw, Call(None, [], [], "", ())  # type: ignore[arg-type]
    indices = None  # which outlast a draw that has none
    for call in calls:
        pipeline = call.pipeline
        if pipeline is not last.pipeline:
            vk.vkCmdBindPipeline(raw, pipeline.bind_point, pipeline.raw)
        if call.descriptors and (pipeline is not last.pipeline or call[1:3] != last[1:3]):
            sets = 0, len(call.descriptors), call.descriptors, len(call.offsets), call.offsets
            vk.vkCmdBindDescriptorSets(raw, pipeline.bind_point, pipeline.layout.raw, *sets)
        if call.vertices and call.vertices != last.vertices:
            vk.vkCmdBindVertexBuffers(raw, 0, len(call.vertices[0]), *call.vertices)
        if call.indices and call.indices != indices:
            vk.vkCmdBindIndexBuffer(raw, *(indices := call.indices))
        if call.area and call.area != last.area:
            (x, y, width, height), scissor, reference = call.area
            vk.vkCmdSetViewport(raw, 0, 1, [(x, y + height, width, -height, 0, 1)])  # flipped: clip-space y is up
            vk.vkCmdSetScissor(raw, 0, 1, [scissor])
            vk.vkCmdSetStencilReference(raw, vk.STENCIL_FACE_FRONT_AND_BACK, reference)
        owner = commands.gpu.functions if call.function.endswith(("KHR", "EXT")) else vk
        getattr(owner, call.function)(raw, *call.arguments)
        last = call
