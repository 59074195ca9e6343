"""Textures from arrays: their mips, and updates of a part."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from textures.files import box_filtered, dds, fetching, levels_in, linear, seen

import rendergraph as rg


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, "f4")


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("2d", (15, 7)), ("2d", (1, 27)), ("2d", (12, 20)), ("array", (3, 6, 5)), ("3d", (7, 3, 5)), ("3d", (16, 2, 4))],
)
@pytest.mark.parametrize("dtype", ["f4", "u1", "u2", "srgb"])
def test_each_mip_is_the_box_filter_of_the_one_above(device, kind, shape, dtype):
    scale, step = {"f4": (1, 1e-3), "u1": (255, 1.1 / 255), "u2": (65535, 1e-3), "srgb": (255, 0.012)}[dtype]
    pixels = (noise(*shape, 4) * scale).astype(dtype.replace("srgb", "u1"))
    levels = seen(device, rg.Texture(pixels, kind=kind, srgb=dtype == "srgb"))
    assert len(levels) == max(shape[kind == "array" :]).bit_length()
    first = pixels[..., 0] / scale
    np.testing.assert_allclose(levels[0][..., 0].reshape(shape), linear(first) if dtype == "srgb" else first, atol=step)
    for above, below in pairwise(levels):
        np.testing.assert_allclose(below, box_filtered(above, below.shape[:3]), atol=step)


def test_a_cubes_last_mip_is_the_mean_of_each_face(device):
    faces, graph = noise(6, 7, 7), rg.Graph()
    graph.image("screen", "r32f")
    shader = (
        "TextureCube t; SamplerState s; float ps_main() : SV_Target { return t.SampleLevel(s, float3(0, 1, 0), 9).r; }"
    )
    bind = {"t": (rg.Texture(faces, kind="cube"), rg.Sampler("nearest"))}
    graph.fullscreen_pass("up", rg.Shader(source=shader), color="screen", bind=bind)
    assert rg.render(graph, (1, 1), device=device).item() == pytest.approx(faces[2].mean(), abs=1e-5)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
def test_signed_integers_keep_their_type(device, dtype):
    texture = rg.Texture(np.array([[-128, 127]], dtype))
    assert [level[0, 0, :, 0].tolist() for level in seen(device, texture, "i")] == [[-128, 127]]
    with pytest.raises(rg.BindingError, match=f"holds {dtype}"):
        seen(device, texture)


@pytest.mark.parametrize(("kind", "front"), [("2d", ()), ("array", (2,)), ("3d", (3,))])
@pytest.mark.parametrize("flip", [False, True])
def test_updating_rectangles_equals_a_new_texture(device, vulkan_calls, kind, front, flip):
    pixels = (noise(*front, 5, 6, 3) * 255).astype("u1")
    texture = rg.Texture(pixels, kind=kind, flip=flip)
    with rg.Renderer(fetching(texture), (1, 1), device=device) as renderer:
        before = levels_in(renderer)
        for edits in [(1, 0, 3, 2)], [(0, 1, 6, 4), (2, 2, 1, 3)], [(5, 4, 1, 1), *[(0, 0, 2, 1)] * 300]:
            for seed, (x, y, width, height) in enumerate(edits):
                pixels[..., y : y + height, x : x + width, :] = part = (
                    noise(*front, height, width, 3, seed=seed + 1) * 255
                ).astype("u1")
                texture.update(part, rect=(x, y, width, height))
            vulkan_calls.clear()
            found = levels_in(renderer)
            assert not vulkan_calls["vkCreateImage"]
            expected = seen(device, rg.Texture(pixels[..., ::-1, :, :] if flip else pixels, kind=kind))
            assert all(map(np.array_equal, found, expected)) and not np.array_equal(found[0], before[0])
    assert np.array_equal(seen(device, pickle.loads(pickle.dumps(texture)))[0], found[0])


def test_a_rectangle_of_a_compressed_file_can_be_updated(device, saved):
    texture = rg.Texture(saved(dds((2, 2), (b"\xff" * 4 + bytes(4)) * 2, code=b"DXT1", mips=2)))
    texture.update(np.zeros((1, 2, 3)), rect=(0, 0, 2, 1))
    first, last = seen(device, texture)
    assert first[0, :, 0, 0].tolist() == [0, 1] and last[0, 0, 0, 0] == pytest.approx(0.5, abs=0.003)


@pytest.mark.parametrize(
    ("part", "rect", "message"),
    [
        (np.ones((2, 2)), (3, 0, 2, 2), "reaches past"),
        (np.ones((2, 2)), (0, 0, 2.0, 2), "whole texels"),
        (np.ones((2, 2)), (0, 0, 2, 1), r"needs the shape \(1, 2, 1\)"),
        (np.full((2, 2), 2.0), (0, 0, 2, 2), 'does not fit its format, "r8"'),
    ],
)
def test_a_wrong_rectangle_changes_nothing(device, part, rect, message):
    texture = rg.Texture(np.zeros((4, 4), "u1"))
    with pytest.raises(rg.GraphError, match=message):
        texture.update(part, rect=rect)
    assert not seen(device, texture)[0][..., 0].any()


def test_rounding_to_8_bits_does_not_add_up_along_a_chain(device):
    pixels = (noise(128, 128) * 255).astype("u1")
    assert seen(device, rg.Texture(pixels))[-1][0, 0, 0, 0] * 255 == pytest.approx(pixels.mean(), abs=1.5)


@pytest.mark.parametrize("patch", [np.uint8(128), np.uint16(128 * 257), np.float32(128 / 255)])
@pytest.mark.parametrize("kind", ["u1", "u2", "f4", "srgb of 8 bits", "srgb of 16 bits"])
def test_a_patch_of_any_type_is_the_same_colour_in_any_texture(device, tmp_path, kind, patch):
    if "srgb" in kind:
        Image.fromarray(np.zeros((2, 2), "u1" if "8" in kind else "u2")).save(tmp_path / "black.png")
        texture = rg.Texture(tmp_path / "black.png", srgb=True, mips=False)
    else:
        texture = rg.Texture(np.zeros((2, 2, 3), kind), mips=False)
    texture.update(np.full((1, 1, 3), patch), rect=(1, 0, 1, 1))
    grey = linear(np.array(128 / 255)) if "srgb" in kind else 128 / 255
    np.testing.assert_allclose(seen(device, texture)[0][0, 0], [(0, 0, 0, 1), (grey, grey, grey, 1)], atol=2e-3)


def test_a_grey_image_of_pillows_patches_one_channel(device):
    atlas = rg.Texture(np.zeros((1, 2), np.uint8), mips=False)
    atlas.update(Image.new("L", (1, 1), 255), rect=(1, 0, 1, 1))
    assert seen(device, atlas)[0][0, 0, :, 0].tolist() == [0, 1]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_an_image_of_pillows_is_as_upright_as_its_file(device, tmp_path, suffix):
    (exif := Image.Exif())[274], path = 6, tmp_path / f"phone.{suffix}"
    Image.fromarray((noise(2, 4, 3) * 255).astype("u1")).save(path, exif=exif)
    with Image.open(path) as image:
        textures = rg.Texture(image), rg.Texture(image.convert("RGBA")), rg.Texture(path)
    assert textures[0].size == (2, 4) and len({seen(device, each)[0].tobytes() for each in textures}) == 1
