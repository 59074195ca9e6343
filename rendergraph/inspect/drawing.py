"""A schedule as an SVG drawing, top to bottom. It needs no program, font, script or style sheet."""

import html
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from rendergraph.core.text import printable
from rendergraph.inspect.flow import Edge, Flow, Node, flow_of
from rendergraph.inspect.placing import (
    BEND,
    HEIGHT,
    MARGIN,
    PADDING,
    Area,
    columns_of,
    frames_of,
    row_tops,
    rows_of_nodes,
)
from rendergraph.planner.model import Schedule

COLOURS = {
    "render": "#2f6fde",
    "compute": "#c2590a",
    "rays": "#c22f6b",
    "copy": "#12876f",
    "custom": "#8a4fd3",
    "end": "#1d2433",
}
GREY, LOOP = "#77808f", "#b0307a"

_MOST_NODES = 500
_LONGEST = 28  # characters in a box; the tooltip has the rest


def escape(text: object) -> str:
    return html.escape(printable(str(text)))


def shortened(text: str, length: int = _LONGEST) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def as_svg(schedule: Schedule, links: Mapping[str, str] | None = None) -> str:
    """`links` gives some passes an address to lead to."""
    flow = flow_of(schedule)
    if len(flow.nodes) > _MOST_NODES:
        flow = Flow([Node(f"{len(flow.nodes):,} steps: too many", "end"), Node("use plan.graphviz()", "end")], [], {})
    nodes, edges = flow.nodes, [edge for edge in flow.edges if not edge.back]
    rows = rows_of_nodes(nodes, edges)
    tops = row_tops(nodes, rows)
    routes = [[*((row, e.source) for row in range(rows[e.source], rows[e.target])), (rows[e.target], e.target)]
              for e in edges]  # fmt: skip
    widths = dict.fromkeys((item for route in routes for item in route), 0.0)
    widths |= {(rows[at], at): _width(node) for at, node in enumerate(nodes)}
    xs = columns_of(widths, {pair: None for route in routes for pair in pairwise(route)})
    boxes = [Area.around(xs[row, at], tops[row], widths[row, at]) for at, row in enumerate(rows)]
    frames = frames_of(flow, boxes, lambda group: 6.1 * _cells(_short_title(flow, group)))
    left = min([MARGIN, *(frame.left for frame in frames.values())]) - MARGIN
    width = max([*xs.values(), *(area.right for area in (*boxes, *frames.values()))]) + MARGIN - left
    height = max(area.bottom for area in (*boxes, *frames.values())) + MARGIN

    arriving: dict[int, list[float]] = defaultdict(list)
    for route in routes:
        arriving[route[-1][1]].append(xs[route[-2]])
    shapes = [_frame(area, path[-1] in flow.loops) for path, area in frames.items()]
    for edge, route in zip(edges, routes, strict=True):
        ports = sorted(arriving[edge.target])
        spread = (ports.index(xs[route[-2]]) - (len(ports) - 1) / 2) * min(16, widths[route[-1]] / (len(ports) + 1))
        shapes.append(_arrow(edge, tops[route[0][0] :], [*(xs[item] for item in route[:-1]), xs[route[-1]] + spread]))
    shapes += [_arrow_back(edge, boxes) for edge in flow.edges if edge.back]
    shapes += [_heading(flow, path[-1], area) for path, area in frames.items()]
    for at, node in enumerate(nodes):
        box = _box(node, xs[rows[at], at], tops[rows[at]])
        link = (links or {}).get(node.name) if node.kind in COLOURS and node.kind != "end" else None
        shapes.append(f'<a href="{escape(link)}">{box}</a>' if link else box)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" viewBox="{left:.0f} 0 '
        f'{width:.0f} {height:.0f}" font-family="ui-monospace, Menlo, Consolas, monospace" text-anchor="middle" '
        f'role="img"><rect x="{left:.0f}" width="100%" height="100%" rx="8" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _caption(node: Node) -> str:
    fixed = {"kept": "from earlier frames", "culled": "culled", "end": ""}
    return fixed.get(node.kind, "→ " + ", ".join(node.writes))


def _width(node: Node) -> float:
    return 22 + max(7.3 * (_cells(node.name) + len(node.mark)), 6.1 * _cells(_caption(node)))


def _cells(text: str) -> int:
    return sum(2 if char >= "\u2e80" else 1 for char in shortened(printable(text)))  # CJK and emoji are wide


def _box(node: Node, x: float, y: float) -> str:
    colour, width, caption = COLOURS.get(node.kind, GREY), _width(node), printable(_caption(node))
    dashes = "" if node.kind in COLOURS else ' stroke-dasharray="4 3"'
    return (
        f"<g><title>{escape(node.name)} {escape(caption)}</title>"
        f'<rect x="{x - width / 2:.1f}" y="{y}" width="{width:.1f}" height="{HEIGHT}" rx="{7 if caption else 20}" '
        f'fill="{colour}" fill-opacity=".09" stroke="{colour}"{dashes}/>'
        f'<text x="{x:.1f}" y="{y + (17 if caption else 24)}" font-size="12" font-weight="600" fill="{colour}">'
        f"{escape(shortened(printable(node.name)))}{node.mark}</text>"
        f'<text x="{x:.1f}" y="{y + 31}" font-size="10" fill="#596273">{escape(shortened(caption))}</text></g>'
    )


def _arrow(edge: Edge, tops: list[float], xs: list[float]) -> str:
    path = f"M{xs[0]:.1f} {tops[0] + HEIGHT}"
    for row, (start, end) in enumerate(pairwise(xs)):
        leave, arrive = tops[row] + HEIGHT, tops[row + 1] - 5
        path += f"V{leave}C{start:.1f} {leave + 14} {end:.1f} {arrive - 12} {end:.1f} {arrive}"
    return (
        f'<g><title>{escape(", ".join(edge.resources))}</title><path d="{path}" fill="none" stroke="#98a1b0" '
        f'stroke-width="1.3"/><path d="M{xs[-1] - 3.5:.1f} {arrive - 1}h7l-3.5 6z" fill="#98a1b0"/></g>'
    )


def _arrow_back(edge: Edge, boxes: list[Area]) -> str:
    """With a swap, the source may stand above the target too."""
    source, target = boxes[edge.source], boxes[edge.target]
    leave, arrive, (upper, lower) = source.bottom - 10, target.top + 10, sorted((source.top, target.top))
    far, up = max(box.right for box in boxes if upper <= box.top <= lower) + BEND - 2, 6 if arrive < leave else -6
    bends = f"q6 0 6 {-up}V{arrive + up}q0 {-up} -6 {-up}"
    path = f"M{source.right:.1f} {leave}H{far - 6:.1f}{bends}H{target.right + 5:.1f}"
    return (
        f'<g><title>{escape(", ".join(edge.resources))} (next turn)</title><path d="{path}" fill="none" '
        f'stroke="{LOOP}" stroke-width="1.3"/><path d="M{target.right + 6:.1f} {arrive - 3.5}v7l-6 -3.5z" '
        f'fill="{LOOP}"/></g>'
    )


def _frame(area: Area, loops: bool) -> str:
    colour = LOOP if loops else GREY
    return (
        f'<rect x="{area.left:.1f}" y="{area.top}" width="{area.right - area.left:.1f}" '
        f'height="{area.bottom - area.top}" rx="10" fill="{colour}" fill-opacity=".05" stroke="{colour}" '
        'stroke-opacity=".5"/>'
    )


def _short_title(flow: Flow, group: str) -> str:
    return shortened(printable(group), _LONGEST - 7) + " (loop)" * (group in flow.loops)


def _heading(flow: Flow, group: str, area: Area) -> str:
    """Its pale outline keeps it clear of the arrows that pass under it."""
    return (
        f'<g><title>{escape(flow.title(group))}</title><text x="{area.left + PADDING:.1f}" y="{area.top + 14}" '
        f'font-size="10" font-weight="600" text-anchor="start" fill="{LOOP if group in flow.loops else "#596273"}" '
        f'stroke="#f8f8fa" stroke-width="3" paint-order="stroke">{escape(_short_title(flow, group))}</text></g>'
    )
