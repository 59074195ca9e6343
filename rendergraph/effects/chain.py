"""What the effects share: naming, checks of their images, and the last pass, which is the switch."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rendergraph.core import bundled
from rendergraph.core.checks import instance, refuse
from rendergraph.core.declarations import ImageInfo
from rendergraph.core.errors import one_of
from rendergraph.core.formats import FORMATS, FormatName
from rendergraph.core.state import BlendName
from rendergraph.effects.options import OPTIONS, shader_values
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Group, effect_passes, make_effect
from rendergraph.graph.passes import Name
from rendergraph.graph.pipeline import Pipeline


def adjust(graph: Graph, name: str, /, **options: Any) -> None:
    """Change options of the effect called `name`, from the next frame on."""
    groups = instance(graph, Graph, "adjust: graph").groups
    if not (isinstance(name, str) and name in groups and (passes := effect_passes(groups[name]))):
        one_of(name, [key for key, group in groups.items() if effect_passes(group)], "adjust: the effect")
    for key in options:
        if key not in OPTIONS or not any(key in each for each in passes):
            one_of(key, [known for known in OPTIONS if any(known in each for each in passes)], f'An option of "{name}"')
    for key, value in shader_values(f'effect "{name}"', options).items():
        for each in passes:
            if key in each:
                each[key] = value


class Chain:
    """One use of an effect: a group, made at its first part. Inner passes and images are called "NAME/part"."""

    def __init__(
        self, effect: str, graph: Graph, source: str, target: str | None, name: str | None, **options: Any
    ) -> None:
        self._effect, self._graph = effect, instance(graph, Graph, f"{effect}: graph")
        self._source, self._target = self.color_image(source, "source"), target
        if target is not None and self.color_image(target, "target") == self._source:
            raise refuse(effect, f'cannot read and write "{source}" at once. Give another target, or none.')
        if target is not None and FORMATS[graph.frame_buffer[target].format].srgb and _is_encoded(graph, source):
            fix = 'Give tonemap an sRGB target too: target=graph.image("mapped", "rgba8_srgb").'
            raise refuse(effect, f'tonemap has encoded "{source}" as sRGB, and "{target}" would do so again. {fix}')
        self._options = shader_values(effect, options)
        self._name = self._choose_name(target if name is None else instance(name, str, f"{effect}: name"))
        self.result = self._name if target is None else target

    def flat_image(self, name: str, role: str) -> ImageInfo:
        """The declaration of an input, which a shader must be able to sample as a plain 2D image."""
        what, images = f"{self._effect}: {role}", self._graph.frame_buffer
        image = images[one_of(name, images, what)]
        if image.samples > 1 or image.layers > 1 or image.slices:
            raise refuse(
                what, f'"{name}" has several samples, layers or slices. Resolve it or copy one with a copy_pass.'
            )
        return image

    def color_image(self, name: str, role: str) -> ImageInfo:
        image = self.flat_image(name, role)
        if FORMATS[image.format].depth or FORMATS[image.format].scalar != "float":
            raise refuse(f"{self._effect}: {role}", f'needs colours, but "{name}" is a "{image.format}" image.')
        return image

    @property
    def float_format(self) -> FormatName:
        """A format for work in progress that loses nothing visible of the source."""
        format = FORMATS[self._source.format]
        return "rgba32f" if format.dtype in ("float32", "uint16", "int16") and not format.packed else "rgba16f"

    @cached_property
    def _group(self) -> Group:
        return self._graph.group(self._name)

    def image(self, part: str, format: FormatName, *, like: str | None = None, scale: float = 1, mips: int = 1) -> str:
        with self._group:
            return self._graph.image(
                f"{self._name}/{part}", format, like=like or self._source.name, scale=scale, mips=mips
            )

    def step(
        self, part: str, shader: str, color: Name, *options: str, blend: BlendName | None = None, **bind: Any
    ) -> None:
        """Add an inner pass. `options` names those of the effect that its shader takes."""
        pipeline = Pipeline(_shader(shader), blend=blend)
        with self._group:
            self._graph.fullscreen_pass(f"{self._name}/{part}", pipeline, color=color, bind=self._bound(options, bind))

    def finish(
        self, shader: str, *options: str, format: FormatName | None = None, also: Sequence[str] = (), **bind: Any
    ) -> str:
        """Add the last pass, which is one switch with the group."""
        source = self._source
        with self._group:
            if self._target is None:
                self._graph.image(self.result, format or source.format, like=source.name)
            self._graph.fullscreen_pass(
                self._name,
                _shader(shader),
                color=[self.result, *also],
                bind=self._bound(options, bind),
                bypass={self.result: source.name},
            )
        make_effect(self._group)
        return self.result

    def _bound(self, options: Sequence[str], bind: dict[str, Any]) -> dict[str, Any]:
        return {key: self._options[key] for key in options if key in self._options} | bind

    def _choose_name(self, wanted: str | None) -> str:
        taken = {*self._graph.passes, *self._graph.groups, *self._graph.frame_buffer.keys() - {self._target}}
        if wanted in taken:
            raise refuse(self._effect, f'the graph already has a pass, group or image "{wanted}". Give another name=.')
        numbered = itertools.chain([self._effect], (f"{self._effect}_{n}" for n in itertools.count(2)))
        return next(name for name in numbered if name not in taken) if wanted is None else wanted


def _is_encoded(graph: Graph, image: str) -> bool:
    """Whether it comes, through effects alone, from a tone map whose shader encodes."""
    for last in reversed([each for name, each in graph.passes.items() if name in graph.groups]):
        if image in last.bypass:
            if "encode" in last:
                return bool(last["encode"])
            image = last.bypass[image]
    return False


def _shader(name: str) -> Path:
    return bundled.ROOT / "shaders" / "effects" / f"{name}.frag"
