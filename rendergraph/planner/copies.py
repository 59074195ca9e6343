"""Turns copy and mipmap passes into steps: one for each mip that is written, by a blit or by a draw."""

from operator import gt

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.errors import GraphError
from rendergraph.core.mips import blit_averages
from rendergraph.core.specs import BufferSpec, Extent, ImageSpec, Part, ResourceSpec
from rendergraph.core.views import View
from rendergraph.planner.model import DEPTH_LOCATION, Step, Use
from rendergraph.planner.steps import Resources, check_feedback, check_written, locate, locate_read


def copy_steps(spec: PassSpec, resources: Resources) -> list[Step]:
    into = spec.accesses[-1].view
    target, to = locate(into, resources, spec, all_mips=True)
    check_written(into, spec, target=False)
    if len(spec.accesses) == 1:
        if not isinstance(target, ImageSpec) or into.mip is not None:
            raise GraphError(f"{spec}: {into} cannot be given mips. Name an image, or a layer of one.")
        levels = []
    else:
        view = spec.accesses[0].view
        source, part = locate_read(view, resources, spec, all_mips=True)
        alike = part.mips == to.mips and _extent(source, part) == _extent(target, to)
        levels = [
            copy_uses(source, _level(part, mip), view, target, _level(to, mip), spec)
            for mip in range(to.mips if alike else 1)
        ]
    if isinstance(target, ImageSpec):
        levels += [
            uses for mip in range(max(1, len(levels)), to.mips) for uses in _mip_uses(target, _level(to, mip), spec)
        ]
    for uses in levels:
        check_feedback(uses, spec)
    return [Step(spec.name, "copy", uses, True, spec.once, spec.site, reduce=spec.reduce) for uses in levels]


def _mip_uses(image: ImageSpec, to: Part, spec: PassSpec) -> list[tuple[Use, Use]]:
    """A stencil can only be blitted, so its depth is drawn in a second step."""
    copied = copy_uses(image, _level(to, -1), None, image, to, spec)
    if image.format.stencil:
        source, target = _drawn(copied, image)
        return [copied, (source, target._replace(reads=True, clear=None))]
    return [_drawn(copied, image) if image.format.depth or spec.reduce != "average" else copied]


def _drawn(uses: tuple[Use, Use], image: ImageSpec) -> tuple[Use, Use]:
    """The same copy, made by the built-in shader."""
    source, target = uses
    role, location, clear = (Role.DEPTH, DEPTH_LOCATION, image.clear) if image.format.depth else (Role.COLOR, 0, None)
    return source._replace(role=Role.SAMPLED, stages=frozenset(["fragment"])), target._replace(
        role=role, location=location, clear=clear
    )


def _can_blit(source: ImageSpec, at: Part, target: ImageSpec, to: Part) -> bool:
    """Integers and depth take the nearest texel. A colour that shrinks must keep its mean."""
    one, other, before, after = source.format, target.format, source.extent_at(at.mip), target.extent_at(to.mip)
    if one.scalar != "float" or one.depth or (one, before) == (other, after):
        return True
    if any(map(gt, before, after)):
        return blit_averages(one, before, after) and blit_averages(other, before, after)
    return other.blits != "never"


def _level(part: Part, mip: int) -> Part:
    return part._replace(mip=part.mip + mip, mips=1)


def copy_uses(
    source: ResourceSpec, at: Part, view: View | None, target: ResourceSpec, to: Part, spec: object
) -> tuple[Use, Use]:
    if problem := _problem(source, at, target, to):
        raise GraphError(f'{spec}: "{source.name}" cannot be copied to "{target.name}": {problem}')
    partial = isinstance(target, BufferSpec) and source.part_bytes(at) < target.nbytes
    uses = (
        Use(source.name, source.mask(at), Role.COPY_FROM, view=view, resolved=target.samples == 1),
        Use(
            target.name,
            target.mask(to),
            Role.COPY_TO,
            writes=True,
            reads=partial,
            observes=False,
            view=View(target.name),
        ),
    )
    if isinstance(source, ImageSpec) and isinstance(target, ImageSpec) and not _can_blit(source, at, target, to):
        return _drawn(uses, target)
    return uses


def _extent(resource: ResourceSpec, part: Part) -> Extent | None:
    return resource.extent_at(part.mip) if isinstance(resource, ImageSpec) else None


def _problem(source: ResourceSpec, at: Part, target: ResourceSpec, to: Part) -> str | None:
    one, other = (each.format if isinstance(each, ImageSpec) else None for each in (source, target))
    same = (one, _extent(source, at), source.samples) == (other, _extent(target, to), target.samples)
    if target.samples > 1 and not same:
        return "a multisampled target needs a source just like it. Draw into it with a fullscreen_pass."
    if one and other:
        if at.layers != to.layers:
            return f"one has {at.layers} layers and the other {to.layers}. Pick one with View(layer=)."
        if one.scalar != other.scalar or ((one.depth or other.depth) and one != other):
            return f'"{one.name}" does not convert to "{other.name}". Use a fullscreen_pass.'
        return None
    if (one and one.depth) or (other and other.depth):
        return "depth has no fixed layout in a buffer. Use a shader."
    have, room = source.part_bytes(at), target.part_bytes(to)
    misfits = have < room if other else have > room  # an image must be filled, and a buffer must not overflow
    if misfits:
        return f"one has {have} bytes and the other {room}. Make the buffer large enough."
    return None
