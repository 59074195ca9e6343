"""Works the inspector with made-up input, in a real window. test_live_inspector.py runs it."""

import numpy as np
from imgui_bundle import imgui

import rendergraph as rg
from rendergraph.tools.inspector import Inspector

SCREEN, LEFT, NAME = "rendergraph inspector/screen", frozenset({"left"}), "%s ##ids"
IDS = np.arange(8, dtype="u4").reshape(2, 4) + 2**31 + 1
SHOW = "Texture2D<float> level; float4 ps_main() : SV_Target { return float4(level[uint2(0, 0)], 0, 0, 1); }"

graph = rg.Graph(space="opengl")
graph.image("given", "r32ui", size=(4, 2), persistent=True)
graph.image("ids", "r32ui", like="given", mips=2)
graph.image("level", "r32f", clear=0.2)
with graph.group(NAME):
    graph.copy_pass("copy", "given", rg.View("ids", mip=0))
graph.render_pass("low", color="level")
high = graph.render_pass("high", color=rg.View("level", clear=0.8))
graph.fullscreen_pass("show", rg.Shader(source=SHOW), color="screen")
names = list(graph.passes), list(graph.frame_buffer)

tips, texts, places = [], [], {}


def note_places(name):
    real = getattr(imgui, name)

    def widget(label, *arguments, **options):
        result = real(label, *arguments, **options)
        places.setdefault(label, []).append(tuple((imgui.get_item_rect_min() + imgui.get_item_rect_max()) * 0.5))
        return result

    setattr(imgui, name, widget)


imgui.set_tooltip, imgui.text_colored = tips.append, lambda colour, text: texts.append(text)
for name in "checkbox", "selectable", "slider_int":
    note_places(name)


def frames(count=3, mouse=(10, 200), **first):
    """The last one's red, as the output has it and at the left of the window."""
    for number in range(count):
        places.clear()
        high.enabled = True  # as a sample's update would
        inspector.update(rg.Tick(dt=0.5, mouse=mouse, **({} if number else first)))
        frame = inspector.render(["screen", SCREEN] if SCREEN in graph.frame_buffer else ["screen"])
        renderer.wait()
    return frame["screen"][..., 0], frame[SCREEN][200, 10, :3].tolist() if SCREEN in frame else None


def press(key):
    return frames(pressed=frozenset({key}))


def click(label, number=0, right=0):
    x, y = places[label][number]
    frames(2, (x + right, y))
    return frames(4, (x + right, y), buttons=LEFT, clicked=LEFT)


with (
    rg.Window((640, 400)) as window,
    rg.Renderer(graph, window) as renderer,
    Inspector(graph, window, renderer) as inspector,
):
    renderer.write("given", IDS)
    output, left = press("i")
    assert (output == 204).all() and left == [204, 0, 0], "the output has no widgets in it"
    assert tips[-1].split() == [
        "x",
        "10,",
        "y",
        "200",
        "r",
        "0.8",
        "204",
        "g",
        "0",
        "0",
        "b",
        "0",
        "0",
        "a",
        "1",
        "255",
    ]

    assert click("##name", 2)[1] == [51] * 3 and press("down")[1] == [204] * 3
    assert (click("##on", 3)[0] == 51).all() and high.enabled, "a switch wins, and leaves the program's own"
    assert (click("##on", 3)[0] == 204).all()

    click("##name", 0)
    frames(mouse=(170, 100))
    assert tips[-1].split() == f"x 1, y 0 r {IDS[0, 1]}".split()
    before = renderer.stats
    frames(mouse=(170, 100), scroll=-1.0)
    frames(mouse=(20, 300))
    assert tips[-1].split() == f"x 0, y 1 r {IDS[1, 0]}".split()
    assert (renderer.stats.plans, renderer.stats.recordings) == (before.plans, before.recordings)

    click("mip", right=60)
    frames()
    assert "mip 1, which no earlier pass writes" in texts[-1]

    graph.groups[NAME].remove()
    graph.render_pass("late", color=rg.View("screen", clear=(0, 1, 0, 1)))
    assert frames()[1] == [0, 255, 0], "it follows the program's edits"

    click("##on", 3)
    assert (press("i")[0] == 0).all(), "closing ends the switches"
    assert (list(graph.passes), list(graph.frame_buffer)) == ([*names[0][1:], "late"], names[1])
