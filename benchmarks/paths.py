"""`draw_scene(method="paths")` beside Mitsuba 3 on diffuse scenes: python benchmarks/paths.py [--out sheet.png]

Both get the same triangles, albedos, lights and camera, a box filter and 32 bounces. The room is open at the front, and
is lit in turn by a glowing panel, by punctual lights, and by a panorama with a sun. The command fails if a mean
radiance differs by more than 2%. It needs: pip install mitsuba
"""

import argparse
import sys

import mitsuba as mi
import numpy as np
from PIL import Image
from pyglm import glm

import rendergraph as rg

SIDE, BOUNCES, FOV_Y, EYE = 64, 32, 0.7, (0, 0, 3.7)
WHITE, RED, GREEN = (0.75, 0.75, 0.75), (0.7, 0.1, 0.1), (0.1, 0.6, 0.15)
LAMP, SUN = (0.2, 0.6, 0.3), glm.normalize(glm.vec3(-0.3, -0.4, -1))  # where one is, and where the other shines


def triangles(mesh, place, scale=1.0, angle=0.0, axis=(0, 1, 0)):
    """Three corners for each, in the world."""
    matrix = np.array(glm.translate(place) * glm.rotate(angle, axis) * glm.scale(glm.vec3(scale)))
    return (mesh.attributes["position"][mesh.indices.ravel()] @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)


def room(light):
    """Triangles, albedo and emission."""
    wall, box, x, z = rg.shapes.plane(2), rg.shapes.cube(), (1, 0, 0), (0, 0, 1)
    things = [
        (triangles(wall, (0, -1, 0)), WHITE, 0),
        (triangles(wall, (0, 1, 0), 1, np.pi, x), WHITE, 0),
        (triangles(wall, (0, 0, -1), 1, np.pi / 2, x), WHITE, 0),
        (triangles(wall, (-1, 0, 0), 1, -np.pi / 2, z), RED, 0),
        (triangles(wall, (1, 0, 0), 1, np.pi / 2, z), GREEN, 0),
        (triangles(box, (-0.35, -0.4, -0.3), (0.6, 1.18, 0.6), 0.3), WHITE, 0),
        (triangles(rg.shapes.sphere(segments=16), (0.45, -0.64, 0.3), 0.35), (0.2, 0.3, 0.8), 0),
    ]
    return [*things, (triangles(box, (0, 0.9, 0), (0.9, 0.05, 0.9)), WHITE, 4)] if light == "panel" else things


def panorama():
    down, around = np.meshgrid(np.linspace(0, 1, 256), np.linspace(0, 1, 512), indexing="ij")
    sun = np.exp(-((down - 0.38) ** 2 + 4 * (around - 0.93) ** 2) / 0.03**2)
    return ((1 - down[..., None]) * (0.3, 0.5, 0.9) + sun[..., None] * (100, 90, 70)).astype(np.float32)


def ours(light, paths, device):
    scene, graph = rg.Scene(), rg.Graph()
    for corners, albedo, glow in room(light):
        scene.add(rg.Mesh(position=corners), rg.Material(albedo, specular=0, emissive=(glow,) * 3, double_sided=True))
    if light == "punctual":
        scene.add(transform=glm.translate(LAMP)).light = rg.Light("point", intensity=1)
        scene.add(transform=glm.inverse(glm.lookAt((0, 0, 0), SUN, (0, 1, 0)))).light = rg.Light("directional")
    environment = panorama() if light == "panorama" else 0
    view = rg.draw_scene(graph, scene, method="paths", samples=64, environment=environment)
    view.camera, view.bounces = rg.Camera(EYE, fov_y=FOV_Y).look_at((0, 0, 0)), BOUNCES
    with rg.Renderer(graph, (SIDE, SIDE), device=device) as renderer:
        return [renderer.render("scene/mean")["scene/mean"][..., :3].copy() for _ in range(paths // 64)][-1]


def theirs(light, paths):
    def rgb(value):
        return {"type": "rgb", "value": value}

    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": BOUNCES + 1},
        "sensor": {
            "type": "perspective",
            "fov": np.degrees(FOV_Y),
            "to_world": mi.ScalarTransform4f().look_at(EYE, (0, 0, 0), (0, 1, 0)),
            "film": {"type": "hdrfilm", "width": SIDE, "height": SIDE, "rfilter": {"type": "box"}},
        },
    }
    for number, (corners, albedo, glow) in enumerate(room(light)):
        options = mi.Properties()
        options["bsdf"] = mi.load_dict({"type": "twosided", "both": {"type": "diffuse", "reflectance": rgb(albedo)}})
        if glow:
            options["emitter"] = mi.load_dict({"type": "area", "radiance": rgb(glow)})
        mesh = scene[f"mesh{number}"] = mi.Mesh(f"mesh{number}", len(corners), len(corners) // 3, options)
        buffers = mi.traverse(mesh)
        buffers["vertex_positions"], buffers["faces"] = corners.ravel(), np.arange(len(corners), dtype=np.uint32)
        buffers.update()
    if light == "punctual":
        scene["lamp"] = {"type": "point", "position": LAMP, "intensity": rgb(1)}
        scene["sun"] = {"type": "directional", "direction": tuple(SUN), "irradiance": rgb(1)}
    if light == "panorama":  # Mitsuba has -z at the edge
        scene["sky"] = {"type": "envmap", "bitmap": mi.Bitmap(np.roll(panorama(), 256, axis=1))}
    return np.array(mi.render(mi.load_dict(scene), spp=paths))


def blocks(picture):
    return picture.reshape(8, SIDE // 8, 8, SIDE // 8, 3).mean(axis=(1, 3, 4))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paths", type=int, default=1024, choices=[64, 256, 1024, 4096], help="for each pixel")
    parser.add_argument("--out", help="a picture with ours above Mitsuba's")
    args = parser.parse_args()
    mi.set_variant("scalar_rgb")
    pairs, worst = [], 0
    with rg.Device() as device:
        print(f"{device.info.name}, Mitsuba {mi.__version__}, {SIDE}x{SIDE}, {args.paths} paths for each pixel\n")
        print("| Light | Mean radiance | Mitsuba's | Difference | Of 8x8 blocks, RMS |\n|---|---|---|---|---|")
        for light in ("panel", "punctual", "panorama"):
            own, other = ours(light, args.paths, device), theirs(light, args.paths)
            off, local = own.mean() / other.mean() - 1, np.sqrt(np.mean((blocks(own) / blocks(other) - 1) ** 2))
            print(f"| {light} | {own.mean():.4f} | {other.mean():.4f} | {off:+.2%} | {local:.1%} |", flush=True)
            pairs.append(np.vstack([own, other]))
            worst = np.maximum(worst, abs(off))
    if args.out:
        Image.fromarray((255 * np.hstack(pairs).clip(0, 1) ** (1 / 2.2)).astype(np.uint8)).save(args.out)
    return 0 if worst <= 0.02 else 1


if __name__ == "__main__":
    sys.exit(main())
