"""Where the boxes of a flow, and the frames of its groups, go in a drawing."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

from rendergraph.inspect.flow import Edge, Flow, Node, shared_groups

HEIGHT, _PITCH, _GAP, MARGIN = 40, 66, 14, 14
PADDING, _HEADING, BEND = 8, 22, 18  # of a group's frame; a loop's has room for the arrows that lead back

Item = tuple[int, int]  # a row, and a node: in its own row it is its box, and in later ones the line that leaves it


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def around(x: float, top: float, width: float) -> "Area":
        return Area(x - width / 2, top, x + width / 2, top + HEIGHT)


def rows_of_nodes(nodes: list[Node], edges: list[Edge]) -> list[int]:
    """Each node goes below all that it needs, and then down to just above the first that needs it.

    A group has its rows to itself, so that a frame around its nodes takes in no others.
    """
    sources, targets = defaultdict(list), defaultdict(list)
    for edge in edges:
        sources[edge.target].append(edge.source)
        targets[edge.source].append(edge.target)
    rows, below = [0] * len(nodes), 0
    for _, run in groupby(_in_order(nodes), lambda at: nodes[at].groups):
        band = list(run)
        for at in band:
            rows[at] = max([below, *(rows[source] + 1 for source in sources[at])])
        below = max(rows[at] for at in band) + 1
        for at in (at for at in reversed(band) if targets[at]):
            rows[at] = min(rows[target] if target in band else below for target in targets[at]) - 1
    for count, at in enumerate(at for at, node in enumerate(nodes) if node.kind == "culled"):
        rows[at] = below + count // 2
    return rows


def _in_order(nodes: list[Node]) -> list[int]:
    """Content from earlier frames that a loop reads goes in front of that loop."""
    order: list[int] = []
    for at, node in enumerate(nodes):
        place = len(order)
        if node.kind == "kept":
            inner = next(each for each in nodes[at:] if each.kind != "kept").groups[: len(node.groups) + 1]
            while place and inner != node.groups and nodes[order[place - 1]].groups[: len(inner)] == inner:
                place -= 1
        if node.kind != "culled":
            order.insert(place, at)
    return order


def row_tops(nodes: list[Node], rows: list[int]) -> list[float]:
    """Where each row starts, with room for the frames that end and begin above it."""
    groups = dict(zip(rows, (node.groups for node in nodes), strict=True))
    tops: list[float] = [MARGIN - _PITCH]
    before: tuple[str, ...] = ()
    for row in range(max(rows) + 1):
        now = groups.get(row, before)
        shared = len(shared_groups(before, now))
        tops.append(tops[-1] + _PITCH + PADDING * (len(before) - shared) + _HEADING * (len(now) - shared))
        before = now
    return tops[1:]


def frames_of(flow: Flow, boxes: list[Area], title_width: Callable[[str], float]) -> dict[tuple[str, ...], Area]:
    """For each group with those around it, the outer ones first."""
    contents: dict[tuple[str, ...], list[Area]] = defaultdict(list)
    for node, box in zip(flow.nodes, boxes, strict=True):
        contents[node.groups].append(box)
    frames = {}
    paths = {path[:depth]: None for path in contents for depth in range(1, len(path) + 1)}
    for path in sorted(paths, key=len, reverse=True):
        lefts, tops, rights, bottoms = zip(*contents[path], strict=True)
        left, right = min(lefts) - PADDING, max(rights) + PADDING + BEND * (path[-1] in flow.loops)
        right = max(right, left + 2 * PADDING + title_width(path[-1]))
        frames[path] = Area(left, min(tops) - _HEADING, right, max(bottoms) + PADDING)
        contents[path[:-1]].append(frames[path])
    return dict(reversed(frames.items()))


def columns_of(widths: Mapping[Item, float], links: Mapping[tuple[Item, Item], None]) -> dict[Item, float]:
    """Sweeps down and up, moving each item towards its neighbours in the row before."""
    above: dict[Item, list[Item]] = defaultdict(list)
    below: dict[Item, list[Item]] = defaultdict(list)
    for upper, lower in links:
        above[lower].append(upper)
        below[upper].append(lower)
    rows: dict[int, list[Item]] = defaultdict(list)
    for item in sorted(widths):
        rows[item[0]].append(item)
    xs = dict.fromkeys(widths, 0.0)
    for neighbours in (above, below, above, below, above):
        for row in sorted(rows, reverse=neighbours is below):
            wishes = {item: fmean(xs[other] for other in neighbours[item] or [item]) for item in rows[row]}
            ordered = sorted(rows[row], key=wishes.__getitem__)
            xs[ordered[0]] = wishes[ordered[0]]
            for left, item in pairwise(ordered):
                xs[item] = max(wishes[item], xs[left] + (widths[left] + widths[item]) / 2 + _GAP)
            drift = fmean(xs[item] - wishes[item] for item in ordered)
            xs.update({item: xs[item] - drift for item in ordered})
    edge = min(xs[item] - widths[item] / 2 for item in xs)
    return {item: x - edge + MARGIN for item, x in xs.items()}
