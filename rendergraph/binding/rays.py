"""Checks a ray pipeline against its own shaders and the objects that they trace. A driver would take these on trust."""

from rendergraph.binding.bound import BoundPass
from rendergraph.binding.structures import structures_in
from rendergraph.core.errors import BindingError, ShaderError
from rendergraph.core.structures import RayGroups
from rendergraph.graph.structures import label_of_structure, room_of
from rendergraph.spirv.rays import tracing_of


def check_rays(bound: BoundPass, groups: RayGroups) -> None:
    (batch,) = bound.batches
    tracing = tracing_of(batch.program)
    if tracing.nested and groups.recursion == 1:
        raise ShaderError(
            f"{batch.where}: a hit or miss shader of {batch.program.label} traces rays itself. Say how deep they nest, "
            "with RayPipeline(recursion=2) or more."
        )
    for structure, resource in structures_in(bound):
        where = f"{batch.where}: {label_of_structure(structure, resource.name)}"
        for group, of_boxes in sorted(room_of(structure).groups) if resource.kind == "structure" else ():
            if group >= max(len(groups.hit), 1):
                raise BindingError(
                    f"{where} has objects of hit group {group}, counting from 0, and the pipeline has "
                    f"{len(groups.hit)}. Add it to RayPipeline(hit=[...])."
                )
            for reached in (group + offset for offset in sorted(tracing.offsets) if group + offset < len(groups.hit)):
                if of_boxes != (groups.hit[reached][2] is not None):
                    has, lacks = ("Boxes", "no") if of_boxes else ("a mesh", "an")
                    raise BindingError(
                        f"{where} has {has} in hit group {reached}, which has {lacks} intersection shader. Give boxes "
                        "and meshes groups of their own, with hit_group=."
                    )
