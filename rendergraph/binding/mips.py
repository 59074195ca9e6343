"""Binds the shader of a mipmap pass: a fullscreen draw for each mip that the image can have at any size."""

from dataclasses import replace

from rendergraph.binding.bound import BoundDraw, BoundPass
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.shader_passes import ShaderPassBuilder
from rendergraph.binding.targets import image_named, state_for, target_accesses
from rendergraph.core.accesses import Traits
from rendergraph.core.errors import BindingError, GraphError
from rendergraph.core.mips import ChainView
from rendergraph.core.views import Previous, View
from rendergraph.graph.kinds import ColorTargets, FullscreenDeclaration
from rendergraph.graph.model import PassState
from rendergraph.graph.pipeline import Pipeline, fixed_state_of
from rendergraph.graph.values import Ref
from rendergraph.spirv import Program

_MOST_MIPS = 17  # of an image with a side of 65,536


def bind_mip_shader(owner: PassState, view: View, pipeline: Pipeline, program: Program, graph: Lookups) -> BoundPass:
    builder = ShaderPassBuilder(owner, graph, View(view.name))
    where, image = builder.where, image_named(view, graph, builder.where)
    if isinstance(view, Previous):
        raise GraphError(f'{where}: previous("{view.name}") can only be read. Write "{view.name}" itself.')
    if view != View(view.name, layer=view.layer):
        raise GraphError(f"{where}: {view} cannot be given mips. Name an image, or a layer of one.")
    if image.slices:
        raise GraphError(
            f"{where}: shader= fills 2D mips, and {view} is a volume. Use reduce=, or a compute_pass for each mip."
        )
    if program.inputs:
        raise BindingError(f"{where}: {program.label} reads vertex inputs. Give it only a fragment stage.")
    target = ChainView(view.name, layer=view.layer or 0, every_layer=view.layer is None)
    colors, depth = ((), target) if image.format.depth else (((0, target),), None)
    targets = FullscreenDeclaration(ColorTargets(colors, explicit=False), depth, pipeline)
    state = state_for(targets, graph, program, fixed_state_of(pipeline), where)
    given, draws = {"source": (Ref(replace(target, above=True)),)}, []
    for mip in range(1, max(image.mips or _MOST_MIPS, 2)):  # the batches differ only in rg_resolution
        batch = builder.add_batch(program, state, where, given=given, extent=View(view.name, mip=mip))
        draws.append(BoundDraw(mip, batch, count=3))
    builder.accesses += target_accesses(targets, graph, builder.batches)
    return builder.finish("render", Traits.RENDERS | Traits.EACH_MIP, draws=draws)
