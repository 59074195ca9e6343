"""Each effect against scipy, numpy or geometry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyglm import glm
from scipy import ndimage

import rendergraph as rg
from rendergraph import effects

FILTERING = 2 / 256  # a GPU places a filtered sample to 8 bits, on each of two axes
PRESETS = {
    "sharpen": [[-1, -1, -1], [-1, 9, -1], [-1, -1, -1]],
    "blur": np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16,
    "edges": [[1, 1, 1], [1, -8, 1], [1, 1, 1]],
    "emboss": [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]],
}
CURVES = {
    "clamp": lambda x: x,
    "reinhard": lambda x: x / (1 + x),
    "exponential": lambda x: -np.expm1(-x),
    "aces": lambda x: np.polyval([2.51, 0.03, 0], x) / np.polyval([2.43, 0.59, 0.14], x),
}


def grey(values):
    return np.dstack([values, values, values, np.ones_like(values)]).astype(np.float32)


def assert_colors(result, expected, source, atol=1e-4):
    assert_allclose(result[..., :3], np.broadcast_to(expected, result[..., :3].shape), atol=atol)
    assert_allclose(result[..., 3], source[..., 3], atol=atol)


def test_invert_and_greyscale(apply, picture):
    assert_colors(apply(effects.invert, picture), 1 - picture[..., :3], picture)
    assert_colors(apply(effects.greyscale, picture), picture[..., :3] @ [[0.2126], [0.7152], [0.0722]], picture)


@pytest.mark.parametrize("weights", [*PRESETS, np.arange(15).reshape(3, 5) / 50 - 0.1], ids=[*PRESETS, "own"])
def test_kernel(apply, picture, weights):
    matrix = np.array(PRESETS[weights] if isinstance(weights, str) else weights)
    expected = ndimage.correlate(picture[..., :3], matrix[..., None], mode="nearest")
    assert_colors(apply(effects.kernel, picture, weights), expected, picture)


def test_sobel(apply, picture):
    planes = np.moveaxis(picture[..., :3], 2, 0)
    expected = np.dstack([ndimage.generic_gradient_magnitude(p, ndimage.sobel, mode="nearest") for p in planes])
    assert_colors(apply(effects.kernel, picture, "sobel"), expected, picture)


@pytest.mark.parametrize("sigma", [0, 0.2, 0.7, 3, 64])
def test_gaussian_blur(apply, picture, sigma):
    expected = ndimage.gaussian_filter(picture, (sigma, sigma, 0), mode="nearest")
    assert_allclose(apply(effects.gaussian_blur, picture, sigma=sigma), expected, atol=FILTERING / 4)


@pytest.mark.parametrize("curve", CURVES)
def test_tonemap(apply, picture, curve):
    picture[..., :3] = 8 * picture[..., :3] ** 5
    light = np.minimum(CURVES[curve](0.5 * picture[..., :3]), 1)
    expected = 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    assert_colors(apply(effects.tonemap, picture, curve=curve, exposure=0.5), expected, picture * 255, atol=0.6)


def test_tonemap_encodes_once_in_an_srgb_target(apply, picture):
    target = {"out": ("rgba8_srgb", np.zeros(picture.shape, np.uint8))}
    assert_allclose(
        apply(effects.tonemap, picture, images=target, target="out"), apply(effects.tonemap, picture), atol=1
    )


def test_color_grade_interpolates_its_table(apply, picture):
    lut = np.random.default_rng(2).random((3, 4, 5, 3))
    at = [picture[..., 2] * 2, picture[..., 1] * 3, picture[..., 0] * 4]
    graded = np.dstack([ndimage.map_coordinates(lut[..., channel], at, order=1) for channel in range(3)])
    expected = 0.25 * picture[..., :3] + 0.75 * graded
    assert_colors(apply(effects.color_grade, picture, lut, amount=0.75), expected, picture, atol=FILTERING)


@pytest.mark.parametrize("format", ["rgba8", "rgba8_srgb"])
def test_color_grade_reads_a_cube_file_and_grades_stored_values(apply, picture, tmp_path, format):
    rows = [f"{g} {1 - b}\t{r}" for b in (0, 1) for g in (0, 1) for r in (0, 1)]
    lines = ["# saved on Windows", 'TITLE "Été 2"', "LUT_3D_SIZE 2", "DOMAIN_MAX 1.0 1.0 1.0", "", *rows]
    (tmp_path / "look.cube").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    stored = np.uint8(picture * 255)
    expected = np.dstack([stored[..., 1], 255 - stored[..., 2], stored[..., 0]])
    assert_colors(apply(effects.color_grade, stored, tmp_path / "look.cube", format=format), expected, stored, atol=2)


def test_bloom_adds_the_light_above_the_threshold_around_its_source(apply):
    scene = grey(np.full((128, 128), 0.5))
    assert_allclose(apply(effects.bloom, scene, threshold=1), scene, atol=1e-5)
    scene[63:65, 63:65, :3] = 101
    distance = np.hypot(*(np.mgrid[:128, :128] - 63.5))
    reaches = []
    for spread in (0.3, 0.8):
        glow = (apply(effects.bloom, scene, threshold=1, strength=0.5, spread=spread, levels=4) - scene)[..., 0]
        assert glow.sum() == pytest.approx(0.5 * 4 * 100, rel=0.02)
        assert ndimage.center_of_mass(glow) == pytest.approx((63.5, 63.5), abs=0.1)
        assert (np.diff(glow[64, 64:90]) < 0).all()
        reaches.append(np.average(distance, weights=glow))
    assert reaches[1] > 2 * reaches[0]


@pytest.mark.parametrize("effect", [effects.bloom, effects.taa])
def test_one_broken_pixel_does_not_spread(apply, effect):
    scene = grey(np.full((32, 32), 0.5))
    scene[8, 8, :3], scene[20, 20, :3] = np.nan, np.inf
    broken = ~np.isfinite(apply(effect, scene)).all(axis=2)
    broken[7:10, 7:10] = broken[19:22, 19:22] = False  # a filtered sample may touch them with a weight of 0
    assert not broken.any()


def half_plane(slope, samples=1, shift=(0, 0)):
    """How much of each of 48x48 pixels lies under a line."""
    y, x = (np.mgrid[: 48 * samples, : 48 * samples] + 0.5) / samples
    return (y - shift[1] > 17.3 + slope * (x - shift[0])).reshape(48, samples, 48, samples).mean(axis=(1, 3))


@pytest.mark.parametrize("slope", [0.13, -0.3])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_fxaa_comes_close_to_the_true_coverage(apply, slope, turn):
    jagged, true = turn(half_plane(slope)), turn(half_plane(slope, 16))
    smooth = apply(effects.fxaa, grey(jagged))[..., 0]
    assert np.abs(smooth - true).sum() < 0.4 * np.abs(jagged - true).sum()


def test_fxaa_leaves_a_level_edge_sharp(apply):
    assert_allclose(apply(effects.fxaa, grey(half_plane(0))), grey(half_plane(0)), atol=1e-5)


def jitter_in_pixels(frame):
    lens, point = rg.perspective(1, 1, 0.1, 10), glm.vec4(0.3, 0.2, -4, 1)
    moved, still = effects.jitter(lens, frame, (48, 48)) * point, lens * point
    assert moved.zw == still.zw
    return np.array((moved - still).xy / still.w) * (24, -24)


def test_jitter_covers_the_pixel_evenly():
    shifts = np.array([jitter_in_pixels(frame) for frame in range(16)])
    assert np.abs(shifts).max() < 0.5
    assert_allclose(shifts.mean(axis=0), 0, atol=0.05)
    assert_allclose(shifts.std(axis=0), 12**-0.5, atol=0.02)


def accumulate(device, frames, velocity=None):
    graph = rg.Graph()
    graph.image("picture", "rgba32f", persistent=True)
    motion = (
        None if velocity is None else graph.image("motion", "rg32f", clear=np.divide(velocity, 48), persistent=True)
    )
    result = effects.taa(graph, "picture", motion, feedback=0.95)
    with rg.Renderer(graph, (48, 48), device=device) as renderer:
        for frame in frames:
            renderer.write("picture", grey(frame))
            last = renderer.render(read=[result])
        return last[result][..., 0].copy()


def errors_of_a_moving_edge(device, velocity, told=True):
    """The differences from the true coverage, with TAA and without. What has just come in from the left is left out."""
    places = np.outer(range(16), velocity)
    frames = [half_plane(0.13, shift=place + jitter_in_pixels(n)) for n, place in enumerate(places)]
    pictures = accumulate(device, frames, velocity if told else None), half_plane(0.13, shift=places[-1])
    return [(picture - half_plane(0.13, 16, places[-1]))[:, 10:] for picture in pictures]


@pytest.mark.parametrize(("velocity", "told"), [((0, 0), False), ((0, 1), True)])
def test_taa_converges_on_the_true_coverage(device, velocity, told):
    smooth, jagged = errors_of_a_moving_edge(device, velocity, told)
    assert np.abs(smooth).sum() < 0.25 * np.abs(jagged).sum()


def test_taa_follows_motion_by_parts_of_a_pixel(device):
    """The edge gets softer then, but it loses its steps: each column holds the right amount."""
    smooth, jagged = errors_of_a_moving_edge(device, (0.5, 0.75))
    assert np.abs(smooth.sum(axis=0)).mean() < 0.25 * np.abs(jagged.sum(axis=0)).mean()
    assert np.abs(smooth).sum() < np.abs(jagged).sum()
    untold, _ = errors_of_a_moving_edge(device, (0.5, 0.75), told=False)
    assert np.abs(untold).sum() > np.abs(jagged).sum()


def test_taa_starts_from_its_first_frame_and_leaves_no_ghost(device, picture):
    first = np.resize(picture, (48, 48))
    assert_allclose(accumulate(device, [first]), first, atol=1e-5)
    assert_allclose(accumulate(device, [first] * 4 + [np.full((48, 48), 0.25)]), 0.25, atol=1e-5)


LENSES = {
    "perspective": rg.perspective(0.8, 1, 0.5, 20),
    "parallel": rg.orthographic(-2, 2, -2, 2, 0.5, 20),
    "reversed": glm.perspectiveRH_ZO(0.8, 1, 20, 0.5),
}


def occlusion(apply, lens, distance, **options):
    clip = np.dstack([0 * distance, 0 * distance, -distance, 1 + 0 * distance]) @ np.array(LENSES[lens]).T
    depth = {"depth": ("r32f", np.float32(clip[..., 2] / clip[..., 3]))}
    white = grey(np.ones_like(distance))
    return apply(effects.ssao, white, "depth", images=depth, projection=LENSES[lens], **options)[..., 0]


@pytest.mark.parametrize("lens", LENSES)
def test_ssao_darkens_a_crease_and_nothing_else(apply, lens):
    across = np.tile(np.abs(np.linspace(-1, 1, 64)), (64, 1))

    def walls(slope):  # two planes that meet at a distance of 5
        return 5 - slope * 2 * across if lens == "parallel" else 5 / (1 + slope * np.tan(0.4) * across)

    crease = occlusion(apply, lens, walls(1))
    assert 0.5 < crease[8:-8, 31:33].mean() < 0.85
    assert crease[:, :16].min() > 0.99
    assert_allclose(occlusion(apply, lens, walls(1), strength=2), crease**2, atol=1e-3)
    assert occlusion(apply, lens, walls(1), radius=1.5)[:, 24].mean() < crease[:, 24].mean() - 0.03
    assert occlusion(apply, lens, walls(-0.7)).min() > 0.99, "a ridge shades nothing"
    assert occlusion(apply, lens, np.where(across < 0.3, 2.0, 8.0)).min() > 0.99, "nor does what is far in front"


@pytest.mark.parametrize(("format", "width"), [("r8", 1), ("r8", 4.5), ("r32ui", 9), ("r8", 0), ("r8", 64)])
def test_outline_follows_the_distance_transform(apply, picture, format, width):
    inside = np.zeros(picture.shape[:2], bool)
    inside[5:15, :3] = inside[12:15, :9] = inside[4, 28] = True
    mask = {"mask": (format, np.uint8(inside * 255) if format == "r8" else np.uint32(inside))}
    cover = 0.5 * (np.clip(width + 1 - ndimage.distance_transform_edt(~inside), 0, 1) * ~inside)[..., None]
    result = apply(effects.outline, picture, "mask", images=mask, width=width, color=(0, 1, 0.5, 0.5))
    assert_allclose(result, picture * (1 - cover) + cover * (0, 1, 0.5, 1), atol=1e-4)


def test_an_outlines_colour_of_uint8_is_normalised(apply, picture):
    mask = {"mask": ("r8", 255 * np.eye(*picture.shape[:2], dtype=np.uint8))}
    result = apply(effects.outline, picture, "mask", images=mask, color=np.uint8([255, 51, 0]))
    assert_allclose(result[0, 1], (1, 0.2, 0, 1), atol=1e-4)


def test_outline_of_a_stencil(device):
    graph = rg.Graph()
    graph.image("scene")
    graph.image("depth", "depth_stencil")
    white = rg.Shader(source="float4 ps_main() : SV_Target { return 1; }", language="hlsl")
    marking = rg.Pipeline(white, stencil=rg.Stencil(on_pass="replace"))
    graph.fullscreen_pass("box", marking, color="scene", depth="depth", scissor=(4, 5, 6, 3), stencil_ref=1)
    effects.outline(graph, "scene", "depth", width=2, color=(1, 0, 0), target="screen")
    pixels = rg.render(graph, (16, 12), device=device)
    assert_array_equal(np.flatnonzero((pixels[6] == (255, 0, 0, 255)).all(axis=1)), [2, 3, 10, 11])
