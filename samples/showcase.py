"""A whole modern frame: shadows, a G-buffer, SSAO, physically based light, TAA, bloom and tone mapping.

Each pass names only its targets, and its shader names what it reads. From that the graph works out every barrier, and
which images can share memory. The lake's reflection is the same few passes again, seen from under the water.

Each switch turns off one pass, and whatever fed only that pass is left out with it. The other modes copy an image of
the G-buffer over the picture, so nothing after the G-buffer runs at all.
"""

import numpy as np
from _assets import noise
from _scenery import BLANK, REPEAT
from _temple import CORE, meshes, things
from pyglm import glm

import rendergraph as rg
from rendergraph import effects

MODES = ["picture", "albedo", "normals", "ambient light"]
SWITCHES = {
    "shadows": "the sun's shadow map, which also cuts the haze into shafts",
    "ssao": "darken the ambient light in creases",
    "pbr": "metals, gloss and reflections, rather than matt paint",
    "bloom": "a glow round what is brighter than white",
    "taa": "smooth edges and noise over several frames",
    "tonemap": "roll highlights off, rather than clip them",
}
TO_SUN = glm.normalize(glm.vec3(-0.645, 0.13, -0.764))
UPSIDE_DOWN = glm.scale(glm.vec3(1, -1, 1))


def build(graph, shaders):
    folder, shapes = shaders / "showcase", meshes()
    names, materials, _ = zip(*things(0), strict=True)
    shapes, which = list(shapes.values()), np.array([list(shapes).index(name) for name in names])
    graph["materials"] = [material._asdict() for material in materials]
    graph["noise"] = rg.Texture(noise(256, seed=2, roughness=1.55).astype(np.float16)), REPEAT
    graph["to_sun"], graph["core"] = TO_SUN, CORE
    graph["to_shadow"] = rg.orthographic(-11, 11, -4, 8, -25, 40) @ glm.lookAt(TO_SUN, (0, 0, 0), (0, 1, 0))

    graph.image("screen", "rgba8_srgb")
    graph["shadow_map"] = (
        graph.image("sun_depth", "depth", size=(2048, 1024)),
        rg.Sampler(wrap="border", compare="less"),
    )
    shadows = graph.render_pass("shadows", depth="sun_depth")
    shadows.draw_many(rg.Pipeline(vertex=folder / "shadow.vert", depth_bias=(2, 2)), shapes, which[:-2])
    geometry = rg.Pipeline(vertex=folder / "gbuffer.vert", fragment=folder / "gbuffer.frag")

    def add_view(name, scale, which, reflection, occlude):
        formats = {"albedo": "rgba8_srgb", "normals": "rgba16", "finish": "rgba8", "depth": "depth"}
        gbuffer = {part: graph.image(f"{name} {part}", format, scale=scale) for part, format in formats.items()}
        *colors, depth = gbuffer.values()
        motion = graph.image(f"{name} motion", "rg16f", scale=scale)
        graph.render_pass(f"{name} G-buffer", color=[*colors, motion], depth=depth).draw_many(geometry, shapes, which)
        gbuffer["depth"] = depth, rg.Sampler("nearest")
        ambient, light = (graph.image(f"{name} {part}", "rgba16f", scale=scale) for part in ("ambient", "light"))
        graph.fullscreen_pass(ambient, folder / "ambient.frag", color=ambient, bind=gbuffer)
        ambient = effects.ssao(graph, ambient, depth, radius=0.9, strength=2.2) if occlude else ambient
        inputs = gbuffer | {"ambient": ambient, "reflection": reflection}
        graph.fullscreen_pass(light, folder / "light.frag", color=light, bind=inputs)
        return light

    mirrored = add_view("mirror", 0.5, which[:-1], BLANK, occlude=False)
    light = add_view("main", 1.0, which, mirrored, occlude=True)
    light = effects.taa(graph, light, "main motion")
    light = effects.bloom(graph, light, threshold=1.0, strength=0.22, spread=0.7)
    effects.tonemap(graph, light, exposure=0.62, target="screen", name="tonemap")
    shown = [graph.copy_pass(f"show {image}", image, "screen") for image in ("main albedo", "main normals", "ssao")]
    last_camera = None

    def update(now):
        nonlocal last_camera
        for name in SWITCHES.keys() - {"pbr"}:
            graph.passes[name].enabled = name in now.switches
        for mode, copy in enumerate(shown, 2):
            copy.enabled = now.mode == mode
        graph["pbr"], graph["time"] = "pbr" in now.switches, now.time

        steady, view = now.camera.projection(now.size), now.camera.view
        smoothed = "taa" in now.switches and now.mode == 1
        graph["projection"] = effects.jitter(steady, now.frame, now.size) if smoothed else steady
        graph["grain"] = now.frame % 16 if smoothed else 0
        graph["view"] = view
        for part in ("G-buffer", "ambient", "light"):
            graph.passes[f"mirror {part}"]["view"] = view @ UPSIDE_DOWN

        # For TAA, the G-buffer records how far each pixel has moved since the last frame.
        camera = steady @ view
        graph["camera"], graph["last_camera"], last_camera = camera, last_camera if now.frame else camera, camera
        for key, time in (("models", now.time), ("last_models", now.time - now.dt)):
            graph[key] = np.array([model for _, _, model in things(time)])

    return update


camera = rg.Camera((2.3, 1.3, 9.6), fov_y=0.76, near=0.2, far=1000).look_at((-0.55, 1.62, 0))
sample = rg.Sample(build, camera=camera, modes=MODES, switches=SWITCHES, on=SWITCHES, warm_up=11)

if __name__ == "__main__":
    sample.main()
