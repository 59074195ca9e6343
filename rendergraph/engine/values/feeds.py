"""Feeds: each writes one bound value into one member of a table, in all the rows that take it at once."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from rendergraph.binding.bound import Builtin, Column, ValueSource, scope_at, value_of
from rendergraph.binding.packing import fit, is_array, leaf_name, select
from rendergraph.core.checks import Array
from rendergraph.core.errors import BindingError
from rendergraph.engine.slots import Slots
from rendergraph.engine.values.tables import Table
from rendergraph.graph.arrays import convert
from rendergraph.graph.draws import unpack
from rendergraph.spirv import Leaf

Builtins = Callable[[Builtin], Sequence[int]]


def fitted(value: Array, source: ValueSource, leaf: Leaf, where: str) -> Array:
    try:
        return fit(select(value, source.fields), leaf)
    except ValueError as error:
        member = leaf_name(leaf, source.key)
        bound_as = f', bound as "{source.key}",' if member != source.key else ""
        raise BindingError(f'{where}: "{member}"{bound_as} {error}.') from None


def length_of(source: ValueSource, leaf: Leaf, draw: int, where: str) -> int:
    value = value_of(source, draw)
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
        self._exact = None if source.fields or is_array(leaf) else (np.dtype(leaf.dtype), leaf.shape)
        self._lengths = [leaf.shape[0] if leaf.shape else 0] * len(self._views)  # a row may have had another user

    def value(self) -> Array:
        value: Array = scope_at(self.source.address)._values[self.source.key]
        return value

    def write(self, slot: int) -> None:
        value = self.value()
        if (value.dtype, value.shape) == self._exact:
            self._views[slot][self._rows] = value
        elif not is_array(self._leaf):
            self._views[slot][self._rows] = fitted(value, self.source, self._leaf, self._where)
        else:
            value = fitted(value, self.source, self._leaf, self._where)
            self._views[slot][self._rows, : len(value)] = value
            self._end_at(slot, len(value))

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
        assert isinstance(self.source.address, Builtin)
        return np.array(self._builtins(self.source.address)[: self._leaf.shape[0] if self._leaf.shape else 1])


class StreamFeed(Feed):
    """A draw_many's array. It is captured straight into the next frame's table, which saves one of two copies."""

    def __init__(
        self, table: Table, source: ValueSource, leaf: Leaf, rows: Sequence[int], where: str, slots: Slots
    ) -> None:
        super().__init__(table, source, leaf, rows, where)
        self._slots, self._scope = slots, scope_at(source.address)
        self._captured: Array | None = None
        self._captured_slot = -1

    def attach(self) -> None:
        if self._scope is not scope_at(self.source.address):
            self.detach()
            self._scope = scope_at(self.source.address)
        self._scope._rooms[self.source.key] = self._room

    def detach(self) -> None:
        key = self.source.key
        if self._scope._rooms.get(key) == self._room:
            del self._scope._rooms[key]
        if self._captured is not None and self._scope._values.get(key) is self._captured:
            self._scope._values[key] = np.array(self._captured)

    def _room(self, value: Array) -> Array | None:
        room = self._views[0]
        if (
            value.dtype != room.dtype
            or value.shape[1:] != room.shape[2:]
            or not value.ndim
            or len(value) > room.shape[1]
            or not self._slots.usable
        ):
            return None
        slot = self._captured_slot = self._slots.next_free()
        self._captured = self._views[slot][0, : len(value)]
        self._end_at(slot, len(value))
        return self._captured

    def write(self, slot: int) -> None:
        if slot != self._captured_slot or self.value() is not self._captured:
            super().write(slot)


class ColumnFeed(Feed):
    """A value that each of a pass's draws binds for itself."""

    def __init__(self, table: Table, source: ValueSource, leaf: Leaf, row_of: dict[int, int], where: str) -> None:
        super().__init__(table, source, leaf, range(len(row_of)), where)
        self._row_of, self._numbers = row_of, list(row_of)

    def write(self, slot: int) -> None:
        assert isinstance(self.source.address, Column)
        draws, key = self.source.address.owner._draws, self.source.key
        column, mixed = draws.numbers[key], key in draws.mixed
        in_order = not mixed and len(column) == len(self._numbers)
        stacked = self._stacked(list(column.values() if in_order else map(column.__getitem__, self._numbers)), mixed)
        if stacked is None:
            self.write_draws(slot, self._row_of)
        else:
            self._views[slot][self._rows] = stacked

    def _stacked(self, values: list[Any], mixed: bool) -> Array | None:
        """All the draws' values as one array, if they are alike and have the member's shape."""
        if self._leaf.untyped:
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
        assert isinstance(self.source.address, Column)
        owner, view = self.source.address.owner, self._views[slot]
        for number in numbers:
            if (row := self._row_of.get(number)) is not None:
                where = f"{owner}, draw {number} ({owner._draws.sites.get(number, owner._site)})"
                value = fitted(value_of(self.source, number), self.source, self._leaf, where)
                if is_array(self._leaf):
                    view[row, : len(value)], view[row, len(value) :] = value, 0
                else:
                    view[row] = value
