"""What a model may read, how much of it, and what it had to do without."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

MAX_FILE_BYTES = 1 << 30
"""The largest model file, and the largest file that a model may refer to."""
MAX_UNPACKED_BYTES = 8 << 30
"""For all of a model's arrays and pixels. A small file can use the same bytes any number of times."""
MAX_NODES = 1_000_000

_REMOTE = re.compile(r"//|(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


class ModelFolder:
    """One model's access to the files inside `root`.

    With `parts_only`, readers leave out what a `ModelPart` has no place for, and do not complain about it.
    """

    def __init__(self, path: Path, root: Path, *, parts_only: bool) -> None:
        self.path, self.parts_only = path, parts_only
        self.problems: dict[str, None] = {}
        self._mentioned: dict[tuple[str, Path | None], None] = {}
        self._root = Path(os.path.realpath(root))
        self._unpacked = 0

    def warn(self, problem: object) -> None:
        self.problems[str(problem)] = None

    def mention(self, reference: str, beside: Path | None = None) -> None:
        """Note a file that the model names, whether or not it is read."""
        self._mentioned[reference, beside] = None

    def files(self) -> Iterator[Path]:
        """The model and all that it mentions, inside the root or not. Some may not exist."""
        yield self.path
        for reference, beside in self._mentioned:
            with suppress(OSError):
                yield from self._places(reference, beside)
                yield self.locate(reference, beside)

    def spend(self, nbytes: int) -> None:
        """Count memory that is about to be taken."""
        self._unpacked += nbytes
        if self._unpacked > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")

    def read(self, path: Path) -> bytes:
        if not path.is_file():
            raise FileNotFoundError(f'there is no file "{path}"')
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise OSError(f'"{path}" is larger than the limit of {MAX_FILE_BYTES >> 20} MiB')
        self.spend(size)
        return path.read_bytes()

    def read_uri(self, uri: str) -> bytes:
        if not uri.startswith("data:"):
            return self.read(self.locate(uri))
        header, _, data = uri.partition(",")
        try:
            return base64.b64decode(data + "==") if header.endswith(";base64") else unquote_to_bytes(data)
        except ValueError:
            raise OSError("a data URI is not valid base64") from None

    def locate(self, reference: str, beside: Path | None = None) -> Path:
        """The file that the model, or the file `beside`, refers to. Nothing outside the root is looked at."""
        places = self._places(reference, beside)
        for place in places:
            if (real := self._inside(place)) and (found := self._inside(self._any_case(real))) and found.is_file():
                return place if place.is_file() else found
        if not self._inside(places[0]):
            name = _file_name(reference)
            raise OSError(f'"{name}" leads out of the folder "{self._root}". Pass a root= that holds it')
        raise FileNotFoundError(f'there is no file "{places[0]}"')

    def _places(self, reference: str, beside: Path | None) -> list[Path]:
        name = _file_name(reference)
        if _REMOTE.match(name):
            raise OSError(f'"{name}" is a URL, and only local files are read')
        if "\0" in unquote(name):
            raise OSError(f"{name!r} is not the name of a file")
        # glTF escapes names as URLs do, and some exporters write the full path on the author's machine.
        names = (name, unquote(name), Path(name).name, Path(unquote(name)).name)
        return [(folder.parent / each) for each in names for folder in (beside or self.path, self.path)]

    def _inside(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        return real if real.is_relative_to(self._root) else None

    def _any_case(self, path: Path) -> Path:
        """A model made on Windows may spell its files in another case."""
        if path == self._root or os.path.exists(path):
            return path
        folder = self._any_case(path.parent)
        names = sorted(os.listdir(folder)) if self._inside(folder) and os.path.isdir(folder) else []
        return folder / next((name for name in names if name.lower() == path.name.lower()), path.name)


def _file_name(reference: str) -> str:
    return reference.strip('"').replace("\\", "/")
