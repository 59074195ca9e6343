"""A schedule as boxes and arrows, and as text for Graphviz and Mermaid."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from rendergraph.core.outline import GroupSpec
from rendergraph.core.text import printable
from rendergraph.planner.model import Schedule, Step


class Node(NamedTuple):
    name: str
    kind: str  # a pass's, "end", "culled", "added" for the planner's own steps, or "kept" for earlier frames' content
    writes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()  # around it, from the outermost inwards
    is_async: bool = False

    @property
    def mark(self) -> str:
        return " (async)" * self.is_async


class Edge(NamedTuple):
    """`target` needs what `source` left in `resources`. Sources come first, unless it leads `back` to the next turn."""

    source: int
    target: int
    resources: tuple[str, ...]
    back: bool = False


class Flow(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    loops: Mapping[str, GroupSpec]

    def title(self, group: str) -> str:
        if group not in self.loops:
            return group
        return (
            ", ".join([f"{group} (loop", *(f"swaps {one} and {other}" for one, other in self.loops[group].swap)]) + ")"
        )


def shared_groups(one: Sequence[str], other: Sequence[str]) -> tuple[str, ...]:
    return tuple(pair[0] for pair in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def groups_of_steps(schedule: Schedule) -> list[tuple[str, ...]]:
    """One of the planner's own steps is in the loops around it, and in the groups that both its neighbours are in."""
    steps, paths = schedule.steps, schedule.groups.values()
    loops = {step.loop.name for step in steps if step.loop}
    around = {name: path[: at + 1] for path in paths for at, name in enumerate(path) if name in loops}

    def nearest(order: Sequence[Step]) -> Iterator[tuple[str, ...]]:
        groups: tuple[str, ...] = ()
        for step in order:
            if step.declared or (step.loop and step.kind != "copy"):
                groups = around[step.loop.name] if step.loop else schedule.groups.get(step.name, ())
            yield groups

    return list(map(shared_groups, nearest(steps), reversed(list(nearest(steps[::-1])))))


class _Tracer:
    """Follows each subresource from the node that wrote it last to those that read it."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.carried: dict[tuple[int, int, bool], dict[str, None]] = defaultdict(dict)
        self._holders: dict[str, dict[int, int]] = defaultdict(dict)  # for each resource, what each node wrote last
        self._loops: list[tuple[int, list[tuple[int, str, int]]]] = []  # first node, and reads of what came before

    def add(self, node: Node, steps: list[Step], outside_loops: tuple[str, ...]) -> None:
        nodes, holders = self.nodes, self._holders
        written: dict[str, int] = defaultdict(int)
        needed: dict[str, int] = defaultdict(int)
        for use in (use for step in steps for use in step.uses):
            needed[use.resource] |= use.mask & ~written[use.resource] if use.reads else 0
            written[use.resource] |= use.mask if use.writes else 0
        for resource, mask in needed.items():
            if unwritten := mask & ~sum(holders[resource].values()):
                holders[resource][len(nodes)] = unwritten
                nodes.append(Node(resource, "kept", groups=outside_loops))
        for resource, mask in needed.items():
            for source, held in self._holding(resource, mask):
                self.carried[source, len(nodes), False][resource] = None
                for first, early in self._loops:
                    if source < first or nodes[source].kind == "kept":
                        early.append((len(nodes), resource, held))
        for resource, mask in written.items():
            holders[resource] = {at: held & ~mask for at, held in holders[resource].items() if held & ~mask}
            holders[resource][len(nodes)] = mask
        nodes.append(node._replace(writes=tuple(resource for resource, mask in written.items() if mask)))

    def begin_loop(self) -> None:
        self._loops.append((len(self.nodes), []))

    def end_turn(self, loop: GroupSpec) -> None:
        (first, early), holders = self._loops.pop(), self._holders
        for one, other in loop.swap:
            holders[one], holders[other] = holders[other], holders[one]
        for reader, resource, mask in early:
            for source, _ in self._holding(resource, mask):
                if source >= first and self.nodes[source].kind != "kept":
                    self.carried[source, reader, True][resource] = None

    def _holding(self, resource: str, mask: int) -> list[tuple[int, int]]:
        return [(at, held & mask) for at, held in self._holders[resource].items() if held & mask]


def flow_of(schedule: Schedule) -> Flow:
    tracer, loops = _Tracer(), {step.loop.name: step.loop for step in schedule.steps if step.loop}
    placed = zip(schedule.steps, groups_of_steps(schedule), strict=True)
    for (name, declared, kind), run in groupby(placed, lambda pair: (pair[0].name, pair[0].declared, pair[0].kind)):
        (step, groups), *rest = run
        if kind == "loop":
            tracer.begin_loop()
        elif kind == "turn" and step.loop:
            tracer.end_turn(step.loop)
        elif not step.loop:  # the copies after an odd number of turns only finish the swap
            node = Node(
                name, kind if declared or kind == "end" else "added", groups=groups, is_async=step.queue == "async"
            )
            outside_loops = tuple(takewhile(lambda group: group not in loops, groups))
            tracer.add(node, [step, *(each for each, _ in rest)], outside_loops)
    nodes = tracer.nodes + [Node(name, "culled") for name in schedule.culled]
    edges = [Edge(source, target, tuple(via), back) for (source, target, back), via in tracer.carried.items()]
    return Flow(nodes, edges, loops)


def _label(node: Node) -> str:
    return node.name + node.mark + {"kept": " (from earlier frames)", "culled": " (culled)"}.get(node.kind, "")


def _via(edge: Edge) -> str:
    return ", ".join(edge.resources) + " (next turn)" * edge.back


def _nested(flow: Flow, lines: list[str], opening: Callable[[int, str], str], closing: str) -> list[str]:
    """A line for each node, inside those that open and close its groups. Groups go by number, as nodes do."""
    numbers = {name: at for at, name in enumerate(dict.fromkeys(name for node in flow.nodes for name in node.groups))}

    def within(members: list[int], depth: int) -> Iterator[str]:
        parts: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for at in members:
            parts[flow.nodes[at].groups[depth : depth + 1]].append(at)
        yield from (lines[at] for at in parts.pop((), []))
        for (group,), inside in parts.items():
            yield opening(numbers[group], flow.title(group))
            yield from (f"  {line}" for line in within(inside, depth + 1))
            yield closing

    return list(within(list(range(len(lines))), 0))


def as_graphviz(schedule: Schedule) -> str:
    def quote(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    def cluster(number: int, title: str) -> str:
        return f"subgraph cluster_{number} {{ label={quote(title)}; labeljust=l; style=rounded; color=gray;"

    styles = {"added": ", style=dashed", "culled": ", style=dotted", "kept": ", shape=cylinder", "end": ", shape=oval"}
    flow = flow_of(schedule)
    boxes = [f"n{at} [label={quote(_label(node))}{styles.get(node.kind, '')}];" for at, node in enumerate(flow.nodes)]
    lines = _nested(flow, boxes, cluster, "}")
    for edge in flow.edges:
        style = ", style=dashed, constraint=false" * edge.back
        lines.append(f"n{edge.source} -> n{edge.target} [label={quote(_via(edge))}{style}];")
    return "\n  ".join(["digraph frame {", "node [shape=box, style=rounded];", *lines]) + "\n}\n"


def as_mermaid(schedule: Schedule) -> str:
    def quote(text: str) -> str:
        """Mermaid reads Markdown, HTML, maths and icons in labels, so all punctuation goes by number."""
        return '"' + "".join(c if c.isalnum() or c in " ,()" else f"#{ord(c)};" for c in printable(text) or " ") + '"'

    shapes = {"added": "[/{}/]", "kept": "[({})]", "end": "([{}])"}
    nodes, edges, _ = flow = flow_of(schedule)
    boxes = [f"n{at}" + shapes.get(node.kind, "[{}]").format(quote(_label(node))) for at, node in enumerate(nodes)]
    lines = _nested(flow, boxes, lambda number, title: f"subgraph g{number} [{quote(title)}]", "end")
    lines += [f"n{edge.source} {'-.->' if edge.back else '-->'}|{quote(_via(edge))}| n{edge.target}" for edge in edges]
    lines += [f"style n{at} stroke-dasharray: 3 3" for at, node in enumerate(nodes) if node.kind == "culled"]
    return "\n  ".join(["flowchart TD", *lines]) + "\n"
