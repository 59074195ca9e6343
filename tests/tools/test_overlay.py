import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab

import rendergraph as rg

SIZE, PATIENCE = (200, 120), 60
SAMPLE = """
import rendergraph as rg

def build(graph, shaders):
    source = "cbuffer B { float4 color; }; float4 ps_main() : SV_Target { return color; }"
    graph.fullscreen_pass("fill", rg.Shader(source=source), color="screen")

    def update(now):
        graph["color"] = now.sliders["red"], "green" in now.switches, 0, 1

    return update

rg.Sample(build, switches={"green": ""}, sliders={"red": (0, 0.2, 1)}).main()
"""


@pytest.fixture
def imgui():
    return pytest.importorskip("imgui_bundle").imgui


def blue_graph(format="rgba8"):
    graph = rg.Graph()
    graph.image("screen", format, clear=(0, 0, 1, 1))
    graph.render_pass("clear", color="screen")
    return graph


@pytest.mark.parametrize("format", ["rgba8", "rgba8_srgb"])
def test_shapes_are_placed_clipped_and_coloured(device, imgui, format):
    graph, expected = blue_graph(format), np.full((120, 200, 4), (0, 0, 255, 255))
    expected[20:50, 10:60] = 200, 100, 30, 255
    expected[25:30, 40:45] = 0, 255, 0, 255
    with rg.Overlay(graph) as overlay, rg.Renderer(graph, SIZE, device=device) as renderer:
        with overlay.frame(rg.Tick(), SIZE):
            shapes = imgui.get_foreground_draw_list()
            shapes.add_rect_filled((10, 20), (60, 50), imgui.IM_COL32(200, 100, 30, 255))
            shapes.push_clip_rect((40, 25), (45, 30))
            shapes.add_rect_filled((0, 0), SIZE, imgui.IM_COL32(0, 255, 0, 255))
            shapes.pop_clip_rect()
        np.testing.assert_allclose(renderer.render("screen")["screen"], expected, atol=format != "rgba8")
        with overlay.frame(rg.Tick(), SIZE):
            pass
        assert (renderer.render("screen")["screen"] == (0, 0, 255, 255)).all()
    assert list(graph.passes) == ["clear"]


def test_changing_text_records_nothing_and_a_grown_atlas_still_draws(device, imgui):
    graph = blue_graph()
    with rg.Overlay(graph) as overlay, rg.Renderer(graph, SIZE, device=device) as renderer:

        def show(text, size=13):
            with overlay.frame(rg.Tick(), SIZE):
                imgui.get_foreground_draw_list().add_text(imgui.get_font(), size, (2, 2), 0xFFFFFFFF, text)
            return renderer.render("screen")["screen"].copy()

        first = [show("0123456789") for _ in range(4)][-1]
        recordings = renderer.stats.recordings
        inks = [show("8" * count)[..., 0].sum() for count in range(1, 6)]
        assert renderer.stats.recordings == recordings
        assert inks[0] > 0 and inks == pytest.approx([inks[0] * count for count in range(1, 6)], rel=0.02)
        for letter in "ABCDEFGHKMNQRSW":
            assert show(letter, 200)[..., 0].any()
        np.testing.assert_allclose(show("0123456789"), first, atol=1)


def test_input_goes_to_imgui_or_else_to_the_program(imgui):
    text = ""
    with rg.Overlay(blue_graph()) as overlay:

        def step(**input):
            nonlocal text
            with overlay.frame(rg.Tick(dt=0.5, **input), SIZE) as rest:
                imgui.set_next_window_pos((0, 0))
                imgui.set_next_window_size((150, 60))
                imgui.begin("w", flags=imgui.WindowFlags_.no_title_bar)
                text = imgui.input_text("t", text)[1]
                imgui.end()
            return rest

        left, inside = frozenset({"left"}), {"mouse": (30, 15)}
        assert step(mouse=(190, 100), buttons=left).buttons == left
        for _ in range(3):
            step(**inside)
        assert not step(**inside, buttons=left).buttons
        step(**inside)
        assert not step(**inside, text="wäs", keys=frozenset("was")).keys
        for key in (None, None, "left", None, "backspace", None):
            step(**inside, keys=frozenset({key} - {None}))
        assert text == "ws"


def test_an_error_in_a_frame_stays_the_users_own(imgui):
    with rg.Overlay(blue_graph()) as overlay:
        with pytest.raises(ZeroDivisionError), overlay.frame(rg.Tick(), SIZE):
            imgui.begin("left open")
            raise ZeroDivisionError
        with overlay.frame(rg.Tick(), SIZE), pytest.raises(rg.GraphError, match="inside a frame"):
            overlay.frame(rg.Tick(), SIZE).__enter__()
    with pytest.raises(rg.GraphError, match="closed"):
        overlay.frame(rg.Tick(), SIZE).__enter__()


def test_without_imgui_the_message_gives_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "imgui_bundle", None)
    with pytest.raises(rg.Error, match=r'pip install ".\[imgui\]"'):
        rg.Overlay(rg.Graph())


def test_a_slider_must_start_within_its_range():
    with pytest.raises(rg.GraphError, match="lowest, start, highest"):
        rg.Sample(lambda graph, shaders: None, sliders={"gain": (0, 2, 1)})


def test_the_panel_of_a_sample_follows_a_real_mouse(imgui, desktop, tmp_path):
    env = dict(desktop)
    env.pop("PYGLFW_LIBRARY", None)  # importing imgui_bundle has set it
    (tmp_path / "mine.py").write_text(SAMPLE)

    def xdotool(command):
        subprocess.run(["xdotool", *command.split()], env=env, check=True, timeout=PATIENCE)

    def expect(color, panel=True):
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = ImageGrab.grab(xdisplay=env["DISPLAY"])
            if screen.getpixel((315, 235)) == color and (screen.getpixel((18, 80)) != color) == panel:
                return
            assert program.poll() is None and time.monotonic() < deadline, f"{color} never showed"
            time.sleep(0.03)

    command = [sys.executable, "mine.py", "--size", "320x240", "--red", "0.4"]
    with subprocess.Popen(command, env=env, cwd=tmp_path) as program:
        try:
            expect((102, 0, 0))
            xdotool("mousemove 30 50 sleep 0.2 mousedown 1 sleep 0.2 mouseup 1")
            expect((102, 255, 0))
            xdotool("mousemove 23 73 sleep 0.2 mousedown 1")
            expect((0, 255, 0))
            xdotool("mousemove 300 73")
            expect((255, 255, 0))
            xdotool("mouseup 1 sleep 0.3 key h")
            expect((255, 255, 0), panel=False)
            xdotool("key h")
            expect((255, 255, 0))
            xdotool("key Escape")
            assert program.wait(PATIENCE) == 0
        finally:
            program.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


def test_input_goes_to_imgui_or_to_the_program_but_not_to_both(imgui):
    left, presses = frozenset({"left"}), []

    def frame(**given):
        tick = rg.Tick(dt=0.5, **given)
        with overlay.frame(tick, SIZE) as rest:
            imgui.set_next_window_pos((0, 0))
            imgui.set_next_window_size((100, 100))
            imgui.begin("panel")
            presses.append(imgui.button("button", (80, 60)))
            imgui.end()
        return tick, rest

    click = {"buttons": left, "clicked": left, "scroll": 1.0}
    with rg.Overlay(rg.Graph()) as overlay:
        for _ in range(3):
            frame(mouse=(150, 50))
        for _ in range(2):  # two clicks, with no tick between them that has the button up
            assert frame(mouse=(40, 50), **click)[1] == rg.Tick(dt=0.5, mouse=(40, 50))
        for _ in range(6):
            frame(mouse=(40, 50))
        assert sum(presses) == 2
        tick, rest = frame(mouse=(150, 50), **click)
        assert rest == tick


@pytest.mark.parametrize(("space", "format"), [("default", "rgba8"), ("opengl", "rgba8_srgb")])
def test_an_image_is_drawn_upright_as_a_pass_left_it_and_leaves_when_it_is_not_asked_for(device, imgui, space, format):
    graph, content = rg.Graph(space=space), np.arange(6, dtype="u2").reshape(2, 3)
    graph.image("screen", format)
    graph.image("given", "r16ui", size=(3, 2), persistent=True)
    graph.image("ids", "r16ui", like="given")
    with graph.group("filling") as filling:
        graph.copy_pass("fill", "given", "ids")
    graph.render_pass("wipe", color=rg.View("ids", clear=4))
    images = list(graph.frame_buffer)

    def frame(*places):
        with overlay.frame(rg.Tick(), SIZE):
            imgui.set_next_window_pos((0, 0))
            imgui.set_next_window_size(SIZE)
            imgui.begin("panel", flags=imgui.WindowFlags_.no_decoration)
            for number, after in enumerate(places):
                imgui.set_cursor_screen_pos((10 + 40 * number, 10))
                overlay.image("ids", (30, 20), after=after, range=(0, 5))
            imgui.end()
        screen = renderer.render("screen")["screen"][10:30, :, 0]
        return [screen[:, 10 + 40 * number :][:, :30] / 51 for number in range(len(places))]

    with rg.Overlay(graph) as overlay, rg.Renderer(graph, SIZE, device=device) as renderer:
        renderer.write("given", content)
        recordings = []
        for _ in range(8):
            filled, wiped = frame("fill", None)
            recordings.append(renderer.stats.recordings)
        assert np.array_equal(filled, content.repeat(10, 0).repeat(10, 1)) and (wiped == 4).all()
        assert recordings[-3] == recordings[-1]
        filling.move(after="wipe")
        assert np.array_equal(frame("fill")[0], filled)
        filling.enabled = False
        assert (frame("fill")[0] == 4).all()
        filling.remove()
        with pytest.raises(rg.GraphError, match='no pass or group "fill"'):
            frame("fill")
        with pytest.raises(rg.GraphError, match="inside the block"):
            overlay.image("ids")
        assert (frame("wipe")[0] == 4).all()
    assert (list(graph.passes), list(graph.frame_buffer)) == (["wipe"], images)
