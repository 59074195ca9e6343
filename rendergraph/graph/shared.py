"""An image of one renderer, as a value for the graphs of others."""

from typing import Any, NamedTuple, NoReturn

from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.errors import Error
from rendergraph.core.spaces import Space
from rendergraph.graph.assets import Asset


class Showing(NamedTuple):
    """What a shared image stands for just now."""

    declaration: ImageDeclaration
    space: Space
    source: Any  # where the engine finds its memory
    gone: str | None = None  # why it can no longer be read


class SharedImage(Asset):
    """What `Renderer.share` gives. Another graph on the same device binds it like a `Texture`."""

    _outline: Showing

    def __deepcopy__(self, memo: object) -> "SharedImage":
        """A copy of a graph, as `render_batch` makes, reads the same image."""
        return self

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise Error(f"{self} lives on its device, so it cannot be pickled. Bind a Texture of read() instead.")

    def __repr__(self) -> str:
        return f'the shared image "{self._outline.declaration.name}"'


def shared_image(showing: Showing) -> SharedImage:
    image = SharedImage()
    image._outline = showing
    return image


def showing_of(image: SharedImage) -> Showing:
    return image._outline


def show_instead(image: SharedImage, showing: Showing) -> None:
    before, image._outline = image._outline, showing
    image._changed(before)


def count_frame(image: SharedImage) -> None:
    """It stamps nothing, since only `once` readers care, and those compare the count."""
    image._version += 1
