"""The inspector's choice of an image, a part of it, and a range."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rendergraph.core.specs import ImageSpec
from rendergraph.core.text import printable
from rendergraph.core.views import View
from rendergraph.graph.display import Measures, Sight, layers_of
from rendergraph.tools.inspector.choice import OWN, Row, name_of, selectable

Images = Mapping[str, ImageSpec]


def available_images(sight: Sight, rows: list[Row], images: Images) -> list[str]:
    """The images that hold something at that point of the frame."""
    row = next((row for row in rows if row.place == sight.after), rows[-1] if rows else None)
    names = (name for name, image in images.items() if image.persistent or (row and name in row.written))
    return [name for name in names if not name.startswith(OWN)]


def with_valid_sight(sight: Sight, rows: list[Row], images: Images, output: str) -> Sight:
    """The nearest that can be shown, since the program edits the graph and the window's size changes the mips."""
    if all(row.place != sight.after for row in rows):
        sight = sight._replace(after=None)
    available = available_images(sight, rows, images)
    if sight.view.name not in available:
        return Sight(View(available[-1] if available and sight.after else output), sight.after)
    view, image = sight.view, images[sight.view.name]
    mip = view.mip and min(view.mip, image.mips - 1)
    layer = view.layer and min(view.layer, layers_of(image, mip or 0) - 1)
    return sight._replace(view=replace(view, mip=mip, layer=layer, stencil=view.stencil and image.format.stencil))


def image_settings(imgui: Any, sight: Sight, rows: list[Row], images: Images, measures: Measures | None) -> Sight:
    view, image = sight.view, images.get(sight.view.name)
    if image is None:
        return sight
    imgui.separator_text(
        f"after {printable(name_of(sight.after))}".replace("##", "# #") if sight.after else "at the end"
    )
    if not available_images(sight, rows, images):
        imgui.text_disabled("No image is written yet.")
        return sight
    imgui.push_item_width(17 * imgui.get_font_size())
    if imgui.begin_combo("image", printable(view.name).replace("##", "# #"), imgui.ComboFlags_.height_large):
        for number, name in enumerate(available_images(sight, rows, images)):
            imgui.push_id(number)
            if selectable(imgui, f"{name}  {images[name].format.name}", name == view.name):
                sight = Sight(View(name), sight.after)
            imgui.pop_id()
        imgui.end_combo()
    if sight.view is view:
        sight = _range(imgui, sight._replace(view=_part(imgui, view, image)), measures)
    imgui.pop_item_width()
    samples = f", {image.samples} samples resolved" if image.samples > 1 else ""
    imgui.text_disabled("{} {}x{}{}".format(image.format.name, *image.size_at(view.mip or 0), samples))
    imgui.text_disabled("values {:.6g} to {:.6g}".format(*measures.span) if measures and measures.span else "values -")
    return sight


def _part(imgui: Any, view: View, image: ImageSpec) -> View:
    counts = {"mip": image.mips, "layer": layers_of(image, view.mip or 0)}
    for part, count in counts.items():
        if count > 1:
            label, clamp = "slice" if part == "layer" and image.volume else part, imgui.SliderFlags_.always_clamp
            moved, number = imgui.slider_int(label, getattr(view, part) or 0, 0, count - 1, flags=clamp)
            view = replace(view, **{part: number}) if moved else view
    return replace(view, stencil=imgui.checkbox("stencil", view.stencil)[1]) if image.format.stencil else view


def _range(imgui: Any, sight: Sight, measures: Measures | None) -> Sight:
    found = measures.span if measures and measures.span and measures.span[0] < measures.span[1] else (0.0, 1.0)
    if not imgui.checkbox("set black and white", sight.range is not None)[1]:
        return sight._replace(range=None)
    low, high = sight.range or found
    moved, ends = imgui.drag_float2("range", [low, high], abs(high - low) / 200, format="%.5g")
    return sight._replace(range=(ends[0], ends[1]) if moved and ends[0] != ends[1] else (low, high))
