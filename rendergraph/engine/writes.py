"""`Renderer.write`: content that is captured at once and reaches its resource as the next frame begins."""

import itertools
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rendergraph.binding.buffers import packing_for
from rendergraph.binding.spans import Span, span_at
from rendergraph.core.checks import Array, describe
from rendergraph.core.errors import BindingError, GraphError, user_site
from rendergraph.core.outline import Outline
from rendergraph.core.specs import ImageSpec
from rendergraph.core.views import View
from rendergraph.engine.holdings import Content, Holdings
from rendergraph.engine.results.readback import texels_of
from rendergraph.engine.storage import Storage
from rendergraph.graph.arrays import convert, numbers
from rendergraph.planner.boxes import box_of
from rendergraph.planner.sizes import implicitly_retained
from rendergraph.planner.steps import locate
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands, Region
from rendergraph.vk.images import Image
from rendergraph.vk.uploads import Job, Staged, Uploads


class _Write(NamedTuple):
    """A buffer's array is packed only as the frame begins, since a pass added before then may change the layout."""

    order: int
    name: str
    content: Content
    payload: Job | Array
    offset: int = 0


class Writes:
    def __init__(self, storage: Storage, uploads: Uploads) -> None:
        self._storage, self._uploads, self._order = storage, uploads, itertools.count()
        self.pending: dict[Hashable, _Write] = {}  # a write replaces one of the same place and size

    def captured(
        self, view: View, value: object, offset: int, holdings: Holdings, outline: Outline
    ) -> tuple[Hashable, _Write]:
        """An entry for `pending`."""
        where = f"write({view}) ({user_site()})"
        spec, part = locate(view, holdings.specs, where)
        if not (spec.persistent or spec.name in implicitly_retained(outline)) or spec.samples > 1:
            raise GraphError(f"{where}: each frame starts it afresh. Declare it with persistent=True and one sample.")
        array, content = numbers(value, where, keep_on_gpu=True), holdings.contents[spec.name]
        box = box_of(view, spec, where)
        if not isinstance(spec, ImageSpec):
            _packed(holdings, spec.name, array, offset, where)
            key = spec.name, array.shape, array.dtype, offset
            return key, _Write(next(self._order), spec.name, content, array.copy(), offset)
        if offset:
            raise GraphError(f"{where}: offset= is for buffers. Pick a part of an image with View(rect=).")
        image = self._storage.own(content).held
        assert isinstance(image, Image)
        region = Region(image, part, box=box)
        texels = texels_of(region, view.stencil)
        try:
            staged = self._uploads.stage(texels.encode(array), recurring=True)
        except ValueError as error:
            wanted = f"{texels.dtype} of shape {texels.shape}"
            raise BindingError(f"{where}: needs {wanted}, and got {describe(array)}: {error}.") from None
        job = partial(_fill_image, region, view.stencil, staged)
        return (spec.name, part, box, view.stencil), _Write(next(self._order), spec.name, content, job)

    def names(self, holdings: Holdings) -> set[str]:
        """The resources that the next frame finds written."""
        return {write.name for write in self.pending.values() if _applies(write, holdings)}

    def jobs(self, holdings: Holdings) -> list[Job]:
        """Clear `pending` once they are submitted."""
        jobs = []
        for key, write in sorted(self.pending.items(), key=lambda item: item[1].order):
            if not _applies(write, holdings):
                continue
            if callable(write.payload):
                jobs.append(write.payload)
                continue
            try:
                packed, span = _packed(holdings, write.name, write.payload, write.offset, f'write("{write.name}")')
            except BindingError:
                del self.pending[key]  # an array that no longer fits is reported once
                raise
            buffer = self._storage.own(holdings.contents[write.name]).held
            assert isinstance(buffer, Buffer)
            if span.nbytes:
                jobs.append(partial(_fill_buffer, buffer, span, self._uploads.stage(packed, recurring=True)))
        return jobs


def _applies(write: _Write, holdings: Holdings) -> bool:
    """A write is lost with the content that it was meant for."""
    now = holdings.contents.get(write.name)
    relaid = now is not None and now.layout is not None and now.declaration is write.content.declaration
    return now is write.content or relaid


def _packed(holdings: Holdings, name: str, array: Array, offset: int, where: str) -> tuple[Array, Span]:
    layout, data = holdings.layouts[name], holdings.declared_data(name)
    raw = data is None and array.dtype == np.uint8  # as it was read back
    if data is not None and not layout.users and (array.dtype.names or not data.dtype.names):
        array = _like(array, data, where)
    packing = packing_for(array, () if raw else layout.users, where)
    has_rows = data is not None and data.ndim > 0
    span = span_at(offset, packing, layout, data, where) if offset or has_rows else Span(0, 0, packing.nbytes)
    if (end := span.target + span.nbytes) > layout.nbytes:
        takes = f"at offset={offset} ends at byte {end}" if offset else f"takes {end} bytes"
        raise BindingError(f"{where}: {describe(array)} {takes}, and it has {layout.nbytes}.")
    return array if packing.is_verbatim(array) or not span.nbytes else packing.pack(array), span


def _like(array: Array, data: Array, where: str) -> Array:
    try:
        return _as_type(array, data.dtype)
    except (ValueError, TypeError) as error:
        raise BindingError(f"{where}: it holds {data.dtype}, and got {describe(array)}: {error}.") from None


def _as_type(array: Array, dtype: np.dtype[Any]) -> Array:
    """Fields go by name."""
    if not dtype.names or array.dtype == dtype:
        return convert(array, dtype)
    records = np.zeros(array.shape, dtype)
    for name in dtype.names:
        if name not in (array.dtype.names or ()):
            raise ValueError(f'it lacks the field "{name}"')
        if array[name].shape != records[name].shape:
            raise ValueError(f'the field "{name}" has another shape')
        records[name] = _as_type(array[name], dtype[name].base)
    return records


def _fill_buffer(buffer: Buffer, span: Span, staged: Staged, commands: Commands) -> None:
    commands.copy_regions(staged.buffer, buffer, np.array([span]))


def _fill_image(region: Region, stencil: bool, staged: Staged, commands: Commands) -> None:
    commands.copy(staged.buffer, region, aspect=region.image.read_aspect(stencil))
