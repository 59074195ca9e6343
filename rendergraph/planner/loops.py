"""What the planner's steps need to know of loops. A body is planned once, however often it runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rendergraph.core.accesses import Role
from rendergraph.core.outline import GroupSpec
from rendergraph.core.specs import ResourceSpec
from rendergraph.planner.model import Step, Use, Wave
from rendergraph.planner.steps import Resources


def spans(steps: Sequence[Step]) -> dict[int, int]:
    """For the index at which each loop begins, that at which its turns end. Inner loops come first."""
    found, begun = {}, []
    for index, step in enumerate(steps):
        if step.kind == "loop":
            begun.append(index)
        elif step.kind == "turn":
            found[begun.pop()] = index
    return found


def wave_spans(waves: Sequence[Sequence[Step]]) -> dict[int, int]:
    return spans([wave[0] for wave in waves])


def partners(steps: Sequence[Step]) -> dict[str, frozenset[str]]:
    """For each name that a loop among `steps` swaps, all the resources that may stand behind it."""
    found: dict[str, frozenset[str]] = {}
    for pair in (pair for step in steps if step.kind == "turn" and step.loop for pair in step.loop.swap):
        joined = frozenset(pair).union(*(found.get(name, ()) for name in pair))
        found |= dict.fromkeys(joined, joined)
    return found


def interchanged(steps: Sequence[Step]) -> dict[int, dict[str, frozenset[str]]]:
    """The `partners` of the outermost loop around it, for the index of each step that has any."""
    found: dict[int, dict[str, frozenset[str]]] = {}
    for first, last in spans(steps).items():
        if swapped := partners(steps[first : last + 1]):
            found |= dict.fromkeys(range(first, last + 1), swapped)
    return found


def with_partners(waves: list[list[Step]]) -> list[list[Step]]:
    """For memory and barriers, using a swapped name is using each resource that may stand behind it."""
    touching = list(waves)
    for index, swapped in interchanged([wave[0] for wave in waves]).items():
        touching[index] = [
            step.using(
                each
                for use in step.uses
                for each in (
                    [use._replace(resource=name, reads=True) for name in sorted(swapped[use.resource])]
                    if use.resource in swapped
                    else [use]
                )
            )
            for step in waves[index]
        ]
    return touching


def swapped_masks(masks: Mapping[str, int], loop: GroupSpec) -> dict[str, int]:
    result = defaultdict(int, masks)
    for one, other in loop.swap:
        result[one], result[other] = masks.get(other, 0), masks.get(one, 0)
    return result


def with_spares(steps: list[Step], resources: dict[str, ResourceSpec]) -> dict[str, ResourceSpec]:
    """With the room that exchanging two contents takes."""
    firsts = (one for step in steps if step.kind == "turn" and step.loop for one, _ in step.loop.swap)
    spares = (replace(resources[name], name=_spare(name), persistent=False, retained=False) for name in firsts)
    return resources | {spare.name: spare for spare in spares}


def _spare(name: str) -> str:
    return f"swapped({name})"


def exchange_steps(loop: GroupSpec, wanted: Mapping[str, int], resources: Resources) -> list[Step]:
    """After an odd number of turns each content lies in its partner's memory. These bring home what is `wanted`."""
    steps = []
    for one, other in loop.swap:
        both = wanted[one] & wanted[other]
        moves = (one, _spare(one), both), (other, one, wanted[one]), (_spare(one), other, both)
        for source, target, mask in (*moves, (one, other, wanted[other] & ~both)):
            for level in levels(resources[one], mask):
                uses = (
                    Use(source, level, Role.COPY_FROM),
                    Use(target, level, Role.COPY_TO, writes=True, reads=target != _spare(one), observes=False),
                )
                steps.append(Step(f'copy to "{target}" after odd turns', "copy", uses, loop=loop))
    return steps


def levels(resource: ResourceSpec, mask: int) -> list[int]:
    """A mask for each mip of each rectangle of `mask`, which is what one copy can take."""
    parts = resource.parts(mask)
    return [resource.mask(part._replace(mip=part.mip + mip, mips=1)) for part in parts for mip in range(part.mips)]


class Pace(NamedTuple):
    """A wave as it is recorded."""

    wave: Wave
    turn: int  # of the innermost loop
    names: Mapping[str, str]  # for each name that is swapped just now, the resource that stands behind it


def written_out(waves: Sequence[Wave], turns: Mapping[str, int]) -> Iterator[Pace]:
    ends = wave_spans([wave.steps for wave in waves])

    def walk(start: int, stop: int, turn: int, names: Mapping[str, str]) -> Iterator[Pace]:
        while start < stop:
            wave = waves[start]
            if any(step.loop for step in wave.steps):
                odd = (
                    step for step in wave.steps if not step.loop or (step.kind == "copy" and turns[step.loop.name] % 2)
                )
                wave = wave._replace(steps=tuple(odd))
            yield Pace(wave, turn, names)
            if start in ends and (loop := waves[start].steps[0].loop):
                flipped = {**names, **{a: names.get(b, b) for pair in loop.swap for a, b in (pair, pair[::-1])}}
                for each in range(turns[loop.name]):
                    now = flipped if each % 2 else names
                    yield from walk(start + 1, ends[start], each, now)
                    yield Pace(waves[ends[start]]._replace(steps=()), each, now)
                start = ends[start]
            start += 1

    return walk(0, len(waves), 0, {})


def count_steps(steps: Sequence[Step], turns: Mapping[str, int]) -> int:
    """How many steps a frame has with its loops written out."""
    total, factors = 0, [1]
    for step in steps:
        total += factors[-1]
        if step.kind == "loop" and step.loop:
            factors.append(factors[-1] * turns[step.loop.name])
        elif step.kind == "turn":
            factors.pop()
    return total
