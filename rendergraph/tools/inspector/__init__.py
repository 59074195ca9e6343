"""The inspector that the key I opens over a running frame: its passes, and any image after any of them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, Self

from rendergraph.app.reload import ReloadingEngine
from rendergraph.app.renderer import Renderer, engine_of
from rendergraph.core.errors import Error
from rendergraph.core.text import printable
from rendergraph.core.views import View
from rendergraph.engine.frame import Frame
from rendergraph.graph.display import Sight
from rendergraph.graph.graph import Graph
from rendergraph.present.ticks import Tick
from rendergraph.present.window import Window
from rendergraph.tools.inspector.choice import OWN, Choice, member, rows_of
from rendergraph.tools.inspector.images import available_images, image_settings, with_valid_sight
from rendergraph.tools.inspector.passes import PassTable
from rendergraph.tools.inspector.picture import Picture
from rendergraph.tools.overlay import Overlay
from rendergraph.tools.overlay_images import images_of

_SCREEN, _BACKDROP = f"{OWN}/screen", f"{OWN}/backdrop"

Widgets = Callable[[Any], object]


class Inspector:
    """In each frame, call `update` first and `render` in place of the renderer's.

    It draws into an image of its own, which the window shows, so the program's output and history never see it.
    While it is closed, nothing of it is in the graph.
    """

    def __init__(self, graph: Graph, window: Window, renderer: Renderer) -> None:
        self._graph, self._window, self._renderer = graph, window, renderer
        self.is_open = False
        self._overlay: Overlay | None = None
        self._lacks_imgui = False
        self._table, self._picture = PassTable(graph), Picture()
        self._plain = Choice(Sight(View(graph.output)))
        self._choice = self._rendered = self._plain  # as it is now, and as it last gave a frame
        self._refusal = ""
        self._width = 0  # of the window, whose right edge it keeps to
        self._own_width = 0.0

    def update(self, tick: Tick, widgets: Widgets | None = None) -> Tick:
        """Returns the input that is left for the program. `widgets(imgui)` draws more windows, open or closed."""
        if self._overlay and list(self._graph.passes)[-1] != OWN:  # the program has added passes behind it
            self._overlay_if(False)
        if overlay := self._overlay_if(self.is_open or widgets is not None):
            from imgui_bundle import imgui

            with overlay.frame(tick, self._window.size) as tick:
                if widgets:
                    widgets(imgui)
                if self.is_open:
                    tick = self._draw(imgui, overlay, tick)
            self._graph.passes[_BACKDROP].enabled = not self.is_open
        if "i" in tick.pressed:
            self.is_open, self._choice, self._refusal = not self.is_open, self._plain, ""
            self._picture = Picture()
        return tick

    def render(self, read: Sequence[str | View] = ()) -> Frame | None:
        """A choice that the planner refuses is taken back and explained, and costs one frame."""
        try:
            with self._switched() if self._choice.switches else nullcontext():
                frame = self._renderer.render((*read, *self._picture.reads))
        except Error as error:
            if self._choice == self._plain:
                raise
            self._choice = self._rendered if self._choice != self._rendered else self._plain
            self._refusal = str(error)
            return None
        self._rendered = self._choice
        self._picture.follow(frame)
        return frame

    def close(self) -> None:
        """Call it before the renderer is closed."""
        self._overlay_if(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        with suppress(Error) if kind else nullcontext():  # a lost device must not hide the first error
            self.close()

    def _overlay_if(self, wanted: bool) -> Overlay | None:
        graph = self._graph
        if wanted and not (self._overlay or self._lacks_imgui):
            self._add_overlay()
        elif self._overlay and not wanted:
            self._renderer.show(None)
            self._overlay.close()
            self._overlay = None
            graph.passes[_BACKDROP].remove()
            graph.remove(_SCREEN)
        return self._overlay

    def _add_overlay(self) -> None:
        import glfw

        graph, scale = self._graph, max(1.0, glfw.get_window_content_scale(self._window.handle)[0])
        is_srgb = graph.frame_buffer[graph.output].format.endswith("_srgb")
        graph.image(_SCREEN, "rgba8_srgb" if is_srgb else "rgba8", clear=(*[0.033 if is_srgb else 0.2] * 3, 1))
        try:
            self._overlay = Overlay(graph, target=_SCREEN, name=OWN, scale=scale)
        except Error as error:
            graph.remove(_SCREEN)
            self._lacks_imgui = True
            print(f"There is no panel and no inspector. {error}", file=sys.stderr)
            return
        with graph.before(OWN):
            graph.copy_pass(_BACKDROP, graph.output, _SCREEN)
        self._renderer.show(_SCREEN)

    @contextmanager
    def _switched(self) -> Iterator[None]:
        """The user's switches win over the program's, which finds its own again afterwards."""
        found = [(each, on) for name, on in self._choice.switches if (each := member(self._graph, name)) is not None]
        before = [(each, each.enabled) for each, _ in found]
        try:
            for each, on in found:
                each.enabled = on
            yield
        finally:
            for each, on in before:
                each.enabled = on

    def _draw(self, imgui: Any, overlay: Overlay, tick: Tick) -> Tick:
        (width, height), em, engine = self._window.size, imgui.get_font_size(), engine_of(self._renderer)
        rows, images = rows_of(engine.binder.bound().outline), images_of(self._graph, self._window.size)
        choice = self._choice
        imgui.set_next_window_pos(
            (width - em, em), imgui.Cond_.once if width == self._width else imgui.Cond_.always, (1, 0)
        )
        self._width = width
        imgui.set_next_window_size_constraints((0, 0), (1e4, max(height - 2 * em, em)))
        if imgui.begin("inspector (I closes)", flags=imgui.WindowFlags_.always_auto_resize)[0]:
            with self._switched():
                choice = self._table.draw(imgui, choice, rows, self._renderer, tick)
            choice = replace(choice, sight=image_settings(imgui, choice.sight, rows, images, self._picture.measures))
            show_problems(imgui, self._renderer, self._refusal)
            imgui.text_disabled("Click a pass, or press Up or Down.\nThe wheel zooms, and a drag moves.")
        own = imgui.get_window_width()
        if own > self._own_width and imgui.get_window_pos().x + own > width:  # an opened group has widened it
            self._width = 0
        self._own_width = own
        imgui.end()
        if choice != self._choice:
            self._refusal = ""
        self._choice = replace(choice, sight=with_valid_sight(choice.sight, rows, images, self._graph.output))
        if not available_images(self._choice.sight, rows, images):
            self._picture = Picture()
            return tick
        with self._switched():
            exhibit = overlay._images.add(self._choice.sight, self._window.size, "the inspector")
        return self._picture.draw(imgui, exhibit, self._graph.space, tick, self._window.size)


def show_problems(imgui: Any, renderer: Renderer, refusal: str = "") -> None:
    """Why edited files are not in use."""
    engine = engine_of(renderer)
    for problem in filter(None, [*(engine.problems.values() if isinstance(engine, ReloadingEngine) else ()), refusal]):
        imgui.push_text_wrap_pos(26 * imgui.get_font_size())
        imgui.text_colored(imgui.ImVec4(1, 0.45, 0.4, 1), "\n".join(map(printable, problem.splitlines())))
        imgui.pop_text_wrap_pos()
