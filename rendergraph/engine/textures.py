"""A texture on a device: its image, its uploads, and the mips that are made for it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import proxy

from rendergraph.binding.images import texture_format
from rendergraph.core.accesses import Role
from rendergraph.core.mips import blit_averages, chain_length
from rendergraph.core.specs import ImageSpec
from rendergraph.core.synchronisation import Layout
from rendergraph.graph.pictures.conversions import as_rgba, decoded, decoded_format
from rendergraph.graph.pictures.data import TextureData
from rendergraph.graph.pictures.mips import with_mips
from rendergraph.graph.texture import Texture, content_of
from rendergraph.vk import swiftshader
from rendergraph.vk.commands import EVERYTHING, Commands, Region
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.images import Image, has_format, possible_usage, usage_for
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import Pipelines
from rendergraph.vk.rendering import inheritance
from rendergraph.vk.resampling import Resampling
from rendergraph.vk.uploads import Staged, Uploads

_ROLES = frozenset((Role.SAMPLED, Role.COPY_FROM, Role.COPY_TO))


class _Piece(NamedTuple):
    staged: Staged
    mip: int
    rect: tuple[int, int, int, int] | None = None


class _HostWork(NamedTuple):
    """What the device cannot do for a texture, so that it is done before each upload."""

    decoding: bool
    swizzle: bool
    mips: bool


class ResidentTexture:
    """It follows its `Texture` for as long as that keeps its outline."""

    def __init__(
        self, allocator: Allocator, pipelines: Pipelines, texture: Texture, scalar: str, name: str, concurrent: bool
    ) -> None:
        self._allocator, self._pipelines, self._texture = allocator, pipelines, proxy(texture)
        gpu, data, spec = allocator.gpu, content_of(texture).data, _spec_of(texture, scalar, name)
        self._on_host = on_host = _host_work(gpu, spec, data)
        made = range(0) if on_host.mips else range(len(data.levels), spec.mips)
        # Nothing can draw into compressed blocks. To make mips, a blit first decodes them.
        self._blocks = replace(spec, mips=1) if spec.format.compressed and made and not any(on_host) else None
        if any(on_host) or self._blocks:
            spec = replace(
                spec, format=decoded_format(replace(spec.format, channels=4) if on_host.swizzle else spec.format)
            )
        self._blits = {mip: _blits(spec, mip) for mip in made}
        usage = usage_for(_ROLES if all(self._blits.values()) else _ROLES | {Role.COLOR}, spec)
        swizzle = "rgba" if on_host.swizzle else data.swizzle
        self.target = Image(gpu, replace(spec, concurrent=concurrent), usage, swizzle=swizzle).allocate(allocator)
        self._uploaded: tuple[TextureData | None, int] = None, 0  # and how often it had been patched
        self._kept_mips: Handle | None = None

    def refresh(self, uploads: Uploads) -> None:
        """Upload what has changed."""
        content, (known, seen) = content_of(self._texture), self._uploaded
        data, missed = content.data, content.patched - seen
        if data is known and not missed:
            return
        pieces: list[_Piece]
        if data is known and missed <= len(content.patches) and not any(self._on_host):
            first, layout = self.target, Layout.READ_ONLY
            pieces = [
                _Piece(uploads.stage(data.levels[0][:, y : y + h, x : x + w], recurring=True), 0, (x, y, w, h))
                for x, y, w, h in list(content.patches)[-missed:]
            ]
        else:
            first, layout = self._first_image(), Layout.UNDEFINED
            levels = self._as_stored(data).levels
            pieces = [_Piece(uploads.stage(level, recurring=bool(known)), mip) for mip, level in enumerate(levels)]
        mips = self._kept_mips or self._record_mips()
        self._kept_mips = mips if known else None  # most textures never change, and need them only once
        uploads.jobs.append(partial(self._upload, pieces, first, layout, mips))
        self._uploaded = data, content.patched

    def _as_stored(self, data: TextureData) -> TextureData:
        if any(self._on_host):
            data = as_rgba(data) if self._on_host.swizzle else decoded(data)
        return with_mips(data, self.target.spec.mips, self.target.spec.volume) if self._on_host.mips else data

    def _first_image(self) -> Image:
        if self._blocks is None:
            return self.target
        return Image(self.target.gpu, self._blocks, usage_for(_ROLES, self._blocks)).allocate(self._allocator)

    def _record_mips(self) -> Handle | None:
        if not self._blits:
            return None
        commands = Commands(self.target.gpu, f"mips of {self.target.name}", inherits=inheritance(None), shared=True)
        draws = []
        for mip, blits in self._blits.items():
            above, level = _level(self.target, mip - 1), _level(self.target, mip)
            commands.barrier(EVERYTHING)
            if blits:
                commands.copy(above, level)
            else:
                draws.append(Resampling(self._allocator, self._pipelines, above, level))
                draws[-1].record(commands)
        return commands.end(draws)

    def _upload(
        self, pieces: list[_Piece], first: Image, layout: Layout, mips: Handle | None, commands: Commands
    ) -> None:
        for image in {first, self.target}:
            commands.change_layout(image, layout, Layout.GENERAL)
        for staged, mip, rect in pieces:
            if rect:  # it may overlap the one before
                commands.barrier(EVERYTHING)
            commands.upload(staged.buffer, _level(first, mip), rect)
        if first is not self.target:
            commands.barrier(EVERYTHING)
            commands.copy(_level(first, 0), _level(self.target, 0))
        if mips:
            commands.execute(mips)
        commands.change_layout(self.target, Layout.GENERAL, Layout.READ_ONLY)


def _host_work(gpu: Gpu, spec: ImageSpec, data: TextureData) -> _HostWork:
    made, compressed = range(len(data.levels), spec.mips), spec.format.compressed
    plain = replace(spec, format=decoded_format(spec.format)) if compressed else spec
    draws = not all(_blits(plain, mip) for mip in made)
    return _HostWork(
        compressed
        and (not has_format(gpu, spec.format) or (bool(made) and swiftshader.prepares_images_for_draws_only(gpu))),
        data.swizzle != "rgba" and "imageViewFormatSwizzle" not in gpu.adapter.features,
        draws and not possible_usage(gpu, plain) & usage_for({Role.COLOR}, plain),
    )


def _blits(spec: ImageSpec, mip: int) -> bool:
    return blit_averages(spec.format, spec.extent_at(mip - 1), spec.extent_at(mip))


def _spec_of(texture: Texture, scalar: str, name: str) -> ImageSpec:
    content = content_of(texture)
    data, volume, format = content.data, content.kind == "3d", texture_format(texture, scalar)
    assert format
    count = data.shape[0]
    extent = *data.size, count if volume else 1
    makes_mips = content.mips and scalar == "float" and len(data.levels) == 1
    return ImageSpec(
        content.files[0].name if content.files else name,
        format,
        extent,
        volume=volume,
        mips=chain_length(extent) if makes_mips else len(data.levels),
        layers=1 if volume else count,
        cube=content.kind in ("cube", "cube_array"),
    )


def _level(image: Image, mip: int) -> Region:
    return Region(image, image.whole._replace(mip=mip, mips=1))
