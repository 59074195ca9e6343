"""The rendering side of a batch: in the caller's process, or in a worker that keeps its device and its renderers."""

import os
import pickle
import platform
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from rendergraph.app.device import Device, devices
from rendergraph.app.renderer import Renderer
from rendergraph.core.checks import Array, Size, refuse
from rendergraph.core.errors import Error
from rendergraph.core.views import View
from rendergraph.engine.frame import Frame
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.values import Bindings
from rendergraph.spirv import Program, Recipe
from rendergraph.spirv.cache import cache_folder
from rendergraph.spirv.programs import preload
from rendergraph.vk.adapters import DeviceInfo, choose
from rendergraph.vk.process import refuse_if_forked

Arrays = dict[str | View, Array]

_AHEAD = 2  # frames that are queued behind the one that is awaited
_BATCHES_KEPT = 4  # nothing tells a worker that a batch is over


class BatchGraph:
    """A batch's own graph. What one frame binds is undone for the next, so that their order cannot matter."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._defaults = {key: graph[key] for key in state_of(graph).store.values}
        self._bound: set[str] = set()

    def bind(self, number: int, bindings: Bindings) -> None:
        if not isinstance(bindings, Mapping):
            raise refuse("render_batch", f"frame {number} needs a dict of bindings, not {type(bindings).__name__}.")
        for key in self._bound.difference(bindings):
            if key in self._defaults:
                self.graph[key] = self._defaults[key]
            elif key in self.graph:
                del self.graph[key]
        self._bound = set(bindings)
        for key, value in bindings.items():
            self.graph[key] = value


def pipelined(
    renderer: Renderer, scene: BatchGraph, frames: Iterable[tuple[int, Bindings]], names: Sequence[str | View]
) -> Iterator[Arrays]:
    queued: deque[Frame] = deque()

    def finished(leave: int) -> Iterator[Arrays]:
        while len(queued) > leave:
            frame = queued.popleft()
            yield {name: frame[name] for name in names}

    for number, bindings in frames:
        try:
            scene.bind(number, bindings)
            queued.append(renderer.render(names))
        except Error as error:
            error.add_note(f"This was in frame {number} of the batch.")
            yield from finished(0)
            raise
        yield from finished(_AHEAD)
    yield from finished(0)


class Setup(NamedTuple):
    """All that a worker needs for a batch, but for the frames."""

    graph: bytes
    programs: Mapping[Recipe, Program]
    size: Size
    names: tuple[str | View, ...]


class Reply(NamedTuple):
    worker: str
    arrays: list[Arrays] | None  # None: send it again with the setup


class _Batch:
    def __init__(self, setup: Setup) -> None:
        self._programs, self._names = setup.programs, setup.names
        self._scene = BatchGraph(pickle.loads(setup.graph))
        declared = any("rg_frame" in program.declared for program in setup.programs.values())
        self._counts = declared and "rg_frame" not in self._scene.graph  # the renderer's count is of its own share
        self.renderer = Renderer(self._scene.graph, setup.size, device=_own_device()[0])

    def render(self, frames: list[bytes]) -> list[Arrays]:
        numbered = ((n, {"rg_frame": n, **bind} if self._counts else bind) for n, bind in map(pickle.loads, frames))
        with preload(self._programs):
            return list(pipelined(self.renderer, self._scene, numbered, self._names))


_lock = threading.Lock()
_batches: dict[str, _Batch] = {}  # the latest last
_interrupted: deque[str] = deque(maxlen=_BATCHES_KEPT)


def work(batch: str, attempt: int, setup: bytes | None, frames: list[bytes]) -> Reply:
    """An executor's task. A worker is a process: its threads take turns."""
    worker = f"{platform.node()} {os.getpid()}"
    refuse_if_forked()
    with _lock:
        if batch in _interrupted:  # a pool cannot cancel the tasks that it has handed out, and waits for them
            raise KeyboardInterrupt
        known = _batches.pop(batch, None) or (_Batch(pickle.loads(setup)) if setup else None)
        if known is None:
            return Reply(worker, None)
        _batches[batch] = known
        if len(_batches) > _BATCHES_KEPT:
            _batches.pop(next(iter(_batches))).renderer.close()
        try:
            return Reply(worker, known.render(frames))
        except KeyboardInterrupt:
            _interrupted.append(batch)
            raise


@cache
def _own_device() -> tuple[Device, object]:
    if os.environ.get("RENDERGRAPH_DEVICE"):
        return Device(), None
    index, seat = take_seat(devices())
    return Device(index), seat


def take_seat(found: Sequence[DeviceInfo]) -> tuple[int, object]:
    """The index of the GPU that the fewest of this machine's workers use, and a lock that counts this one among them.

    The system lets go of a lock when its process dies, so a worker's successor gets the GPU that it left.
    """
    best = choose(found, None)
    alike = [each.index for each in found if each.kind == best.kind and not each.problem]
    if len(alike) == 1:
        return best.index, None
    from filelock import FileLock, Timeout

    for turn in count():
        index = alike[turn % len(alike)]
        seat = FileLock(
            cache_folder() / "seats" / f"{platform.node()}-{index}-{turn // len(alike)}", thread_local=False
        )
        try:
            seat.acquire(blocking=False)
        except Timeout:
            continue
        break
    return index, seat
