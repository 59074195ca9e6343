"""A scene as tables for the GPU: all that stays the same while its nodes move."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import count, groupby
from typing import Literal, NamedTuple

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.deform import is_skinned
from rendergraph.scene.drawing.geometry import SceneGeometry, ShapeKey, key_of
from rendergraph.scene.drawing.palette import Palette
from rendergraph.scene.drawing.parts import record
from rendergraph.scene.materials import Material
from rendergraph.scene.nodes import SceneNode
from rendergraph.scene.primitives import Primitive, PrimitiveKind, target_count
from rendergraph.scene.scene import Scene

_DOUBLE_SIDED, _BLENDED, _DEFORMED, _GLOWS, _SURFACE, _GLOWS_IN_PART = 1, 2, 4, 8, 16, 128  # as in objects.glsl
_DIMMEST_BULB = 0.1  # as in materials.glsl
_LONGEST_BATCH = 32  # one thread culls a batch
_OBJECT = record(centre="3f4", reach="3f4", world="u4", instance="u4", material="u4", node="u4", flags="u4", job="u4")
_BATCH = record(
    first_object="u4", object_count="u4", first_index="u4", index_count="u4", first_reversed="u4", first_vertex="u4"
)
_JOB = record(
    first_vertex="u4",
    vertex_count="u4",
    first_source="u4",
    first_influence="i4",
    first_joint="i4",
    first_weight="u4",
    target_count="u4",
    first_difference="6i4",
)

Stage = Literal["opaque", "glass", "blend"]


class DrawKind(NamedTuple):
    """What the objects of one draw have in common. Kinds sort in the order of their batches, blended ones last."""

    blended: bool
    glass: bool
    topology: PrimitiveKind
    masked: bool
    glows_in_part: bool
    double_sided: bool
    page: int

    @property
    def stage(self) -> Stage:
        return "blend" if self.blended else "glass" if self.glass else "opaque"

    @property
    def has_holes(self) -> bool:
        """Whether its textures decide where it casts a shadow."""
        return self.masked or self.blended or self.glows_in_part


class Run(NamedTuple):
    """Batches in a row that one draw takes."""

    kind: DrawKind
    first: int
    length: int


class _Use(NamedTuple):
    node: SceneNode
    primitive: Primitive
    key: ShapeKey
    skinned: bool


class Contents:
    """A batch is a few objects of one mesh and material. A blended object is a batch of its own, to be sorted.

    An object's `world` is its node's index, or for a skinned one a further row, that of the node's place in `skinned`.
    """

    def __init__(self, scene: Scene, tables: bool, before: "Contents | None") -> None:
        uses = [
            _Use(node, each, key_of(each), is_skinned(each, node)) for node in scene.nodes for each in node.primitives
        ]
        bent = [use for use in uses if use.skinned or target_count(use.primitive)]
        primitives, deformed = {use.key: use.primitive for use in uses}, tuple(use.key for use in bent)
        kept = before and before.geometry.keys == (frozenset(primitives), deformed)
        self.geometry: SceneGeometry = before.geometry if before and kept else SceneGeometry(primitives, deformed)
        self.palette = Palette((use.primitive.material for use in uses), tables)
        self.lights = scene.lights
        self.deformed = _vertex_counts(bent)
        self.may_deform_bulbs = bool(self.lights) and any(glows(use.primitive.material) for use in bent)
        self.skinned = list(dict.fromkeys(use.node for use in bent if use.skinned))
        self._revision, self._meshes = scene.revision, list({key.mesh: None for key in primitives})
        self._mesh_revisions = [mesh.revision for mesh in self._meshes]

        self._node_count = len(scene.nodes)
        self._skin_rows = {node: row for row, node in enumerate(self.skinned, self._node_count)}
        self._first_instance, instances = _instances(scene)
        self.kinds: list[DrawKind] = []  # of each batch
        self.buffers = {"instances": instances, "jobs": self._jobs(scene, bent), **self._batches(uses, bent)}
        self.runs = runs_of(self.kinds)
        self.first_sorted = sum(not kind.blended for kind in self.kinds)
        self.shapes = [(use.node, self.geometry.shapes[use.key], use.skinned) for use in uses]

    def is_of(self, scene: Scene) -> bool:
        return self._revision == scene.revision and self._mesh_revisions == [mesh.revision for mesh in self._meshes]

    def identities(self) -> Array:
        """For each object, a number that edits leave alone. A node's primitives share one, as they do a matrix."""
        objects, first = self.buffers["objects"], np.zeros(self._node_count, np.int64)
        for node, (start, _) in self._first_instance.items():
            first[node.index] = start
        skinned = objects["world"] != objects["node"]
        within = np.where(skinned, 0, 1 + objects["instance"] - first[objects["node"]])
        identities: Array = objects["node"].astype(np.int64) << 32 | within
        return identities

    def _jobs(self, scene: Scene, bent: list[_Use]) -> Array:
        pose, rows = scene.pose(), []
        for (node, primitive, key, skinned), first in zip(bent, self.geometry.first_deformed, strict=False):
            shape = self.geometry.shapes[key]
            skin = shape.first_influence, pose.first_joint[node.index] if skinned else -1
            morphs = max(pose.first_weight[node.index], 0), target_count(primitive), shape.first_difference
            rows.append((first, shape.vertex_count, shape.first_vertex, *skin, *morphs))
        return np.array(rows, _JOB)

    def _batches(self, uses: list[_Use], bent: list[_Use]) -> dict[str, Array]:
        numbers = {id(material): number for number, material in enumerate(self.palette.materials)}
        jobs = {id(use): job for job, use in enumerate(bent)}
        alike: dict[tuple[ShapeKey, int, int], list[_Use]] = defaultdict(list)
        for use in uses:
            alike[use.key, numbers[id(use.primitive.material)], jobs.get(id(use), -1)].append(use)
        kinds = {each: _kind(alike[each][0].primitive, self.palette.page_of[each[1]]) for each in alike}

        objects, batches, total = [np.empty(0, _OBJECT)], [], 0
        for each in sorted(alike, key=kinds.__getitem__):
            (key, number, job), kind = each, kinds[each]
            shape, rows = self.geometry.shapes[key], self._objects(alike[each])
            rows["centre"], rows["reach"], rows["material"] = shape.centre, shape.reach, number
            rows["flags"], rows["job"] = _flags(self.palette.materials[number], kind, job >= 0), max(job, 0)
            first_vertex = shape.first_vertex if job < 0 else self.geometry.first_deformed[job]
            ranges = shape.first_index, shape.index_count, shape.first_reversed, first_vertex
            step = 1 if kind.blended else _LONGEST_BATCH
            for first in range(0, len(rows), step):
                batches.append((total + first, min(step, len(rows) - first), *ranges))
                self.kinds.append(kind)
            objects.append(rows)
            total += len(rows)
        return {"objects": np.concatenate(objects), "batches": np.array(batches, _BATCH)}

    def _objects(self, uses: list[_Use]) -> Array:
        rows = []
        for node, _, _, skinned in uses:
            first, count = (0, 1) if skinned else self._first_instance.get(node, (0, 1))
            rows.append((node.index, self._skin_rows[node] if skinned else node.index, first, count))
        nodes, worlds, firsts, counts = np.array(rows).T
        objects = np.zeros(counts.sum(), _OBJECT)
        objects["node"], objects["world"] = nodes.repeat(counts), worlds.repeat(counts)
        objects["instance"] = np.arange(len(objects)) + (firsts + counts - counts.cumsum()).repeat(counts)
        return objects


def runs_of(kinds: list[DrawKind], first: int = 0) -> list[Run]:
    runs = []
    for kind, alike in groupby(kinds):
        runs.append(Run(kind, first, length := len(list(alike))))
        first += length
    return runs


def _vertex_counts(bent: list[_Use]) -> dict[Hashable, int]:
    """Of each deformed primitive in turn, under a key that other edits leave alone."""
    keys = [(use.node, use.key.mesh) for use in bent]
    repeats = defaultdict[Hashable, Iterator[int]](count)  # a node may have one mesh twice
    return {(*key, next(repeats[key])): len(key[1].attributes["position"]) for key in keys}


def _instances(scene: Scene) -> tuple[dict[SceneNode, tuple[int, int]], Array]:
    """For each node that has some, its first and their number. The first of all is the identity."""
    places, matrices, total = {}, [np.eye(4)[None]], 1
    for node in scene.nodes:
        if (instances := node.instances) is not None:
            places[node] = total, len(instances)
            matrices.append(instances)
            total += len(instances)
    return places, np.concatenate(matrices)[:, :3].astype(np.float32)


def _kind(primitive: Primitive, page: int) -> DrawKind:
    material, is_surface = primitive.material, primitive.topology == "triangles"
    glass = is_surface and material.transmission > 0 and not material.unlit
    blended = material.alpha_mode == "blend" and not glass
    has_volume = glass and material.thickness > 0  # whose inside glTF never shows
    double_sided = is_surface and material.double_sided and not blended and not has_volume
    masked, in_part = material.alpha_mode == "mask", _glows_in_part(material) and not blended
    return DrawKind(blended, glass, primitive.topology, masked, in_part, double_sided, page)


def glows(material: Material) -> bool:
    """Whether it may be the bulb round a light."""
    return material.unlit or max(material.emissive) >= _DIMMEST_BULB


def _glows_in_part(material: Material) -> bool:
    return glows(material) and not material.unlit and material.emissive_map is not None


def _flags(material: Material, kind: DrawKind, deformed: bool) -> int:
    is_surface = kind.topology == "triangles"
    return (
        _DOUBLE_SIDED * (material.double_sided and is_surface)
        | _BLENDED * (material.alpha_mode == "blend")
        | _DEFORMED * deformed
        | _GLOWS * glows(material)
        | _GLOWS_IN_PART * _glows_in_part(material)
        | _SURFACE * is_surface
    )
