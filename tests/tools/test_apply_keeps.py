"""What `rendergraph apply` carries from IN to OUT: bits, alpha, subtitles and chapters."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from rendergraph.graph.pictures import load_picture
from rendergraph.tools import cli, video

SHADER = (
    "Texture2D t; float gain; {} ps_main(float4 at : SV_Position) : SV_Target {{ return t[uint2(at.xy)].{} * gain; }}"
)
DICE = np.random.default_rng(0)
DEEP, LIGHT = DICE.integers(0, 2**16, (5, 9, 4), "u2"), DICE.uniform(0, 100, (5, 9, 3)).astype("f4")
CUES = [(0.1, 0.2, "Grüße"), (0.5, 0.3, "second line")]
CHAPTERS = [(0, 0.4, "Start"), (0.4, 1, "Café")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rgba.hlsl").write_text(SHADER.format("float4", "rgba"))
    Path("bgr.hlsl").write_text(SHADER.format("float3", "bgr"))


def apply(line):
    assert cli.main(["apply", *line.split()]) == 0


def test_a_step_that_outputs_no_alpha_passes_it_on(device):
    given = (DEEP >> 8).astype("u1")
    Image.fromarray(given).save("in.png")
    apply("in.png out.png bgr.hlsl gain=1 invert")
    np.testing.assert_array_equal(load_picture(Path("out.png")), np.dstack([255 - given[..., 2::-1], given[..., 3]]))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_grey_loses_no_bit_however_dark_a_step_makes_it(device, suffix):
    Image.fromarray(DEEP[..., 0]).save("in.png")
    apply(f"in.png out.{suffix} bgr.hlsl gain=1e-6 bgr.hlsl gain=1e6 invert")
    with Image.open(f"out.{suffix}") as image:
        np.testing.assert_array_equal(image, 65535 - DEEP[..., 0], strict=True)


@pytest.mark.parametrize(("suffix", "channels"), [("png", 3), ("png", 4), ("tif", 4)])
def test_deep_colour_keeps_its_bits_and_its_profile(device, suffix, channels):
    codecs, tifffile = pytest.importorskip("imagecodecs"), pytest.importorskip("tifffile")
    given, profile = DEEP[..., :channels], ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tifffile.imwrite("in.tif", given, photometric="rgb", iccprofile=profile)
    apply(f"in.tif out.{suffix} invert invert")
    np.testing.assert_array_equal(codecs.imread(f"out.{suffix}"), given, strict=True)
    with Image.open(f"out.{suffix}") as image:
        assert image.info["icc_profile"] == profile


@pytest.mark.parametrize(
    ("suffix", "one", "within"),
    [("exr", 1, 0), ("tif", 1, 0), ("hdr", 1, 0.02), ("png", 65535, 1e-5), ("bmp", 255, 3e-3)],
)
def test_floats_stay_floats_where_they_can(device, suffix, one, within):
    pytest.importorskip("imagecodecs")
    pytest.importorskip("OpenEXR").File({}, {"RGB": LIGHT}).write("in.exr")
    apply(f"in.exr out.{suffix} bgr.hlsl gain={1 / 64}")
    expected = np.clip(LIGHT[..., ::-1] / 64, 0, None if one == 1 else 1)
    np.testing.assert_allclose(load_picture(Path(f"out.{suffix}"))[..., :3] / one, expected, rtol=0, atol=within)


@pytest.fixture
def av():
    return pytest.importorskip("av")


@pytest.mark.parametrize("target", ["out.mp4", "out.webm"])
def test_a_video_keeps_ten_bits_and_its_colour_tags(device, av, monkeypatch, target):
    monkeypatch.setitem(video.CODECS[".mp4"][1], "crf", "0")
    monkeypatch.setitem(video._AV1[1], "svtav1-params", "lossless=1")
    ramp = np.arange(200, 712)
    with av.open("in.mkv", "w") as container:
        stream = container.add_stream("ffv1", 10, width=len(ramp), height=16, pix_fmt="yuv444p10le")
        codec, frame = stream.codec_context, av.VideoFrame(len(ramp), 16, "yuv444p10le")
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = 9, 9, 16, 1
        for plane, value in zip(frame.planes, (ramp, 480, 540), strict=True):
            np.frombuffer(plane, "u2").reshape(16, -1)[:, : len(ramp)] = value
        container.mux([*stream.encode(frame), *stream.encode()])
    apply(f"in.mkv {target} invert")
    with av.open(target) as container:
        (frame,), codec = container.decode(video=0), container.streams.video[0].codec_context
        assert (codec.pix_fmt, codec.colorspace, codec.color_primaries, codec.color_trc) == ("yuv420p10le", 9, 9, 16)
    for plane, expected in zip(frame.planes, (940 + 64 - ramp, 1024 - 480, 1024 - 540), strict=True):
        assert np.abs(np.frombuffer(plane, "u2")[: plane.width].astype(int) - expected).mean() < 0.5


def make_film(av):
    with av.open("in.mkv", "w") as container:
        stream = container.add_stream("ffv1", 10, width=16, height=16, pix_fmt="yuv420p")
        subtitles = container.add_mux_stream("subrip")
        subtitles.metadata["language"] = "ita"
        container.add_attachment("a.ttf", "font/ttf", b"glyphs")
        tenth = Fraction(1, 10)
        container.set_chapters([
            {"id": n, "start": int(10 * start), "end": int(10 * end), "time_base": tenth, "metadata": {"title": text}}
            for n, (start, end, text) in enumerate(CHAPTERS, 1)
        ])  # fmt: skip
        for _ in range(10):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (16, 16), "red"))))
        for start, length, text in CUES:
            packet = av.Packet(text.encode())
            packet.stream, packet.time_base = subtitles, tenth
            packet.pts, packet.dts, packet.duration = round(10 * start), round(10 * start), round(10 * length)
            container.mux(packet)
        container.mux(stream.encode())


def assert_has_its_words(av, path):
    with av.open(path) as container:
        (stream,) = container.streams.subtitles
        cues = [
            (float(packet.pts * packet.time_base), float(packet.duration * packet.time_base), cue.dialogue.decode())
            for packet in container.demux(stream)
            if packet.size
            for cue in packet.decode()
        ]
        chapters = [
            (
                float(each["start"] * each["time_base"]),
                float(each["end"] * each["time_base"]),
                each["metadata"]["title"],
            )
            for each in container.chapters()
        ]
        assert (cues, chapters, stream.language) == (CUES, CHAPTERS, "ita")


@pytest.mark.parametrize("suffixes", ["mkv webm mkv", "mp4 mov mp4 mkv"])
def test_subtitles_and_chapters_go_from_each_kind_of_file_to_the_next(device, av, suffixes):
    make_film(av)
    source = "in.mkv"
    for number, suffix in enumerate(suffixes.split()):
        apply(f"{source} {(source := f'{number}.{suffix}')} invert")
        assert_has_its_words(av, source)
    if suffixes.startswith("mkv"):
        with av.open("0.mkv") as container:
            assert [(font.name, font.data) for font in container.streams.attachments] == [("a.ttf", b"glyphs")]


@pytest.mark.parametrize("target", ["out.mp4", "out.webm"])
@pytest.mark.parametrize(
    ("source", "layout", "tones"),
    [
        ("in.mov", "3.0", "0 1 2"),
        ("in.mov", "quad", "0 1 2 3"),
        ("in.mkv", "quad", "0 1 2 3"),  # which holds only the number of channels
        ("in.mov", "5.0", None),
        ("in.mov", "5.1(side)", "0 1 2 3 4 5"),
        ("in.mov", "7.1", "0 1 2 3 4 5 6 7"),
        ("in.mov", "2.1", "0 1 - 2 - -"),
        ("in.mov", "6.1", "0 1 2 3 4 4 5 6"),
    ],
)
def test_converted_sound_keeps_each_channel_or_says_so(av, caplog, source, layout, tones, target):
    tones = tones or {"out.mp4": "0 1 2 3 4", "out.webm": "0 1 2 - 3 4"}[target]
    pitches = 20 + 5 * np.arange(av.AudioLayout(layout).nb_channels)  # in half a second; low enough for an LFE
    with av.open(source, "w") as container:
        stream = container.add_stream("mpeg4", 2, width=16, height=16)
        sound = container.add_stream("pcm_f32le", 48000, layout=layout)
        waves = np.float32(0.1 * np.sin(2 * np.pi * np.outer(pitches, np.arange(24000)) / 24000))
        frame = av.AudioFrame.from_ndarray(waves, "fltp", layout)
        frame.rate, frame.pts = 48000, 0
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode()])
        container.mux([*sound.encode(frame), *sound.encode()])
    apply(f"{source} {target} invert")
    with av.open(target) as container:
        result = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    heard = np.abs(np.fft.rfft(result, 24000))[:, pitches] / 12000 > 0.02
    assert ["".join(map(str, np.flatnonzero(channel))) or "-" for channel in heard] == tones.split()
    assert ("remixed from 6.1 to 7.1" in caplog.text) == ("remixed" in caplog.text) == (layout == "6.1")


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", 3), ("libx264", 0), ("mpeg4", 2)])
def test_the_frames_of_an_avi_keep_their_times(av, codec, b_frames):
    ticks = np.arange(30) if b_frames else np.array([0, 1, 2, 5, 6, 9])  # a capture drops frames
    with av.open("in.avi", "w") as container:
        options = {"bf": str(b_frames), "qmax": "2", "x264-params": "b-adapt=0:scenecut=0"}
        stream = container.add_stream(codec, 25, options, width=32, height=32)
        for tick in ticks.tolist():
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 8 * tick, "u1"), "rgb24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    apply("in.avi out.mp4 invert")
    with av.open("out.mp4") as container:
        frames = list(container.decode(video=0))
    np.testing.assert_allclose([frame.time for frame in frames], ticks / 25)
    np.testing.assert_allclose([frame.to_ndarray(format="rgb24").mean() for frame in frames], 255 - 8 * ticks, atol=4)


@pytest.mark.parametrize(("suffix", "plays"), [("gif", True), ("png", True), ("webp", False), ("tif", False)])
def test_the_advice_for_an_animated_picture_is_true(av, capsys, suffix, plays):
    first, *rest = (Image.new("RGB", (16, 16), color) for color in ("red", "green", "blue"))
    first.save(source := f"in.{suffix}", save_all=True, append_images=rest, duration=100)
    assert cli.main(["apply", source, "out.png", "invert"]) == 1
    advice = capsys.readouterr().err
    assert ("Make OUT a video" if plays else "Convert it to an animated PNG or GIF") in advice
    assert cli.main(["apply", source, "out.mp4", "invert"]) == (0 if plays else 1)
    if plays:
        with av.open("out.mp4") as container:
            assert [frame.time for frame in container.decode(video=0)] == pytest.approx([0, 0.1, 0.2])
    else:
        assert capsys.readouterr().err == advice
