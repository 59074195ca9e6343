"""Gives each declared image its size in pixels, and decides which resources outlive a frame."""

from collections.abc import Iterator

from rendergraph.core.checks import Size
from rendergraph.core.declarations import extent_of
from rendergraph.core.errors import GraphError
from rendergraph.core.outline import Disabled, Outline
from rendergraph.core.specs import BufferSpec, ImageSpec, ResourceSpec
from rendergraph.core.views import Previous, View

_MOST_MIPS = 32


def sized_resources(outline: Outline, size: Size, disabled: Disabled = frozenset()) -> dict[str, ResourceSpec]:
    images = {image.name: image for image in outline.images}
    retained = implicitly_retained(outline) | ({outline.output} if images[outline.output].samples == 1 else set())
    opaque = _without_alpha(outline, disabled)
    resources: dict[str, ResourceSpec] = {}
    for image in outline.images:
        (width, height), is_fixed = extent_of(image, images, size)
        depth = image.slices or 1
        if image.cube and width != height:
            raise GraphError(f'image "{image.name}" ({image.site}): a cube must be square. Give it size=(n, n).')
        mips = min(image.mips or _MOST_MIPS, max(width, height, depth).bit_length())
        is_opaque = image.name in opaque and not image.clear_given and image.format.scalar == "float"
        resources[image.name] = ImageSpec(
            image.name,
            image.format,
            (width, height, depth),
            mips=mips,
            optional_mips=0 if is_fixed else (image.mips or _MOST_MIPS) - mips,
            layers=image.layers,
            samples=image.samples,
            resolve=image.resolve,
            cube=image.cube,
            volume=image.slices is not None,
            space=outline.space,
            clear=(0, 0, 0, 1) if is_opaque else image.clear,
            persistent=image.persistent,
            retained=image.persistent or image.name in retained,
        )
    for buffer in outline.buffers:
        kept = buffer.persistent or buffer.name in retained
        resources[buffer.name] = BufferSpec(buffer.name, buffer.nbytes, persistent=buffer.persistent, retained=kept)
    return resources | {structure.name: structure for structure in outline.structures}


def _without_alpha(outline: Outline, disabled: Disabled) -> set[str]:
    """The images whose first writer's shaders output no alpha."""
    first: dict[str, int] = {}
    for spec in sorted(outline.passes, key=lambda spec: spec.name in disabled):
        for access in spec.accesses:
            if access.writes and access.channels:
                first.setdefault(access.view.name, access.channels)
    return {name for name, channels in first.items() if channels < 4}


def implicitly_retained(outline: Outline) -> set[str]:
    """What one frame leaves for the next without being persistent: history, and the outputs of `once` passes."""
    return {view.name for view, once in _views(outline) if once or isinstance(view, Previous)}


def _views(outline: Outline) -> Iterator[tuple[View, bool]]:
    """Each view that a pass names, and whether a `once` pass writes it."""
    for spec in outline.passes:
        for access in spec.accesses:
            yield access.view, spec.once and access.writes
            if isinstance(access.view.resolve, View):
                yield access.view.resolve, spec.once
