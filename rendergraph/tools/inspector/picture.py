"""The chosen image behind the inspector, with zoom, and the value under the mouse."""

from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rendergraph.core.checks import Array, Size
from rendergraph.core.spaces import Space
from rendergraph.engine.frame import Frame
from rendergraph.graph.display import Display, Measures
from rendergraph.present.ticks import Tick
from rendergraph.tools.overlay_images import Exhibit, corners_of

_LARGEST_TEXEL = 128  # in pixels of the window


class _Asked(NamedTuple):
    display: Display
    texel: tuple[int, int]


class Picture:
    def __init__(self) -> None:
        self.measures: Measures | None = None  # of a recent frame
        self._zoom, self._middle = 1.0, np.full(2, 0.5)  # the point of the image at the middle of the window
        self._mouse = np.zeros(2)
        self._asked: _Asked | None = None
        self._answered: _Asked | None = None
        self._flying: deque[tuple[_Asked, Frame]] = deque()

    @property
    def reads(self) -> tuple[str, ...]:
        return (self._asked.display.measures,) if self._asked else ()

    def follow(self, frame: Frame) -> None:
        """Take the answers that have arrived. This never waits."""
        if self._asked:
            self._flying.append((self._asked, frame))
        while self._flying and self._flying[0][1].ready:
            self._answered, done = self._flying.popleft()
            self.measures = self._answered.display.decode(done[self._answered.display.measures])

    def draw(self, imgui: Any, exhibit: Exhibit, space: Space, tick: Tick, window: Size) -> Tick:
        """Returns `tick` without the input that zooming and moving took."""
        size, mouse = np.array(exhibit.size), np.array(tick.mouse)
        corner, extent = self._placed(size, np.array(window), tick)
        imgui.get_background_draw_list().add_image(
            imgui.ImTextureRef(exhibit.number), corner.tolist(), (corner + extent).tolist(), *corners_of(space)
        )
        x, y = np.floor((mouse + 0.5 - corner) / extent * size).astype(int).tolist()
        exhibit.display.pick(x, y, exhibit.size)
        self._asked, answered = _Asked(exhibit.display, (x, y)), self._answered
        if answered and answered.display is not exhibit.display:
            self.measures = None
        is_over = 0 <= x < size[0] and 0 <= y < size[1] and not imgui.get_io().want_capture_mouse
        if is_over and self.measures and answered:
            imgui.set_tooltip(_describe(answered.texel, self.measures))
        taken = replace(tick, scroll=0.0)
        return (
            replace(taken, buttons=tick.buttons - {"left"}, clicked=tick.clicked - {"left"})
            if self._zoom > 1
            else taken
        )

    def _placed(self, size: Array, window: Array, tick: Tick) -> tuple[Array, Array]:
        """Its corner and its extent in the window. Zooming keeps the point under the mouse where it is."""
        fit, mouse = (window / size).min(), np.array(tick.mouse)
        if "left" in tick.buttons - tick.clicked:
            self._middle -= (mouse - self._mouse) / (size * fit * self._zoom)
        under = self._middle + (mouse - window / 2) / (size * fit * self._zoom)
        self._zoom = max(1.0, min(self._zoom * 2 ** (tick.scroll / 2), _LARGEST_TEXEL / fit))
        extent = size * fit * self._zoom
        margin = np.minimum(window / extent / 2, 0.5)
        self._middle, self._mouse = (under - (mouse - window / 2) / extent).clip(margin, 1 - margin), mouse
        return window / 2 - self._middle * extent, extent


def _describe(texel: tuple[int, int], measures: Measures) -> str:
    numbers = [f"{value:{'d' if isinstance(value, int) else '.7g'}}" for value in measures.picked]
    if measures.stored:
        numbers = [f"{value:<9.4g}{byte:4}" for value, byte in zip(measures.picked, measures.stored, strict=True)]
    return "\n".join(["x {}, y {}".format(*texel), *map("{}  {}".format, "rgba", numbers)])
