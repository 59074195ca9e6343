import sys
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image, ImageCms

from rendergraph.tools import cli, video

MIX = """#version 450
uniform sampler2D picture, paper, original;
uniform Values { vec3 tint; float gain; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
void main() {
    result = vec4(texture(picture, uv).r * gain, texture(paper, uv).g, texture(original, uv).b, 1) * vec4(tint, 1);
}"""
CLOCK = "cbuffer B { float time; }; float4 ps_main() : SV_Target { return float4(time.xxx, 1); }"
CORNERS = np.array([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (128, 128, 128)]], np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def av(monkeypatch):
    """With next to no compression, so that what is left of a difference is ours."""
    for _, options in video.CODECS.values():
        monkeypatch.setitem(options, "crf", "1")
    return pytest.importorskip("av")


def apply(line):
    return cli.main(["apply", *line.split()])


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def noise(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


def make_clip(av, path, *, size=(48, 32), times=range(12), rate=Fraction(30000, 1001), sound="aac", turn=None):
    """Four coloured quarters, which get brighter with each frame, and a tone."""
    with av.open(path, "w", options={"movflags": "faststart"} if path.endswith("mp4") else {}) as container:
        stream = container.add_stream("libx264", rate, {"crf": "4"}, width=size[0], height=size[1], pix_fmt="yuv444p")
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        audio = sound and container.add_stream(sound, 44100, layout="mono")
        if audio:
            container.metadata["title"] = audio.metadata["title"] = "cafe!"
        for number, time in enumerate(times):
            picture = Image.fromarray(CORNERS + np.uint8(4 * number % 50)).resize(size, Image.Resampling.NEAREST)
            frame = av.VideoFrame.from_image(picture)
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            tone = (8000 * np.sin(2 * np.pi * 440 * np.arange(17640) / 44100)).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
            frame.rate, frame.pts = 44100, 0
            container.mux([*audio.encode(frame), *audio.encode()])


def frames_of(av, path):
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    return [frame.time for frame in frames], np.array([frame.to_ndarray(format="rgb24") for frame in frames], int)


def quarters(frames):
    """The median colour of each, which compression's ringing leaves alone."""
    parts = [part for half in np.array_split(frames, 2, axis=1) for part in np.array_split(half, 2, axis=2)]
    return np.array([np.median(part, axis=(1, 2)) for part in parts])


def test_effects_and_shaders_chain_on_a_picture(device, folder):
    given = noise(9, 13, 3)
    Image.fromarray(given).save("in.png")
    Image.new("RGB", (2, 2), (0, 100, 0)).save("paper.png")
    (folder / "mix.frag").write_text(MIX)
    assert apply("in.png new/out.png invert mix.frag gain=4 tint=0.25,2,1 paper=paper.png") == 0
    expected = np.dstack([255 - given[..., 0], np.full((9, 13), 200), given[..., 2]])
    np.testing.assert_array_equal(pixels("new/out.png"), expected)


def test_a_photo_keeps_its_alpha_its_profile_and_which_way_is_up():
    given, exif, profile = noise(4, 6, 4), Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    exif[0x0112] = 6
    Image.fromarray(given).save("in.png", exif=exif, icc_profile=profile.tobytes())
    assert apply("in.png out.png kernel weights=[[0,0,0],[0,1,0],[0,0,0]]") == apply("in.png out.JPG invert") == 0
    np.testing.assert_array_equal(pixels("out.png"), np.rot90(given, -1))
    with Image.open("out.JPG") as image:
        assert (image.size, image.info["icc_profile"]) == ((4, 6), profile.tobytes())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.png in.png invert", "same file"),
        ("in.png link.png invert", "same file"),
        ("in.png old.png mix.frag paper=old.png", "same file"),
        ("none.png old.png invert", "no file"),
        ("mix.frag old.png invert", "cannot be read"),
        ("moving.gif old.png invert", "several frames"),
        ("in.png out.txt invert", ".png"),
        ("in.png old.png invret", 'Did you mean "invert"'),
        ("in.png old.png sigma=2", "after the effect"),
        ("in.png old.png gaussian_blur sigam=2", 'Did you mean "sigma"'),
        ("in.png old.png gaussian_blur sigma=wide", "sigma"),
        ("in.png old.png kernel", "weights="),
        ("in.png old.png none.frag", "none.frag"),
        ("in.png old.png mix.frag", "picture and paper"),
        ("in.png old.png mix.frag paper=in.png gian=1", 'Did you mean "gain"'),
        ("in.png old.png mix.frag paper=in.png gain=high", "not a number"),
        ("in.png old.png mix.frag paper=in.png gain=1", 'reads "tint"'),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(folder, capsys, line, message):
    for name in ("in.png", "old.png"):
        Image.new("RGB", (2, 2)).save(name)
    Image.new("RGB", (2, 2)).save("moving.gif", save_all=True, append_images=[Image.new("RGB", (2, 2), "red")])
    (folder / "link.png").symlink_to("in.png")
    (folder / "mix.frag").write_text(MIX)
    before = contents(folder)
    assert apply(line) == 1
    assert message in capsys.readouterr().err and contents(folder) == before


def test_tags_that_are_not_utf8_do_no_harm(av, folder):
    make_clip(av, "in.mkv")
    clean = (folder / "in.mkv").read_bytes()
    assert b"cafe!" in clean
    (folder / "in.mkv").write_bytes(clean.replace(b"cafe!", "café!".encode("latin-1")))
    assert apply("in.mkv out.mkv invert") == 0
    written = (folder / "out.mkv").read_bytes()
    assert b"caf" in written and b"A_AAC" in written


@pytest.mark.parametrize(
    ("source", "sound", "target", "size"),
    [
        ("in.mp4", "aac", "out.mp4", (48, 32)),
        ("in.mp4", "aac", "out.webm", (47, 33)),
        ("in.mov", "pcm_s16le", "out.mp4", (47, 33)),
        ("in.mkv", "flac", "out.mkv", (48, 32)),
    ],
)
def test_a_video_keeps_its_size_its_times_and_its_sound(av, source, sound, target, size):
    make_clip(av, source, size=size, sound=sound)
    assert apply(f"{source} {target} invert") == 0
    (times, given), (new_times, result) = frames_of(av, source), frames_of(av, target)
    assert result.shape == given.shape == (12, *size[::-1], 3)
    np.testing.assert_allclose(np.subtract(new_times, new_times[0]), times, atol=0.001)
    np.testing.assert_allclose(quarters(result), 255 - quarters(given), atol=3)
    with av.open(target) as container:
        assert container.streams.video[0].guessed_rate == Fraction(30000, 1001)
        rate = container.streams.audio[0].codec_context.rate
        tone = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(tone) / rate == pytest.approx(0.4, abs=0.03)
    assert np.abs(np.fft.rfft(tone)).argmax() * rate / len(tone) == pytest.approx(440, abs=3)


@pytest.mark.parametrize("turn", [(-90, False), (90, False), (180, False), (0, True), (90, True)])
def test_a_phone_video_comes_out_upright(av, turn):
    make_clip(av, "in.mp4", times=range(2), sound=None, turn=turn)
    assert apply("in.mp4 out.mp4 invert") == 0
    upright = np.rot90(255 - frames_of(av, "in.mp4")[1], turn[0] // 90, axes=(1, 2))[:, :, :: -1 if turn[1] else 1]
    result = frames_of(av, "out.mp4")[1]
    assert result.shape == upright.shape
    np.testing.assert_allclose(quarters(result), quarters(upright), atol=3)


def test_each_frame_in_flight_gets_its_own_time_at_a_varying_rate(device, av, folder):
    make_clip(av, "in.mp4", times=[0, 1, 2, 5, 6, 9], rate=10, sound=None)
    (folder / "clock.hlsl").write_text(CLOCK)
    assert apply("in.mp4 out.mp4 clock.hlsl") == 0
    times, result = frames_of(av, "out.mp4")
    assert times == pytest.approx([0, 0.1, 0.2, 0.5, 0.6, 0.9])
    np.testing.assert_allclose(result.mean(axis=(1, 2, 3)), np.array(times) * 255, atol=2)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_a_damaged_video_leaves_the_old_output(av, folder, capsys, name):
    make_clip(av, name, times=range(90), sound=None)
    (folder / "out.mp4").write_bytes(b"old")
    data = (folder / name).read_bytes()
    for length in (len(data) * 2 // 3, 20, 0):
        (folder / name).write_bytes(data[:length])
        before = contents(folder)
        assert apply(f"{name} out.mp4 invert") == 1
        assert name in capsys.readouterr().err and contents(folder) == before


def test_ctrl_c_leaves_nothing_behind(av, folder, monkeypatch):
    def add(self, picture, original=video.Writer.add):
        if picture.pts:
            raise KeyboardInterrupt
        original(self, picture)

    make_clip(av, "in.mp4")
    monkeypatch.setattr(video.Writer, "add", add)
    assert apply("in.mp4 out.mp4 invert") == 130
    assert list(contents(folder)) == ["in.mp4"]


def test_a_sample_is_recorded_frame_by_frame(av, capsys, monkeypatch):
    def sample(line):
        return cli.main(["sample", "render_passes", "--size", "64x36", *line.split()])

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert sample("--out clip.mp4 --seconds 0.5 --time 1") == 0
    assert "30/30" in capsys.readouterr().err
    times, frames = frames_of(av, "clip.mp4")
    assert times == pytest.approx(np.arange(30) / 60)
    assert sample("--out a.png --time 1.25") == 0
    assert np.abs(frames - pixels("a.png")).mean(axis=(1, 2, 3)).argmin() == 15
    assert sample("--out a.png --seconds 1") == 1


def test_without_pyav_the_message_gives_the_extra(folder, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (folder / "in.mp4").touch()
    assert apply("in.mp4 out.mp4 invert") == 1
    assert 'pip install ".[video]"' in capsys.readouterr().err
