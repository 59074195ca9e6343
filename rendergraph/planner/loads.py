"""Makes each frame's first use of a subresource find it cleared, and drops `once` passes that are up to date."""

from collections import defaultdict
from collections.abc import Mapping

from rendergraph.core.accesses import Role, Traits
from rendergraph.core.specs import ResourceSpec
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import TARGETS, Resources


def with_clears(
    steps: list[Step], resources: Resources, up_to_date: frozenset[str], remembered: Mapping[str, int]
) -> list[Step]:
    """`remembered` is what passes write and `previous` reads: it is cleared if all of its writers are off."""
    defined = defaultdict(int, {name: each.whole for name, each in resources.items() if each.persistent})
    result: list[Step] = []

    loops, start, before_loops = 0, 0, list[Step]()  # what is cleared in the first turn only goes before all loops

    def clear(resource: ResourceSpec, mask: int, value: tuple[float, ...], into: list[Step] = result) -> None:
        use = Use(resource.name, mask, Role.CLEAR, writes=True, reads=None in value, observes=False, clear=value)
        into.append(Step(f'clear "{resource.name}"', "clear", (use,)))
        defined[resource.name] |= mask

    for step in steps:
        if step.kind == "loop":
            start, loops = start if loops else len(result), loops + 1
        if step.kind == "end":
            for name, mask in remembered.items():
                if mask & ~defined[name]:
                    clear(resources[name], mask & ~defined[name], resources[name].clear)
        if not (step.once and step.name in up_to_date):
            uses = []
            for use in step.uses:
                blank = use.mask & ~defined[use.resource]
                if not (use.clear or (blank and use.reads)):
                    uses.append(use)
                    continue
                resource = resources[use.resource]
                if blank and use.clears_in_part:  # what it keeps must have been cleared
                    clear(resource, blank, resource.clear, before_loops if loops else result)
                    blank = 0
                if use.clear and use.role not in TARGETS:
                    clear(resource, use.mask, use.clear)
                    use = use._replace(clear=None)
                elif blank and use.reads and step.kind != "history":
                    if loops:
                        clear(resource, blank, resource.clear, before_loops)
                    elif blank == use.mask and _clears_itself(use, step):
                        use = use._replace(reads=False, clear=resource.clear)
                    else:
                        clear(resource, blank, resource.clear)
                uses.append(use)
            result.append(step.using(uses))
        for use in step.uses:
            if use.writes:
                defined[use.resource] |= use.mask
        if step.kind == "turn" and not (loops := loops - 1):
            result[start:start], before_loops = before_loops, []
    return result


def _clears_itself(use: Use, step: Step) -> bool:
    shared = sum(other.resource == use.resource and bool(other.mask & use.mask) for other in step.uses) > 1
    return use.role in TARGETS and use.writes and Traits.RENDERS in step.traits and not (shared or use.box)
