"""draw_scene(method="paths") against closed forms. The tests share one pipeline, which is slow to build."""

from dataclasses import replace

import numpy as np
import pytest
from rays.caster import needs
from scene.drawing import FACING, QUAD, SIZE, K, at, drawing, flat, pixel, rays, solid

import rendergraph as rg

MIDDLE = pixel(0, 0, -4)
CUBE = rg.shapes.cube(2)
EVERY_FEATURE = rg.Material(color_map=solid(1, 1, 1, 1), transmission=1)


def matt(*color, **options):
    return rg.Material(color, specular=0, **options)


def empty_scene():
    scene = rg.Scene()
    scene.add(QUAD, EVERY_FEATURE).visible = False
    return scene


@pytest.fixture(scope="module")
def shared():
    with rg.Device() as device:
        needs(device, "ray_pipelines")
        with drawing(device, empty_scene(), method="paths", samples=4, outputs="object", environment=1) as shots:
            yield shots


@pytest.fixture
def shots(shared, device):
    """Asking for `device` marks a test as one that needs a GPU."""
    view = shared.view
    for node in view.scene.nodes[1:]:
        node.primitives, node.light = [], None
    view.camera, view.bounces, view.background = rg.Camera.from_intrinsics(K, SIZE, FACING), 32, None
    view.environment_intensity = 0
    return shared


def mean_of(shots, frames):
    return [shots() for _ in range(frames)][-1][..., :3]


def add_light(scene, kind, intensity, transform):
    node = scene.add(transform=transform)
    node.light = rg.Light(kind, intensity=intensity)
    return node


def test_white_things_vanish_in_a_furnace_and_grey_ones_show_their_albedo(shots):
    scene, shots.view.environment_intensity = shots.view.scene, 1
    grey = scene.add(rg.shapes.sphere(segments=12), matt(0.5, 0.25, 1), at(z=-4))
    assert np.allclose(shots()[MIDDLE], (0.5, 0.25, 1, 1), atol=2e-3)
    grey.material = matt(1, 1, 1)
    scene.add(QUAD, matt(1, 1, 1), at(z=-5, scale=9))
    scene.add(CUBE, rg.Material(transmission=1, thickness=1, roughness=0, specular=0), at(1.3, 0, -3, 0.4, 0.6))
    assert np.allclose(mean_of(shots, 1), 1, atol=4e-3)


@pytest.mark.parametrize("roughness", [0, 0.5, 1])
def test_white_metal_loses_no_light(shots, roughness):
    shots.view.environment_intensity = 1
    shots.view.scene.add(QUAD, rg.Material(metallic=1, roughness=roughness), at(z=-4, scale=9))
    assert mean_of(shots, 2).mean() == pytest.approx(1, rel=0.03)


def test_a_glowing_room_sums_its_bounces(shots):
    shots.view.scene.add(CUBE, matt(0.5, 0.5, 0.5, emissive=(1, 1, 1), double_sided=True), at(scale=3))
    for shots.view.bounces, expected in (0, 1), (2, 1.75):
        assert np.allclose(mean_of(shots, 1), expected, atol=4e-3)
    shots.view.bounces = 32
    assert mean_of(shots, 1).mean() == pytest.approx(2, rel=0.005)


def test_lights_follow_the_inverse_square_and_add_up(shots):
    scene = shots.view.scene
    scene.add(QUAD, matt(0.8, 0.8, 0.8), at(z=-4, scale=9))
    add_light(scene, "point", 10, at(1, 0.5, -1))
    expected = 0.8 / np.pi * 10 * 3 / np.linalg.norm(4 * rays() - (1, 0.5, -1), axis=-1) ** 3
    assert np.allclose(mean_of(shots, 1)[..., 0], expected, rtol=0.02)
    add_light(scene, "directional", 2, at(turn=np.pi / 3))
    assert np.allclose(mean_of(shots, 1)[..., 0], expected + 0.8 / np.pi, rtol=0.02)


def test_what_stands_before_a_light_shades_by_its_material(shots):
    scene, shots.view.bounces = shots.view.scene, 1
    scene.add(QUAD, matt(1, 1, 1), at(z=-4, scale=9))
    add_light(scene, "point", 36 * np.pi, at(z=2))
    unshaded, screen = mean_of(shots, 1), scene.add(QUAD, transform=at(z=1))
    for material, left in [
        (matt(1, 1, 1), 0),
        (matt(1, 1, 1, color_map=solid(1, 1, 1, 0.4), alpha_mode="mask"), 1),
        (matt(1, 1, 1, color_map=solid(1, 1, 1, 0.6), alpha_mode="mask"), 0),
        (matt(1, 1, 1, 0.25, alpha_mode="blend"), 0.75),
        (rg.Material((1, 0.5, 0), transmission=0.5), (0.5, 0.25, 0)),
    ]:
        screen.material = material
        assert np.allclose((mean_of(shots, 1) / unshaded).mean(axis=(0, 1)), left, atol=0.015), material
    screen.primitives, screen.transform = [rg.Primitive(CUBE, flat((0, 0, 0)))], at(z=2, scale=0.1)  # a bulb
    assert np.allclose(mean_of(shots, 1), unshaded)


def test_only_the_bright_parts_of_a_bulb_let_its_light_out(device):
    needs(device, "ray_pipelines")
    scene = rg.Scene()
    scene.add(QUAD, matt(1, 1, 1), at(z=-4, scale=9))
    bulb = scene.add(CUBE, transform=at(z=2, scale=0.001), light=rg.Light("point", intensity=36 * np.pi))
    with drawing(device, scene, method="paths") as shots:
        shots.view.bounces = 1
        for glow in 0, 0.05, 1:
            bulb.material = matt(0, 0, 0, emissive=(1, 1, 1), emissive_map=solid(glow, 0, 0, 1))
            assert shots()[MIDDLE][1] == pytest.approx(float(glow == 1), abs=0.01)


def test_motion_is_since_the_last_frame_though_that_did_not_read_it(device):
    needs(device, "ray_pipelines")
    scene = rg.Scene()
    node = scene.add(QUAD)
    with drawing(device, scene, method="paths", outputs="motion") as shots:
        for step, output in enumerate(["motion", "hdr", "hdr", "motion"]):
            node.transform = at(0.1 * step, 0, -4)
            result = shots(output)
    assert result[MIDDLE] == pytest.approx((K[0, 0] * 0.1 / 4 / SIZE[0], 0), abs=1e-5)


def test_renderers_of_two_sizes_each_keep_their_mean(device, shots):
    def tally(renderer):
        return renderer.render("scene/tally")["scene/tally"][0, 0, 0]

    with rg.Renderer(shots.graph, (5, 9), device=shots.renderer._device) as other:
        first = tally(shots.renderer)
        assert [(tally(other), tally(shots.renderer) - first) for _ in range(2)] == [(4, 4), (8, 8)]


def test_a_slab_of_glass_reflects_and_absorbs(shots):
    scene, shots.view.environment_intensity = shots.view.scene, 1
    shots.view.camera = rg.Camera((0, 0, 0), fov_y=0.02).look_at((0, 0, -1))
    glass = rg.Material(transmission=1, thickness=1, roughness=0, attenuation_color=(1, 0.5, 0.1))
    scene.add(CUBE, replace(glass, attenuation_distance=2), at(z=-4))
    left = np.array([1, 0.5, 0.1])
    expected = 0.04 + 0.96**2 * left / (1 - 0.04 * left)
    assert np.allclose(mean_of(shots, 2).mean(axis=(0, 1)), expected, atol=0.008)


def test_a_small_sun_in_a_turned_panorama_gives_its_irradiance(shots):
    view, sky = shots.view, np.zeros((32, 64, 3), np.float32)
    sky[15:17, 47:49] = 100  # towards +x
    view.scene.add(QUAD, matt(1, 1, 1), at(z=-4, scale=9))
    even, view.environment = view.environment, sky
    view.environment_intensity, view.environment_rotation = 1, -np.pi / 6
    picture = mean_of(shots, 2)
    view.environment, view.environment_rotation = even, 0
    assert picture.mean() == pytest.approx(100 * (np.pi / 16) ** 2 * 0.5 / np.pi, rel=0.02)
    assert picture.std() < 0.4 * picture.mean()  # without aiming at the sun it is over 4


def test_paths_meet_what_is_rasterised(shots):
    scene, shots.view.background = shots.view.scene, (0, 0, 0, 0)
    red = flat((1, 1, 1), color_map=solid(1, 0, 0, 1))
    mesh = rg.Mesh(QUAD.indices, **QUAD.attributes, joints=np.zeros((4, 4), "u2"), weights=[(1.0, 0, 0, 0)] * 4)
    primitive = rg.Primitive(mesh, red, targets={"position": [[(0.0, 1, 0)] * 4]})
    joint, bent = scene.add(transform=at(-1, 0, -8)), scene.add([primitive])
    bent.skin = rg.Skin((joint.index,), [np.eye(4)])
    scene.add(QUAD, red, at(2, 0, -8, (-0.5, 0.5, 0.5))).instances = [at(y=-2), at(y=3)]
    scene.add(CUBE, red, at(0, -2, -8, (1, 0.4, 0)))  # flat
    scene.add(QUAD, flat((0, 1, 0)), at(z=-2, turn=np.pi))  # seen from behind
    for bent.weights in (0,), (1.5,):
        picture, objects = shots("hdr", "object")
        assert np.allclose(picture[..., 0], picture[..., 3], atol=1e-3) and not picture[..., 1].any()
        assert len(np.unique(objects)) == 4
        assert picture[objects > 0, 0].min() > 0 and picture[objects == 0, 0].max() < 1


def test_the_mean_goes_on_until_something_changes(shots):
    view, texture = shots.view, solid(1, 1, 1, 1)
    node = view.scene.add(QUAD, flat((1, 1, 1), color_map=texture), at(z=-4))
    lamp = add_light(view.scene, "point", 1, at())

    def count():
        return shots("tally")[0, 0, 0]

    assert [count(), count()] == [4, 8]
    view.exposure = 2
    assert count() == 12
    for change in [
        lambda: setattr(node, "transform", at(z=-5)),
        lambda: setattr(lamp, "light", rg.Light("point", intensity=2)),
        lambda: setattr(view, "camera", rg.Camera((0, 0, 1))),
        lambda: texture.update(np.array([[(0, 1, 0, 1)]], np.float32)),
        lambda: shots.renderer.resize((24, 18)),
        lambda: shots.renderer.resize(SIZE),
    ]:
        change()
        assert count() == 4


def test_opengl_space_gives_the_same_picture(device):
    needs(device, "ray_pipelines")
    scene = empty_scene()
    scene.add(QUAD, flat((1, 0, 0)), at(1, 1, -6))
    with drawing(device, scene, "opengl", method="paths", outputs="object", environment=0) as shots:
        picture, objects = shots("hdr", "object")
    assert objects[pixel(1, 1, -6)] and np.array_equal(picture[..., 0] > 0.99, objects > 0)


def test_what_cannot_be_traced_is_refused():
    scene = rg.Scene()
    with pytest.raises(rg.GraphError, match="paths always find them"):
        rg.draw_scene(rg.Graph(), scene, method="paths", shadows=False)
    view = rg.draw_scene(graph := rg.Graph(), scene, method="paths")
    view.jitter = 1
    with pytest.raises(rg.GraphError, match="need no taa"):
        rg.plan(graph, SIZE)
    scene.add(QUAD, topology="points")
    for attempt in lambda: rg.plan(graph, SIZE), lambda: rg.draw_scene(rg.Graph(), scene, method="paths"):
        with pytest.raises(rg.GraphError, match="cannot hit the points"):
            attempt()


def test_a_device_without_rays_says_so(device):
    if "ray_pipelines" in device.features:
        pytest.skip("the device has ray_pipelines")
    with pytest.raises(rg.DeviceError, match="ray_pipelines"), drawing(device, empty_scene(), method="paths") as shots:
        shots()
