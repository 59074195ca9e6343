"""The dispatch of a compute pass."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import prod

from rendergraph.binding.geometry import checked_range
from rendergraph.core.errors import DeviceError
from rendergraph.core.rounding import ceil_div
from rendergraph.core.stages import STAGES
from rendergraph.engine.recording.counts import counted_dispatch
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.addresses import BuiltinAddress
from rendergraph.spirv.split_dispatch import PART_BYTES, part_constants
from rendergraph.vk import swiftshader
from rendergraph.vk.api import vk
from rendergraph.vk.idle_draws import idle_draw, idle_pipeline
from rendergraph.vk.pipelines import DevicePipeline
from rendergraph.vk.rendering import Call

MOST_PARTS = 65_536  # enough for any number of threads along one axis


def dispatch_calls(shaders: PassShaders) -> Iterator[Call]:
    bound, gpu = shaders.bound, shaders.gpu
    (batch,) = bound.batches
    indirect, counter = (bound.dispatch.indirect, bound.dispatch.counter) if bound.dispatch else (None, None)
    if given := indirect or counter:
        buffer = shaders.arguments(given, batch.where) if indirect else counted_dispatch(shaders, given, batch)
        checked_range(0, 3, buffer.nbytes // 4, "counts of groups", batch.where)
        pipeline = shaders.pipeline(batch)
        yield from _preparing_images(shaders, pipeline)
        yield Call(pipeline, *shaders.descriptors(0, 0, pipeline), "vkCmdDispatchIndirect", (buffer.raw, 0))
        return
    threads = shaders.context.value_buffers.builtins(BuiltinAddress(bound.extent))
    groups = tuple(ceil_div(count, side) for count, side in zip(threads, batch.program.group_size, strict=True))
    most = list(gpu.limits.maxComputeWorkGroupCount)
    starts = [range(0, count, step) for count, step in zip(groups, most, strict=True)]
    parts = prod(map(len, starts))
    if parts > MOST_PARTS:
        raise DeviceError(
            f"{batch.where}: threads={tuple(map(int, threads))} needs more than {MOST_PARTS:,} dispatches on "
            f"{gpu.adapter.info.name}. Give each thread more of the work."
        )
    pipeline = shaders.pipeline(batch, split=parts > 1)
    yield from _preparing_images(shaders, pipeline)
    for first in product(*starts):
        call = partial(Call, pipeline, *shaders.descriptors(0, 0, pipeline))
        if parts > 1:
            constants = vk.ffi.from_buffer(part_constants(first, groups, batch.program.group_size))
            yield call("vkCmdPushConstants", (pipeline.layout.raw, STAGES["compute"].bit, 0, PART_BYTES, constants))
        yield call("vkCmdDispatch", tuple(min(n - at, step) for n, at, step in zip(groups, first, most, strict=True)))


def _preparing_images(shaders: PassShaders, pipeline: DevicePipeline) -> Iterator[Call]:
    samples = any(each.kind in ("texture", "combined") for each in shaders.bound.batches[0].program.resources)
    if samples and swiftshader.prepares_images_for_draws_only(shaders.gpu):
        shaders.needs.append(idle := idle_pipeline(shaders.gpu, pipeline.layout))
        yield from idle_draw(idle, *shaders.descriptors(0, 0, pipeline))
