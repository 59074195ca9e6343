"""The memory of a graph's resources: its own for each retained one, and heaps that plans share for the rest."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from rendergraph.core.accesses import Role
from rendergraph.core.specs import ResourceSpec
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.holdings import Content, Declaration, Holdings
from rendergraph.engine.resource_kinds import create_resource
from rendergraph.engine.resources import DeviceResource
from rendergraph.planner.model import Heap, Requirement, Schedule
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.memory import Allocation

_MEASURES_KEPT = 4096


class Storage:
    def __init__(self, context: DeviceContext) -> None:
        self.context = context
        self._retained: WeakValueDictionary[Hashable, DeviceResource] = WeakValueDictionary()
        self._heaps: WeakValueDictionary[Hashable, Allocation] = WeakValueDictionary()
        self._placed: WeakValueDictionary[Hashable, DeviceResource] = WeakValueDictionary()
        self._measured: dict[tuple[ResourceSpec, frozenset[Role]], Requirement] = {}

    def own(self, content: Content) -> DeviceResource:
        """A retained resource, filled at its first use. If a plan still has the memory of one like it, it gets that."""
        if content.resource is None:
            key, uploads = (content.form, content.spec), self.context.uploads
            packing = content.layout.packing if content.layout else None
            if packing or (made := self._retained.get(key)) is None:
                made = self._create(content.spec, None, content.declaration)
                made.allocate(self.context.allocator)
                self._retained[key] = made
            if isinstance(made.held, Buffer) and packing and content.data is not None:
                uploads.start_buffer(made.held, packing.nbytes, partial(packing.pack_into, array=content.data))
            else:
                uploads.jobs.append(made.start)
            content.resource, content.data = made, None
        return content.resource

    def release(self) -> None:
        for made in (*self._retained.values(), *self._placed.values()):
            made.release()

    def measure(self, holdings: Holdings, spec: ResourceSpec, roles: frozenset[Role]) -> Requirement:
        key = replace(spec, name="", clear=()), roles
        if key not in self._measured:
            if len(self._measured) > _MEASURES_KEPT:
                self._measured.clear()
            needs = self._create(spec, roles, holdings.declarations.get(spec.name)).requirements()
            memory_type = self.context.allocator.types_for(needs.memoryTypeBits, "device")[0]
            alignment = max(needs.alignment, self.context.gpu.limits.bufferImageGranularity)
            self._measured[key] = Requirement(needs.size, alignment, memory_type)
        return self._measured[key]

    def realise(self, holdings: Holdings, schedule: Schedule) -> dict[str, DeviceResource]:
        """Every resource of a plan. Plans never run at once, so they share heaps, and objects where those agree."""
        heaps = [self._heap(index, heap) for index, heap in enumerate(schedule.heaps)]
        physical = self.retained_by(holdings, schedule)
        for name, at in schedule.placements.items():
            spec, roles = schedule.resources[name], schedule.roles[name]
            key = spec, roles, id(heaps[at.heap]), at.offset
            if (made := self._placed.get(key)) is None:
                made = self._create(spec, roles, holdings.declarations.get(name))
                made.bind(heaps[at.heap], at.offset)
                self._placed[key] = made
            physical[name] = made
        return physical

    def retained_by(self, holdings: Holdings, schedule: Schedule) -> dict[str, DeviceResource]:
        return {name: self.own(holdings.contents[name]) for name in schedule.roles.keys() - schedule.placements.keys()}

    def _heap(self, index: int, heap: Heap) -> Allocation:
        known = self._heaps.get((index, heap.memory_type))
        if known is None or known.nbytes < heap.nbytes or known.offset % heap.alignment:
            what = "the transient images and buffers"
            known = self.context.allocator.allocate(heap.nbytes, heap.alignment, [heap.memory_type], False, what)
            self._heaps[index, heap.memory_type] = known
        return known

    def _create(
        self, spec: ResourceSpec, roles: frozenset[Role] | None, declared: Declaration | None
    ) -> DeviceResource:
        label = f'{spec.kind} "{spec.name}"' + (f" ({declared.site})" if declared and declared.site else "")
        return create_resource(self.context.gpu, spec, roles, label)
