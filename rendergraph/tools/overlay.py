"""Dear ImGui as a pass."""

import ctypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any, Self

import numpy as np

from rendergraph.core import bundled
from rendergraph.core.checks import Array, Size, finite, instance, items, pixel_size, refuse
from rendergraph.core.errors import Error, GraphError, missing_extra, one_of, user_site
from rendergraph.core.state import Sampler
from rendergraph.core.views import View
from rendergraph.graph.display import checked_sight
from rendergraph.graph.draws import DrawMany
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.groups import Group
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.passes import Pass, RenderPass
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.texture import Texture
from rendergraph.present.ticks import EDITING_KEYS, Tick
from rendergraph.tools.overlay_images import OverlayImages, corners_of

_VERTEX = np.dtype([("at", "f4", 4), ("color", "u4")])
_TRIANGLE = np.dtype([("corners", "f4", (3, 4)), ("colors", "u4", 4), ("clip", "f4", 4)])
_BUTTONS = ("left", "right", "middle")
_MODIFIERS = {"control": "mod_ctrl", "shift": "mod_shift", "alt": "mod_alt", "super": "mod_super"}
_SMOOTH, _TEXELS = Sampler("linear"), Sampler("nearest")
_ARROWS = ("left", "right", "up", "down")


class Overlay:
    """Draws Dear ImGui over the image `target`, by default the output. It needs the extra [imgui].

    It adds the pass `name` to the graph, so make it after the passes that it should cover. `scale` enlarges its text
    and widgets, for a dense display.

        with overlay.frame(tick, window.size) as rest:
            _, exposure = imgui.slider_float("exposure", exposure, 0, 4)
        camera.update(rest)
    """

    def __init__(self, graph: Graph, *, target: str | None = None, name: str = "overlay", scale: float = 1.0) -> None:
        try:
            from imgui_bundle import imgui
        except ModuleNotFoundError as error:
            raise missing_extra("Overlay", "imgui") from error
        except ImportError as error:
            raise Error(f"Overlay ({user_site()}) cannot load ImGui: {error}. Import it before `glfw`.") from error
        images = instance(graph, Graph, "Overlay: graph").frame_buffer
        target = one_of(graph.output if target is None else target, images, "Overlay: target")
        if not 0.25 <= finite(scale, "Overlay: scale") <= 8:
            raise refuse("Overlay: scale", f"must be from 0.25 to 8, not {scale}.")
        self._imgui: Any = imgui
        self._graph, self._target = graph, target
        self._pass: RenderPass = graph.render_pass(name, color=target)
        self._pipeline = Pipeline(bundled.ROOT / "shaders" / "tools" / "overlay.hlsl", blend="alpha")
        self._triangle = Mesh(corner=np.arange(3, dtype=np.uint32))
        self._textures: dict[int, Texture] = {}
        self._images = OverlayImages(graph, self._pass)
        self._size: Size = 1, 1
        self._draws: list[DrawMany] = []
        self._keys: frozenset[str] = frozenset()
        self._in_frame = False
        self._context: Any = imgui.create_context()
        imgui.set_current_context(self._context)
        io, style = imgui.get_io(), imgui.get_style()
        io.set_ini_filename("")
        io.backend_flags |= imgui.BackendFlags_.renderer_has_textures | imgui.BackendFlags_.renderer_has_vtx_offset
        io.config_error_recovery_enable_assert = False  # an exception between begin() and end() stays the user's own
        style.scale_all_sizes(scale)
        style.font_scale_dpi = scale

    @contextmanager
    def frame(self, tick: Tick, size: Size) -> Iterator[Tick]:
        """Call `imgui_bundle.imgui` inside this block, once a frame. `size` is the window's.

        It gives `tick` without the mouse or keyboard input that ImGui took for itself.
        """
        if self._context is None or self._in_frame:
            raise GraphError(f"Overlay.frame ({user_site()}): the overlay is closed, or already inside a frame.")
        imgui, size = self._imgui, pixel_size(size, "Overlay.frame: size")
        imgui.set_current_context(self._context)
        io = imgui.get_io()
        self._feed(io, instance(tick, Tick, "Overlay.frame: tick"), size)
        imgui.new_frame()
        if io.want_capture_mouse:
            tick = replace(tick, buttons=frozenset(), clicked=frozenset(), scroll=0.0)
        if io.want_capture_keyboard:
            tick = replace(tick, keys=frozenset(), pressed=frozenset(), text="")
        self._in_frame, self._size = True, size
        try:
            yield tick
        finally:
            self._in_frame = False
            imgui.set_current_context(self._context)
            imgui.render()
            self._update_textures()
            self._pass["display_size"] = size
            self._pass["srgb_target"] = self._graph.frame_buffer[self._target].format.endswith("_srgb")
            self._update_draws({**self._textures, **self._images.end_frame()})

    def image(
        self,
        name: str | View,
        size: Sequence[float] | None = None,
        *,
        after: str | Pass | Group | None = None,
        range: Sequence[float] | None = None,
    ) -> None:
        """Draw any image of the graph as a widget, inside `frame`. The arguments are those of `Renderer.show`.

        `size` is in pixels. Without it, the widget fills the width of ImGui's window and has the image's shape.
        """
        what, imgui = "Overlay.image", self._imgui
        if not self._in_frame:
            raise refuse(what, "call it inside the block of frame().")
        sides = None if size is None else [finite(side, f"{what}: size") for side in items(size)]
        if sides is not None and (len(sides) != 2 or min(sides) <= 0):
            raise refuse(f"{what}: size", f"needs a width and a height above 0, not {size!r}.")
        exhibit = self._images.add(checked_sight(state_of(self._graph), name, after, range, what), self._size, what)
        if sides is None:  # a window that fits its content starts with no width
            width = max(imgui.get_content_region_avail().x, 16 * imgui.get_font_size())
            sides = [width, width * exhibit.size[1] / exhibit.size[0]]
        imgui.image(imgui.ImTextureRef(exhibit.number), sides, *corners_of(self._graph.space))

    def close(self) -> None:
        """Take the pass out of the graph, and free ImGui's context."""
        if self._in_frame:
            raise GraphError(f"Overlay.close ({user_site()}): end the block of frame() first.")
        if self._context is not None:
            self._imgui.destroy_context(self._context)
            self._context = None
            self._images.end_frame()
            if self._pass in self._graph.passes.values():
                self._pass.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _feed(self, io: Any, tick: Tick, size: Size) -> None:
        keys = self._imgui.Key
        io.display_size, io.delta_time = size, max(tick.dt, 1e-6)
        io.add_mouse_pos_event(*tick.mouse)
        for number, button in enumerate(_BUTTONS):
            if button in tick.clicked:  # it may have been let go since the last tick, which had it down too
                io.add_mouse_button_event(number, False)
            io.add_mouse_button_event(number, button in tick.buttons | tick.clicked)
        io.add_mouse_wheel_event(0, tick.scroll)
        again = tick.pressed & self._keys  # let go and pressed again between two ticks
        # A text field heeds one key in a frame. Ending the last one keeps the two apart when ImGui has fallen behind.
        ended = self._keys & EDITING_KEYS if tick.pressed and io.want_text_input else ()
        self._feed_keys(io, again.union(self._keys - tick.keys, ended), down=False)
        for name, modifier in _MODIFIERS.items():
            io.add_key_event(keys[modifier], not tick.keys.isdisjoint((f"left_{name}", f"right_{name}")))
        self._feed_keys(io, (tick.keys - self._keys) | again, down=True)
        self._keys = tick.keys
        io.add_input_characters_utf8(tick.text)

    def _feed_keys(self, io: Any, names: Iterable[str], *, down: bool) -> None:
        for key in filter(None, (self._imgui.Key.__members__.get(_key_name(name)) for name in names)):
            io.add_key_event(key, down)

    def _update_textures(self) -> None:
        status = self._imgui.ImTextureStatus
        for data in self._imgui.get_platform_io().textures:
            if data.status in (status.want_create, status.want_updates):
                pixels = data.get_pixels_array().reshape(data.height, data.width, 4)
                data.set_tex_id(number := data.unique_id + 1)  # 0 means none
                self._textures[number] = Texture(pixels, mips=False)
                data.set_status(status.ok)
            elif data.status == status.want_destroy:
                self._textures.pop(data.tex_id, None)
                data.set_tex_id(0)
                data.set_status(status.destroyed)

    def _update_draws(self, textures: Mapping[int, Texture | str]) -> None:
        """One draw for each run of commands with the same texture: as a rule, one in all."""
        commands = self._commands(textures)
        runs = [(number, [part for _, part in run]) for number, run in groupby(commands, lambda pair: pair[0])]
        while len(self._draws) > len(runs):
            self._draws.pop().remove()
        while len(self._draws) < len(runs):
            self._draws.append(self._pass.draw_many(self._pipeline, [self._triangle], []))
        for draw, (number, parts) in zip(self._draws, runs, strict=True):
            draw["triangles"] = triangles = np.concatenate(parts)
            draw["atlas"], draw.which = textures[number], np.zeros(len(triangles), np.intp)
            draw["atlas_sampler"] = _SMOOTH if number in self._textures else _TEXELS

    def _commands(self, textures: Mapping[int, object]) -> Iterator[tuple[int, Array]]:
        for lists in self._imgui.get_draw_data().cmd_lists:
            vertices = _as_array(lists.vtx_buffer, _VERTEX)
            indices = _as_array(lists.idx_buffer, np.dtype(f"u{self._imgui.INDEX_SIZE}")).astype(np.intp)
            for command in (command for command in lists.cmd_buffer if command.elem_count):
                if (number := command.get_tex_id()) not in textures:
                    raise refuse("Overlay", f"it has no texture with the id {number}. Draw images with image().")
                corners = vertices[indices[command.idx_offset :][: command.elem_count] + command.vtx_offset]
                triangles, clip = np.zeros(len(corners) // 3, _TRIANGLE), command.clip_rect
                triangles["corners"] = corners["at"].reshape(-1, 3, 4)
                triangles["colors"][:, :3] = corners["color"].reshape(-1, 3)
                triangles["clip"] = clip.x, clip.y, clip.z, clip.w
                yield number, triangles


def _as_array(vector: Any, dtype: np.dtype[Any]) -> Array:
    count = vector.size()
    return np.frombuffer(ctypes.string_at(vector.data_address(), count * dtype.itemsize) if count else b"", dtype)


def _key_name(name: str) -> str:
    """ImGui's name for one of GLFW's."""
    if name.startswith("kp_"):
        return "keypad" + (name[3:] if name[3:].isdigit() else name[2:])
    return f"_{name}" if name.isdigit() else f"{name}_arrow" if name in _ARROWS else name.replace("control", "ctrl")
