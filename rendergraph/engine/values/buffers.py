"""The transform buffers: keeps every slot's copy of every bound value current, writing only what changed."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rendergraph.binding.bound import BoundGraph, BoundPass
from rendergraph.core.specs import ImageSpec, ResourceSpec
from rendergraph.core.views import View
from rendergraph.engine.slots import Slots
from rendergraph.engine.texture_tables import ResidentTables
from rendergraph.engine.values.blocks import BlockGroup, Member, grouped, members_of
from rendergraph.engine.values.feeds import ColumnFeed, Feed
from rendergraph.engine.values.lengths import LengthCheck, length_checks
from rendergraph.engine.values.objects import Objects
from rendergraph.graph.addresses import FRAME_KEY, WHICH, BuiltinAddress, ManyAddress, TurnAddress, ValueKey
from rendergraph.graph.dirty import DirtyValues
from rendergraph.graph.model import PassState
from rendergraph.vk.memory import Allocator
from rendergraph.vk.uploads import Uploads

_FEW_DRAWS = 16  # beyond this many single changes, writing the whole column is faster


class BuiltinValues:
    """What rg_frame, rg_resolution and rg_threads hold."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self.resources: Mapping[str, ResourceSpec] = {}

    def __call__(self, builtin: BuiltinAddress) -> Sequence[int]:
        extent = builtin.extent
        if not isinstance(extent, View):
            return extent or [self._slots.frames % 2**31]
        image = self.resources[extent.name]
        assert isinstance(image, ImageSpec)
        width, height, slices = image.extent_at(extent.mip or 0)
        return width, height, image.layers * slices if extent.layer is None else 1


class Blocks(NamedTuple):
    """What one pass's recorded commands know of the transform buffers."""

    places: tuple[Hashable, ...]
    take_turns: bool


class ValueBuffers:
    def __init__(self, allocator: Allocator, slots: Slots, uploads: Uploads, dirty: DirtyValues) -> None:
        self._uploads, self._dirty = uploads, dirty
        self._allocator, self._slots, self._all_slots = allocator, slots, (1 << slots.count) - 1
        self.generation = 0  # rises whenever recorded commands go out of date
        self.builtins = BuiltinValues(slots)
        self.texture_tables = ResidentTables(slots.count)
        self.places: dict[tuple[str, int, int], BlockGroup] = {}
        self.objects: dict[ManyAddress, Objects] = {}
        self._passes: dict[str, tuple[BoundPass, list[Member]]] = {}
        self._groups: dict[Hashable, BlockGroup] = {}
        self._identities: dict[str, Blocks] = {}
        self._checks: list[LengthCheck] = []
        self._feeds: dict[ValueKey, list[Feed | Objects]] = {}
        self._guards: dict[ValueKey, list[BlockGroup | Objects | LengthCheck]] = {}  # what must look at a new length
        self._stale: dict[Feed | Objects, int] = {}  # with a bit for each slot that lacks the value
        self._stale_draws: dict[ColumnFeed, list[set[int]]] = {}
        self._unguarded: dict[BlockGroup | Objects | LengthCheck, None] = {}
        self._counts_frames = False
        self._stamps: dict[PassState, object] = {}
        self._graph: BoundGraph | None = None
        self._turns: Mapping[str, int] = {}
        self._whole = True  # false while the tables are being rearranged, and so after an exception in the middle

    def lay_out(self, graph: BoundGraph, resources: Mapping[str, ResourceSpec], turns: Mapping[str, int]) -> None:
        """Follow a change of structure or size. Tables whose members stayed the same are kept."""
        before = self._graph
        if not self._whole:
            self._graph = graph
            self._start_afresh()
        elif graph is not before:
            self._follow(graph, before)
            self._graph = graph
        if turns != self._turns:
            for counter in [each for each in self._feeds if isinstance(each[0], TurnAddress)]:
                self._note(counter)
            self._turns, self.generation = turns, self.generation + 1
        stamps = {bound.owner: bound.owner.stamp for bound in graph.passes.values() if bound.draws}
        resized = resources is not self.builtins.resources
        if resized or stamps != self._stamps:
            for address, key in self._feeds:  # the draws of a refilled pass have new values, and nothing says which
                refilled = address.owner and stamps[address.owner] != self._stamps.get(address.owner)
                if refilled or (resized and isinstance(address, BuiltinAddress)):
                    self._note((address, key))
            self._stamps, self.builtins.resources = stamps, resources

    def identity(self, name: str) -> Blocks:
        if (known := self._identities.get(name)) is None:
            bound, members = self._passes[name]
            blocks = (self.places[each.place].identity(each.values) for each in members)
            merged = (objects.buffer for (owner, _), objects in self.objects.items() if owner is bound.owner)
            known = self._identities[name] = Blocks((*blocks, *merged), any(each.values.loop for each in members))
        return known

    def write(self, slot: int) -> None:
        """Bring a slot up to date. If a value does not fit, this raises, and tries again in the next frame."""
        dirty = self._dirty
        if not self._whole:
            self._start_afresh()
        stale, bit = self._stale, 1 << slot
        if dirty.resized:
            for key in dirty.resized:
                self._note(key)
            dirty.resized.clear()
        for key in dirty.values:
            for feed in self._feeds.get(key, ()):
                stale[feed] = self._all_slots
        dirty.values.clear()
        if self._counts_frames:
            self._note(FRAME_KEY)
        if dirty.rows:
            self._note_draws()
        if self._unguarded:
            self._follow_lengths()
            stale = self._stale
        for feed, slots in list(stale.items()):
            if slots & bit:
                feed.write(slot)
                if slots == bit:
                    del stale[feed]
                else:
                    stale[feed] = slots ^ bit
        if self._stale_draws:
            self._write_draws(slot)
        if self.texture_tables.uses:
            self.texture_tables.write(slot)

    def detach(self) -> None:
        for group in self._groups.values():
            group.detach()

    def _note(self, key: ValueKey) -> None:
        for feed in self._feeds.get(key, ()):
            self._stale[feed] = self._all_slots
        for guard in self._guards.get(key, ()):
            self._unguarded[guard] = None

    def _note_draws(self) -> None:
        for key, numbers in self._dirty.rows.items():
            if len(numbers) > _FEW_DRAWS or key in self._guards:
                self._note(key)
                continue
            for feed in self._feeds.get(key, ()):
                assert isinstance(feed, ColumnFeed)
                for pending in self._stale_draws.setdefault(feed, [set() for _ in range(self._slots.count)]):
                    pending |= numbers
        self._dirty.rows.clear()

    def _write_draws(self, slot: int) -> None:
        for feed, pending in list(self._stale_draws.items()):
            feed.write_draws(slot, pending[slot])
            pending[slot].clear()
            if not any(pending):
                del self._stale_draws[feed]

    def _follow_lengths(self) -> None:
        for guard in list(self._unguarded):
            if isinstance(guard, LengthCheck):
                guard.run()
            else:
                self._whole = False
                if guard.make_room():
                    self.generation += 1
                    self._identities = {}
                    self._index([guard])
                self._whole = True
            self._unguarded.pop(guard, None)

    def _start_afresh(self) -> None:
        assert self._graph
        self.detach()
        self._passes, self._groups, self.objects, self._identities = {}, {}, {}, {}
        self._rebuild(self._graph)

    def _follow(self, graph: BoundGraph, before: BoundGraph | None) -> None:
        known = self._passes
        changed = {
            name: bound for name, bound in graph.passes.items() if name not in known or known[name][0] is not bound
        }
        if (
            len(known) != len(graph.passes)
            or (self._checks and before and before.layouts != graph.layouts)
            or not all(name in known and _has_the_same_values(bound, *known[name]) for name, bound in changed.items())
        ):
            self._rebuild(graph)
        elif changed:
            self.generation += 1
            known.update({name: (bound, known[name][1]) for name, bound in changed.items()})

    def _rebuild(self, graph: BoundGraph) -> None:
        passes, objects, services = {}, {}, (self._allocator, self._slots, self.builtins, self._uploads)
        for name, bound in graph.passes.items():
            same = name in self._passes and self._passes[name][0] is bound
            passes[name] = self._passes[name] if same else (bound, list(members_of(bound)))
            for draw, geometry in bound.merged_draws() if bound.geometries else ():
                address, where = ManyAddress(bound.owner, draw.number), bound.batches[draw.batch].where
                if same:
                    objects[address] = self.objects[address]
                else:
                    objects[address] = Objects(self._allocator, self._slots.count, address, geometry, where)
        groups, known, kept = {}, self._passes, self._groups
        for key, members in grouped(member for _, each in passes.values() for member in each).items():
            old = self._groups.get(key)
            groups[key] = old if old and old.members == members else BlockGroup(members, old, *services)

        before: set[BlockGroup | Objects] = {*self._groups.values(), *self.objects.values()}
        self._whole = False
        self.detach()
        moved = [group for key, group in groups.items() if key not in kept or kept[key].table is not group.table]
        outdated = {member.place[0] for group in moved for member in group.members}
        self._identities = {
            name: each
            for name, each in self._identities.items()
            if passes.get(name) is known[name] and name not in outdated
        }
        self._passes, self._groups, self.objects = passes, groups, objects
        self.places = {member.place: group for group in groups.values() for member in group.members}
        self._checks = [
            check
            for bound in graph.passes.values()
            if bound.by_instance
            for check in length_checks(bound, graph.layouts)
        ]
        self.texture_tables.follow(graph)
        self.generation += 1
        now: list[BlockGroup | Objects] = [*groups.values(), *objects.values()]
        self._index([each for each in now if each not in before])
        self._unguarded.update(dict.fromkeys(self._checks))
        self._whole = True

    def _index(self, new: Sequence[BlockGroup | Objects]) -> None:
        """Map keys to what they affect. `new` are the groups and objects that may have new feeds."""
        feeds: dict[ValueKey, list[Feed | Objects]] = defaultdict(list)
        guards: dict[ValueKey, list[BlockGroup | Objects | LengthCheck]] = defaultdict(list)
        for group in self._groups.values():
            for feed in group.feeds:
                feeds[feed.source[:2]].append(feed)
                if group.can_grow:
                    guards[feed.source[:2]].append(group)
        for address, objects in self.objects.items():
            feeds[address, WHICH].append(objects)
            guards[address, WHICH].append(objects)
        for check in self._checks:
            for key in check.triggers:
                guards[key].append(check)
        written = set(chain.from_iterable(self._feeds.values()))
        self._feeds, self._guards, self._counts_frames = dict(feeds), dict(guards), FRAME_KEY in feeds

        alive = {each for table in (feeds, guards) for listed in table.values() for each in listed}
        self._stale = {feed: slots for feed, slots in self._stale.items() if feed in alive}
        self._stale_draws = {feed: pending for feed, pending in self._stale_draws.items() if feed in alive}
        self._unguarded = {guard: None for guard in self._unguarded if guard in alive or guard in self._checks}
        for each in new:
            empty = [feed for feed in each.feeds if feed not in written] if isinstance(each, BlockGroup) else [each]
            self._stale.update(dict.fromkeys(empty, self._all_slots))


def _has_the_same_values(bound: BoundPass, before: BoundPass, members: list[Member]) -> bool:
    """As after a change of scissor or texture. Then no table changes."""
    if bound.lineage is before.lineage:
        return True
    is_plain = not any(each.geometries or each.by_instance or each.common_assets for each in (bound, before))
    return is_plain and bound.owner is before.owner and list(members_of(bound)) == members
