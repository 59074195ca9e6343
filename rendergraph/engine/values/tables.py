"""A transform buffer: rows of one block layout, with a copy for each frame in flight."""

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
    """`capacity` is the room for a runtime array, in elements."""

    def __init__(
        self, allocator: Allocator, slots: int, block: Block, rows: int, capacity: int, purpose: Purpose, name: str
    ) -> None:
        limits = allocator.gpu.limits
        alignment = max(limits.minUniformBufferOffsetAlignment, limits.minStorageBufferOffsetAlignment, 16)
        self.block, self.rows, self.capacity = block, rows, capacity
        self.row_bytes = round_up(block.size + capacity * block.stride, alignment)
        self.buffer = Buffer(allocator.gpu, slots * rows * self.row_bytes, f'values of "{name}"')
        self._memory = self.buffer.allocate(allocator, purpose).mapped().reshape(slots, -1)
        self._memory[:] = 0

    def offset(self, slot: int, row: int) -> int:
        return (slot * self.rows + row) * self.row_bytes

    def views(self, leaf: Leaf) -> list[Array]:
        """For each slot, the leaf in every row."""
        return [leaf_view(memory, leaf, self.capacity, self.rows, self.row_bytes) for memory in self._memory]
