"""Turns copy and mipmap passes into steps: one for each mip that is written, by a blit or by a draw."""

from operator import gt

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.errors import GraphError
from rendergraph.core.mips import blit_averages
from rendergraph.core.specs import BufferSpec, ImageSpec
from rendergraph.core.views import View
from rendergraph.planner.boxes import Place, box_of, is_volume
from rendergraph.planner.model import DEPTH_LOCATION, Step, Use
from rendergraph.planner.steps import Resources, check_feedback, check_written, locate, locate_read


def copy_steps(spec: PassSpec, resources: Resources) -> list[Step]:
    into = spec.accesses[-1].view
    resource, part = locate(into, resources, spec, all_mips=True)
    target = Place(resource, part, box_of(into, resource, spec))
    check_written(into, spec, target=False)
    if len(spec.accesses) == 1:
        is_slice = is_volume(target.resource) and into.layer is not None
        if not isinstance(target.resource, ImageSpec) or into.mip is not None or into.rect or is_slice:
            raise GraphError(
                f"{spec}: {into} cannot be given mips. Name an image, or a layer of one that is no volume."
            )
        levels = []
    else:
        view = spec.accesses[0].view
        resource, part = locate_read(view, resources, spec, all_mips=True)
        source = Place(resource, part, box_of(view, resource, spec))
        alike = source.part.mips == target.part.mips > 1 and source.extent == target.extent
        levels = [
            copy_uses(source.level(mip), view, target.level(mip), spec)
            for mip in range(target.part.mips if alike else 1)
        ]
    levels += [
        uses for mip in range(max(1, len(levels)), target.part.mips) for uses in _mip_uses(target.level(mip), spec)
    ]
    for uses in levels:
        check_feedback(uses, spec)
    return [Step(spec.name, "copy", uses, True, spec.once, spec.site, reduce=spec.reduce) for uses in levels]


def _mip_uses(level: Place, spec: PassSpec) -> list[tuple[Use, Use]]:
    """A stencil can only be blitted, so its depth is drawn in a second step."""
    image, copied = level.resource, copy_uses(level.level(-1), None, level, spec)
    assert isinstance(image, ImageSpec)
    if image.format.stencil:
        return [copied, drawn(copied, image)]
    return [drawn(copied, image) if image.format.depth or spec.reduce != "average" else copied]


def drawn(uses: tuple[Use, Use], image: ImageSpec) -> tuple[Use, Use]:
    """The same copy, made by the built-in shader. That leaves a stencil as it is."""
    source, target = uses
    if image.format.depth:
        clear = None if image.format.stencil else image.clear
        target = target._replace(role=Role.DEPTH, location=DEPTH_LOCATION, reads=not clear, clear=clear)
    else:
        target = target._replace(role=Role.COLOR, location=0)
    return source._replace(role=Role.SAMPLED, stages=frozenset(["fragment"])), target


def _can_blit(source: Place, target: Place) -> bool:
    """Integers and depth take the nearest texel. A colour that shrinks must keep its mean."""
    assert isinstance(source.resource, ImageSpec) and isinstance(target.resource, ImageSpec)
    one, other, before, after = source.resource.format, target.resource.format, source.extent, target.extent
    if _are_alike(source, target):
        return True
    if source.resource.volume != target.resource.volume:  # lavapipe would blit to or from the first slice
        return False
    if one.scalar != "float" or other.depth:
        return True
    if one.depth or (source.box and before != after):  # a blit would mix in what lies around the box
        return False
    if one.srgb and not other.srgb and before != after:  # SwiftShader would make floats 255 times too dark
        return False
    if any(map(gt, before, after)):
        return blit_averages(one, before, after) and blit_averages(other, before, after)
    return other.blits != "never"


def copy_uses(source: Place, view: View | None, target: Place, spec: object) -> tuple[Use, Use]:
    one, other = source.resource, target.resource
    if problem := _problem(source, target, bool(view and view.stencil)):
        raise GraphError(f'{spec}: "{one.name}" cannot be copied to "{other.name}": {problem}')
    partial = bool(target.box) or (isinstance(other, BufferSpec) and source.nbytes < other.nbytes)
    uses = (
        Use(one.name, one.mask(source.part), Role.COPY_FROM, view=view, resolved=other.samples == 1, box=source.box),
        Use(
            other.name,
            other.mask(target.part),
            Role.COPY_TO,
            writes=True,
            reads=partial,
            observes=False,
            view=View(other.name),
            box=target.box,
        ),
    )
    if isinstance(one, ImageSpec) and isinstance(other, ImageSpec) and not _can_blit(source, target):
        return drawn(uses, other)
    return uses


def _are_alike(source: Place, target: Place) -> bool:
    """Whether both are images, and copying changes no bit."""
    one, other = source.resource, target.resource
    if not (isinstance(one, ImageSpec) and isinstance(other, ImageSpec)):
        return False
    return (one.format, source.extent[:2], source.planes) == (other.format, target.extent[:2], target.planes)


def _problem(source: Place, target: Place, stencil: bool) -> str | None:
    one, other = (each.resource.format if isinstance(each.resource, ImageSpec) else None for each in (source, target))
    samples, alike = target.resource.samples, _are_alike(source, target)
    if samples > 1 and not (alike and source.resource.samples == samples):
        return "a multisampled target needs a source just like it. Draw into it with a fullscreen_pass."
    if one and other:
        if source.planes != target.planes and not (source.is_volume and target.is_volume):
            counts = [f"{each.planes} {'slices' if each.is_volume else 'layers'}" for each in (source, target)]
            return f"one has {counts[0]} and the other {counts[1]}. Pick one with View(layer=)."
        if source.is_volume != target.is_volume and source.planes > 1 and not alike:
            return "between slices and layers, the format and the size must be the same. Copy them one by one."
        if stencil and not other.stencil:
            return "a stencil is copied only with its depth. Sample View(stencil=True) in a fullscreen_pass."
        if one.scalar != other.scalar or (other.depth and one != other):
            return f'"{one.name}" does not convert to "{other.name}". Use a fullscreen_pass.'
        return None
    if (one and one.depth) or (other and other.depth):
        return "depth has no fixed layout in a buffer. Copy it to a float image first, or use a shader."
    have, room = source.nbytes, target.nbytes
    misfits = have < room if other else have > room  # an image must be filled, and a buffer must not overflow
    if misfits:
        return f"one has {have} bytes and the other {room}. Make the buffer large enough."
    return None
