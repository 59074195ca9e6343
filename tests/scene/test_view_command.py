"""`rendergraph view`."""

import argparse
import subprocess
import sys
import time
from contextlib import nullcontext

import numpy as np
import pytest
from PIL import Image, ImageGrab
from scene.builder import TRIANGLE

import rendergraph as rg
from rendergraph.tools import view
from rendergraph.tools.cli import main
from rendergraph.tools.view_model import ViewedModel

pytestmark = pytest.mark.one_driver

SIZE = 48, 32
AHEAD = "--azimuth", "0", "--elevation", "0"


@pytest.fixture
def model(gltf):
    """A red triangle that faces +z, at z = 5, with a camera and two animations."""
    red = {"pbrMetallicRoughness": {"baseColorFactor": [0.54, 0.04, 0.04, 1]}, "doubleSided": True}
    material = gltf.add("materials", extensions={"KHR_materials_unlit": {}}, **red)
    node = gltf.node({"POSITION": TRIANGLE + np.float32([20, 0, 5]), "material": material}, name="sail")
    lens = gltf.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1})
    gltf.add("nodes", camera=lens, translation=[20.2, 0.2, 7], name="close")
    gltf.animate(node, "translation", [0, 4], [(0, 0, 0), (0, 0, 0)])
    gltf.animate(node, "translation", [0, 4], [(0, 0, 0), (0, 0, -4)])
    return gltf.write()


@pytest.fixture
def written(device, tmp_path, monkeypatch):
    monkeypatch.setattr(view, "Device", lambda: nullcontext(device))  # which keeps the pipelines between tests

    def run(file, out, *options):
        assert main(["view", str(file), "--size", "48x32", "--out", str(tmp_path / out), *options]) == 0
        return tmp_path / out

    return run


def pixels_of(path):
    with Image.open(path) as picture:
        return np.array(picture).astype(int)


def is_red(pixels):
    return pixels[..., 0] > pixels[..., 1].astype(int) + 60


def test_a_picture_frames_the_model_and_has_straight_alpha(written, model):
    pixels = pixels_of(written(model, "out.png", *AHEAD, "--background", "transparent"))
    rows, columns = np.nonzero(pixels[..., 3])
    assert 1 <= rows.min() <= 3 and rows.max() == 30 and abs(columns.min() + columns.max() - 47) <= 2
    assert ((pixels[..., 3] > 0) & (pixels[..., 3] < 255)).any()
    assert np.abs(pixels[rows, columns, 0] - 188).max() < 25  # the tone map's toe darkens edges a little


def test_an_environment_shows_behind_the_model(written, model, tmp_path):
    Image.new("RGB", (8, 4), (0, 0, 200)).save(tmp_path / "sky.png")
    pixels = pixels_of(written(model, "out.bmp", "--environment", str(tmp_path / "sky.png")))
    assert np.abs(pixels[0, 0] - (0, 0, 200)).max() <= 2 and is_red(pixels).any()


def test_ground_truth_from_several_sides_lands_on_the_model(written, model):
    with np.load(written(model, "out.npz", *AHEAD, "--views", "3", "--animation", "1", "--time", "1")) as truth:
        assert truth["color"].shape == (3, 32, 48, 4) and truth["motion"][1].any()
        for depth, ids, K, placement in zip(*map(truth.get, ["depth", "object", "K", "world_to_camera"]), strict=True):
            v, u = np.nonzero(ids)
            seen = np.linalg.inv(K) @ np.array([u, v, u * 0 + 1]) * depth[v, u]
            x, y, z, _ = np.linalg.inv(placement) @ np.array([*seen, u * 0 + 1])
            assert len(u) > 30 and set(truth["names"][ids[v, u]]) == {"sail"}
            assert np.abs(z - 4).max() < 1e-4 and min((x - 20).min(), y.min(), (21 - x - y).min()) > -1e-3
    with np.load(written(model, "out.npz", "--camera", "close")) as truth:
        assert truth["depth"][16, 24] == pytest.approx(2) and truth["K"][0, 0] == pytest.approx(16 / np.tan(0.5))


def test_a_video_goes_round_once(written, model):
    av = pytest.importorskip("av")
    with av.open(written(model, "out.mp4", *AHEAD, "--seconds", str(4 / 60))) as video:
        front, side, back, _ = (is_red(frame.to_ndarray(format="rgb24")) for frame in video.decode())
    assert front.sum() > 200 and not side.any()
    assert np.mean(front != back[:, ::-1]) < 0.03 < np.mean(front != back)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("absent.glb", 'The model "absent.glb" cannot be read: there is no file'),
        ("model.glb --camera far", "no camera 'far'. It has 0 \"close\"."),
        ("model.glb --animation 2", "It has 0, 1."),
        ("model.glb --environment absent.hdr", "absent.hdr"),
        ("model.glb --seconds 2 --out a.png", "Add --out FILE.mp4"),
        ("model.glb --views 2 --out a.png", "Add --out FILE.npz"),
        ("model.glb --views 2 --camera 0 --out a.npz", "Leave out one"),
        ("model.glb --background transparent --out a.jpg", "has alpha"),
        ("model.glb --z-up", "y is always up"),
        ("tile.obj --scene 1", "Leave out --scene"),
        ("tile.obj --out tile.png", "would be lost"),
        ("model.glb --environment tile.png --out ./tile.png", "would be lost"),
    ],
)
def test_what_is_wrong_takes_one_line(model, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (2, 1)).save("tile.png")
    (tmp_path / "tile.mtl").write_text("newmtl a\nmap_Kd tile.png\n")
    (tmp_path / "tile.obj").write_text("mtllib tile.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    assert main(["view", *options.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and ".py" not in line


def viewed(file, *options):
    view.add_arguments(parser := argparse.ArgumentParser())
    return ViewedModel(parser.parse_args([str(file), *options]))


def test_z_up_stands_a_model_upright(tmp_path):
    (tmp_path / "mast.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 2 3\nf 1 2 3\n")
    assert viewed(tmp_path / "mast.obj", "--z-up").scene.bounds().tolist() == [[0, 0, -2], [1, 3, 0]]


def test_the_mouse_and_the_keys(model):
    def after(**given):
        controls.follow(rg.Tick(**{k: frozenset([v]) if isinstance(v, str) else v for k, v in given.items()}), SIZE)
        return shown.camera

    def on_screen(camera, point=(20.5, 0.5, 5, 1)):
        x, y, _, w = np.array(camera.projection(SIZE)) @ np.array(camera.view) @ point
        return (x / w + 1) * 24, (1 - y / w) * 16

    loaded = viewed(model, *AHEAD)
    controls = view.Controls(loaded, shown := rg.draw_scene(rg.Graph(), loaded.scene), SIZE)
    start = after(buttons="left", mouse=(30, 9))
    away = start.position.z - 5
    assert np.allclose(after(buttons="left", mouse=(14, 9)).position, (20.5 + away, 0.5, 5))
    assert after(scroll=3).position.x < 20.5 + 0.8 * away
    after(buttons="right", mouse=(0, 0))
    assert np.allclose(on_screen(after(buttons="right", mouse=(7, 4))), (31, 20), atol=1e-2)
    assert after(pressed="f").position == start.position

    assert after(pressed="c").name == "close" and "camera close" in controls.title
    taken_over = after(scroll=1e-6)
    assert np.allclose([*taken_over.position, taken_over.fov_y], (20.2, 0.2, 7, 1), atol=1e-4)

    for key, seconds, animation in ("x", 1, None), ("n", 1, 0), ("n", 1, 1), ("x", 2, 1), ("space", 2, 1):
        after(pressed=key, dt=1)
        assert (shown.time, shown.animation) == (seconds, animation)


@pytest.mark.slow
@pytest.mark.gpu
def test_in_a_window_with_no_compiler(desktop, model, tmp_path):
    def expect(holds, *then):
        deadline = time.monotonic() + 60
        while not holds(is_red(np.array(ImageGrab.grab(xdisplay=desktop["DISPLAY"]))).sum()):
            assert program.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        subprocess.run(["xdotool", "mousemove", "20", "20", *then], env=desktop, check=True, timeout=60)

    env = desktop | {"PATH": "", "RENDERGRAPH_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "rendergraph", "view", model, "--size", "64x48", *AHEAD]
    with subprocess.Popen(command, env=env) as program:
        try:
            expect(lambda area: area > 400, "click", "--repeat", "6", "--delay", "1", "5")
            expect(lambda area: 0 < area < 300, "key", "Escape")
            assert program.wait(60) == 0
        finally:
            program.kill()
