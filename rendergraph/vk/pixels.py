"""Shows frames where there is no window: each is brought to the host, as a window would have shown it."""

from collections.abc import Callable

from rendergraph.core.checks import Array, Size
from rendergraph.core.specs import Part
from rendergraph.core.synchronisation import Layout
from rendergraph.vk.api import vk
from rendergraph.vk.commands import EVERYTHING, TO_HOST, Commands, Region
from rendergraph.vk.gpu import Handle
from rendergraph.vk.host_buffers import HostBuffer
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import Pipelines
from rendergraph.vk.presenter import Presentation
from rendergraph.vk.window_copies import blit_upright, eight_bit_image

_COPIES_KEPT = 8


class PixelPresenter:
    is_lost = False

    def __init__(self, allocator: Allocator, pipelines: Pipelines, show: Callable[[Array], object]) -> None:
        self._allocator, self._pipelines, self._gpu, self._show = allocator, pipelines, allocator.gpu, show
        self._built_for: tuple[Size, bool] | None = None
        self._copies: dict[Region, Handle] = {}
        self._serial: int | None = None  # of a frame that is yet to be shown

    def acquire(self, source: Region, size: Size) -> Presentation:
        self._serial, wanted = None, (size, source.image.format.srgb)
        if self._built_for != wanted:
            self._built_for, self._copies = None, {}
            self._picture = eight_bit_image(self._allocator, *wanted, vk.IMAGE_USAGE_TRANSFER_SRC_BIT)
            self._buffer = HostBuffer(self._allocator, 4 * size[0] * size[1])
            self._built_for = wanted
        if source not in self._copies:
            if len(self._copies) >= _COPIES_KEPT:
                self._copies.clear()
            self._copies[source] = self._record(source)
        return Presentation(self._copies[source].raw)

    def _record(self, source: Region) -> Handle:
        commands = Commands(self._gpu, "present", shared=True)
        commands.barrier(EVERYTHING)  # Ctrl-C may have left the last frame's copy running
        needs = blit_upright(commands, self._allocator, self._pipelines, source, self._picture, Layout.GENERAL)
        commands.copy(Region(self._picture, Part(0, 1, 0, 1)), self._buffer)
        commands.barrier(TO_HOST)
        return commands.end((needs, self._picture, self._buffer))

    def submitted(self, serial: int) -> None:
        self._serial = serial

    def present(self) -> None:
        if self._serial is not None:
            self._gpu.queue.wait(self._serial)
            self._serial, (width, height) = None, self._picture.spec.size
            pixels = self._buffer.content(None)[: 4 * width * height].reshape(height, width, 4).copy()
            pixels[..., 3] = 255  # a window ignores alpha, but a toolkit would blend with its background
            self._show(pixels)

    def close(self) -> None:
        self._built_for, self._copies, self._serial = None, {}, None
        vars(self).pop("_picture", None)
        vars(self).pop("_buffer", None)
