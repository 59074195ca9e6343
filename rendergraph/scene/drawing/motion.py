"""What each renderer keeps of its last frame, for the output "motion". It outlasts edits of the scene."""

from collections.abc import Hashable
from itertools import count

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.views import previous
from rendergraph.scene.drawing.contents import Contents
from rendergraph.scene.drawing.parts import Parts, record

_SLOT = record(at="u4", owner="u4", part="u4")
_NOBODY = np.empty(0, np.int64)


class Motion:
    """Adds the passes that fill "clips_before" and "moved_before"."""

    def __init__(self, parts: Parts, wanted: bool) -> None:
        self._wanted = wanted
        self._objects = _Trails(parts, "remember", "placed", "clips_before", item_bytes=64, trail_bytes=80)
        self._vertices = _Trails(parts, "remember_vertices", "moved", "moved_before", item_bytes=12, trail_bytes=32)
        self._owners: dict[Hashable, int] = {}  # a number for each deformed primitive
        self._next_owner = 0

    def fill(self, contents: Contents) -> None:
        self._objects.fill(contents.identities() if self._wanted else _NOBODY)
        deformed = contents.deformed if self._wanted else {}
        self._owners = {key: self._owners.get(key, new) for key, new in zip(deformed, count(self._next_owner))}
        self._next_owner += len(deformed)
        vertices = (self._owners[key] << 32 | np.arange(length) for key, length in deformed.items())
        self._vertices.fill(np.concatenate([_NOBODY, *vertices]))


class _Trails:
    """A buffer loses its content when it grows, so there are two: the one in use, and the one that it has replaced."""

    def __init__(self, parts: Parts, name: str, source: str, result: str, *, item_bytes: int, trail_bytes: int) -> None:
        self._parts, self._name, self._result = parts, name, result
        self._item_bytes, self._trail_bytes = item_bytes, trail_bytes
        self._pass = parts.compute_pass(name, source, result)
        self._identities, self._slots = _NOBODY, _NOBODY
        self._capacity, self._buffers = 1, (f"{name} 0", f"{name} 1")
        for buffer in self._buffers:
            parts.lasting(buffer, trail_bytes)

    def fill(self, identities: Array) -> None:
        parts, pass_, table = self._parts, self._pass, f"{self._name} slots"
        if not np.array_equal(identities, self._identities):
            self._identities, self._slots = identities, _slots_for(identities, self._identities, self._slots)
        if self._capacity < (needed := int(self._slots.max(initial=0)) + 1):
            capacity = max(2 * self._capacity, needed)
            parts.lasting(self._buffers[1], self._trail_bytes * capacity)
            self._capacity, self._buffers = capacity, self._buffers[::-1]
        rows = np.empty(len(identities), _SLOT)
        rows["at"], (rows["owner"], rows["part"]) = self._slots, np.divmod(identities, 1 << 32)
        parts.table(table, rows)
        parts.scratch(self._result, self._item_bytes * len(rows))
        trails, outgrown = map(parts.__getitem__, self._buffers)
        pass_["slots"], pass_["outgrown"] = parts[table], outgrown
        pass_["trails"], pass_["trails_before"] = trails, previous(trails)
        pass_.enabled, pass_.threads = len(rows) > 0, max(len(rows), 1)


def _slots_for(identities: Array, before: Array, slots_before: Array) -> Array:
    """Those that were there before keep their slots, and the others take the lowest that are free."""
    distinct, places = np.unique(identities, return_inverse=True)
    _, staying, found = np.intersect1d(distinct, before, return_indices=True)
    slots = np.full(len(distinct), -1)
    slots[staying] = slots_before[found]
    slots[slots < 0] = np.setdiff1d(np.arange(len(distinct)), slots)[: len(distinct) - len(staying)]
    return slots[places]
