"""Builds each acceleration structure before its first use, and again after a pass writes what it is made from."""

from collections.abc import Set

from rendergraph.core.accesses import Role
from rendergraph.core.specs import ResourceSpec
from rendergraph.core.stages import Stage
from rendergraph.core.structures import INSTANCE_BYTES, TRIANGLE_BYTES, BuildInputSpec, ScratchSpec, StructureSpec
from rendergraph.planner.loops import partners, spans
from rendergraph.planner.model import Step, Use


def with_builds(
    steps: list[Step], resources: dict[str, ResourceSpec], built: Set[str]
) -> tuple[list[Step], dict[str, ResourceSpec]]:
    """`built` are those that an earlier frame left as they should be.

    Until here, a pass that uses a structure reads its sources itself. So they are ordered, cleared and kept alive.
    """
    structures = {name: each for name, each in resources.items() if isinstance(each, StructureSpec)}
    if not structures:
        return steps, resources
    current = {name for name, each in structures.items() if name in built and not each.sources}
    result, added, loops = [], dict(resources), spans(steps)
    for index, step in enumerate(steps):
        # A loop builds before its first turn what none of its turns can change.
        inside = steps[index : loops.get(index, index) + 1]
        changed = {use.resource for each in inside for use in each.uses if use.writes} | partners(inside).keys()
        steady = {name for name, each in structures.items() if changed.isdisjoint(each.sources)}
        for user, name in ((each, use.resource) for each in inside for use in each.uses if use.resource in structures):
            if name not in current and (user is step or name in steady):
                result += _builds(structures[name], user, added)
                current.add(name)
        result.append(step.using(use for use in step.uses if use.role is not Role.BUILD_INPUT))
        current &= steady
    return result, added


def _builds(structure: StructureSpec, user: Step, resources: dict[str, ResourceSpec]) -> list[Step]:
    """Each step's first use is the structure. The transients that they need are added to `resources`."""
    name, compute = structure.name, frozenset[Stage]({"compute"})
    where = f'pass "{user.name}" ({user.site})'

    def replaced(resource: ResourceSpec, role: Role) -> Use:
        resources[resource.name] = resource
        stages = compute if role is Role.STORAGE else frozenset()
        return Use(resource.name, 1, role, writes=True, reads=False, observes=role is Role.BUILT, stages=stages)

    def build(step: str, kind: str, given: BuildInputSpec, scratch: ScratchSpec) -> Step:
        uses = replaced(structure, Role.BUILT), Use(given.name, 1, Role.BUILD_INPUT), replaced(scratch, Role.BUILT)
        return Step(step, kind, uses)

    objects = BuildInputSpec(f"objects({name})", INSTANCE_BYTES * structure.objects, where)
    steps = [build(f'build "{name}"', "build", objects, ScratchSpec(f"scratch({name})", (structure.top,), where))]
    made = [replaced(structure, Role.STORAGE), replaced(objects, Role.STORAGE)]
    if structure.written:
        triangles = BuildInputSpec(f"triangles({name})", TRIANGLE_BYTES * sum(structure.written), where)
        scratch = ScratchSpec(f"scratch(meshes of {name})", structure.bottoms, where)
        steps.insert(0, build(f'build the meshes of "{name}"', "build meshes", triangles, scratch))
        made.append(replaced(triangles, Role.STORAGE))
    made[0] = made[0]._replace(observes=True)  # it looks up the meshes' indices there
    sources = (use for use in user.uses if use.role is Role.BUILD_INPUT)
    own = [use for use in sources if use.view and use.view.name in structure.sources]
    read = [use._replace(role=Role.STORAGE, stages=compute) for use in own]
    return [Step(f'gather "{name}"', "gather", (*made, *read)), *steps]
