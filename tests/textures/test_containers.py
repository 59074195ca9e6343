"""DDS and KTX files, as a shader sees them."""

import re
import struct
import sys
import zlib

import numpy as np
import pytest
from textures.files import dds, ktx1, ktx2, linear, seen

import rendergraph as rg
from rendergraph.core.formats import BLOCK_FORMATS
from rendergraph.engine import textures
from rendergraph.graph.pictures import load_picture, read_texture
from rendergraph.graph.pictures.blocks import decode_blocks
from rendergraph.graph.pictures.format_names import VULKAN_NAMES

RGBA8, RGBA8_SRGB, DXGI_RGBA8 = 37, 43, 28
NUMBERS = {name: number for number, name in VULKAN_NAMES.items()}


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, "u1")


def test_the_numbers_of_formats_are_vulkans(device):
    import vulkan

    for number, name in VULKAN_NAMES.items():
        assert getattr(vulkan.lib, f"VK_FORMAT_{name}") == number


ONE_TEXEL = {
    "BGRA": (dds((1, 1), [51, 102, 153, 204], masks=(32, 0xFF0000, 0xFF00, 0xFF, 0xFF000000)), (0.6, 0.4, 0.2, 0.8)),
    "BGR": (dds((1, 1), [51, 102, 153], masks=(24, 0xFF0000, 0xFF00, 0xFF, 0), flags=0x40), (0.6, 0.4, 0.2, 1)),
    "565": (dds((1, 1), struct.pack("<H", 31 << 11 | 21 << 5), masks=(16, 0xF800, 0x7E0, 0x1F, 0)), (1, 1 / 3, 0, 1)),
    "grey and alpha": (dds((1, 1), [51, 102], masks=(16, 0xFF, 0, 0, 0xFF00), flags=0x20001), (0.2, 0.2, 0.2, 0.4)),
    "16-bit grey": (dds((1, 1), [1, 0], masks=(16, 0xFFFF, 0, 0, 0), flags=0x20000), (*[1 / 65535] * 3, 1)),
    "alpha": (dds((1, 1), [51], masks=(8, 0, 0, 0, 0xFF), flags=2), (0, 0, 0, 0.2)),
    "bumps": (dds((1, 1), [0x81, 127], masks=(16, 0xFF, 0xFF00, 0, 0), flags=0x80000), (-1, 1, 0, 1)),
    "palette": (dds((1, 1), [0] * 4 + [51] * 1020 + [1], masks=(8, 0, 0, 0, 0), flags=0x20), (0.2,) * 4),
    "halves": (dds((1, 1), np.float16([9, -2, 0.5, 1]).tobytes(), code=b"q"), (9, -2, 0.5, 1)),
    "three floats": (dds((1, 1), np.float32([9, -2, 1e9]).tobytes(), dxgi=6), (9, -2, 1e9, 1)),
    "BGRX": (dds((1, 1), [51, 102, 153, 0], dxgi=88), (0.6, 0.4, 0.2, 1)),
    "4444": (dds((1, 1), struct.pack("<H", 0x369C), dxgi=115), (0.4, 0.6, 0.8, 0.2)),
    "small floats": (dds((1, 1), struct.pack("<I", 16 << 6 | 17 << 17 | 14 << 27), dxgi=26), (2, 4, 0.5, 1)),
    "shared exponent": (dds((1, 1), struct.pack("<I", 3 | 5 << 9 | 7 << 18 | 25 << 27), dxgi=67), (6, 10, 14, 1)),
    "10 bits": (ktx2(64, (1, 1), [struct.pack("<I", 1 | 1023 << 20 | 1 << 30)]), (1 / 1023, 0, 1, 1 / 3)),
    "KTX2 565": (ktx2(4, (1, 1), [struct.pack("<H", 31 << 11 | 21 << 5)]), (1, 1 / 3, 0, 1)),
    "sRGB red": (ktx2(15, (1, 1), [b"\xff"]), (1, 0, 0, 1)),
    "swizzled": (ktx2(16, (1, 1), [bytes([51, 102])], KTXswizzle="rr0g"), (0.2, 0.2, 0, 0.4)),
    "big-endian KTX": (ktx1((0x1406, 4, 0x8227, 0x8230), (1, 1), [struct.pack(">2f", 7, -1)], ">"), (7, -1, 0, 1)),
}


@pytest.mark.parametrize("case", ONE_TEXEL)
def test_each_layout_of_a_texel_gives_its_colour(device, saved, case):
    data, colour = ONE_TEXEL[case]
    np.testing.assert_allclose(seen(device, rg.Texture(saved(data)))[0].ravel(), colour, rtol=1e-4)
    picture = load_picture(saved(data)).ravel()
    np.testing.assert_allclose(
        picture / (np.iinfo(picture.dtype).max if picture.dtype.kind == "u" else 1), colour, rtol=1e-4
    )


@pytest.mark.parametrize("kind", ["array", "3d"])
@pytest.mark.parametrize("container", ["dds", "ktx2", "zlib", "zstd"])
def test_a_files_own_mips_layers_and_slices_are_kept(device, saved, container, kind):
    levels = [noise(2 if kind == "array" or not mip else 1, 5 >> mip, 6 >> mip, 4) ^ mip for mip in range(2)]
    shape = {"layers": 2} if kind == "array" else {"depth": 2}
    if container == "dds":
        ordered = levels if kind == "3d" else [level[layer] for layer in range(2) for level in levels]
        data = dds((6, 5), b"".join(each.tobytes() for each in ordered), dxgi=DXGI_RGBA8, mips=2, **shape)
    else:
        pack = (
            pytest.importorskip("imagecodecs").zstd_encode
            if container == "zstd"
            else zlib.compress
            if container == "zlib"
            else bytes
        )
        data = ktx2(
            RGBA8,
            (6, 5),
            [pack(each.tobytes()) for each in levels],
            scheme={"zstd": 2, "zlib": 3}.get(container, 0),
            **shape,
        )
    for found, level in zip(seen(device, rg.Texture(saved(data), kind=kind)), levels, strict=True):
        np.testing.assert_allclose(found, level / 255, atol=1e-6)
    assert len(seen(device, rg.Texture(saved(data), kind=kind, mips=False))) == 1
    for other in {"2d", "array", "3d", "cube"} - {kind}:
        with pytest.raises(rg.GraphError, match=f'picture.bin.*kind="{kind}"'):
            rg.Texture(saved(data), kind=other)


@pytest.mark.parametrize("cubes", [1, 2])
def test_a_cubes_faces_point_the_right_way(device, saved, cubes):
    faces, kind = np.arange(6 * cubes, dtype="u1").repeat(4).tobytes(), "cube" if cubes == 1 else "cube_array"
    declared, at = ("TextureCube", "float3(0, -1, 0)") if cubes == 1 else ("TextureCubeArray", "float4(0, -1, 0, 1)")
    shader = rg.Shader(
        source=f"{declared} t; SamplerState s; float4 ps_main() : SV_Target {{ return t.Sample(s, {at}); }}"
    )
    for data in (
        dds((1, 1), faces, dxgi=DXGI_RGBA8, cube=True, layers=cubes),
        ktx2(RGBA8, (1, 1), [faces], faces=6, layers=cubes),
    ):
        graph = rg.Graph()
        graph.fullscreen_pass("down", shader, color="screen", bind={"t": rg.Texture(saved(data), kind=kind)})
        assert rg.render(graph, (1, 1), device=device)[0, 0, 0] == 6 * cubes - 3


@pytest.mark.parametrize(("stated", "srgb", "decodes"), [(1, None, 1), (0, None, 0), (1, False, 0), (0, True, 1)])
def test_the_colour_space_is_the_files_unless_it_is_given(device, saved, stated, srgb, decodes):
    grey_block = struct.pack("<HHI", 0x8410, 0x8410, 0)
    files = (
        dds((1, 1), [132] * 4, dxgi=DXGI_RGBA8 + stated),
        ktx2(RGBA8_SRGB if stated else RGBA8, (1, 1), [b"\x84" * 4]),
    )
    for data in (*files, dds((1, 1), grey_block, dxgi=71 + stated)):
        red = seen(device, rg.Texture(saved(data), srgb=srgb))[0][0, 0, 0, 0]
        assert red == pytest.approx(linear(132 / 255) if decodes else 132 / 255, abs=0.005)


@pytest.mark.parametrize(
    "name", ["bc1_rgb", "bc1", "bc2", "bc3", "bc4", "bc4_snorm", "bc5", "bc5_snorm", "bc6h", "bc6h_signed", "bc7"]
)
def test_blocks_stay_compressed_and_decode_to_what_the_device_shows(device, saved, monkeypatch, name):
    if "bc" not in device.features:
        pytest.skip("needs a device with BC formats")
    if name.startswith("bc6h"):
        pytest.importorskip("imagecodecs")
    format, blocks = BLOCK_FORMATS[name], noise(2, 3, BLOCK_FORMATS[name].block_bytes)
    if name.startswith(("bc6h", "bc7")):
        blocks[..., 0] = blocks[..., 0] & 0xFC | 1  # not a reserved mode
    if name.startswith(("bc4", "bc5")):  # a device may be off by 3% of the distance between the two end points
        ends = blocks.reshape(2, 3, -1, 8)[..., :2]
        ends[...] = ends % 90 + (211 if format.signed else 80)
    path = saved(ktx2(NUMBERS[format.vulkan[0]], (10, 7), [blocks.tobytes()]))
    kept = rg.Texture(path, mips=False)
    (native,) = seen(device, kept)
    assert device._context.assets.texture(kept, "float", "").target.format == format
    with_mips = seen(device, rg.Texture(path))
    monkeypatch.setattr(textures, "has_format", lambda gpu, format: False)
    assert len(with_mips) == 4 and native.std() > 0.1
    for other in with_mips[0], seen(device, rg.Texture(path))[0], seen(device, rg.Texture(path, flip=True))[0][:, ::-1]:
        np.testing.assert_allclose(other, native, atol=6 / 255, rtol=1e-3)  # devices may interpolate coarsely


@pytest.mark.parametrize("name", ["bc4", "bc4_snorm"])
def test_one_channel_blocks_decode_by_their_formula_at_any_distance(name):
    format, blocks = BLOCK_FORMATS[name], noise(1, 40, 8)
    low, high = (-127, 127) if format.signed else (0, 255)
    decoded = decode_blocks(blocks, format)[..., 0]
    for at, block in enumerate(blocks[0]):
        first, second = block[:2].view("i1" if format.signed else "u1").tolist()
        between = np.linspace(max(first, low), max(second, low), 8 if first > second else 6)
        palette = [between[0], between[-1], *between[1:-1], low, high]
        codes = int.from_bytes(block[2:].tobytes(), "little")
        expected = [palette[codes >> 3 * texel & 7] for texel in range(16)]
        np.testing.assert_allclose(decoded[:, 4 * at : 4 * at + 4].ravel(), expected, atol=1)


@pytest.mark.parametrize(
    ("name", "block", "colour"),
    [
        ("ETC2_R8G8B8_UNORM", "4488cc0000000000", (0x46, 0x8A, 0xCE, 255)),  # each base colour, plus 2
        ("ETC2_R8G8B8A8_UNORM", "33000000000000004488cc0000000000", (0x46, 0x8A, 0xCE, 0x33)),
        ("EAC_R11G11_UNORM", "330d924924924924990d924924924924", (0x33, 0x99, 0, 255)),
        ("EAC_R11G11_SNORM", "c00d924924924924200d924924924924", (-128, 64, 0, 255)),
        ("ASTC_6x5_UNORM", "fcfdffffffffffff111122223333ffff", (0x11, 0x22, 0x33, 255)),  # one colour for the block
        ("ASTC_4x4_SFLOAT", "fcffffffffffffff004400380000003c", (4 * 255, 127.5, 0, 255)),
    ],
)
def test_mobile_formats_are_read_on_any_device(device, saved, name, block, colour):
    pytest.importorskip("astc_encoder" if "ASTC" in name else "texture2ddecoder")
    levels = seen(device, rg.Texture(saved(ktx2(NUMBERS[name + "_BLOCK"], (3, 2), [bytes.fromhex(block)] * 2))))
    for level in levels:
        np.testing.assert_allclose(level * 255, np.broadcast_to(colour, level.shape), atol=1.5)
    assert len(levels) == 2


def test_eac_keeps_its_eleven_bits(device, saved):
    """With a multiplier of 0, the steps are single units: here those of table 13, in the order of the columns."""
    block, steps = bytes.fromhex("400d" + "053977" * 2), np.tile([-1, -2, -3, -10, 0, 1, 2, 9], 2).reshape(4, 4).T
    for name, want in ("EAC_R11_UNORM", (516 + steps) / 2047), ("EAC_R11_SNORM", (512 + steps) / 1023):
        texture = rg.Texture(saved(ktx2(NUMBERS[name + "_BLOCK"], (4, 4), [block])), flip=True, mips=False)
        np.testing.assert_allclose(seen(device, texture)[0][0, ::-1, :, 0], want, atol=1e-4)


@pytest.mark.parametrize("name", ["eacrg", "eacrg_signed"])
def test_eac_agrees_with_another_decoder_in_the_high_bits(name):
    blocks, signed = noise(16, 8, 16).copy(), "signed" in name
    blocks[..., 1::8] |= 0x10  # it takes a multiplier of 0 as such
    bgra = getattr(pytest.importorskip("texture2ddecoder"), "decode_" + name)(blocks.tobytes(), 32, 64)
    theirs = np.frombuffer(bgra, np.uint8).reshape(64, 32, 4)[..., [2, 1]]
    ours = decode_blocks(blocks, BLOCK_FORMATS["eac_rg" + "_snorm" * signed])
    np.testing.assert_allclose(ours / 256 + 127 * signed, theirs, atol=2)


@pytest.mark.parametrize("name", ["astc_4x4", "astc_12x10_hdr", "etc2_rgba", "eac_rg_snorm", "bc6h", "bc7"])
def test_blocks_of_noise_crash_no_decoder(saved, name):
    for module in "astc_encoder", "imagecodecs", "texture2ddecoder":
        pytest.importorskip(module)
    format = BLOCK_FORMATS[name]
    data = ktx2(NUMBERS[format.vulkan[0]], (250, 250), [noise(format.nbytes((250, 250))).tobytes()])
    assert load_picture(saved(data)).shape == (250, 250, 4)


def test_rows_may_be_padded_or_run_upwards(saved):
    texels = noise(2, 3, 3)
    padded = np.pad(texels.reshape(2, 9), ((0, 0), (0, 3))).tobytes()
    for rows in padded, texels.tobytes():
        data = dds((3, 2), rows, masks=(24, 0xFF, 0xFF00, 0xFF0000, 0), flags=0x40, pitch=12)
        np.testing.assert_array_equal(load_picture(saved(data))[..., :3], texels)
    older = ktx1((0x1401, 1, 0x1907, 0x8051), (3, 2), [padded], KTXorientation="S=r,T=u")
    for data in older, ktx2(23, (3, 2), [texels.tobytes()], KTXorientation="ru"):
        np.testing.assert_array_equal(load_picture(saved(data))[..., :3], texels[::-1])
        np.testing.assert_array_equal(load_picture(saved(data), upright=False)[..., :3], texels)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (dds((4, 4), bytes(64), dxgi=103), "DXGI_FORMAT_NV12"),
        (dds((4, 4), bytes(64), code=b"UYVY"), "D3DFMT_UYVY"),
        (dds((4, 4), bytes(64), code=b"WHAT"), "'WHAT'"),
        (dds((4, 4), bytes(16), code=b"DXT5", mips=3), "truncated"),
        (dds((2**31, 2**31), b"", code=b"DXT5"), "limit of"),
        (dds((4, 4), b"", dxgi=71, layers=2**31), "limit of"),
        (dds((0, 4), b"", dxgi=71), "no pixels"),
        (ktx2(0, (4, 4), [bytes(16)], scheme=1, model=163), "Basis Universal (ETC1S)"),
        (ktx2(0, (4, 4), [bytes(16)], model=166), "Basis Universal (UASTC)"),
        (ktx2(1000054002, (4, 4), [bytes(16)]), "PVRTC2_2BPP_UNORM"),
        (dds((12, 8), bytes(48), code=b"PTC4"), "power of two"),
        (ktx2(RGBA8, (1, 1), [zlib.compress(bytes(10**6))], scheme=3), "damaged"),
        (ktx2(RGBA8, (16384, 16384), [b""]), "limit of"),
        (ktx2(RGBA8, (1, 1), [bytes(16)], depth=2, layers=2), "array of volumes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(saved, data, cause):
    with pytest.raises(rg.GraphError, match=rf"picture\.bin.*test_containers\.py.*{re.escape(cause)}"):
        rg.Texture(saved(data))


@pytest.mark.parametrize("case", ["BGRA", "palette", "swizzled", "small floats", "big-endian KTX"])
def test_a_file_cut_anywhere_is_called_truncated(saved, case):
    data = ONE_TEXEL[case][0]
    for length in (*range(8, len(data), 7), len(data) - 1):
        with pytest.raises(rg.GraphError, match="truncated"):
            read_texture(saved(data[:length]))


def test_only_some_files_need_the_extra_and_they_say_so(saved, monkeypatch):
    for module in "astc_encoder", "imagecodecs", "OpenEXR", "texture2ddecoder", "tifffile":
        monkeypatch.setitem(sys.modules, module, None)
    assert load_picture(saved(dds((4, 4), b"\xff" * 16, dxgi=77))).shape == (4, 4, 4)
    rg.Texture(saved(dds((4, 4), bytes(16), dxgi=95)))
    for data in ktx2(RGBA8, (1, 1), [bytes(9)], scheme=2), ktx2(157, (4, 4), [bytes(16)]), b"v/1\x01" + bytes(9):
        with pytest.raises(rg.Error, match=r"picture\.bin.*extra \[textures\]"):
            load_picture(saved(data))
