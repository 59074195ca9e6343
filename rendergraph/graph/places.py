"""Adding, moving and removing passes and groups, and the resources that groups own."""

from collections.abc import Iterator
from contextlib import contextmanager

from rendergraph.core.checks import refuse
from rendergraph.core.errors import user_site
from rendergraph.graph.model import GraphState, PassState, default_output
from rendergraph.graph.tree import Cursor, GroupState

Placed = PassState | GroupState

_DEEPEST = 32  # groups within groups
_GONE_KEPT = 1000


def is_in_graph(node: Placed) -> bool:
    return node.group is not None and (node.group is node.graph.root or is_in_graph(node.group))


def require_in_graph(node: Placed) -> None:
    if not is_in_graph(node):
        raise refuse(str(node), "it was already removed.")


def open_cursor(graph: GraphState, what: str) -> Cursor | None:
    """Where the innermost `with` adds."""
    cursor = graph.cursors[-1] if graph.cursors else None
    if cursor and cursor.group is not graph.root and not is_in_graph(cursor.group):
        raise refuse(what, f"it would go into {cursor.group}, which was removed. Leave that `with` first.")
    return cursor


def cursor_beside(node: Placed, after: bool) -> Cursor:
    require_in_graph(node)
    assert node.group
    children, cursor = node.group.children, Cursor(node.group)
    children.insert(children.index(node) + after, cursor)
    return cursor


@contextmanager
def adding_beside(node: Placed, after: bool) -> Iterator[None]:
    node.graph.cursors.append(cursor := cursor_beside(node, after))
    try:
        yield
    finally:
        close_cursor(cursor)


def close_cursor(cursor: Cursor) -> None:
    cursor.group.children.remove(cursor)
    cursor.group.graph.cursors.remove(cursor)


def check_depth(node: Placed, into: GroupState | None) -> None:
    if isinstance(node, GroupState) and into:
        deepest = max((len(each.path) for each in node.inside() if isinstance(each, GroupState)), default=0)
        if len(into.path) + 1 + max(deepest - len(node.path), 0) > _DEEPEST:
            raise refuse(str(node), f"groups nest at most {_DEEPEST} deep.")


def move(node: Placed, beside: Placed, after: bool) -> None:
    require_in_graph(node)
    require_in_graph(beside)
    if node is beside or (beside.group and node in beside.group.path):
        raise refuse(str(node), f"it cannot move beside {beside}, which moves with it. Name something outside it.")
    check_depth(node, beside.group)
    graph, cursor = node.graph, cursor_beside(beside, after)
    graph.detach(node)
    graph.insert(node, cursor)
    cursor.group.children.remove(cursor)
    for each in (node, *(node.inside() if isinstance(node, GroupState) else ())):
        if isinstance(each, PassState):
            each.edited()  # other groups are around it now
    graph.names_edited()


def remove(node: Placed) -> None:
    require_in_graph(node)
    graph, going = node.graph, {node, *(node.inside() if isinstance(node, GroupState) else ())}
    graph.detach(node)
    for each in going:
        del (graph.handles if isinstance(each, PassState) else graph.group_handles)[each.name]
    if isinstance(node, PassState):
        graph.edited()
        return
    for name in [name for name, owner in graph.owners.items() if owner in going]:
        forget(graph, name)
        if name != graph.output:
            graph.gone[name] = (
                f'"{name}" went with {node}, which was removed at {user_site()}. '
                "Give its readers something else, remove them too, or add the group again."
            )
    for name in list(graph.gone)[:-_GONE_KEPT]:
        del graph.gone[name]
    graph.names_edited()


def own(graph: GraphState, name: str) -> None:
    """A resource belongs to the group in which it is declared."""
    cursor = open_cursor(graph, f'"{name}"')
    graph.gone.pop(name, None)
    if cursor and cursor.group is not graph.root:
        graph.owners[name] = cursor.group


def forget(graph: GraphState, name: str) -> None:
    for table in graph.images, graph.buffers, graph.owners:
        table.pop(name, None)
    graph.images.setdefault(graph.output, default_output(graph.output))
