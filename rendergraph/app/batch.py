"""Many frames of one graph: pipelined on one device, or spread over the workers of an executor."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice
from typing import TYPE_CHECKING
from uuid import uuid4

from rendergraph.app.device import Device
from rendergraph.app.renderer import Renderer
from rendergraph.app.workers import Arrays, BatchGraph, Reply, Setup, pipelined, work
from rendergraph.binding.binder import Binder
from rendergraph.binding.bound import BoundGraph
from rendergraph.core.checks import Size, instance, items, pixel_size, refuse
from rendergraph.core.memo import Latest
from rendergraph.core.names import Named
from rendergraph.core.views import View, as_view
from rendergraph.graph.graph import Graph
from rendergraph.graph.values import Bindings
from rendergraph.inspect.plan import first_schedule
from rendergraph.planner.carried import carried_over
from rendergraph.planner.model import Request
from rendergraph.planner.once import once_needs
from rendergraph.planner.pipeline import expand

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_PATIENCE = 0.1  # seconds. On Windows, Ctrl-C ends no wait for a lock.
_TASK_BYTES, _TASK_FRAMES = 8 << 20, 8  # small frames travel together, since each task has its price


def render_batch(
    graph: Graph,
    size: Size,
    frames: Iterable[Bindings],
    *,
    read: str | View | Iterable[str | View] | None = None,
    executor: Executor | None = None,
    device: Device | None = None,
) -> Iterator[Arrays]:
    """For each dict of bindings in `frames`, in order, yield a dict of the arrays that `read` names, or of the output.

    Each frame is the graph as it is now, with that dict bound on it. Only a few frames are under way at a time, so
    `frames` may be endless. With an `executor`, such as a spawned process pool or Dask's, its workers render them, each
    on a GPU of its own where there are several. They need no shader files and no compiler.
    """
    scene = BatchGraph(deepcopy(instance(graph, Graph, "render_batch: graph")))
    size = pixel_size(size, "render_batch: size")
    names = items(graph.output if read is None else read)
    request = Request(size, read=frozenset(as_view(name, "render_batch: read") for name in names))
    if isinstance(frames, Mapping | str) or not isinstance(frames, Iterable):
        raise refuse("render_batch", f"frames needs a dict of bindings for each frame, not a {type(frames).__name__}.")
    if executor is None:
        return _here(scene, size, frames, names, device)
    from concurrent.futures import Executor

    if not isinstance(executor, Executor):
        problem = f"needs a concurrent.futures.Executor, not {type(executor).__name__}."
        raise refuse("render_batch: executor", f"{problem} A Dask client gives one with get_executor().")
    if device is not None:
        raise refuse("render_batch", "an executor's workers choose their own devices. Leave out device=.")
    return _spread(scene, request, frames, names, executor)


def _named(arrays: Arrays) -> Arrays:
    return Named(arrays, "the batch's read= has no")


def _here(
    scene: BatchGraph, size: Size, frames: Iterable[Bindings], names: tuple[str | View, ...], device: Device | None
) -> Iterator[Arrays]:
    with Renderer(scene.graph, size, device=device) as renderer:
        yield from map(_named, pipelined(renderer, scene, enumerate(frames), names))


def _spread(
    scene: BatchGraph, request: Request, frames: Iterable[Bindings], names: tuple[str | View, ...], executor: Executor
) -> Iterator[Arrays]:
    """Whatever is wrong with the graph or its first frame is raised at once, before any worker hears of it."""
    graph, binder = _pickled(scene.graph), Binder(scene.graph)
    binder.graph.announce_frame(request.size)
    checked = _checked(scene, binder, request, frames)
    first = list(islice(checked, 1))
    setup = pickle.dumps(Setup(graph, binder.programs, request.size, names))
    frame_bytes = 4 * request.size[0] * request.size[1] * max(len(names), 1)
    length, pickles = min(max(_TASK_BYTES // frame_bytes, 1), _TASK_FRAMES), chain(first, checked)
    return _Dispatcher(executor, setup).results(iter(lambda: list(islice(pickles, length)), []))


def _checked(scene: BatchGraph, binder: Binder, request: Request, frames: Iterable[Bindings]) -> Iterator[bytes]:
    """Each frame's number and values, captured as it is taken. A binding can tie frames together too."""
    checked = Latest[None]()
    for number, bindings in enumerate(frames):
        scene.bind(number, bindings)
        bound = binder.bound()
        checked.get(bound, partial(_refuse_dependent, bound, replace(request, disabled=binder.graph.disabled)))
        yield _pickled((number, {key: scene.graph[key] for key in bindings}))


def _refuse_dependent(graph: BoundGraph, request: Request) -> None:
    first_schedule(graph, request)
    steps, resources, written, *_ = expand(graph.outline, request)
    persistent = {name for name, resource in resources.items() if resource.persistent}
    made_once = {use.resource for step in steps if step.once for use in step.uses if use.writes}
    skipped = {name for name, needs in once_needs(steps[:-1], resources, written).items() if not needs.volatile}
    steady = [step for step in steps if step.name not in skipped]
    if reason := carried_over(steps, persistent) or carried_over(steady, persistent | made_once):
        raise refuse(
            "render_batch",
            f"{reason}, so each frame depends on the last, and workers cannot share them out. Leave out executor=, or "
            "start it afresh in each frame: no previous(), persistent=True, data or once=True for it.",
        )


def _pickled(value: object) -> bytes:
    try:
        return pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        fix = "A custom_pass needs a function that workers can import."
        raise refuse("render_batch", f"the graph cannot be sent to workers: {error}. {fix}") from None


@dataclass(eq=False)
class _Task:
    frames: list[bytes]
    attempt: int = 0
    arrays: list[Arrays] | None = None


class _Dispatcher:
    """The executor decides who does what. It cannot address a worker, so a worker that lacks the graph says so."""

    def __init__(self, executor: Executor, setup: bytes) -> None:
        self._executor, self._setup, self._batch = executor, setup, uuid4().hex
        self._attempts = count()
        self._running: dict[Future[Reply], _Task] = {}
        self._answered: dict[str, int] = {}  # for each worker, the attempt that last carried the graph at its request

    def results(self, chunks: Iterator[list[bytes]]) -> Iterator[Arrays]:
        from concurrent.futures import FIRST_COMPLETED, wait

        tasks: deque[_Task] = deque()
        try:
            while True:
                # Two tasks for each worker that has been heard from, and two that find more workers.
                for frames in islice(chunks, 2 * len(self._answered) + 2 - len(tasks)):
                    tasks.append(_Task(frames))
                    self._submit(tasks[-1], with_graph=False)
                if not tasks:
                    return
                for future in wait(self._running, _PATIENCE if tasks[0].arrays is None else 0, FIRST_COMPLETED).done:
                    self._receive(self._running.pop(future), future.result())
                if tasks[0].arrays is not None:
                    yield from map(_named, tasks.popleft().arrays or ())
        finally:
            for future in self._running:
                future.cancel()

    def _submit(self, task: _Task, with_graph: bool) -> None:
        task.attempt = next(self._attempts)  # it also keeps Dask from answering with an earlier attempt's result
        setup = self._setup if with_graph else None
        self._running[self._executor.submit(work, self._batch, task.attempt, setup, task.frames)] = task

    def _receive(self, task: _Task, reply: Reply) -> None:
        task.arrays = reply.arrays
        is_news = task.attempt > self._answered.setdefault(reply.worker, -1)
        if reply.arrays is None:
            self._submit(task, with_graph=is_news)
            if is_news:
                self._answered[reply.worker] = task.attempt
