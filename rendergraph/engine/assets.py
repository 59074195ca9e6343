"""Meshes, textures and samplers on a device: uploaded at first use, and kept for as long as the user keeps them."""

from collections.abc import Callable, Hashable, MutableMapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary, proxy

import numpy as np

from rendergraph.binding.bound import Geometry
from rendergraph.binding.geometry import vertex_data
from rendergraph.binding.images import texture_format
from rendergraph.core.accesses import Role
from rendergraph.core.checks import Array
from rendergraph.core.errors import DeviceError
from rendergraph.core.specs import ImageSpec
from rendergraph.core.state import Sampler
from rendergraph.core.synchronisation import Layout
from rendergraph.graph.assets import Asset
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.texture import Texture
from rendergraph.spirv import Variable
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import EVERYTHING, Commands, Region
from rendergraph.vk.gpu import Handle
from rendergraph.vk.images import Image, make_sampler, usage_for
from rendergraph.vk.memory import Allocator
from rendergraph.vk.uploads import Staged, Uploads

_T = TypeVar("_T", Buffer, Image)


class Resident(Generic[_T]):
    """A device copy of some arrays. `sources` gives them as they are now, and `combine` what to upload."""

    def __init__(self, target: _T, sources: Callable[[], Sequence[object]], combine: Callable[..., Array]) -> None:
        self.target: _T = target
        self._sources, self._combine = sources, combine
        self._uploaded: Sequence[object] = ()

    def refresh(self, uploads: Uploads) -> None:
        sources = self._sources()
        if len(sources) != len(self._uploaded) or any(a is not b for a, b in zip(sources, self._uploaded, strict=True)):
            array = self._combine(*sources)
            if array.size:
                staged = uploads.stage(array, recurring=bool(self._uploaded))
                uploads.jobs.append(partial(_upload, staged, self.target))
            self._uploaded = sources


def _upload(staged: Staged, target: Buffer | Image, commands: Commands) -> None:
    if isinstance(target, Buffer):
        commands.copy(staged.buffer, target, nbytes=staged.nbytes)
        return
    levels = [Region(target, target.whole._replace(mip=mip, mips=1)) for mip in range(target.spec.mips)]
    commands.change_layout(target, Layout.UNDEFINED, Layout.GENERAL)
    commands.copy(staged.buffer, levels[0])
    for larger, smaller in pairwise(levels):
        commands.barrier(EVERYTHING)
        commands.copy(larger, smaller)
    commands.change_layout(target, Layout.GENERAL, Layout.READ_ONLY)


class Assets:
    def __init__(self, allocator: Allocator, uploads: Uploads) -> None:
        self._allocator, self._uploads = allocator, uploads
        self._single: WeakKeyDictionary[Asset, tuple[int, dict[Hashable, Resident[Any]]]]
        self._single = WeakKeyDictionary()
        self._merged: WeakValueDictionary[tuple[Geometry, tuple[int, ...], int | None], Resident[Buffer]]
        self._merged = WeakValueDictionary()
        self._samplers: WeakValueDictionary[tuple[Sampler, bool], Handle] = WeakValueDictionary()

    def refresh(self, asset: Asset) -> None:
        """Upload what `update` changed. A new shape gets new memory when it is next used."""
        merged = [
            resident
            for (geometry, reshapes, _), resident in self._merged.items()
            if asset in geometry.meshes and reshapes == _reshapes(geometry)
        ]
        for resident in (*self._residents(asset).values(), *merged):
            resident.refresh(self._uploads)

    def sampler(self, sampler: Sampler, integer: bool) -> Handle:
        if (made := self._samplers.get((sampler, integer))) is None:
            made = self._samplers[sampler, integer] = make_sampler(self._allocator.gpu, sampler, integer)
        return made

    def texture(self, texture: Texture, scalar: str, name: str) -> Resident[Image]:
        residents, weak = self._residents(texture), proxy(texture)
        if scalar not in residents:
            image = self._texture_image(texture, scalar, name)
            residents[scalar] = Resident(image, lambda: [weak._pixels], lambda pixels: pixels)
        return self._fresh(residents[scalar])

    def _texture_image(self, texture: Texture, scalar: str, name: str) -> Image:
        (count, height, width, _), volume = texture._pixels.shape, texture._kind == "3d"
        format = texture_format(texture, scalar)
        assert format
        spec = ImageSpec(
            texture._files[0].name if texture._files else name,
            format,
            (width, height, count if volume else 1),
            volume=volume,
            mips=max(width, height).bit_length() if texture._mips and scalar == "float" else 1,
            layers=1 if volume else count,
            cube=texture._kind == "cube",
        )
        usage = usage_for(frozenset((Role.SAMPLED, Role.COPY_FROM, Role.COPY_TO)), spec)
        image = Image(self._allocator.gpu, spec, usage)
        if spec.mips > 1 and not (image.stored.can("BLIT_SRC") and image.stored.can("BLIT_DST")):
            raise DeviceError(f"The device cannot make mips for {image.name}. Give the Texture mips=False.")
        return image.allocate(self._allocator)

    def mesh_part(self, geometry: Geometry, index: int | None, where: str) -> Resident[Buffer]:
        """The buffer of one vertex input, or of the indices for None."""
        variable = None if index is None else geometry.inputs[index]
        names = [None if index is None else each[index] for each in geometry.attributes]
        parts = [(proxy(mesh), name) for mesh, name in zip(geometry.meshes, names, strict=True)]

        def sources() -> list[object]:
            return [_part(mesh, name) for mesh, name in parts]

        merged = geometry.merged
        known: MutableMapping[Any, Resident[Buffer]] = self._merged if merged else self._residents(geometry.meshes[0])
        key = (geometry, _reshapes(geometry), index) if merged else (names[0], variable and variable.scalar)
        if (resident := known.get(key)) is None:
            combine = partial(_joined, variable, merged, where)
            name = f'mesh attribute "{names[0]}"' if variable else "mesh indices"
            buffer = Buffer(self._allocator.gpu, combine(*sources()).nbytes, name).allocate(self._allocator, "device")
            resident = known[key] = Resident(buffer, sources, combine)
        return self._fresh(resident)

    def _fresh(self, resident: Resident[_T]) -> Resident[_T]:
        resident.refresh(self._uploads)
        return resident

    def _residents(self, asset: Asset) -> dict[Hashable, Resident[Any]]:
        if self._single.get(asset, (None,))[0] != asset._reshapes:
            self._single[asset] = asset._reshapes, {}
        return self._single[asset][1]


def _reshapes(geometry: Geometry) -> tuple[int, ...]:
    return tuple(mesh._reshapes for mesh in geometry.meshes)


def _part(mesh: Mesh, attribute: str | None) -> object:
    """An attribute, or the indices; for a mesh without them, its number of vertices."""
    if attribute:
        return mesh._attributes[attribute]
    return (mesh._outline.vertex_count or 0) if mesh._indices is None else mesh._indices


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
