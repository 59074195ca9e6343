"""The launch of a ray pass."""

from collections.abc import Iterator

from rendergraph.binding.geometry import checked_range
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.addresses import BuiltinAddress
from rendergraph.vk.ray_pipelines import BindingTable, check_launch
from rendergraph.vk.rendering import Call


def ray_calls(shaders: PassShaders) -> Iterator[Call]:
    bound = shaders.bound
    (batch,) = bound.batches
    assert bound.dispatch and bound.dispatch.rays
    groups = bound.dispatch.rays
    pipeline = shaders.pipeline(batch, rays=groups)
    table = BindingTable(shaders.context.device.allocator, pipeline.raw, batch.program.stages, groups, batch.where)
    shaders.needs.append(table)
    state = pipeline, *shaders.descriptors(0, 0, pipeline)
    if bound.dispatch.indirect:
        shaders.gpu.require("rayTracingPipelineTraceRaysIndirect", batch.where)
        buffer = shaders.arguments(bound.dispatch.indirect, batch.where)
        checked_range(0, 3, buffer.nbytes // 4, "counts of threads", batch.where)
        yield Call(*state, "vkCmdTraceRaysIndirectKHR", (*table.regions, buffer.address))
        return
    threads = shaders.context.value_buffers.builtins(BuiltinAddress(bound.extent))
    check_launch(shaders.gpu, threads, batch.where)
    if all(threads):
        yield Call(*state, "vkCmdTraceRaysKHR", (*table.regions, *threads))
