"""The inspector's charts of transient memory: when each resource lives, and which bytes it has then."""

from itertools import accumulate

from rendergraph.inspect.drawing import escape, shortened
from rendergraph.planner.model import Placement, Schedule

_LABELS, _WIDTH, _ROW, _MAP = 190, 900, 19, 240


def in_units(nbytes: int) -> str:
    power = min(3, max(0, nbytes.bit_length() - 1) // 10)
    return f"{nbytes / 1024**power:.1f} {'KMG'[power - 1]}iB" if power else f"{nbytes} B"


def memory_chart(planned: Schedule) -> str:
    kept = ", ".join(f"<code>{escape(name)}</code>" for name in planned.roles if name not in planned.placements)
    own = f"<p>These outlive the frame, and have memory of their own: {kept}.</p>" if kept else ""
    if not planned.placements:
        return own
    column = min(90, (_WIDTH - _LABELS - 80) / len(planned.waves))
    names = [shortened(", ".join(dict.fromkeys(step.name for step in wave.steps)), 20) for wave in planned.waves]
    top = 20 + 5 * max(map(len, names))
    placed = sorted(planned.placements.items(), key=lambda item: (item[1].first, item[1].last))
    *starts, total = accumulate((heap.nbytes for heap in planned.heaps), initial=0)
    base = top + len(placed) * _ROW + 26

    shapes = []
    for wave, name in enumerate(names):
        x = _LABELS + wave * column
        shapes.append(f'<text transform="translate({x + column / 2:.1f} {top - 6}) rotate(-45)">{escape(name)}</text>')
        if wave % 2 == 0:
            shapes.append(
                f'<rect x="{x:.1f}" y="{top}" width="{column:.1f}" height="{base + _MAP - top}" fill="#f3f5f8"/>'
            )
    for row, (name, at) in enumerate(placed):
        left, width, y = _LABELS + at.first * column, (at.last - at.first + 1) * column, top + row * _ROW
        block = f'<rect x="{left:.1f}" width="{width:.1f}" fill="hsl({(215 + row * 137) % 360} 62% 74%)" stroke="#fff"'
        address, height = base + _MAP * (starts[at.heap] + at.offset) / total, _MAP * at.nbytes / total
        inside = shortened(name, int(width / 6.8)) if height > 13 and width > 28 else ""
        shapes.append(
            f"<g><title>{escape(name)}: {escape(_whereabouts(name, at, placed))}</title>"
            f'<text x="{_LABELS - 8}" y="{y + 13}" text-anchor="end">{escape(shortened(name, 26))}</text>'
            f'{block} y="{y + 2}" height="{_ROW - 4}" rx="4"/>'
            f'<text x="{left + width + 5:.1f}" y="{y + 13}" fill="#77808f">{in_units(at.nbytes)}</text>'
            f'{block} y="{address:.1f}" height="{max(height, 1.5):.1f}" rx="2"/>'
            f'<text x="{left + 4:.1f}" y="{address + height / 2 + 4:.1f}">{escape(inside)}</text></g>'
        )
    for y, text in (base + 10, "byte 0"), (base + _MAP, in_units(total)):
        shapes.append(f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end" fill="#77808f">{text}</text>')
    return (
        "<p>The frame runs from left to right. Above: how long each transient resource lives. Below: where it lies. "
        "Those at the same height share memory.</p>"
        f'<svg class="memory" viewBox="0 0 {_WIDTH} {base + _MAP + 6}" role="img">{"".join(shapes)}</svg>{own}'
    )


def _whereabouts(name: str, at: Placement, placed: list[tuple[str, Placement]]) -> str:
    sharers = [
        other
        for other, there in placed
        if other != name and there.heap == at.heap and -there.nbytes < there.offset - at.offset < at.nbytes
    ]
    shares = f", shared with {', '.join(sharers)}" if sharers else ""
    return f"heap {at.heap}, bytes {at.offset:,} to {at.offset + at.nbytes:,}{shares}"
