"""A schedule as an SVG drawing, top to bottom. It needs no program, font, script or style sheet."""

import html
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import fmean

from rendergraph.core.text import printable
from rendergraph.inspect.flow import Edge, Node, flow_of
from rendergraph.planner.model import Schedule

COLOURS = {"render": "#2f6fde", "compute": "#c2590a", "copy": "#12876f", "custom": "#8a4fd3", "end": "#1d2433"}
GREY = "#77808f"

_HEIGHT, _PITCH, _GAP, _MARGIN = 40, 66, 14, 14
_MOST_NODES = 500
_LONGEST = 28  # characters in a box; the tooltip has the rest

Item = tuple[int, int]  # a row, and a node: in its own row it is its box, and in later ones the line that leaves it


def escape(text: object) -> str:
    return html.escape(printable(str(text)))


def shortened(text: str, length: int = _LONGEST) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def as_svg(schedule: Schedule, links: Mapping[str, str] | None = None) -> str:
    """`links` gives some passes an address to lead to."""
    nodes, edges = flow_of(schedule)
    if len(nodes) > _MOST_NODES:
        nodes, edges = [Node(f"{len(nodes):,} steps: too many", "end"), Node("use plan.graphviz()", "end")], []
    rows = _rows(nodes, edges)
    routes = [[*((row, e.source) for row in range(rows[e.source], rows[e.target])), (rows[e.target], e.target)]
              for e in edges]  # fmt: skip
    widths = dict.fromkeys((item for route in routes for item in route), 0.0)
    widths |= {(rows[at], at): _width(node) for at, node in enumerate(nodes)}
    xs = _columns(widths, {pair: None for route in routes for pair in pairwise(route)})
    width = max(xs[item] + widths[item] / 2 for item in xs) + _MARGIN
    height = _top(max(rows)) + _HEIGHT + _MARGIN

    arriving: dict[int, list[float]] = defaultdict(list)
    for route in routes:
        arriving[route[-1][1]].append(xs[route[-2]])
    shapes = []
    for edge, route in zip(edges, routes, strict=True):
        ports = sorted(arriving[edge.target])
        spread = (ports.index(xs[route[-2]]) - (len(ports) - 1) / 2) * min(16, widths[route[-1]] / (len(ports) + 1))
        shapes.append(_arrow(edge, route[0][0], [*(xs[item] for item in route[:-1]), xs[route[-1]] + spread]))
    for at, node in enumerate(nodes):
        box = _box(node, xs[rows[at], at], _top(rows[at]))
        link = (links or {}).get(node.name) if node.kind in COLOURS and node.kind != "end" else None
        shapes.append(f'<a href="{escape(link)}">{box}</a>' if link else box)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" viewBox="0 0 {width:.0f} '
        f'{height}" font-family="ui-monospace, Menlo, Consolas, monospace" text-anchor="middle" role="img">'
        f'<rect width="100%" height="100%" rx="8" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _rows(nodes: list[Node], edges: list[Edge]) -> list[int]:
    """Each node goes below all that it needs, and then down to just above the first that needs it."""
    rows, targets = [0] * len(nodes), defaultdict(list)
    for edge in edges:
        rows[edge.target] = max(rows[edge.target], rows[edge.source] + 1)
        targets[edge.source].append(edge.target)
    for source in sorted(targets, reverse=True):
        rows[source] = min(rows[target] for target in targets[source]) - 1
    below = max(rows) + 1
    for count, at in enumerate(at for at, node in enumerate(nodes) if node.kind == "culled"):
        rows[at] = below + count // 2
    return rows


def _columns(widths: Mapping[Item, float], links: Mapping[tuple[Item, Item], None]) -> dict[Item, float]:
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
    return {item: x - edge + _MARGIN for item, x in xs.items()}


def _top(row: int) -> int:
    return _MARGIN + row * _PITCH


def _caption(node: Node) -> str:
    fixed = {"kept": "from earlier frames", "culled": "culled", "end": ""}
    return fixed.get(node.kind, "→ " + ", ".join(node.writes))


def _width(node: Node) -> float:
    return 22 + max(7.3 * _cells(node.name), 6.1 * _cells(_caption(node)))


def _cells(text: str) -> int:
    return sum(2 if char >= "\u2e80" else 1 for char in shortened(printable(text)))  # CJK and emoji are wide


def _box(node: Node, x: float, y: float) -> str:
    colour, width, caption = COLOURS.get(node.kind, GREY), _width(node), printable(_caption(node))
    dashes = "" if node.kind in COLOURS else ' stroke-dasharray="4 3"'
    return (
        f"<g><title>{escape(node.name)} {escape(caption)}</title>"
        f'<rect x="{x - width / 2:.1f}" y="{y}" width="{width:.1f}" height="{_HEIGHT}" rx="{7 if caption else 20}" '
        f'fill="{colour}" fill-opacity=".09" stroke="{colour}"{dashes}/>'
        f'<text x="{x:.1f}" y="{y + (17 if caption else 24)}" font-size="12" font-weight="600" fill="{colour}">'
        f"{escape(shortened(printable(node.name)))}</text>"
        f'<text x="{x:.1f}" y="{y + 31}" font-size="10" fill="#596273">{escape(shortened(caption))}</text></g>'
    )


def _arrow(edge: Edge, first_row: int, xs: list[float]) -> str:
    path = f"M{xs[0]:.1f} {_top(first_row) + _HEIGHT}"
    for row, (start, end) in enumerate(pairwise(xs), first_row):
        leave, arrive = _top(row) + _HEIGHT, _top(row + 1) - 5
        path += f"V{leave}C{start:.1f} {leave + 14} {end:.1f} {arrive - 12} {end:.1f} {arrive}"
    return (
        f'<g><title>{escape(", ".join(edge.resources))}</title><path d="{path}" fill="none" stroke="#98a1b0" '
        f'stroke-width="1.3"/><path d="M{xs[-1] - 3.5:.1f} {arrive - 1}h7l-3.5 6z" fill="#98a1b0"/></g>'
    )
