"""glTF's animations and skins."""

import numpy as np

from rendergraph.scene.animation import WIDTHS, Animated, Animation, Interpolation, Track
from rendergraph.scene.files.gltf.accessors import Accessors
from rendergraph.scene.files.gltf.document import JsonObject
from rendergraph.scene.primitives import Skin
from rendergraph.scene.scene import Scene

_INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
_PATHS: dict[str, Animated] = {name: name for name in ("translation", "rotation", "scale", "weights")}


def read_animation(source: JsonObject, accessors: Accessors, scene: Scene) -> Animation:
    tracks = []
    for channel in source.children("channels"):
        if "node" not in (target := channel.child("target")):
            continue  # An extension says what it animates.
        node, path = target.index("node", "nodes"), target.choice("path", _PATHS)
        if not (width := WIDTHS.get(path) or len(scene.nodes[node].weights)):
            continue
        sampler = source.item("samplers", channel.index("sampler", "samplers", source))
        interpolation = sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR")
        times = accessors.floats(sampler, "input", 1).ravel()
        values = accessors.floats(sampler, "output", WIDTHS.get(path, 1))
        shape = (len(times), 3, width) if interpolation == "cubic" else (len(times), width)
        if values.size != np.prod(shape):
            raise sampler.damaged(f"has {len(values)} values for {len(times)} times")
        with sampler.blamed():
            tracks.append(Track(node, path, times, values.reshape(shape), interpolation))
    return Animation(tracks, source.text("name", ""))


def read_skin(source: JsonObject, accessors: Accessors) -> Skin:
    joints = source.indices("joints", "nodes")
    matrices = np.tile(np.eye(4), (len(joints), 1, 1))
    if "inverseBindMatrices" in source:
        matrices = accessors.floats(source, "inverseBindMatrices", 16).reshape(-1, 4, 4).mT[: len(joints)]
    with source.blamed():
        return Skin(tuple(joints), matrices)
