"""The page that `Renderer.report` writes: one file, with no script and nothing to fetch."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rendergraph.binding.bound import BoundPass
from rendergraph.core.files import whole_file
from rendergraph.core.outline import GroupSpec
from rendergraph.core.specs import ImageSpec
from rendergraph.engine.engine import Engine
from rendergraph.engine.rehearsal import Rehearsal, Snapshot
from rendergraph.engine.results.previews import MOST_LAYERS, preview
from rendergraph.inspect.drawing import COLOURS, GREY, as_svg, escape
from rendergraph.inspect.flow import groups_of_steps
from rendergraph.inspect.memory_chart import in_units, memory_chart
from rendergraph.inspect.plan import Plan
from rendergraph.inspect.text import describe_barrier, describe_use
from rendergraph.planner.boxes import is_volume
from rendergraph.planner.model import Barrier, Schedule, Step
from rendergraph.planner.steps import describe_subresource

_LONGEST_SIDE = 960
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Figure(NamedTuple):
    html: str
    alarm: str


class Card(NamedTuple):
    """A pass, or a step that the planner added, with the barriers that come before it."""

    name: str
    declared: bool
    steps: list[Step]
    barriers: list[Barrier]
    groups: tuple[str, ...] = ()


def write_report(engine: Engine, path: Path) -> None:
    with whole_file(path) as draft:
        draft.write_text(_page(engine, path.stem), encoding="utf-8")


def _page(engine: Engine, title: str) -> str:
    rehearsal = Rehearsal(engine)
    passes = rehearsal.graph.passes
    plan, request, planned = Plan(rehearsal.schedule), rehearsal.request, rehearsal.schedule
    figures: dict[str, list[Figure]] = defaultdict(list)
    for snapshot in rehearsal.snapshots():
        figures[snapshot.probe.after].append(_figure(snapshot))
    seconds = rehearsal.seconds()
    links = {name: f"#pass-{number}" for number, name in enumerate(passes)}
    groups, turns = {group.name: group for group in rehearsal.graph.outline.groups}, engine.graph.turns

    def card(each: Card) -> str:
        if not each.declared:
            return _card(each, planned)
        untimed = "" if each.steps else "up to date"
        aside = _milliseconds(seconds[each.name]) if each.name in seconds else untimed
        return _card(each, planned, passes[each.name], links[each.name][1:], figures[each.name], aside)

    def nested(cards: list[Card], depth: int) -> str:
        parts = []
        for names, run in groupby(cards, lambda each: each.groups[depth : depth + 1]):
            inside = list(run)
            if names:
                time = sum(seconds.get(name, 0) for name in {each.name for each in inside if each.declared})
                name, body = names[0], nested(inside, depth + 1)
                parts.append(_section(groups[name], turns.get(name), _milliseconds(time) if seconds else "", body))
            else:
                parts += map(card, inside)
        return "".join(parts)

    facts = {
        "passes": str(len(plan.passes)),
        "on the GPU": _milliseconds(sum(seconds.values())) if seconds else "unknown",
        "barriers": str(sum(len(wave.barriers) for wave in planned.waves)),
        f"transient, {in_units(plan.unaliased_bytes)} unshared": in_units(plan.transient_bytes),
    }
    alarms = [
        f'<p class="alarm"><a href="{links[name]}">{escape(name)}</a> leaves {figure.alarm}</p>'
        for name, each in figures.items()
        for figure in each
        if figure.alarm
    ]
    idle = dict.fromkeys(plan.culled, "culled: nothing needs what it writes")
    idle |= {name: "switched off" for name in passes if name in request.disabled}
    sections = {
        "GPU time": _time_chart(seconds, passes, links),
        "Passes": nested([each for each in _cards(planned) if each.barriers or each.steps[0].kind != "loop"], 0),
        "Baked": "".join(card(Card(name, True, [], [])) for name in passes if name in request.up_to_date),
        "Left out": _panel(_table([f"<code>{escape(name)}</code>", why] for name, why in idle.items())),
        "Memory": _panel(memory_chart(planned)),
    }
    shown = [(f"section-{at}", heading, body) for at, (heading, body) in enumerate(sections.items()) if body]
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)} · rendergraph</title><style>{style}</style></head>
<body><header><div><h1>{escape(title)}</h1>
<p>Frame {engine.slots.frames} at {request.size[0]}x{request.size[1]} on {escape(engine.gpu.adapter.info.name)}</p>
<nav>{"".join(f'<a href="#{anchor}">{heading}</a>' for anchor, heading, _ in shown)}</nav></div>
<ul>{"".join(f"<li><b>{value}</b>{label}</li>" for label, value in facts.items())}</ul></header>
<aside>{as_svg(planned, links)}</aside>
<main>{"".join(alarms[:3])}{"".join(f'<h2 id="{anchor}">{heading}</h2>{body}' for anchor, heading, body in shown)}
</main></body></html>
"""


def _cards(planned: Schedule) -> list[Card]:
    cards: list[Card] = []
    groups = iter(groups_of_steps(planned))
    for wave in planned.waves:
        for step, around in zip(wave.steps, groups, strict=False):
            if not cards or cards[-1][:2] != (step.name, step.declared):
                cards.append(Card(step.name, step.declared, [], [], around))
            cards[-1].steps.append(step)
            if step is wave.steps[0]:
                cards[-1].barriers.extend(wave.barriers)
    return cards


def _card(
    card: Card,
    planned: Schedule,
    bound: BoundPass | None = None,
    anchor: str = "",
    figures: Sequence[Figure] = (),
    aside: str = "",
) -> str:
    uses = dict.fromkeys(
        describe_use(use, planned) for step in card.steps for use in step.uses if use.reads or use.writes
    )
    barriers = _table([escape(each.reason), f"<code>{escape(describe_barrier(each, planned))}</code>"]
                      for each in card.barriers)  # fmt: skip
    count = f"{len(card.barriers)} barrier{'' if len(card.barriers) == 1 else 's'} before it"
    queue = "async queue · " * any(step.queue == "async" for step in card.steps)
    return (
        (f'<article id="{anchor}" style="--kind:{_colour(bound)}">' if bound else '<article class="added">')
        + f"<h3><span>{escape(card.name)}</span><small>{queue + escape(_about(bound)) if bound else ''}</small>"
        + f'<b>{aside}</b></h3><div class="content">'
        + (f'<div class="figures">{"".join(figure.html for figure in figures)}</div>' if figures else "")
        + f'<ul class="uses">{"".join(f"<li>{escape(use)}</li>" for use in uses)}</ul></div>'
        + (f"<details><summary>{count}</summary>{barriers}</details>" if barriers else "")
        + "</article>"
    )


def _section(group: GroupSpec, turns: int | None, aside: str, body: str) -> str:
    swaps = (f'swaps "{one}" and "{other}"' for one, other in group.swap)
    kind = f"loop of {turns:,} turn{'s' * (turns != 1)}, the last one shown" if turns else "group"
    about = " · ".join([kind, *swaps, str(group.site)])
    return (
        f'<section class="{"loop" if turns else "group"}"><h3><span>{escape(group.name)}</span>'
        f"<small>{escape(about)}</small><b>{aside}</b></h3>{body}</section>"
    )


def _about(bound: BoundPass) -> str:
    draws = [f"{len(bound.draws):,} draws"] if len(bound.draws) > 1 else []
    shaders = dict.fromkeys(batch.program.label for batch in bound.batches)
    return " · ".join([bound.spec.kind, *draws, *shaders, str(bound.spec.site)])


def _colour(bound: BoundPass) -> str:
    return COLOURS.get("copy" if bound.spec.kind == "mips" else bound.spec.kind, GREY)


def _figure(snapshot: Snapshot) -> Figure:
    (_, resource, mip, layer), array, texels = snapshot
    name = escape(resource.name)
    if texels is None:
        fields = [array[field] for field in array.dtype.names] if array.dtype.names else [array]
        bad = sum(np.count_nonzero(~np.isfinite(field)) for field in fields if field.dtype.kind == "f")
        alarm = f"{bad:,} NaN or infinite" if bad else ""
        text = np.array2string(array, 100, precision=4, threshold=48, edgeitems=4)
        body = "<pre>" + "\n".join(map(escape, text.splitlines()[:40])) + "</pre>"
        notes, kind = [f"buffer of {in_units(snapshot.probe.nbytes)}", escape(f"{array.dtype} {array.shape}")], "buffer"
    else:
        picture = preview(array, texels, _LONGEST_SIDE)
        name += describe_subresource(resource, mip, layer)
        if isinstance(resource, ImageSpec) and resource.volume:
            name += f" slice {layer} of {resource.extent_at(mip)[2]}"
        elif resource.layers > MOST_LAYERS:
            name += f" of {resource.layers}"
        if texels.stencil:
            name += " stencil"
        body, alarm = f'<img tabindex="0" alt="{name}" src="{picture.uri()}">', picture.alarm
        resolved = f", {resource.samples} samples resolved" if resource.samples > 1 else ""
        notes = ["{} {}x{}".format(texels.format.name, *texels.size) + resolved, picture.remark]
        kind = "part" if resource.layers > 1 or is_volume(resource) or (mip and resource.mips > 1) else "image"
    caption = f"<b>{name}</b> {' · '.join(notes)}" + (f"<mark>{alarm}</mark>" if alarm else "")
    html = f'<figure class="{kind}">{body}<figcaption>{caption}</figcaption></figure>'
    return Figure(html, alarm and f"<b>{name}</b> with {alarm}")


def _time_chart(seconds: Mapping[str, float], passes: Mapping[str, BoundPass], links: Mapping[str, str]) -> str:
    longest = max(seconds.values(), default=0) or 1
    rows = "".join(
        f'<a href="{links[name]}"><code>{escape(name)}</code><span><i style="width:{100 * time / longest:.1f}%;'
        f'background:{_colour(passes[name])}"></i></span><b>{_milliseconds(time)}</b></a>'
        for name, time in seconds.items()
    )
    return rows and f'<div class="panel times">{rows}</div>'


def _table(rows: Iterable[list[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return body and f"<table>{body}</table>"


def _panel(body: str) -> str:
    return body and f'<div class="panel">{body}</div>'


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.3f} ms"
