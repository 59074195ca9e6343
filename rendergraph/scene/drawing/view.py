"""`draw_scene`, and the view that keeps its passes in step with the scene."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from rendergraph.core.checks import Size, flag, instance, is_whole, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.core.formats import FORMATS
from rendergraph.effects.antialiasing import jitter
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Group
from rendergraph.graph.texture import Texture
from rendergraph.scene.camera import Camera
from rendergraph.scene.drawing.contents import Contents
from rendergraph.scene.drawing.environment import Environment, EnvironmentBake, as_texture, studio
from rendergraph.scene.drawing.eyes import Eye, Framing, eye_of, first_camera
from rendergraph.scene.drawing.geometry import VERTEX_BUFFERS
from rendergraph.scene.drawing.lighting import SHADOW_SIZE, Lighting
from rendergraph.scene.drawing.parts import Parts, record, shader
from rendergraph.scene.drawing.paths import PathTracer, check_traceable
from rendergraph.scene.drawing.placing import Placer
from rendergraph.scene.drawing.raster import OUTPUTS, Raster
from rendergraph.scene.drawing.settings import ViewSettings
from rendergraph.scene.nodes import SceneNode, index_in
from rendergraph.scene.scene import Scene, is_lit_by

Method = Literal["raster", "paths"]

_THREADS_PER_BOX = 128  # as in measure.comp
_FRAME = record(
    to_clip="(4,4)f4",
    to_steady_clip="(4,4)f4",
    ray_origins="(3,3)f4",
    ray_directions="(3,3)f4",
    eye="3f4",
    forward="3f4",
    background="4f4",
    shows_environment="u4",
    environment_intensity="f4",
    environment_turn="2f4",
    light_count="u4",
    point_size="f4",
    opengl="u4",
)


def draw_scene(
    graph: Graph,
    scene: Scene,
    *,
    target: str | None = None,
    name: str = "scene",
    outputs: str | Iterable[str] = (),
    environment: Environment | None = None,
    shadows: bool | int = True,
    samples: int = 1,
    method: Method = "raster",
    tables: bool = True,
) -> "SceneView":
    """Add the group `name`, which draws `scene` into `target`, by default the output, and follows its edits.

    Each of `outputs` becomes the image "NAME/output": "depth", "normal", "object", "albedo", "position" or "motion".
    `shadows` may be the side of each shadow map in texels, by default 1,024. `samples` is for multisampling.
    `tables=False` is for a device without `"texture_tables"`. `method="paths"` needs `"ray_pipelines"`: each frame
    traces `samples` paths for each pixel, and shows the mean of all since the last change.
    """
    what = "draw_scene"
    instance(graph, Graph, f"{what}: graph")
    instance(scene, Scene, f"{what}: scene")
    one_of(method, get_args(Method), f"{what}: method")
    wanted = [one_of(each, OUTPUTS, f"{what}: an output") for each in items(outputs)]
    if not is_whole(samples) or samples not in (1, 2, 4, 8, 16, 32, 64):
        raise refuse(f"{what}: samples", f"needs a power of two up to 64, not {samples!r}.")
    if isinstance(shadows, bool | np.bool_):
        shadow_size = SHADOW_SIZE if shadows else 0
    else:
        shadow_size = whole(shadows, f"{what}: shadows, if it is not True or False,", 128, 4096)
    tables = flag(tables, f"{what}: tables")
    if method == "paths":
        if not shadow_size:
            raise refuse(f"{what}: shadows", 'paths always find them. Leave it out, or use method="raster".')
        check_traceable(scene)
        shadow_size, tables = 0, True  # Vulkan gives rays only to devices that can index textures
    image = graph.frame_buffer[
        one_of(graph.output if target is None else target, graph.frame_buffer, f"{what}: target")
    ]
    if FORMATS[image.format].depth or FORMATS[image.format].scalar != "float" or image.layers > 1 or image.slices:
        raise refuse(f"{what}: target", f'"{image.name}" must be a plain 2D image of colours.')
    prefix = f"{instance(name, str, f'{what}: name')}/"
    if name in graph.groups or any(
        each.startswith(prefix) for each in (*graph.passes, *graph.frame_buffer, *graph.groups)
    ):
        raise refuse(
            what, f'the graph already has a group "{name}", or names that start with "{prefix}". Give another name=.'
        )
    light = None if environment is None else as_texture(environment)
    return SceneView(graph, scene, name, image.name, wanted, light, shadow_size, samples, tables, method)


class SceneView(ViewSettings):
    """What `draw_scene` returns. Assigning a setting, or editing the scene, shows from the next frame on."""

    def __init__(
        self,
        graph: Graph,
        scene: Scene,
        name: str,
        target: str,
        outputs: list[str],
        environment: Texture | None,
        shadow_size: int,
        samples: int,
        tables: bool,
        method: Method,
    ) -> None:
        self._graph, self._scene, self._target = graph, scene, target
        self._shadow_size, self._tables, self._environment = shadow_size, tables, environment
        self._camera: Camera | SceneNode | None = None
        self._framing: Framing | None = None  # until a frame has told it the picture's shape
        self._contents: Contents | None = None
        self._studio, self._darkness = studio(), as_texture(0)
        traced = method == "paths"
        parts = self._parts = Parts(graph, name)
        with parts.group:
            self._bake = EnvironmentBake(parts)
            self._deform = parts.compute_pass("deform", "jobs", "influences", "differences", "moved", *VERTEX_BUFFERS)
            self._measure = parts.compute_pass("measure", "jobs", "moved", "boxes")
            self._place = parts.compute_pass("place", "instances", "objects", "placed")
            self._raster = Raster(parts, target, outputs, 1 if traced else samples, tables, shown=not traced)
            self._tracer = PathTracer(parts, target, samples) if traced else None
            self._tonemap = graph.fullscreen_pass(
                parts["tonemap"], shader("tonemap.frag"), color=target, bind={"source": parts["hdr"]}
            )
        self._rebuild()
        parts.group.before_frame = self._before_frame

    def __repr__(self) -> str:
        return f'<SceneView "{self.group.name}" of {self._scene}>'

    @property
    def scene(self) -> Scene:
        """What it draws."""
        return self._scene

    @property
    def group(self) -> Group:
        """Its passes and resources, to switch, move, remove or add to."""
        return self._parts.group

    @property
    def camera(self) -> Camera | SceneNode:
        """A `Camera`, or one of `scene.cameras`. By default the first of those, or else one that frames the scene."""
        if self._camera is None:
            self._camera = first_camera(self._scene)
        if self._camera is None:
            self._framing = Framing(self._scene, self._graph.space)
            self._camera = self._framing.camera
        return self._camera

    @camera.setter
    def camera(self, camera: Camera | SceneNode | None) -> None:
        if isinstance(camera, SceneNode) and camera.camera:
            index_in(list(self._scene.nodes), camera, "SceneView.camera")
        elif not isinstance(camera, Camera | None):
            raise refuse("SceneView.camera", f"needs a Camera, or a node that has a camera, not {camera!r}.")
        self._camera = camera

    @property
    def environment(self) -> Texture | None:
        """The light all round: a panorama's file or array, a `Texture` that is a panorama or a cube, or one radiance.

        With None, a scene that has no lights stands in a grey studio, and one that has gets no other light.
        """
        return self._environment

    @environment.setter
    def environment(self, environment: Environment | None) -> None:
        self._environment = None if environment is None else as_texture(environment)

    def _camera_for(self, size: Size) -> Camera | SceneNode:
        camera = self.camera
        if self._framing and self._framing.camera is camera:
            self._framing.fit(size[0] / size[1])
        self._framing = None
        return camera

    def _before_frame(self, size: Size) -> None:
        graph, group, scene = self._graph, self.group, self._scene
        size = graph.frame_buffer.size_of(self._parts["hdr"], size)
        pose = scene.pose(self.time if self.animation is None else self.time or 0, self.animation, loop=self.loop)
        contents = self._contents if self._contents and self._contents.is_of(scene) else self._rebuild()
        light = self._environment or (self._darkness if is_lit_by(contents.lights, scene, pose) else self._studio)
        if light is not self._bake.source:
            baked = self._bake.bake(light)
            self._raster.light_with(baked)
            if self._tracer:
                self._tracer.light_with(baked)

        steady = eye = eye_of(self._camera_for(size), pose, size)
        if self.jitter is not None:
            if self._tracer:
                raise refuse("SceneView.jitter", "paths already cover each pixel, and need no taa. Set it to None.")
            eye = replace(eye, lens=np.array(jitter(eye.lens, self.jitter, size), float))
        values, lights = self._placer.values(pose, eye.position), self._lighting.lights(pose, eye)
        self._place["worlds"] = values["worlds"]
        self._deform["joints"], self._deform["weights"] = values["joints"], values["weights"]
        if contents.first_sorted < len(contents.kinds):
            self._raster.sort(*self._placer.sorted_blends(pose, -eye.axes[2]))
        extent = partial(self._placer.corners, pose, eye.position)
        group["SceneViewpoints"] = self._lighting.viewpoints(lights, eye, extent)
        if contents.kinds or self._tracer:
            group["SceneLights"] = lights
        elif "SceneLights" in group:  # no shader is left to declare it
            del group["SceneLights"]
        group["SceneFrame"] = self._frame(eye, steady, size)
        if self._tracer:
            square = eye_of(self.camera, pose, (1, 1))  # so that renderers of different sizes do not disturb each other
            others = values["joints"], values["weights"], lights, self._frame(square, square, (1, 1))
            self._tracer.follow(values["worlds"], eye, self.bounces, light, *others)
        group["view"], group["projection"] = eye.view, eye.projection(graph.space)
        self._tonemap["exposure"], self._tonemap["compress"] = self.exposure, self.tonemap
        target = graph.frame_buffer.get(self._target)
        self._tonemap["encode"] = not (target and FORMATS[target.format].srgb)

    def _frame(self, eye: Eye, steady: Eye, size: Size) -> Any:
        opengl = self._graph.space == "opengl"
        up = 1 if opengl else -1
        from_pixels = np.array([[2 / size[0], 0, -1], [0, 2 * up / size[1], -up], [0, 0, 1]])
        origins, directions = eye.rays()
        row = (
            eye.to_clip,
            steady.to_clip,
            origins @ from_pixels,
            directions @ from_pixels,
            eye.position,
            -eye.axes[2],
            self.background or (0, 0, 0, 0),
            self.background is None and self._environment is not None,
            self.environment_intensity,
            (math.cos(self.environment_rotation), math.sin(self.environment_rotation)),
            self._lighting.count,
            self.point_size,
            opengl,
        )
        return np.array(row, _FRAME)

    def _rebuild(self) -> Contents:
        """After an edit of more than the pose. It counts as done only at its end, so an exception leaves it due."""
        parts, before, self._contents = self._parts, self._contents, None
        if self._tracer:
            check_traceable(self._scene)
        contents = Contents(self._scene, self._tables, before)
        geometry, objects = contents.geometry, contents.buffers["objects"]
        for part, rows in (geometry.buffers | contents.palette.buffers | contents.buffers).items():
            parts.table(part, rows)
        parts.scratch("placed", 64 * len(objects))
        parts.scratch("moved", 12 * geometry.deformed_count)
        self._deform.enabled, self._deform.threads = geometry.deformed_count > 0, max(geometry.deformed_count, 1)
        self._deform["job_count"] = jobs = len(contents.buffers["jobs"])
        parts.scratch("boxes", 32 * jobs)
        self._measure.enabled, self._measure.threads = contents.may_deform_bulbs, _THREADS_PER_BOX * max(jobs, 1)
        self._place.enabled, self._place.threads = len(objects) > 0, max(len(objects), 1)
        self._placer = Placer(contents, self._scene.pose())
        self._lighting = Lighting(contents.lights, self._shadow_size, self._graph.space)
        self._raster.fill(contents, self._lighting)
        if self._tracer:
            self._tracer.fill(contents)
        self._contents = contents
        return contents
