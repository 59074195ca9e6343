"""The images that a renderer shares. They are retained, so they rest in one layout between its frames."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakValueDictionary

from rendergraph.binding.bound import BoundPass
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.errors import BindingError, DeviceError, GraphError, user_site
from rendergraph.core.spaces import Space
from rendergraph.core.synchronisation import Layout
from rendergraph.core.views import View
from rendergraph.engine.holdings import Content, Holdings
from rendergraph.engine.storage import Storage
from rendergraph.graph.shared import SharedImage, Showing, count_frame, shared_image, show_instead, showing_of
from rendergraph.planner.steps import locate
from rendergraph.vk.commands import Region
from rendergraph.vk.images import Image


class _Source(NamedTuple):
    storage: Storage
    content: Content


class Shares:
    """`content_of` gives the content that a name stands for, among some holdings."""

    def __init__(self, storage: Storage, space: Space, content_of: Callable[[Holdings, str], Content | None]) -> None:
        self._storage, self._space, self._content_of = storage, space, content_of
        self._images: WeakValueDictionary[str, SharedImage] = WeakValueDictionary()
        self.any = False

    def get(self, name: str, holdings: Holdings) -> SharedImage:
        where = f'share("{name}") ({user_site()})'
        locate(View(name), holdings.specs, where)
        if (showing := self._showing(name, holdings)) is None:
            raise GraphError(
                f"{where}: only the output and persistent images with one sample can be shared. "
                "Declare it so, or copy it into one with a copy_pass."
            )
        self.any = True
        image = self._images.setdefault(name, shared_image(showing))
        if showing_of(image).gone:
            show_instead(image, showing)
        return image

    def _showing(self, name: str, holdings: Holdings) -> Showing | None:
        content = self._content_of(holdings, name)
        if not (content and isinstance(content.declaration, ImageDeclaration) and content.spec.samples == 1):
            return None
        return Showing(replace(content.declaration, samples=1), self._space, _Source(self._storage, content))

    def frame_submitted(self, holdings: Holdings) -> None:
        for name, image in list(self._images.items()):
            before = showing_of(image)
            if before.source is None or before.source.content is not self._content_of(holdings, name):
                gone = before._replace(source=None, gone="its graph no longer has it as a persistent image")
                if (now := self._showing(name, holdings) or gone) != before:
                    show_instead(image, now)
            count_frame(image)

    def close(self) -> None:
        for image in list(self._images.values()):
            show_instead(image, showing_of(image)._replace(source=None, gone="its renderer is closed"))


def check_shares(passes: Iterable[BoundPass], storage: Storage) -> None:
    """That the renderer with this storage can read the shared images of these passes."""
    for bound in passes:
        for image in bound.shared:
            showing, where = showing_of(image), f"{bound.spec} binds {image}"
            if showing.gone:
                raise BindingError(f"{where}, and {showing.gone}. Bind something else.")
            if showing.source.storage is storage:
                raise BindingError(f'{where}, which is its own. Bind previous("{showing.declaration.name}").')
            if showing.source.storage.context is not storage.context:
                raise DeviceError(f"{where}, which is on another device. Give both renderers the same device=.")


def shared_region(image: SharedImage) -> Region:
    storage, content = showing_of(image).source
    held = storage.own(content).held
    assert isinstance(held, Image)
    return Region(held, held.whole, Layout.GENERAL)
