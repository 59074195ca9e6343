"""The passes that rasterise a scene. They are made once and only refilled, so passes inserted among them stay."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.formats import FormatName
from rendergraph.core.state import Sampler, Stencil
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.passes import RenderPass
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.tables import TextureTable
from rendergraph.graph.texture import Texture
from rendergraph.scene.drawing.contents import Contents, DrawKind, Run, runs_of
from rendergraph.scene.drawing.lighting import Lighting
from rendergraph.scene.drawing.motion import Motion
from rendergraph.scene.drawing.palette import Entry
from rendergraph.scene.drawing.parts import Parts, shader

# In the order of surface.frag's outputs, after the colour.
OUTPUTS: dict[str, FormatName] = {
    "depth": "r32f",
    "normal": "rgba32f",
    "object": "r32ui",
    "albedo": "rgba32f",
    "position": "rgba32f",
    "motion": "rg32f",
}
_COMMAND_BYTES = 20


class Raster:
    """Adds its passes where the graph is open. They leave the picture in "hdr", and its depth in "z".

    Unless it is `shown`, the picture goes where nothing reads it, so only the outputs and the depth are drawn.
    """

    def __init__(
        self, parts: Parts, target: str, outputs: Sequence[str], samples: int, tables: bool, *, shown: bool
    ) -> None:
        self._shown = shown
        self._parts, self._target, self._samples, self._tables = parts, target, samples, tables
        graph, self._motion = parts.graph, "motion" in outputs
        self._outputs = {
            location: parts.image(name, format, like=target, clear=0)
            for location, (name, format) in enumerate(OUTPUTS.items(), 1)
            if name in outputs
        }
        hdr = parts.image("hdr" if shown else "unseen", "rgba16f", like=target)
        color = self._color = parts.image("samples", "rgba16f", like=target, samples=samples) if samples > 1 else hdr
        depth, behind = parts["reversed z"], parts.image("behind", "rgba16f", like=target, mips=True)
        self._blank = Texture(np.zeros((1, 1, 4), np.uint8))
        self._mesh = Mesh(
            parts["indices"],
            position=parts["positions"],
            normal=parts["normals"],
            tangent=parts["tangents"],
            texcoords=parts["texcoords"],
            color=parts["colors"],
        )

        self._history = Motion(parts, self._motion)
        self._cull = parts.compute_pass("cull", "batches", "objects", "boxes", "placed", "shown", "commands")
        self._shadows = graph.render_pass(parts["shadows"], depth=parts["shadows"], bind=parts.named("shown", "placed"))
        self._background = graph.fullscreen_pass(parts["background"], shader("background.frag"), color=color)
        self._opaque = graph.render_pass(parts["opaque"], color={0: color}, depth=depth)
        self._blend = graph.render_pass(parts["blend"], color={0: color}, depth=depth)
        self._behind = graph.copy_pass(behind, color, behind)
        self._glass = graph.render_pass(parts["glass"], color={0: color}, depth=depth)
        self._over_glass = graph.render_pass(parts["blend over glass"], color={0: color}, depth=depth)
        if samples > 1:
            graph.copy_pass(parts["resolve"], color, hdr)
        self._truth = graph.render_pass(
            parts["outputs"], color=self._outputs or None, depth=parts.image("outputs z", "depth", like=target, clear=0)
        )
        graph.fullscreen_pass(
            parts["z"],
            Pipeline(shader("z.frag"), depth_test="always"),
            depth=parts.image("z", "depth", like=target),
            bind={"reversed": (depth, Sampler("nearest"))},
        )
        self._surfaces = self._opaque, self._blend, self._glass, self._over_glass, self._truth
        self._pages: list[Any] = []
        self._entries: list[list[Entry]] = []

    def light_with(self, environment: dict[str, Any]) -> None:
        for name in ("panorama", "cube", "is_cube"):
            self._background[name] = environment[name]
        for each in self._surfaces:
            for name in ("glossy", "diffuse", "albedos", "roughest_mip"):
                each[name] = environment[name]

    def fill(self, contents: Contents, lighting: Lighting) -> None:
        """Make the passes draw these."""
        parts, runs = self._parts, contents.runs
        objects, batches, views = len(contents.buffers["objects"]), len(contents.kinds), 1 + len(lighting.tiles)
        stages = {run.kind.stage for run in runs}
        self._runs, self._batch_count = runs, batches
        self._layers = {"glass", "blend"} <= stages
        # With one sample and nothing to see through, the picture's own pass gives the outputs too.
        self._outputs_apart = bool(self._outputs) and not (self._shown and self._samples == 1 and stages <= {"opaque"})
        self._material_constants = contents.palette.constants
        self._varyings = {"COLORED": contents.geometry.colored, "MOTION": self._motion}
        self._vertex = shader("surface.vert", {**self._varyings, "BUMPY": contents.palette.bumpy})
        self._lit = {"LIGHTS": lighting.count > 0, "SHADOWS": bool(lighting.tiles)}

        format: FormatName = "depth_stencil" if self._layers else "depth"
        parts.image("reversed z", format, like=self._target, samples=self._samples, clear=0)
        parts.image("shadows", "depth", size=lighting.atlas_size, clear=0)
        self._history.fill(contents)
        parts.scratch("shown", 2 * 4 * objects * views)
        parts.scratch("commands", 2 * _COMMAND_BYTES * batches * views)
        self._cull.enabled, self._cull.threads = batches > 0, (max(batches, 1), views)
        self._cull["object_count"], self._cull["first_sorted"] = objects, contents.first_sorted
        self._cull["order"] = np.zeros(1, np.uint32)
        self._behind.enabled = self._glass.enabled = "glass" in stages
        self._blend.enabled, self._over_glass.enabled = "blend" in stages, self._layers
        self._truth.enabled = self._outputs_apart
        color = {0: self._color} | ({} if self._outputs_apart else self._outputs)
        if self._opaque.color != color:
            self._opaque.color = color

        self._bind_resources(contents)
        self._fill_shadows(lighting)
        self._fill(self._opaque, [run for run in runs if run.kind.stage == "opaque"])
        self._fill(self._glass, [run for run in runs if run.kind.stage == "glass"])
        self._fill_blends([run for run in runs if run.kind.blended])

    def sort(self, order: Array, runs: list[Run]) -> None:
        self._cull["order"] = order
        if runs != self._blend_runs:
            self._fill_blends(runs)

    def _fill_blends(self, runs: list[Run]) -> None:
        self._blend_runs = runs
        self._fill(self._blend, runs)
        self._fill(self._over_glass, runs if self._layers else [])
        solid = [run for run in self._runs if not run.kind.blended]
        self._fill(self._truth, solid + runs if self._outputs_apart else [])

    def _bind_resources(self, contents: Contents) -> None:
        parts, entries = self._parts, [list(page) or [(self._blank, Sampler())] for page in contents.palette.pages]
        if entries != self._entries:
            self._entries = entries
            self._pages = [TextureTable(page) if self._tables else page for page in entries]
        bindings = {
            **parts.named("shown", "placed", "materials", "map_uses", "clips_before", "moved_before"),
            "shadows": (parts["shadows"], Sampler(compare="greater_equal")),
        }
        for each in self._surfaces:
            behind = parts["behind"] if each is self._glass else self._blank
            for name, bound in (bindings | {"behind": behind}).items():
                each[name] = bound

    def _fill(self, pass_: RenderPass, runs: list[Run]) -> None:
        pipelines = {kind: self._pipeline(pass_, kind) for kind in {run.kind for run in runs}}
        pass_.clear_draws()
        for kind, first, length in runs:
            self._draw(pass_, pipelines[kind], first, length, {"maps": self._pages[kind.page]})

    def _pipeline(self, pass_: RenderPass, kind: DrawKind) -> Pipeline:
        shades, glass = pass_ is not self._truth, pass_ is self._glass
        constants = self._material_constants | self._varyings | {name: on and shades for name, on in self._lit.items()}
        constants |= {
            "SHADES": shades,
            "GLASS": glass,
            "DISCARDS": kind.masked or not (shades or kind.stage == "opaque"),
        }
        # Glass shows the blended surfaces behind it and covers those in front. It marks where they are drawn again.
        stencil = Stencil(on_pass="replace") if glass else Stencil("equal") if pass_ is self._over_glass else None
        return Pipeline(
            vertex=self._vertex,
            fragment=shader("surface.frag", constants),
            topology=kind.topology,
            cull="none" if kind.double_sided else "back",
            depth_test="greater_equal",
            depth_write=not (shades and kind.blended),
            blend="premultiplied" if shades and kind.stage != "opaque" else None,
            stencil=stencil if self._layers else None,
        )

    def _fill_shadows(self, lighting: Lighting) -> None:
        """Triangles cast shadows with both sides. Glass casts none."""
        vertex = shader("shadow.vert")
        solid = Pipeline(vertex=vertex, depth_test="greater")
        holed = Pipeline(vertex=vertex, fragment=shader("shadow.frag", self._material_constants), depth_test="greater")
        kinds = [
            kind._replace(double_sided=False, page=kind.page * kind.has_holes)
            for kind, _, length in self._runs
            for _ in range(length)
        ]
        casters = [run for run in runs_of(kinds) if run.kind.topology == "triangles" and not run.kind.glass]
        self._shadows.clear_draws()
        for view, tile in enumerate(lighting.tiles, 1):
            for kind, first, length in casters:
                bind: dict[str, Any] = {}
                if kind.has_holes:
                    bind = {
                        "maps": self._pages[kind.page],
                        "blended": kind.blended,
                        **self._parts.named("materials", "map_uses"),
                    }
                first_batch = view * self._batch_count + first
                self._draw(
                    self._shadows, holed if bind else solid, first_batch, length, bind | {"viewpoint": view}, tile
                )

    def _draw(
        self, pass_: RenderPass, pipeline: Pipeline, first: int, length: int, bind: dict[str, Any], tile: Any = None
    ) -> None:
        """Each batch has two commands."""
        pass_.draw(
            pipeline,
            self._mesh,
            indirect=self._parts["commands"],
            first=2 * first,
            count=2 * length,
            bind=bind,
            stencil_ref=1,
            viewport=tile,
            scissor=tile,
        )
