"""Meshes and textures count their updates, and each renderer compares the counts with those that it has seen."""

from typing import Any
from weakref import WeakValueDictionary

from rendergraph.core.names import unknown_setting


class _Updates:
    def __init__(self) -> None:
        self.stamp = object()
        self.holders: WeakValueDictionary[int, Asset] = WeakValueDictionary()  # the assets that are made of others


UPDATES = _Updates()  # stamped by an update of any asset, so that a steady frame need not look at each


class Asset:
    """Data that is uploaded at first use and can be updated: a mesh, a texture or a table of textures."""

    _outline: Any  # what recorded commands depend on; an update that keeps it needs no recording

    def __init__(self) -> None:
        self._version = self._reshapes = 0

    def _changed(self, outline_before: object) -> None:
        self._version += 1
        self._reshapes += self._outline != outline_before
        UPDATES.stamp = object()
        for reference in UPDATES.holders.valuerefs():
            if (holder := reference()) is not None:
                holder._follow(self)

    def _follow(self, asset: "Asset") -> None:
        """One of `UPDATES.holders` hears of each update, so that nobody has to look through all that it holds."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name) and Asset in type(self).__bases__:
            raise unknown_setting(f"a {type(self).__name__}", name, "Change its data with update().")
        super().__setattr__(name, value)


def version_of(asset: Asset) -> int:
    return asset._version


def reshapes_of(asset: Asset) -> int:
    """How many of its updates changed what recorded commands depend on."""
    return asset._reshapes
