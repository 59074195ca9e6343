"""Files that only save time. One that is missing, damaged or cannot be written is no error."""

import contextlib
import hashlib
import os
from pathlib import Path


def cache_folder() -> Path:
    """RENDERGRAPH_CACHE, or the user's cache folder."""
    if chosen := os.environ.get("RENDERGRAPH_CACHE"):
        return Path(chosen)
    import platformdirs

    return Path(platformdirs.user_cache_dir("rendergraph", appauthor=False))


def load(name: str) -> bytes | None:
    try:
        content = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    return content[32:] if content[:32] == _checksum(name, content[32:]) else None


def store(name: str, data: bytes) -> None:
    with contextlib.suppress(OSError):
        write_atomically(cache_folder() / name, _checksum(name, data) + data)


def write_atomically(path: Path, data: bytes) -> None:
    """Other processes see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(16).hex()}.tmp")
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _checksum(name: str, data: bytes) -> bytes:
    return hashlib.sha256(name.encode() + b"\0" + data).digest()
