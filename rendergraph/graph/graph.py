"""The graph: named images and buffers, and the passes that use them."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import MAX_BYTES, Size, finite, flag, instance, pixel_size, refuse, whole
from rendergraph.core.declarations import BufferDeclaration, FrameBuffer, ImageDeclaration, clear_value
from rendergraph.core.errors import one_of, suggestion, user_site
from rendergraph.core.formats import FORMATS, FormatName
from rendergraph.core.views import Clear, as_view, clear_numbers, whole_name
from rendergraph.graph.arrays import numbers
from rendergraph.graph.changes import Watchers
from rendergraph.graph.draws import Rectangle
from rendergraph.graph.passes import (
    Colors,
    ComputePass,
    CopyPass,
    CustomPass,
    FullscreenPass,
    Name,
    Pass,
    RenderPass,
    Threads,
)
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.shader import ShaderLike, source_of
from rendergraph.graph.values import Bindings, Scope, capture_all
from rendergraph.spirv.interface import Recipe

MAX_PASSES = 10_000

Bypass = Mapping[str, str] | None
_P = TypeVar("_P", bound=Pass)


class Graph(Scope):
    """A frame: named images and buffers, and passes in order. `graph[name] = value` binds a value for every pass.

    The image `output` is what a window shows. It is "rgba8" unless it is declared otherwise.
    """

    def __init__(self, output: Name = "screen") -> None:
        super().__init__(Watchers())
        output = self._output = whole_name(output, "Graph: output")
        self._images = {output: ImageDeclaration(output, FORMATS["rgba8"], (0, 0, 0, 0))}
        self._buffers: dict[str, BufferDeclaration] = {}
        self._passes: dict[str, Pass] = {}

    @property
    def output(self) -> str:
        """The name of the output image."""
        return self._output

    @property
    def frame_buffer(self) -> FrameBuffer:
        """The named images."""
        return FrameBuffer(self._images)

    @property
    def passes(self) -> Mapping[str, Pass]:
        """The passes by name, in order."""
        return MappingProxyType(self._passes)

    def image(
        self,
        name: str,
        format: FormatName = "rgba8",
        *,
        clear: Clear | None = None,
        size: Size | None = None,
        scale: float = 1.0,
        like: Name | None = None,
        samples: int = 1,
        mips: int | bool = 1,
        layers: int = 1,
        cube: bool = False,
        persistent: bool = False,
    ) -> str:
        """Declare an image and return its name.

        Its size is `size`, or that of the image `like`, or the renderer's, times `scale`. `clear` defaults to zeros,
        or (1.0, 0) for depth and stencil. `mips=True` is the whole chain. A cube has six layers, or a multiple of six.
        A persistent image keeps its content from frame to frame.
        """
        what = f'image "{name}"'
        self._claim(name, what)
        kind = FORMATS[one_of(format, FORMATS, f"{what}: format")]
        try:
            colour = clear_value(None if clear is None else clear_numbers(clear, what), kind)
        except (ValueError, TypeError) as error:
            raise refuse(what, f"{error}.") from None
        cube, layers = flag(cube, f"{what}: cube"), whole(layers, f"{what}: layers", 1, 2048)
        model = None if like is None else as_view(like, f"{what}: like")
        image = ImageDeclaration(
            name,
            kind,
            colour,
            None if size is None else pixel_size(size, f"{what}: size"),
            finite(scale, f"{what}: scale") * 0.5 ** min(model.mip or 0 if model else 0, 32),
            model.name if model else None,
            whole(samples, f"{what}: samples", 1, 64),
            None if mips is True else whole(1 if mips is False else mips, f"{what}: mips", 1, 16),
            6 if cube and layers == 1 else layers,
            cube,
            flag(persistent, f"{what}: persistent"),
            user_site(),
        )
        if problem := _contradiction(image):
            raise refuse(what, problem)
        self._images[name] = image
        self._restructure()
        return name

    def buffer(
        self, name: str, data: ArrayLike | None = None, *, nbytes: int | None = None, persistent: bool = False
    ) -> str:
        """Declare a buffer and return its name.

        With `data` it is persistent, starts with that content and reads back in that dtype and shape.
        Otherwise it has `nbytes` of zeros, and reads back as bytes.
        """
        what = f'buffer "{name}"'
        self._claim(name, what)
        if name == self._output:
            raise refuse(what, "the graph's output is an image. Give the buffer another name.")
        array = None if data is None else np.array(numbers(data, f"{what}: data"), order="C")
        if nbytes is None and (array is None or not array.size):
            raise refuse(what, "needs data that is not empty, or nbytes=.")
        size = 0 if nbytes is None else whole(nbytes, f"{what}: nbytes", 1, MAX_BYTES)
        kept = flag(persistent, f"{what}: persistent") or array is not None
        self._buffers[name] = BufferDeclaration(name, array, size, kept, user_site())
        self._restructure()
        return name

    def remove(self, name: str) -> None:
        """Forget an image or buffer. The output goes back to its default declaration."""
        instance(name, str, "Graph.remove")
        if self._images.pop(name, None) is None and self._buffers.pop(name, None) is None:
            known = [*self._images, *self._buffers]
            raise refuse("Graph.remove", f'there is no image or buffer "{name}". {suggestion(name, known)}')
        self._images.setdefault(self._output, Graph(self._output)._images[self._output])
        self._restructure()

    def render_pass(
        self,
        name: str,
        *,
        color: Colors = None,
        depth: Name | None = None,
        bind: Bindings | None = None,
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> RenderPass:
        """Add a pass to draw in. `color` is one image, a list, or {location: image}."""
        return self._add(RenderPass(self, name, color, depth), bind, enabled, bypass, once)

    def fullscreen_pass(
        self,
        name: str,
        shader_or_pipeline: ShaderLike | Pipeline,
        *,
        color: Colors = None,
        depth: Name | None = None,
        bind: Bindings | None = None,
        viewport: Rectangle | None = None,
        scissor: Rectangle | None = None,
        stencil_ref: int = 0,
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> FullscreenPass:
        """Add a pass that draws one triangle over its targets.

        A fragment shader is enough: its first input is the uv, (0, 0) at the top left. The file's `vs_main` wins.
        """
        pipeline = shader_or_pipeline if isinstance(shader_or_pipeline, Pipeline) else Pipeline(shader_or_pipeline)
        added = FullscreenPass(self, name, color, depth, pipeline)
        added.viewport, added.scissor, added.stencil_ref = viewport, scissor, stencil_ref
        return self._add(added, bind, enabled, bypass, once)

    def compute_pass(
        self,
        name: str,
        shader: ShaderLike,
        *,
        threads: Threads | None = None,
        indirect: str | None = None,
        bind: Bindings | None = None,
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> ComputePass:
        """Add a dispatch.

        `threads` is a count, a tuple, or an image (one for each texel), rounded up to the shader's groups.
        `indirect` instead names a buffer that holds three counts of groups.
        """
        if (threads is None) == (indirect is None) or shader is None:
            raise refuse(f'pass "{name}"', "needs a shader, and either threads= or indirect=.")
        added = ComputePass(self, name, Recipe(compute=source_of(shader)), indirect)
        added.threads = threads
        return self._add(added, bind, enabled, bypass, once)

    def copy_pass(
        self, name: str, source: Name, target: Name, *, enabled: bool = True, bypass: Bypass = None, once: bool = False
    ) -> Pass:
        """Add a pass that copies, converts, scales or resolves. It fills each mip of `target`, or the one named."""
        if source is None:
            raise refuse(f'pass "{name}"', "needs a source.")
        return self._add(CopyPass(self, name, source, target), None, enabled, bypass, once)

    def mipmap_pass(
        self, name: str, image: Name, *, enabled: bool = True, bypass: Bypass = None, once: bool = False
    ) -> Pass:
        """Add a pass that fills the smaller mips of `image` from its first."""
        return self._add(CopyPass(self, name, None, image), None, enabled, bypass, once)

    def custom_pass(
        self,
        name: str,
        record: Callable[[Any, Mapping[Name, Any]], None],
        *,
        reads: Name | Sequence[Name] = (),
        writes: Name | Sequence[Name] = (),
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> Pass:
        """Add raw Vulkan commands. `record(command_buffer, handles)` is called on recording, not for every frame.

        `handles[name]` has `handle` and `nbytes` for a buffer, and `handle`, `view`, `format`, `size` and `layout` for
        an image, as the `vulkan` package takes them. Barriers are in place; leave each image in its layout.
        """
        return self._add(CustomPass(self, name, record, reads, writes), None, enabled, bypass, once)

    def _add(self, added: _P, bind: Bindings | None, enabled: bool, bypass: Bypass, once: bool) -> _P:
        if other := self._passes.get(added.name):
            raise refuse(str(added), f"a pass of that name was already added at {other._site}. Choose another name.")
        if len(self._passes) >= MAX_PASSES:
            raise refuse(str(added), f"a graph holds at most {MAX_PASSES:,} passes. Add passes once, not each frame.")
        added._values = capture_all(bind, added)
        added.enabled, added.bypass, added.once = enabled, {} if bypass is None else bypass, once
        self._passes[added.name] = added
        added._restructure()
        return added

    def _claim(self, name: str, what: str) -> None:
        other = self._images.get(instance(name, str, what)) or self._buffers.get(name)
        if other and other.site:
            raise refuse(what, f"that name was already declared at {other.site}. Choose another, or remove() it first.")

    def _restructure(self) -> None:
        self._watchers.restructure(everything=True)

    def __setattr__(self, name: str, value: Any) -> None:
        if type(self) is Graph and not name.startswith("_") and not hasattr(Graph, name):
            raise AttributeError(f'A graph has no setting "{name}". To bind a value, write graph["{name}"] = ...')
        super().__setattr__(name, value)

    def __str__(self) -> str:
        return "the graph"


def _contradiction(image: ImageDeclaration) -> str | None:
    if image.size and image.like:
        return "give size= or like=, not both."
    if not 0 < image.scale <= 2**16:
        return f"scale must be above 0 and at most {2**16}, not {image.scale}."
    if image.samples & (image.samples - 1):
        return f"samples must be a power of two, not {image.samples}."
    if image.samples > 1 and (image.mips != 1 or image.cube):
        return "a multisampled image can be neither a cube nor have mips. Resolve it into one that is."
    if image.cube and image.layers % 6:
        return f"a cube needs a multiple of six layers, not {image.layers}."
    if image.size and image.mips and image.mips > max(image.size).bit_length():
        return f"an image of {image.size} has at most {max(image.size).bit_length()} mips, not {image.mips}."
    return None
