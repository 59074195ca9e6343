"""How draw_scene follows a scene, and fits into a graph."""

import pickle

import numpy as np
import pytest
from scene.drawing import QUAD, SIZE, at, drawing, flat, pixel, solid

import rendergraph as rg


def test_moving_records_nothing(device):
    scene = rg.Scene()
    node = scene.add(QUAD, transform=at(z=-4))
    panes = [scene.add(QUAD, flat((1, 0, 0, 0.5), alpha_mode="blend"), at(z=-z, scale=0.2)) for z in (2, 3)]
    lamp = scene.add(light=rg.Light("directional"))
    scene.animations.append(rg.Animation([rg.Track(node.index, "scale", [0, 9], [(1, 1, 1), (2, 2, 2)])]))
    with drawing(device, scene) as shot:
        pictures = [shot() for _ in range(5)][-1:]
        before = shot.renderer.stats
        for step in range(1, 4):
            shot.view.time, shot.view.camera = step, rg.Camera((0.1 * step, 0, 0))
            node.transform, lamp.transform = at(z=-4, turn=0.1 * step), at(turn=0.2 * step)
            panes[0].transform, panes[1].visible = at(z=-1.9 - step / 2, scale=(-0.2, 0.2, 1)), step != 2
            pictures.append(shot())
            assert (pictures[-1] != pictures[-2]).any()
        assert (shot.renderer.stats.recordings, shot.renderer.stats.plans) == (before.recordings, before.plans)
        assert not any("glossy" in name for name in shot.renderer.plan.passes)


def test_edits_show_in_the_next_frame(device):
    scene, where = rg.Scene(), pixel(0, 0, -4)
    with drawing(device, scene) as shot:
        assert not shot().any()
        mesh, texture = rg.Mesh(QUAD.indices, **QUAD.attributes), solid(0, 1, 0)
        node = scene.add(mesh, flat((1, 0, 0)), at(z=-4))
        assert shot()[where].tolist() == [1, 0, 0, 1]
        node.material = flat((1, 1, 1), color_map=texture)
        assert shot()[where].tolist() == [0, 1, 0, 1]
        texture.update(np.array([[(0, 0, 1)]], np.float32))
        assert shot()[where].tolist() == [0, 0, 1, 1]
        node.transform = at(z=-4, scale=(-1, 1, 1))
        assert shot()[where].any()
        node.transform = at(z=-4, turn=np.pi)
        assert not shot().any()
        mesh.update(QUAD.indices[::-1])
        assert shot()[where].any()
        node.primitives = []
        assert not shot().any()


def test_culling_keeps_just_the_instances_in_sight(device):
    x = np.arange(-50, 50)
    scene = rg.Scene()
    scene.add(
        QUAD, flat((1, 1, 1)), at(z=-20), instances=[at(each, scale=(0.5 if each % 3 else -0.5, 1, 1)) for each in x]
    )
    with drawing(device, scene) as shot:
        frame = shot.renderer.render(["scene/commands", "scene/hdr"])
    left, right = np.array([-19.8, 28.2]) / 52 * 20
    assert frame["scene/commands"].view(np.uint32)[1::5].sum() == ((x + 0.5 > left) & (x - 0.5 < right)).sum()
    assert (frame["scene/hdr"][pixel(0, 0, -20)[0]] == 1).all()


def test_points_and_lines_without_normals_are_unlit(device):
    scene = rg.Scene()
    scene.add(rg.Mesh(position=[(0.0, 1, -4)], color=[(1, 0.5, 0)]), topology="points")
    scene.add(rg.Mesh(position=[(-9.0, 0, -5), (9, 0, -5)]), rg.Material((0, 0, 1)), topology="lines")
    with drawing(device, scene, outputs="depth") as shot:
        shot.view.point_size = 3
        light, depth = shot("hdr", "depth")
    assert light[np.isclose(depth, 4)].tolist() == [[1, 0.5, 0, 1]] * 9
    assert light[np.isclose(depth, 5)].tolist() == [[0, 0, 1, 1]] * SIZE[0]


@pytest.mark.parametrize(("space", "samples"), [("default", 4), ("opengl", 1)])
def test_an_inserted_pass_shares_the_depth_and_outlives_edits(device, space, samples):
    marker = rg.Shader(
        source="""float4x4 view, projection;
        float4 vs_main(float3 position : POSITION) : SV_Position {
            return mul(projection, mul(view, float4(9 * position.xy, -5, 1))); }
        float4 ps_main() : SV_Target { return float4(0, 1, 0, 1); }""",
        language="hlsl",
    )
    scene = rg.Scene()
    scene.add(QUAD, flat((1, 0, 0)), at(-1, 0, -4.9))
    with drawing(device, scene, space, samples=samples) as shot:
        with shot.graph.before("scene/tonemap"):
            shot.graph.render_pass("marker", color="scene/hdr", depth="scene/z").draw(rg.Pipeline(marker), QUAD)
        shot()
        scene.add(QUAD, flat((1, 0, 0)), at(1, 0, -5.1))
        light = shot()
    assert light[pixel(-1, 0, -5)].tolist() == [1, 0, 0, 1] and light[pixel(1, 0, -5)].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_defaults_frame_and_light_any_model_and_survive_a_pickle(device, scale):
    scene = rg.Scene()
    scene.add(rg.shapes.cube(), rg.Material((0.5, 0.5, 0.5)), at(5 * scale, scale=scale))
    graph = rg.Graph()
    rg.draw_scene(graph, scene, tables=False)
    picture = rg.render(graph, (24, 40), device=device)
    seen = picture[..., 3] == 255
    assert (
        seen.sum() > 100 and not seen[:, [0, -1]].any() and 80 < picture[seen, :3].min() < picture[seen, :3].max() < 240
    )
    assert (rg.render(pickle.loads(pickle.dumps(graph)), (24, 40), device=device) == picture).all()


def test_looking_at_the_default_camera_does_not_change_what_it_frames(device):
    def picture(change):
        scene, graph = rg.Scene(), rg.Graph()
        scene.add(rg.shapes.sphere())
        change(rg.draw_scene(graph, scene, tables=False))
        return rg.render(graph, (12, 40), device=device)[..., 3]

    untouched = picture(lambda view: None)
    assert untouched.any() and not untouched[:, [0, -1]].any()
    assert (picture(lambda view: setattr(view.camera, "speed", 1)) == untouched).all()
    assert not picture(lambda view: setattr(view.camera, "position", (0, 0, -9))).any()


def test_two_views_have_their_own_targets_and_can_be_removed():
    graph, scene = rg.Graph(), rg.Scene()
    graph.image("inset", size=(8, 8), persistent=True)
    scene.add(QUAD)
    rg.draw_scene(graph, scene)
    inset = rg.draw_scene(graph, scene, name="second", target="inset")
    assert {"scene/opaque", "second/opaque"} <= set(rg.plan(graph, SIZE).passes)
    assert graph.frame_buffer.size_of("second/hdr", SIZE) == (8, 8)
    inset.group.remove()
    scene.add(QUAD)
    assert not any("second" in name for name in (*rg.plan(graph, SIZE).passes, *graph.frame_buffer))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"outputs": ["normals"]}, "normal"),
        ({"method": "rays"}, "raster"),
        ({"samples": 3}, "power of two"),
        ({"shadows": 7}, "shadows"),
        ({"target": "z"}, "colours"),
        ({"environment": "missing.hdr"}, "missing.hdr"),
        ({"environment": -1}, "radiance"),
        ({"name": "taken"}, "another name"),
    ],
)
def test_a_refused_call_leaves_the_graph_alone(options, words):
    graph = rg.Graph()
    graph.image("z", "depth")
    graph.group("taken")
    with pytest.raises(rg.GraphError, match=words):
        rg.draw_scene(graph, rg.Scene(), **options)
    assert not graph.passes and list(graph.groups) == ["taken"]


def test_settings_are_checked_as_they_are_assigned():
    scene = rg.Scene()
    view = rg.draw_scene(rg.Graph(), scene)
    wrong = {"time": "1", "exposure": -1, "background": (1, 1), "camera": scene.add(), "point_size": 0}
    for name, value in wrong.items():
        with pytest.raises(rg.GraphError, match=name):
            setattr(view, name, value)
    with pytest.raises(AttributeError, match="exposure"):
        view.exposur = 2


def test_before_frame_runs_while_its_group_does(device):
    graph, sizes = rg.Graph(), []
    graph.render_pass("clear", color="screen")
    group = graph.group("group")
    group.before_frame = sizes.append
    with rg.Renderer(graph, (3, 2), device=device) as renderer:
        for group.enabled in True, False, True:
            renderer.render()
        group.remove()
        renderer.render()
    assert sizes == [(3, 2)] * 2


def test_the_graph_is_whole_before_the_first_frame_and_keeps_its_own_names(device):
    scene = rg.Scene()
    scene.add(QUAD, flat((1, 0, 0)), at(z=-4))
    with drawing(device, scene) as shot:
        shot.graph.image("state", "r32f", persistent=True)
        shot.renderer.write("state", np.ones(SIZE[::-1]))
        shot.view.group.enabled = False
        assert not shot("screen").any()
        shot.view.group.enabled = True
        for name in "eye", "lights", "background", "roughness", "materials":
            shot.graph[name] = (9, 9, 9)
        assert shot()[pixel(0, 0, -4)].tolist() == [1, 0, 0, 1]


def test_a_mesh_that_was_updated_into_nonsense_is_refused():
    graph, scene, mesh = rg.Graph(), rg.Scene(), rg.Mesh(QUAD.indices, **QUAD.attributes)
    scene.add(mesh)
    rg.draw_scene(graph, scene)
    mesh.update([0, 1])
    with pytest.raises(rg.GraphError, match="whole number of triangles"):
        rg.plan(graph, SIZE)
    mesh.update([0, 1, 2])
    assert "scene/opaque" in rg.plan(graph, SIZE).passes


def test_a_table_makes_one_draw_of_many_textures_and_pages_give_the_same_picture(device):
    scene, colors = rg.Scene(), np.random.default_rng(4).random((20, 3))
    places = [(index % 5 - 2, index // 5 - 1, -8) for index in range(20)]
    for color, place in zip(colors, places, strict=True):
        scene.add(QUAD, flat((1, 1, 1), color_map=solid(*color)), at(*place, 0.4))
    for tables in {False, "texture_tables" in device.features}:
        with drawing(device, scene, tables=tables) as shot:
            light = shot()
            assert len(shot.graph.passes["scene/opaque"].draws) == (1 if tables else 2)
        np.testing.assert_allclose([light[pixel(*place)][:3] for place in places], colors, atol=1e-3)
