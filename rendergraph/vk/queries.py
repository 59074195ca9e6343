"""A query pool whose results can be fetched while later frames still run."""

import numpy as np

from rendergraph.vk import lavapipe
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.memory import Allocator


class Queries:
    """`results` has a row of `width` numbers for each query."""

    def __init__(self, allocator: Allocator, name: str, count: int, width: int, **fields: int) -> None:
        gpu = self._gpu = allocator.gpu
        self._name, self._pool = name, gpu.create("QueryPool", name, queryCount=count, **fields)
        self.raw, self.results = self._pool.raw, np.zeros((count, width), np.uint64)
        self._copy: Buffer | None = None
        if lavapipe.idles_for_queries(gpu):
            self._copy = Buffer(gpu, self.results.nbytes, name).allocate(allocator, "staging")

    def ended(self, commands: Commands, first: int, count: int) -> None:
        """Call this outside any rendering, after the commands that end these queries."""
        if self._copy:
            stride, flags = self.results.strides[0], vk.QUERY_RESULT_64_BIT | vk.QUERY_RESULT_WAIT_BIT
            vk.vkCmdCopyQueryPoolResults(
                commands.raw, self.raw, first, count, self._copy.raw, first * stride, stride, flags
            )

    def fetch(self) -> None:
        """Call this once the commands have finished."""
        results = self.results
        if self._copy:
            results[:] = np.ndarray(results.shape, results.dtype, self._copy.mapped())
        else:
            span = 0, len(results), results.nbytes, vk.ffi.from_buffer(results), results.strides[0]
            result = vk.vkGetQueryPoolResults(self._gpu.raw, self.raw, *span, vk.QUERY_RESULT_64_BIT)
            self._gpu.queue.check(result, f"read {self._name}")
