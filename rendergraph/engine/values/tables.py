"""A transform buffer: rows of one block layout, with a copy for each frame in flight."""

from typing import Any

from rendergraph.binding.packing import leaf_view
from rendergraph.core.checks import Array
from rendergraph.core.rounding import round_up
from rendergraph.spirv import Block, Leaf
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.memory import Allocator, Purpose


def with_room(length: int) -> int:
    """A capacity that lets an array grow for a while with nothing recorded again."""
    return max(64, 1 << (length - 1).bit_length()) if length <= 1 << 16 else length + length // 4


class Table:
    """`capacity` is the room for a runtime array, in elements. Each of a loop's `turns` has a copy of all the rows."""

    def __init__(
        self,
        allocator: Allocator,
        slots: int,
        block: Block,
        rows: int,
        capacity: int,
        purpose: Purpose,
        name: str,
        turns: int = 1,
    ) -> None:
        limits = allocator.gpu.limits
        alignment = max(limits.minUniformBufferOffsetAlignment, limits.minStorageBufferOffsetAlignment, 16)
        alignment = max(alignment, limits.minTexelBufferOffsetAlignment)
        self.block, self.rows, self.capacity, self.turns = block, rows, capacity, turns
        self.row_bytes = round_up(block.size + capacity * block.stride, alignment)
        self.buffer = Buffer(allocator.gpu, slots * turns * rows * self.row_bytes, f'values of "{name}"')
        self._memory = self.buffer.allocate(allocator, purpose).mapped().reshape(slots, -1)
        self._memory[:] = 0

    def offset(self, slot: int, row: int, turn: int = 0) -> int:
        return ((slot * self.turns + turn) * self.rows + row) * self.row_bytes

    def views(self, leaf: Leaf) -> list[Any]:
        """For each slot, the leaf in every row."""
        return [each[0] if self.turns == 1 else _EveryTurn(each) for each in self.views_by_turn(leaf)]

    def views_by_turn(self, leaf: Leaf) -> list[Array]:
        views = (
            leaf_view(memory, leaf, self.capacity, self.turns * self.rows, self.row_bytes) for memory in self._memory
        )
        return [view.reshape(self.turns, self.rows, *view.shape[1:]) for view in views]


class _EveryTurn:
    """Rows that pass what is assigned to them on to the copy of each turn."""

    def __init__(self, by_turn: Array) -> None:
        self._by_turn, self.shape = by_turn, by_turn.shape[1:]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._by_turn[:, *(index if isinstance(index, tuple) else (index,))] = value
