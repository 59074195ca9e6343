"""Gives each declared image its size in pixels, and decides which resources outlive a frame."""

from functools import partial

from rendergraph.core.checks import Size
from rendergraph.core.declarations import ImageDeclaration, extent_of
from rendergraph.core.errors import GraphError
from rendergraph.core.outline import Disabled, Outline
from rendergraph.core.spaces import Space
from rendergraph.core.specs import BufferSpec, ImageSpec, ResourceSpec
from rendergraph.core.views import Previous, View
from rendergraph.planner.recall import Recall

_MOST_MIPS = 32


def sized_resources(
    outline: Outline, size: Size, disabled: Disabled = frozenset(), recall: Recall | None = None
) -> dict[str, ResourceSpec]:
    """Do not change the result."""
    recall = recall or Recall()
    return recall.resources.get((outline, size, disabled), partial(_sized, outline, size, disabled, recall))


def _sized(outline: Outline, size: Size, disabled: Disabled, recall: Recall) -> dict[str, ResourceSpec]:
    images, space = {image.name: image for image in outline.images}, outline.space
    retained = implicitly_retained(outline) | ({outline.output} if images[outline.output].samples == 1 else set())
    opaque = _without_alpha(outline, disabled)
    inputs = {
        name: (image, size, image.like and extent_of(image, images, size), space, name in opaque, name in retained)
        for name, image in images.items()
    }
    resources = dict(recall.images.get(inputs, _image_spec))
    for buffer in outline.buffers:
        kept = buffer.persistent or buffer.name in retained
        resources[buffer.name] = BufferSpec(buffer.name, buffer.nbytes, persistent=buffer.persistent, retained=kept)
    return resources | {structure.name: structure for structure in outline.structures}


def _image_spec(
    image: ImageDeclaration, size: Size, like: tuple[Size, bool] | None, space: Space, opaque: bool, retained: bool
) -> ImageSpec:
    (width, height), is_fixed = like or extent_of(image, {}, size)
    depth = image.slices or 1
    if image.cube and width != height:
        raise GraphError(f'image "{image.name}" ({image.site}): a cube must be square. Give it size=(n, n).')
    mips = min(image.mips or _MOST_MIPS, max(width, height, depth).bit_length())
    is_opaque = opaque and not image.clear_given and image.format.scalar == "float"
    return ImageSpec(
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
        space=space,
        clear=(0, 0, 0, 1) if is_opaque else image.clear,
        persistent=image.persistent,
        retained=image.persistent or retained,
    )


def _without_alpha(outline: Outline, disabled: Disabled) -> set[str]:
    """The images whose first writer's shaders output no alpha."""
    passes = sorted(outline.passes, key=lambda spec: spec.name in disabled) if disabled else outline.passes
    writes = [access for spec in passes for access in spec.accesses if access.writes and access.channels]
    first = {access.view.name: access.channels for access in reversed(writes)}
    return {name for name, channels in first.items() if channels < 4}


def implicitly_retained(outline: Outline) -> set[str]:
    """What one frame leaves for the next without being persistent: history, and the outputs of `once` passes."""
    names = {each.view.name for spec in outline.passes for each in spec.accesses if type(each.view) is Previous}
    for access in (access for spec in outline.passes if spec.once for access in spec.accesses):
        written = access.view if access.writes else None
        names.update(view.name for view in (written, access.view.resolve) if isinstance(view, View))
    return names
