"""A result that is remembered under its inputs."""

from collections.abc import Callable
from typing import Generic, TypeVar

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
