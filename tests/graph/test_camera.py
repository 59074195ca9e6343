import itertools
import math

import numpy as np
import pytest
from pyglm import glm

import rendergraph as rg
from rendergraph.present.ticks import Tick


def project(matrix, point):
    clip = np.array(matrix) @ (*point, 1)
    return clip[:3] / clip[3]


def test_projections_put_y_up_and_depth_from_0_to_1():
    lens = rg.perspective(math.pi / 2, 2, 1, 10)
    assert project(lens, (2, 1, -1)) == pytest.approx((1, 1, 0), abs=1e-6)
    assert project(lens, (-20, -10, -10)) == pytest.approx((-1, -1, 1), abs=1e-6)
    box = rg.orthographic(-1, 3, -2, 4, 1, 10)
    assert project(box, (3, 4, -1)) == pytest.approx((1, 1, 0), abs=1e-6)
    assert project(box, (-1, -2, -10)) == pytest.approx((-1, -1, 1), abs=1e-6)


def test_the_view_is_a_look_along_yaw_and_pitch():
    yaw, pitch, eye = math.radians(-75), math.radians(-15), glm.vec3(-1, 1, 4)
    forward = glm.vec3(math.cos(yaw) * math.cos(pitch), math.sin(pitch), math.sin(yaw) * math.cos(pitch))
    expected = glm.lookAt(eye, eye + forward, glm.vec3(0, 1, 0))
    np.testing.assert_allclose(np.array(rg.Camera(eye, yaw, pitch).view), np.array(expected), atol=1e-6)


def test_a_camera_can_look_straight_down_and_at_an_empty_window():
    camera = rg.Camera((0, 5, 0), pitch=-math.pi / 2)
    assert project(camera.view, (1, 0, -2)) == pytest.approx((1, 2, -5), abs=1e-6)
    assert np.isfinite(np.array(camera.projection((0, 0)))).all()


@pytest.mark.parametrize(
    ("keys", "moved"),
    [
        ({"w"}, (0, 0, -1)),
        ({"s"}, (0, 0, 1)),
        ({"a"}, (-1, 0, 0)),
        ({"d", "space"}, (1, 1, 0)),
        ({"left_shift", "right_shift"}, (0, -1, 0)),
        ({"w", "s"}, (0, 0, 0)),
    ],
)
def test_keys_fly(keys, moved):
    camera = rg.Camera((0, 0, 0), speed=2)
    camera.update(Tick(dt=0.5, keys=frozenset(keys)))
    assert tuple(camera.position) == pytest.approx(moved, abs=1e-6)


def test_only_a_right_drag_turns_and_never_past_the_vertical():
    camera, right = rg.Camera(), frozenset({"right"})
    for tick in (Tick(), Tick(mouse=(50, 50), buttons=frozenset({"left"})), Tick(mouse=(500, 500), buttons=right)):
        camera.update(tick)
    assert tuple(camera.forward) == pytest.approx((0, 0, -1), abs=1e-6)
    camera.update(Tick(mouse=(600, 400), buttons=right))
    assert camera.forward.x > 0.1 and camera.forward.y > 0.1
    camera.update(Tick(mouse=(600, -5000), buttons=right))
    assert camera.pitch == pytest.approx(math.radians(89))


def test_the_wheel_zooms_within_limits():
    camera = rg.Camera()
    for scroll, degrees in ((1, 42.75), (500, 1), (-500, 120)):
        camera.update(Tick(scroll=scroll))
        assert math.degrees(camera.fov_y) == pytest.approx(degrees)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rg.perspective(60, 1, 0.1, 10), r"fov_y \(test_camera.py:\d+\).*math.radians\(60\)"),
        (lambda: rg.Camera(fov_y=45), "radians"),
        (lambda: rg.Camera(yaw=-75), "radians"),
        (lambda: rg.Camera(pitch=-15), "radians"),
        (lambda: rg.Camera((1, 2)), "three numbers"),
        (lambda: rg.perspective(1, 0, 0.1, 10), "aspect"),
        (lambda: rg.perspective(1, 1, 0, 10), "0 < near"),
        (lambda: rg.orthographic(1, 1, 0, 1, 0, 1), "box"),
    ],
)
def test_mistakes_are_errors(mistake, message):
    with pytest.raises(rg.GraphError, match=message):
        mistake()


WORLD = """
float4x4 view_projection;
float3 eye;
struct Varyings { float4 position : SV_Position; float3 offset : OFFSET; };
Varyings vs_main(float3 position : POSITION) {
    Varyings output;
    output.position = mul(view_projection, float4(eye + position, 1));
    output.offset = position;
    return output;
}
float4 ps_main(Varyings input) : SV_Target { return float4(normalize(input.offset), 1); }
"""
LOOK_UP = """
TextureCube around;
SamplerState smooth_edges;
StructuredBuffer<float4> directions;
float4 ps_main(float4 pixel : SV_Position) : SV_Target {
    return around.SampleLevel(smooth_edges, directions[int(pixel.x)].xyz, 0);
}
"""


@pytest.mark.parametrize(("front", "seen"), [("cw", 1), ("ccw", 0)])
def test_a_cube_drawn_with_cube_views_is_sampled_by_direction(device, front, seen):
    """The eye is inside a room, whose walls are back faces. They survive culling only if `front` is right."""
    directions = np.float32(
        [d for d in itertools.product((-3, -2, -1, 1, 2, 3), repeat=3) if len(set(map(abs, d))) == 3]
    )
    directions = np.insert(directions / math.sqrt(14), 3, 1, axis=1).astype("f4")
    eye, lens = (3.0, -2.0, 5.0), rg.perspective(math.pi / 2, 1, 0.1, 10)
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.image("around", "rgba16f", size=(32, 32), cube=True)
    walls = rg.Pipeline(rg.Shader(source=WORLD, language="hlsl"), cull="front", front=front)
    for face, view in enumerate(rg.cube_views(eye)):
        side = graph.render_pass(f"face {face}", color=rg.View("around", layer=face))
        side.draw(walls, rg.shapes.cube(4), bind={"view_projection": lens @ view, "eye": eye})
    look_up = rg.Shader(source=LOOK_UP, language="hlsl")
    graph.fullscreen_pass("look up", look_up, color="screen", bind={"directions": directions})
    with rg.Renderer(graph, (len(directions), 1), device=device) as renderer:
        found = renderer.render(read=["screen"])["screen"][0]
    np.testing.assert_allclose(found, directions * seen, atol=0.01)


@pytest.mark.parametrize("target", [(0, 0, 0), (-4, 7, 9), (3, -1, 5)])
def test_look_at_puts_the_target_straight_ahead(target):
    seen = np.array(rg.Camera((3, 2, 5)).look_at(target).view) @ (*target, 1)
    assert np.allclose(seen[:3], (0, 0, -math.dist(target, (3, 2, 5))), atol=1e-5)


def test_a_camera_cannot_look_at_itself():
    with pytest.raises(rg.GraphError, match="own position"):
        rg.Camera((1, 2, 3)).look_at((1, 2, 3))


@pytest.mark.parametrize("value", [math.nan, np.float32("nan"), math.inf, -math.inf])
@pytest.mark.parametrize("name", ["position", "yaw", "pitch", "roll", "fov_y", "near", "far", "speed"])
def test_a_number_that_is_not_finite_is_refused_where_it_is_given(name, value):
    camera, given = rg.Camera(), (0, value, 0) if name == "position" else value
    if (name, value) == ("far", math.inf):
        camera.far = value
        assert project(camera.projection((1, 1)), (0, 0, -1e9))[2] == pytest.approx(1)
        return
    for mistake in (lambda: setattr(camera, name, given), lambda: rg.Camera(**{name: given})):
        with pytest.raises(rg.GraphError, match=rf"{name} \(test_camera.py:\d+\).*finite"):
            mistake()
    assert vars(camera) == vars(rg.Camera())


def test_other_points_must_be_finite_too():
    camera, nowhere = rg.Camera(), (math.nan, 0, 0)
    camera.position.x = math.nan
    for mistake in (lambda: camera.view, lambda: rg.cube_views(nowhere), lambda: rg.Camera().look_at(nowhere)):
        with pytest.raises(rg.GraphError, match="finite point"):
            mistake()
