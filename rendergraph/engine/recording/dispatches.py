"""The dispatch of a compute pass."""

from collections.abc import Iterator

from rendergraph.binding.geometry import checked_range
from rendergraph.core.rounding import ceil_div
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.addresses import BuiltinAddress
from rendergraph.vk.rendering import Call


def dispatch_calls(shaders: PassShaders) -> Iterator[Call]:
    bound, gpu = shaders.bound, shaders.gpu
    (batch,) = bound.batches
    pipeline = shaders.pipeline(batch)
    if indirect := bound.dispatch and bound.dispatch.indirect:
        buffer = shaders.arguments(indirect, batch.where)
        checked_range(0, 3, buffer.nbytes // 4, "counts of groups", batch.where)
        yield Call(pipeline, *shaders.descriptors(0, 0, pipeline), "vkCmdDispatchIndirect", (buffer.raw, 0))
        return
    threads = shaders.context.value_buffers.builtins(BuiltinAddress(bound.extent))
    groups = tuple(ceil_div(count, side) for count, side in zip(threads, batch.program.group_size, strict=True))
    for count, most in zip(groups, gpu.limits.maxComputeWorkGroupCount, strict=True):
        gpu.within(count, most, f"{batch.where}: the number of groups along an axis")
    if all(groups):
        yield Call(pipeline, *shaders.descriptors(0, 0, pipeline), "vkCmdDispatch", groups)
