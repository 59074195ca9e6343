import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from rendergraph.core.errors import GraphError
from rendergraph.graph.pictures import load_picture


def palette_with_alpha():
    image = Image.new("P", (3, 2), 1)
    image.putpalette([0, 0, 0, 255, 10, 20, 30, 40], "RGBA")
    return image


@pytest.mark.parametrize(
    ("name", "image", "dtype", "expected"),
    [
        ("rgb.png", Image.new("RGB", (3, 2), (1, 2, 3)), "u1", (1, 2, 3, 255)),
        ("bits.png", Image.new("1", (3, 2), 1), "u1", (255, 255, 255, 255)),
        ("grey.png", Image.new("L", (3, 2), 128), "u1", (128, 128, 128, 255)),
        ("grey with alpha.png", Image.new("LA", (3, 2), (128, 7)), "u1", (128, 128, 128, 7)),
        ("調色板.png", palette_with_alpha(), "u1", (10, 20, 30, 40)),
        ("cmyk.tiff", Image.new("CMYK", (3, 2), (255, 0, 0, 0)), "u1", (0, 255, 255, 255)),
        ("cmyk.jpg", Image.new("CMYK", (3, 2), (0, 0, 0, 127)), "u1", (128, 128, 128, 255)),
        ("deep.png", Image.new("I;16", (3, 2), 0x8001), "u2", (0x8001, 0x8001, 0x8001, 0xFFFF)),
        ("deep.pgm", Image.new("I;16", (3, 2), 0x8001), "u2", (0x8001, 0x8001, 0x8001, 0xFFFF)),
        ("big-endian.tiff", Image.frombytes("I;16B", (3, 2), b"\x80\x01" * 6), "u2", (0x8001,) * 3 + (0xFFFF,)),
        ("float.tiff", Image.new("F", (3, 2), 2.5), "f4", (2.5, 2.5, 2.5, 1)),
    ],
)
def test_every_kind_of_file_becomes_rgba(tmp_path, name, image, dtype, expected):
    image.save(tmp_path / name)
    np.testing.assert_array_equal(load_picture(tmp_path / name), np.full((2, 3, 4), expected, dtype), strict=True)


def test_a_colour_key_in_16_bit_grey_is_transparent(tmp_path):
    Image.fromarray(np.uint16([[300, 301]])).save(tmp_path / "key.png", transparency=300)
    assert load_picture(tmp_path / "key.png")[0, :, 3].tolist() == [0, 0xFFFF]


def test_exif_orientation_is_applied_unless_switched_off(tmp_path):
    stored, exif = np.arange(6, dtype="u1").reshape(2, 3), Image.Exif()
    exif[0x0112] = 6  # shown a quarter turn clockwise
    Image.fromarray(stored).save(tmp_path / "photo.png", exif=exif)
    np.testing.assert_array_equal(load_picture(tmp_path / "photo.png")[..., 0], np.rot90(stored, -1))
    np.testing.assert_array_equal(load_picture(tmp_path / "photo.png", upright=False)[..., 0], stored)


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tiff", "webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
def test_a_truncated_file_is_an_error_with_its_path(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32, 3), "u1")).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(GraphError, match=rf"cut\.{suffix}"):
        load_picture(path)


def test_a_missing_file_and_a_folder_are_errors(tmp_path):
    with pytest.raises(GraphError, match=r"gone\.png.*test_pictures\.py:\d+.*no such file"):
        load_picture(tmp_path / "gone.png")
    with pytest.raises(GraphError, match=tmp_path.name):
        load_picture(tmp_path)


def test_integers_beyond_16_bits_do_not_wrap(tmp_path):
    Image.new("I", (1, 1), 70_000).save(tmp_path / "wide.tiff")
    with pytest.raises(GraphError, match="16 bits"):
        load_picture(tmp_path / "wide.tiff")


@pytest.mark.parametrize("size", [(16384, 8193), (100_000, 100_000)])
def test_an_oversize_picture_is_refused_from_its_header(tmp_path, size):
    path = tmp_path / "huge.png"
    Image.new("L", (1, 1)).save(path)
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", *size)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)
    with pytest.raises(GraphError, match="limit of 134,217,728 pixels"):
        load_picture(path)
