"""How declarations tell each renderer what changed, so that a frame's cost follows the change."""

from collections.abc import Hashable
from typing import Any
from weakref import WeakSet


class Changes:
    """One renderer's list of what happened since its last frame."""

    def __init__(self) -> None:
        self.values: set[tuple[Hashable, str]] = set()  # (owner, key) of numbers that were assigned
        self.resized: set[tuple[Hashable, str]] = set()  # those of `values` that may have another shape
        self.rows: dict[tuple[Hashable, str], set[int]] = {}  # the same for single draws, with their numbers
        self.passes: set[Any] = set()  # whose structure may differ
        self.assets: set[Any] = set()
        self.everything = True  # every pass must be bound again
        self.structural = True  # anything but new numbers needs a look
        self.abandoned = False


class Watchers(list[Changes]):
    """The renderers of a graph. A copy or a pickle has none."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Watchers, ()

    def subscribe(self) -> Changes:
        self.prune()
        self.append(changes := Changes())
        return changes

    def prune(self) -> None:
        self[:] = [changes for changes in self if not changes.abandoned]

    def restructure(self, *passes: object, everything: bool = False) -> None:
        for changes in self:
            changes.passes.update(passes)
            changes.everything |= everything
            changes.structural = True


class Asset:
    """Data that is uploaded at first use and can be updated: a mesh or a texture."""

    _outline: Any  # what recorded commands depend on; an update that keeps it needs no recording

    def __init__(self) -> None:
        self._version = self._reshapes = 0
        self._watchers: WeakSet[Changes] = WeakSet()

    def _changed(self, outline_before: object) -> None:
        self._version += 1
        self._reshapes += self._outline != outline_before
        for changes in self._watchers:
            changes.assets.add(self)
            changes.structural = True

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name) and Asset in type(self).__bases__:
            raise AttributeError(f'A {type(self).__name__} has no setting "{name}". Change its data with update().')
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_watchers": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _watchers=WeakSet())
