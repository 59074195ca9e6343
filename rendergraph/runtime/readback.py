"""Copies to the host. The arrays that users get are views of pooled, host-cached buffers, which they hold on lease."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.texels import Texels
from rendergraph.graph.checks import Array
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer, Lease, Pool
from rendergraph.vk.commands import TO_HOST, Commands, Region
from rendergraph.vk.gpu import Handle
from rendergraph.vk.memory import Allocator

_MOST_LEASES = 32  # beyond this, users are collecting frames, and get ordinary memory
_COPIES_KEPT = 8


class Reading(NamedTuple):
    """Something to read back, and how its bytes become an array."""

    source: Region | Buffer
    aspect: int
    nbytes: int
    decode: Callable[[Array], Array]


def texels_of(region: Region, stencil: bool) -> Texels:
    image = region.image
    return Texels(image.format, region.extent[:2], region.part.layers, stencil, image.stored.packed_depth)


def image_reading(region: Region, stencil: bool) -> Reading:
    texels = texels_of(region, stencil)
    return Reading(region, region.image.read_aspect(stencil), texels.nbytes, texels.decode)


def buffer_reading(buffer: Buffer, layout: BufferLayout, data: Array | None) -> Reading:
    packing = layout.packing

    def decode(memory: Array) -> Array:
        if data is None or packing is None:
            return memory[: layout.nbytes]
        if packing.is_verbatim(data):
            return memory[: data.nbytes].view(data.dtype).reshape(data.shape)
        return packing.unpack(memory, data)

    return Reading(buffer, 0, buffer.nbytes, decode)


class Landing:
    """A host buffer, with the commands that copy into it from the sources that it has served."""

    def __init__(self, allocator: Allocator, nbytes: int) -> None:
        self.buffer = Buffer(allocator.gpu, nbytes, "a readback").allocate(allocator, "readback")
        self.copies: dict[tuple[Region | Buffer, int], Handle] = {}

    def copy_from(self, reading: Reading) -> Raw:
        key = reading.source, reading.aspect
        if key not in self.copies:
            if len(self.copies) >= _COPIES_KEPT:
                self.copies.clear()
            commands = Commands(self.buffer.gpu, "readback")
            commands.copy(reading.source, self.buffer, aspect=reading.aspect)
            commands.barrier(TO_HOST)
            self.copies[key] = commands.end()
        return self.copies[key].raw


class Result:
    """One reading of one frame, on its way to the host."""

    __slots__ = ("_decode", "_pool", "commands", "lease")

    def __init__(self, pool: Pool[Landing], reading: Reading) -> None:
        self._pool, self._decode = pool, reading.decode
        self.lease: Lease[Landing] = pool.take(reading.nbytes)
        self.commands = self.lease.item.copy_from(reading)

    def array(self) -> Array:
        """Call this once the frame has finished."""
        landing = self.lease.item
        landing.buffer.invalidate()
        if self._pool.closed:
            landing.copies.clear()  # they hold the renderer's images
        array = self._decode(landing.buffer.mapped(self.lease))
        return array.copy() if self._pool.lent > _MOST_LEASES and array.base is not None else array


def landings(allocator: Allocator) -> Pool[Landing]:
    return Pool(allocator.gpu, partial(Landing, allocator))
