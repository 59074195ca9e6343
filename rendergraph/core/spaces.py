"""The conventions that a graph follows for clip space and for the rows of its images."""

from typing import Literal, get_args

from rendergraph.core.errors import one_of

Space = Literal["default", "opengl"]


def checked_space(space: Space, owner: str) -> Space:
    return one_of(space, get_args(Space), f"{owner}: space")
