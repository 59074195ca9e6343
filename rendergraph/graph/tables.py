"""Arrays of textures whose entries change without anything being bound or recorded again."""

import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from rendergraph.core.checks import instance, refuse
from rendergraph.core.errors import user_site
from rendergraph.core.names import UnknownIndexError
from rendergraph.core.state import Sampler
from rendergraph.graph.assets import UPDATES, Asset
from rendergraph.graph.texture import Texture

TextureEntry = Texture | tuple[Texture, Sampler]

_LEAST_CAPACITY = 16


class TableEntry(NamedTuple):
    texture: Texture
    sampler: Sampler | None


class TextureTable(Asset):
    """Textures for an array that has no length in the shader, such as `Texture2D maps[]` or `sampler2D maps[]`.

    It is indexed, assigned to and appended to as a list is. A change shows from the next frame on, and costs the same
    however long the table is. In a shader, an index past the end reads zeros.

    `sampler` serves all the entries. For GLSL's `sampler2D`, an entry may be a pair `(texture, sampler)`.
    """

    def __init__(self, textures: Iterable[TextureEntry] = (), sampler: Sampler | None = None) -> None:
        super().__init__()
        self._sampler = None if sampler is None else instance(sampler, Sampler, "TextureTable: sampler")
        self._entries: list[TableEntry] = []
        self._places: dict[Asset, set[int]] = {}
        self._changed_in: OrderedDict[int, int] = OrderedDict()  # each index's last version, the latest at the end
        self._outline = _LEAST_CAPACITY
        UPDATES.holders[id(self)] = self
        self.extend(textures)

    @property
    def sampler(self) -> Sampler | None:
        return self._sampler

    def append(self, texture: TextureEntry) -> None:
        """Add an entry. The frame is recorded again only when the length passes a power of two."""
        self._put(len(self), _entry(texture, len(self)))

    def extend(self, textures: Iterable[TextureEntry]) -> None:
        """Add several entries."""
        if not isinstance(textures, Iterable) or isinstance(textures, str):
            raise refuse("TextureTable", f"needs a list of Textures, not a {type(textures).__name__}.")
        for entry in [_entry(each, index) for index, each in enumerate(textures, len(self))]:
            self._put(len(self), entry)

    def pop(self) -> TextureEntry:
        """Remove the last entry, and return it."""
        last = self[-1]
        self._put(len(self) - 1, None)
        return last

    def __setitem__(self, index: int, texture: TextureEntry) -> None:
        index = self._index(index)
        self._put(index, _entry(texture, index))

    def __getitem__(self, index: int) -> TextureEntry:
        return _as_given(self._entries[self._index(index)])

    def __iter__(self) -> Iterator[TextureEntry]:
        return map(_as_given, self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextureTable, (list(self), self._sampler)

    def __repr__(self) -> str:
        return f"<TextureTable of {len(self):,}>"

    def _index(self, index: int) -> int:
        if not hasattr(index, "__index__"):
            raise refuse("TextureTable", f"its entries go by number, not by {index!r}.")
        if not -len(self) <= (index := operator.index(index)) < len(self):
            raise UnknownIndexError(
                f"TextureTable ({user_site()}): it has {len(self):,} entries, so none at {index}. append() adds one."
            )
        return index % len(self)

    def _put(self, index: int, entry: TableEntry | None) -> None:
        """The change is announced before it is made, so that Ctrl-C cannot leave one that no renderer knows of."""
        old = self._entries[index : index + 1]
        if index == self._outline:
            UPDATES.stamp, self._reshapes, self._outline = object(), self._reshapes + 1, 2 * self._outline
        self._note([index])
        if entry:
            self._places.setdefault(entry.texture, set()).add(index)
        self._entries[index : index + 1] = [entry] if entry else []
        if old and not (entry and entry.texture is old[0].texture):
            places = self._places[old[0].texture]
            places.discard(index)
            if not places:
                del self._places[old[0].texture]

    def _note(self, indices: Iterable[int]) -> None:
        self._version += 1
        for index in indices:
            self._changed_in[index] = self._version
            self._changed_in.move_to_end(index)

    def _follow(self, asset: Asset) -> None:
        if asset in self._places:
            self._note(self._places[asset])


def _entry(given: Any, index: int) -> TableEntry:
    texture, sampler = given if isinstance(given, tuple | list) and len(given) == 2 else (given, None)
    if not isinstance(texture, Texture) or not isinstance(sampler, Sampler | None):
        raise refuse(
            "TextureTable",
            f"entry {index} is a {type(given).__name__}, not a Texture or (Texture, Sampler). Wrap a file or an array "
            "in Texture(...). Images of the graph are bound in a plain list.",
        )
    return TableEntry(texture, sampler)


def _as_given(entry: TableEntry) -> TextureEntry:
    return (entry.texture, entry.sampler) if entry.sampler else entry.texture


def capacity_of(table: TextureTable) -> int:
    return int(table._outline)


def entries_of(table: TextureTable) -> list[TableEntry]:
    return table._entries


def changed_since(table: TextureTable, version: int) -> list[int]:
    """The indices that were assigned or removed, or whose texture was updated, after that version of the table."""
    changed_in = table._changed_in
    return list(takewhile(lambda index: changed_in[index] > version, reversed(changed_in)))


def with_entries(assets: Iterable[Asset]) -> Iterator[Asset]:
    """The assets, and the textures of the tables among them."""
    for asset in assets:
        yield asset
        if isinstance(asset, TextureTable):
            yield from asset._places
