"""Running a compiler as a program, so that one that hangs or crashes takes nothing with it.

The modules for that are slow to import, so they are imported late: most runs compile nothing.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rendergraph.core.errors import ShaderError

if TYPE_CHECKING:
    import subprocess

TIME_LIMIT = 60.0  # seconds
MEMORY_LIMIT = 4 << 30  # bytes, on Linux

_PATIENCE = 0.1  # seconds, after which a wait gives Ctrl-C a chance

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)

_T = TypeVar("_T")
_R = TypeVar("_R")


class Finished(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


def in_parallel(work: Callable[[_T], _R], items: Sequence[_T]) -> list[_R]:
    """Ctrl-C reaches only the main thread, so it tells the others to stop their compilers."""
    if len(items) < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor, wait

    stop = _stop.get() or threading.Event()
    with ThreadPoolExecutor(os.cpu_count(), initializer=_stop.set, initargs=(stop,)) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for future in futures:
                while wait([future], _PATIENCE).not_done:
                    pass
                if future.exception():
                    break
        except BaseException:
            stop.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [future.result() for future in futures]


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="rendergraph-") as name:
        yield Path(name)


def run(command: Sequence[str], folder: Path, label: str) -> Finished:
    import subprocess

    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    try:
        child = subprocess.Popen(
            command, cwd=folder, stdin=null, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise ShaderError(f"Cannot run {command[0]} for {label}: {error.strerror}.") from None
    with child:
        try:
            _limit_memory(child.pid)
            output, log = _output_of(child, label)
        finally:
            child.kill()
            child.wait()
    if child.returncode < 0 or (child.returncode and not log.strip()):
        raise ShaderError(
            f"The compiler crashed or ran out of memory on {label} (status {child.returncode}). {log.strip()[-500:]}"
        )
    return Finished(child.returncode, output, log)


def _output_of(child: "subprocess.Popen[str]", label: str) -> tuple[str, str]:
    import subprocess

    deadline, stop = time.monotonic() + TIME_LIMIT, _stop.get()
    while time.monotonic() < deadline:
        if stop and stop.is_set():
            raise KeyboardInterrupt
        with contextlib.suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=_PATIENCE)
    raise ShaderError(
        f"{label} did not compile within the limit of {TIME_LIMIT:g} s. Look for a huge unrolled loop, array or macro."
    )


def _limit_memory(pid: int) -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError):  # it has already ended, or its limit is lower
            resource.prlimit(pid, resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def fingerprint(path: str | Path) -> str:
    status = os.stat(path)
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}"
