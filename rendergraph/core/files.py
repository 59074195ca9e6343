"""Output files that are whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rendergraph.core.errors import Error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a path of the same name to write to. That file replaces `path` only if the block ends without an error."""
    import tempfile

    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise Error(f'"{path}" cannot be written: it exists, and is not a file. Choose another name.')
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".rendergraph-", dir=target.parent) as folder:
        yield (draft := Path(folder, path.name))
        draft.replace(target)
