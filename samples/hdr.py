"""High dynamic range: keep light above 1 in a float image, and fit it to the display last.

The lamp at the end of the tunnel is a hundred times brighter than the others. An 8-bit image would cut it off at 1,
and the bricks around it would be one white patch, as in mode 1. A tone curve bends the whole range into 0 to 1 instead.

With `adapt`, the exposure follows the picture as an eye does: the smallest mip of an image is its average.
"""

from _scenery import bricks, place, planks, thing

import rendergraph as rg

MODES = ["clipped", "Reinhard", "exponential", "ACES"]
SWITCHES = {"adapt": "choose the exposure from the picture's brightness: fly down the tunnel"}
LAMPS = [
    {"position": (0, 0.3, -11.3), "color": (60, 48, 33)},
    {"position": (-1.1, 0.5, -2.5), "color": (0.55, 0.1, 0.03)},
    {"position": (1.1, -0.6, -1.5), "color": (0.04, 0.16, 0.6)},
]


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("light", "rgba16f")
    graph.image("depth", "depth")

    lit, cube = rg.Pipeline(shaders / "hdr/tunnel.hlsl"), rg.shapes.cube()
    wall, floor = thing(None, picture=bricks()[0]), thing(None, picture=planks())
    scene = graph.render_pass("scene", color="light", depth="depth", bind={"lamps": LAMPS})
    scene.draw(lit, cube, bind=wall | {"model": place((0, 0, -4), (3.4, 3, 18))})
    scene.draw(lit, cube, bind=floor | {"model": place((0, -1.5, -4), (3.4, 0.2, 18))})
    for z in (-3.5, -6.5, -9.5):
        for position, size in [
            ((-1.6, 0, z), (0.4, 3, 0.4)),
            ((1.6, 0, z), (0.4, 3, 0.4)),
            ((0, 1.4, z), (3, 0.3, 0.3)),
        ]:
            scene.draw(lit, cube, bind=floor | {"model": place(position, size)})

    graph.image("brightness", "r16f", size=(64, 64), mips=True, clear=-2.5)  # 2 ** -2.5 is a middle grey
    meter = graph.fullscreen_pass("meter", shaders / "hdr/meter.hlsl", color="brightness")
    graph.mipmap_pass("average", "brightness")
    tonemap = graph.fullscreen_pass("tonemap", shaders / "hdr/tonemap.hlsl", color="screen")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        tonemap["mode"] = now.mode
        meter.enabled = "adapt" in now.switches  # while it is off, its image holds the clear value

    return update


camera = rg.Camera((0.5, -0.2, 1.5), fov_y=0.8).look_at((-0.3, -0.1, -12))
sample = rg.Sample(build, camera=camera, modes=MODES, mode=2, switches=SWITCHES)

if __name__ == "__main__":
    sample.main()
