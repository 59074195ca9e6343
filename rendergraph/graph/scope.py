"""The things that values are bound on."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rendergraph.core.checks import MAX_BYTES, Array
from rendergraph.core.copying import LARGE_COPY, copy_into
from rendergraph.core.names import unknown_name
from rendergraph.graph.addresses import Address
from rendergraph.graph.dirty import Watchers
from rendergraph.graph.values import capture, kind_of, release


class CaptureTargets(dict[str, Callable[[Array], Array | None]]):
    """Where a renderer wants large values captured, to save a copy. A copy or a pickle has none."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return CaptureTargets, ()


class ValueStore:
    """What one scope binds."""

    owner = None

    def __init__(self, watchers: Watchers) -> None:
        self.watchers = watchers
        self.values: dict[str, Any] = {}
        self.capture_targets = CaptureTargets()
        self.address: Address = self  # what renderers know it by

    def value(self, key: str, draw: int) -> Array:
        value: Array = self.values[key]
        return value

    def every_value(self, key: str) -> Iterable[Array | bytes]:
        return [self.values[key]]

    def kinds(self) -> dict[str, object]:
        """All that the resolution of names depends on."""
        return {key: kind_of(value) for key, value in self.values.items()}


class Scope:
    """Something that values are bound on, with `x[name] = value`."""

    _store: ValueStore

    def _stamp(self) -> None:
        """Its names or their kinds have changed."""
        raise NotImplementedError

    def __setitem__(self, key: str, value: Any) -> None:
        store = self._store
        old: Any = store.values.get(key)
        target = None
        if type(value) is type(old) is np.ndarray and value.dtype == old.dtype:
            if key in store.capture_targets:
                target = store.capture_targets[key](value)
            elif value.shape == old.shape and old.base is None:
                target = old
            elif LARGE_COPY <= value.nbytes <= MAX_BYTES:
                target = np.empty(value.shape, value.dtype)
        if target is not None:
            if value.nbytes < LARGE_COPY:
                target[...] = value
            else:
                copy_into(target, value)
            store.values[key] = target
        else:
            new = store.values[key] = capture(value, key, self)
            if kind_of(new) != kind_of(old):
                self._stamp()
        for dirty in store.watchers:
            dirty.values.add((store.address, key))
            if target is None or (target is not old and target.shape != old.shape):
                dirty.resized.add((store.address, key))

    def __getitem__(self, key: str) -> Any:
        values = self._store.values
        if key not in values:
            raise unknown_name(f"{self} binds no", key, values)
        return release(values[key])

    def __delitem__(self, key: str) -> None:
        if self._store.values.pop(key, None) is None:
            raise unknown_name(f"{self} binds no", key, self._store.values)
        self._stamp()

    def __contains__(self, key: object) -> bool:
        return key in self._store.values
