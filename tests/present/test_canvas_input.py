import math
import time

import pytest
from present.watching import ramp

import rendergraph as rg

offscreen = pytest.importorskip("rendercanvas.offscreen")


class Hand:
    """Plays a toolkit whose canvas draws on demand."""

    def __init__(self):
        self.canvas, self.asked = offscreen.RenderCanvas(size=(150, 100), pixel_ratio=2), False
        self.input = rg.CanvasInput(self.canvas)
        self.canvas.request_draw = lambda: setattr(self, "asked", True)

    def send(self, kind, **fields):
        self.canvas.submit_event({"event_type": kind, **fields})
        self.canvas._process_events()

    def drag(self, button, start, end):
        self.send("pointer_down", button=button, x=start[0], y=start[1])
        self.send("pointer_move", x=end[0], y=end[1])
        self.send("pointer_up", button=button, x=end[0], y=end[1])

    def ticks(self):
        for _ in range(30):
            if not self.asked:
                return
            self.asked = False
            yield self.input.tick()
        raise AssertionError("it never comes to rest")


def test_drags_between_two_frames_turn_the_camera_all_the_way():
    hand, camera = Hand(), rg.Camera(yaw=0)
    hand.drag(2, (10, 50), (60, 40))
    hand.drag(2, (0, 0), (25, 0))
    hand.drag(1, (0, 0), (99, 99))
    hand.send("wheel", dx=0, dy=-200, x=99, y=99)
    for tick in hand.ticks():
        camera.update(tick)
    assert (camera.yaw, camera.pitch) == pytest.approx((math.radians(15), math.radians(2)))
    assert camera.fov_y == pytest.approx(math.pi / 4 * 0.95**2) and tick.mouse == (198, 198) and not tick.buttons


@pytest.mark.parametrize(
    ("down", "up", "name"),
    [
        *[("w", "W", "w"), ("!", "1", "1"), ("\x01", "a", "a"), ("?", "/", "slash"), (" ", " ", "space")],
        *[
            ("\r", "Enter", "enter"),
            ("ArrowUp", "ArrowUp", "up"),
            ("F11", "F11", "f11"),
            ("Shift",) * 2 + ("left_shift",),
        ],
    ],
)
def test_keys_have_a_windows_names_and_draw_for_as_long_as_they_are_held(down, up, name):
    hand = Hand()
    hand.send("key_down", key=down)
    hand.send("key_down", key="Dead")
    hand.send("key_down", key=None)
    ticks = [tick for _, tick in zip(range(10), hand.ticks(), strict=False)]
    assert [(tick.pressed, tick.keys) for tick in ticks] == [({name}, {name})] + [(set(), {name})] * 9
    hand.send("key_up", key=up)
    assert {tick.keys for tick in hand.ticks()} == {frozenset()}


@pytest.mark.parametrize(("down", "up"), [("7", "/"), ("w", "∑"), ("e", "Dead"), ("q", "й"), ("Meta", "Alt")])
def test_a_key_that_a_browser_renames_still_comes_up(down, up):
    hand = Hand()
    hand.send("key_down", key="ArrowUp")
    hand.send("key_down", key=down)
    assert len([hand.input.tick() for _ in range(2)][-1].keys) == 2
    hand.send("key_up", key=up, modifiers=())
    assert hand.input.tick().keys == {"up"}


def test_movement_keys_come_in_the_first_tick():
    hand = Hand()
    for key in "Shift", "w", "a", " ":
        hand.send("key_down", key=key)
        hand.send("char", data=key if len(key) == 1 else "")
    assert hand.input.tick().keys == {"left_shift", "w", "a", "space"}


def test_a_modifier_that_came_up_elsewhere_is_let_go_and_text_is_only_what_prints():
    hand = Hand()
    hand.send("key_down", key="Alt")
    for data, composing in ("é", False), ("\x08", False), (None, False), ("ni", True), ("你", False):
        hand.send("char", data=data, is_composing=composing)
    assert hand.input.tick().text == "é你"
    hand.send("pointer_move", x=1, y=1, modifiers=())
    assert not hand.input.tick().keys


def test_a_key_after_a_pause_does_not_make_the_camera_jump(monkeypatch):
    hand, camera, now = Hand(), rg.Camera((0, 0, 0), speed=1), 500
    monkeypatch.setattr(time, "perf_counter", lambda: now)
    assert hand.input.tick().time == 0
    hand.send("key_down", key="w")
    for now in 560, 560.5:  # noqa: B007
        camera.update(tick := hand.input.tick())
    assert tick.time == 60.5 and -camera.position.z == pytest.approx(0.5, abs=0.04)


def test_imgui_takes_a_click_and_typing_on_a_dense_canvas(device):
    imgui = pytest.importorskip("imgui_bundle").imgui
    hand, graph, text, clicks = Hand(), ramp(), "", 0
    with rg.Overlay(graph) as overlay, rg.Renderer(graph, hand.canvas, device=device) as renderer:

        def draw():
            nonlocal text, clicks
            for tick in hand.ticks():
                with overlay.frame(tick, hand.canvas.get_physical_size()):
                    imgui.set_next_window_pos((100, 100))
                    imgui.set_next_window_size((150, 90))
                    imgui.begin("panel", flags=imgui.WindowFlags_.no_title_bar)
                    clicks += imgui.button("go", (100, 30))
                    text = imgui.input_text("name", text)[1]
                    imgui.end()
                renderer.render()

        hand.send("pointer_move", x=1, y=1)
        draw()
        hand.drag(1, (70, 60), (70, 60))
        hand.drag(1, (70, 75), (70, 75))
        draw()
        hand.send("char", data="ab")
        hand.send("key_down", key="Backspace")
        hand.send("key_up", key="Backspace")
        draw()
    assert (clicks, text) == (1, "a")
