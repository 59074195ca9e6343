"""Any image's content as a picture that a person can look at."""

import base64
import html
import io
from typing import NamedTuple

import numpy as np

from rendergraph.binding.texels import Texels
from rendergraph.core.checks import Array
from rendergraph.core.rounding import ceil_div
from rendergraph.core.views import View

_NAN, _INFINITE = (255, 0, 255), (0, 255, 255)
MOST_LAYERS = 6
_NOTEBOOK_SIDE = 1920


class Preview(NamedTuple):
    pixels: Array  # RGB of uint8
    remark: str  # the range of the values, and how they were made visible
    alarm: str  # what is not a finite number

    def png(self) -> bytes:
        from PIL import Image

        Image.fromarray(self.pixels).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def uri(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png()).decode()


def shown_planes(count: int, volume: bool) -> range | list[int]:
    """The first few layers, or slices from all through a volume."""
    if volume and count > MOST_LAYERS:
        return [index * (count - 1) // (MOST_LAYERS - 1) for index in range(MOST_LAYERS)]
    return range(min(count, MOST_LAYERS))


def preview(array: Array, texels: Texels, longest: int | None = None) -> Preview:
    """Layers or slices go side by side, without alpha, as in a window. It is shrunk to `longest` pixels a side."""
    from PIL import Image

    width, height = texels.size
    values = np.hstack(
        list(array.reshape(texels.layers, height, width, -1)[list(shown_planes(texels.layers, texels.volume))])
    )
    nan, infinite = np.isnan(values).any(axis=2), np.isinf(values).any(axis=2)
    shades, remark = _shades(values, texels)
    picture = Image.fromarray(np.repeat(shades, 3 // shades.shape[2], axis=2))
    factor = ceil_div(max(picture.size), longest) if longest else 1
    pixels = np.array(picture.reduce(factor))
    alarms = []
    for mask, colour, what in (infinite, _INFINITE, "infinite (cyan)"), (nan, _NAN, "NaN (magenta)"):
        rows, columns = np.nonzero(mask)
        pixels[rows // factor, columns // factor] = colour  # after shrinking, so that a single one still shows
        if len(rows):
            alarms.append(f"{len(rows):,} {what}, the first at x={columns[0]}, y={rows[0]}")
    return Preview(pixels, remark, "; ".join(alarms))


def figure(view: View, array: Array, texels: Texels | None) -> str:
    """HTML for a notebook. A buffer gets only a caption."""
    body, notes = "", [f"{view} stencil" if view.stencil else str(view), f"{array.dtype} {array.shape}"]
    if texels:
        picture = preview(array, texels, _NOTEBOOK_SIDE)
        body = f'<img src="{picture.uri()}" alt="{html.escape(view.name)}" style="max-width:100%">'
        notes += filter(None, (picture.remark, picture.alarm))
    caption = f"<figcaption><small>{html.escape(' · '.join(notes))}</small></figcaption>"
    return f'<figure style="display:inline-block;margin:0 8px 8px 0">{body}{caption}</figure>'


def _shades(values: Array, texels: Texels) -> tuple[Array, str]:
    """One or three channels of uint8, with words for what they mean."""
    colour = values[..., :3]
    finite = colour[np.isfinite(colour)]
    low, high = (finite.min().item(), finite.max().item()) if finite.size else (0, 0)
    digits = "d" if values.dtype.kind != "f" else ".4g"
    span = f"all {low:{digits}}" if low == high else f"{low:{digits}} to {high:{digits}}"
    if colour.shape[2] == 2:
        colour = np.pad(colour, ((0, 0), (0, 0), (0, 1)))
    if texels.stencil or texels.format.scalar != "float":
        return _tagged(colour), f"{span}, in false colour" if low < high else span
    if values.dtype.kind == "u":
        return (colour >> 8 * (values.itemsize - 1)).astype(np.uint8), span
    if values.dtype.kind == "i":
        return np.rint((colour / texels.format.one).clip(-1, 1) * 127.5 + 127.5).astype(
            np.uint8
        ), span + ", 0 is mid-grey"
    colour = np.nan_to_num(colour.astype(np.float64), posinf=high, neginf=low)
    if texels.format.depth:  # the background is at one end, far from the scene, and would leave that no contrast
        scene = finite[(finite > 0) & (finite < 1)]
        if scene.size and scene.min() < scene.max():
            colour, span = np.interp(colour, (0, scene.min(), scene.max(), 1), (0, 0.05, 0.9, 1)), span + ", stretched"
    elif -low > max(high, 0) / 100:  # a filter's slight undershoot does not make an image signed
        colour, span = 0.5 + colour / (2 * max(high, -low)), span + ", 0 is mid-grey"
    elif high > 1 and values.shape[2] < 3:
        colour, span = colour / high, span + ", scaled"
    elif high > 1:
        colour, span = (colour / (1 + colour)) ** (1 / 2.2), span + ", tone-mapped"
    return np.rint(colour.clip(0, 1) * 255).astype(np.uint8), span


def _tagged(integers: Array) -> Array:
    """Black for 0, and bright colours that differ for neighbouring numbers."""
    mixed = (integers.astype(np.uint32) * np.array([1, 7919, 104729], np.uint32)[: integers.shape[2]]).sum(axis=2)
    colours = 64 + (mixed[..., None] * np.array([181, 107, 37], np.uint64)) % 191
    return np.asarray(colours * integers.any(axis=2, keepdims=True), np.uint8)
