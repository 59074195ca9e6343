"""Plays a scenario on a real graph: through the planner alone, or on Vulkan against the interpreter."""

import itertools
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from interrupts import ctrl_c
from planner.checker import Checker, written_out
from planner.interpreter import (
    BIAS,
    NUMBERS,
    PRIME,
    Interpreter,
    meshes,
    noise,
    picture,
    skipping_cannot_show,
    top_of,
    which,
)
from planner.interpreter import stencil_reference as reference_of
from planner.queue_checker import check_queues
from planner.scenario import (
    FIRST_SIZE,
    Buffer,
    Declared,
    Group,
    Image,
    Interrupt,
    Look,
    Move,
    Pass,
    Remove,
    Render,
    Resize,
    Salt,
    Times,
    Toggle,
    Update,
    Write,
)

import rendergraph as rg
from rendergraph.binding.binder import Binder
from rendergraph.engine.holdings import Holdings, holdings_for
from rendergraph.engine.once import OncePasses
from rendergraph.planner.model import Request
from rendergraph.planner.pipeline import estimate, schedule

_TESTS = {
    "off": {"depth_test": None},
    "write": {},
    "test": {"depth_write": False},
    "mark": {"depth_write": False, "stencil": rg.Stencil(on_pass="replace")},
    "masked": {"depth_test": None, "stencil": rg.Stencil("not_equal")},
}
_programs = {}  # shared by all graphs, which would otherwise each read the shader files again


@cache
def _shader(file, *defines):
    return rg.Shader(Path(__file__).parent / "shaders" / file, defines={name.upper(): 1 for name in defines if name})


class Builder(Declared):
    """Applies events to `graph`."""

    def __init__(self):
        super().__init__()
        self.graph, self._many, self._meshes = rg.Graph(), {}, {}

    def note(self, event):
        graph = self.graph
        if isinstance(event, Image | Buffer) and event.name in self.resources:
            graph.remove(event.name)
        super().note(event)
        match event:
            case Image(name):
                options = {key: getattr(event, key) for key in ("size", "scale", "like", "samples", "mips", "layers")}
                clear, cube = self._clear(name, event.clear), event.layers == 6
                graph.image(
                    name,
                    event.format,
                    clear=clear,
                    cube=cube,
                    persistent=event.persistent,
                    slices=event.slices,
                    **options,
                )
            case Buffer(name, data=True):
                graph.buffer(name, noise(event, event.words, 0))
            case Buffer(name):
                graph.buffer(name, nbytes=4 * event.words, persistent=event.persistent)
            case Pass():
                added = self._add(event)
                added.once, added.bypass = event.once, dict([event.bypass] if event.bypass else [])
            case Remove(name):
                self._member(name).remove()
            case Toggle(name):
                self._member(name).enabled = name not in self.disabled
            case Group(name, members):
                with graph.before(members[0]), self._add_group(event):
                    anchor = graph.render_pass("anchor", color="screen")
                for member in members:
                    self._member(member).move(before=anchor)
                anchor.remove()
            case Times(name, times):
                graph.groups[name].times = times
            case Move(name, before):
                self._member(name).move(before=before)
            case Salt(name, salt):
                graph.passes[name]["salt"] = salt
                if name in self._many:
                    self._many[name].which = which(salt)
            case Update(name, assets, texture=True):
                graph.passes[name]["picture"].update(picture(assets))
            case Update(name, assets):
                for mesh, numbers in zip(self._meshes[name], meshes(assets), strict=True):
                    mesh.update(number=numbers)
        if isinstance(event, Group | Move):
            self._bind_first_turn()

    def afresh(self):
        """Another builder, whose graph is declared at once as this one has come to be."""
        fresh = Builder()
        for event in self.resources.values():
            fresh.note(event)
        for each in self.passes.values():
            with ExitStack() as stack:
                for name in self.around(each.name):
                    stack.enter_context(fresh.graph.groups.get(name) or fresh._add_group(self.groups[name]))
                fresh.note(each)
        fresh.groups, fresh.parents = self.groups, self.parents
        fresh._bind_first_turn()
        for name in self.disabled:
            fresh._member(name).enabled = False
        return fresh

    def _member(self, name):
        return self.graph.groups.get(name) or self.graph.passes[name]

    def _add_group(self, event):
        graph = self.graph
        group = graph.group(event.name) if event.times is None else graph.loop(event.name, event.times, swap=event.swap)
        group.bypass = dict([event.bypass] if event.bypass else [])
        return group

    def turns(self):
        return {name: group.times for name, group in self.groups.items() if group.times}

    def view(self, ref):
        if ref is None:
            return None
        clear = None if ref.clear is None else self._clear(ref.name, ref.clear)
        view = rg.View(
            ref.name,
            mip=ref.mip,
            layer=ref.layer,
            clear=clear,
            resolve=self.view(ref.resolve),
            stencil=ref.stencil,
            rect=ref.rect,
        )
        return rg.previous(view) if ref.previous else view

    def _clear(self, name, value):
        return (value % 9 / 8, value % 4) if self.resources[name].is_depth else value

    def _bind_first_turn(self):
        """Outside loops, the shaders' rg_iteration is an ordinary value."""
        for name in self.passes:
            if "salt" in (added := self.graph.passes[name]) and ("rg_iteration" in added) == self.is_looped(name):
                if self.is_looped(name):
                    del added["rg_iteration"]
                else:
                    added["rg_iteration"] = 0

    def _add(self, each):
        graph, targets, sources = self.graph, list(map(self.view, each.targets)), list(map(self.view, each.sources))
        match each.kind:
            case "copy":
                return graph.copy_pass(each.name, *sources, *targets)
            case "mips" if each.reduce == "shader":
                return graph.mipmap_pass(each.name, *targets, shader=_shader("mip.frag"))
            case "mips":
                return graph.mipmap_pass(each.name, *targets, reduce=each.reduce)
            case "custom":
                return graph.custom_pass(each.name, _recorder(each, sources, targets), reads=sources, writes=targets)
            case "empty":
                return graph.render_pass(each.name, color=targets, depth=self.view(each.depth))
        if each.reading == "depth":  # not every device can filter it
            sources = [(view, rg.Sampler("nearest")) for view in sources]
        bind = dict(zip(("first", "second"), sources, strict=False))
        bind |= {
            "rg_iteration": 0,
            "salt": each.salt,
            "words": self.view(each.words) or NUMBERS,
            "bias": self.view(each.table) or BIAS,
        }
        bind["picture"] = rg.Texture(picture(each.picture), mips=False)
        if each.kind == "compute":
            return self._add_compute(each, *targets, bind)
        if each.tally:
            bind |= {"tally": self.view(each.tally), "top": top_of(self.resources[each.tally.name])}
        options = {"color": dict(enumerate(targets)), "depth": self.view(each.depth), "bind": bind}
        fragment = _shader("hash.frag", each.reading, each.tally and "tally", each.kind != "fullscreen" and "points")
        if each.kind != "fullscreen":
            return self._add_points(each, fragment, options)
        pipeline = rg.Pipeline(fragment, **_TESTS[each.test])
        return graph.fullscreen_pass(
            each.name, pipeline, scissor=each.scissor, stencil_ref=reference_of(each), **options
        )

    def _add_compute(self, each, target, bind):
        resource = self.resources[target.name]
        is_buffer = isinstance(resource, Buffer)
        shader = _shader(
            "hash.comp",
            each.reading,
            is_buffer and "buffer",
            resource.slices and "slices",
            each.in_place and "in_place",
        )
        threads = None if each.indirect else (4, 4) if is_buffer else rg.View(target.name, mip=target.mip)
        bind |= {"target": target, "top": top_of(resource) if is_buffer else PRIME - 1}
        indirect = each.indirect and each.indirect.name
        return self.graph.compute_pass(
            each.name, shader, threads=threads, indirect=indirect, bind=bind, queue=each.queue
        )

    def _add_points(self, each, fragment, options):
        options["bind"]["shifts"] = self.view(each.shifts) or NUMBERS
        if each.layered:
            options["bind"]["layers"] = len(self.planes(each.depth or each.targets[0]))
        stages = {
            "vertex": _shader("points.vert", each.multiview and "views"),
            "geometry": _shader("points.geom") if each.layered else None,
        }
        pipeline = rg.Pipeline(fragment=fragment, topology="points", **stages, **_TESTS[each.test])
        added = self.graph.render_pass(each.name, multiview=each.multiview, **options)
        indices = each.indices and each.indices.name
        single, *many = self._meshes[each.name] = [rg.Mesh(indices, number=part) for part in meshes(each.meshes)]
        if each.kind == "many":
            self._many[each.name] = added.draw_many(pipeline, many, which(each.salt))
            return added
        mesh = rg.Mesh(indices, number=each.vertices.name) if each.vertices else single
        if each.indirect:
            amounts = {"indirect": each.indirect.name, "count": each.count.name if each.count else 2}
        else:
            amounts = {"count": 12, "instances": 2}
        added.draw(pipeline, mesh, scissor=each.scissor, stencil_ref=reference_of(each), **amounts)
        return added


def _recorder(each, sources, targets):
    def record(commands, handles):
        from vulkan import ffi, lib

        *source, target = (handles[view.name if view == rg.View(view.name) else view] for view in (*sources, *targets))
        if not source:
            part = (1, each.targets[0].mip or 0, 1, each.targets[0].layer or 0, 1)
            value = ffi.new("VkClearColorValue*", {"uint32": [each.salt] * 4})
            lib.vkCmdClearColorImage(commands, target.handle, target.layout, value, 1, [part])
        elif hasattr(source[0], "layout"):
            texel = (4, 0, 0, (1, 0, 0, 1), (0, 0, 0), (1, 1, 1))
            lib.vkCmdCopyImageToBuffer(commands, source[0].handle, source[0].layout, target.handle, 1, [texel])
        else:
            lib.vkCmdCopyBuffer(commands, source[0].handle, target.handle, 1, [(0, 4, 4)])

    return record


def schedules(events, size=FIRST_SIZE):
    return (written_out(*each) for each in plans(events, size))


def plans(events, size=FIRST_SIZE, *, one_queue=True):
    """The schedule and the turns of each frame, as a renderer would make it, with no GPU."""
    builder = Builder()
    binder, once, holdings = Binder(builder.graph), OncePasses(), Holdings()
    binder.programs = _programs
    known, ran_with, written = {}, {}, set()
    for event in events:
        builder.note(event)
        match event:
            case Resize():
                size = event.size
            case Write(ref):
                written.add(ref.name)
            case Render(read):
                graph = binder.bound()
                request = Request(
                    size, binder.graph.disabled, read=frozenset(map(builder.view, read)), one_queue=one_queue
                )
                holdings = holdings_for(graph, request, holdings, read=None)
                review = once.review(graph, holdings, request, written, ran_with)
                key = graph.outline, replace(request, up_to_date=review.up_to_date)
                if key not in known:
                    known[key] = schedule(*key, estimate)
                ran_with, written = review.fingerprints, set()
                yield known[key], builder.turns()
    if known and isinstance(events[-1], Render):
        assert_plans_like_a_fresh_graph(builder, graph, request)


def assert_plans_like_a_fresh_graph(builder, bound, request):
    """The planner is a pure function, so the same outline gives the same plan."""
    fresh = Binder(builder.afresh().graph)
    fresh.programs = _programs
    edited, outline = bound.outline, fresh.bound().outline
    assert (edited.passes, set(edited.images), set(edited.buffers)) == (
        outline.passes,
        set(outline.images),
        set(outline.buffers),
    )
    assert request.disabled == fresh.graph.disabled


class Played(NamedTuple):
    tally: Counter  # the numbers of arrays that were compared and unknown, and of `once` passes by their verdict
    frames: list  # for each, the passes that ran and the arrays, which an interrupted frame may not have given


def compare(events, device, *, alias=True, disturbed=True):
    """Renders every frame without a wait, and then compares. Unless `disturbed`, looks and interrupts are left out."""
    builder, checker, frames, tally = Builder(), Checker(), [], Counter()
    interpreter, patience = Interpreter(every_frame=skipping_cannot_show(events)), None
    with rg.Renderer(builder.graph, FIRST_SIZE, device=device, alias=alias) as renderer:
        renderer._engine.binder.programs = _programs
        for event in events:
            builder.note(event)
            interpreter.note(event)
            match event:
                case Look() if disturbed:
                    _look(renderer, event.at, builder.view(event.ref))
                case Interrupt(after) if disturbed:
                    patience = after
                case Resize(size):
                    _despite(patience, renderer, renderer.resize, size)
                case Write(ref):
                    _despite(patience, renderer, renderer.write, builder.view(ref), _as_written(interpreter, event))
                case Render(read):
                    frame = _despite(patience, renderer, renderer.render, [builder.view(ref) for ref in read])
                    plan, patience = renderer.plan, None
                    checker.frame(written_out(plan._schedule, builder.turns()))
                    check_queues(plan._schedule, builder.turns())
                    for name, made in renderer._engine.last.physical.items():
                        assert made.spec.concurrent >= renderer._engine.last.schedule.resources[name].concurrent
                    tally["split"] += len(plan._schedule.submissions) > 1
                    frames.append((frame, interpreter.frame(read), plan))
                    for name, due in interpreter.once.verdicts.items():
                        tally[f"due: {due}"] += 1
                        assert due in (None, name in (*plan.passes, *plan.culled)), f"{name} in frame {len(frames)}"
        played = Played(tally, [(plan.passes, frame and dict(frame)) for frame, _, plan in frames])
        for number, (frame, results, plan) in enumerate(frames):
            for ref, expected in results.items() if frame else ():
                tally["unknown" if expected is None else "compared"] += 1
                if expected is not None:
                    got = _as_numbers(frame[builder.view(ref)], builder.resources[ref.name]).reshape(expected.shape)
                    assert (got == expected).all(), f"frame {number}, {ref}:\n{got}\nis not\n{expected}\n{plan}"
        if disturbed and events and isinstance(events[-1], Render):
            _assert_renders_like_a_fresh_graph(builder, renderer, events[-1].read, device)
    return played


def assert_same_frames(one, other):
    for (passes, arrays), (other_passes, other_arrays) in zip(one.frames, other.frames, strict=True):
        assert passes == other_passes
        if arrays and other_arrays:
            assert all(np.array_equal(array, other_arrays[name]) for name, array in arrays.items())


def _assert_renders_like_a_fresh_graph(builder, renderer, read, device):
    for resource in list(builder.resources.values()):  # which starts its content afresh
        builder.note(resource)
    views = [builder.view(ref) for ref in read]
    with rg.Renderer(builder.afresh().graph, renderer.size, device=device) as fresh:
        fresh._engine.binder.programs = _programs
        played = [
            Played(None, [(each.plan.passes, dict(frame))])
            for each in (renderer, fresh)
            for frame in [each.render(views)]
        ]
    assert_same_frames(*played)


def _look(renderer, at, view):
    with suppress(rg.GraphError), TemporaryDirectory() as folder:  # not all is readable between frames
        if at == "report":
            renderer.report(Path(folder, "report.html"))
        elif at == "read":
            renderer.read(view)
        else:
            str(getattr(renderer, at))


def _despite(patience, renderer, call, *arguments):
    """Calls again after Ctrl-C, unless a frame was submitted by then."""
    if patience is not None:
        frames, lines = renderer.stats.frames, itertools.count()
        with ctrl_c(lambda place: next(lines) == patience):
            return call(*arguments)
        if renderer.stats.frames > frames:
            return None
    return call(*arguments)


def _as_written(interpreter, write):
    resource, values = interpreter.resources[write.ref.name], interpreter.written_by(write)
    if isinstance(resource, Buffer):
        return values.ravel() if resource.data else values.ravel().view("u1")
    return values if len(values) > 1 or (resource.slices and write.ref.layer is None) else values[0]


def _as_numbers(array, resource):
    if isinstance(resource, Buffer):
        return array.view("u4")
    return array * 8 if array.dtype == np.float32 else array
