"""Results of the library's own work on SPIR-V, kept in the cache for as long as the code that made them is the same."""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from rendergraph.spirv import cache

_T = TypeVar("_T")
_PLAIN_DATA = "rendergraph.spirv.interface", "rendergraph.spirv.footprint", "rendergraph.core.stages"


def _revision() -> bytes:
    """An upgrade or an edit changes it, so there is no number to forget to raise. Empty if there are no sources."""
    here = Path(__file__).parent
    with suppress(OSError):
        folders = here, here / "hlsl", here.parent / "core"
        files = [(f.path, f.stat()) for folder in folders for f in os.scandir(folder) if f.name.endswith(".py")]
        facts = sorted((path, status.st_size, status.st_mtime_ns) for path, status in files)
        return hashlib.sha256(ascii(facts).encode()).digest() if facts else b""
    return b""


_REVISION = _revision()


def kept(kind: type[_T], subject: bytes, variant: bytes, make: Callable[[], _T]) -> _T:
    """What `make` gives, which must follow from `subject` and `variant` alone.

    The variants of a subject share 16 files, so a program that sweeps a constant cannot fill the disk.
    """
    if not _REVISION:
        return make()
    key = hashlib.sha256(_REVISION + variant).digest()
    place = hashlib.sha256(subject).hexdigest()[:32], hashlib.sha256(variant).hexdigest()[0]
    name = "-".join((kind.__name__.lower(), *place))
    if (stored := cache.load(name)) and stored.startswith(key):
        with suppress(Exception):  # unpickling may raise anything
            if isinstance(result := _DataReader(io.BytesIO(stored[len(key) :])).load(), kind):
                return result
    result = make()
    cache.store(name, key + pickle.dumps(result))
    return result


class _DataReader(pickle.Unpickler):
    """It makes only the library's plain data, so no file can have it call a function."""

    def find_class(self, module: str, name: str) -> Any:
        found = vars(sys.modules[module]).get(name) if module in _PLAIN_DATA else None
        if not (isinstance(found, type) and found.__module__ == module):
            raise pickle.UnpicklingError(name)
        return found
