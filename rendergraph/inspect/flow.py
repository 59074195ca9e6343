"""A schedule as boxes and arrows, and as text for Graphviz and Mermaid."""

from collections import defaultdict
from itertools import groupby
from typing import Literal, NamedTuple

from rendergraph.core.text import printable
from rendergraph.planner.model import Schedule


class Node(NamedTuple):
    name: str
    kind: Literal["render", "compute", "copy", "custom", "added", "kept", "end", "culled"]
    writes: tuple[str, ...] = ()


class Edge(NamedTuple):
    """`target` needs what `source` left in `resources`. Sources come before their targets."""

    source: int
    target: int
    resources: tuple[str, ...]


def flow_of(schedule: Schedule) -> tuple[list[Node], list[Edge]]:
    """Nodes of the kind "added" are the planner's own steps, and "kept" ones are content from earlier frames."""
    nodes: list[Node] = []
    carried: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
    holders: dict[str, dict[int, int]] = defaultdict(dict)  # for each resource, the mask that each node wrote last
    for (name, declared, kind), steps in groupby(schedule.steps, lambda step: (step.name, step.declared, step.kind)):
        uses = [use for step in steps for use in step.uses]
        written: dict[str, int] = defaultdict(int)
        needed: dict[str, int] = defaultdict(int)
        for use in uses:
            needed[use.resource] |= use.mask & ~written[use.resource] if use.reads else 0
            written[use.resource] |= use.mask if use.writes else 0
        for resource, mask in needed.items():
            if unwritten := mask & ~sum(holders[resource].values()):
                holders[resource][len(nodes)] = unwritten
                nodes.append(Node(resource, "kept"))
        for resource, mask in needed.items():
            for source in (holder for holder, held in holders[resource].items() if held & mask):
                carried[source, len(nodes)][resource] = None
        for resource, mask in written.items():
            holders[resource] = {node: held & ~mask for node, held in holders[resource].items() if held & ~mask}
            holders[resource][len(nodes)] = mask
        outputs = tuple(resource for resource, mask in written.items() if mask)
        nodes.append(Node(name, kind if declared or kind == "end" else "added", outputs))
    nodes += [Node(name, "culled") for name in schedule.culled]
    return nodes, [Edge(*ends, tuple(resources)) for ends, resources in carried.items()]


def _label(node: Node) -> str:
    return node.name + {"kept": " (from earlier frames)", "culled": " (culled)"}.get(node.kind, "")


def as_graphviz(schedule: Schedule) -> str:
    def quote(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    styles = {"added": ", style=dashed", "culled": ", style=dotted", "kept": ", shape=cylinder", "end": ", shape=oval"}
    nodes, edges = flow_of(schedule)
    lines = [f"n{at} [label={quote(_label(node))}{styles.get(node.kind, '')}];" for at, node in enumerate(nodes)]
    lines += [f"n{edge.source} -> n{edge.target} [label={quote(', '.join(edge.resources))}];" for edge in edges]
    return "\n  ".join(["digraph frame {", "node [shape=box, style=rounded];", *lines]) + "\n}\n"


def as_mermaid(schedule: Schedule) -> str:
    def quote(text: str) -> str:
        """Mermaid reads Markdown, HTML, maths and icons in labels, so all punctuation goes by number."""
        return '"' + "".join(c if c.isalnum() or c in " ,()" else f"#{ord(c)};" for c in printable(text) or " ") + '"'

    shapes = {"added": "[/{}/]", "kept": "[({})]", "end": "([{}])"}
    nodes, edges = flow_of(schedule)
    lines = [f"n{at}" + shapes.get(node.kind, "[{}]").format(quote(_label(node))) for at, node in enumerate(nodes)]
    lines += [f"n{edge.source} -->|{quote(', '.join(edge.resources))}| n{edge.target}" for edge in edges]
    lines += [f"style n{at} stroke-dasharray: 3 3" for at, node in enumerate(nodes) if node.kind == "culled"]
    return "\n  ".join(["flowchart TD", *lines]) + "\n"
