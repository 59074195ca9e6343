"""GPU time between points of a command buffer."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.synchronisation import PipelineStage
from rendergraph.vk.api import vk
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Gpu


class Timestamps:
    def __init__(self, gpu: Gpu, count: int) -> None:
        self._gpu, self._ticks = gpu, np.zeros(count, np.uint64)
        self._starts: set[int] = set()
        self._pool = gpu.create("QueryPool", "timings", queryType=vk.QUERY_TYPE_TIMESTAMP, queryCount=count)

    @staticmethod
    def valid_bits(gpu: Gpu) -> int:
        return int(gpu.adapter.families[gpu.adapter.graphics_family].timestampValidBits)

    def mark(self, commands: Commands, index: int) -> None:
        """Note when all earlier commands have finished."""
        if index == 0:
            vk.vkCmdResetQueryPool(commands.raw, self._pool.raw, 0, len(self._ticks))
        vk.vkCmdWriteTimestamp2(commands.raw, PipelineStage.ALL_COMMANDS, self._pool.raw, index)

    def start(self, commands: Commands, index: int) -> None:
        """A mark that begins a submission, and so ends no span of time."""
        self._starts.add(index)
        self.mark(commands, index)

    def fetch(self) -> None:
        """Call this once the commands have finished."""
        span = 0, len(self._ticks), self._ticks.nbytes, vk.ffi.from_buffer(self._ticks), 8
        result = vk.vkGetQueryPoolResults(self._gpu.raw, self._pool.raw, *span, vk.QUERY_RESULT_64_BIT)
        self._gpu.queue.check(result, "read timings")

    def seconds(self) -> Array:
        ticks = np.diff(self._ticks) & np.uint64((1 << self.valid_bits(self._gpu)) - 1)
        ticks = np.delete(ticks, [index - 1 for index in self._starts if index])
        return ticks * (float(self._gpu.limits.timestampPeriod) * 1e-9)
