"""Copies to the host. A large array that users get is a view of a pooled buffer, which it holds on lease."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from rendergraph.binding.buffers import BufferLayout, Packing
from rendergraph.binding.texels import Texels
from rendergraph.core.checks import Array
from rendergraph.core.errors import BindingError
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer, Lease, Pool
from rendergraph.vk.commands import TO_HOST, Commands, Region
from rendergraph.vk.gpu import Handle
from rendergraph.vk.host_buffers import HostBuffer, host_buffer
from rendergraph.vk.memory import Allocator

if TYPE_CHECKING:
    from rendergraph.engine.results.exports import Exports

_MOST_LEASES = 32  # beyond this, users are collecting frames, and get ordinary memory
_COPIES_KEPT = 8


class Decoder(NamedTuple):
    """How bytes become an array. A buffer that was declared with data also has that, and its packing."""

    decode: Callable[[Array], Array]
    packing: Packing | None = None
    data: Array | None = None
    texels: Texels | None = None  # of an image


class Reading(NamedTuple):
    """Something to read back."""

    source: Region | Buffer
    aspect: int
    nbytes: int
    decoder: Decoder


def texels_of(region: Region, stencil: bool) -> Texels:
    image, (width, height, slices) = region.image, region.extent
    layout = stencil, image.stored.packed_depth, image.spec.bottom_up, region.is_volume
    return Texels(image.format, (width, height), region.part.layers * slices, *layout)


def image_reading(region: Region, stencil: bool) -> Reading:
    texels = texels_of(region, stencil)
    return Reading(region, region.image.read_aspect(stencil), texels.nbytes, Decoder(texels.decode, texels=texels))


def buffer_reading(buffer: Buffer, layout: BufferLayout, data: Array | None) -> Reading:
    packing = layout.packing

    def decode(memory: Array) -> Array:
        if data is None or packing is None:
            return memory[: layout.nbytes]
        if packing.is_verbatim(data):
            return memory[: data.nbytes].view(data.dtype).reshape(data.shape)
        try:
            return packing.unpack(memory, data)
        except ValueError as error:
            raise BindingError(f"{layout.where}: {error}. Declare the buffer with data of the shader's type.") from None

    return Reading(buffer, 0, buffer.nbytes, Decoder(decode, packing, data))


class ReadbackBuffer:
    """A buffer, with the commands that copy into it from the sources that it has served."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        # Weak, or each resize would leave an image here.
        self.copies: WeakKeyDictionary[object, dict[object, Handle]] = WeakKeyDictionary()

    def copy_from(self, reading: Reading) -> Raw:
        source = reading.source
        whole, key = (source.image, (source[1:], reading.aspect)) if isinstance(source, Region) else (source, None)
        if (copy := self.copies.get(whole, {}).get(key)) is None:
            if sum(map(len, self.copies.values())) >= _COPIES_KEPT:
                self.copies.clear()
            commands = Commands(self.buffer.gpu, "readback")
            needs = self.fill(commands, reading)
            self.finish(commands)
            copy = self.copies.setdefault(whole, {})[key] = commands.end(needs)
        return copy.raw

    def fill(self, commands: Commands, reading: Reading) -> object:
        """Returns what the commands need, besides their source."""
        commands.copy(reading.source, self.buffer, aspect=reading.aspect)
        return None

    def finish(self, commands: Commands) -> None:
        commands.barrier(TO_HOST)

    def close(self) -> None:
        """Nothing more will be copied into it."""
        self.copies.clear()


class Result:
    """One reading of one frame, on its way to the host."""

    __slots__ = ("_pool", "commands", "decoder", "exports", "lease", "nbytes")

    def __init__(self, pool: Pool[ReadbackBuffer], reading: Reading, exports: "Exports | None" = None) -> None:
        self._pool, self.exports = pool, exports
        self.decoder, self.nbytes = reading.decoder, reading.nbytes
        self.lease: Lease[ReadbackBuffer] = pool.take(reading.nbytes)
        self.commands = self.lease.item.copy_from(reading)

    def array(self) -> Array:
        """Call this once the frame has finished."""
        buffer = self.lease.item.buffer
        assert isinstance(buffer, HostBuffer)
        array = self.decoder.decode(buffer.content(self.lease))
        return array if array.base is None or (buffer.can_lend and self._pool.lent <= _MOST_LEASES) else array.copy()


def _on_the_host(allocator: Allocator, nbytes: int) -> ReadbackBuffer:
    return ReadbackBuffer(host_buffer(allocator, nbytes))


class ReadbackPool(Pool[ReadbackBuffer]):
    def __init__(self, allocator: Allocator, build: Callable[[Allocator, int], ReadbackBuffer] = _on_the_host) -> None:
        made: WeakSet[ReadbackBuffer] = WeakSet()

        def make(nbytes: int) -> ReadbackBuffer:
            made.add(buffer := build(allocator, nbytes))
            return buffer

        super().__init__(allocator.gpu, make)
        self._made = made

    def close(self) -> None:
        """An array that outlives its renderer must not hold on to the image that it came from."""
        super().close()
        for buffer in list(self._made):
            buffer.close()
