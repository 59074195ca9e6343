"""Meshes, textures and samplers on a device: uploaded at first use, and kept for as long as the user keeps them."""

from collections.abc import Callable, Hashable, MutableMapping, Sequence, Set
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary, proxy

import numpy as np

from rendergraph.binding.bound import BoundGraph, Geometry
from rendergraph.binding.geometry import vertex_data
from rendergraph.core.checks import Array
from rendergraph.core.errors import BindingError
from rendergraph.core.state import Sampler
from rendergraph.engine.textures import ResidentTexture
from rendergraph.graph.assets import Asset, reshapes_of
from rendergraph.graph.mesh import Mesh, shape_of
from rendergraph.graph.texture import Texture
from rendergraph.spirv import Variable
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Handle
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import Pipelines
from rendergraph.vk.samplers import make_sampler
from rendergraph.vk.uploads import Staged, Uploads
from rendergraph.vk.vertex_pages import MOST_VERTICES, VertexPages, VertexRun

_PAGED_INDICES = "indices in a page"


class Resident:
    """A device copy of some arrays. `sources` gives them as they are now, and `combine` what to upload.

    In a page, it has the vertices of `run`, from the byte `offset` on.
    """

    def __init__(
        self,
        target: Buffer,
        sources: Callable[[], Sequence[object]],
        combine: Callable[..., Array],
        run: VertexRun | None = None,
        offset: int = 0,
    ) -> None:
        self.target, self.run, self.offset = target, run, offset
        self._sources, self._combine = sources, combine
        self._uploaded: Sequence[object] = ()

    def refresh(self, uploads: Uploads) -> None:
        sources = self._sources()
        if len(sources) != len(self._uploaded) or any(a is not b for a, b in zip(sources, self._uploaded, strict=True)):
            array = self._combine(*sources)
            if array.size:
                staged = uploads.stage(array, recurring=bool(self._uploaded))
                uploads.jobs.append(partial(_upload, staged, self.target, self.offset))
            self._uploaded = sources


def _upload(staged: Staged, target: Buffer, offset: int, commands: Commands) -> None:
    commands.copy_regions(staged.buffer, target, np.array([(0, offset, staged.nbytes)]))


class Assets:
    def __init__(self, allocator: Allocator, uploads: Uploads, pipelines: Pipelines) -> None:
        self._allocator, self._uploads, self._pipelines = allocator, uploads, pipelines
        self._single: WeakKeyDictionary[Asset, tuple[int, dict[Hashable, Any]]]
        self._single = WeakKeyDictionary()
        self._merged: WeakValueDictionary[tuple[Geometry, tuple[int, ...], int | None], Resident]
        self._merged = WeakValueDictionary()
        self._pages = VertexPages(allocator)
        self._samplers: WeakValueDictionary[tuple[Sampler, bool], Handle] = WeakValueDictionary()

    def refresh(self, assets: Set[Asset], graph: BoundGraph) -> None:
        """Upload what `update` changed in assets of that graph. A new shape gets new memory when it is next used."""
        merged = [
            resident
            for (geometry, reshapes, _), resident in self._merged.items()
            if not assets.isdisjoint(geometry.meshes) and reshapes == _reshapes(geometry)
        ]
        all_fit = True
        for resident in (*(each for asset in assets for each in self._residents(asset).values()), *merged):
            try:
                resident.refresh(self._uploads)
            except BindingError:  # perhaps for a shader that this graph has no longer, or never had
                all_fit = False
        if not all_fit:
            _check_vertices(graph, assets)

    def sampler(self, sampler: Sampler, integer: bool, where: str) -> Handle:
        if (made := self._samplers.get((sampler, integer))) is None:
            made = make_sampler(self._allocator.gpu, sampler, integer, len(self._samplers), where)
            self._samplers[sampler, integer] = made
        return made

    def texture(self, texture: Texture, scalar: str, name: str, *, concurrent: bool = False) -> ResidentTexture:
        """The async queue reads a `concurrent` copy of its own, so that sharing slows no other pass."""
        residents, key = self._residents(texture), (scalar, concurrent)
        if key not in residents:
            residents[key] = ResidentTexture(self._allocator, self._pipelines, texture, scalar, name, concurrent)
        resident: ResidentTexture = residents[key]
        resident.refresh(self._uploads)
        return resident

    def vertices(self, geometry: Geometry, can_shift: bool, where: str) -> dict[int, Resident]:
        """What feeds each vertex input that no graph buffer does.

        A small mesh gets one `run` of a page, if the draw `can_shift` the numbers of its vertices. Not so where the GPU
        chooses those: past its own, it would find another mesh's.
        """
        mesh, names = geometry.meshes[0], geometry.attributes[0]
        shape, attributes = shape_of(mesh), mesh.attributes
        arrays = [index for index, name in enumerate(names) if not isinstance(attributes[name], str)]
        is_plain = names and len(arrays) == len(names) and shape.per_instance.isdisjoint(names)
        fits = can_shift and is_plain and not (geometry.merged or isinstance(mesh.indices, str))
        if not (fits and shape.vertex_count and shape.vertex_count <= MOST_VERTICES):
            return {index: self.mesh_part(geometry, index, where) for index in arrays}
        known, inputs = self._residents(mesh), tuple(map(_input_key, names, geometry.inputs))
        keys = [(inputs, index) for index in arrays]
        if keys[-1] not in known:
            made = self._in_a_page(geometry, arrays, shape.vertex_count, where)
            known.update(dict(zip(keys, made, strict=True)))
        for key in keys:
            known[key].refresh(self._uploads)
        return {index: known[inputs, index] for index in arrays}

    def indices(self, geometry: Geometry, can_shift: bool, where: str) -> Resident:
        """A few get a `run` of a page, on the same terms as vertices."""
        mesh = geometry.meshes[0]
        if not can_shift or geometry.merged or mesh.indices is None or not 0 < len(mesh.indices) <= MOST_VERTICES:
            return self.mesh_part(geometry, None, where)
        known = self._residents(mesh)
        if _PAGED_INDICES not in known:
            (known[_PAGED_INDICES],) = self._in_a_page(geometry, [None], len(mesh.indices), where)
        resident: Resident = known[_PAGED_INDICES]
        resident.refresh(self._uploads)
        return resident

    def _in_a_page(self, geometry: Geometry, parts: Sequence[int | None], count: int, where: str) -> list[Resident]:
        feeds = [_feed(geometry, index, where) for index in parts]
        strides = tuple(combine(*sources()).nbytes // count for sources, combine in feeds)
        run = self._pages.take(strides, count)
        return [
            Resident(run.page.buffer, *feed, run, plane + run.first * stride)
            for feed, plane, stride in zip(feeds, run.page.planes, strides, strict=True)
        ]

    def mesh_part(self, geometry: Geometry, index: int | None, where: str) -> Resident:
        """The buffer of one vertex input, or of the indices for None."""
        variable = None if index is None else geometry.inputs[index]
        attribute, merged = None if index is None else geometry.attributes[0][index], geometry.merged
        known: MutableMapping[Any, Resident] = self._merged if merged else self._residents(geometry.meshes[0])
        key = (geometry, _reshapes(geometry), index) if merged else _input_key(attribute, variable)
        if (resident := known.get(key)) is None:
            sources, combine = _feed(geometry, index, where)
            name = f'mesh attribute "{attribute}"' if variable else "mesh indices"
            buffer = Buffer(self._allocator.gpu, combine(*sources()).nbytes, name).allocate(self._allocator, "device")
            resident = known[key] = Resident(buffer, sources, combine)
        resident.refresh(self._uploads)
        return resident

    def _residents(self, asset: Asset) -> dict[Hashable, Any]:
        if self._single.get(asset, (None,))[0] != reshapes_of(asset):
            self._single[asset] = reshapes_of(asset), {}
        return self._single[asset][1]


def _check_vertices(graph: BoundGraph, assets: Set[Asset]) -> None:
    """Raises if one of these meshes does not fit a shader that the graph draws it with."""
    for bound in graph.passes.values():
        wheres = {draw.geometry: bound.batches[draw.batch].where for draw in bound.draws}
        for at, geometry in enumerate(bound.geometries):
            for mesh, names in zip(geometry.meshes, geometry.attributes, strict=True):
                for name, variable in zip(names, geometry.inputs, strict=True):
                    if mesh in assets and not isinstance(array := mesh.attributes[name], str):
                        vertex_data(array, variable, wheres[at])


def _input_key(attribute: str | None, variable: Variable | None) -> Hashable:
    return attribute, variable and (variable.scalar, variable.shape, variable.part, variable.components > 1)


def _feed(geometry: Geometry, index: int | None, where: str) -> tuple[Callable[[], list[object]], Callable[..., Array]]:
    """A resident's `sources` and `combine`."""
    names = [None if index is None else each[index] for each in geometry.attributes]
    parts = [(proxy(mesh), name) for mesh, name in zip(geometry.meshes, names, strict=True)]

    def sources() -> list[object]:
        return [_part(mesh, name) for mesh, name in parts]

    return sources, partial(_joined, None if index is None else geometry.inputs[index], geometry.merged, where)


def _reshapes(geometry: Geometry) -> tuple[int, ...]:
    return tuple(reshapes_of(mesh) for mesh in geometry.meshes)


def _part(mesh: Mesh, attribute: str | None) -> object:
    """An attribute, or the indices; for a mesh without them, its number of vertices."""
    if attribute:
        return mesh.attributes[attribute]
    return (shape_of(mesh).vertex_count or 0) if mesh.indices is None else mesh.indices


def _joined(variable: Variable | None, merged: bool, where: str, *parts: Any) -> Array:
    if variable is None:
        return np.concatenate([np.arange(p, dtype=np.uint32) if isinstance(p, int) else p for p in parts])
    arrays = [vertex_data(np.asarray(part), variable, where) for part in parts]
    if not merged:
        return arrays[0]
    joined = np.empty((sum(map(len, arrays)), variable.components), arrays[0].dtype)
    joined[:], start = (0, 0, 0, 1)[: variable.components], 0
    for array in arrays:
        joined[start : start + len(array), : array.shape[1]] = array[:, : variable.components]
        start += len(array)
    return joined
