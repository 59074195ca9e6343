"""A whole modern frame: shadows, a G-buffer, SSAO, physically based light, TAA, bloom and tone mapping.

Each pass names only its targets, and its shader names what it reads. From that the graph works out every barrier, and
which images can share memory. The lake's reflection is the same few passes again, seen from under the water.

Each switch turns off a pass or two, and whatever fed only those is left out too. The other modes copy an image of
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
    "shadows": "shadow maps for the core and the sun, which also cut the haze into shafts",
    "ssao": "darken the ambient light in creases",
    "pbr": "metals, gloss and reflections, rather than matt paint",
    "bloom": "a glow round what is brighter than white",
    "taa": "smooth edges and noise over several frames",
    "tonemap": "roll highlights off, rather than clip them",
}
SLIDERS = {"exposure": (0.1, 0.7, 3), "glow": (0, 0.3, 1), "occlusion": (0, 2.8, 6)}  # lowest, start, highest
TO_SUN = glm.normalize(glm.vec3(-0.622, 0.112, -0.783))
UPSIDE_DOWN = glm.scale(glm.vec3(1, -1, 1))


def build(graph, shaders):
    folder, shapes = shaders / "showcase", meshes()
    names, materials, _ = zip(*things(0), strict=True)
    shapes, which = list(shapes.values()), np.array([list(shapes).index(name) for name in names])
    graph["materials"] = [material._asdict() for material in materials]
    graph["noise"] = rg.Texture(noise(256, seed=2, roughness=1.55).astype(np.float16)), REPEAT
    graph["to_sun"], graph["core"] = TO_SUN, CORE
    graph.image("screen", "rgba8_srgb")

    def add_shadows(light, size, matrix):
        depth = graph.image(f"{light} depth", "depth", size=size)
        graph[f"{light}_shadows"], graph[f"{light}_matrix"] = (depth, rg.Sampler(wrap="border", compare="less")), matrix
        casting = graph.render_pass(f"shadows/{light}", depth=depth, bind={"to_shadow": matrix})
        casting.draw_many(rg.Pipeline(vertex=folder / "shadow.vert", depth_bias=(2, 2)), shapes, which[:-2])

    add_shadows(
        "sun", (2048, 1024), rg.orthographic(-11, 11, -4, 8, -25, 40) @ glm.lookAt(TO_SUN, (0, 0, 0), (0, 1, 0))
    )
    add_shadows("core", (512, 512), rg.perspective(2.3, 1, 1.45, 5) @ glm.lookAt(CORE, (0, 0, 0), (0, 0, 1)))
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
        ambient = effects.ssao(graph, ambient, depth, radius=0.9) if occlude else ambient
        inputs = gbuffer | {"ambient": ambient, "reflection": reflection}
        graph.fullscreen_pass(light, folder / "light.frag", color=light, bind=inputs)
        return light

    mirrored = add_view("mirror", 0.5, which[:-1], BLANK, occlude=False)
    light = add_view("main", 1.0, which, mirrored, occlude=True)
    light = effects.taa(graph, light, "main motion")
    light = effects.bloom(graph, light, threshold=1.0, spread=0.7)
    effects.tonemap(graph, light, target="screen", name="tonemap")
    shown = [graph.copy_pass(f"show {image}", image, "screen") for image in ("main albedo", "main normals", "ssao")]
    last_camera = None

    def update(now):
        nonlocal last_camera
        for name in ("shadows/sun", "shadows/core", "ssao", "taa", "bloom", "tonemap"):
            graph.passes[name].enabled = name.partition("/")[0] in now.switches
        for mode, copy in enumerate(shown, 2):
            copy.enabled = now.mode == mode
        graph["pbr"], graph["time"] = "pbr" in now.switches, now.time
        effects.adjust(graph, "tonemap", exposure=now.sliders["exposure"])
        effects.adjust(graph, "bloom", strength=now.sliders["glow"])
        effects.adjust(graph, "ssao", strength=now.sliders["occlusion"])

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


camera = rg.Camera((2.3, 1.95, 9.9), fov_y=0.78, near=0.2, far=1000).look_at((-0.5, 1.5, 0))
sample = rg.Sample(build, camera=camera, modes=MODES, switches=SWITCHES, on=SWITCHES, sliders=SLIDERS, warm_up=11)

if __name__ == "__main__":
    sample.main()
