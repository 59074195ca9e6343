"""GPU time between points of a command buffer."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.synchronisation import PipelineStage
from rendergraph.vk.api import vk
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.memory import Allocator
from rendergraph.vk.queries import Queries


class Timestamps:
    def __init__(self, allocator: Allocator, count: int) -> None:
        self._gpu, self._count = allocator.gpu, count
        self._queries = Queries(allocator, "timings", count, 1, queryType=vk.QUERY_TYPE_TIMESTAMP)

    @staticmethod
    def valid_bits(gpu: Gpu) -> int:
        return int(gpu.adapter.families[gpu.adapter.graphics_family].timestampValidBits)

    def mark(self, commands: Commands, index: int) -> None:
        """Note when all earlier commands have finished."""
        if index == 0:
            vk.vkCmdResetQueryPool(commands.raw, self._queries.raw, 0, self._count)
        vk.vkCmdWriteTimestamp2(commands.raw, PipelineStage.ALL_COMMANDS, self._queries.raw, index)
        if index == self._count - 1:
            self._queries.ended(commands, 0, self._count)

    def fetch(self) -> None:
        """Call this once the commands have finished."""
        self._queries.fetch()

    def seconds(self) -> Array:
        ticks = np.diff(self._queries.results[:, 0]) & np.uint64((1 << self.valid_bits(self._gpu)) - 1)
        return ticks * (float(self._gpu.limits.timestampPeriod) * 1e-9)
