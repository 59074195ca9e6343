"""The memory of a graph's resources: its own for each retained one, and heaps that plans share for the rest."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from rendergraph.binding.binder import Binder
from rendergraph.binding.buffers import BufferLayout
from rendergraph.core.accesses import Role
from rendergraph.core.checks import Array
from rendergraph.core.declarations import BufferDeclaration
from rendergraph.core.specs import ResourceSpec
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.resources import DeviceResource, create_resource
from rendergraph.planner.model import Heap, Requirement, Schedule
from rendergraph.planner.resolves import resolved_name
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.memory import Allocation


class Storage:
    def __init__(self, context: DeviceContext) -> None:
        self._context = context
        self.specs: dict[str, ResourceSpec] = {}
        self.layouts: Mapping[str, BufferLayout] = {}
        self.declarations: dict[str, object] = {}
        self.retained: dict[str, DeviceResource] = {}
        self.versions: Counter[str] = Counter()  # rises when a retained resource is written from outside
        self.resets: Counter[str] = Counter()
        self._contents: dict[str, Array] = {}  # what a buffer starts with in place of its declared data
        self._heaps: WeakValueDictionary[Hashable, Allocation] = WeakValueDictionary()
        self._placed: WeakValueDictionary[Hashable, DeviceResource] = WeakValueDictionary()
        self._measured: dict[tuple[ResourceSpec, frozenset[Role]], Requirement] = {}

    def relaid(self, binder: Binder) -> list[str]:
        """The live buffers whose data the shaders now lay out differently."""
        return [
            name
            for name, layout in binder.layouts.items()
            if name in self.retained
            and self.declarations.get(name) is binder.graph._buffers[name]
            and (layout.nbytes, layout.packing) != (self.layouts[name].nbytes, self.layouts[name].packing)
        ]

    def follow(self, binder: Binder, specs: dict[str, ResourceSpec], contents: dict[str, Array]) -> bool:
        """Take up new declarations or sizes. Returns whether any retained resource was let go."""
        graph = binder.graph
        declarations: dict[str, object] = {**graph._images, **graph._buffers}
        if (output := specs[graph.output]).samples > 1:
            twin = replace(output, name=resolved_name(output.name), samples=1, persistent=False, retained=True)
            specs, declarations[twin.name] = specs | {twin.name: twin}, declarations[output.name]
        gone = [
            name
            for name in self.retained
            if specs.get(name) != self.specs[name]
            or declarations[name] is not self.declarations[name]
            or name in contents
        ]
        for name in gone:
            del self.retained[name]
        self.resets.update(gone)
        self._contents = {
            n: a for n, a in self._contents.items() if declarations.get(n) is self.declarations[n]
        } | contents
        self.specs, self.layouts, self.declarations = specs, binder.layouts, declarations
        self._measured.clear()
        return bool(gone)

    def declared_data(self, name: str) -> Array | None:
        declared = self.declarations[name]
        return declared.data if isinstance(declared, BufferDeclaration) else None

    def own(self, name: str) -> DeviceResource:
        """A retained resource, made and filled at its first use."""
        if name not in self.retained:
            spec, uploads = self.specs[name], self._context.uploads
            made = self._create(spec, None)
            made.allocate(self._context.allocator)
            data = self._contents.get(name, self.declared_data(name))
            if isinstance(made.held, Buffer) and data is not None and (packing := self.layouts[name].packing):
                uploads.start_buffer(made.held, packing.nbytes, partial(packing.pack_into, array=data))
            else:
                uploads.jobs.append(made.start)
            self._contents.pop(name, None)
            self.retained[name] = made
        return self.retained[name]

    def release(self) -> None:
        for made in (*self.retained.values(), *self._placed.values()):
            made.held.release()

    def measure(self, spec: ResourceSpec, roles: frozenset[Role]) -> Requirement:
        key = replace(spec, name="", clear=()), roles
        if key not in self._measured:
            needs = self._create(spec, roles).requirements()
            memory_type = self._context.allocator.types_for(needs.memoryTypeBits, "device")[0]
            alignment = max(needs.alignment, self._context.gpu.limits.bufferImageGranularity)
            self._measured[key] = Requirement(needs.size, alignment, memory_type)
        return self._measured[key]

    def realise(self, schedule: Schedule) -> dict[str, DeviceResource]:
        """Every resource of a plan. Plans never run at once, so they share heaps, and objects where those agree."""
        heaps = [self._heap(index, heap) for index, heap in enumerate(schedule.heaps)]
        physical = {name: self.own(name) for name in schedule.roles if name not in schedule.placements}
        for name, at in schedule.placements.items():
            spec, roles = schedule.resources[name], schedule.roles[name]
            key = spec, roles, id(heaps[at.heap]), at.offset
            if (made := self._placed.get(key)) is None:
                made = self._create(spec, roles)
                made.bind(heaps[at.heap], at.offset)
                self._placed[key] = made
            physical[name] = made
        return physical

    def _heap(self, index: int, heap: Heap) -> Allocation:
        known = self._heaps.get((index, heap.memory_type))
        if known is None or known.nbytes < heap.nbytes or known.offset % heap.alignment:
            what = "the transient images and buffers"
            known = self._context.allocator.allocate(heap.nbytes, heap.alignment, [heap.memory_type], False, what)
            self._heaps[index, heap.memory_type] = known
        return known

    def _create(self, spec: ResourceSpec, roles: frozenset[Role] | None) -> DeviceResource:
        site = getattr(self.declarations.get(spec.name), "site", None)
        label = f'{spec.kind} "{spec.name}"' + (f" ({site})" if site else "")
        return create_resource(self._context.gpu, spec, roles, label)
