"""Binds the draws of a render pass: all of them, or again the few that were retouched."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from rendergraph.binding.bound import Batch, BoundDraw, BoundPass, BoundTexture
from rendergraph.binding.counters import counter_access
from rendergraph.binding.geometry import bind_draw, bind_geometry, geometry_accesses
from rendergraph.binding.images import texture_problem
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.mesh_draws import bind_mesh_draw
from rendergraph.binding.names import Level
from rendergraph.binding.shader_passes import Programs, ShaderPassBuilder
from rendergraph.binding.targets import state_for
from rendergraph.core.accesses import Access, Role
from rendergraph.core.errors import BindingError, GraphError
from rendergraph.core.views import View
from rendergraph.graph.addresses import ColumnAddress, unpack
from rendergraph.graph.assets import reshapes_of, version_of
from rendergraph.graph.draws import DrawCall, DrawList
from rendergraph.graph.kinds import TargetDeclaration
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.model import PassState
from rendergraph.graph.pipeline import Pipeline, fixed_state_of, recipe_of
from rendergraph.graph.texture import Texture
from rendergraph.graph.values import OwnTexture, Ref, Refs, kind_of
from rendergraph.spirv import Program


def bind_draws(builder: ShaderPassBuilder, targets: TargetDeclaration, programs: Programs) -> list[BoundDraw]:
    owner, graph, draws = builder.owner, builder.graph, builder.owner.draws
    signatures, textures = _signatures(draws)
    batches: dict[object, int] = {}
    geometries: dict[object, int | None] = {}
    bound = []
    for number, arguments in draws.calls.items():
        call, many, where = DrawCall(*arguments), draws.many.get(number), _where(owner, number)
        if not isinstance(call.pipeline, Pipeline) or not (many or isinstance(call.mesh, Mesh | None)):
            given = f"{type(call.pipeline).__name__} and {type(call.mesh).__name__}"
            raise GraphError(f"{where}: draw() takes a Pipeline and a Mesh, not {given}.")
        key = id(call.pipeline), many or tuple(signatures[number])
        if (index := batches.get(key)) is None:
            own = {
                name: kind if isinstance(kind, tuple) else draws.value(number, name)
                for name, kind in signatures[number]
            }
            level = Level(many.address, many.values) if many else Level(ColumnAddress(owner), own)
            program = programs[recipe_of(call.pipeline)]
            state = state_for(targets, graph, program, fixed_state_of(call.pipeline), where)
            index = batches[key] = builder.add_batch(program, state, where, level)
        batch, geometry = builder.batches[index], None
        if not batch.program.meshes:
            if (batch.program.digest, call.mesh) not in geometries:
                geometries[batch.program.digest, call.mesh] = _add_geometry(builder, batch.program, call.mesh, where)
            geometry = geometries[batch.program.digest, call.mesh]
        draw = BoundDraw(number, index, geometry)
        if batch.program.meshes or not many:
            draw = _with_arguments(draw, batch, call, textures.get(number, ()), graph, where)
        if isinstance(draw.instances, View):
            builder.accesses.append(counter_access(draw.instances, graph.buffers, f"{where}: instances="))
        bound.append(draw)
    views = (view for draw in bound if draw.indirect for view in (draw.indirect, draw.count) if isinstance(view, View))
    builder.accesses += [Access(view, Role.INDIRECT) for view in views]
    return bound


def retouched(bound: BoundPass, numbers: Iterable[int], graph: Lookups) -> BoundPass | None:
    """The pass with those draws as they are now, or None if that changes more than the draws themselves."""
    owner, draws = bound.owner, list(bound.draws)
    for number in numbers:
        at = bisect_left(draws, number, key=attrgetter("number"))
        old, batch, textures = draws[at], bound.batches[draws[at].batch], list[Texture]()
        for column in owner.draws.refs.values():
            _with_stand_ins(column.get(number, ()), textures)
        new = _with_arguments(old, batch, DrawCall(*owner.draws.calls[number]), textures, graph, _where(owner, number))
        if _reach(new, batch) != _reach(old, batch):
            return None
        draws[at] = new
    return bound if (now := tuple(draws)) == bound.draws else replace(bound, draws=now)


def _reach(draw: BoundDraw, batch: Batch) -> object:
    """What the rest of the pass takes from a draw."""
    buffers = [part if isinstance(part, View) else None for part in (draw.indirect, draw.count, draw.instances)]
    is_counted = any(resource.by_instance for resource in batch.program.resources)
    return buffers, bool(draw.base_vertex), is_counted and draw.instances


def _where(owner: PassState, number: int) -> str:
    return f"{owner}, draw {number} ({owner.draws.sites.get(number, owner.site)})"


def _with_arguments(
    draw: BoundDraw, batch: Batch, call: DrawCall, textures: Sequence[Texture], graph: Lookups, where: str
) -> BoundDraw:
    for resource, at in batch.own_textures:
        if problem := texture_problem(resource, textures[at]):
            raise BindingError(f'{where}: {batch.program.label} declares "{resource.name}" {problem}')
    if batch.program.meshes:
        draw = bind_mesh_draw(draw.number, draw.batch, call, graph, where)
    else:
        draw = bind_draw(draw.number, draw.batch, draw.geometry, call, graph, where)
    if not textures:
        return draw
    return draw._replace(textures=tuple(BoundTexture(each, reshapes_of(each), version_of(each)) for each in textures))


def _add_geometry(
    builder: ShaderPassBuilder, program: Program, mesh: Mesh | tuple[Mesh, ...] | None, where: str
) -> int | None:
    if mesh is None and not program.inputs:
        return None
    meshes = mesh if isinstance(mesh, tuple) else (mesh or Mesh(),)
    builder.geometries.append(bind_geometry(program, meshes, isinstance(mesh, tuple), where))
    builder.accesses += geometry_accesses(builder.geometries[-1], builder.graph, where)
    return len(builder.geometries) - 1


def _signatures(draws: DrawList) -> tuple[dict[int, list[tuple[str, object]]], dict[int, list[Texture]]]:
    """For each draw, its keys with their kinds, and its textures. Draws that agree on the first share a batch."""
    signatures: dict[int, list[tuple[str, object]]] = defaultdict(list)
    textures: dict[int, list[Texture]] = defaultdict(list)
    for key, column in draws.numbers.items():
        for number, value in column.items():
            signatures[number].append((key, kind_of(unpack(value)) if (key, number) in draws.records else None))
    for key, refs in draws.refs.items():
        for number, each in refs.items():
            signatures[number].append((key, _with_stand_ins(each, textures[number])))
    return signatures, textures


def _with_stand_ins(refs: Refs, textures: list[Texture]) -> Refs:
    """The textures that are stood in for are added to `textures`."""
    result = []
    for ref in refs:
        if isinstance(ref.target, Texture):
            textures.append(ref.target)
            ref = Ref(OwnTexture(len(textures) - 1), ref.sampler)
        result.append(ref)
    return tuple(result)
