"""A folder for drivers to start in.

Some builds of lavapipe keep their memory in a nameless file, which they make in XDG_RUNTIME_DIR as they start. They
crash if that is not a folder to write in. Without the variable they make a folder that all processes share, and of two
that do so at once, the second crashes.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

_VARIABLE = "XDG_RUNTIME_DIR"
_lock = threading.Lock()  # the environment belongs to the whole process


@contextmanager
def runtime_folder() -> Iterator[None]:
    """Inside, C libraries find a usable folder in XDG_RUNTIME_DIR. `os.environ` never changes."""
    given = os.environ.get(_VARIABLE)
    parents = (given, os.environ.get("TMPDIR"), "/tmp", "/dev/shm") if sys.platform == "linux" else ()
    # Permissions do not tell whether a folder is usable, so the given one is tried in the same way as the others.
    private = next(filter(None, map(_new_folder_in, filter(None, parents))), None)
    with ExitStack() as undo:
        if private:
            undo.callback(_remove, private)
        if private and not (given and private.parent == Path(given)):
            undo.enter_context(_lock)
            undo.callback(partial(os.unsetenv, _VARIABLE) if given is None else partial(os.putenv, _VARIABLE, given))
            os.putenv(_VARIABLE, str(private))
        yield


def _new_folder_in(parent: str) -> Path | None:
    """As `tempfile.mkdtemp`, whose import would slow every start."""
    folder = Path(parent, f"rendergraph-{os.urandom(8).hex()}")
    with suppress(OSError):
        folder.mkdir(0o700)
        return folder
    return None


def _remove(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
