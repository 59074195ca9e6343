"""Materials under directional, point and spot lights.

Each light adds a diffuse term, which depends on how the surface faces it, and a highlight, which depends on the eye
too. The shader's structs are filled from dicts, and its arrays of structs from lists of dicts: members go by name, so
there is no padding to get right.
"""

import math

from _scenery import AMBER, BLUE, CORAL, PLUM, TEAL, place, thing, tiles

import rendergraph as rg

MODES = ["all lights", "directional", "point", "spot"]
SWITCHES = {"phong": "Phong's highlights instead of Blinn's"}
DARK = (0.0, 0.0, 0.0)
LAMP_COLORS = [(1.0, 0.35, 0.08), (0.1, 0.5, 1.0), (1.0, 0.15, 0.5)]
MATERIALS = [  # a colour, and the highlight's colour and tightness
    (CORAL, {"specular": DARK, "shininess": 1}),  # chalk
    (TEAL, {"specular": (0.3, 0.3, 0.3), "shininess": 12}),  # rubber
    (AMBER, {"specular": (2.0, 1.3, 0.4), "shininess": 40}),  # gold
    (BLUE, {"specular": (1.5, 1.5, 1.5), "shininess": 120}),  # plastic
    (PLUM, {"specular": (4.0, 4.0, 4.0), "shininess": 500}),  # lacquer
]
SUN = {"direction": (0.48, -0.64, -0.6), "color": (1.1, 1.0, 0.85)}
SPOT = {"position": (0, 5, 1.5), "direction": (0, -0.96, -0.28), "inner": 0.36, "outer": 0.45, "color": (30, 27, 21)}


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")

    lit, lamp = rg.Pipeline(shaders / "lighting/lit.hlsl"), rg.Pipeline(shaders / "common/lamp.hlsl")
    ball, polished = rg.shapes.sphere(), {"specular": (0.5, 0.5, 0.5), "shininess": 60}
    floor = thing(place((0, 0, 0)), (0.55, 0.55, 0.55), tiles())
    scene = graph.render_pass("scene", color="screen", depth="depth")
    scene.draw(lit, rg.shapes.plane(60, repeat=30), bind=floor | {"material": polished})
    for x, (color, material) in enumerate(MATERIALS, -2):
        scene.draw(lit, ball, bind=thing(place((1.5 * x, 0.6, 0), 0.6), color) | {"material": material})

    bulbs = graph.render_pass("bulbs", color="screen", depth="depth")
    markers = [bulbs.draw(lamp, ball, bind={"tint": color}) for color in LAMP_COLORS]

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        sun, bulbs.enabled, spot = now.mode == 2, now.mode in (1, 3), now.mode in (1, 4)
        lamps = []
        for number, (marker, color) in enumerate(zip(markers, LAMP_COLORS, strict=True)):
            angle = 0.5 * now.time + number * math.tau / 3
            position = (3.6 * math.cos(angle), 1.1, 2.2 * math.sin(angle))
            marker["model"] = place(position, 0.08)
            lamps.append({"position": position, "color": color, "power": 3.0 * bulbs.enabled})
        scene["lamps"] = lamps
        scene["sun"] = SUN | {"power": 1.0 if sun else 0.04 * (now.mode == 1)}
        scene["spot"] = SPOT | {"power": 1.0 * spot}
        scene["phong"] = "phong" in now.switches

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 3.2, 5.4)).look_at((0, 0.25, 0)), modes=MODES, switches=SWITCHES)

if __name__ == "__main__":
    sample.main()
