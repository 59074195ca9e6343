"""What the basic and pipeline-state samples teach, against numpy and geometry."""

import sys

import numpy as np
import pytest
from lessons import SIZE, Lesson, assert_close, encoded, linear, unit
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

import rendergraph as rg


def test_triangle_blends_its_corners_by_area(device):
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    clip = np.dstack([2 * x / SIZE[0] - 1, 1 - 2 * y / SIZE[1], np.ones_like(x)])
    weights = clip @ np.linalg.inv([(-0.5, -0.7, 1), (0.5, -0.7, 1), (0, 0.8, 1)])
    picture = Lesson(device, "triangle").render()
    assert_close(picture, weights, weights.min(axis=2) > 0.002, 0.01)
    assert_close(picture, (0.012, 0.016, 0.03), weights.min(axis=2) < -0.002, 0.002)


def test_textures_wrap_as_numpy_pads(device):
    textures = Lesson(device, "textures")
    picture, point = textures.render(1), textures.along(textures.to_plane(2))
    for x, padding in zip((-3.3, -1.1, 1.1, 3.3), ("wrap", "symmetric", "edge", "constant"), strict=True):
        padded = linear(np.pad(textures.module["PICTURE"], ((12, 12), (12, 12), (0, 0)), padding))
        texel = np.array([2 - point[..., 1], point[..., 0] - x + 1]) * 18
        clear_of_edges = ((texel > 0) & (texel < 36) & (np.abs(texel % 1 - 0.5) < 0.45)).all(axis=0)
        assert_close(picture, padded[tuple(texel.astype(int).clip(0, 35))], clear_of_edges, 0.02)


def test_mipmaps_calm_the_far_floor(device):
    textures = Lesson(device, "textures")
    far = (textures.to_plane(1) > 22) & (textures.to_plane(1) < 30)
    without, with_mips = (np.abs(np.diff(textures.render(mode), axis=0))[far[1:]].mean() for mode in (2, 3))
    assert with_mips < without / 2


def test_lighting_follows_lambert_and_the_spot_keeps_to_its_cone(device):
    lighting, chalk = Lesson(device, "lighting"), np.array([-3, 0.6, 0])
    sun, spot = lighting.module["SUN"], lighting.module["SPOT"]
    normal = unit(lighting.along(lighting.to_ball(chalk, 0.6)) - chalk)
    light = np.maximum(-normal @ sun["direction"], 0)[..., None] * sun["color"] + (0.01, 0.012, 0.02)
    assert_close(lighting.render(2), light * lighting.module["CORAL"], np.isfinite(normal[..., 0]), 0.015)

    picture, depth = lighting.render(4, read=["depth"])
    floor = lighting.shows(depth, lighting.to_plane(1))
    angle = np.arccos(unit(lighting.along(lighting.to_plane(1)) - spot["position"]) @ spot["direction"])
    assert picture[floor & (angle < spot["inner"])].min() > 0.05
    assert picture[floor & (angle > spot["outer"])].max() < 0.01


def test_the_robot_has_true_normals_on_its_stretched_parts(device):
    model = Lesson(device, "model")
    picture, depth = model.render(2, read=["depth"])
    parts = model.module["robot"]()
    to_parts = np.linalg.inv([np.array(model.module["fit"](parts)) @ part.transform for part in parts[4:6]])
    head, visor = (model.along(model.ahead(depth)) @ to[:3, :3].T + to[:3, 3] for to in to_parts)
    on_head = ndimage.binary_erosion(np.abs(np.linalg.norm(head, axis=2) - 1) < 0.015)
    on_head &= np.linalg.norm(visor, axis=2) > 1.01
    assert_close(picture ** (1 / 2.2), 0.5 + 0.5 * unit(head @ to_parts[0, :3, :3]), on_head, 0.04)


def test_a_model_file_of_any_size_is_brought_into_view(device, tmp_path):
    Image.new("RGB", (4, 4), (0, 255, 0)).save(tmp_path / "green.png")
    (tmp_path / "sign.mtl").write_text("newmtl paint\nmap_Kd green.png\n")
    corners = "v 1000 0 50\nv 1400 0 50\nv 1400 300 50\nv 1000 300 50\nvt 0 0\n"
    (tmp_path / "sign.obj").write_text(f"mtllib sign.mtl\nusemtl paint\n{corners}f 1/1 2/1 3/1 4/1\n")
    model = Lesson(device, "model", path=str(tmp_path / "sign.obj"))
    picture = model.render(1)
    reach = (np.abs(model.along(model.to_plane(2))[..., :2]) / (0.8, 0.6)).max(axis=2)
    green = picture[..., 1] > 4 * picture[..., 0]
    assert green[reach < 0.99].all()
    assert not green[reach > 1.01].any()


def test_depth_is_distance_and_always_lets_the_last_draw_win(device):
    testing = Lesson(device, "depth_testing")
    picture, nearest = testing.render(4, read=["depth"])
    floor = testing.to_plane(1)
    seen = testing.shows(nearest, floor, 0.05) & (floor < 20)
    assert_close(picture[..., 0] ** (1 / 2.2), floor / 20, seen, 0.015, least=10_000)

    ball = testing.to_ball(np.array([0, 1.16, 0]), 0.45)
    assert_close(testing.ahead(nearest), ball, np.isfinite(ball), 0.02)
    _, last = testing.render(2, read=["depth"])
    assert (last >= nearest - 1e-6).all()
    assert (last > nearest + 1e-3).sum() > 500


@pytest.mark.parametrize("mode", [1, 2, 3])
def test_blending_composes_the_panes(device, mode):
    blending = Lesson(device, "blending")
    expected, depth = blending.render(without=["glass"], read=["depth"])
    behind, layers, sure = expected, np.zeros(depth.shape), np.ones(depth.shape, bool)
    for position, color in reversed(blending.module["PANES"]):
        ahead = blending.to_plane(2, position.z)
        reach = np.abs(blending.along(ahead) - np.array(position)).max(axis=2) / 0.8
        covered = (reach < 1) & (ahead < blending.ahead(depth))
        tint = np.array(color)
        mixed = {1: 0.55 * tint + 0.45 * expected, 2: 0.55 * tint + 0.45 * behind, 3: tint * expected}[mode]
        expected = np.where(covered[..., None], mixed, expected)
        layers, sure = layers + covered, sure & (np.abs(reach - 0.975) > 0.035)  # not on a frame
    assert_close(blending.render(mode), expected, sure & (layers > 1), 0.015)


@pytest.mark.parametrize(("mode", "side", "teal"), [(2, -1, True), (3, 1, False), (4, 1, True)])
def test_culling_leaves_one_side_of_the_ball(device, mode, side, teal):
    culling = Lesson(device, "face_culling")
    picture, depth = culling.render(mode, read=["depth"])
    ahead = culling.to_ball(np.zeros(3), 1.1, side)
    drawn = np.isfinite(ahead) & (depth < 1)
    assert_close(culling.ahead(depth), ahead, drawn, 0.02, least=1000)
    assert ((picture[..., 1] > picture[..., 0])[drawn] == teal).all()


@pytest.mark.parametrize("mode", [1, 2])
def test_cubemaps_show_what_lies_along_the_ray(device, mode):
    cubemaps = Lesson(device, "cubemaps")
    landscape = sys.modules["_scenery"].landscape
    picture, depth = cubemaps.render(mode, read=["depth"])
    ray, ahead = unit(cubemaps.rays), cubemaps.to_ball(np.zeros(3), 1)
    assert np.abs(encoded(picture) - landscape(ray))[depth == 1].mean() < 0.005

    ball = cubemaps.shows(depth, ahead)
    ray, normal = ray[ball], cubemaps.along(ahead)[ball]
    cosine, ratio = -np.vecdot(ray, normal)[:, None], 1 / 1.52
    reflected = ray + 2 * cosine * normal
    refracted = ratio * ray + (ratio * cosine - np.sqrt(1 - ratio**2 * (1 - cosine**2))) * normal
    right, wrong = (reflected, refracted) if mode == 1 else (refracted, reflected)
    assert np.abs(encoded(picture[ball]) - landscape(right)).mean() < 0.02
    assert np.abs(encoded(picture[ball]) - landscape(wrong)).mean() > 0.06


def test_each_frame_in_flight_keeps_its_own_waves(device):
    waves, frames = Lesson(device, "dynamic_mesh"), {}
    with rg.Renderer(waves.graph, SIZE, device=device) as renderer:
        for time in (0.0, 0.4, 0.8, 1.2):
            waves.pose(time=time)
            frames[time] = renderer.render(read=["depth"])
        for time, frame in frames.items():
            x, y, z = np.moveaxis(waves.along(waves.ahead(frame["depth"])), 2, 0)
            assert_close(y, waves.module["height"](x, z, time), frame["depth"] < 1, 0.02, least=10_000)


@pytest.mark.parametrize(("mode", "low", "high"), [(1, 0.64, 0.64), (2, 0.5, 0.75)])
def test_a_geometry_shader_moves_out_along_the_normals(device, mode, low, high):
    geometry = Lesson(device, "geometry_shader")
    _, depth = geometry.render(mode, read=["depth"])
    x, y, z = (geometry.along(geometry.ahead(depth))[depth < 1] @ geometry.graph["model"][:3, :3]).T
    from_core = np.hypot(np.hypot(x, z) - 1.2, y)
    assert np.allclose(np.percentile(from_core, (0.2, 99.8)), (low, high), atol=0.03)


def test_instancing_puts_each_rock_where_its_record_says(device):
    belt = Lesson(device, "instancing", (720, 720), rg.Camera((0, 30, 0), pitch=-np.pi / 2, near=10))
    _, depth = belt.render(time=5.0, read=["depth"])
    rocks = belt.graph.passes["scene"]["rocks"]
    angle = rocks["angle"] + 5 * rocks["orbit"] ** -1.5
    centers = np.column_stack([rocks["orbit"] * np.cos(angle), rocks["height"], rocks["orbit"] * np.sin(angle)])
    points = belt.along(belt.ahead(depth))[depth < 0.99]
    gaps, near = KDTree(centers).query(points[np.linalg.norm(points, axis=1) > 4.05], k=24)
    gaps /= rocks["size"][near]
    assert len(rocks) == 20_000
    assert (gaps.min(axis=1) < 1.4).mean() > 0.999
    assert len(np.unique(near[np.arange(len(near)), gaps.argmin(axis=1)])) > 12_000


def test_anti_aliasing_gives_edges_their_share_of_the_color(device):
    (width, height), fine = SIZE, 8
    y, x = (np.mgrid[: height * fine, : width * fine] + 0.5) / fine
    point = (x - 0.275 * width + 1j * (height / 2 - y)) / (0.425 * height)
    spoke, within = np.divmod(np.angle(point) / (2 * np.pi) * 36, 1)
    coverage = (within < 0.45).reshape(height, fine, width, fine).mean(axis=(1, 3))
    radius = np.abs(point[::fine, ::fine])
    edges = (radius > 0.5) & (radius < 0.95) & (coverage > 0) & (coverage < 1)

    aliasing, errors = Lesson(device, "anti_aliasing"), []
    nearest = np.round(spoke + within - 0.225)[fine // 2 :: fine, fine // 2 :: fine]
    full, empty = (0.04 + 0.96 * aliasing.module["rainbow"](nearest / 36)).sum(axis=2), 0.038
    for mode in (1, 2, 3):
        _, picture = aliasing.render(mode, read=["picture"])
        share = ((linear(picture).sum(axis=2) - empty) / (full - empty))[edges]
        between = (np.abs(share - 0.5) < 0.45).mean()
        assert between == 0 if mode == 1 else between > 0.5
        errors.append(np.abs(share - coverage[edges]).mean())
    assert max(errors[1:]) < 0.6 * errors[0]
