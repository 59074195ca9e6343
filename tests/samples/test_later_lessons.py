"""What the samples of light, shadow and the graph itself teach, against numpy and geometry."""

import re

import numpy as np
from lessons import SIZE, Lesson, assert_close, encoded, linear, unit
from PIL import Image, ImageDraw
from scipy import ndimage

import rendergraph as rg


def test_gamma_correction_lights_the_decoded_color(device):
    gamma = Lesson(device, "gamma")
    uncorrected, depth = gamma.render(2, read=["depth"])
    lamps = np.array(gamma.module["LAMPS"])
    offsets = lamps[:, :3] - gamma.along(gamma.to_plane(1))[..., None, :]
    light = (lamps[:, 3] * offsets[..., 1] / np.linalg.norm(offsets, axis=3) ** 3).sum(axis=2, keepdims=True)
    wood = linear(255 * encoded(uncorrected) / light)
    floor = gamma.shows(depth, gamma.to_plane(1)) & (light[..., 0] > 0.25) & (light[..., 0] < 1)
    assert floor.sum() > 5000
    assert np.abs(encoded(gamma.render(3)) - encoded(wood * light))[floor].mean() < 0.01


def assert_shadows_on_floor(scene, casters, to_floor, shadow_passes):
    """Flatten each triangle onto the floor, as the light does, and compare with where the picture darkens."""
    per_unit, half = 60, 8
    sheet = Image.new("1", (2 * half * per_unit,) * 2)
    for mesh, values in casters:
        model = np.array(values["model"])
        flat = to_floor(mesh.attributes["position"] @ model[:3, :3].T + model[:3, 3])[:, ::2]
        for corners in ((flat + half) * per_unit)[mesh.indices.reshape(-1, 3)]:
            ImageDraw.Draw(sheet).polygon(corners.ravel().tolist(), fill=1)
    umbra = ndimage.binary_erosion(np.array(sheet), iterations=5)
    sunny = ~ndimage.binary_dilation(np.array(sheet), iterations=5)

    unshadowed, depth = scene.render(1, without=shadow_passes, read=["depth"])
    point = scene.along(scene.to_plane(1))[..., ::-2]
    floor = scene.shows(depth, scene.to_plane(1), 0.002) & (np.abs(point) < 4.5).all(axis=2)
    at = tuple(((point[floor] + half) * per_unit).astype(int).T)
    for mode in (1, 2):
        kept = scene.render(mode)[floor][:, 0] / unshadowed[floor][:, 0]
        assert min(umbra[at].sum(), sunny[at].sum()) > 500
        assert (kept[umbra[at]] < 0.6).mean() > 0.99
        assert (kept[sunny[at]] > 0.95).mean() > 0.995
    return lambda picture: (picture[floor][:, 0] < 0.95 * unshadowed[floor][:, 0])[sunny[at]].mean()


def test_the_sun_casts_shadows_where_the_geometry_says(device):
    scene = Lesson(device, "shadow_mapping")
    sun, (_, *casters) = np.array(scene.module["to_sun"](0)), scene.module["objects"]()
    acne = assert_shadows_on_floor(scene, casters, lambda p: p - p[:, 1:2] * sun / sun[1], ["shadows"])
    assert acne(scene.render(3)) > 0.3


def test_the_lamp_casts_shadows_where_the_geometry_says(device):
    scene = Lesson(device, "point_shadows")
    lamp = np.array(scene.module["lamp_position"](0))
    below = [(mesh, values) for mesh, values in scene.module["objects"]() if values["model"][3].y < lamp[1]]
    faces = [f"face {n}" for n in range(6)]
    assert_shadows_on_floor(scene, below, lambda p: lamp + (p - lamp) * lamp[1] / (lamp[1] - p[:, 1:2]), faces)


def wall_texels(picture, point):
    """The wall's texture repeats every two units, with its top upwards."""
    texel = np.array([-point[..., 1], point[..., 0]]) / 2 % 1 * len(picture) - 0.5
    return ndimage.map_coordinates(picture, texel, order=1, mode="grid-wrap")


def test_a_normal_map_lights_the_wall_as_its_relief_would(device):
    wall = Lesson(device, "normal_mapping", camera=rg.Camera((-0.3, -0.4, 0.7)))
    relief = wall.module["bricks"]()[1] * wall.module["RELIEF"] * 2
    point, step = wall.along(wall.to_plane(2)), 2 / len(relief)
    slopes = [wall_texels(relief, point + move) - wall_texels(relief, point - move) for move in step * np.eye(3)[:2]]
    normal = unit(np.dstack([-slopes[0], -slopes[1], np.full(slopes[0].shape, 2 * step)]))
    to_lamp = unit(wall.module["lamp_position"](0) - point)
    expected = np.maximum(np.vecdot(normal, to_lamp), 0) / to_lamp[..., 2]
    found = wall.render(2)[..., 0] / wall.render(1)[..., 0]
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.95


def test_parallax_shows_the_mortar_where_a_ray_meets_it(device):
    wall = Lesson(device, "normal_mapping", camera=rg.Camera((0.7, -0.5, 0.8), fov_y=0.5).look_at((0, 0, 0)))
    (color, height), relief = wall.module["bricks"](), wall.module["RELIEF"] * 2
    hit = np.zeros_like(wall.rays)
    for level in np.linspace(0, 1, 48):  # from the bottom up, so that the ray's first hit is kept
        point = wall.along(wall.to_plane(2, (level - 1) * relief))
        hit = np.where((wall_texels(height, point) >= level)[..., None], point, hit)
    greyness = wall_texels(color[..., 1] / color[..., 0], hit)
    pictures = (wall.render(mode) for mode in (2, 3, 4))
    plain, guessed, marched = (np.corrcoef((p[..., 1] / p[..., 0]).ravel(), greyness.ravel())[0, 1] for p in pictures)
    assert marched > 0.9
    assert marched > guessed > plain


def test_deferred_lighting_is_the_sum_over_the_g_buffer(device):
    deferred = Lesson(device, "deferred_shading", (160, 90))
    names = ["depth", "g_position", "g_normal", "g_albedo"]
    picture, depth, position, normal, color = deferred.render(1, read=names, without=["bulbs"])
    position, normal, color = position[..., :3], normal[..., :3].astype(float), linear(color)
    assert np.median(np.abs(position - deferred.along(deferred.ahead(depth)))) < 0.005

    total, to_eye = 0.012 * color, unit(deferred.eye - position)
    for lamp in deferred.graph["lamps"]:
        offset = lamp["position"] - position
        fade = np.maximum(1 - np.linalg.norm(offset, axis=2) / lamp["reach"], 0)
        gloss = np.maximum(np.vecdot(normal, unit(unit(offset) + to_eye)), 0) ** 64
        arriving = 7 * fade**3 * np.maximum(np.vecdot(normal, unit(offset)), 0)
        total += (color + gloss[..., None]) * lamp["color"] * arriving[..., None]
    assert_close(picture, 1 - np.exp(-total), depth < 1, 0.015)


def test_depth_shares_memory_with_a_color_image_and_the_picture_is_the_same(device):
    town, pictures = Lesson(device, "resource_aliasing"), []
    town.pose()
    for alias in (False, True):
        with rg.Renderer(town.graph, SIZE, device=device, alias=alias) as renderer:
            for _ in range(3):
                renderer.render()
            pictures.append(renderer.read())
            plan = renderer.plan
    assert np.array_equal(*pictures)
    assert plan.transient_bytes < 0.6 * plan.unaliased_bytes

    rows = re.findall(r'"(\w+)": heap (\d+) bytes (\d+) to (\d+)', str(plan).replace(",", ""))
    places = {name: tuple(map(int, numbers)) for name, *numbers in rows}
    heap, start, end = places.pop("depth")
    assert any(other == heap and first < end and start < last for other, first, last in places.values())


def test_particles_follow_their_orbits_and_are_drawn_from_there(device):
    galaxy = Lesson(device, "particles", (160, 90))
    start, spin = galaxy.module["galaxy"](), galaxy.module["SPIN"]
    with rg.Renderer(galaxy.graph, galaxy.size, device=device) as renderer:
        for time in 1000, 1000.02, 1000.04, 0.6:  # as after `--time 1000`, and then back
            galaxy.pose(time=time)
            frame = renderer.render(read=["stars", "light"])
            expected = start["position"] * np.cos(spin * time) + start["velocity"] / spin * np.sin(spin * time)
            assert np.allclose(frame["stars"]["position"], expected, atol=1e-4)

    def likeness(positions):
        x, y, _, w = galaxy.graph.passes["draw"]["view_projection"] @ np.insert(positions, 3, 1, axis=1).T
        sums = np.histogram2d(-y / w, x / w, (90, 160), ((-1, 1), (-1, 1)), weights=start["color"][:, 2])[0]
        return np.corrcoef(sums.ravel(), frame["light"][..., 2].ravel())[0, 1]

    assert likeness(frame["stars"]["position"]) > 0.999 > likeness(start["position"])


def test_gpu_culling_changes_the_count_and_not_the_picture(device):
    culling = Lesson(device, "gpu_culling")
    culled, command, visible = culling.render(1, read=["command", "visible"])
    everything, full_command = culling.render(2, read=["command"])
    assert np.array_equal(culled, everything)

    gems, corners = culling.module["field"](), culling.rays[[0, 0, -1, -1], [0, -1, -1, 0]]
    sides = unit(np.cross(corners, np.roll(corners, -1, axis=0)))
    margin = ((gems["center"] - culling.eye) @ sides.T).min(axis=1) + gems["radius"]
    count = command.view(np.uint32)[1]
    kept = set(visible.view(np.uint32)[:count])
    assert set(np.flatnonzero(margin > 0)) <= kept <= set(np.flatnonzero(margin > -0.15))
    assert len(kept) == count < full_command.view(np.uint32)[1] / 2 == len(gems) / 2
