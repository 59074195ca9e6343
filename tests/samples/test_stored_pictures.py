"""Every mode and switch of every sample, against a small stored picture.

To store new ones, and then look at them:  STORE_PICTURES=1 pytest tests/samples/test_stored_pictures.py -k NAME
"""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import rendergraph as rg
from rendergraph.tools import samples

FOLDER = Path(__file__).parent / "pictures"
WIDTH, TIME = 192, 1.0


def find_cases():
    for name in samples.names():
        sample = samples.load(name)
        size = WIDTH, round(WIDTH * sample.size[1] / sample.size[0])
        for mode in range(1, max(len(sample.modes), 1) + 1):
            yield f"{name}-{mode}", (name, size, {"mode": mode})
        for switch in sample.switches:
            on = switch not in sample.on
            yield f"{name}-{'' if on else 'no-'}{switch}", (name, size, {switch: on})


CASES = dict(find_cases())


def stored(case):
    with Image.open(FOLDER / f"{case}.png") as image:
        return np.array(image)


def differences(picture, expected):
    """What sets two pictures apart, beyond the ways in which drivers differ.

    A driver may move an edge by a pixel, and filter a texture more or less sharply. Either way a pixel stays within the
    range of the other picture's pixels around it, and the mean of a larger patch stays the same.
    """
    a, b = picture.astype(float), expected.astype(float)

    def beyond_neighbours(first, second):
        low, high = ndimage.minimum_filter(second, (3, 3, 1)), ndimage.maximum_filter(second, (3, 3, 1))
        return np.maximum(low - first, first - high).max(axis=2)

    measures = {
        "share of stray pixels": ((np.maximum(beyond_neighbours(a, b), beyond_neighbours(b, a)) > 24).mean(), 0.004),
        "mean difference of patches": (np.abs(ndimage.uniform_filter(a - b, (9, 9, 1))).mean(), 1.5),
    }
    return [f"{name}: {value:.4f} > {limit}" for name, (value, limit) in measures.items() if value > limit]


@pytest.fixture
def trilinear(monkeypatch):
    """Vulkan leaves anisotropic filtering to each driver, and effects such as edge detection magnify the difference."""
    monkeypatch.setattr(
        rg.Sampler, "anisotropy", property(lambda self: 1, lambda self, value: vars(self).update(anisotropy=value))
    )


@pytest.fixture
def exact_mips(monkeypatch):
    """Drivers round an 8-bit mip up or down as they like, and that adds up along the chain. Floats do not drift."""
    texels = rg.Texture._layered

    def as_floats(self, array):
        found = texels(self, array)
        return (found / 255).astype("f4") if found.dtype == np.uint8 and self._mips and not self._srgb else found

    monkeypatch.setattr(rg.Texture, "_layered", as_floats)


@pytest.mark.parametrize("case", CASES)
def test_a_sample_gives_its_stored_picture(case, shoot, trilinear, exact_mips, tmp_path):
    name, size, settings = CASES[case]
    picture = shoot(name, size, time=TIME, **settings)[..., :3]
    if os.environ.get("STORE_PICTURES"):
        Image.fromarray(picture).save(FOLDER / f"{case}.png", optimize=True)
        pytest.skip("stored")
    Image.fromarray(picture).save(tmp_path / f"{case}.png")
    found = differences(picture, stored(case))
    assert not found, f"see {tmp_path / case}.png"


def test_no_stored_picture_is_left_over():
    assert {path.stem for path in FOLDER.glob("*.png")} <= CASES.keys()


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: picture[..., ::-1],
        lambda picture: picture * 0.94,
        lambda picture: np.roll(picture, 3, axis=1),
        lambda picture: stored("framebuffers-1"),
    ],
    ids=["red and blue swapped", "darker", "moved", "no outline"],
)
def test_the_comparison_notices(change):
    picture = stored("stencil_testing-1")
    assert differences(change(picture), picture)
