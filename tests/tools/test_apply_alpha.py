"""`rendergraph apply` on pictures with straight alpha."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from rendergraph.tools import cli

NOISE = np.random.default_rng(0).integers(0, 256, (20, 24, 4), np.uint8)
NOISE[:, :12, 3] %= 4  # where premultiplied bytes would have no colour left
SHAPE = np.fromfunction(lambda y, x: (3 * y > x + 12) & (x > 4), (20, 24))
STEP = "Texture2D t; float4 ps_main(float4 at : SV_Position) : SV_Target {{ float4 c = t[uint2(at.xy)]; return {}; }}"
MIXING = ["gaussian_blur", "fxaa", "bloom threshold=0.3", "kernel weights=sharpen", "kernel weights=sobel"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)


def applied(pixels, line, out="out.png"):
    Image.fromarray(np.uint8(pixels)).save("in.png")
    assert cli.main(["apply", "in.png", out, *line.split()]) == 0
    with Image.open(out) as image:
        return np.array(image.convert("RGBA"), int)


def correlated(image, weights):
    padded = np.pad(image, [(len(weights) // 2,) * 2] * 2 + [(0, 0)], "edge")
    return (sliding_window_view(padded, weights.shape, (0, 1)) * weights).sum(axis=(3, 4))


@pytest.mark.parametrize("step", ["gaussian_blur sigma=2", "fxaa", "kernel weights=blur"])
def test_a_white_logo_gets_no_halo(step):
    result = applied(255 * np.dstack([SHAPE] * 4), step)
    assert (result[result[..., 3] > 0, :3] == 255).all()
    assert step.startswith("kernel") or len(np.unique(result[..., 3])) > 2


@pytest.mark.parametrize(
    ("step", "row"),
    [("gaussian_blur sigma=1", np.exp(-0.5 * np.arange(-4, 5) ** 2)), ("kernel weights=blur", np.array([1, 2, 1]))],
)
def test_a_blur_weighs_colours_by_alpha(step, row):
    weights, alpha = np.outer(row, row) / row.sum() ** 2, NOISE[..., 3:].astype(float)
    shown = correlated(alpha, weights)
    expected = np.dstack([correlated(NOISE[..., :3] * alpha, weights) / shown, alpha if "kernel" in step else shown])
    np.testing.assert_allclose(applied(NOISE, step), expected, atol=1)


@pytest.mark.parametrize("step", MIXING)
def test_hidden_colours_never_show(step):
    one, other = (applied(np.where(SHAPE[..., None], NOISE // 2 + 1, (n, n, n, 0)), step) for n in (0, 255))
    np.testing.assert_array_equal(one[one[..., 3] > 0], other[other[..., 3] > 0])


@pytest.mark.parametrize("step", ["gaussian_blur sigma=0", "bloom strength=0"])
def test_faint_pixels_keep_their_colours(step):
    result, shown = applied(NOISE, step), NOISE[..., 3] > 0
    np.testing.assert_array_equal(result[shown], NOISE[shown])


@pytest.mark.parametrize("step", MIXING)
def test_opaque_pixels_and_an_output_without_alpha_get_the_plain_effect(step):
    Path("opaque.hlsl").write_text(STEP.format("float4(c.rgb, 1)"))
    line = f"opaque.hlsl {step}"
    np.testing.assert_allclose(applied(NOISE, line), applied(NOISE, line, "out.bmp"), atol=1)
    np.testing.assert_array_equal(applied(NOISE, step, "out.bmp"), applied(NOISE[..., :3], step))


def test_shaders_give_and_get_straight_alpha():
    Path("cut.hlsl").write_text(STEP.format("c.rrrr"))
    Path("show.hlsl").write_text(STEP.format("float4(c.r, c.a, 0, 1)"))
    red, alpha, *_ = applied(255 * SHAPE, "cut.hlsl gaussian_blur show.hlsl").transpose(2, 0, 1)
    assert (red[alpha > 0] == 255).all() and len(np.unique(alpha)) > 2
