"""The light of draw_scene, against formulas."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scene.drawing import QUAD, at, drawing, flat, pixel, rays, solid

import rendergraph as rg


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot(a, b):
    return np.vecdot(a, b)[..., None]


def gltf_brdf(material, n, v, light):
    """Appendix B of the specification, with KHR_materials_ior, _specular and _clearcoat, times the cosine."""
    h, color = unit(v + light), np.array(material.color[:3])
    nl, nv, nh, edge = dot(n, light), dot(n, v), dot(n, h), (1 - dot(v, h)) ** 5

    def specular(roughness):
        a2 = roughness**4
        visibility = 0.5 / (nl * np.sqrt(a2 + (1 - a2) * nv**2) + nv * np.sqrt(a2 + (1 - a2) * nl**2))
        return visibility * a2 / (np.pi * (nh**2 * (a2 - 1) + 1) ** 2)

    f0 = np.minimum(((material.ior - 1) / (material.ior + 1)) ** 2 * np.array(material.specular_color), 1)
    fresnel, lobe = material.specular * (f0 + (1 - f0) * edge), specular(material.roughness)
    dielectric = (1 - fresnel.max(axis=-1, keepdims=True)) * color / np.pi + fresnel * lobe
    base = (1 - material.metallic) * dielectric + material.metallic * (color + (1 - color) * edge) * lobe
    coat = material.clearcoat * (0.04 + 0.96 * (1 - nv) ** 5)
    return ((1 - coat) * base + coat * specular(material.clearcoat_roughness or 1)) * nl.clip(0)


@pytest.mark.parametrize("space", ["default", "opengl"])
@pytest.mark.usefixtures("fine_edges")
def test_direct_light_is_the_formula_and_no_surface_shadows_itself(device, space):
    scene = rg.Scene()
    wall = scene.add(QUAD, transform=at(z=-4, scale=9, turn=0.4))
    scene.add(light=rg.Light("directional", (1, 0.8, 0.6), 2), transform=at(turn=-0.9))
    scene.add(light=rg.Light("point", (0.2, 1, 0.4), 5, range=4), transform=at(0.5, 0.5, -3))
    scene.add(light=rg.Light("spot", (1, 0, 1), 9, inner_angle=0.2, outer_angle=0.6), transform=at(0, 0, -1, 3))
    n = np.array([np.sin(0.4), 0, np.cos(0.4)])
    points = rays() * (-4 * n[2] / dot(rays(), n))
    bulb, spot = (0.5, 0.5, -3) - points, (0, 0, -1) - points
    cone = ((unit(spot)[..., 2:] - np.cos(0.6)) / (np.cos(0.2) - np.cos(0.6))).clip(0, 1) ** 2
    arriving = [
        (np.array([np.sin(-0.9), 0, np.cos(-0.9)]), np.array([2, 1.6, 1.2])),
        (unit(bulb), (1, 5, 2) * (1 - dot(bulb, bulb) ** 2 / 4**4).clip(0) / dot(bulb, bulb)),
        (unit(spot), (9, 0, 9) * cone / dot(spot, spot)),
    ]
    with drawing(device, scene, space) as shot:
        for wall.material in (
            rg.Material((0.8, 0.4, 0.2), roughness=0.6),
            rg.Material((0.9, 0.7, 0.3), metallic=0.8, roughness=0.3, emissive=(0, 0.1, 2)),
            rg.Material(ior=2, specular=0.7, specular_color=(1, 0.5, 0.1), clearcoat=0.8, clearcoat_roughness=0.3),
        ):
            lit = sum(lux * gltf_brdf(wall.material, n, -unit(points), way) for way, lux in arriving)
            np.testing.assert_allclose(shot()[..., :3], lit + wall.material.emissive, rtol=4e-3, atol=5e-4)


@pytest.mark.parametrize(("space", "kind"), [("default", "directional"), ("default", "point"), ("opengl", "spot")])
def test_shadows_fall_where_the_geometry_says(device, space, kind):
    scene, lamp = rg.Scene(), at(3, 0, -2, turn=0.7)
    scene.add(QUAD, transform=at(z=-6, scale=5))
    blocker = scene.add(QUAD, transform=at(1.5, 0.3, -4, 0.4, turn=np.pi))  # its back is to the light
    scene.add(light=rg.Light(kind, intensity=9, inner_angle=0.9, outer_angle=1), transform=lamp)
    points = 6 * rays()
    way = lamp[:3, 2] if kind == "directional" else lamp[:3, 3] - points
    crossing = (points + 2 * way / way[..., 2:])[..., :2] - (1.5, 0.3)
    outside = np.abs(crossing).max(axis=-1) - 0.4
    with drawing(device, scene, space, shadows=512) as shot:
        shadowed = shot()[..., 0]
        blocker.visible = False
        lit = shot()[..., 0]
        blocker.visible = True
        blocker.material = rg.Material(color_map=solid(1, 1, 1, 0.4), alpha_mode="mask")
        assert (shot()[..., 0] == lit).all()
    assert (outside < -0.06).sum() > 20 and lit[outside < 0].min() > 0.01
    assert not shadowed[outside < -0.06].any() and (shadowed == lit)[outside > 0.06].all()


def test_a_bulb_does_not_block_its_own_light(device):
    scene = rg.Scene()
    scene.add(QUAD, transform=at(z=-6, scale=5))
    bulb = scene.add(rg.shapes.cube(0.2), rg.Material(emissive=(1, 1, 1)), at(0, 0, 1), light=rg.Light("point"))
    with drawing(device, scene) as shot:
        assert shot()[..., 0].min() > 0
        for bulb.material in rg.Material(), rg.Material(emissive=(0.01, 0.01, 0.01)):
            assert not shot()[..., 0].any()
        for glow in 0, 1:
            bulb.material = rg.Material(emissive=(1, 1, 1), emissive_map=solid(glow, 0, 0, 1))
            assert ((shot()[..., 0] > 0) == glow).all()
        bulb.light = None  # now it stands before a light, and blocks it though it glows
        scene.add(light=rg.Light("point"), transform=at(0, 0, 1.15))
        assert not shot()[..., 0].any()


@pytest.mark.parametrize("kind", ["point", "spot"])
def test_a_lamp_in_a_large_scene_shadows_what_is_near_it(device, kind):
    scene = rg.Scene()
    scene.add(QUAD, transform=at(z=-4, scale=9))
    scene.add(QUAD, transform=at(1e5, 0, -4))
    scene.add(QUAD, transform=at(0, 0, 1, 0.1))
    scene.add(light=rg.Light(kind, intensity=50), transform=at(z=2))
    with drawing(device, scene) as shot:
        light = shot()[..., 0]
    outside = np.abs(4 * rays()[..., :2]).max(axis=-1) - 0.6
    assert not light[outside < -0.1].any() and light[outside > 0.1].min() > 0.1


def test_a_lamp_that_is_off_ends_the_studio_and_one_in_another_scene_does_not(device, tmp_path):
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}, {"nodes": [1]}],
        "nodes": [{}, {"children": [2]}, {"extensions": {"KHR_lights_punctual": {"light": 0}}}],
        "extensions": {"KHR_lights_punctual": {"lights": [{"type": "point"}]}},
    }
    (tmp_path / "two.gltf").write_text(json.dumps(document))
    scene = rg.load_scene(tmp_path / "two.gltf")
    scene.add(QUAD, transform=at(z=-4, scale=9))
    with drawing(device, scene) as shot:
        studio = shot()
        scene.nodes[1].visible = True
        assert 0 < shot()[..., 0].min() < 0.1 < studio.min()
        scene.nodes[1].visible = False
        assert (shot() == studio).all()
        scene.add(light=rg.Light("point")).visible = False
        assert not shot()[..., :3].any()


def test_white_surfaces_vanish_in_even_light(device):
    scene = rg.Scene()
    ball = scene.add(rg.shapes.sphere(segments=16), transform=at(z=-3))
    with drawing(device, scene, environment=(0.5, 1, 2)) as shot:
        for ball.material in (
            rg.Material(),
            rg.Material(metallic=1, roughness=1),
            rg.Material(roughness=0, clearcoat=1, sheen_color=(1, 1, 1), sheen_roughness=0.5),
        ):
            assert np.abs(shot() / (0.5, 1, 2, 1) - 1).max() < 0.01


@pytest.mark.parametrize("space", ["default", "opengl"])
def test_the_environment_is_seen_mirrored_and_gathered_the_right_way_round(device, space):
    down, around = np.meshgrid((np.arange(64) + 0.5) * np.pi / 64, (np.arange(128) - 63.5) * np.pi / 64, indexing="ij")
    panorama = 1 + np.stack([np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)], axis=-1)
    scene = rg.Scene()
    ball = scene.add(rg.shapes.sphere(), rg.Material(metallic=1, roughness=0), at(z=-3))
    with drawing(device, scene, space, environment=panorama, outputs="normal") as shot:
        mirrored, normal = (each[..., :3] for each in shot("hdr", "normal"))
        ball.material = rg.Material(specular=0)
        gathered = shot()[..., :3]
        shot.view.environment_rotation, shot.view.environment_intensity = 1, 2
        turned = shot()[..., :3]
    hit, ray = normal.any(axis=-1), unit(rays())
    assert np.abs(mirrored - 1 - (ray - 2 * dot(ray, normal) * normal)).max() < 0.03
    lobe = np.where(hit[..., None], 2 / 3 * normal, ray)
    assert np.abs(gathered - 1 - lobe).max() < 0.04
    assert np.abs(turned / 2 - 1 - lobe @ at(turn=1)[:3, :3]).max() < 0.04


def test_a_small_sun_keeps_its_energy_and_lights_smoothly(device):
    panorama = np.zeros((256, 512, 3), np.float32)
    panorama[100, 20] = 4e5  # past what half floats hold
    down, around = 100.5 * np.pi / 256, (20 - 255.5) * np.pi / 256
    sun = np.array([np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)])
    brightest = 4e5 * np.sin(down) * (np.pi / 256) ** 2 / np.pi
    scene = rg.Scene()
    scene.add(rg.shapes.sphere(), rg.Material(specular=0), at(z=-3))
    with drawing(device, scene, environment=panorama, outputs="normal") as shot:
        light, normal = shot("hdr", "normal")
    hit = normal[..., 3] > 0
    assert np.abs(light[hit, 0] / brightest - (normal[hit, :3] @ sun).clip(0)).max() < 0.08


def test_a_cube_as_the_environment(device):
    faces = np.arange(1.0, 7).reshape(6, 1, 1, 1) * np.ones((8, 8, 3))
    scene = rg.Scene()
    scene.add(QUAD, rg.Material(metallic=1, roughness=0), at(z=-8))
    with drawing(device, scene, environment=rg.Texture(faces, kind="cube")) as shot:
        light = shot()[..., 0]
    assert light[pixel(0, 0, -8)] == pytest.approx(5, abs=0.05) and light[pixel(2, 0, -8)] == 6


def test_normal_maps_follow_mirrors_and_back_faces(device):
    material = rg.Material(normal_map=solid(0.68, 0.74, 0.9), double_sided=True)
    cases = {(1, 1, 1): (0.36, 0.48, 0.8), (-1, 1, 1): (-0.36, 0.48, 0.8), (-1, 1, -1): (0.36, -0.48, 0.8)}
    scene = rg.Scene()
    node = scene.add(QUAD, material)
    with drawing(device, scene, outputs="normal") as shot:
        for scale, expected in cases.items():
            node.transform = at(z=-4, scale=scale)
            np.testing.assert_allclose(shot("normal")[pixel(0, 0, -4)][:3], expected, atol=1e-3)


def test_maps_take_their_texcoords_transforms_and_vertex_colours(device):
    ramp = rg.Texture(np.dstack([*np.meshgrid(*[(np.arange(64) + 0.5) / 64] * 2), np.ones((64, 64))]), mips=False)
    mesh = rg.Mesh(QUAD.indices, **QUAD.attributes, texcoord1=[(0.2, 0.6)] * 4, color=[(1, 1, 0.5)] * 4)
    use = rg.TextureMap(ramp, texcoord=1, transform=((0, 1, 0.1), (2, 0, 0)))
    scene = rg.Scene()
    scene.add(mesh, rg.Material((1, 0.5, 1), color_map=use, emissive=(2, 2, 2), emissive_map=ramp), at(z=-4))
    with drawing(device, scene, outputs="albedo", environment=0) as shot:
        light, albedo = shot("hdr", "albedo")
    where = pixel(0.5, 0.5, -4)
    x, y, _ = 4 * rays()[where]
    np.testing.assert_allclose(albedo[where], (0.7, 0.2, 0.5, 1), atol=2e-3)
    np.testing.assert_allclose(light[where], (1 + x, 1 - y, 2, 1), atol=5e-3)


@pytest.mark.parametrize("count", [3, 18])
def test_blends_are_sorted_in_every_frame(device, count):
    """Without a table, 18 textures are more than one draw binds."""
    random, scene = np.random.default_rng(2), rg.Scene()
    colors = random.random((count, 3))
    nodes = [scene.add(QUAD, flat((1, 1, 1, 0.4), color_map=solid(*color), alpha_mode="blend")) for color in colors]
    with drawing(device, scene, tables=False) as shot:
        for _ in range(3):
            order, expected = random.permutation(count), np.zeros(4)
            for rank, index in enumerate(order):
                nodes[index].transform = at(z=rank / 10 - 6, scale=(-1 if rank % 2 else 1, 1, 1))
                expected = 0.6 * expected + 0.4 * np.append(colors[index], 1)
            np.testing.assert_allclose(shot()[pixel(0, 0, -4)], expected, atol=3e-3)


def test_a_blended_solid_shows_its_back_before_its_front(device):
    corners = np.array(QUAD.attributes["position"])[QUAD.indices]
    colors = np.repeat([(1.0, 0, 0), (0, 0, 1)], 6, axis=0)
    mesh = rg.Mesh(position=np.vstack([corners, corners[::-1] - (0, 0, 1)]), color=colors)
    scene = rg.Scene()
    node = scene.add(mesh, flat((1, 1, 1, 0.5), alpha_mode="blend", double_sided=True), at(z=-4))
    with drawing(device, scene) as shot:
        assert shot()[pixel(0, 0, -4)].tolist() == [0.5, 0, 0.25, 0.75]
        node.material = replace(node.material, double_sided=False)
        assert shot()[pixel(0, 0, -4)].tolist() == [0.5, 0, 0, 0.5]


@pytest.mark.parametrize(("space", "samples"), [("default", 1), ("opengl", 4)])
def test_glass_absorbs_what_is_behind_it_and_not_what_is_in_front(device, space, samples):
    scene = rg.Scene()
    scene.add(QUAD, flat((1, 1, 1)), at(0, 3, -9, 3))
    scene.add(QUAD, flat((0, 0, 0, 0.5), alpha_mode="blend"), at(1, 1, -6))
    glass = rg.Material(
        transmission=1, roughness=0, ior=1, thickness=0.5, attenuation_color=(1, 0.5, 0.25), attenuation_distance=1
    )
    scene.add(QUAD, glass, at(z=-5, scale=2))
    scene.add(QUAD, flat((0, 1, 0, 0.5), alpha_mode="blend"), at(0, -1, -3, 0.8))
    with drawing(device, scene, space, environment=0, samples=samples) as shot:
        light = shot()[..., :3]
    np.testing.assert_allclose(light[pixel(-1, 1, -6)], (1, 0.5, 0.25), atol=0.01)
    np.testing.assert_allclose(light[pixel(1, 1, -6)], (0.5, 0.25, 0.125), atol=0.01)
    assert light[pixel(0, -0.6, -3)][1] >= 0.5


def test_a_colour_is_the_same_at_any_alpha(device):
    scene = rg.Scene()
    veil = scene.add(QUAD, transform=at(z=-4, scale=9))
    with drawing(device, scene) as shot:
        for alpha in 1, 0.5, 0.25:
            veil.material = flat((0.54, 0.24, 0.14, alpha), alpha_mode="blend")
            encoded = 1.055 * (alpha * np.array([0.5, 0.2, 0.1])) ** (1 / 2.4) - 0.055
            assert np.abs(shot("screen")[0, 0] - 255 * np.array([*encoded, alpha])).max() <= 1


def test_the_tone_map_is_khronos_pbr_neutral(device):
    colors = np.array([(0.02, 0.03, 0.3), (0.54, 0.24, 0.14), (4, 1, 0.5)])
    lowest = colors.min(axis=1, keepdims=True)
    lifted = colors - np.where(lowest < 0.08, lowest - 6.25 * lowest**2, 0.04)
    peak = lifted.max(axis=1, keepdims=True)
    lowered = 1 - 0.24**2 / (peak + 0.24 - 0.76)
    share = 1 / (0.15 * (peak - lowered) + 1)
    mapped = np.where(peak > 0.76, lifted * lowered / peak * share + lowered * (1 - share), lifted)
    with drawing(device, rg.Scene()) as shot:
        shot.view.exposure = 2
        for shot.view.background, expected in zip(
            colors / 2, np.where(mapped < 0.0031308, 12.92 * mapped, 1.055 * mapped ** (1 / 2.4) - 0.055), strict=True
        ):
            assert np.abs(shot("screen")[0, 0, :3] - 255 * expected).max() <= 1
