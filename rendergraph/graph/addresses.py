"""Where bound numbers are found. An address outlives the draws of a pass that is refilled."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.views import View

if TYPE_CHECKING:
    from rendergraph.graph.draws import ManyStore
    from rendergraph.graph.model import PassState
    from rendergraph.graph.tree import GroupState

WHICH = "<which>"  # the key of `DrawMany.which`


class Address(Protocol):
    """A scope's own `ValueStore`, or one of those below."""

    @property
    def owner(self) -> "PassState | None":
        """The pass whose draws hold the values, if they are a draw's."""

    def value(self, key: str, draw: int) -> Array:
        """What a draw sees."""

    def every_value(self, key: str) -> Iterable[Array | bytes]:
        """What all draws see."""


ValueKey = tuple[Address, str]


class ManyAddress(NamedTuple):
    """The values of one draw_many."""

    owner: "PassState"
    number: int

    @property
    def store(self) -> "ManyStore":
        return self.owner.draws.many[self.number]

    def value(self, key: str, draw: int) -> Array:
        store = self.owner.draws.many[self.number]
        return store.which if key == WHICH else store.value(key, draw)

    def every_value(self, key: str) -> Iterable[Array | bytes]:
        return [self.value(key, 0)]


class ColumnAddress(NamedTuple):
    """The values that a pass's single draws bind: one for each draw."""

    owner: "PassState"

    def value(self, key: str, draw: int) -> Array:
        return unpack(self.owner.draws.numbers[key][draw])

    def every_value(self, key: str) -> Iterable[Array | bytes]:
        column = self.owner.draws.numbers[key]
        return map(column.__getitem__, sorted(column))  # one that was deleted and bound again is filed last


class BuiltinAddress(NamedTuple):
    """The values that the renderer fills in. The graph knows only that they are numbers."""

    extent: View | tuple[int, ...] | None  # what rg_resolution and rg_threads measure; None for rg_frame
    owner: None = None

    def value(self, key: str, draw: int) -> Array:
        return np.zeros(())

    def every_value(self, key: str) -> Iterable[Array | bytes]:
        return ()


class TurnAddress(NamedTuple):
    """The number of a loop's turn. A block that takes it has a copy for each turn."""

    loop: "GroupState"
    owner: None = None

    def value(self, key: str, draw: int) -> Array:
        return np.arange(self.loop.times or 1)

    def every_value(self, key: str) -> Iterable[Array | bytes]:
        return ()


FRAME_KEY: ValueKey = BuiltinAddress(None), "rg_frame"


def unpack(value: Array | bytes) -> Array:
    """A draw keeps a float32 4x4 matrix as its bytes."""
    return np.frombuffer(value, np.float32).reshape(4, 4) if isinstance(value, bytes) else value
