"""Large copies, on several cores: one core moves about 6 GB a second, which is a fraction of what memory takes."""

import os
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

import numpy as np

from rendergraph.core.checks import Array

_PART_BYTES = 512 << 10  # waking a thread takes as long as copying half of this
LARGE_COPY = 2 * _PART_BYTES
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MOST_PARTS = min(_CORES, 4)
_IDLE_SECONDS = 1  # after which a helper ends, so that none lingers in a program that is about to fork


class _Share:
    """A part of a copy. Whoever comes first makes it, so the caller never depends on a helper to start."""

    __slots__ = ("_arrays", "_lock")

    def __init__(self, target: Array, source: Array) -> None:
        self._arrays: tuple[Array, Array] | None = target, source
        self._lock = threading.Lock()

    def finish(self) -> None:
        with self._lock:
            if self._arrays:
                self._arrays[0][...] = self._arrays[1]  # numpy lets go of the GIL
                self._arrays = None


_offered: SimpleQueue[_Share] = SimpleQueue()
_helpers: list[threading.Thread] = []


def copy_into(target: Array, source: Array) -> None:
    """`target[...] = source`, for arrays of one type that share no memory. Ctrl-C leaves it whole or not begun."""
    if target.nbytes < LARGE_COPY or _MOST_PARTS < 2 or not target.ndim:
        target[...] = source
        return
    count = min(target.nbytes // _PART_BYTES, _MOST_PARTS)
    shares = _split(target, source, count)
    helpers = _hire(count - 1)
    try:
        for share in shares[1 : 1 + helpers]:
            _offered.put(share)
        for share in shares:
            share.finish()
    except BaseException:
        for share in shares:
            share.finish()
        raise


def _split(target: Array, source: Array, count: int) -> list[_Share]:
    """Along the outermost axis that divides evenly enough."""
    shape = target.shape
    axis = next((at for at, n in enumerate(shape) if n % count == 0 or n > 4 * count), shape.index(max(shape)))
    source = source if source.shape == shape else np.broadcast_to(source, shape)
    outer, length = (slice(None),) * axis, shape[axis]
    parts = [(*outer, slice(length * at // count, length * (at + 1) // count)) for at in range(count)]
    return [_Share(target[part], source[part]) for part in parts]


def _hire(count: int) -> int:
    """Returns how many helpers there are, which is fewer where the process may start no more threads."""
    _helpers[:] = filter(threading.Thread.is_alive, _helpers)
    while len(_helpers) < count:
        helper = threading.Thread(target=_help, name="rendergraph copies", daemon=True)
        try:
            helper.start()
        except RuntimeError:
            break
        _helpers.append(helper)
    return len(_helpers)


def _help() -> None:
    with suppress(Empty):
        while True:
            _offered.get(timeout=_IDLE_SECONDS).finish()
