"""Which files were edited.

It asks for each file's status by its path. So it needs no thread, and sees the same whether a file was written in place
or renamed into place, its folder was replaced, or a link on the way was pointed elsewhere.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

_QUIET = 0.05  # seconds without a change after which a save, which may take several steps, counts as finished
_MOST_WAITS = 10
_SECOND = 10**9
_COARSEST = 2 * _SECOND  # FAT's step in time


class FileStatus(NamedTuple):
    identity: tuple[int, int]
    size: int
    times: tuple[int, int]  # a rename changes only the second
    # Where times are whole seconds, a second save may leave the same status. Such a file is read again once it is old.
    unsettled: bool


def _status(file: Path) -> FileStatus | None:
    try:
        found = os.stat(file)
    except OSError:
        return None
    unsettled = found.st_mtime_ns % _SECOND == 0 and 0 <= time.time_ns() - found.st_mtime_ns < _COARSEST
    return FileStatus((found.st_dev, found.st_ino), found.st_size, (found.st_mtime_ns, found.st_ctime_ns), unsettled)


class Watcher:
    def __init__(self) -> None:
        self._seen: dict[Path, FileStatus | None] = {}
        self._looked = time.time_ns()
        self.cost = 0.0  # seconds that the last look at all the files took

    def follow(self, files: set[Path]) -> None:
        """Take note of files that were just read."""
        self._seen |= {file: _status(file) for file in files - self._seen.keys()}

    def edited(self, files: set[Path]) -> set[Path]:
        """Those that changed since the last look. It waits for a save to end."""
        before, since, self._looked = self._seen, self._looked, time.time_ns()
        self._seen = {file: _status(file) for file in files}
        now = time.time_ns()
        self.cost = (now - self._looked) / _SECOND

        def is_edited(file: Path, status: FileStatus | None) -> bool:
            if file in before:
                return status != before[file]
            return status is not None and any(since < when <= now for when in status.times)

        edited = {file for file, status in self._seen.items() if is_edited(file, status)}
        for _ in range(_MOST_WAITS if edited else 0):
            time.sleep(_QUIET)
            more = {file: status for file in files if (status := _status(file)) != self._seen[file]}
            if not more:
                break
            self._seen |= more
            edited |= more.keys()
        return edited
