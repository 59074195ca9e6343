"""Pictures of more than 8 bits, or of several pages."""

import struct
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps
from textures.files import linear, png, seen

import rendergraph as rg
from rendergraph.graph.pictures import load_picture, read_texture

DEEP = np.random.default_rng(0).integers(0, 2**16, (3, 5, 4), "u2")
OPAQUE = np.dstack([DEEP[..., :3], np.full((3, 5), 0xFFFF, "u2")])
LIGHT = (DEEP / 64).astype("f2")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (png(DEEP, 6), DEEP),
        (png(DEEP[..., :3], 2), OPAQUE),
        (png(DEEP[..., ::3], 4), DEEP[..., [0, 0, 0, 3]]),
        (b"P6 5 3 65535\n" + DEEP[..., :3].astype(">u2").tobytes(), OPAQUE),
    ],
    ids=["RGBA", "RGB", "grey and alpha", "PPM"],
)
def test_sixteen_bits_of_colour_are_kept(saved, data, expected):
    np.testing.assert_array_equal(load_picture(saved(data)), expected, strict=True)


def test_a_colour_key_is_compared_with_all_of_its_bits(saved):
    deep = png(np.uint16([[[1, 2, 3], [1, 2, 4]]]), 2, 16, (b"tRNS", struct.pack(">3H", 1, 2, 3)))
    assert load_picture(saved(deep))[0, :, 3].tolist() == [0, 0xFFFF]
    shallow = png(np.uint8([[0x37]]), 0, 4, (b"tRNS", struct.pack(">H", 3)))
    assert load_picture(saved(shallow))[0, :, 3].tolist() == [0, 255]


def test_sixteen_bits_can_be_srgb(device, saved):
    found = seen(device, rg.Texture(saved(png(DEEP, 6)), srgb=True))[0][0]
    np.testing.assert_allclose(found, np.dstack([linear(DEEP[..., :3] / 65535), DEEP[..., 3] / 65535]), rtol=1e-3)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("dtype", "planar"), [("u2", False), ("u2", True), ("f4", False), ("f2", False)])
def test_a_tiff_keeps_its_depth(tmp_path, dtype, planar, order, compression):
    colour = (DEEP if dtype == "u2" else LIGHT)[..., :3].astype(dtype)
    options = {"byteorder": order, "compression": compression, "planarconfig": "separate" if planar else "contig"}
    stored = colour.transpose(2, 0, 1) if planar else colour
    pytest.importorskip("tifffile").imwrite(tmp_path / "deep.tif", stored, photometric="rgb", **options)
    np.testing.assert_array_equal(load_picture(tmp_path / "deep.tif")[..., :3], colour)


@pytest.mark.parametrize("suffix", ["tif", "png"])
@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_every_orientation_is_applied_or_ignored(tmp_path, mode, suffix):
    stored, path = Image.fromarray(DEEP.astype("u1")).convert(mode), tmp_path / f"turned.{suffix}"
    for orientation in range(1, 9):
        stored.getexif()[274] = orientation
        stored.save(path, exif=stored.getexif())
        np.testing.assert_array_equal(load_picture(path), ImageOps.exif_transpose(stored).convert("RGBA"))
        np.testing.assert_array_equal(load_picture(path, upright=False), stored.convert("RGBA"))


@pytest.mark.parametrize(("suffix", "kind"), [("tif", "3d"), ("tif", "array"), ("gif", "array"), ("png", "array")])
def test_pages_are_slices_or_layers(device, tmp_path, suffix, kind):
    first, *others = [Image.new("L", (3, 2), 51 * page) for page in range(3)]
    first.save(path := tmp_path / f"pages.{suffix}", save_all=True, append_images=others)
    found = seen(device, rg.Texture(path, kind=kind))[0][:, 0, 0]
    np.testing.assert_allclose(found, [[grey] * 3 + [1] for grey in (0, 0.2, 0.4)], atol=1e-6)
    with pytest.raises(rg.GraphError, match=r'pages\..*3 pages.*kind="3d".*kind="array"'):
        rg.Texture(path)


def test_a_thumbnail_is_no_page_but_an_unlisted_slice_is(tmp_path):
    tifffile = pytest.importorskip("tifffile")
    with tifffile.TiffWriter(tmp_path / "photo.tif") as file:
        file.write(DEEP[..., 0])
        file.write(DEEP[:1, :1, 0], subfiletype=1)
    np.testing.assert_array_equal(load_picture(tmp_path / "photo.tif")[..., 0], DEEP[..., 0])
    tifffile.imwrite(
        tmp_path / "scan.tif", DEEP.transpose(2, 0, 1), imagej=True, truncate=True, metadata={"axes": "ZYX"}
    )
    np.testing.assert_array_equal(read_texture(tmp_path / "scan.tif").levels[0][..., 0], DEEP.transpose(2, 0, 1))


@pytest.mark.parametrize("mode", ["P", "CMYK", "LA", "YCbCr"])
def test_a_pillow_image_is_its_colours(device, mode):
    image = Image.fromarray(DEEP[..., :3].astype("u1")).convert(mode)
    np.testing.assert_allclose(seen(device, rg.Texture(image))[0][0] * 255, image.convert("RGBA"), atol=1e-3)


@pytest.mark.parametrize(
    ("axes", "turn"), [("-Y 2 +X 9", np.asarray), ("+Y 2 +X 9", np.flipud), ("+X 2 +Y 9", np.rot90)]
)
@pytest.mark.parametrize("runs", [False, True])
def test_a_radiance_picture_keeps_its_range(saved, axes, turn, runs):
    pytest.importorskip("imagecodecs")
    stored = np.random.default_rng(0).integers(128, 150, (2, 9, 4), "u1")
    rows = [
        b"\2\2\0\x09" + b"".join(b"\x09" + plane.tobytes() for plane in row.T) if runs else row.tobytes()
        for row in stored
    ]
    data = f"#?RADIANCE\n# a comment\nFORMAT=32-bit_rle_rgbe\n\n{axes}\n".encode() + b"".join(rows)
    expected = stored[..., :3] * 2.0 ** (stored[..., 3:] - 136.0)
    np.testing.assert_array_equal(load_picture(saved(data))[..., :3], turn(expected))
    for length in range(8, len(data), 5):
        with pytest.raises(rg.GraphError, match=r"picture\.bin.*truncated"):
            load_picture(saved(data[:length]))
    with pytest.raises(rg.GraphError, match="limit of"):
        load_picture(saved(data.replace(b" 2 ", b" 2000000000 ")))


@pytest.fixture
def exr(tmp_path):
    module = pytest.importorskip("OpenEXR")

    def save(channels, **header):
        planes = {name: np.ascontiguousarray(plane) for name, plane in channels.items()}
        module.File({"type": module.scanlineimage, **header}, planes).write(str(tmp_path / "light.exr"))
        return tmp_path / "light.exr"

    return save


def test_an_exr_picture_keeps_its_range_and_finds_its_channels(device, exr):
    np.testing.assert_array_equal(seen(device, rg.Texture(exr({"RGBA": LIGHT})))[0][0], LIGHT)
    layer = {f"view.{letter}": LIGHT[..., index] for index, letter in enumerate("RGBA")}
    np.testing.assert_array_equal(load_picture(exr(layer | {"view.Z": LIGHT[..., 0]})), LIGHT)
    depth = load_picture(exr({"Z": DEEP[..., 0].astype("f4")}))
    np.testing.assert_array_equal(depth, np.dstack([DEEP[..., [0, 0, 0]], np.ones((3, 5))]))
    with pytest.raises(rg.GraphError, match=r'light\.exr.*"U", "V"'):
        load_picture(exr({"U": LIGHT[..., 0], "V": LIGHT[..., 1]}))


def test_an_exr_picture_is_its_display_window(exr):
    windows = {"dataWindow": ((1, -1), (5, 1)), "displayWindow": ((0, 0), (3, 2))}
    found = load_picture(exr({"RGBA": LIGHT}, **{name: tuple(np.int32(each)) for name, each in windows.items()}))
    np.testing.assert_array_equal(found, np.pad(LIGHT[1:, :3], ((0, 1), (1, 0), (0, 0))))


def test_a_truncated_exr_file_is_refused(exr, saved):
    data = exr({"RGBA": LIGHT}).read_bytes()
    for length in (*range(8, len(data), 37), len(data) - 1):
        with pytest.raises(rg.GraphError, match=r"picture\.bin.*truncated"):
            load_picture(saved(data[:length]))


def test_an_exr_files_own_mips_are_kept(saved):
    pytest.importorskip("OpenEXR")
    window, levels = struct.pack("<4i", 0, 0, 1, 1), [np.float32([[1, 2], [3, 4]]), np.float32([[99]])]
    attributes = {
        b"channels\0chlist": b"Y\0" + struct.pack("<4i", 2, 0, 1, 1) + b"\0",
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
        b"pixelAspectRatio\0float": struct.pack("<f", 1),
        b"screenWindowCenter\0v2f": bytes(8),
        b"screenWindowWidth\0float": struct.pack("<f", 1),
        b"tiles\0tiledesc": struct.pack("<2IB", 2, 2, 1),
    }
    header = b"v/1\1\2\2\0\0" + b"".join(k + struct.pack("<xi", len(v)) + v for k, v in attributes.items()) + b"\0"
    tiles = [struct.pack("<5i", 0, 0, mip, mip, level.nbytes) + level.tobytes() for mip, level in enumerate(levels)]
    data = header + struct.pack("<2Q", len(header) + 16, len(header) + 16 + len(tiles[0])) + b"".join(tiles)
    assert [each[0, ..., 0].tolist() for each in read_texture(saved(data)).levels] == [each.tolist() for each in levels]


def test_an_exr_cube_gets_vulkans_faces(exr):
    """In the file, x runs along the first axis of each pair, and y along the second."""
    axes = {
        "+x": ("+z", "-y"),
        "-x": ("-z", "-y"),
        "+y": ("+x", "-z"),
        "-y": ("+x", "+z"),
        "+z": ("-x", "-y"),
        "-z": ("+x", "-y"),
    }
    vector = {sign + axis: np.eye(3)[index] * int(sign + "1") for sign in "+-" for index, axis in enumerate("xyz")}
    rows = [
        [vector[face] + vector[u] * x + vector[v] * y for x in (-1, 1)]
        for face, (u, v) in axes.items()
        for y in (-1, 1)
    ]
    data = read_texture(exr({"RGB": np.float32(rows)}, envmap=pytest.importorskip("OpenEXR").ENVMAP_CUBE))
    top_left = [[1, 1, 1], [-1, 1, -1], [-1, 1, -1], [-1, -1, 1], [-1, 1, 1], [1, 1, -1]]
    assert data.kind == "cube" and data.levels[0][:, 0, 0, :3].tolist() == top_left


def test_premultiplied_tiff_colours_keep_their_bits(tmp_path):
    stored = np.uint16([[[0x1234, 0x2001, 0, 0x8000]]])
    pytest.importorskip("tifffile").imwrite(
        tmp_path / "glass.tif", stored, photometric="rgb", extrasamples=["assocalpha"]
    )
    assert load_picture(tmp_path / "glass.tif").tolist() == [[[0x2468, 0x4002, 0, 0x8000]]]


def test_without_the_extra_tiff_planes_are_refused_and_not_cut_to_8_bits(tmp_path, monkeypatch):
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}
    pytest.importorskip("tifffile").imwrite(tmp_path / "planes.tif", DEEP[..., :3].transpose(2, 0, 1), **options)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(rg.GraphError, match=r"planes\.tif.*\[textures\]"):
        load_picture(tmp_path / "planes.tif")
