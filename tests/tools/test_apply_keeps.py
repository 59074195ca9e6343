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
