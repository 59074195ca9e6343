import base64
import io
import os
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from programs import ADD, COPY, FLAT, MESH, hlsl, quad

import rendergraph as rg
from rendergraph.engine import rehearsal
from rendergraph.tools import cli

NASTY = '<img src=x onerror="document.title=1">&amp; \\"]; --> `x` %% #35;\n\x07日本'
COUNT = hlsl("RWStructuredBuffer<uint> counts; [numthreads(1, 1, 1)] void cs_main() { counts[0] += 1; }")


def figures(path):
    """{(pass, label): (pixels or text, caption)}"""
    found = {}
    for article in re.findall(r"<article id.*?</article>", path.read_text(encoding="utf-8"), re.DOTALL):
        name = unescape(re.search(r"<h3><span>(.*?)</span>", article)[1])
        pattern = r"<figure[^>]*>(.*?)<figcaption><b>(.*?)</b>(.*?)</figcaption>"
        for body, label, caption in re.findall(pattern, article, re.DOTALL):
            if data := re.search(r'base64,([^"]+)', body):
                body = np.array(Image.open(io.BytesIO(base64.b64decode(data[1]))))
            found[name, unescape(label)] = body, caption
    return found


def color_of(figure):
    (color,) = np.unique(figure[0].reshape(-1, 3), axis=0).tolist()
    return color


def chain():
    """The image "a" is written twice, and then "c" takes over its memory."""
    graph = rg.Graph()
    for name in ("a", "b", "c", "unused"):
        graph.image(name)
    graph.fullscreen_pass("red", FLAT, color="a", bind={"color": (1, 0, 0, 1)})
    graph.fullscreen_pass("green", rg.Pipeline(FLAT, blend="add"), color="a", bind={"color": (0, 1, 0, 0)})
    graph.fullscreen_pass("blue", ADD, color="b", bind={"src": "a", "amount": (0, 0, 1, 0)})
    graph.fullscreen_pass("less", ADD, color="c", bind={"src": "b", "amount": (-1, 0, 0, 0)})
    graph.fullscreen_pass("idle", FLAT, color="unused", bind={"color": (1, 1, 1, 1)})
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": "c"})
    return graph


@pytest.mark.parametrize("budget", [1, 1 << 20])
def test_each_output_is_shown_as_it_stood_after_its_pass(device, tmp_path, monkeypatch, budget):
    monkeypatch.setattr(rehearsal, "_BUDGET", budget)
    with rg.Renderer(chain(), (8, 6), device=device) as renderer:
        renderer.report(path := tmp_path / "new/frame.html")
        text = str(renderer.plan)
    assert {key: color_of(figure) for key, figure in figures(path).items()} == {
        ("red", "a"): [255, 0, 0],
        ("green", "a"): [255, 255, 0],
        ("blue", "b"): [255, 255, 255],
        ("less", "c"): [0, 255, 255],
        ("show", "screen"): [0, 255, 255],
    }
    page, reasons = unescape(path.read_text(encoding="utf-8")), re.findall(r"\[(.*)\]", text)
    assert len(reasons) > 5 and all(reason in page for reason in reasons)
    assert "<code>idle</code></td><td>culled" in page and "shared with c" in page
    assert len(re.findall(r"</span><b>\d+\.\d+ ms", page)) == 5


def test_a_report_leaves_no_trace_in_later_frames(device, tmp_path):
    def run(report):
        graph = rg.Graph()
        graph.buffer("counts", np.zeros(1, np.uint32))
        graph.image("sum", "rgba32f")
        graph.image("paint", persistent=True, samples=4)
        graph.image("baked", mips=2)
        graph.compute_pass("count", COUNT, threads=1)
        graph.fullscreen_pass("bake", FLAT, color="baked", bind={"color": (0, 0.2, 0, 0)}, once=True)
        graph.fullscreen_pass("sum", ADD, color="sum", bind={"src": rg.previous("sum")})
        graph.fullscreen_pass("paint", rg.Pipeline(FLAT, blend="add"), color="paint", bind={"color": (0.2, 0, 0, 0)})
        graph.fullscreen_pass("show", ADD, color="screen", bind={"src": "paint"})
        results = []
        with rg.Renderer(graph, (4, 4), device=device) as renderer:
            for number in range(4):
                graph["amount"] = (0, 0, number / 10, 1)
                if number == 2:
                    renderer.write("counts", np.array([40], np.uint32))
                if report and number != 1:
                    renderer.report(tmp_path / f"{number}.html")
                results += [renderer.read(), renderer.read("counts")] if number else []
                results += renderer.render(["screen", "sum", "counts", "baked"]).values()
                results.append(np.array(renderer.plan.passes))
        return [each.tolist() for each in results]

    assert run(report=True) == run(report=False)
    shown = figures(tmp_path / "2.html")
    assert "[41]" in shown["count", "counts"][0]
    assert color_of(shown["paint", "paint"]) == [153, 0, 0]
    assert color_of(shown["bake", "baked mip 0"]) == [0, 51, 0]


def test_depth_stencil_hdr_and_nan_are_made_visible(device, tmp_path):
    graph = rg.Graph()
    graph.image("depth", "depth_stencil")
    graph.image("given", "rgba32f", size=(2000, 2), persistent=True)
    graph.image("hdr", "rgba32f", like="given", persistent=True)
    graph.image("cube", size=(4, 4), cube=True, persistent=True)
    graph["camera"], graph["model"], graph["color"] = np.eye(4), np.eye(4), (1, 1, 1, 1)
    scene = graph.render_pass("scene", color="screen", depth="depth")
    for x, z in enumerate((0.990, 0.991)):
        marking = rg.Pipeline(MESH, stencil=rg.Stencil(on_pass="replace"))
        scene.draw(marking, quad(z), scissor=(x, 0, 1, 1), stencil_ref=x + 1)
    graph.copy_pass("copy", "given", "hdr")
    graph.fullscreen_pass("face", FLAT, color=rg.View("cube", layer=3))
    values = np.full((2, 2000, 4), 4.0, np.float32)
    values[:, 1000:], values[1, 30, 1], values[0, 60, 0] = 40, np.nan, np.inf
    with rg.Renderer(graph, (3, 1), device=device) as renderer:
        renderer.write("given", values)
        renderer.report(path := tmp_path / "frame.html")
    shown = figures(path)
    near, far, background = shown["scene", "depth"][0][0, :, 0].tolist()
    assert near + 200 < far < background
    one, two, none = shown["scene", "depth stencil"][0][0].tolist()
    assert one != two and min(one + two) > 50 and none == [0, 0, 0]
    hdr, caption = shown["copy", "hdr"]
    assert hdr[0, 10].tolist() == [255, 0, 255] and hdr[0, 20].tolist() == [0, 255, 255]
    assert 200 < hdr[0, 0, 0] < hdr[0, -1, 0] < 255
    assert "4 to 40" in caption and "1 NaN (magenta), the first at x=30, y=1" in caption
    assert [label for name, label in shown if name == "face"] == ["cube layer 3"]


def nasty_graph():
    graph = rg.Graph()
    graph.image(NASTY)
    graph.fullscreen_pass(NASTY, FLAT, color=NASTY, bind={"color": (1, 0.4, 0, 1)})
    graph.fullscreen_pass("end", COPY, color="screen", bind={"src": NASTY})
    graph.fullscreen_pass(NASTY + "2", FLAT, color=NASTY, bind={"color": (1, 1, 1, 1)})
    return graph


def test_chromium_shows_the_pictures_and_names_stay_text(tmp_path):
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    with rg.Renderer(nasty_graph(), (16, 9)) as renderer:
        renderer.report(page := tmp_path / "frame.html")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom window-size=1200,1400" + " no-sandbox" * (
        hasattr(os, "geteuid") and not os.geteuid()
    )
    paths = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'shot.png'}", page.as_uri()]
    env = {name: value for name, value in os.environ.items() if not name.startswith(("LD_", "VK_"))}
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), *paths]
    dom = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    tags = re.findall(r"<(?:\"[^\"]*\"|[^\">])*>", dom)
    assert [tag[:4] for tag in tags].count("<img") == 2
    assert all(link.startswith(("#", "data:")) for link in re.findall(r' (?:src|href)="([^"]*)', "".join(tags)))
    assert "<span>&lt;img src=x onerror" in dom
    with Image.open(tmp_path / "shot.png") as shot:
        assert (np.array(shot)[..., :3] == (255, 102, 0)).all(axis=2).sum() > 2 * 280 * 150


def test_diagrams_follow_the_flow():
    plan = rg.plan(chain(), (8, 8))
    flow = [("red", "green", "a"), ("green", "blue", "a"), ("blue", "less", "b"), ("less", "show", "c")]
    for text, node, edge in (
        (plan.graphviz(), r'(n\d+) \[label="(.*)"', r'(?P<a>n\d+) -> (?P<b>n\d+) \[label="(?P<via>.*)"'),
        (plan.mermaid(), r'(n\d+)[(\[]+"(.*)"', r'(?P<a>n\d+) -->\|"(?P<via>.*)"\| (?P<b>n\d+)'),
    ):
        names = dict(re.findall(rf"(?m)^  {node}", text))
        edges = [(names[found["a"]], names[found["b"]], found["via"]) for found in re.finditer(edge, text)]
        assert edges == [*flow, ("show", "end of frame", "screen")]
        assert "idle (culled)" in names.values()


def test_names_stay_text_in_every_diagram():
    plan, shown = rg.plan(nasty_graph(), (8, 8)), NASTY.replace("\n", "\\n").replace("\x07", "\\x07")
    quoted = re.search(r'(?m)^  n0 \[label="((?:\\.|[^"\\])*)"\];$', plan.graphviz())[1]
    assert unescape(re.sub(r"\\(.)", r"\1", quoted)) == shown
    coded = re.search(r'(?m)^  n0\["((?:#\d+;|[\w ,()])*)"\]$', plan.mermaid())[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), coded) == shown
    drawing = ElementTree.fromstring(plan._repr_svg_())
    assert {node.tag.split("}")[1] for node in drawing.iter()} == {"svg", "rect", "g", "title", "path", "text"}
    assert shown in [node.text for node in drawing.iter()]


def test_a_sample_reports_the_frame_that_it_saves(tmp_path):
    page, picture = tmp_path / "a.html", tmp_path / "a.png"
    assert cli.main(["sample", "framebuffers", "--size", "64x36", "--report", str(page), "--out", str(picture)]) == 0
    with Image.open(picture) as saved:
        np.testing.assert_array_equal(figures(page)["post", "screen"][0], saved)
    assert cli.main(["sample", "framebuffers", "--size", "64x36", "--report", str(tmp_path)]) == 1
