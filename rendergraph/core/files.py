"""Output files that are whole or absent."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rendergraph.core.errors import Error

_ACL = "system.posix_acl_access"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a path of the same name to write to. That file replaces `path` only if the block ends without an error."""
    import tempfile

    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise Error(f'"{path}" cannot be written: it exists, and is not a file. Choose another name.')
    target.parent.mkdir(parents=True, exist_ok=True)
    # Only its owner can enter the folder, so the draft is private until it has the permissions of what it replaces.
    with tempfile.TemporaryDirectory(prefix=".rendergraph-", dir=target.parent) as folder:
        yield (draft := Path(folder, path.name))
        if target.exists():
            _copy_permissions(target, draft)
        draft.replace(target)


def _copy_permissions(source: Path, target: Path) -> None:
    old, new = source.stat(), target.stat()
    mode = old.st_mode & 0o777
    if sys.platform == "linux":
        with suppress(OSError):  # most files have no access list
            os.setxattr(target, _ACL, os.getxattr(source, _ACL))
    if old.st_gid != new.st_gid and not _change_owner(target, -1, old.st_gid):
        mode &= ~0o070 | (mode & 0o007) << 3  # another group gets no more than everyone had
    if mode != target.stat().st_mode & 0o777:  # a disk that has no permissions may refuse to set any
        target.chmod(mode)
    if old.st_uid != new.st_uid:
        _change_owner(target, old.st_uid, -1)  # which only root may do


def _change_owner(path: Path, user: int, group: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, user, group)
            return True
    return False
