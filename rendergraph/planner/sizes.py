"""Gives each declared image its size in pixels, and decides which resources outlive a frame."""

from collections.abc import Iterator, Mapping

from rendergraph.core.checks import Size
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.errors import GraphError, suggestion
from rendergraph.core.outline import Outline
from rendergraph.core.specs import BufferSpec, ImageSpec, ResourceSpec
from rendergraph.core.views import Previous, View


def sized_resources(outline: Outline, size: Size) -> dict[str, ResourceSpec]:
    images = {image.name: image for image in outline.images}
    retained = implicitly_retained(outline) | ({outline.output} if images[outline.output].samples == 1 else set())
    named_mips: dict[str, int] = {}
    for view, _ in _views(outline):
        if view.mip:
            named_mips[view.name] = max(view.mip, named_mips.get(view.name, 0))

    resources: dict[str, ResourceSpec] = {}
    for image in outline.images:
        width, height = _size_of(image, images, size)
        if image.size is None and image.mips and named_mips.get(image.name, image.mips) < image.mips:
            # A window can shrink to a pixel, and the mips that passes name must still exist.
            least = 1 << named_mips[image.name]
            width, height = (least, least if image.cube else height) if max(width, height) < least else (width, height)
        if image.cube and width != height:
            raise GraphError(f'image "{image.name}" ({image.site}): a cube must be square. Give it size=(n, n).')
        mips = min(image.mips or 32, max(width, height).bit_length())
        resources[image.name] = ImageSpec(
            image.name,
            image.format,
            (width, height, 1),
            mips=mips,
            layers=image.layers,
            samples=image.samples,
            cube=image.cube,
            clear=image.clear,
            persistent=image.persistent,
            retained=image.persistent or image.name in retained,
        )
    for buffer in outline.buffers:
        kept = buffer.persistent or buffer.name in retained
        resources[buffer.name] = BufferSpec(buffer.name, buffer.nbytes, persistent=buffer.persistent, retained=kept)
    return resources


def implicitly_retained(outline: Outline) -> set[str]:
    """What one frame leaves for the next without being persistent: history, and the outputs of bakes."""
    return {view.name for view, baked in _views(outline) if baked or isinstance(view, Previous)}


def _views(outline: Outline) -> Iterator[tuple[View, bool]]:
    """Each view that a pass names, and whether a `once` pass writes it."""
    for spec in outline.passes:
        for access in spec.accesses:
            yield access.view, spec.once and access.writes
            if isinstance(access.view.resolve, View):
                yield access.view.resolve, spec.once


def _size_of(image: ImageDeclaration, images: Mapping[str, ImageDeclaration], size: Size) -> Size:
    chain = {image.name: image}
    while image.like is not None:
        where = f'image "{image.name}" ({image.site}): like="{image.like}"'
        if image.like not in images:
            raise GraphError(f"{where} is not an image of the graph. {suggestion(image.like, images)}")
        if image.like in chain:
            raise GraphError(f"{where} leads in a circle. Give one of these images size= or scale= instead.")
        image = images[image.like]
        chain[image.name] = image
    width, height = image.size or size
    for link in reversed(chain.values()):
        width, height = max(1, int(width * link.scale + 1e-6)), max(1, int(height * link.scale + 1e-6))
    return width, height
