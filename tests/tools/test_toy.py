"""`rendergraph toy`."""

import json
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageGrab

from rendergraph.tools.cli import main

SHOW = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p / iResolution.xy); }"
PICTURE = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)


def tab(name, code, *inputs):
    kind = name.split()[0].lower()
    return {"name": name, "type": kind, "code": code, "inputs": inputs, "outputs": [{"id": f"id of {name}"}]}


def channel(number, kind, source, **sampler):
    return {
        "channel": number,
        "type": kind,
        "id": f"id of {source}",
        "filepath": f"/media/a/{source}",
        "sampler": sampler,
    }


def export(*tabs):
    return json.dumps({"ver": "0.1", "info": {"name": "test"}, "renderpass": tabs})


@pytest.fixture
def toy(tmp_path, monkeypatch, capsys, device):
    """Gives the picture, or else the message."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PICTURE).save("picture.png")

    def run(name, text, *options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        if main(["toy", name, "--size", "6x4", "--out", "out.png", *options]):
            return capsys.readouterr().err
        with Image.open("out.png") as picture:
            return np.array(picture)

    return run


def test_a_text_shows_its_picture_upright_or_says_how_to_give_one(toy):
    np.testing.assert_array_equal(toy("a.txt", SHOW, "--channel0", "picture.png"), PICTURE)
    assert "--channel0 FILE" in toy("a.txt", SHOW)
    assert "would be lost" in toy("a.txt", SHOW, "--channel0", "out.png")


def test_buffers_run_in_order_and_feed_back(toy):
    count = "void mainImage(out vec4 c, vec2 p) { c = vec4(AT(iChannel0).r + STEP, AT(iChannel1).g, p.y, -2); }"
    copy = "void mainImage(out vec4 c, vec2 p) { c = AT(iChannel0).rrrr; }"
    image = """void mainImage(out vec4 c, vec2 p) {
        float average = textureLod(iChannel1, vec2(.5), 9.).r;
        c = vec4(AT(iChannel0).rg + AT(iChannel3).r, 2. * (average - AT(iChannel0).b), 0) / 255.; }"""
    a, b = (channel(number, "buffer", name) for number, name in enumerate(("Buffer A", "Buffer B")))
    tabs = [
        tab("Image", image, a, channel(1, "buffer", "Buffer B", filter="mipmap")),
        tab("Buffer B", copy, a),
        tab("Common", "#define AT(channel) texelFetch(channel, ivec2(p), 0)\nconst float STEP = 2.;"),
        tab("Buffer A", count, a, b),
    ]
    picture = toy("a.json", export(*tabs).encode("utf-8-sig"), "--time", "0.1")  # the seventh frame
    assert picture[:, 0].tolist() == [[14, 12, 28 - height] for height in (7, 5, 3, 1)]


def test_the_apis_spelling_and_files_beside_the_export(toy, tmp_path):
    given = {"channel": 0, "ctype": "texture", "id": 17, "src": "/media/a/picture.png", "sampler": {"vflip": False}}
    shown = {"channel": 0, "ctype": "buffer", "id": 257, "src": "/media/previz/buffer00.png"}
    tabs = [{"type": "image", "code": SHOW, "inputs": [shown]}, {**tab("Buf A", SHOW, given), "type": "buffer"}]
    text = json.dumps({"Shader": {"renderpass": tabs}})
    np.testing.assert_array_equal(toy("a.json", text), PICTURE[::-1])
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "picture.png").rename("elsewhere/picture.png")
    message = toy("a.json", text)
    assert all(part in message for part in ("iChannel0 of Buffer A", "picture.png", "--channel0 FILE", "--media DIR"))
    np.testing.assert_array_equal(toy("a.json", text, "--media", "elsewhere"), PICTURE[::-1])


def test_cubes_and_volumes(toy, tmp_path):
    for face, name in enumerate(["sky.png", *(f"sky_{n}.png" for n in range(1, 6))]):
        Image.new("RGB", (4, 4), (10 * face, 0, 0)).save(name)
    (tmp_path / "noise.bin").write_bytes(struct.pack("<4s3IBBH", b"BIN\n", 1, 1, 2, 1, 0, 0) + bytes([7, 9]))
    code = """void mainImage(out vec4 c, vec2 p) {
        c = vec4(texture(iChannel1, vec3(0, 0, 1)).r, texelFetch(iChannel2, ivec3(0, 0, 1), 0).r, 0, 0); }"""
    text = export(tab("Image", code, channel(1, "cubemap", "sky.png"), channel(2, "volume", "noise.bin")))
    assert (toy("a.json", text) == (40, 9, 0)).all()
    assert (toy("a.glsl", code, "--channel1", "sky.png", "--channel2", "noise.bin") == (40, 9, 0)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (export(tab("Common", "\n\nint a;"), tab("Image", "\noops;\n" + SHOW)), "a.json, Image:2: "),
        (export(tab("Common", "\n\nint a = b;"), tab("Image", SHOW)), "a.json, Common:3: 'b'"),
        (export(tab("Image", SHOW, channel(0, "music", "picture.png"))), "music, which cannot be played"),
        (export(tab("Image", SHOW), tab("Cubemap A", "")), "'cubemap'"),
        (export(tab("Image", SHOW, channel(4, "texture", ""))), "channel 4"),
        (export(), "one Image tab"),
        ("[{}, {}]", "2 shaders"),
        ("{}", "lacks 'renderpass'"),
        ("7", "not an export"),
        ("{\n,", "a.json:2: this is not JSON"),
    ],
    ids=range(10),
)
def test_what_cannot_run_is_explained(toy, text, message):
    assert message in toy("a.json", text)


def test_a_video_follows_the_clock(toy, tmp_path):
    av = pytest.importorskip("av")
    (tmp_path / "a.glsl").write_text("void mainImage(out vec4 c, vec2 p) { c = vec4((iTime - 1.) * 15.); }")
    assert main(["toy", "a.glsl", "--size", "16x16", "--out", "a.mp4", "--time", "1", "--seconds", "0.05"]) == 0
    with av.open("a.mp4") as video:
        levels = [frame.to_ndarray(format="rgb24").mean() for frame in video.decode()]
    np.testing.assert_allclose(levels, [0, 64, 128], atol=3)


def test_a_window_follows_the_mouse_the_keys_and_edits(tmp_path, desktop):
    code = """void mainImage(out vec4 c, vec2 p) {
        c = vec4(iMouse.xy, iMouse.z < 0. ? -iMouse.z : 200. * texelFetch(iChannel0, ivec2(65, 2), 0).r, 0) / 255.; }"""
    keyboard, file, display = channel(0, "keyboard", ""), tmp_path / "a.json", desktop["DISPLAY"]
    file.write_text(export(tab("Image", code.replace("255.;", "255.; c.b += 1. / 255.;"), keyboard)))

    def do(*words):
        subprocess.run(["xdotool", *map(str, words)], env=desktop, check=True, timeout=60)

    def wait_for(color):
        deadline = time.monotonic() + 60
        while (seen := ImageGrab.grab((5, 5, 6, 6), xdisplay=display).getpixel((0, 0))) != color:
            assert time.monotonic() < deadline and player.poll() is None, seen
            time.sleep(0.02)

    command = [sys.executable, "-m", "rendergraph", "toy", file, "--size", "64x48"]
    with subprocess.Popen(command, env=desktop, stderr=subprocess.PIPE, text=True) as player:
        try:
            wait_for((0, 0, 1))
            do("mousemove", 10, 8, "key", "a")
            wait_for((0, 0, 201))
            file.write_text(export(tab("Image", "oops;" + code, keyboard)))
            assert "Image:1: " in player.stderr.readline()
            file.write_text(export(tab("Image", code, keyboard)))
            wait_for((0, 0, 200))
            do("mousedown", 1)
            wait_for((10, 40, 200))
            do("mousemove", 30, 28)
            wait_for((30, 20, 200))
            do("mouseup", 1, "mousemove", 1, 1)
            wait_for((30, 20, 10))
            do("key", "Escape")
            assert player.wait(60) == 0
        finally:
            player.kill()
