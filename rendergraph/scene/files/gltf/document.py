"""A glTF file's JSON, read with a check of every value."""

from __future__ import annotations

import json
import struct
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from rendergraph.core.errors import GraphError

_T = TypeVar("_T")
_REQUIRED: Any = object()


class JsonObject:
    """An object that knows its place in the file, so that an error can name it. An absent one is empty and false."""

    def __init__(self, values: dict[str, Any] | None, place: str = "", root: JsonObject | None = None) -> None:
        self._present, self._values, self.place = values is not None, values or {}, place
        self._root = root or self

    def __bool__(self) -> bool:
        return self._present

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def without(self, key: str) -> str:
        """Its other values as text, to compare objects by."""
        return json.dumps(self._values | {key: None}, sort_keys=True)

    def damaged(self, problem: str) -> ValueError:
        return ValueError(f"it is damaged: {self.place or 'the file'} {problem}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Names this object in the errors of the records that are made from it."""
        try:
            yield
        except GraphError as error:
            raise self.damaged(f"is not valid: {error}") from None

    def child(self, key: str) -> JsonObject:
        return JsonObject(self._get(key, dict, "an object", None), self._place(key), self._root)

    def extension(self, name: str) -> JsonObject:
        return self.child("extensions").child(name)

    def children(self, key: str) -> list[JsonObject]:
        return [self.item(key, index) for index in range(self.count(key))]

    def count(self, key: str) -> int:
        return len(self._get(key, list, "a list", ()))

    def item(self, key: str, index: int) -> JsonObject:
        if not isinstance(value := self._values[key][index], dict):
            raise self._wrong(f"{key}[{index}]", "an object", value)
        return JsonObject(value, self._place(f"{key}[{index}]"), self._root)

    def index(self, key: str, into: str, owner: JsonObject | None = None) -> int:
        """An index into one of the lists of `owner`, by default the file."""
        return self._index(key, self._values.get(key), (self._root if owner is None else owner).count(into), into)

    def indices(self, key: str, into: str) -> list[int]:
        count = self._root.count(into)
        return [self._index(key, value, count, into) for value in self._get(key, list, "a list", ())]

    def follow(self, key: str, into: str) -> JsonObject:
        return self._root.item(into, self.index(key, into))

    def whole(self, key: str, default: int = _REQUIRED, least: int = 0, most: int = 2**53) -> int:
        value = self._get(key, (int, float), "a whole number", default)
        if not least <= value <= most or value % 1:  # An index may be written as 1.0.
            raise self._wrong(key, f"a whole number from {least}" + f" to {most}" * (most < 2**53), value)
        return int(value)

    def number(self, key: str, default: float = _REQUIRED) -> float:
        return self._finite(key, self._values.get(key)) if key in self or default is _REQUIRED else default

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many as `default` has."""
        if key not in self:
            return default
        if len(values := self._get(key, list, "a list")) != len(default):
            raise self._wrong(key, f"{len(default)} numbers", values)
        return tuple(self._finite(key, value) for value in values)

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self._get(key, (bool, int), "true or false", default))

    def text(self, key: str, default: str = _REQUIRED) -> str:
        return str(self._get(key, str, "a string", default))

    def texts(self, key: str) -> list[str]:
        return list(map(str, self._get(key, list, "a list", ())))

    def choice(self, key: str, options: Mapping[Any, _T], default: object = _REQUIRED) -> _T:
        if (value := self._get(key, (str, int, float), f"one of {_listed(options)}", default)) not in options:
            raise self._wrong(key, f"one of {_listed(options)}", value)
        return options[value]

    def _get(self, key: str, kind: type | tuple[type, ...], expected: str, default: Any = _REQUIRED) -> Any:
        if (value := self._values.get(key)) is None and default is not _REQUIRED:
            return default
        if not isinstance(value, kind):
            raise self._wrong(key, expected, value)
        return value

    def _index(self, key: str, value: Any, count: int, into: str) -> int:
        if type(value) not in (int, float) or not 0 <= value < count or value % 1:
            raise self._wrong(key, f"the index of one of the {count} {into}", value)
        return int(value)

    def _finite(self, key: str, value: Any) -> float:
        if type(value) not in (int, float) or not abs(value) < 3.5e38:
            raise self._wrong(key, "finite numbers", value)
        return min(max(float(value), -1e37), 1e37)  # Exporters write float32's largest number for infinity.

    def _wrong(self, key: str, expected: str, value: object) -> ValueError:
        found = "is missing" if value is None else f"is {json.dumps(value)[:60]}"
        return ValueError(f"it is damaged: {self._place(key)} needs {expected}, but {found}")

    def _place(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key


def _listed(options: Collection[object]) -> str:
    return ", ".join(map(str, options))


def parse(content: bytes) -> tuple[JsonObject, memoryview | None]:
    """The JSON of a .gltf or .glb file, and the binary chunk of the latter."""
    chunks = _chunks(memoryview(content)) if content.startswith(b"glTF") else {b"JSON": memoryview(content)}
    try:
        text = bytes(chunks.get(b"JSON", b"")).rstrip(b"\0") if content.startswith(b"glTF") else content
        tree = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    if not isinstance(tree, dict):
        raise ValueError("it is JSON, but not glTF")
    document = JsonObject(tree)
    asset = document.child("asset")
    if not (version := asset.text("version", "2.0")).startswith("2") or asset.text("minVersion", "2.0") != "2.0":
        raise ValueError(f"it is glTF {version}, and only 2.0 is read")
    return document, chunks.get(b"BIN\0")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")


def _chunks(content: memoryview) -> dict[bytes, memoryview]:
    if len(content) < 20:
        raise ValueError("it is damaged: it ends within its header")
    version, length = struct.unpack_from("<II", content, 4)
    if version != 2:
        raise ValueError(f"it is glTF {version}, and only 2.0 is read")
    if length > len(content):
        raise ValueError(f"it is cut short: it has {len(content):,} bytes of {length:,}")
    chunks: dict[bytes, memoryview] = {}
    at = 12
    while at + 8 <= length and len(chunks) < 2:  # Any chunks after the first two belong to extensions.
        size, kind = struct.unpack_from("<I4s", content, at)
        if at + 8 + size > len(content) or kind in chunks:
            raise ValueError(f"it is damaged: the chunk at byte {at:,} does not fit")
        chunks[kind], at = content[at + 8 : at + 8 + size], at + 8 + size
    return chunks
