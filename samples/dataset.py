"""Training data: random scenes with colour, depth, normals and object ids, rendered as a batch.

A scene is a dict of values, made from its number alone, and `rg.render_batch` turns a stream of those into a stream of
arrays. Give it `executor=` to spread the same work over processes or a cluster. The window shows a new scene every two
seconds. `--write DIR` writes for each scene a .png of its colour, and a .npz with:

  depth   (h, w) float32: distance along the camera's axis, 0 where there is nothing
  normal  (h, w, 3) float16: unit vectors in world space
  id      (h, w) uint16: 0 for the sky, 1 for the ground, then one for each object
  view, projection, models: the matrices; object `id` has `models[id - 1]`
"""

import itertools

import numpy as np
from PIL import Image
from pyglm import glm
from tqdm import tqdm

import rendergraph as rg

MODES = ["colour", "depth", "normals", "object ids"]
LABELS = {"depth": "r32f", "normal": "rgba16f", "id": "r16ui"}
CELLS = list(itertools.product((-2.4, -0.8, 0.8, 2.4), repeat=2))  # one for each object, so that none overlap


def random_scene(number, size):
    rng = np.random.default_rng(number)
    models = [glm.mat4()]
    for x, z in rng.permutation(CELLS):
        radius = rng.uniform(0.4, 0.75) * (rng.random() < 0.8)  # an object of size 0 is absent
        place = glm.vec3(x, radius, z) + glm.vec3(*rng.uniform(-1, 1, 3)) * glm.vec3(1, 0, 1) * (0.8 - radius)
        turn = glm.mat4_cast(glm.normalize(glm.quat(*rng.normal(size=4))))
        models.append(glm.translate(place) * turn * glm.scale(glm.vec3(radius)))
    angle, height = rng.uniform(0, 2 * np.pi), rng.uniform(2.5, 5.5)
    camera = rg.Camera((7 * np.cos(angle), height, 7 * np.sin(angle))).look_at((0, 0, 0))
    return {
        "models": np.array(models),
        "tints": np.vstack([np.full(3, rng.uniform(0.2, 0.5)), rng.uniform(0.15, 1, (len(CELLS), 3)) ** 2]),
        "to_sun": np.add(camera.position, rng.uniform((-5, 2, -5), (5, 6, 5))),
        "view": np.array(camera.view),
        "projection": np.array(camera.projection(size)),
    }


def build(graph, shaders):
    graph.image("color", clear=(0.62, 0.75, 0.9, 1))
    graph.image("z", "depth")
    labels = [graph.image(name, format) for name, format in LABELS.items()]
    meshes = [rg.shapes.plane(24), rg.shapes.cube(1.15), rg.shapes.sphere(), rg.shapes.torus(0.7, 0.3)]
    which = [0, *(1 + index % 3 for index in range(len(CELLS)))]
    scene = graph.render_pass("scene", color=["color", *labels], depth="z")
    scene.draw_many(rg.Pipeline(shaders / "dataset/scene.hlsl", cull="back"), meshes, which)
    show = graph.fullscreen_pass("show", shaders / "dataset/show.hlsl", color="screen", bind={"mode": 1})

    def update(now):
        for name, value in random_scene(abs(int(now.time // 2)), now.size).items():
            graph[name] = value
        show["mode"] = now.mode

    return update


def write(graph, size, folder, count):
    scenes, same_scenes = itertools.tee(random_scene(number, size) for number in range(count))
    frames = rg.render_batch(graph, size, scenes, read=["color", *LABELS])
    for number, (frame, scene) in enumerate(zip(tqdm(frames, total=count, unit="scene"), same_scenes, strict=True)):
        Image.fromarray(frame["color"][..., :3]).save(folder / f"{number:06}.png")
        labels = {"depth": frame["depth"], "normal": frame["normal"][..., :3], "id": frame["id"]}
        matrices = {name: scene[name] for name in ("view", "projection", "models")}
        np.savez_compressed(folder / f"{number:06}.npz", **labels, **matrices)


sample = rg.Sample(build, size=(640, 480), modes=MODES, write=write)

if __name__ == "__main__":
    sample.main()
