"""Feeds for values that were captured in CUDA. They reach their table by a copy on the GPU, as the frame begins."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from rendergraph.binding.bound import ValueSource
from rendergraph.binding.packing import is_array
from rendergraph.core.checks import Array
from rendergraph.engine.values.feeds import ColumnFeed, fitted
from rendergraph.engine.values.tables import Table
from rendergraph.graph.addresses import ColumnAddress
from rendergraph.spirv import Leaf
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import span, tight
from rendergraph.vk.commands import Commands
from rendergraph.vk.uploads import Staged, Uploads


class CudaFeed(ColumnFeed):
    """One value for all of `rows`, or else one for each draw of `row_of`."""

    def __init__(
        self,
        table: Table,
        source: ValueSource,
        leaf: Leaf,
        rows: Sequence[int],
        row_of: dict[int, int],
        where: str,
        uploads: Uploads,
    ) -> None:
        super().__init__(table, source, leaf, row_of if isinstance(source.address, ColumnAddress) else {0: 0}, where)
        self._table, self._uploads, self._all_rows = table, uploads, rows
        self._is_alone = sum(other.path[0] == leaf.path[0] for other in table.block.leaves) == 1

    def write(self, slot: int) -> None:
        self.write_draws(slot, self._row_of)

    def write_draws(self, slot: int, numbers: Collection[int]) -> None:
        per_draw, leaf = isinstance(self.source.address, ColumnAddress), self._leaf
        for number in filter(self._row_of.__contains__, numbers):
            rows = [self._row_of[number]] if per_draw else list(self._all_rows)
            bound = self.source.value(number)
            value = fitted(bound, self.source, leaf, f"{self._where}, draw {number}" if per_draw else self._where)
            assert isinstance(value, CudaArray)
            if is_array(leaf):
                self._clear_after(slot, rows, len(value), per_draw)
            if value.size:
                staged = self._uploads.stage(value.spread(0, leaf.strides), recurring=True)
                runs = _runs(value.shape, leaf.strides, value.dtype.itemsize, self._is_alone)
                starts = [
                    self._table.offset(slot, row, turn) + leaf.offset
                    for row in rows
                    for turn in range(self._table.turns)
                ]
                regions = np.concatenate([runs + np.array([0, start, 0]) for start in starts])
                self._uploads.jobs.append(partial(self._copy, number, bound, staged, regions))

    def _clear_after(self, slot: int, rows: list[int], length: int, per_draw: bool) -> None:
        self._views[slot][rows, length : None if per_draw else self._lengths[slot]] = 0
        self._lengths[slot] = length

    def _copy(self, number: int, bound: Array, staged: Staged, regions: Array, commands: Commands) -> None:
        with suppress(KeyError):  # a frame that raised leaves its jobs to the next, whose values may be others
            if self.source.value(number) is bound:
                commands.copy_regions(staged.buffer, self._table.buffer, regions)


def _runs(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int, padding_is_free: bool) -> Array:
    """Rows of (offset, offset, bytes) that cover a member, and none of the others that lie between its elements."""
    if padding_is_free:
        return np.array([[0, 0, span(shape, strides, itemsize)]])
    outer = next(n for n in range(len(shape) + 1) if strides[n:] == tight(shape[n:], itemsize))
    offsets = np.array(strides[:outer], int) @ np.indices(shape[:outer]).reshape(
        outer, np.prod(shape[:outer], dtype=int)
    )
    return np.stack([offsets, offsets, np.full_like(offsets, span(shape[outer:], strides[outer:], itemsize))], 1)
