"""The panel of a sample in a window: its modes, switches, sliders and timings."""

from dataclasses import replace
from typing import Any

from rendergraph.app.renderer import Renderer, engine_of
from rendergraph.core.text import printable
from rendergraph.present.ticks import Tick
from rendergraph.tools.inspector import Inspector, show_problems
from rendergraph.tools.inspector.passes import SmoothTimings
from rendergraph.tools.lesson import Moment, Sample


class Panel:
    """It starts open for a sample with sliders, and H shows or hides it. It is drawn in the inspector's overlay."""

    def __init__(self, sample: Sample, renderer: Renderer, inspector: Inspector) -> None:
        self._sample, self._renderer, self._inspector = sample, renderer, inspector
        self._is_open = bool(sample.sliders)
        self._timings = SmoothTimings()

    def update(self, tick: Tick, now: Moment) -> tuple[Tick, Moment]:
        """Returns the input that is left for the sample, and its settings as the user changed them."""

        def draw(imgui: Any) -> None:
            nonlocal now
            em = imgui.get_font_size()
            imgui.set_next_window_pos(imgui.ImVec2(em, em), imgui.Cond_.once)
            imgui.set_next_window_size_constraints(imgui.ImVec2(0, 0), imgui.ImVec2(1e4, now.size[1] - 2 * em))
            if imgui.begin(f"{self._sample._file.stem} (H hides)", flags=imgui.WindowFlags_.always_auto_resize)[0]:
                imgui.push_item_width(11 * em)
                now = self._settings(imgui, now)
                imgui.pop_item_width()
                if not self._inspector.is_open:  # it tells more
                    show_problems(imgui, self._renderer)
                    self._times(imgui, em, tick.dt)
            imgui.end()

        rest = self._inspector.update(tick, draw if self._is_open else None)
        self._is_open ^= "h" in rest.pressed
        return rest, now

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

    def _times(self, imgui: Any, em: float, dt: float) -> None:
        times = self._timings.update(self._renderer, dt)
        total = sum(times.values())
        if imgui.collapsing_header(f"GPU {1000 * total:.2f} ms###timings", imgui.TreeNodeFlags_.default_open):
            outermost = {
                each.name: each.groups[0].name for each in engine_of(self._renderer).graph.passes if each.groups
            }
            sums: dict[str, float] = {}
            for name, seconds in times.items():
                sums[outermost.get(name, name)] = sums.get(outermost.get(name, name), 0) + seconds
            for name, seconds in sums.items():
                imgui.progress_bar(seconds / (total or 1), imgui.ImVec2(4 * em, em), "")
                imgui.same_line()
                imgui.text(f"{1000 * seconds:6.2f} {printable(name)}")
            imgui.text_disabled("I opens the inspector")
