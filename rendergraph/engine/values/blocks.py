"""Decides which blocks of values share a table, and in which rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import count, filterfalse
from typing import NamedTuple

from rendergraph.binding.bound import BoundPass, Values, ValueSource
from rendergraph.core.copying import LARGE_COPY
from rendergraph.core.errors import BindingError
from rendergraph.engine.slots import Slots
from rendergraph.engine.values.cuda_feeds import CudaFeed
from rendergraph.engine.values.feeds import BuiltinFeed, Builtins, ColumnFeed, Feed, StreamFeed, TurnFeed, length_of
from rendergraph.engine.values.tables import Table, with_room
from rendergraph.graph.addresses import BuiltinAddress, ColumnAddress, ManyAddress, TurnAddress
from rendergraph.spirv import Block, ShaderResource
from rendergraph.vk.memory import Allocator, Purpose
from rendergraph.vk.uploads import Uploads

_Takers = tuple[int, ValueSource, tuple[int, ...], str]  # a leaf, its source, the rows that take it, and who for


class Member(NamedTuple):
    """A block as one batch of a pass fills it. `draws` are those that need a row each."""

    place: tuple[str, int, int]  # pass, batch, binding
    resource: ShaderResource
    values: Values
    draws: tuple[int, ...]
    where: str


def members_of(bound: BoundPass) -> Iterator[Member]:
    draws = defaultdict(list)
    for draw in bound.draws:
        draws[draw.batch].append(draw.number)
    for index, batch in enumerate(bound.batches):
        for resource, values in batch.pairs():
            if isinstance(values, Values):
                numbers = tuple(draws[index]) if values.per_draw else ()
                yield Member((bound.spec.name, index, resource.binding), resource, values, numbers, batch.where)


def grouped(members: Iterable[Member]) -> dict[Hashable, list[Member]]:
    """Blocks of one layout share a table, so that a value of the graph reaches all of its passes in one write.

    Arrays have their own, since each grows by itself, and so do a pass's rows of draws, since those are many.
    """
    groups: dict[Hashable, list[Member]] = defaultdict(list)
    shared: dict[int, list[Member]] = {}  # by the block's identity, since a layout is slow to hash
    for member in members:
        block = member.resource.block
        if member.draws or (block and block.stride) or member.values.loop:
            groups[block, member.values].append(member)
        else:
            (shared.get(id(block)) or shared.setdefault(id(block), groups[block, None])).append(member)
    return groups


def _rows_for(members: list[Member], before: dict[Values, int]) -> dict[Values, int]:
    kept = {member.values: before.get(member.values) for member in members}
    free = filterfalse(set(kept.values()).__contains__, count())
    return {values: next(free) if row is None else row for values, row in kept.items()}


class BlockGroup:
    """One table with its feeds. Members that take the same values share a row.

    It takes over the table and rows of the group `before` it if it can, so that other passes stay recorded.
    """

    def __init__(
        self,
        members: list[Member],
        before: "BlockGroup | None",
        allocator: Allocator,
        slots: Slots,
        builtins: Builtins,
        uploads: Uploads,
    ) -> None:
        self._uploads = uploads
        self.members, self._allocator, self._slots, self._builtins = members, allocator, slots, builtins
        first = members[0]
        assert first.resource.block
        self._block: Block = first.resource.block
        self._row_of_draw = {number: row for row, number in enumerate(sorted({n for m in members for n in m.draws}))}
        self._loop = first.values.loop
        self._is_shared = not (self._row_of_draw or self._block.stride or self._loop)
        before = before if self._is_shared else None
        self._row_of_values: dict[Values, int] = _rows_for(members, before._row_of_values if before else {})
        self._arrays = [
            (s, leaf) for s, leaf in zip(first.values.sources, self._block.leaves, strict=True) if s and leaf.unsized
        ]
        self._measured = any(member.resource.measured for member in members)
        self.lengths = self._measure()
        self.feeds: list[Feed] = []
        self._fed: dict[_Takers, Feed] = {}
        self.table: Table
        if before and max(self._row_of_values.values()) < before.table.rows:
            self.table = before.table
            self._feed(False, before._fed)
        else:
            self._allocate()

    def identity(self, values: Values) -> Hashable:
        """What recorded commands depend on, besides a loop's turn."""
        return self.table, self._row_of_values[values], tuple(self.lengths) if self._measured else None

    def locate(self, values: Values, draw: int, slot: int, turn: int) -> tuple[int, int]:
        """The offset and range of a draw's block. A shader that asks for an array's length must see its exact end."""
        row = self._row_of_draw[draw] if self._row_of_draw else self._row_of_values[values]
        length = self.lengths[row] if self._measured and self.lengths else self.table.capacity
        return self.table.offset(slot, row, turn if self._loop else 0), max(
            1, self._block.size + length * self._block.stride
        )

    @property
    def can_grow(self) -> bool:
        return bool(self._arrays or self._loop)

    @property
    def _turns(self) -> int:
        return (self._loop and self._loop.times) or 1

    def make_room(self) -> bool:
        """Follow the lengths of its arrays and its loop. Returns whether recorded commands are now out of date."""
        before, lengths = self.lengths, self._measure()
        grows = max(lengths, default=0) > self.table.capacity or self._turns > self.table.turns
        self.lengths = lengths
        if grows:
            self._allocate()
        return grows or (self._measured and lengths != before)

    def _measure(self) -> list[int]:
        if not self._arrays:
            return []
        lengths: list[int] = []
        where = self.members[0].where
        for draw in self._row_of_draw or [0]:
            each = {length_of(source, leaf, draw, where) for source, leaf in self._arrays}
            if len(each) > 1:
                raise BindingError(
                    f'{where}: the fields of "{self.members[0].resource.name}" differ in length: {each}.'
                )
            lengths += each
        return lengths

    def _allocate(self) -> None:
        first, gpu = self.members[0], self._allocator.gpu
        capacity = 0
        if self._block.stride:
            most = (gpu.limits.maxStorageBufferRange - self._block.size) // self._block.stride
            longest = max(self.lengths, default=1)
            gpu.within(longest, most, f'{first.where}: the length of "{first.resource.name}"')
            capacity = min(max(1, longest) if self._row_of_draw else with_room(longest), most)
        else:
            uniform = first.resource.kind == "uniform"
            most = gpu.limits.maxUniformBufferRange if uniform else gpu.limits.maxStorageBufferRange
            gpu.within(self._block.size, most, f'{first.where}: the size of "{first.resource.name}"')
        streams, turns = self._streams(), 1 << (self._turns - 1).bit_length()
        rows = max(4, 2 * max(self._row_of_values.values())) if self._is_shared else len(self._row_of_draw) or 1
        purpose: Purpose = "staging" if streams else "values"
        table = Table(
            self._allocator, self._slots.count, self._block, rows, capacity, purpose, first.resource.name, turns
        )
        self.detach()
        self.table = table
        self._feed(streams, {})

    def _streams(self) -> bool:
        """Whether the table is in host memory, where it can serve as the graph's own copy of a draw_many's array.

        The graph must have one there: the GPU's memory is slow to read, and goes with a lost device. An object's data
        is read once, so the GPU can fetch a small array across the bus. For a large one that halves the frame rate,
        which is worse than a second copy.
        """
        of_objects = any(isinstance(s.address, ManyAddress) and not s.on_gpu for s, _ in self._arrays)
        nbytes = max(self.lengths, default=0) * self._block.stride
        moves_near = nbytes >= LARGE_COPY and 2 * nbytes * self._slots.count <= self._allocator.aperture
        return of_objects and not (moves_near or self._row_of_draw or self._loop)

    def _feed(self, streams: bool, known: Mapping[_Takers, Feed]) -> None:
        """Give the table its feeds. Those that are `known` have already written into it."""
        takers: dict[tuple[int, ValueSource], list[int]] = defaultdict(list)
        for values, row in self._row_of_values.items():
            for index, source in enumerate(values.sources):
                if source:
                    takers[index, source] += self._row_of_draw.values() or [row]
        wheres = {self._row_of_values[member.values]: member.where for member in reversed(self.members)}
        keys = [(index, source, tuple(rows), wheres[rows[0]]) for (index, source), rows in takers.items()]
        self._fed = {key: known.get(key) or self._new_feed(key, streams) for key in keys}
        self.feeds = list(self._fed.values())

    def _new_feed(self, takers: _Takers, streams: bool) -> Feed:
        (index, source, rows, where), table = takers, self.table
        leaf = self._block.leaves[index]
        if source.on_gpu:
            return CudaFeed(table, source, leaf, rows, self._row_of_draw, where, self._uploads)
        if isinstance(source.address, ColumnAddress):
            return ColumnFeed(table, source, leaf, self._row_of_draw, where)
        if isinstance(source.address, TurnAddress):
            return TurnFeed(table, source, leaf, rows, where)
        if isinstance(source.address, BuiltinAddress):
            return BuiltinFeed(table, source, leaf, rows, where, self._builtins)
        if streams and leaf.unsized and not source.fields and isinstance(source.address, ManyAddress):
            return StreamFeed(table, source, leaf, rows, where, self._slots)
        return Feed(table, source, leaf, rows, where)

    def detach(self) -> None:
        for feed in self.feeds:
            if isinstance(feed, StreamFeed):
                feed.detach()
