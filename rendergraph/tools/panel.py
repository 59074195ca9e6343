"""The panel of a sample in a window: its modes, switches, sliders and timings."""

import sys
from dataclasses import replace
from typing import Any

from rendergraph.app.reload import ReloadingEngine
from rendergraph.app.renderer import Renderer
from rendergraph.core.errors import Error
from rendergraph.core.text import printable
from rendergraph.graph.graph import Graph
from rendergraph.present.window import Tick, Window
from rendergraph.tools.lesson import Moment, Sample
from rendergraph.tools.overlay import Overlay

_SMOOTHING = 0.3  # seconds over which the times that are shown are averaged


class Panel:
    """It starts open for a sample with sliders, and H shows or hides it. While hidden, it is not in the graph."""

    def __init__(self, sample: Sample, graph: Graph, window: Window, renderer: Renderer) -> None:
        self._sample, self._graph, self._window, self._renderer = sample, graph, window, renderer
        self._overlay: Overlay | None = None
        self._seconds: dict[str, float] = {}
        if sample.sliders:
            self._toggle()

    def update(self, tick: Tick, now: Moment) -> tuple[Tick, Moment]:
        """Returns the input that is left for the sample, and its settings as the user changed them."""
        if self._overlay:
            from imgui_bundle import imgui

            with self._overlay.frame(tick, self._window.size) as tick:
                em = imgui.get_font_size()
                imgui.set_next_window_pos(imgui.ImVec2(em, em), imgui.Cond_.once)
                imgui.set_next_window_size_constraints(imgui.ImVec2(0, 0), imgui.ImVec2(1e4, now.size[1] - 2 * em))
                if imgui.begin(f"{self._sample._file.stem} (H hides)", flags=imgui.WindowFlags_.always_auto_resize)[0]:
                    imgui.push_item_width(11 * em)
                    now = self._settings(imgui, now)
                    imgui.pop_item_width()
                    self._status(imgui, em, min(1, tick.dt / _SMOOTHING))
                imgui.end()
        if "h" in tick.pressed:
            self._toggle()
        return tick, now

    def close(self) -> None:
        if self._overlay:
            self._overlay.close()
        self._overlay = None

    def _toggle(self) -> None:
        import glfw

        if self._overlay:
            self.close()
            return
        try:
            scale = glfw.get_window_content_scale(self._window.handle)[0]
            self._overlay = Overlay(self._graph, name="panel of the sample", scale=max(1.0, scale))
        except Error as error:
            print(f"There is no panel. {error}", file=sys.stderr)

    def _settings(self, imgui: Any, now: Moment) -> Moment:
        sample, mode, switches, sliders = self._sample, now.mode, set(), {}
        if sample.modes:
            mode = imgui.combo("mode", mode - 1, list(sample.modes))[1] + 1
        for name, text in sample.switches.items():
            if imgui.checkbox(name, name in now.switches)[1]:
                switches.add(name)
            imgui.set_item_tooltip(text)
        for name, (low, _, high) in sample.sliders.items():
            clamp = imgui.SliderFlags_.always_clamp
            moved, value = imgui.slider_float(name, now.sliders[name], low, high, flags=clamp)
            sliders[name] = min(max(value, low), high) if moved else now.sliders[name]  # ImGui's floats have 32 bits
        return replace(now, mode=mode, switches=frozenset(switches), sliders=sliders)

    def _status(self, imgui: Any, em: float, share: float) -> None:
        engine = self._renderer._engine
        problems = engine.problems if isinstance(engine, ReloadingEngine) else {}
        for problem in problems.values():
            imgui.push_text_wrap_pos(30 * em)
            imgui.text_colored(imgui.ImVec4(1, 0.45, 0.4, 1), problem)
            imgui.pop_text_wrap_pos()
        self._seconds = {
            name: (1 - share) * self._seconds.get(name, seconds) + share * seconds
            for name, seconds in self._renderer.timings.items()
        }
        total = sum(self._seconds.values())
        if imgui.collapsing_header(f"GPU {1000 * total:.2f} ms###timings", imgui.TreeNodeFlags_.default_open):
            groups: dict[str, float] = {}  # an effect's inner passes are called "effect/part"
            for name, seconds in self._seconds.items():
                groups[name.partition("/")[0]] = groups.get(name.partition("/")[0], 0) + seconds
            for name, seconds in groups.items():
                imgui.progress_bar(seconds / (total or 1), imgui.ImVec2(4 * em, em), "")
                imgui.same_line()
                imgui.text(f"{1000 * seconds:6.2f} {printable(name)}")
