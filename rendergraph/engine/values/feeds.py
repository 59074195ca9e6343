"""Feeds: each writes one bound value into one member of a table, in all the rows that take it at once."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from rendergraph.binding.bound import ValueSource
from rendergraph.binding.packing import fit, is_array, leaf_name, part_for, select
from rendergraph.core.checks import Array
from rendergraph.core.copying import LARGE_COPY, copy_into
from rendergraph.core.errors import BindingError
from rendergraph.engine.slots import Slots
from rendergraph.engine.values.tables import Table
from rendergraph.graph.addresses import BuiltinAddress, ColumnAddress, ManyAddress, unpack
from rendergraph.graph.arrays import convert
from rendergraph.spirv import Leaf
from rendergraph.spirv.interface import Element

Builtins = Callable[[BuiltinAddress], Sequence[int]]


def fitted(value: Array, source: ValueSource, leaf: Leaf, where: str) -> Array:
    try:
        return fit(part_for(leaf, value, source.fields), leaf)
    except ValueError as error:
        member = leaf_name(leaf, source.key)
        bound_as = f', bound as "{source.key}",' if member != source.key else ""
        raise BindingError(f'{where}: "{member}"{bound_as} {error}.') from None


def length_of(source: ValueSource, leaf: Leaf, draw: int, where: str) -> int:
    value = source.value(draw)
    exact = not (source.fields or leaf.untyped) and value.ndim and value.shape[1:] == leaf.shape[1:]
    return len(value if exact else fitted(value, source, leaf, where))


def _rows(rows: Sequence[int]) -> slice | Array:
    """A slice where one will do, since it is several times faster than an index array."""
    contiguous = list(rows) == list(range(rows[0], rows[0] + len(rows)))
    return slice(rows[0], rows[0] + len(rows)) if contiguous else np.array(rows)


class Feed:
    """A value of the graph, a pass or a draw_many."""

    def __init__(self, table: Table, source: ValueSource, leaf: Leaf, rows: Sequence[int], where: str) -> None:
        self.source, self._leaf, self._where = source, leaf, where
        self._views, self._rows = table.views(leaf), _rows(rows)
        self._is_plain = table.turns == 1 and isinstance(self._rows, slice)  # indexing gives a view of its rows
        self._exact = None if source.fields or is_array(leaf) else (np.dtype(leaf.dtype), leaf.shape)
        self._lengths = [leaf.shape[0] if leaf.shape else 0] * len(self._views)  # a row may have had another user

    def value(self) -> Array:
        return self.source.address.value(self.source.key, 0)

    def write(self, slot: int) -> None:
        value = self.value()
        if (value.dtype, value.shape) == self._exact:
            self._views[slot][self._rows] = value
        elif not is_array(self._leaf):
            self._views[slot][self._rows] = fitted(value, self.source, self._leaf, self._where)
        else:
            value = fitted(value, self.source, self._leaf, self._where)
            self._end_at(slot, len(value))
            if value.nbytes >= LARGE_COPY and self._is_plain:
                copy_into(self._views[slot][self._rows, : len(value)], value)
            else:
                self._views[slot][self._rows, : len(value)] = value

    def _end_at(self, slot: int, length: int) -> None:
        """What a longer array left behind must not show through."""
        if length < self._lengths[slot]:
            self._views[slot][self._rows, length : self._lengths[slot]] = 0
        self._lengths[slot] = length


class BuiltinFeed(Feed):
    def __init__(
        self, table: Table, source: ValueSource, leaf: Leaf, rows: Sequence[int], where: str, builtins: Builtins
    ) -> None:
        super().__init__(table, source, leaf, rows, where)
        self._builtins = builtins

    def value(self) -> Array:
        assert isinstance(self.source.address, BuiltinAddress)
        return np.array(self._builtins(self.source.address)[: self._leaf.shape[0] if self._leaf.shape else 1])


class TurnFeed(Feed):
    """rg_iteration."""

    def __init__(self, table: Table, source: ValueSource, leaf: Leaf, rows: Sequence[int], where: str) -> None:
        super().__init__(table, source, leaf, rows, where)
        self._by_turn = table.views_by_turn(leaf)

    def write(self, slot: int) -> None:
        fitted(np.array(0), self.source, self._leaf, self._where)  # which refuses anything but one number
        view = self._by_turn[slot]
        view[:, self._rows] = np.arange(len(view)).reshape(-1, *[1] * (view.ndim - 1))


class StreamFeed(Feed):
    """A draw_many's array. It is captured straight into the next frame's table, which saves one of two copies."""

    def __init__(
        self, table: Table, source: ValueSource, leaf: Leaf, rows: Sequence[int], where: str, slots: Slots
    ) -> None:
        super().__init__(table, source, leaf, rows, where)
        assert isinstance(source.address, ManyAddress)
        self._slots, self._address, self._store = slots, source.address, source.address.store
        self._captured: Array | None = None
        self._captured_slot = -1

    def detach(self) -> None:
        store, key = self._store, self.source.key
        if store.capture_targets.get(key) == self._capture_target:
            del store.capture_targets[key]
        if self._captured is not None and store.values.get(key) is self._captured:
            store.values[key] = np.array(self._captured)

    def _capture_target(self, value: Array) -> Array | None:
        view = self._views[0]
        if (
            value.dtype != view.dtype
            or value.shape[1:] != view.shape[2:]
            or not value.ndim
            or len(value) > view.shape[1]
            or not self._slots.usable
        ):
            return None
        slot = self._captured_slot = self._slots.next_free()
        captured: Array = self._views[slot][0, : len(value)]
        self._captured = captured
        if len(value) != self._lengths[slot]:
            self._end_at(slot, len(value))
        return captured

    def write(self, slot: int) -> None:
        if slot != self._captured_slot or self._address.store.values[self.source.key] is not self._captured:
            if self._store is not self._address.store:  # the pass was refilled
                self.detach()
                self._store = self._address.store
            self._store.capture_targets[self.source.key] = self._capture_target
            super().write(slot)


class ColumnFeed(Feed):
    """A value that each of a pass's draws binds for itself."""

    def __init__(self, table: Table, source: ValueSource, leaf: Leaf, row_of: dict[int, int], where: str) -> None:
        super().__init__(table, source, leaf, range(len(row_of)), where)
        self._row_of, self._numbers = row_of, list(row_of)

    def write(self, slot: int) -> None:
        assert isinstance(self.source.address, ColumnAddress)
        draws, key = self.source.address.owner.draws, self.source.key
        column, mixed = draws.numbers[key], key in draws.mixed
        in_order = not mixed and len(column) == len(self._numbers)
        stacked = self._stacked(list(column.values() if in_order else map(column.__getitem__, self._numbers)), mixed)
        if stacked is None:
            self.write_draws(slot, self._row_of)
        else:
            self._views[slot][self._rows] = stacked

    def _stacked(self, values: list[Any], mixed: bool) -> Array | None:
        """All the draws' values as one array, if they are alike and have the member's shape."""
        if self._leaf.untyped or any(isinstance(step, Element) for step in self.source.fields):
            return None
        first = unpack(values[0])
        if mixed and any((value.dtype, value.shape) != (first.dtype, first.shape) for value in map(unpack, values)):
            return None
        joined = np.frombuffer(b"".join(values), first.dtype).reshape(len(values), *first.shape)
        stacked = select(joined, self.source.fields)
        try:
            return convert(stacked, self._leaf.dtype) if stacked.shape[1:] == self._views[0].shape[1:] else None
        except ValueError:
            return None  # one at a time, the error names its draw

    def write_draws(self, slot: int, numbers: Collection[int]) -> None:
        assert isinstance(self.source.address, ColumnAddress)
        owner, view = self.source.address.owner, self._views[slot]
        for number in numbers:
            if (row := self._row_of.get(number)) is not None:
                where = f"{owner}, draw {number} ({owner.draws.sites.get(number, owner.site)})"
                value = fitted(self.source.value(number), self.source, self._leaf, where)
                if is_array(self._leaf):
                    view[row, : len(value)], view[row, len(value) :] = value, 0
                else:
                    view[row] = value
