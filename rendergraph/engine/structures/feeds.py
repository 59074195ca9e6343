"""What the builds of one acceleration structure take from the host."""

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakMethod

import numpy as np

from rendergraph.binding.structures import BoundStructure, PlacedMesh
from rendergraph.core.checks import Array
from rendergraph.core.rounding import round_up
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.slots import Slots
from rendergraph.graph.arrays import convert
from rendergraph.graph.boxes import Boxes
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.structures import land_in, objects_of
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.uploads import Staged, Uploads

if TYPE_CHECKING:
    from rendergraph.engine.structures.resources import GraphStructure

_HEADER = 8  # words; shaders/builtin/structures/objects.comp has the layout


class SlotInput:
    """The objects as one slot's build finds them: a table, and then the transforms."""

    def __init__(self, context: DeviceContext, bound: BoundStructure) -> None:
        spec, gpu = bound.spec, context.gpu
        self._first_object = _HEADER + 4 * (spec.meshes + 1)
        self.table_bytes = round_up(4 * (self._first_object + 2 * spec.objects), 256)
        gpu.within(64 * spec.objects, gpu.limits.maxStorageBufferRange, f"{bound.label}: the bytes of its objects")
        self.buffer = Buffer(gpu, self.table_bytes + 64 * spec.objects, f"the objects of {bound.label}")
        # The GPU reads it once, so it can as well be host memory, which Python writes faster.
        memory = self.buffer.allocate(context.allocator, "staging").mapped()
        self._words, self._floats = memory[: self.table_bytes].view(np.uint32), memory[self.table_bytes :].view("f4")
        self.matrices = self._floats[:0]
        self._holds: tuple[object, ...] = None, None, None, None

    def write(self, bound: BoundStructure, meshes: Array) -> None:
        (rows, transforms), holds = objects_of(bound.identity), self._holds
        form = transforms if isinstance(transforms, str) else transforms.shape
        if not (holds[0] is rows and holds[1] == form and holds[2] is meshes and holds[3] is bound):
            self._holds = None, None, None, None
            if isinstance(transforms, str):
                assert bound.transforms
                layout = bound.transforms.offset, *bound.transforms.strides
            else:
                layout = 0, 4 * transforms.shape[1], 4, 1
                self.matrices = self._floats[: transforms.size].reshape(transforms.shape)
            self._words[:7] = len(rows), bound.spec.objects, bound.spec.meshes, *layout
            self._words[_HEADER : self._first_object] = meshes.ravel()
            self._words[self._first_object :][: rows.size] = rows.ravel()
            self._holds = rows, form, meshes, bound
        if transforms is not self.matrices and not isinstance(transforms, str):
            self.matrices[...] = transforms


class StructureFeed:
    """Keeps one `GraphStructure` in step with its meshes and objects."""

    def __init__(self) -> None:
        self.built: object = None  # the versions that the last build took
        self._inputs: dict[int, SlotInput] = {}
        self._slots: Slots | None = None
        self._landing = WeakMethod(self._memory_for)
        self._followed: tuple[BoundStructure, list[int]] | None = None
        self._needs: object = None  # the trees that its builds refer to
        self.meshes = np.zeros(
            (0, 4), np.uint32
        )  # for each, and then for nothing: its tree's address, its first corner

    def follow(
        self, context: DeviceContext, bound: BoundStructure, resource: "GraphStructure", versions: list[int]
    ) -> None:
        known = self._followed
        if known == (bound, versions):
            return
        same_places = known is not None and known[0].meshes == bound.meshes
        before = known[1] if known and same_places else [None] * len(versions)
        changed = [mesh for mesh, old, new in zip(bound.meshes, before, versions, strict=True) if old != new]
        _upload_tables([mesh for mesh in changed if mesh.first_corner], resource, context.uploads)
        nothing = context.mesh_trees.nothing()
        labels = {each.mesh: f"{bound.label}, mesh {at}" for at, each in enumerate(bound.meshes) if _is_of_arrays(each)}
        ready, written = context.mesh_trees.trees({**labels, nothing: "an empty mesh"}), iter(resource.bottoms)
        trees = [
            next(written) if each.position and each.triangles else ready.get(each.mesh, ready[nothing])
            for each in bound.meshes
        ] + [ready[nothing]]
        corners = [*(each.first_corner for each in bound.meshes), 0]
        table = np.array([(tree.address, first) for tree, first in zip(trees, corners, strict=True)], np.uint64)
        self._needs, self.meshes, self._followed = (trees, nothing), table.view(np.uint32), (bound, versions)

    def write(self, context: DeviceContext, bound: BoundStructure, slots: Slots, slot: int) -> None:
        self.input(context, bound, slot).write(bound, self.meshes)
        self._slots = slots
        land_in(bound.identity, self._landing)

    def _memory_for(self, transforms: Array) -> Array | None:
        """The next frame's, once the GPU is done with it."""
        given = self._inputs.get(self._slots.next_free()) if self._slots and self._slots.usable else None
        return given.matrices if given and given.matrices.shape == transforms.shape else None

    def input(self, context: DeviceContext, bound: BoundStructure, slot: int) -> SlotInput:
        if slot not in self._inputs:
            self._inputs[slot] = SlotInput(context, bound)
        return self._inputs[slot]


def _is_of_arrays(placed: PlacedMesh) -> bool:
    return bool(len(placed.mesh.lows) if isinstance(placed.mesh, Boxes) else placed.triangles and not placed.position)


def _upload_tables(meshes: list[PlacedMesh], resource: "GraphStructure", uploads: Uploads) -> None:
    parts: dict[Buffer, list[tuple[int, Array]]] = {
        table: [] for table in (resource.held, *resource.attributes.values())
    }
    for placed in meshes:
        assert isinstance(placed.mesh, Mesh)
        indices = placed.mesh.indices
        corners = indices if isinstance(indices, np.ndarray) else np.arange(3 * placed.triangles, dtype=np.uint32)
        parts[resource.held].append((4 * placed.first_corner, corners + np.uint32(placed.first_vertex)))
        for table, name in zip(resource.attributes.values(), placed.attributes, strict=True):
            if isinstance(name, str):
                parts[table].append((16 * placed.first_vertex, _vectors(placed.mesh.attributes[name], placed.vertices)))
    for table, pieces in parts.items():
        if pieces:
            sizes = np.array([array.nbytes for _, array in pieces])
            regions = np.stack([sizes.cumsum() - sizes, [offset for offset, _ in pieces], sizes], 1)
            staged = uploads.stage(np.concatenate([array for _, array in pieces]), recurring=True)
            uploads.jobs.append(partial(_scatter, staged, table, regions))


def _vectors(values: Array | str, count: int) -> Array:
    rows = convert(np.asarray(values)[:count], np.float32).reshape(count, -1)
    vectors = np.tile(np.array([0, 0, 0, 1], np.float32), (count, 1))
    vectors[:, : rows.shape[1]] = rows
    return vectors


def _scatter(staged: Staged, table: Buffer, regions: Array, commands: Commands) -> None:
    commands.copy_regions(staged.buffer, table, regions)
