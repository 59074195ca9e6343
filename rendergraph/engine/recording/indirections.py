"""The descriptors that do not point straight at a buffer's bytes: views of texels, and holders of addresses."""

from typing import Any

from rendergraph.core.errors import DeviceError
from rendergraph.core.formats import Format
from rendergraph.spirv import ShaderResource
from rendergraph.vk.api import Raw, struct, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.gpu import Handle
from rendergraph.vk.memory import Allocator

_HOLDER_BYTES = 16  # uniforms are fetched that many at a time


class Indirections:
    """Those of one recording. They go when it goes."""

    def __init__(self, allocator: Allocator) -> None:
        self._allocator, self._gpu = allocator, allocator.gpu
        self._views: dict[tuple[Raw, int, int, Format], Handle] = {}
        self._holders: dict[tuple[Raw, int], Buffer] = {}

    def texels(self, resource: ShaderResource, format: Format, span: tuple[Raw, int, int], where: str) -> tuple[Raw]:
        """`span` is a buffer, an offset and a number of bytes."""
        gpu, (raw, offset, nbytes), key = self._gpu, span, (*span, format)
        if key not in self._views:
            number = getattr(vk, "FORMAT_" + format.vulkan[0])
            both = vk.FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT | vk.FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT
            if both & ~gpu.adapter.format_properties(number).bufferFeatures:  # every buffer is made for both uses
                raise DeviceError(
                    f'{where}: {gpu.adapter.info.name} lacks texel buffers of "{format.name}", which '
                    f'"{resource.name}" is. Give it 1, 2 or 4 numbers of 32 bits in each row.'
                )
            count = max(nbytes // format.block_bytes, 1)
            gpu.within(count, gpu.limits.maxTexelBufferElements, f'{where}: the length of "{resource.name}"')
            extent = {"offset": offset, "range": count * format.block_bytes}
            self._views[key] = gpu.create("BufferView", resource.name, buffer=raw, format=number, **extent)
        return (self._views[key].raw,)

    def address(self, resource: ShaderResource, span: tuple[Raw, int, int]) -> tuple[Any, ...]:
        raw, offset, _ = span
        if (raw, offset) not in self._holders:
            holder = Buffer(self._gpu, _HOLDER_BYTES, f'the address of "{resource.name}"')
            start = vk.vkGetBufferDeviceAddress(self._gpu.raw, struct("BufferDeviceAddressInfo", buffer=raw))
            holder.allocate(self._allocator, "values").mapped().view("u8")[:] = start + offset
            self._holders[raw, offset] = holder
        return self._holders[raw, offset].raw, 0, _HOLDER_BYTES
