"""What the engine asks of whatever shows its frames."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from rendergraph.core.checks import Size
from rendergraph.vk.api import Raw
from rendergraph.vk.commands import Region
from rendergraph.vk.queues import Signal


class Presentation(NamedTuple):
    """What a submission needs in order to show its frame."""

    commands: Raw
    waits: Sequence[Signal] = ()
    signals: Sequence[Signal] = ()


class Presenter(Protocol):
    is_lost: bool  # the system has taken its surface away, and only a new one can go on

    def acquire(self, source: Region, size: Size) -> Presentation | None:
        """None means that this frame cannot be shown. Otherwise `submitted` and `present` follow."""

    def submitted(self, serial: int) -> None:
        """It bears being called again, after Ctrl-C."""

    def present(self) -> None: ...

    def close(self) -> None: ...
