"""The inspector's table of passes in their groups, with switches and GPU times."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from rendergraph.app.renderer import Renderer
from rendergraph.core.outline import GroupName
from rendergraph.core.views import View
from rendergraph.graph.display import Sight
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Loop
from rendergraph.present.ticks import Tick
from rendergraph.tools.inspector.choice import OWN, Choice, Row, member, name_of, selectable

_SMOOTHING = 0.3  # seconds over which the times that are shown are averaged
_AROUND = 19  # lines of text that the inspector needs besides the table
_MOST_OPEN = 24  # rows; with more, groups start folded


class SmoothTimings:
    """The program's own passes only."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    def update(self, renderer: Renderer, dt: float) -> dict[str, float]:
        share = min(1, dt / _SMOOTHING)
        self._seconds = {
            name: (1 - share) * self._seconds.get(name, seconds) + share * seconds
            for name, seconds in renderer.timings.items()
            if not name.startswith(OWN)
        }
        return self._seconds


class PassTable:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._timings = graph, SmoothTimings()
        self._flipped: set[str] = set()  # the groups that the user has folded or unfolded

    def draw(self, imgui: Any, choice: Choice, rows: list[Row], renderer: Renderer, tick: Tick) -> Choice:
        seconds, em = self._timings.update(renderer, tick.dt), imgui.get_font_size()
        culled = set(renderer.plan.culled) if renderer.stats.frames else set()
        groups = {row.place.name for row in rows if isinstance(row.place, GroupName)}
        folded = groups - self._flipped if len(rows) > _MOST_OPEN else groups & self._flipped
        visible = [row for row in rows if folded.isdisjoint(row.groups)]
        if step := ("down" in tick.pressed) - ("up" in tick.pressed):
            ends: list[Row | None] = [
                row for row in visible if name_of(row.place) in folded or isinstance(row.place, str)
            ]
            at = next((at for at, row in enumerate(ends) if row and row.place == choice.sight.after), len(ends))
            choice = self._after([*ends, None][(at + step) % (len(ends) + 1)], choice)
        imgui.separator_text(f"GPU {1000 * sum(seconds.values()):.2f} ms")
        imgui.push_style_var(imgui.StyleVar_.frame_padding, (1, 0))
        style, names, flags = imgui.get_style(), _name_width(imgui, visible), imgui.TableFlags_
        tall, room = len(visible) * (em + 2 * style.cell_padding.y) + 2, imgui.get_io().display_size.y - _AROUND * em
        width = names + 7 * em + 4 * style.cell_padding.x + style.scrollbar_size * (tall > room)
        if imgui.begin_table("passes", 3, flags.row_bg | flags.scroll_y, (width, min(tall, max(room, 6 * em)))):
            imgui.table_setup_column("name", imgui.TableColumnFlags_.width_fixed, names)
            imgui.table_setup_column("time", imgui.TableColumnFlags_.width_fixed, 4 * em)
            imgui.table_setup_column("share", imgui.TableColumnFlags_.width_fixed, 3 * em)
            for row in visible:
                imgui.push_id(ascii(row.place).replace("#", r"\x23"))
                choice = self._name(imgui, row, choice, folded, dim=seconds.keys().isdisjoint(row.passes))
                self._time(imgui, row, seconds, culled)
                imgui.pop_id()
            imgui.end_table()
        imgui.pop_style_var()
        return choice

    def _name(self, imgui: Any, row: Row, choice: Choice, folded: Collection[str], dim: bool) -> Choice:
        handle, name = member(self._graph, row.place), name_of(row.place)
        assert handle is not None
        imgui.table_next_column()
        imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + len(row.groups) * imgui.get_font_size())
        flipped, on = imgui.checkbox("##on", handle.enabled)
        choice = choice.switched(row.place, on) if flipped else choice
        imgui.same_line()
        if isinstance(row.place, GroupName):
            if imgui.arrow_button("##fold", imgui.Dir.right if name in folded else imgui.Dir.down):
                self._flipped ^= {name}
            imgui.same_line()
        is_chosen = row.place == choice.sight.after
        if selectable(imgui, f"{name} x{handle.times}" if isinstance(handle, Loop) else name, is_chosen, dim=dim):
            return self._after(None if is_chosen else row, choice)
        return choice

    def _time(self, imgui: Any, row: Row, seconds: Mapping[str, float], culled: Collection[str]) -> None:
        time, handles = sum(seconds.get(name, 0) for name in row.passes), self._graph.passes
        imgui.table_next_column()
        if seconds.keys().isdisjoint(row.passes):
            on = [handles[name] for name in row.passes if handles[name].enabled]
            imgui.text_disabled("culled" if row.passes[0] in culled else "baked" if on and on[0].once else "")
            imgui.table_next_column()
        else:
            imgui.text(f"{1000 * time:7.2f}")
            imgui.table_next_column()
            imgui.progress_bar(time / (sum(seconds.values()) or 1), (-1, imgui.get_font_size()), "")

    def _after(self, row: Row | None, choice: Choice) -> Choice:
        """Stay with the image if this writes it. Otherwise go to what it does write."""
        sight, images = choice.sight, self._graph.frame_buffer
        if row is None:
            return replace(choice, sight=Sight(View(self._graph.output)))
        views = [view for view in row.writes if view.name in images]
        same = [view for view in views if view.name == sight.view.name]
        if same or not views:
            view = same[0] if same and same[0] != View(same[0].name) else sight.view
            return replace(choice, sight=Sight(view, row.place, sight.range))
        return replace(choice, sight=Sight(min(views, key=lambda view: "depth" in images[view.name].format), row.place))


def _name_width(imgui: Any, rows: list[Row]) -> float:
    em: float = imgui.get_font_size()
    widths = (imgui.calc_text_size(name_of(row.place)).x + (len(row.groups) + 3) * em for row in rows)
    return min(max(14 * em, *widths, 0), 26 * em)
