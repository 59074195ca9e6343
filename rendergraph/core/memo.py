"""Results that are remembered under their inputs."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class Latest(Generic[_T]):
    """Keeps the last result. If making one raises, nothing changes."""

    def __init__(self) -> None:
        self._known: tuple[object, _T] | None = None

    def get(self, inputs: object, make: Callable[[], _T]) -> _T:
        known = self._known
        if known is None or known[0] != inputs:
            known = self._known = inputs, make()
        return known[1]


class LatestEach(Generic[_T]):
    """Keeps the last result for each of some names."""

    def __init__(self) -> None:
        self._inputs: Mapping[str, tuple[Any, ...]] = {}
        self._results: dict[str, _T] = {}

    def get(self, inputs: Mapping[str, tuple[Any, ...]], make: Callable[..., _T]) -> dict[str, _T]:
        """`make` is called with each name's inputs, if they are new. Change neither dict later."""
        before, known = self._inputs.get, self._results
        results = {name: known[name] if each == before(name) else make(*each) for name, each in inputs.items()}
        vars(self).update(_inputs=inputs, _results=results)  # in one step, which Ctrl-C cannot part
        return results
