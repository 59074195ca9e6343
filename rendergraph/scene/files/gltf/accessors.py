"""A glTF file's buffers, and the arrays in them."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.gltf.compression import decode_meshopt
from rendergraph.scene.files.gltf.document import JsonObject
from rendergraph.scene.files.gltf.extensions import MESHOPT

MAX_UNSTORED_ROWS = 1 << 24
"""Of an accessor that starts as zeros, and so takes no room in the file."""

_UNSIGNED: dict[int, np.dtype] = {5121: np.dtype("u1"), 5123: np.dtype("<u2"), 5125: np.dtype("<u4")}
_TYPES: dict[int, np.dtype] = {5120: np.dtype("i1"), 5122: np.dtype("<i2"), **_UNSIGNED, 5126: np.dtype("<f4")}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Accessors:
    """Reads each buffer when it is first needed: the fallback for a compressed one need not exist."""

    def __init__(self, binary: memoryview | None, folder: ModelFolder) -> None:
        self._binary, self._folder = binary, folder
        self._data: dict[str, memoryview] = {}

    def floats(self, owner: JsonObject, key: str, *widths: int, stored: Array | None = None) -> Array:
        """The accessor that `owner[key]` names, as float32 of shape (count, one of `widths`).

        `stored` stands for its numbers, where Draco holds them.
        """
        accessor = owner.follow(key, "accessors")
        rows = self._rows(accessor, widths, f"{owner.place}.{key}", stored)
        if accessor.flag("normalized") and rows.dtype.kind != "f":
            full = np.iinfo(accessor.choice("componentType", _TYPES | {5126: rows.dtype})).max
            return np.maximum(rows / np.float32(full), -1, dtype=np.float32)
        return rows.astype(np.float32, copy=False)

    def integers(self, owner: JsonObject, key: str, width: int, stored: Array | None = None) -> Array:
        rows = self._rows(owner.follow(key, "accessors"), (width,), f"{owner.place}.{key}", stored)
        if rows.dtype.kind == "f" and (rows % 1).any():
            raise owner.damaged(f"needs whole numbers for {key}")
        return rows.astype(np.int64)

    def view(self, owner: JsonObject) -> memoryview:
        """The bytes of `owner.bufferView`."""
        view = owner.follow("bufferView", "bufferViews")
        if view.place not in self._data:
            if packed := next(filter(None, map(view.extension, MESHOPT)), None):
                self._folder.spend(packed.whole("count") * packed.whole("byteStride"))
                self._data[view.place] = decode_meshopt(self._range(packed), packed)
            else:
                self._data[view.place] = self._range(view)
        return self._data[view.place]

    def _range(self, view: JsonObject) -> memoryview:
        buffer = view.follow("buffer", "buffers")
        if buffer.place not in self._data:
            if "uri" in buffer:
                self._data[buffer.place] = memoryview(self._folder.read_uri(buffer.text("uri")))
            elif self._binary is not None and view.whole("buffer") == 0:
                self._data[buffer.place] = self._binary
            else:
                raise buffer.damaged("has no data")
        data, start = self._data[buffer.place], view.whole("byteOffset", 0)
        if (end := start + view.whole("byteLength")) > len(data):
            name = buffer.place if (uri := buffer.text("uri", "data:")).startswith("data:") else f'"{uri}"'
            raise ValueError(f"{name} is cut short: it has {len(data):,} bytes, and {view.place} needs {end:,}")
        return data[start:end]

    def _rows(self, accessor: JsonObject, widths: tuple[int, ...], use: str, stored: Array | None) -> Array:
        dtype, width = accessor.choice("componentType", _TYPES), accessor.choice("type", _WIDTHS)
        if width not in widths:
            raise accessor.damaged(f"is a {accessor.text('type')}, which {use} cannot be")
        count = accessor.whole("count")
        if stored is not None:
            if stored.shape[1:] != (width,):
                raise accessor.damaged("differs from its compressed data")
            rows = stored
        elif "bufferView" in accessor:
            rows = self._strided(accessor, dtype, count, width)
        else:
            rows = np.broadcast_to(np.zeros(1, dtype), (accessor.whole("count", most=MAX_UNSTORED_ROWS), width))
        self._folder.spend(8 * rows.size)
        if sparse := accessor.child("sparse"):
            indices, count = sparse.child("indices"), sparse.whole("count")
            places = self._strided(indices, indices.choice("componentType", _UNSIGNED), count, 1)[:, 0]
            if count and places.max() >= len(rows):
                raise sparse.damaged(f"replaces row {places.max()} of {len(rows)}")
            rows = rows.copy()
            rows[places] = self._strided(sparse.child("values"), dtype, count, width)
        return rows

    def _strided(self, owner: JsonObject, dtype: np.dtype, count: int, width: int) -> Array:
        data, start, row = self.view(owner), owner.whole("byteOffset", 0), width * dtype.itemsize
        stride = owner.follow("bufferView", "bufferViews").whole("byteStride", 0) or row
        if not count:
            return np.empty((0, width), dtype)
        if stride < row or start + stride * (count - 1) + row > len(data):
            raise owner.damaged(f"has {count:,} rows of {row} bytes, which do not fit in its buffer view")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))
