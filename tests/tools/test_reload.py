import logging
import os
import shutil
import sys
import time

import pytest
from PIL import Image

import rendergraph as rg
from rendergraph.app.watcher import Watcher

RED, GREEN, BLUE = [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]
PATIENCE = 30


def shader(color, head=""):
    return f"#version 450\n{head}\nlayout(location = 0) out vec4 result;\nvoid main() {{ result = {color}; }}\n"


def until(renderer, done):
    """Render until `done(pixel)`, and return every colour that was shown on the way."""
    seen, deadline = [], time.monotonic() + PATIENCE
    while not seen or not done(seen[-1]):
        assert time.monotonic() < deadline, f"it stays at {seen[-1]}"
        seen.append(renderer.render("screen")["screen"][0, 0].tolist())
        time.sleep(0.01)
    return {tuple(color) for color in seen}


@pytest.fixture(scope="module")
def own_device():
    """Watching files is the same on every driver, so most of these tests stay out of the second run."""
    with rg.Device() as device:
        yield device


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.frag").write_text(shader("vec4(1, 0, 0, 1)"))
    return tmp_path / "a.frag"


@pytest.fixture
def graph(file):
    graph = rg.Graph()
    graph.image("green", clear=(0, 1, 0, 1))
    graph.image("later")
    graph.render_pass("fill", color="green")
    graph.fullscreen_pass("show", file, color="screen")
    graph.render_pass("late", color="later")
    return graph


def save_by_rename(path, text):
    path.with_suffix(".new").write_text(text)
    path.rename(path.with_suffix(".old"))
    path.with_suffix(".new").rename(path)


def test_edits_show_however_they_are_saved_and_may_change_the_plan(own_device, graph, file):
    with rg.Renderer(graph, (4, 4), device=own_device, reload=True) as renderer:
        until(renderer, RED.__eq__)
        assert renderer.plan.passes == ["show"]
        save_by_rename(file, shader("texture(green, vec2(0))", "uniform sampler2D green;"))
        until(renderer, GREEN.__eq__)
        assert renderer.plan.passes == ["fill", "show"]
        save_by_rename(file, shader("vec4(0, 0, 1, 1)"))
        until(renderer, BLUE.__eq__)
        file.write_text(shader("vec4(1, 0, 0, 1)"))
        until(renderer, RED.__eq__)


def test_a_broken_edit_keeps_the_picture_and_the_history(device, tmp_path, graph, file, caplog):
    counter = tmp_path / "count.frag"
    counter.write_text(shader("texture(before, vec2(0)) + 1", "uniform sampler2D before;"))
    graph.image("count", "rgba32f")
    graph.fullscreen_pass("count", counter, color="count", bind={"before": rg.previous("count")})
    graph["gain"] = 1.0
    edits = [
        ("a.frag:4", shader("oops")),
        ('reads "nobody"', shader("vec4(nobody)", "uniform B { float nobody; };")),
        ("no earlier pass writes", shader("texture(later, vec2(0))", "uniform sampler2D later;")),
        ('"gain"', shader("gain[1]", "uniform B { mat4 gain; };")),
        ("Cannot read", None),
    ]
    with pytest.warns(UserWarning, match="gain"), rg.Renderer(graph, (4, 4), device=device, reload=True) as renderer:
        renderer.render(["count"])
        for message, text in edits:
            caplog.clear()
            file.write_text(text) if text else file.unlink()
            deadline = time.monotonic() + PATIENCE
            while message not in caplog.text:
                assert time.monotonic() < deadline, caplog.text
                frame = renderer.render(["screen", "count"])
                assert frame["screen"][0, 0].tolist() == RED
                assert frame["count"][0, 0, 0] == renderer.stats.frames
                time.sleep(0.01)
            assert [record.levelno for record in caplog.records] == [logging.ERROR]
        file.write_text(shader("vec4(0, 0, gain, 1)", "uniform B { float gain; };"))
        assert until(renderer, BLUE.__eq__) <= {tuple(RED), tuple(BLUE)}


def test_a_broken_edit_is_mended_by_a_new_include_or_a_new_binding(own_device, tmp_path, graph, file, caplog):
    with rg.Renderer(graph, (4, 4), device=own_device, reload=True) as renderer:
        renderer.render()
        file.write_text(shader("COLOR", '#include "parts/color.glsl"'))
        until(renderer, lambda _: "cannot find" in caplog.text)
        (tmp_path / "parts").mkdir()
        (tmp_path / "parts/color.glsl").write_text("#define COLOR vec4(0, 1, 0, 1)")
        until(renderer, GREEN.__eq__)
        (tmp_path / "parts/color.glsl").write_text("uniform B { vec4 COLOR; };")
        until(renderer, lambda _: 'reads "COLOR"' in caplog.text)
        graph["COLOR"] = (0, 0, 1, 1)
        until(renderer, BLUE.__eq__)


def test_an_edit_that_would_break_a_disabled_pass_is_refused(own_device, graph, file, caplog):
    graph.passes["show"].enabled = False
    with rg.Renderer(graph, (4, 4), device=own_device, reload=True) as renderer:
        renderer.render()
        file.write_text(shader("vec4(nobody)", "uniform B { float nobody; };"))
        until(renderer, lambda _: 'reads "nobody"' in caplog.text)
        graph.passes["show"].enabled = True
        assert renderer.render("screen")["screen"][0, 0].tolist() == RED


def test_a_texture_follows_its_file_through_a_link_and_a_bake(own_device, tmp_path, file, caplog):
    (tmp_path / "elsewhere").mkdir()
    picture = tmp_path / "elsewhere/a.png"
    Image.new("RGB", (2, 2), "red").save(picture)
    os.symlink(picture, tmp_path / "link.png")
    file.write_text(shader("texture(picture, vec2(0.5))", "uniform sampler2D picture;"))
    graph = rg.Graph()
    graph.fullscreen_pass("show", file, color="screen", bind={"picture": rg.Texture(tmp_path / "link.png")}, once=True)
    with rg.Renderer(graph, (4, 4), device=own_device, reload=True) as renderer:
        until(renderer, RED.__eq__)
        Image.new("RGB", (2, 2), "lime").save(picture)
        until(renderer, GREEN.__eq__)
        picture.write_bytes(b"not a picture")
        assert until(renderer, lambda _: "cannot be read" in caplog.text) == {tuple(GREEN)}
        Image.new("RGB", (70000, 1), "red").save(picture)
        assert until(renderer, lambda _: "at most" in caplog.text) == {tuple(GREEN)}
        Image.new("RGB", (5, 3), "blue").save(picture)
        until(renderer, BLUE.__eq__)


def folder_with(folder, color):
    folder.mkdir()
    (folder / "a.frag").write_text(shader("COLOR", '#include "color.glsl"'))
    (folder / "color.glsl").write_text(f"#define COLOR vec4{tuple(part // 255 for part in color)}")
    return folder


def showing(file):
    graph = rg.Graph()
    graph.fullscreen_pass("show", file, color="screen")
    return graph


def test_a_folder_may_be_replaced_or_go_for_a_while_whatever_its_name(own_device, tmp_path, caplog):
    name = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "café"
    folder, older = folder_with(tmp_path / name, RED), folder_with(tmp_path / "older", GREEN)
    with rg.Renderer(showing(folder / "a.frag"), (1, 1), device=own_device, reload=True) as renderer:
        renderer.render()
        folder.rename(tmp_path / "away")
        older.rename(folder)
        until(renderer, GREEN.__eq__)
        shutil.rmtree(folder)
        assert until(renderer, lambda _: "Cannot read" in caplog.text) == {tuple(GREEN)}
        folder_with(folder, BLUE)
        until(renderer, BLUE.__eq__)
        save_by_rename(folder / "color.glsl", "#define COLOR vec4(1, 0, 0, 1)")
        until(renderer, RED.__eq__)


@pytest.mark.parametrize("linked", ["", "color.glsl"], ids=["folder", "include"])
def test_a_link_may_be_pointed_elsewhere(own_device, tmp_path, linked):
    red, green = folder_with(tmp_path / "red", RED), folder_with(tmp_path / "green", GREEN)
    link = tmp_path / "current" / linked
    if linked:
        (folder_with(link.parent, BLUE) / linked).unlink()
    link.symlink_to(red / linked)
    with rg.Renderer(showing(tmp_path / "current/a.frag"), (1, 1), device=own_device, reload=True) as renderer:
        until(renderer, RED.__eq__)
        (tmp_path / "next").symlink_to(green / linked)
        (tmp_path / "next").replace(link)
        until(renderer, GREEN.__eq__)
        (green / "color.glsl").write_text("#define COLOR vec4(0, 0, 1, 1)")
        until(renderer, BLUE.__eq__)


def test_frames_between_two_looks_touch_no_file(own_device, graph, file, monkeypatch):
    asked, clock, stat = [], [0.0], os.stat
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with rg.Renderer(graph, (1, 1), device=own_device, reload=True) as renderer:
        renderer.render()
        monkeypatch.setattr(os, "stat", lambda path, **options: asked.append(path) or stat(path, **options))
        clock[0] += 5
        for _ in range(20):
            renderer.render()
        assert asked.count(file) == 1
        assert renderer.stats.plans == 1


def test_a_file_with_coarse_times_is_read_again_once_no_save_can_share_them(file, monkeypatch):
    clock, watcher = [1000 * 10**9], Watcher()
    monkeypatch.setattr(time, "time_ns", lambda: clock[0])
    os.utime(file, (1000, 1000))
    watcher.follow({file})
    assert not watcher.edited({file})
    clock[0] += 3 * 10**9
    assert [watcher.edited({file}) for _ in range(2)] == [{file}, set()]
