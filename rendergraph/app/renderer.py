"""The renderer, as users see it."""

import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import wraps
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, Self, TypeVar

from numpy.typing import ArrayLike

from rendergraph.app.device import Device
from rendergraph.core.checks import MAX_BYTES, Array, Size, instance, items, pixel_size, refuse, whole
from rendergraph.core.errors import DeviceError, GraphError, WaitTimeoutError, closed_error, user_site
from rendergraph.core.views import View, as_view, whole_name
from rendergraph.graph.display import checked_sight
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Group
from rendergraph.graph.passes import Pass
from rendergraph.graph.shared import SharedImage
from rendergraph.present.closing import PUT_OFF, is_held_here
from rendergraph.present.lookup import as_surface, size_of
from rendergraph.present.surface import Surface

if TYPE_CHECKING:  # these load while the driver opens the device
    from rendercanvas.base import BaseRenderCanvas

    from rendergraph.app.screen import Screen
    from rendergraph.engine.engine import Engine
    from rendergraph.engine.frame import Frame
    from rendergraph.engine.recording.timings import Timings
    from rendergraph.inspect.plan import Plan
    from rendergraph.vk.statistics import PassStatistics

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _then_closes(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a call that waits or runs the user's functions: what was closed meanwhile is freed as it ends."""

    @wraps(method)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            return method(*arguments, **options)
        finally:
            PUT_OFF.catch_up()

    return call


@dataclass(frozen=True)
class Stats:
    """What a renderer has done so far. In a steady frame, only `frames` rises."""

    frames: int
    plans: int
    recordings: int  # how often a part of a frame or of a pass was recorded anew
    device_bytes: int  # the memory that its device holds, for all of its renderers


class Renderer:
    """Renders a graph, at a size or to a `Window`, a rendercanvas canvas or any other `Surface`.

    It follows every later change to the graph. Up to `frames_in_flight` frames, by default 3, are queued on the GPU at
    once. `alias=False` gives each transient resource memory of its own. `reload=True` watches shader and texture files;
    a broken edit is logged, and the last good version stays in use.
    """

    @_then_closes
    def __init__(
        self,
        graph: Graph,
        size_or_window: "Size | Surface | BaseRenderCanvas",
        *,
        device: Device | None = None,
        frames_in_flight: int = 3,
        alias: bool = True,
        reload: bool = False,
    ) -> None:
        instance(graph, Graph, "Renderer: graph")
        if (surface := as_surface(size_or_window)) is None:
            size = pixel_size(size_or_window, "Renderer: size")
        else:
            width, height = size_of(surface)
            size = max(1, width), max(1, height)
        slots = whole(frames_in_flight, "Renderer: frames_in_flight", 1, 16)
        self._owns_device = device is None
        self._device = Device() if device is None else instance(device, Device, "Renderer: device")
        from rendergraph.engine.engine import Engine

        kind: type[Engine] = Engine
        if reload:
            from rendergraph.app.reload import ReloadingEngine

            kind = ReloadingEngine

        self._gpu = self._device._gpu
        self._screen: Screen | None = None
        self._read: object = ()
        with self._gpu.lock:
            self._open: Engine | None = kind(graph, self._device._context, size, slots, bool(alias))
            self._unfreed: Engine | None = self._open
            self._abandon = weakref.finalize(self, self._open.abandon)
            self._device._renderers.add(self)
            try:
                self._check_size(size)
                if surface is not None:
                    from rendergraph.app import screen

                    self._screen = screen.Screen(surface, self._device._context, self.close)
                    self._screen.presenter()
            except BaseException:
                self.close()
                raise

    @property
    def _engine(self) -> "Engine":
        if self._open is None:
            raise closed_error()
        if self._gpu.unusable:
            raise DeviceError(self._gpu.unusable)
        return self._open

    def render(self, read: str | View | Iterable[str | View] = ()) -> "Frame":
        """Submit a frame and return at once. `read` names any images and buffers to bring back."""
        gpu = self._gpu
        try:
            with gpu.lock:
                engine = self._engine if gpu.unusable or self._open is None else self._open
                if type(read) is not type(self._read) or read != self._read:
                    names = () if read is None else items(read)
                    self._read = object()
                    engine.ask_for(frozenset(as_view(name, "render: read") for name in names))
                    self._read = copy(read) if isinstance(read, str | View | list | tuple) else object()
                if self._screen and 0 not in (size := size_of(self._screen.surface)):
                    self._engine.resize(size)  # the surface may have closed it
                    frame = engine.render(presenter := self._screen.presenter(), size)
                    presenter.present()
                else:
                    frame = engine.render(None, (0, 0))
                if gpu.dropped or gpu.retired:
                    gpu.collect()
                if gpu.instance.messages:
                    gpu.instance.raise_reports()
                return frame
        finally:  # `_then_closes`, without the price of a call
            if PUT_OFF.closes:
                PUT_OFF.catch_up()

    @_then_closes
    def read(self, name: str | View | None = None) -> Array:
        """Wait, and give the output or a persistent resource as the last frame left it."""
        with self._gpu.lock:
            engine = self._engine
            array = engine.read(as_view(engine.graph.output if name is None else name, "read"))
            self._gpu.instance.raise_reports()
            return array

    def write(self, name: str | View, array: ArrayLike, *, offset: int = 0) -> None:
        """Replace the content of a persistent image, or a part of a persistent buffer, from the next frame on.

        The array goes to `offset`, which counts rows of the buffer's `data`, or else bytes.
        """
        with self._gpu.lock:
            self._engine.write(as_view(name, "write"), array, whole(offset, "write: offset", 0, MAX_BYTES))

    def share(self, name: str) -> SharedImage:
        """The output or a persistent image, for another graph on this device to bind like a `Texture`.

        A frame of that graph sees it as the last frame that was submitted here left it, at whatever size.
        """
        with self._gpu.lock:
            return self._engine.share(whole_name(name, "share"))

    def resize(self, size: Size) -> None:
        """Render at another size from the next frame on. Only the images whose size changes are reset."""
        with self._gpu.lock:
            if self._screen:
                raise GraphError(f"resize ({user_site()}): this renderer follows the size of its window.")
            self._engine.resize(self._check_size(pixel_size(size, "resize")))

    def show(
        self, name: str | View | None, *, after: str | Pass | Group | None = None, range: Sequence[float] | None = None
    ) -> None:
        """Have the window show any image in place of the output, until `show(None)`. No result changes.

        A `View` picks a mip, a layer, a slice or the stencil. `after` is the pass or group whose result to show, by
        default the frame's. `range` is the values for black and for white, by default chosen from the content.
        """
        with self._gpu.lock:
            engine = self._engine
            if name is not None and not self._screen:
                raise GraphError(f"show ({user_site()}): this renderer has no window. Use render(read=) or report().")
            engine.show(None if name is None else checked_sight(engine.graph, name, after, range, "show"))

    @_then_closes
    def wait(self, timeout: float | None = None) -> None:
        """Wait until every frame so far has finished.

        After `timeout` seconds it raises an `Error` that is also a `TimeoutError`, and the frames go on.
        """
        gpu, seconds = self._engine.gpu, _checked_timeout(timeout)
        if not gpu.wait(seconds):
            raise WaitTimeoutError(
                f"wait ({user_site()}): {gpu.adapter.info.name} has not finished after {timeout:g} s. Wait again, or "
                "look for a shader that never ends."
            )

    @_then_closes
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML page on the frame that would come next: each pass's outputs, time and barriers, and memory.

        That frame is run and then undone, so later frames are as they would have been without the report.
        """
        if not isinstance(path, str | os.PathLike):
            raise GraphError(f"report ({user_site()}): needs the path of an HTML file, not {type(path).__name__}.")
        from rendergraph.inspect.report import write_report

        with self._gpu.lock:
            write_report(self._engine, Path(path))
            self.wait()

    @property
    def size(self) -> Size:
        """The size in pixels that images follow."""
        return self._engine.request.size

    @property
    @_then_closes
    def plan(self) -> "Plan":
        """The plan of the last frame; before any, that of the first."""
        from rendergraph.inspect.plan import Plan

        with self._gpu.lock:
            return Plan((self._engine.last or self._engine.prepare().replay).schedule)

    @property
    def timings(self) -> dict[str, float]:
        """Seconds of GPU time for each pass of a recent frame that has finished. Asking never waits."""
        return self._timings.seconds()

    @property
    def statistics(self) -> "dict[str, PassStatistics]":
        """The counts of each pass with `statistics=True`, in the latest frame that has finished. Asking never waits."""
        return self._timings.statistics()

    @property
    def _timings(self) -> "Timings":
        """Without the lock, another thread may close and empty the engine between two looks. The second then raises."""
        return getattr(self._engine, "timings", None) or self._engine.timings

    @property
    def stats(self) -> Stats:
        """Counts of the work done so far."""
        engine = self._engine
        replays = engine.replays
        return Stats(engine.slots.frames, replays.planned, replays.recorder.recorded, engine.context.allocator.nbytes)

    def close(self) -> None:
        """Free everything. Frames and arrays that were read back stay valid."""
        is_busy = is_held_here(self._gpu.lock)
        with self._gpu.lock:
            if (engine := self._unfreed) is None:
                return
            self._open, engine.is_closing = None, True
        if is_busy:
            PUT_OFF.add(self.close)
            return
        try:
            self._free()
        finally:
            if self._owns_device:
                self._device.close()
        self._gpu.instance.raise_reports()

    def _free(self) -> None:
        with self._gpu.lock:
            if (engine := self._unfreed) is None:  # another thread came first
                return
            self._device._renderers.discard(self)
            self._abandon()
            screen, self._screen, self._unfreed = self._screen, None, None
            if screen:
                screen.close()
            engine.close()

    def _check_size(self, size: Size) -> Size:
        self._gpu.within(max(size), self._gpu.limits.maxImageDimension2D, f"({user_site()}): a side of the size {size}")
        return size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _checked_timeout(timeout: object) -> float | None:
    if timeout is None:
        return None
    if not isinstance(timeout, Real) or timeout < 0 or timeout != timeout:
        raise refuse("wait: timeout", f"needs a number of seconds from 0 up, or None, not {timeout!r}.")
    return float(timeout) if timeout < 1e6 else None


def engine_of(renderer: Renderer) -> "Engine":
    return renderer._engine


def render(graph: Graph, size: Size, *, device: Device | None = None) -> Array:
    """Render one frame, and return its output."""
    with Renderer(graph, size, device=device, frames_in_flight=1) as renderer:
        return renderer.render(graph.output)[graph.output].copy()
