"""The model that `rendergraph view` shows, as its options ask for it."""

import argparse
import logging
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from rendergraph.app.device import Device
from rendergraph.core.checks import Size
from rendergraph.core.errors import Error
from rendergraph.core.text import printable
from rendergraph.graph.graph import Graph
from rendergraph.scene.drawing.environment import as_texture
from rendergraph.scene.drawing.view import SceneView, draw_scene
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.load import load, read
from rendergraph.scene.scene import Scene
from rendergraph.tools.orbit import Orbit

ALL_ROUND = tuple(np.linspace(0, math.tau, 24, endpoint=False))

_GREY = 0.1, 0.1, 0.1, 1.0
_Z_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_POSES = 12  # of an animation, that the frame is to hold
_LISTED = 20

_log = logging.getLogger("rendergraph")


class ViewedModel:
    """Reads the files and checks the options, with no device."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.files = args, {args.environment} if isinstance(args.environment, Path) else set()
        scene = self.scene = self._load()
        visible = scene.pose().visible
        if not any(node.primitives for node in scene.nodes if visible[node.index]):
            raise Error(f'The model "{args.file}" shows no triangles, lines or points.')
        self.cameras = [node for node in scene.cameras if visible[node.index]]
        self.camera = _chosen("camera", args.camera, [node.name for node in self.cameras])
        self.animation = _chosen("animation", args.animation, [each.name for each in scene.animations])
        self._environment = None if args.environment is None else as_texture(args.environment)

    def duration(self, animation: int | None) -> float:
        """With None, of the first: the others that play with it are parts of the same motion."""
        return self.scene.animations[animation or 0].duration if self.scene.animations else 0.0

    def framed(self, size: Size, animation: int | None, turns: Iterable[float], time: float | None = None) -> Orbit:
        """Without a time, it holds the whole of the animation."""
        duration = self.duration(animation)
        times = np.linspace(0, duration, _POSES if duration else 1, endpoint=False) if time is None else [time]
        boxes = np.array([self.scene.bounds(self.scene.pose(each, animation)) for each in times], float)
        box = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
        return Orbit.framing(box, size, math.radians(self.args.azimuth), math.radians(self.args.elevation), turns)

    def draw(self, graph: Graph, device: Device, outputs: Iterable[str] = ()) -> SceneView:
        args = self.args
        view = draw_scene(
            graph,
            self.scene,
            outputs=outputs,
            environment=self._environment,
            shadows=not args.no_shadows,
            samples=args.samples,
            tables="texture_tables" in device.features,
        )
        view.time, view.animation, view.exposure, view.point_size = (
            args.time,
            self.animation,
            args.exposure,
            args.point_size,
        )
        if args.background or not isinstance(args.environment, Path):
            *color, alpha = args.background or _GREY
            view.background = (*(min(each / args.exposure, 65000) for each in color), alpha)
        return view

    def _load(self) -> Scene:
        def make(folder: ModelFolder) -> Scene:
            scene = read(folder, int(args.scene) if (args.scene or "").isdecimal() else args.scene)
            self.files.update(folder.files() if args.out else ())
            return scene

        args = self.args
        if args.z_up and args.file.suffix.lower() in (".gltf", ".glb"):
            raise Error("--z-up is for OBJ, PLY and STL files. In glTF, y is always up.")
        with warnings.catch_warnings(record=True, action="always") as caught:
            scene = load(args.file, args.root, make, parts_only=False)
        for warning in caught or ():
            _log.warning("%s", for_a_shell(warning.message))
        for node in scene.nodes if args.z_up else ():
            node.transform = _Z_UP
        return scene


def for_a_shell(problem: object) -> str:
    """There is no line of Python to point at, and options stand for keywords."""
    message = re.sub(r"^\([^()]*:\d+\): | \([^()]*:\d+\)|, or pass an array", "", str(problem))
    return re.sub(r"\b(root|scene)=", r"--\1", message)


def _chosen(kind: str, text: str | None, names: Sequence[str]) -> int | None:
    """The index for a name or a number."""
    if text is None:
        return None
    if text in names:
        return names.index(text)
    if text.isdecimal() and int(text) < len(names):
        return int(text)
    known = [f'{n} "{printable(name)}"' if name else str(n) for n, name in enumerate(names[:_LISTED])]
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    raise Error(f"The model has no {kind} {text!r}. It has {', '.join(known) or 'none'}{more}.")
