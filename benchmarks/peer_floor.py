"""The limit: hand-written Vulkan, recorded once, so that a frame is a wait, a copy and a submit."""

from functools import partial

import common
import vulkan as vk
from common import Run
from plain_vulkan import (
    CACHED,
    COLOUR,
    COPY_FROM,
    COPY_TO,
    D32,
    DEPTH,
    HOST,
    LOCAL,
    NULL,
    SAMPLED,
    UNDEFINED,
    Gpu,
    array,
    struct,
)
from vulkan import lib

SLOTS = 3
TIMEOUT_NS = 60 * 10**9
HEAD = "#version 460\n#define VERTEX gl_VertexIndex\n#define VARYING layout(location=0)\n"
VERTEX = HEAD + "layout(binding=2) readonly buffer M { mat4 models[]; };\n#define MODEL models[gl_InstanceIndex]\n"
FRAGMENT = f"""{HEAD}layout(location=0) out vec4 colour;
layout(binding=0) uniform sampler2D src;
layout(binding=1) uniform U {{ vec4 params; }};
"""


def barrier(commands, *moves):
    """Each move is an image, the state that it is in, and the state to bring it to."""
    barriers = [
        struct(
            "ImageMemoryBarrier2",
            image=image.handle,
            subresourceRange=image.whole,
            oldLayout=old.layout,
            srcStageMask=old.stage,
            srcAccessMask=old.access,
            newLayout=new.layout,
            dstStageMask=new.stage,
            dstAccessMask=new.access,
        )[0]
        for image, old, new in moves
    ]
    listed = array("VkImageMemoryBarrier2", barriers)
    info = struct("DependencyInfo", imageMemoryBarrierCount=len(moves), pImageMemoryBarriers=listed)
    lib.vkCmdPipelineBarrier2(commands, info)


def begin(commands, target, depth=None):
    """With depth, both are cleared. Without, the pass covers its target."""
    colour = struct("RenderingAttachmentInfo", imageView=target.view, imageLayout=COLOUR.layout)
    colour.loadOp = vk.VK_ATTACHMENT_LOAD_OP_CLEAR if depth else vk.VK_ATTACHMENT_LOAD_OP_DONT_CARE
    info = struct(
        "RenderingInfo",
        renderArea=((0, 0), target.size),
        layerCount=1,
        colorAttachmentCount=1,
        pColorAttachments=colour,
    )
    if depth:
        info.pDepthAttachment = struct(
            "RenderingAttachmentInfo",
            imageView=depth.view,
            imageLayout=DEPTH.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
            clearValue={"depthStencil": (1, 0)},
        )
    lib.vkCmdBeginRendering(commands, info)


def region(image):
    layers = (vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1)
    return struct("BufferImageCopy", imageSubresource=layers, imageExtent=(*image.size, 1))


def copy_in(commands, buffer, image):
    barrier(commands, (image, UNDEFINED, COPY_TO))
    lib.vkCmdCopyBufferToImage(commands, buffer, image.handle, COPY_TO.layout, 1, region(image))
    barrier(commands, (image, COPY_TO, SAMPLED))


def copy_out(commands, image, buffer):
    barrier(commands, (image, COLOUR, COPY_FROM))
    lib.vkCmdCopyImageToBuffer(commands, image.handle, COPY_FROM.layout, buffer, 1, region(image))
    to_host = struct("MemoryBarrier", srcAccessMask=COPY_TO.access, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT)
    lib.vkCmdPipelineBarrier(commands, COPY_TO.stage, vk.VK_PIPELINE_STAGE_HOST_BIT, 0, 1, to_host, 0, NULL, 0, NULL)


class Peer:
    version = "hand-written"

    def __init__(self):
        self.gpu = Gpu()
        self.device, self.drain = self.gpu.name, self.gpu.drain

    def effect(self, body, size):
        return self.gpu.pipeline(VERTEX + common.FULLSCREEN, FRAGMENT + body, size)

    def fullscreen(self, commands, pipeline, target, source=None, uniform=None, uploaded=False):
        """`source` was just rendered, unless it was `uploaded` and so is ready to sample."""
        reads = [(source, COLOUR, SAMPLED)] if source and not uploaded else []
        barrier(commands, (target, UNDEFINED, COLOUR), *reads)
        begin(commands, target)
        self.gpu.bind(commands, pipeline, source, uniform)
        lib.vkCmdDraw(commands, 3, 1, 0, 0)
        lib.vkCmdEndRendering(commands)

    def picture_buffer(self, size):
        width, height = size
        buffer, mapped = self.gpu.buffer(width * height * 4, (CACHED, HOST))
        return buffer, mapped.reshape(height, width, 4)

    def read(self, image):
        buffer, picture = self.picture_buffer(image.size)
        self.gpu.run_now(copy_out, image, buffer)
        return picture.copy()

    def replay(self, nbytes, body, pictures=None, lag=0, copy=False, dtype="f4", memory=(HOST | LOCAL, HOST)):
        """Record `body(commands, buffer, slot)` for each slot. A frame copies its data into that slot's buffer."""
        device, queue, slots, turn = self.gpu.device, self.gpu.queue, [], 0
        for slot in range(SLOTS):
            buffer, mapped = self.gpu.buffer(nbytes, memory)
            fence = array("VkFence", [self.gpu.make("Fence", flags=vk.VK_FENCE_CREATE_SIGNALED_BIT)])
            slots.append((mapped.view(dtype), self.gpu.record(body, buffer, slot), fence))

        def frame(data):
            nonlocal turn
            turn = (turn + 1) % SLOTS
            mapped, submit, fence = slots[turn]
            lib.vkWaitForFences(device, 1, fence, True, TIMEOUT_NS)
            lib.vkResetFences(device, 1, fence)
            mapped[:] = data.ravel()
            lib.vkQueueSubmit(queue, 1, submit, fence[0])
            if not pictures:
                return None
            lib.vkWaitForFences(device, 1, slots[turn - lag][2], True, TIMEOUT_NS)
            return pictures[turn - lag].copy() if copy else pictures[turn - lag]

        return frame

    def chain(self, sizes):
        size = (sizes.chain,) * 2
        seed, *pair = (self.gpu.image(size) for _ in range(3))
        self.gpu.run_now(copy_in, self.gpu.buffer_of(common.seed_image(sizes.chain)), seed)
        blur = self.effect(common.BLUR, size)

        def body(commands, uniform, _slot):
            for k in range(sizes.passes):
                self.fullscreen(commands, blur, pair[k % 2], pair[1 - k % 2] if k else seed, uniform, uploaded=k == 0)

        yield "replay", Run(self.replay(16, body), partial(self.read, pair[1 - sizes.passes % 2]))

    def draws(self, sizes):
        gpu, size, count = self.gpu, sizes.scene, sizes.objects
        scene, depth, out = gpu.image(size), gpu.image(size, D32), gpu.image(size)
        arguments = common.indirect_commands(count)
        vertices, indices, indirect_buffer = map(gpu.buffer_of, (*common.meshes()[:2], arguments))
        mesh = gpu.pipeline(VERTEX + common.MESH, FRAGMENT + common.FLAT, size, mesh=True)
        invert = self.effect(common.INVERT, size)

        def indirect(commands):
            lib.vkCmdDrawIndexedIndirect(commands, indirect_buffer, 0, count, arguments.strides[0])

        def recorded(commands):
            for row in arguments.tolist():
                lib.vkCmdDrawIndexed(commands, *row)

        def body(draw, commands, models, _slot):
            barrier(commands, (scene, UNDEFINED, COLOUR), (depth, UNDEFINED, DEPTH))
            begin(commands, scene, depth)
            gpu.bind(commands, mesh, models=models)
            lib.vkCmdBindVertexBuffers(commands, 0, 1, array("VkBuffer", [vertices]), array("VkDeviceSize", [0]))
            lib.vkCmdBindIndexBuffer(commands, indices, 0, vk.VK_INDEX_TYPE_UINT32)
            draw(commands)
            lib.vkCmdEndRendering(commands)
            self.fullscreen(commands, invert, out, scene)

        for draw in (indirect, recorded):
            yield draw.__name__, Run(self.replay(count * 64, partial(body, draw)), partial(self.read, out))

    def readback(self, sizes):
        size = sizes.readback
        first, out = self.gpu.image(size), self.gpu.image(size)
        pattern, invert = self.effect(common.PATTERN, size), self.effect(common.INVERT, size)
        buffers, pictures = zip(*(self.picture_buffer(size) for _ in range(SLOTS)), strict=True)

        def body(commands, uniform, slot):
            self.fullscreen(commands, pattern, first, uniform=uniform)
            self.fullscreen(commands, invert, out, first)
            copy_out(commands, out, buffers[slot])

        for variant, lag, copy in (("blocking", 0, True), ("pipelined-copy", 1, True), ("pipelined-view", 1, False)):
            yield variant, Run(self.replay(16, body, pictures, lag, copy), lag=lag)
            self.drain()

    def stream(self, sizes):
        size = sizes.readback
        source, first, out = (self.gpu.image(size) for _ in range(3))
        mirror, invert = self.effect(common.MIRROR, size), self.effect(common.INVERT, size)
        buffers, pictures = zip(*(self.picture_buffer(size) for _ in range(SLOTS)), strict=True)

        def body(commands, staging, slot):
            copy_in(commands, staging, source)
            self.fullscreen(commands, mirror, first, source, uploaded=True)
            self.fullscreen(commands, invert, out, first)
            copy_out(commands, out, buffers[slot])

        for variant, memory in (("host-staging", HOST), ("cached-staging", CACHED), ("device-staging", HOST | LOCAL)):
            frame = self.replay(pictures[0].nbytes, body, pictures, lag=2, dtype="u1", memory=(memory, HOST))
            yield variant, Run(frame, lag=2)
            self.drain()
