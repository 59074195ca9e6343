"""Texture tables on a device. Each slot has its own descriptors, which catch up when its frame is next to run."""

from itertools import product
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from rendergraph.binding.bound import BoundGraph
from rendergraph.binding.tables import TableUse, table_uses
from rendergraph.core.errors import DeviceError
from rendergraph.core.state import unfiltered
from rendergraph.core.synchronisation import Layout
from rendergraph.engine.context import DeviceContext
from rendergraph.graph.assets import version_of
from rendergraph.graph.tables import TableEntry, changed_since, entries_of
from rendergraph.graph.texture import Texture
from rendergraph.spirv import ShaderResource
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.tables import TableSets

_STRIDE = 256  # between the slots' lengths: the coarsest alignment that a device may ask for


class ResidentTable:
    def __init__(self, context: DeviceContext, use: TableUse, slots: int, concurrent: bool) -> None:
        self._assets, self._use, self._concurrent = context.assets, use, concurrent
        self.sets = TableSets(context.gpu, use.resource, slots)
        name = f'length of table "{use.resource.name}"'
        self._buffer = Buffer(context.gpu, slots * _STRIDE, name).allocate(context.allocator, "values")
        self._lengths = self._buffer.mapped().view(np.uint32)[:: _STRIDE // 4]
        self._versions = [-1] * slots
        self._needs: list[dict[int, object]] = [{} for _ in range(slots)]  # what each descriptor refers to
        self._blank = TableEntry(_blank(use.resource), None)

    def length(self, slot: int) -> tuple[Any, ...]:
        """The descriptor of the uniform block in which shaders find the table's length."""
        return self._buffer.raw, slot * _STRIDE, 16

    def is_written(self, slot: int) -> bool:
        return self._versions[slot] >= 0

    def write(self, slot: int) -> None:
        """Bring a slot up to date. If an entry does not fit, this raises, and tries again in the next frame."""
        table = self._use.table
        if (version := version_of(table)) == self._versions[slot]:
            return
        entries, elements, needs = entries_of(table), {}, {}
        for index in changed_since(table, self._versions[slot]) or [0]:  # a stray index fetches entry 0, and drops it
            entry = entries[index] if index < len(entries) else self._blank
            elements[index], needs[index] = self._element(index, entry)
        self.sets.write(slot, elements)
        self._needs[slot].update(needs)
        self._lengths[slot], self._versions[slot] = len(entries), version

    def _element(self, index: int, entry: TableEntry) -> tuple[tuple[Any, ...], object]:
        use, resource = self._use, self._use.resource
        if entry is not self._blank:
            use.check(index, entry)
        resident = self._assets.texture(entry.texture, resource.scalar, resource.name, concurrent=self._concurrent)
        image, is_integer = resident.target, resource.scalar != "float"
        samplers = use.samplers
        if entry.sampler:
            samplers = (unfiltered(entry.sampler) if is_integer else entry.sampler,)
        filters = any("linear" in (each.filter, each.mip_filter) for each in samplers)
        if filters and not image.stored.can("SAMPLED_IMAGE_FILTER_LINEAR"):
            what, fix = f'entry {index} of "{resource.name}"', 'Sample it with a Sampler("nearest").'
            raise DeviceError(f'{use.where}: the device cannot filter {what}, which is "{image.format.name}". {fix}')
        sampler = self._assets.sampler(samplers[0], is_integer, use.where) if resource.kind == "combined" else None
        view = image.view(image.whole, resource.dimension)
        return (sampler.raw if sampler else vk.NULL, view, Layout.READ_ONLY), (resident, sampler)


def _blank(resource: ShaderResource) -> Texture:
    """It stands in for entries that were removed, so that their textures can go."""
    front = {"2d": (), "cube": (6,), "cube_array": (6,)}.get(resource.dimension, (1,))
    texels = np.zeros((*front, 1, 1, 4), np.int8 if resource.scalar == "int" else np.uint8)
    return Texture(texels, kind=resource.dimension, mips=False)


class ResidentTables:
    """Those of one renderer. Each is made when a pass that reads it is recorded, and goes with the recordings."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._made: WeakValueDictionary[tuple[TableUse, bool], ResidentTable] = WeakValueDictionary()
        self.uses: list[TableUse] = []

    def follow(self, graph: BoundGraph) -> None:
        batches = (batch for bound in graph.passes.values() if bound.common_assets for batch in bound.batches)
        self.uses = list({use: None for batch in batches for use in table_uses(batch).values()})

    def get(self, context: DeviceContext, use: TableUse, slot: int, *, concurrent: bool) -> ResidentTable:
        """The async queue reads `concurrent` copies of the textures, so it has descriptors of its own."""
        if (resident := self._made.get((use, concurrent))) is None:
            resident = self._made[use, concurrent] = ResidentTable(context, use, self._slots, concurrent)
        if not resident.is_written(slot):  # else a frame in flight may be reading it, and `write` comes in its turn
            resident.write(slot)
        return resident

    def write(self, slot: int) -> None:
        for key in product(self.uses, (False, True)):
            if resident := self._made.get(key):
                resident.write(slot)
