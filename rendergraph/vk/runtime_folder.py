"""A folder for drivers to start in.

Some builds of lavapipe keep their memory in a nameless file, which they make in XDG_RUNTIME_DIR as they start. They
crash if that is not a folder to write in. Without the variable they make a folder that all processes share, and of two
that do so at once, the second crashes.
"""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_VARIABLE = "XDG_RUNTIME_DIR"
_lock = threading.Lock()  # the environment belongs to the whole process


@contextmanager
def runtime_folder() -> Iterator[None]:
    """Inside, C libraries find a usable folder in XDG_RUNTIME_DIR. `os.environ` never changes."""
    given = os.environ.get(_VARIABLE)
    if sys.platform != "linux" or _takes_files(given) or not (stand_in := _private_folder()):
        yield
        return
    with _lock, stand_in:
        try:
            os.putenv(_VARIABLE, stand_in.name)
            yield
        finally:
            if given is None:
                os.unsetenv(_VARIABLE)
            else:
                os.putenv(_VARIABLE, given)


def _takes_files(folder: str | None) -> bool:
    """Permissions do not tell: root may write anywhere, and still makes no file in /proc."""
    if folder:
        with suppress(OSError), tempfile.TemporaryFile(dir=folder):
            return True
    return False


def _private_folder() -> tempfile.TemporaryDirectory[str] | None:
    for parent in None, "/dev/shm":  # a read-only container has only the second
        with suppress(OSError):
            return tempfile.TemporaryDirectory(prefix="rendergraph-", dir=parent, ignore_cleanup_errors=True)
    return None
