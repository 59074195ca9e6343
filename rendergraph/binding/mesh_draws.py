"""The arguments of a draw whose pipeline has a mesh stage."""

from rendergraph.binding.bound import BoundDraw
from rendergraph.binding.geometry import bind_draw
from rendergraph.binding.lookups import Lookups
from rendergraph.core.checks import is_whole
from rendergraph.core.errors import GraphError
from rendergraph.graph.draws import DrawCall


def bind_mesh_draw(number: int, batch: int, call: DrawCall, graph: Lookups, where: str) -> BoundDraw:
    if call.mesh is not None:
        raise GraphError(
            f"{where}: a pipeline with a mesh stage takes no Mesh. Bind arrays for it to read, such as those of "
            "rg.meshlets(mesh), and call draw(pipeline, groups=...)."
        )
    if (call.groups is None) == (call.indirect is None):
        raise GraphError(f"{where}: a pipeline with a mesh stage needs groups=, or else indirect=.")
    for name in ("instances", "base_vertex", *(("count", "first") if call.indirect is None else ())):
        given, default = getattr(call, name), DrawCall._field_defaults[name]
        if given is not default and not (is_whole(given) and given == default):
            raise GraphError(f"{where}: {name}= means nothing to this draw of a mesh stage. Use an axis of groups=.")
    if call.indirect is not None:
        return bind_draw(number, batch, None, call, graph, where)
    groups = call.groups if isinstance(call.groups, tuple) else (call.groups,)
    if len(groups) not in (1, 2, 3) or not all(map(is_whole, groups)):
        raise GraphError(f"{where}: groups= needs one to three whole numbers that are not negative: {call.groups!r}.")
    bound = bind_draw(number, batch, None, call._replace(count=0, groups=None), graph, where)
    return bound._replace(groups=(*map(int, groups), 1, 1)[:3])
