"""Passes that make any image visible, for `Renderer.show` and `Overlay.image`.

One copies the image's bits, and can go after any pass. Two more, at the frame's end, measure that copy and paint it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rendergraph.core import bundled
from rendergraph.core.checks import Array, Size, finite, instance, items, refuse
from rendergraph.core.errors import suggestion
from rendergraph.core.formats import Format
from rendergraph.core.outline import GroupName
from rendergraph.core.specs import ImageSpec
from rendergraph.core.views import View, as_view
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Group
from rendergraph.graph.model import GraphState
from rendergraph.graph.passes import Pass

_SHADERS = bundled.ROOT / "shaders" / "builtin" / "display"
_KINDS = ("uint", "int", "unorm", "srgb", "snorm", "float", "depth")  # as texels.glsl numbers them
_MEASURES = np.dtype([("picked", "u4", 4), ("not_low", "u4"), ("high", "u4")])

Span = tuple[float, float]


class Sight(NamedTuple):
    """Part of an image, as a pass or group left it, or as the frame does. `range` is black and white."""

    view: View
    after: str | GroupName | None = None
    range: Span | None = None


class Measures(NamedTuple):
    picked: tuple[float, ...]  # each channel of one texel, as a shader reads it
    stored: tuple[int, ...]  # its bytes, for a format that keeps colour in them
    span: Span | None  # of the finite values; for depth, of those between 0 and 1


def checked_sight(graph: GraphState, name: object, after: object, range: object, what: str) -> Sight:
    view = as_view(name, what)
    if view.rect:
        raise refuse(what, f"{view}: it takes a mip, a layer, a slice or the stencil, but no rect=.")
    span = None if range is None else tuple(finite(end, f"{what}: range") for end in items(range))
    if span is not None and (
        len(span) != 2 or max(map(abs, span)) > 1e38 or np.float32(span[0]) == np.float32(span[1])
    ):
        raise refuse(f"{what}: range", f"needs two different numbers, for black and for white, not {range!r}.")
    place = _place(graph, after, f"{what}: after")
    sight = Sight(replace(view, clear=None, resolve=None), place, (span[0], span[1]) if span else None)
    check_names(graph, sight, what)
    return sight


def _place(graph: GraphState, after: object, what: str) -> str | GroupName | None:
    """A group's name wins, as in `Graph.after`."""
    if isinstance(after, Pass | Group):
        return after.name if isinstance(after, Pass) else GroupName(after.name)
    name = None if after is None else instance(after, str, what)
    return GroupName(name) if name is not None and name in graph.group_handles else name


def check_names(graph: GraphState, sight: Sight, what: str) -> None:
    name, after = sight.view.name, sight.after
    if name not in graph.images:
        hint = "That is a buffer." if name in graph.buffers else suggestion(name, graph.images)
        raise refuse(what, f'the graph has no image "{name}". {hint}')
    place, places = (after.name, graph.group_handles) if isinstance(after, GroupName) else (after, graph.handles)
    if place is not None and place not in places:
        hint = suggestion(place, [*graph.group_handles, *graph.handles])
        raise refuse(what, f'the graph has no pass or group "{place}". {hint}')
    if sight.view.stencil and not graph.images[name].format.stencil:
        raise refuse(what, f'"{name}" has no stencil. Declare it as "depth_stencil".')


def layers_of(image: ImageSpec, mip: int) -> int:
    """What `View(layer=)` counts: layers, or a volume's slices."""
    return image.extent_at(mip)[2] if image.volume else image.layers


def check_part(view: View, image: ImageSpec, what: str) -> None:
    layers = layers_of(image, view.mip or 0)
    if (view.mip or 0) >= image.mips or (view.layer or 0) >= layers:
        has = f"{image.mips} mips and {layers} {'slices' if image.volume else 'layers'}, counted from 0"
        raise refuse(what, f'there is no {view}. At {image.size}, "{view.name}" has {has}.')


def _kind(format: Format, stencil: bool) -> str:
    if stencil or format.scalar != "float":
        return "uint" if stencil else format.scalar
    if format.depth or format.srgb:
        return "depth" if format.depth else "srgb"
    return {(0, 1): "unorm", (-1, 1): "snorm"}.get(format.range or (0, 0), "float")


class Display:
    """Adds them to `graph`, with names that start with `name`. `picture` has the view's size or the renderer's."""

    def __init__(self, graph: Graph, name: str, view: View, image: ImageSpec, *, own_size: bool) -> None:
        self._graph, self._kind, self._channels = graph, _kind(image.format, view.stencil), image.format.channels
        self._has_bytes = image.format.dtype == "uint8" and self._kind in ("unorm", "srgb")
        self._texels = graph.image(f"{name}/texels", "rgba32ui", like=View(view.name, mip=view.mip))
        self.measures = graph.buffer(f"{name}/measures", nbytes=_MEASURES.itemsize)
        self.picture = graph.image(f"{name}/picture", like=self._texels if own_size else None)

        layer, scalar = view.layer or 0, "uint" if view.stencil else image.format.scalar
        part = {
            "source": replace(view, mip=view.mip or 0, layer=None if image.volume else layer),
            "slice": layer if image.volume else 0,
            "flip": int(graph.space == "opengl" and not image.bottom_up),
        }
        shader = _SHADERS / f"{scalar}{'_3d' * image.volume}.frag"
        self.copy = graph.fullscreen_pass(f"{name}/copy", shader, color=self._texels, bind=part)
        content = {
            "texels": self._texels,
            "kind": _KINDS.index(self._kind),
            "channels": self._channels,
            "Measures": self.measures,
        }
        self.measure = graph.compute_pass(
            f"{name}/measure", _SHADERS / "measure.comp", threads=(64, 64), bind={**content, "pick": (0, 0)}
        )
        self.paint = graph.fullscreen_pass(
            f"{name}/paint", _SHADERS / "paint.frag", color=self.picture, bind={**content, "range": (0.0, 0.0)}
        )

    @staticmethod
    def form(view: View, image: ImageSpec) -> object:
        """All that a display is made from. It follows the size by itself."""
        return view, image.format, image.volume, image.bottom_up

    def stretch(self, span: Span | None) -> None:
        self.paint["range"] = span or (0.0, 0.0)

    def pick(self, x: int, y: int, size: Size) -> None:
        """Choose the texel that `measures` holds, from the top left."""
        self.measure["pick"] = x, size[1] - 1 - y if self._graph.space == "opengl" else y

    def decode(self, measures: Array) -> Measures:
        picked, not_low, high = measures.view(_MEASURES)[0]
        keys = np.array([~not_low, high])
        low, top = np.where(keys >> 31, keys & 0x7FFFFFFF, ~keys).view("f4").tolist()
        values = picked.view({"uint": "u4", "int": "i4"}.get(self._kind, "f4"))[: self._channels]
        stored = values.astype(float) if self._has_bytes else np.zeros(0)
        if self._kind == "srgb":
            stored[:3] = np.where(stored < 0.0031308, 12.92 * stored, 1.055 * stored ** (1 / 2.4) - 0.055)[:3]
        return Measures(
            tuple(values.tolist()), tuple(round(255 * each) for each in stored), (low, top) if high else None
        )

    def remove(self) -> None:
        for each in (self.copy, self.measure, self.paint):
            if self._graph.passes.get(each.name) is each:  # a group that it joined may have taken it along
                each.remove()
        for name in (self._texels, self.measures, self.picture):
            self._graph.remove(name)
