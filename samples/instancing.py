"""Instancing: 20,000 rocks in one draw.

`instances=` repeats a mesh, and the vertex shader is told which copy it is working on. It looks that one up in a
structured buffer, which is bound from a numpy array whose fields have the names of the shader's struct. The array is
uploaded once: the shader moves the rocks, so a frame costs Python the same for twenty thousand as for one.
"""

import numpy as np
from _assets import mix, noise, texel_centers, to_bytes
from _scenery import place, thing

import rendergraph as rg

COUNT, PLANET_RADIUS = 20_000, 4.0
ROCK = [("orbit", "f4"), ("angle", "f4"), ("height", "f4"), ("size", "f4"), ("color", "f4", 3)]


def belt(random):
    rocks = np.zeros(COUNT, ROCK)
    ring = random.choice(3, COUNT, p=(0.25, 0.45, 0.3))
    rocks["orbit"] = random.normal(np.take((6.2, 8.3, 10.8), ring), np.take((0.28, 0.45, 0.35), ring))
    rocks["angle"] = random.uniform(0, 2 * np.pi, COUNT)
    rocks["height"] = random.normal(0, 0.07, COUNT)
    rocks["size"] = 0.02 + 0.1 * random.random(COUNT) ** 12 + 0.03 * random.random(COUNT)
    rocks["color"] = mix((0.75, 0.5, 0.3), (0.4, 0.45, 0.55), ring / 2 + random.normal(0, 0.3, COUNT))
    return rocks


def boulder(random):
    """An octahedron, knocked out of shape."""
    corners = np.vstack([np.eye(3), -np.eye(3)]) + random.uniform(-0.3, 0.3, (6, 3))
    faces = [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]
    return rg.Mesh(faces, position=corners)


def cloud_bands(size=256):
    latitude = texel_centers(size)[0] + 0.006 * noise(size, seed=2, roughness=1.7)
    bands = 0.45 + 0.3 * np.sin(47 * latitude) + 0.25 * np.sin(110 * latitude**2)
    return to_bytes(mix((0.95, 0.84, 0.66), (0.74, 0.4, 0.24), bands))


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb", clear=(0.002, 0.003, 0.008, 1))
    graph.image("depth", "depth")

    random, folder = np.random.default_rng(1), shaders / "instancing"
    scene = graph.render_pass("scene", color="screen", depth="depth", bind={"planet_radius": PLANET_RADIUS})
    scene["rocks"] = belt(random)
    scene.draw(rg.Pipeline(folder / "rocks.hlsl", cull="back"), boulder(random), instances=COUNT)

    planet = thing(place((0, 0, 0), PLANET_RADIUS), picture=cloud_bands())
    scene.draw(rg.Pipeline(folder / "planet.hlsl", cull="back"), rg.shapes.sphere(segments=96), bind=planet)
    stars = rg.Mesh(direction=random.normal(size=(6000, 3)), brightness=random.random(6000) ** 5)
    scene.draw(rg.Pipeline(folder / "stars.hlsl", topology="points"), stars)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        scene["time"] = now.time

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 4.2, 16.5), speed=5).look_at((1, -1.1, 0)))

if __name__ == "__main__":
    sample.main()
