"""Turns a shader that fills mips into steps: one for each mip below the first, in each layer."""

from dataclasses import replace

from rendergraph.core.accesses import PassSpec
from rendergraph.core.mips import ChainView, at_level
from rendergraph.core.views import View
from rendergraph.planner.model import Step
from rendergraph.planner.steps import Resources, locate, shader_step


def level_steps(spec: PassSpec, resources: Resources) -> list[Step]:
    chain = next(access.view for access in spec.accesses if isinstance(access.view, ChainView))
    _, part = locate(View(chain.name, layer=None if chain.every_layer else chain.layer), resources, spec, all_mips=True)
    return [
        shader_step(
            replace(spec, accesses=tuple(a._replace(view=at_level(a.view, mip, layer)) for a in spec.accesses)),
            resources,
        )
        for mip in range(1, part.mips)
        for layer in range(part.layer, part.layer + part.layers)
    ]
