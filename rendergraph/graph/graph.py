"""The graph: named images and buffers, and the passes that use them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from types import MappingProxyType
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.accesses import QueueName
from rendergraph.core.checks import MAX_BYTES, Size, finite, flag, instance, items, pixel_size, refuse, whole
from rendergraph.core.declarations import BufferDeclaration, FrameBuffer, ImageDeclaration, clear_value
from rendergraph.core.errors import one_of, suggestion, user_site
from rendergraph.core.formats import FORMATS, FormatName
from rendergraph.core.mips import Reduce
from rendergraph.core.names import unknown_setting
from rendergraph.core.spaces import Space, checked_space
from rendergraph.core.specs import Resolve
from rendergraph.core.views import Clear, as_view, clear_numbers, whole_name
from rendergraph.graph import places
from rendergraph.graph.arrays import numbers
from rendergraph.graph.draws import Rectangle
from rendergraph.graph.groups import Group, Loop, Swap
from rendergraph.graph.kinds import (
    ComputeDeclaration,
    CopyDeclaration,
    CustomDeclaration,
    FullscreenDeclaration,
    MipmapDeclaration,
    PassDeclaration,
    RayDeclaration,
    RenderDeclaration,
)
from rendergraph.graph.members import find
from rendergraph.graph.model import GraphState
from rendergraph.graph.ordered import PassesInOrder
from rendergraph.graph.passes import (
    Colors,
    ComputePass,
    FullscreenPass,
    Name,
    Pass,
    RenderPass,
    Threads,
    checked_targets,
)
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.ray_pipeline import RayPipeline, parts_of_rays
from rendergraph.graph.scope import Scope
from rendergraph.graph.shader import ShaderLike, source_of
from rendergraph.graph.values import Bindings, capture_all
from rendergraph.spirv.interface import Recipe

MAX_PASSES = 10_000

Bypass = Mapping[str, str] | None
_P = TypeVar("_P", bound=Pass)
_G = TypeVar("_G", bound=Group)


class Graph(Scope):
    """A frame: named images and buffers, and passes in order. `graph[name] = value` binds a value for every pass.

    The image `output` is what a window shows. It is "rgba8" unless it is declared otherwise. With `space="opengl"`,
    clip depth runs from -1 to 1, and shaders, viewports and scissors count from the bottom left.
    """

    def __init__(self, output: Name = "screen", *, space: Space = "default") -> None:
        self._state = GraphState(whole_name(output, "Graph: output"), checked_space(space, "Graph"))
        self._store = self._state.store

    @property
    def output(self) -> str:
        """The name of the output image."""
        return self._state.output

    @property
    def space(self) -> Space:
        """The conventions that it follows, for `space=` of cameras and projections."""
        return self._state.space

    @property
    def frame_buffer(self) -> FrameBuffer:
        """The named images."""
        return FrameBuffer(self._state.images)

    @property
    def passes(self) -> Mapping[str, Pass]:
        """The passes by name, in order."""
        return PassesInOrder(self._state)

    @property
    def groups(self) -> Mapping[str, Group]:
        """The groups and loops by name. Their names are apart from those of passes."""
        return MappingProxyType(self._state.group_handles)

    def group(self, name: str) -> Group:
        """Add a group. It owns the passes, groups, images and buffers that are declared inside `with` it."""
        return self._add_group(Group(self._state, name))

    def loop(self, name: str, times: int, *, swap: Swap = None) -> Loop:
        """Add a group whose passes run `times` times in each frame.

        After each turn, the two names of `swap`, or of each pair in it, exchange their contents.
        """
        return self._add_group(Loop(self._state, name, times, swap))

    def before(self, place: Pass | Group | str) -> AbstractContextManager[None]:
        """Inside `with` this, passes go in front of a pass or group, in order, and join the group around it."""
        return places.adding_beside(find(self._state, place, "Graph.before"), after=False)

    def after(self, place: Pass | Group | str) -> AbstractContextManager[None]:
        """Like `before`, but behind it."""
        return places.adding_beside(find(self._state, place, "Graph.after"), after=True)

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
        resolve: Resolve | None = None,
        mips: int | bool = 1,
        layers: int = 1,
        cube: bool = False,
        slices: int | None = None,
        persistent: bool = False,
    ) -> str:
        """Declare an image and return its name.

        Its size is `size`, or that of the image `like`, or the renderer's, times `scale`. `clear` defaults to zeros,
        or (1.0, 0) for depth and stencil. `mips=True` is the whole chain. A cube has six layers, or a multiple of six.
        `slices` makes a volume of that depth. A persistent image keeps its content from frame to frame.
        `resolve` is how samples become one: by default "average" for colour, and "first" for depth and integers.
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
            clear_given=clear is not None,
            slices=None if slices is None else whole(slices, f"{what}: slices", 1, 2**14),
            resolve=None if resolve is None else one_of(resolve, get_args(Resolve), f"{what}: resolve"),
        )
        if model and model.rect:
            raise refuse(what, "like= takes the size of a whole image or mip. For that of a rectangle, give size=.")
        if problem := _contradiction(image):
            raise refuse(what, problem)
        places.own(self._state, name)
        self._state.images[name] = image
        self._stamp()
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
        if name == self._state.output:
            raise refuse(what, "the graph's output is an image. Give the buffer another name.")
        array = None if data is None else np.array(numbers(data, f"{what}: data"), order="C")
        if nbytes is None and (array is None or not array.size):
            raise refuse(what, "needs data that is not empty, or nbytes=.")
        size = 0 if nbytes is None else whole(nbytes, f"{what}: nbytes", 1, MAX_BYTES)
        kept = flag(persistent, f"{what}: persistent") or array is not None
        places.own(self._state, name)
        self._state.buffers[name] = BufferDeclaration(name, array, size, kept, user_site())
        self._stamp()
        return name

    def resize(self, name: str, *, size: Size | None = None, scale: float | None = None) -> None:
        """Give an image another `size` or `scale` than it was declared with; with neither, its own again.

        Images that are `like` it follow. Those whose size stays keep their content.
        """
        images, what = self._state.images, f'Graph.resize of "{name}"'
        now = images[one_of(name, images, "Graph.resize: the image")]
        image = declared = now.as_declared or now
        if size is not None:
            image = replace(image, size=pixel_size(size, f"{what}: size"), like=None, scale=1.0)
        if scale is not None:
            image = replace(image, scale=finite(scale, f"{what}: scale"))
        if problem := _contradiction(image):
            raise refuse(what, problem)
        if image != now:
            images[name] = replace(image, as_declared=declared)
            self._stamp()

    def remove(self, name: str) -> None:
        """Forget an image or buffer. The output goes back to its default declaration."""
        known = [*self._state.images, *self._state.buffers]
        if instance(name, str, "Graph.remove") not in known:
            raise refuse("Graph.remove", f'there is no image or buffer "{name}". {suggestion(name, known)}')
        places.forget(self._state, name)
        self._stamp()

    def render_pass(
        self,
        name: str,
        *,
        color: Colors = None,
        depth: Name | None = None,
        bind: Bindings | None = None,
        multiview: bool = False,
        statistics: bool = False,
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> RenderPass:
        """Add a pass to draw in. `color` is one image, a list, or {location: image}.

        With `multiview`, each draw reaches every layer, which shaders know from `SV_ViewID` or `gl_ViewIndex`.
        With `statistics`, the GPU counts what the pass draws, for `Renderer.statistics`.
        """
        declaration = RenderDeclaration(*checked_targets(color, depth, f'pass "{name}"'))
        return self._add(
            RenderPass, name, declaration, bind, enabled, bypass, once, multiview=multiview, statistics=statistics
        )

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
        declaration = FullscreenDeclaration(*checked_targets(color, depth, f'pass "{name}"'), pipeline)
        settings = {"viewport": viewport, "scissor": scissor, "stencil_ref": stencil_ref, "_shader": shader_or_pipeline}
        return self._add(FullscreenPass, name, declaration, bind, enabled, bypass, once, **settings)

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
        queue: QueueName = "main",
    ) -> ComputePass:
        """Add a dispatch.

        `threads` is a count, a tuple, or an image (one for each texel), rounded up to the shader's groups.
        It may also name a buffer's counter, "NAME/count".
        `indirect` instead names a buffer that holds three counts of groups.
        `queue="async"` lets it run beside the passes that it shares nothing with, where the device can.
        """
        if (threads is None) == (indirect is None) or shader is None:
            raise refuse(f'pass "{name}"', "needs a shader, and either threads= or indirect=.")
        arguments = None if indirect is None else as_view(indirect, f'pass "{name}": indirect')
        one_of(queue, ("main", "async"), f'pass "{name}": queue')
        declaration = ComputeDeclaration(Recipe(compute=source_of(shader)), arguments, queue=queue)
        return self._add(ComputePass, name, declaration, bind, enabled, bypass, once, threads=threads, _shader=shader)

    def ray_pass(
        self,
        name: str,
        pipeline: RayPipeline,
        *,
        threads: Threads | None = None,
        indirect: str | None = None,
        bind: Bindings | None = None,
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> ComputePass:
        """Add a pass that runs the pipeline's `generate` shader for each thread.

        `threads` is a count, a tuple, or an image (one for each texel). `indirect` instead names a buffer that holds
        three counts of threads.
        """
        what = f'pass "{name}"'
        recipe, groups = parts_of_rays(instance(pipeline, RayPipeline, f"{what}: pipeline"))
        if (threads is None) == (indirect is None):
            raise refuse(what, "needs either threads= or indirect=.")
        arguments = None if indirect is None else as_view(indirect, f"{what}: indirect")
        declaration = RayDeclaration(recipe, arguments, groups=groups)
        return self._add(ComputePass, name, declaration, bind, enabled, bypass, once, threads=threads, _shader=pipeline)

    def copy_pass(
        self, name: str, source: Name, target: Name, *, enabled: bool = True, bypass: Bypass = None, once: bool = False
    ) -> Pass:
        """Add a pass that copies, converts, scales or resolves. It fills each mip of `target`, or the one named."""
        if source is None:
            raise refuse(f'pass "{name}"', "needs a source.")
        views = as_view(source, f'pass "{name}": source'), as_view(target, f'pass "{name}": target')
        return self._add(Pass, name, CopyDeclaration(*views), None, enabled, bypass, once)

    def mipmap_pass(
        self,
        name: str,
        image: Name,
        *,
        reduce: Reduce = "average",
        shader: ShaderLike | None = None,
        bind: Bindings | None = None,
        enabled: bool = True,
        bypass: Bypass = None,
        once: bool = False,
    ) -> Pass:
        """Add a pass that fills the smaller mips of `image` from its first, however many its size gives it.

        Each texel is the "average", "min" or "max" of all that it covers in the mip above. Or a fragment `shader` is
        run for each mip and layer, and reads the mip above as `source`.
        """
        what = f'pass "{name}"'
        if one_of(reduce, get_args(Reduce), f"{what}: reduce") != "average" and shader is not None:
            raise refuse(what, "give reduce= or shader=, not both.")
        pipeline = None if shader is None else Pipeline(shader, depth_test="always")
        declaration = MipmapDeclaration(as_view(image, f"{what}: image"), reduce, pipeline)
        return self._add(Pass, name, declaration, bind, enabled, bypass, once, _shader=shader)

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
        what = f'pass "{name}"'
        if not callable(record):
            raise refuse(what, f"`record` must be a function, not {type(record).__name__}.")
        read = tuple(as_view(view, f"{what}: reads") for view in items(reads))
        written = tuple(as_view(view, f"{what}: writes") for view in items(writes))
        return self._add(Pass, name, CustomDeclaration(record, read, written), None, enabled, bypass, once)

    def _add(
        self,
        kind: type[_P],
        name: str,
        declaration: PassDeclaration,
        bind: Bindings | None,
        enabled: bool,
        bypass: Bypass,
        once: bool,
        **settings: object,
    ) -> _P:
        graph = self._state
        added = kind(graph, name, declaration)
        if other := graph.handles.get(name):
            site = other._state.site
            raise refuse(str(added), f"a pass of that name was already added at {site}. Choose another name.")
        if len(graph.handles) >= MAX_PASSES:
            raise refuse(str(added), f"a graph holds at most {MAX_PASSES:,} passes. Add passes once, not each frame.")
        added._store.values = capture_all(bind, added)
        for setting, value in {**settings, "enabled": enabled, "bypass": bypass, "once": once}.items():
            setattr(added, setting, value)
        graph.insert(added._state, places.open_cursor(graph, str(added)))
        graph.handles[name] = added
        graph.edited()
        return added

    def _add_group(self, added: _G) -> _G:
        graph = self._state
        if other := graph.group_handles.get(added.name):
            fix = f'Choose another name, or reopen it: with graph.groups["{added.name}"].'
            raise refuse(str(added), f"a group of that name was already added at {other._state.site}. {fix}")
        if len(graph.group_handles) >= MAX_PASSES:
            raise refuse(str(added), f"a graph holds at most {MAX_PASSES:,} groups. Add them once, not each frame.")
        cursor = places.open_cursor(graph, str(added))
        places.check_depth(added._state, cursor.group if cursor else None)
        graph.insert(added._state, cursor)
        graph.group_handles[added.name] = added
        self._stamp()
        return added

    def _claim(self, name: str, what: str) -> None:
        other = self._state.images.get(instance(name, str, what)) or self._state.buffers.get(name)
        if other and other.site:
            raise refuse(what, f"that name was already declared at {other.site}. Choose another, or remove() it first.")

    def _stamp(self) -> None:
        self._state.names_edited()

    def __setattr__(self, name: str, value: Any) -> None:
        if type(self) is Graph and not name.startswith("_") and not hasattr(Graph, name):
            raise unknown_setting("a graph", name, f'To bind a value, write graph["{name}"] = ...')
        super().__setattr__(name, value)

    def __str__(self) -> str:
        return "the graph"


def state_of(graph: Graph) -> GraphState:
    return graph._state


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
    if image.slices and (image.layers > 1 or image.samples > 1 or image.format.depth):
        return "a volume has one layer, one sample and a colour format. For a stack of other images, use layers=."
    extent = image.size and (*image.size, *filter(None, [image.slices]))
    if extent and image.mips and image.mips > max(extent).bit_length():
        return f"an image of {extent} has at most {max(extent).bit_length()} mips, not {image.mips}."
    return None
