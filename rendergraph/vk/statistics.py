"""What the GPU counts while passes draw."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from rendergraph.vk.api import vk
from rendergraph.vk.commands import Commands
from rendergraph.vk.memory import Allocator
from rendergraph.vk.queries import Queries

# In the order of their bits, which is that of the results.
_COUNTED = (
    "INPUT_ASSEMBLY_VERTICES",
    "INPUT_ASSEMBLY_PRIMITIVES",
    "VERTEX_SHADER_INVOCATIONS",
    "CLIPPING_PRIMITIVES",
    "FRAGMENT_SHADER_INVOCATIONS",
)


@dataclass(frozen=True)
class PassStatistics:
    """What the GPU counted in one pass. Drivers may run a shader more or less often than the least that is needed."""

    samples_passed: int
    """The samples that passed the depth and stencil tests, and were not discarded."""
    vertices: int
    """The vertices or indices that the draws took."""
    primitives: int
    """The points, lines, triangles or patches that they make."""
    vertex_invocations: int
    """How often a vertex shader ran."""
    primitives_after_clipping: int
    """Those that reached the rasteriser, where clipping may have made several of one."""
    fragment_invocations: int
    """How often a fragment shader ran."""


class Counters:
    """Two queries for each run of a pass, in one recording. They span the rendering, so they sum over all views."""

    def __init__(self, allocator: Allocator, passes: Sequence[str]) -> None:
        self._passes, count = passes, len(passes)
        self._indices = iter(range(count))
        bits = sum(getattr(vk, f"QUERY_PIPELINE_STATISTIC_{name}_BIT") for name in _COUNTED)
        pipeline = {"queryType": vk.QUERY_TYPE_PIPELINE_STATISTICS, "pipelineStatistics": bits}
        self._pools = (
            Queries(allocator, "samples", count, 1, queryType=vk.QUERY_TYPE_OCCLUSION),
            Queries(allocator, "statistics", count, len(_COUNTED), **pipeline),
        )

    @contextmanager
    def counting(self, commands: Commands) -> Iterator[None]:
        """Count the next of the passes."""
        index = next(self._indices)
        for pool, flags in zip(self._pools, (vk.QUERY_CONTROL_PRECISE_BIT, 0), strict=True):
            vk.vkCmdResetQueryPool(commands.raw, pool.raw, index, 1)
            vk.vkCmdBeginQuery(commands.raw, pool.raw, index, flags)
        yield
        for pool in self._pools:
            vk.vkCmdEndQuery(commands.raw, pool.raw, index)
        for pool in self._pools:
            pool.ended(commands, index, 1)

    def fetch(self) -> None:
        """Call this once the commands have finished."""
        for pool in self._pools:
            pool.fetch()

    def results(self) -> dict[str, PassStatistics]:
        """A pass in a loop gets the sum of its turns."""
        rows, names = np.hstack([pool.results for pool in self._pools]), np.array(self._passes, object)
        return {name: PassStatistics(*rows[names == name].sum(0).tolist()) for name in dict.fromkeys(self._passes)}
