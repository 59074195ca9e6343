"""The indirect commands behind a draw_many. They are data, so `which` can change with nothing recorded again."""

from typing import Any

import numpy as np

from rendergraph.binding.bound import Geometry
from rendergraph.core.checks import Array
from rendergraph.engine.values.tables import with_room
from rendergraph.graph.addresses import ManyAddress
from rendergraph.graph.mesh import shape_of
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.memory import Allocator

_COMMAND_BYTES = 20  # index count, instance count, first index, vertex offset, first instance


def _mesh_commands(geometry: Geometry) -> Array:
    vertices = np.array([shape_of(mesh).vertex_count or 0 for mesh in geometry.meshes])
    counts = np.array(
        [n if m.indices is None else len(m.indices) for m, n in zip(geometry.meshes, vertices, strict=True)]
    )
    ones = np.ones_like(counts)
    return np.stack([counts, ones, counts.cumsum() - counts, vertices.cumsum() - vertices, ones], 1).astype(np.uint32)


class Objects:
    """In each slot, a row that holds the count, and then a command for each run of objects with the same mesh."""

    def __init__(self, allocator: Allocator, slots: int, address: ManyAddress, geometry: Geometry, where: str) -> None:
        gpu = allocator.gpu
        gpu.require("multiDrawIndirect", where)
        gpu.require("drawIndirectFirstInstance", where)
        self._allocator, self._slots, self._address, self._where = allocator, slots, address, where
        self._counted = "drawIndirectCount" in gpu.adapter.features
        self._templates = _mesh_commands(geometry)
        self._which: Array | None = None
        self._commands = self._templates[:0]
        self.capacity = -1
        self.make_room()

    @property
    def which(self) -> Array:
        return self._address.store.which

    def make_room(self) -> bool:
        """Whether it had to grow."""
        if len(self.which) <= self.capacity:
            return False
        gpu, capacity = self._allocator.gpu, with_room(len(self.which))
        gpu.within(capacity, gpu.limits.maxDrawIndirectCount, f"{self._where}: the room for objects")
        buffer = Buffer(gpu, self._slots * (capacity + 1) * _COMMAND_BYTES, "draw_many commands")
        self._memory = buffer.allocate(self._allocator, "values").mapped().view(np.uint32).reshape(self._slots, -1, 5)
        self.buffer, self.capacity, self._numbers = buffer, capacity, np.arange(capacity, dtype=np.uint32)
        return True

    def write(self, slot: int) -> None:
        if self._which is not self.which:
            self._which, self._commands = self.which, self._commands_for(self.which)
        count = self._memory[slot, 0, 0] = len(self._commands)
        self._memory[slot, 1 : count + 1] = self._commands
        if not self._counted:
            self._memory[slot, count + 1 :] = 0

    def _commands_for(self, which: Array) -> Array:
        changes = which[1:] != which[:-1]
        if 2 * np.count_nonzero(changes) >= len(which):  # too few runs to be worth finding
            commands = self._templates.take(which, axis=0)
            commands[:, 4] = self._numbers[: len(which)]
            return commands
        starts = np.flatnonzero(np.concatenate([[True], changes]))
        commands = self._templates.take(which[starts], axis=0)
        commands[:, 1], commands[:, 4] = np.diff(starts, append=len(which)), starts
        return commands

    def call(self, slot: int) -> tuple[str, tuple[Any, ...]]:
        raw, start = self.buffer.raw, slot * (self.capacity + 1) * _COMMAND_BYTES
        first_command = start + _COMMAND_BYTES
        if self._counted:
            return "vkCmdDrawIndexedIndirectCount", (raw, first_command, raw, start, self.capacity, _COMMAND_BYTES)
        return "vkCmdDrawIndexedIndirect", (raw, first_command, self.capacity, _COMMAND_BYTES)
