"""What each renderer keeps of its last frame, for the output "motion". It outlasts edits of the scene."""

from collections.abc import Hashable
from itertools import count

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.views import previous
from rendergraph.graph.passes import ComputePass
from rendergraph.scene.drawing.contents import Contents
from rendergraph.scene.drawing.parts import Parts, record, shader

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
    """A buffer would lose its content if it grew, so more slots get a further page, with a pass of its own."""

    def __init__(self, parts: Parts, name: str, source: str, result: str, *, item_bytes: int, trail_bytes: int) -> None:
        self._parts, self._name, self._source, self._result = parts, name, source, result
        self._item_bytes, self._trail_bytes = item_bytes, trail_bytes
        self._group, self._capacity = parts.graph.group(parts[name]), 0
        self._identities, self._slots = _NOBODY, _NOBODY

    def fill(self, identities: Array) -> None:
        if not np.array_equal(identities, self._identities):
            self._identities, self._slots = identities, _slots_for(identities, self._identities, self._slots)
        rows = np.empty(len(identities), _SLOT)
        rows["at"], (rows["owner"], rows["part"]) = self._slots, np.divmod(identities, 1 << 32)
        self._parts.table(f"{self._name} slots", rows)
        self._parts.scratch(self._result, self._item_bytes * len(rows))
        if (lacking := int(self._slots.max(initial=0)) + 1 - self._capacity) > 0:
            self._add_page(max(lacking, self._capacity))
        for page in self._group.passes.values():
            assert isinstance(page, ComputePass)
            page.enabled, page.threads = len(rows) > 0, max(len(rows), 1)

    def _add_page(self, slots: int) -> None:
        parts, graph = self._parts, self._parts.graph
        name = f"{self._group.name}/from {self._capacity}"
        bind = {
            **parts.named(self._source, self._result),
            "trails": name,
            "trails_before": previous(name),
            "slots": parts[f"{self._name} slots"],
            "first_slot": self._capacity,
        }
        with self._group:
            graph.buffer(name, nbytes=self._trail_bytes * slots, persistent=True)
            graph.compute_pass(name, shader(f"{self._name}.comp"), threads=1, bind=bind)
        self._capacity += slots


def _slots_for(identities: Array, before: Array, slots_before: Array) -> Array:
    """Those that were there before keep their slots, and the others take the lowest that are free."""
    distinct, places = np.unique(identities, return_inverse=True)
    _, staying, found = np.intersect1d(distinct, before, return_indices=True)
    slots = np.full(len(distinct), -1)
    slots[staying] = slots_before[found]
    slots[slots < 0] = np.setdiff1d(np.arange(len(distinct)), slots)[: len(distinct) - len(staying)]
    return slots[places]
