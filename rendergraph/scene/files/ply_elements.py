"""The tables of a PLY file, whatever they mean."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rendergraph.core.checks import Array

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_TYPES |= {"double": "f8"} | {np.dtype(code).name: code for code in (*_TYPES.values(), "f8", "i8", "u8")}
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(\r\n|\r|\n|\Z)")


class _Property(NamedTuple):
    name: str
    type: str
    length_type: str | None  # only a list has one


@dataclass
class PlyElement:
    count: int
    properties: list[_Property] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)
    """The lists of all rows are one flat array."""
    lengths: dict[str, Array] = field(default_factory=dict)
    as_written: dict[str, Array] = field(default_factory=dict)
    """The columns of a text file, which may have more digits than their declared type."""


def read_elements(content: bytes) -> tuple[dict[str, PlyElement], list[str]]:
    """The elements by name, and the comments."""
    end = _HEADER_END.search(content, 0, 1 << 20)
    lines = content[: end.start() if end else 0].decode("utf-8-sig", errors="surrogateescape").strip().splitlines()
    if not end or not lines or lines[0].strip().lower() != "ply":
        raise ValueError('it is damaged, or not a PLY file: it needs a header from "ply" to "end_header"')
    order, elements, comments = _header(lines[1:])
    body = memoryview(content)[end.end() :]
    if not order:
        try:
            body = np.array(bytes(body).split(), np.float64).data.cast("B")
        except ValueError as error:
            raise ValueError(f"it is damaged: {error}") from None
        except TypeError:  # nothing to cast
            body = memoryview(b"")
    reader = _PlyBody(body, order)
    for name, element in elements.items():
        try:
            reader.read(element)
        except (ValueError, OverflowError):
            raise ValueError(f'it is cut short or damaged: it should have {element.count:,} of "{name}"') from None
    if not order and reader.at < len(body):
        raise ValueError("it is damaged: it has more numbers than its header declares")
    return elements, comments


def _header(lines: list[str]) -> tuple[str, dict[str, PlyElement], list[str]]:
    order, elements, comments = "", {}, []
    properties: list[_Property] = []
    for line in lines:
        match line.split():
            case ["format", name, _] if name in _ORDERS:
                order = _ORDERS[name]
            case ["element", name, count] if count.isdecimal() and name not in elements:
                elements[name] = PlyElement(int(count), properties := [])
            case ["property", "list", length, kind, name] if {length, kind} <= _TYPES.keys():
                properties.append(_Property(name, _TYPES[kind], _TYPES[length]))
            case ["property", kind, name] if kind in _TYPES:
                properties.append(_Property(name, _TYPES[kind], None))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"it is damaged: its header has {line[:60]!r}")
            case [_, *words]:
                comments.append(" ".join(words))
    return order, elements, comments


class _PlyBody:
    """Text is read as a binary file that stores every number as a double."""

    def __init__(self, data: memoryview, order: str) -> None:
        self.data, self.order, self.at = data, order, 0

    def read(self, element: PlyElement) -> None:
        if not element.count or not element.properties:
            return
        if element.count * sum(self._stored(p.length_type or p.type).itemsize for p in element.properties) > self._left:
            raise ValueError
        if not self._read_uniform(element):
            rows = [self._row(element) for _ in range(element.count)]
            for each, lists in zip(element.properties, zip(*rows, strict=True), strict=True):
                element.columns[each.name] = np.concatenate(lists)
                if each.length_type:
                    element.lengths[each.name] = np.array([len(values) for values in lists])
        for each in element.properties:
            column = element.columns[each.name]
            if not self.order:
                element.as_written[each.name] = column
            with np.errstate(all="ignore"):
                element.columns[each.name] = column.astype(each.type)
            if not each.type.startswith("f") and (element.columns[each.name] != column).any():
                raise ValueError

    def _read_uniform(self, element: PlyElement) -> bool:
        """In one go, if every row's lists are as long as the first row's."""
        start, first = self.at, self._row(element)
        self.at = start
        layout: list[tuple[str, np.dtype, tuple[int, ...]]] = []
        for index, (each, values) in enumerate(zip(element.properties, first, strict=True)):
            if each.length_type:
                layout.append((f"length{index}", self._stored(each.length_type), ()))
            layout.append((f"values{index}", values.dtype, values.shape))
        if element.count * (row := np.dtype(layout)).itemsize > self._left:
            return False
        table = np.frombuffer(self.data, row, element.count, start)
        for index, (each, values) in enumerate(zip(element.properties, first, strict=True)):
            element.columns[each.name] = table[f"values{index}"].ravel()
            if each.length_type:
                if (table[f"length{index}"] != len(values)).any():
                    return False
                element.lengths[each.name] = np.full(element.count, len(values))
        self.at += table.nbytes
        return True

    def _row(self, element: PlyElement) -> list[Array]:
        return [
            self._take(p.type, int(self._take(p.length_type, 1)[0]) if p.length_type else 1) for p in element.properties
        ]

    def _take(self, kind: str, count: int) -> Array:
        if count < 0:
            raise ValueError
        values = np.frombuffer(self.data, self._stored(kind), count, self.at)
        self.at += values.nbytes
        return values

    def _stored(self, kind: str) -> np.dtype:
        return np.dtype(self.order + kind if self.order else np.float64)

    @property
    def _left(self) -> int:
        return len(self.data) - self.at
