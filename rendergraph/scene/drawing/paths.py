"""The passes that trace paths through a scene, and keep their mean for as long as nothing changes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rendergraph.core.checks import Array, refuse
from rendergraph.core.state import Sampler
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.ray_pipeline import HitGroup, RayPipeline
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.tables import TextureTable
from rendergraph.graph.texture import Texture
from rendergraph.scene.drawing.contents import Contents, glows
from rendergraph.scene.drawing.eyes import Eye
from rendergraph.scene.drawing.geometry import VERTEX_BUFFERS
from rendergraph.scene.drawing.palette import Entry
from rendergraph.scene.drawing.parts import Parts, shader
from rendergraph.scene.materials import Material
from rendergraph.scene.scene import Scene

_CELLS = 256, 128  # as in sky.glsl
_THINNEST = 1e-5  # of an object's largest scale


def check_traceable(scene: Scene) -> None:
    for node in scene.nodes:
        for primitive in node.primitives:
            if primitive.topology != "triangles":
                fix = 'Take them out, or use method="raster".'
                raise refuse('draw_scene: method="paths"', f"rays cannot hit the {primitive.topology} of {node}. {fix}")


class PathTracer:
    """Adds its passes where the graph is open. They leave the picture in "hdr"."""

    def __init__(self, parts: Parts, target: str, samples: int) -> None:
        self._parts, graph = parts, parts.graph
        hdr = parts.image("hdr", "rgba16f", like=target)
        mean = parts.image("mean", "rgba32f", like=target, persistent=True)
        # Each pixel knows what its mean is of, so a new renderer, a new size or a failed frame needs no care here.
        tally = parts.image("tally", "rgba32ui", like=target, persistent=True)
        sums = parts.image("sky sums", "r32f", size=(_CELLS[0] + 1, _CELLS[1]))
        self._sky = graph.compute_pass(
            parts["sky"], shader("paths/sky.comp"), threads=_CELLS[1], bind={"sums": sums, "taps": 4}, once=True
        )
        buffers = "objects", "boxes", "placed", "starts", "indices", "materials", "map_uses", *VERTEX_BUFFERS
        bind = {**parts.named(*buffers), "mean": mean, "tally": tally, "sums": (sums, Sampler("nearest"))}
        self._loop = graph.loop(parts["paths"], times=samples)  # it holds the bindings, which outlast its pass
        for name, bound in bind.items():
            self._loop[name] = bound
        graph.fullscreen_pass(
            parts["show"], shader("paths/show.frag"), color=hdr, bind={"mean": (mean, Sampler("nearest"))}
        )
        self._blank = Texture(np.zeros((1, 1, 4), np.uint8))
        self._constants: dict[str, int] = {}
        self._entries: list[Entry] = []
        self._meshes: dict[tuple[int, ...], Mesh] = {}
        self._contents: Contents | None = None
        self._state: list[object] = []
        self._epoch = 0

    def light_with(self, environment: dict[str, Any]) -> None:
        for name in ("panorama", "cube", "is_cube"):
            self._sky[name] = self._loop[name] = environment[name]
        self._loop["albedos"] = environment["albedos"]

    def fill(self, contents: Contents) -> None:
        """Make the passes trace these."""
        palette, batches = contents.palette, contents.buffers["batches"]
        if palette.constants != self._constants:
            for each in list(self._loop.passes.values()):
                each.remove()
            with self._loop:
                self._parts.graph.ray_pass(
                    self._parts["trace"], _pipeline(palette.constants), threads=self._parts["mean"]
                )
            self._constants = palette.constants
        if (entries := list(palette.pages[0]) or [(self._blank, Sampler())]) != self._entries:
            self._loop["maps"] = TextureTable(entries)
            self._entries = entries

        spans = np.column_stack([batches[name] for name in ("first_index", "first_vertex", "index_count")])
        self._parts.table("starts", spans[:, :2].repeat(batches["object_count"], axis=0))
        spans, which = np.unique(spans, axis=0, return_inverse=True)
        kept = self._meshes if self._contents and self._contents.geometry is contents.geometry else {}
        self._meshes = {span: kept.get(span) or self._mesh(contents, *span) for span in map(tuple, spans.tolist())}
        self._contents, self._state = contents, []
        materials = contents.buffers["objects"]["material"]
        self._world = self._loop["world"] = AccelerationStructure(
            list(self._meshes.values()),
            which.ravel().repeat(batches["object_count"]),
            np.zeros((len(materials), 3, 4), np.float32),
            opaque=np.array([_stops_every_ray(each) for each in palette.materials], bool)[materials],
        )

    def _mesh(self, contents: Contents, first_index: int, first_vertex: int, index_count: int) -> Mesh:
        geometry = contents.geometry
        indices = geometry.buffers["indices"][first_index : first_index + index_count]
        if first_vertex < geometry.deformed_count:
            return Mesh(indices + first_vertex, position=self._parts["moved"])
        return Mesh(indices, position=geometry.buffers["positions"][first_vertex:][: int(indices.max(initial=0)) + 1])

    def follow(self, worlds: Array, eye: Eye, bounces: int, environment: Texture, *others: Array) -> None:
        """Start afresh if any of these differs from the last frame's. `others` is whatever else the picture shows."""
        textures = environment, *(texture for texture, _ in self._entries)
        state = [eye.near, eye.far, bounces, environment, *(each.revision for each in textures)]
        state += [each.tobytes() for each in (worlds, *others)]
        if state == self._state:
            return
        assert self._contents
        objects, instances = self._contents.buffers["objects"], self._contents.buffers["instances"]
        outer = worlds[objects["world"]]
        matrices = outer[:, :, :3] @ instances[objects["instance"]]
        matrices[:, :, 3] += outer[:, :, 3]
        self._world.update(transforms=_thickened(matrices))
        self._epoch += 1
        for name, value in {"epoch": self._epoch, "bounces": bounces, "near": eye.near, "far": eye.far}.items():
            self._loop[name] = min(value, 1e30)
        self._state = state


def _pipeline(constants: Mapping[str, int]) -> RayPipeline:
    hit = HitGroup(shader("paths/found.rchit"), any=shader("paths/passes.rahit", constants))
    return RayPipeline(shader("paths/trace.rgen", constants), miss=[shader("paths/nothing.rmiss")], hit=[hit])


def _stops_every_ray(material: Material) -> bool:
    return material.alpha_mode == "opaque" and not (material.transmission or glows(material))


def _thickened(matrices: Array) -> Array:
    """Rays miss an object whose matrix has no inverse, so one that is scaled flat gets a trace of depth."""
    linear = matrices[:, :, :3].astype(float)
    with np.errstate(invalid="ignore"):
        flat = np.abs(np.linalg.det(linear)) < 1e-15 * np.abs(linear).max(axis=(1, 2)) ** 3
    left, scales, right = np.linalg.svd(linear[flat])
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]  # so that it is not mirrored
    matrices[flat, :, :3] = left * np.maximum(scales, _THINNEST * scales[:, :1])[:, None] @ right
    return matrices
