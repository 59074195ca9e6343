"""Draws and dispatches whose `instances=` or `threads=` name a counter."""

from collections.abc import Iterator, Sequence

from rendergraph.binding.bound import Batch, Values
from rendergraph.binding.names import leaves_of
from rendergraph.core.accesses import Role
from rendergraph.core.declarations import COUNT
from rendergraph.core.errors import BindingError, DeviceError
from rendergraph.core.rounding import ceil_div
from rendergraph.core.views import View
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.addresses import BuiltinAddress
from rendergraph.spirv.interface import ShaderResource
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.counting import COUNT_OFFSETS, CountedCommand


def counted_draw(shaders: PassShaders, counter: View, words: Sequence[int], rows: int | None, where: str) -> Buffer:
    """A buffer with the draw command `words`, whose second is the number of instances: at most `rows`."""
    capacity = _capacity(shaders, counter)
    return _command(shaders, counter, words, 1, capacity if rows is None else min(capacity, rows), 1, where).buffer


def counted_dispatch(shaders: PassShaders, counter: View, batch: Batch) -> Buffer:
    gpu, side = shaders.gpu, batch.program.group_size[0]
    if ceil_div(capacity := _capacity(shaders, counter), side) > (most := gpu.limits.maxComputeWorkGroupCount[0]):
        raise DeviceError(
            f"{batch.where}: {counter} can reach {capacity:,}, and {gpu.adapter.info.name} runs at most {most:,} "
            f"groups of {side} from a counter. Use larger groups, or a shorter buffer."
        )
    command = _command(shaders, counter, (0, 1, 1), 0, capacity, side, batch.where)
    for resource, values in batch.pairs():
        if isinstance(values, Values):
            command.copies += _places_of_threads(shaders, resource, values, batch.where)
    return command.buffer


def _places_of_threads(
    shaders: PassShaders, resource: ShaderResource, values: Values, where: str
) -> Iterator[tuple[int, Buffer, int]]:
    """Where a block has rg_threads, as `CountedCommand.copies` lists it."""
    group = shaders.context.value_buffers.places[shaders.bound.spec.name, 0, resource.binding]
    for leaf, source in zip(leaves_of(resource), values.sources, strict=True):
        if source and source.address == BuiltinAddress(shaders.bound.extent):
            if leaf.dtype not in COUNT_OFFSETS:
                raise BindingError(f'{where}: with a counter as threads=, declare "{source.key}" as uint.')
            offset, _ = group.locate(values, 0, shaders.slot, shaders.context.turn)
            yield COUNT_OFFSETS[leaf.dtype], group.table.buffer, offset + leaf.offset


def _capacity(shaders: PassShaders, counter: View) -> int:
    return shaders.context.graph.layouts[counter.name.removesuffix(COUNT)].capacity


def _command(
    shaders: PassShaders, counter: View, words: Sequence[int], at: int, most: int, per_unit: int, where: str
) -> CountedCommand:
    device, buffer = shaders.context.device, shaders.arguments(counter, where, Role.STORAGE)
    command = CountedCommand(device.allocator, device.pipelines, buffer, words, at=at, most=most, per_unit=per_unit)
    shaders.counted.append(command)
    return command
