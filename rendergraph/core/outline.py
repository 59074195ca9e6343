"""A graph as the planner sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rendergraph.core.accesses import PassSpec
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.spaces import Space


class SizedBuffer(NamedTuple):
    """A declared buffer, at the size that its shaders' layout gives it."""

    name: str
    nbytes: int
    persistent: bool


@dataclass(frozen=True)
class Outline:
    """All of a graph that a plan depends on, apart from the size and what is switched on."""

    output: str
    images: tuple[ImageDeclaration, ...]
    buffers: tuple[SizedBuffer, ...]
    passes: tuple[PassSpec, ...]
    space: Space = "default"

    @cached_property
    def _hash(self) -> int:
        return hash((self.images, self.passes))

    def __hash__(self) -> int:
        return self._hash
