"""The tree of each mesh of arrays. It is built between frames, as an upload is, and all structures share it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from rendergraph.binding.structures import attribute_named
from rendergraph.core.checks import Array
from rendergraph.core.rounding import round_up
from rendergraph.core.structures import BuildShape
from rendergraph.graph.boxes import FARTHEST, Boxes, corners_of
from rendergraph.graph.mesh import Mesh
from rendergraph.vk.buffers import Buffer, Pool
from rendergraph.vk.commands import EVERYTHING, Commands
from rendergraph.vk.memory import Allocator
from rendergraph.vk.structures import (
    BUILD_ALIGNMENT,
    BUILD_USAGE,
    CompactSizes,
    Tree,
    TreeBuild,
    check_shape,
    record_builds,
    record_compaction,
    scratch_bytes,
)
from rendergraph.vk.uploads import Job, Uploads

_REFITS = 32  # in a row; each leaves a tree a little slower, and a rebuild mends that
_PRIMITIVES_AT_ONCE = 1 << 22  # which bounds the scratch memory of many meshes

Shaped = Mesh | Boxes


class _Built(NamedTuple):
    tree: Tree
    sources: tuple[object, object]  # the arrays that it was made from
    indices: Array | None  # as it got them
    refits: int = 0


class _Work(NamedTuple):
    mesh: Shaped
    built: _Built
    data: Array
    refit: bool = False


class MeshTrees:
    def __init__(self, allocator: Allocator, uploads: Uploads) -> None:
        self._allocator, self._uploads, self._gpu = allocator, uploads, allocator.gpu
        self._built: WeakKeyDictionary[Shaped, _Built] = WeakKeyDictionary()
        self._make_room = partial(_room, allocator)
        self._rooms = Pool(self._gpu, self._make_room)
        self._nothing: WeakSet[Mesh] = WeakSet()

    def nothing(self) -> Mesh:
        """It stands in for what cannot be hit. Vulkan has inactive objects for that, but Mesa 26 gets them wrong."""
        self._nothing.add(mesh := next(iter(self._nothing), None) or Mesh(position=np.zeros((3, 3), np.float32)))
        return mesh

    def trees(self, meshes: Mapping[Shaped, str]) -> dict[Shaped, Tree]:
        """The current tree of each mesh that is not empty. The values of `meshes` are for messages."""
        due = [work for mesh, label in meshes.items() if (work := self._work_for(mesh, label))]
        first = [work for work in due if work.mesh not in self._built]
        again = [work for work in due if work.mesh in self._built]
        for batch in _batches(first):
            self._build_and_compact(batch)
        for batch in _batches(again):
            self._uploads.jobs.append(self._job(batch, recurring=True))
            self._built.update({work.mesh: work.built for work in batch})
        return {mesh: self._built[mesh].tree for mesh in meshes}

    def trim(self) -> None:
        self._rooms.close()
        self._rooms = Pool(self._gpu, self._make_room)

    def _work_for(self, mesh: Shaped, label: str) -> _Work | None:
        sources, old = _sources(mesh), self._built.get(mesh)
        if old and old.sources[0] is sources[0] and old.sources[1] is sources[1]:
            return None
        if isinstance(mesh, Boxes):
            data, indices, shape = sources[0], None, BuildShape("boxes", len(sources[0]))
        else:
            data, indices = _sound_triangles(*sources)
            count = len(data if indices is None else indices) // 3
            shape = BuildShape("triangles", count, 0 if indices is None else len(data))
        shape = shape._replace(use="refitted" if old else "still")
        check_shape(self._gpu, shape, label)
        if not old or old.tree.shape != shape:
            return _Work(mesh, _Built(Tree(self._allocator, shape, label), sources, indices), data)
        refit = indices is old.indices and old.refits < _REFITS
        return _Work(mesh, _Built(old.tree, sources, indices, old.refits + 1 if refit else 0), data, refit)

    def _build_and_compact(self, batch: Sequence[_Work]) -> None:
        """This waits for the device, which alone knows how small each tree can be."""
        trees = [work.built.tree for work in batch]
        sizes, job = CompactSizes(self._gpu, trees), self._job(batch, recurring=False)
        self._gpu.queue.wait(self._uploads.submit([], [job, sizes.ask]))
        small = [
            Tree(self._allocator, tree.shape, tree.buffer.name, nbytes)
            for tree, nbytes in zip(trees, sizes.answer(), strict=True)
        ]
        self._uploads.jobs.append(partial(record_compaction, list(zip(trees, small, strict=True))))
        self._built.update({w.mesh: w.built._replace(tree=tree) for w, tree in zip(batch, small, strict=True)})

    def _job(self, batch: Sequence[_Work], *, recurring: bool) -> Job:
        """One buffer holds all that the builds read, and then their scratch memory."""
        arrays = [each for work in batch for each in (work.data, work.built.indices)]
        starts = np.cumsum([0, *(0 if each is None else round_up(each.nbytes, 16) for each in arrays)]).tolist()
        joined = np.empty(starts[-1], np.uint8)
        for array, start in zip(arrays, starts, strict=False):
            if array is not None:
                joined[start : start + array.nbytes] = array.reshape(-1).view(np.uint8)
        staged = self._uploads.stage(joined, recurring=recurring)
        nbytes = joined.nbytes + scratch_bytes(self._gpu, [work.built.tree.shape for work in batch])
        lease = self._rooms.take(nbytes) if recurring else None
        own = lease or self._make_room(nbytes)
        builds = [(work.built.tree, work.built.indices is not None, work.refit) for work in batch]

        def job(commands: Commands) -> None:
            room = own if isinstance(own, Buffer) else own.item
            commands.copy(staged.buffer, room, nbytes=staged.nbytes)
            commands.barrier(EVERYTHING)
            at = [room.address + start for start in starts]
            placed = [
                TreeBuild(tree, at[2 * n], at[2 * n + 1] if indexed else 0, refit)
                for n, (tree, indexed, refit) in enumerate(builds)
            ]
            record_builds(commands, placed, at[-1])

        return job


def _room(allocator: Allocator, nbytes: int) -> Buffer:
    buffer = Buffer(allocator.gpu, nbytes, "building the trees of meshes", usage=BUILD_USAGE)
    return buffer.allocate(allocator, "device", alignment=BUILD_ALIGNMENT)


def _batches(due: Sequence[_Work]) -> Iterator[Sequence[_Work]]:
    start = total = 0
    for end, work in enumerate(due, 1):
        total += work.built.tree.shape.primitives
        if total >= _PRIMITIVES_AT_ONCE or end == len(due):
            yield due[start:end]
            start, total = end, 0


def _sources(mesh: Shaped) -> tuple[Array, Array | None]:
    if isinstance(mesh, Boxes):
        return corners_of(mesh), None
    position, indices = mesh.attributes[attribute_named(mesh, "position") or ""], mesh.indices
    assert not isinstance(position, str) and not isinstance(indices, str)
    return position, indices


def _sound_triangles(position: Array, indices: Array | None) -> tuple[Array, Array | None]:
    """A triangle with a corner that is NaN or out of range shrinks to a point, which no ray hits."""
    points = position
    if position.shape[1] != 3 or position.dtype != np.float32:
        points = np.zeros((len(position), 3), np.float32)
        points[:, : position.shape[1]] = position[:, :3]
    if points.min() > -FARTHEST and points.max() < FARTHEST:
        return points, indices
    sound = abs(points).max(1) < FARTHEST
    points = np.where(sound[:, None], points, points[sound.argmax()] if sound.any() else np.float32(0))
    triangles = (np.arange(len(points), dtype=np.uint32) if indices is None else indices).reshape(-1, 3)
    return points, np.where(sound[triangles].all(1, keepdims=True), triangles, triangles[:, :1]).ravel()
