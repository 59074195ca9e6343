"""What hdr, bloom, ssao, pbr and showcase teach."""

import numpy as np
from pyglm import glm
from scipy import ndimage

import rendergraph as rg
from rendergraph.tools import samples

SIZE = (192, 108)


def pixel_of(name, point):
    camera = samples.load(name).camera
    clip = camera.projection(SIZE) * camera.view * glm.vec4(*point, 1)
    return int((1 - clip.y / clip.w) / 2 * SIZE[1]), int((1 + clip.x / clip.w) / 2 * SIZE[0])


def test_hdr_keeps_the_detail_that_clipping_loses(shoot):
    clipped = shoot("hdr", SIZE, mode=1, read=["screen", "light"])
    too_bright = clipped["light"][..., 0] > 1
    assert too_bright.sum() > 200
    assert (clipped["screen"][too_bright, 0] == 255).all()
    light, mapped = clipped["light"][too_bright, 0].astype(float), shoot("hdr", SIZE, mode=2)[too_bright, 0]
    np.testing.assert_allclose(mapped, 255 * (1.055 * (light / (1 + light)) ** (1 / 2.4) - 0.055), atol=1.5)


def test_hdr_adapts_to_the_bright_end(shoot):
    near_the_lamp = rg.Camera((0, 0, -10))
    fixed, adapted = (shoot("hdr", SIZE, camera=near_the_lamp, adapt=on)[..., :3].mean() for on in (False, True))
    assert fixed > 180
    assert 90 < adapted < 130


def test_bloom_spreads_the_bright_light_and_keeps_its_total(shoot):
    images = shoot("bloom", SIZE, read=["bright", "blur 5"])
    bright, glow = (image[..., :3].astype(float) for image in images.values())
    small = bright.reshape(27, 4, 48, 4, 3).mean(axis=(1, 3))
    expected = ndimage.gaussian_filter(small, (6**0.5, 6**0.5, 0), mode="nearest")  # three blurs of variance 2
    np.testing.assert_allclose(glow, expected, atol=0.03 * expected.max())


def test_ssao_darkens_the_corner_and_not_the_open_floor(shoot):
    occlusion = shoot("ssao", SIZE, read=["occlusion"])["occlusion"]
    assert occlusion[pixel_of("ssao", (-3, 0.02, 0.7))] < 220
    assert occlusion[pixel_of("ssao", (0.3, 0, 1.4))] == 255


def test_pbr_bakes_once_and_again_for_a_furnace_in_which_silver_vanishes(device):
    sample = samples.load("pbr")
    graph, update = sample.start()
    with rg.Renderer(graph, SIZE, device=device) as renderer:

        def render(*switches):
            update(next(sample.moments(SIZE, switches=switches)))
            light = renderer.render(read=["light"])["light"][..., :3].astype(float)
            return light, sum(" face " in name for name in renderer.plan.passes)

        assert [render()[1], render()[1]] == [42, 0]
        light, baked = render("furnace")
    assert baked == 42
    assert light.max() < 1.01
    assert light[SIZE[1] // 2].min() > 0.85
    assert light[pixel_of("pbr", (0.5, -1, 0))][1] < 0.1


def test_showcase_switches_cull_their_passes_and_images_share_memory():
    sample = samples.load("showcase")
    graph, update = sample.start()

    def plan(off=None, mode=1):
        update(next(sample.moments((1920, 1080), mode=mode, switches=set(sample.on) - {off})))
        return rg.plan(graph, (1920, 1080))

    whole = plan()
    assert whole.transient_bytes < 0.7 * whole.unaliased_bytes
    for switch in ("shadows", "ssao", "bloom", "taa", "tonemap"):
        own = {name for name in whole.passes if name.partition("/")[0] == switch}
        assert own
        assert set(whole.passes) - set(plan(switch).passes) == own
    assert list(plan(mode=2).passes) == ["main G-buffer", "show main albedo"]


def test_showcase_mirrors_the_core_where_geometry_says(shoot):
    above = rg.Camera((0, 5, 14), far=1000).look_at((0, 0, 0))
    light = shoot("showcase", SIZE, camera=above, read=["main light"], taa=False)["main light"][..., 0]
    clip = above.projection(SIZE) * above.view * glm.vec4(0, -2.75, 0, 1)
    row, column = int((1 - clip.y / clip.w) / 2 * SIZE[1]), SIZE[0] // 2
    assert light[row - 4 : row + 5, column - 4 : column + 5].max() > 2
    assert light[row - 4 : row + 5, column + 12 : column + 18].mean() < 0.3
