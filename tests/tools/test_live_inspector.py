import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import ImageGrab

PATIENCE = 60
SAMPLE = """
import rendergraph as rg

def build(graph, shaders):
    graph.copy_pass("no image", graph.buffer("one", [1.0]), graph.buffer("other", [0.0]))
    graph.render_pass("first", depth=graph.image("depth", "depth", clear=0.4))
    graph.render_pass("second", color=rg.View("screen", clear=(1, 0, 0, 1)))
    return lambda now: None

rg.Sample(build).main()
"""


@pytest.fixture
def env(desktop):
    pytest.importorskip("imgui_bundle")
    return {name: value for name, value in desktop.items() if name != "PYGLFW_LIBRARY"}  # that import has set it


@pytest.mark.slow
def test_passes_switches_images_and_values(env):
    story = Path(__file__).with_name("inspector_story.py")
    subprocess.run([sys.executable, story], env=env, check=True, timeout=2 * PATIENCE)


def test_real_keys_open_it_in_a_sample_and_step_through_the_passes(env, tmp_path):
    (tmp_path / "mine.py").write_text(SAMPLE)

    def expect(colour, is_open, then):
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = ImageGrab.grab(xdisplay=env["DISPLAY"])
            if screen.getpixel((2, 236)) == colour and (screen.getpixel((200, 40)) != colour) == is_open:
                break
            assert program.poll() is None and time.monotonic() < deadline, f"{colour} never showed"
            time.sleep(0.03)
        subprocess.run(["xdotool", "mousemove", "318", "2", "key", then], env=env, check=True, timeout=PATIENCE)

    with subprocess.Popen([sys.executable, "mine.py", "--size", "320x240"], env=env, cwd=tmp_path) as program:
        try:
            expect((255, 0, 0), False, then="i")
            expect((255, 0, 0), True, then="Down")
            expect((51, 51, 51), True, then="Down")
            expect((102, 102, 102), True, then="i")
            expect((255, 0, 0), False, then="Escape")
            assert program.wait(PATIENCE) == 0
        finally:
            program.kill()
