"""A galaxy of 200,000 stars: a compute shader moves them, and a draw reads the same buffer as its vertices.

A buffer that is declared with data keeps its content from frame to frame, so the stars never come back to Python. The
mesh names the buffer instead of holding arrays. From that, the graph knows that the draw must wait for the compute
pass, and that the next frame's compute pass must wait for this draw.
"""

import numpy as np
from _assets import mix
from _scenery import place

import rendergraph as rg

COUNT = 200_000
SPIN = 0.35  # radians a second
STAR = [("position", "f4", 3), ("velocity", "f4", 3), ("color", "f4", 3)]


def galaxy():
    """Stars on ellipses, each turned a little more than the one inside it. Where the ellipses crowd, arms appear."""
    random, stars = np.random.default_rng(3), np.zeros(COUNT, STAR)
    radius, phase = random.gamma(2.6, 0.55, COUNT), random.uniform(0, 2 * np.pi, COUNT)
    twist = np.exp(1j * (4.2 * np.log1p(1.5 * radius) + random.normal(0, 0.1, COUNT)))
    thickness = random.normal(0, 0.03 + 0.12 * np.exp(-2 * radius), (2, COUNT))
    here, ahead = (radius * twist * (np.cos(angle) + 0.68j * np.sin(angle)) for angle in (phase, phase + np.pi / 2))
    stars["position"] = np.column_stack([here.real, thickness[0], here.imag])
    stars["velocity"] = np.column_stack([ahead.real, thickness[1], ahead.imag]) * SPIN
    stars["color"] = mix((1, 0.5, 0.2), (0.2, 0.42, 1), radius / 1.8)
    stars["color"][(random.random(COUNT) < 0.02) & (radius > 1)] = 3, 0.6, 1.4
    return stars


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("light", "rgba16f")  # thousands of stars can land on one pixel
    graph.buffer("stars", galaxy())

    folder = shaders / "particles"
    move = graph.compute_pass("move", folder / "move.comp", threads=COUNT, bind={"spin": SPIN})

    glowing = rg.Pipeline(vertex=folder / "star.vert", fragment=folder / "star.frag", topology="points", blend="add")
    draw = graph.render_pass("draw", color="light")
    draw.draw(glowing, rg.Mesh(position="stars.position", color="stars.color"))
    graph.fullscreen_pass("expose", folder / "expose.frag", color="screen")
    reached = 0.0  # the time that the stars in the buffer are at

    def update(now):
        nonlocal reached
        turn, reached = SPIN * (now.time - reached), now.time
        move["turn"] = np.cos(turn), np.sin(turn)
        tilt = place((0, 0, 0), turn=0.25, axis=(0, 0, 1))
        draw["view_projection"] = now.camera.projection(now.size) @ now.camera.view @ tilt

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 4.2, 5.2)).look_at((0, -0.4, 0)))

if __name__ == "__main__":
    sample.main()
