"""Ray tracing beside hand-written Vulkan, in one process and in turns: python benchmarks/rays.py [--tiny]

Both sides run the same shaders on the same scene with three frames in flight, and must give the same picture. A rate is
the median of several turns. CPU time is the median wall time of handing over one frame's matrices and submitting it,
in bursts that fit in flight, so that none waits for the GPU. `--tiny` is for software drivers.
"""

import argparse
import sys
import time
from statistics import median
from typing import NamedTuple

import numpy as np
from plain_rays import IN_FLIGHT, PlainTracer, RayGpu

import rendergraph as rg

HEAD = "#version 460\n#extension GL_EXT_ray_tracing : require\n"
GENERATE = """
layout(binding = 0) uniform accelerationStructureEXT world;
layout(binding = 1) writeonly buffer Pixels { uint pixels[]; };
layout(location = 0) rayPayloadEXT uint found;

vec3 noise(uint x) {
    uvec3 bits = x * uvec3(0x9e3779b1u, 0x85ebca77u, 0xc2b2ae3du);
    return vec3(((bits ^ bits >> 15) * 0x27d4eb2fu) >> 8) / 8388608 - 1;
}

void main() {
    uint index = gl_LaunchIDEXT.y * gl_LaunchSizeEXT.x + gl_LaunchIDEXT.x;
    vec2 at = (2 * vec2(gl_LaunchIDEXT.xy) + 1 - gl_LaunchSizeEXT.xy) / gl_LaunchSizeEXT.y;
    vec3 origin = SCATTERED ? noise(index) : vec3(0, 0, 2.2);
    vec3 direction = SCATTERED ? noise(~index) : vec3(0.5 * at, -1);
    traceRayEXT(world, gl_RayFlagsOpaqueEXT, 0xff, 0, 0, 0, origin, 0, direction, 1000, 0);
    pixels[index] = found;
}"""
PAYLOAD = "layout(location = 0) rayPayloadInEXT uint found;"
MISS = PAYLOAD + "void main() { found = 0; }"
HIT = PAYLOAD + "void main() { found = (gl_InstanceID + 1) << 16 | gl_PrimitiveID; }"


class RayCase(NamedTuple):
    name: str
    size: tuple[int, int]
    objects: int
    segments: int  # of the torus that each object is
    scattered: bool = False
    moves: bool = False


CASES = [
    RayCase("camera rays", (1920, 1080), 256, 96),
    RayCase("scattered rays", (1920, 1080), 256, 96, scattered=True),
    RayCase("moving objects", (1280, 720), 10_000, 24, moves=True),
]


def poses(count):
    """A few arrangements of the same objects, each turned at random within a cube."""
    random, matrices = np.random.default_rng(0), np.tile(np.eye(4, dtype="f4"), (4, count, 1, 1))
    matrices[..., :3, :3] = np.linalg.qr(random.normal(size=(4, count, 3, 3)))[0] * 0.6 / count ** (1 / 3)
    matrices[..., :3, 3] = random.uniform(-1, 1, (count, 3)) + random.normal(0, 0.01, (4, count, 3))
    return list(matrices)


class GraphTracer:
    def __init__(self, device, sources, mesh, transforms, size):
        shader = {name: rg.Shader(source=text) for name, text in sources.items()}
        graph = rg.Graph()
        self.world = graph["world"] = rg.AccelerationStructure([mesh], [0] * len(transforms), transforms)
        graph.buffer("pixels", np.zeros(size[0] * size[1], "u4"))
        pipeline = rg.RayPipeline(shader["rgen"], miss=[shader["rmiss"]], hit=[rg.HitGroup(shader["rchit"])])
        graph.ray_pass("trace", pipeline, threads=size)
        self.renderer = rg.Renderer(graph, (1, 1), device=device, frames_in_flight=IN_FLIGHT)
        self.wait = self.renderer.wait

    def frame(self, transforms):
        if transforms is not None:
            self.world.update(transforms=transforms)
        self.renderer.render()

    def picture(self):
        return self.renderer.read("pixels")


def frames_a_second(tracer, moves, seconds):
    start, count = time.perf_counter(), 0
    while not count or time.perf_counter() - start < seconds:
        for transforms in moves:
            tracer.frame(transforms)
        count += len(moves)
    tracer.wait()
    return count / (time.perf_counter() - start)


def cpu_seconds(tracer, moves, bursts):
    """The first frame of a burst runs on a core that has just slept, so it does not count."""
    times = []
    for burst in range(bursts):
        for frame in range(IN_FLIGHT):
            start = time.perf_counter()
            tracer.frame(moves[(burst + frame) % len(moves)])
            times += [time.perf_counter() - start] if frame else []
        tracer.wait()
    return median(times)


def compare(case, device, gpu, turns, seconds, bursts):
    """The frames a second and the CPU seconds, each of rendergraph and then of hand-written Vulkan."""
    generate = f"#define SCATTERED {str(case.scattered).lower()}" + GENERATE
    sources = {"rgen": HEAD + generate, "rmiss": HEAD + MISS, "rchit": HEAD + HIT}
    mesh, arrangements = rg.shapes.torus(segments=case.segments), poses(case.objects)
    arrays, moves = (mesh.attributes["position"], mesh.indices), arrangements if case.moves else [None] * 4
    ours = GraphTracer(device, sources, mesh, arrangements[0], case.size)
    tracers = ours, PlainTracer(gpu, sources, arrays, arrangements[0], case.size, case.moves)
    for tracer in tracers:
        frames_a_second(tracer, moves * 2, 0)
    one, other = (tracer.picture() for tracer in tracers)
    # Where two triangles are equally near, either may win.
    if np.mean(one != other) > 1e-4 or np.mean(one > 0) < 0.1:
        sys.exit(
            f"{case.name}: {np.mean(one != other):.2%} of the pixels differ, and {np.mean(one > 0):.0%} show a hit."
        )
    rounds = [
        [(frames_a_second(tracer, moves, seconds), cpu_seconds(tracer, moves, bursts)) for tracer in tracers]
        for _ in range(turns)
    ]
    ours.renderer.close()
    return np.median(rounds, axis=0).T, case.objects * len(mesh.indices) // 3


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tiny", action="store_true", help="small scenes and short turns")
    tiny = parser.parse_args().tiny
    with rg.Device() as device:
        if "ray_pipelines" not in device.features:
            sys.exit(f"{device.info.name} lacks ray pipelines.")
        gpu = RayGpu(device.info.name)
        print(f"{device.info.name}: rendergraph / hand-written Vulkan\n")
        print(
            "| Case | Triangles | Million rays a second | Frames a second | Speed | CPU, µs a frame | CPU |\n"
            + "|---" * 7
            + "|"
        )
        for case in CASES:
            case = case._replace(size=(48, 27), objects=case.objects // 50, segments=8) if tiny else case
            (rates, costs), triangles = compare(case, device, gpu, *((1, 0, 2) if tiny else (5, 0.4, 10)))
            rays = rates * case.size[0] * case.size[1] / 1e6
            pairs = ["{:,.{n}f} / {:,.{n}f}".format(*pair, n=int(pair[0] < 100)) for pair in (rays, rates, costs * 1e6)]
            speed, cost = f"{rates[0] / rates[1]:.0%}", f"{costs[0] / costs[1]:.2f}x"
            print(
                f"| {case.name} | {triangles:,} | {pairs[0]} | {pairs[1]} | {speed} | {pairs[2]} | {cost} |", flush=True
            )


if __name__ == "__main__":
    main()
