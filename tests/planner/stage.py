"""Plays a scenario on a real graph: through the planner alone, or on Vulkan against the interpreter."""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from planner.checker import Checker
from planner.interpreter import BIAS, MESHES, NUMBERS, PRIME, Interpreter, bakes_are_invisible, noise, top_of, which
from planner.interpreter import stencil_reference as reference_of
from planner.scenario import FIRST_SIZE, Buffer, Declared, Image, Pass, Remove, Render, Resize, Salt, Toggle, Write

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
        self.graph, self._many = rg.Graph(), {}

    def note(self, event):
        graph = self.graph
        if isinstance(event, Image | Buffer) and event.name in self.resources:
            graph.remove(event.name)
        super().note(event)
        match event:
            case Image(name):
                options = {key: getattr(event, key) for key in ("size", "scale", "like", "samples", "mips", "layers")}
                clear, cube = self._clear(name, event.clear), event.layers == 6
                graph.image(name, event.format, clear=clear, cube=cube, persistent=event.persistent, **options)
            case Buffer(name, data=True):
                graph.buffer(name, noise(event, event.words, 0))
            case Buffer(name):
                graph.buffer(name, nbytes=4 * event.words, persistent=event.persistent)
            case Pass():
                added = self._add(event)
                added.once, added.bypass = event.once, dict([event.bypass] if event.bypass else [])
            case Remove(name):
                graph.passes[name].remove()
            case Toggle(name):
                graph.passes[name].enabled = name not in self.disabled
            case Salt(name, salt):
                graph.passes[name]["salt"] = salt
                if name in self._many:
                    self._many[name].which = which(salt)

    def view(self, ref):
        if ref is None:
            return None
        clear = None if ref.clear is None else self._clear(ref.name, ref.clear)
        view = rg.View(
            ref.name, mip=ref.mip, layer=ref.layer, clear=clear, resolve=self.view(ref.resolve), stencil=ref.stencil
        )
        return rg.previous(view) if ref.previous else view

    def _clear(self, name, value):
        return (value % 9 / 8, value % 4) if self.resources[name].is_depth else value

    def _add(self, each):
        graph, targets, sources = self.graph, list(map(self.view, each.targets)), list(map(self.view, each.sources))
        match each.kind:
            case "copy":
                return graph.copy_pass(each.name, *sources, *targets)
            case "mips":
                return graph.mipmap_pass(each.name, *targets)
            case "custom":
                return graph.custom_pass(each.name, _recorder(each, sources, targets), reads=sources, writes=targets)
            case "empty":
                return graph.render_pass(each.name, color=targets, depth=self.view(each.depth))
        if each.reading == "depth":  # not every device can filter it
            sources = [(view, rg.Sampler("nearest")) for view in sources]
        bind = dict(zip(("first", "second"), sources, strict=False))
        bind |= {"salt": each.salt, "words": self.view(each.words) or NUMBERS, "bias": self.view(each.table) or BIAS}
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
        shader = _shader("hash.comp", each.reading, is_buffer and "buffer", each.in_place and "in_place")
        threads = None if each.indirect else (4, 4) if is_buffer else rg.View(target.name, mip=target.mip)
        bind |= {"target": target, "top": top_of(resource) if is_buffer else PRIME - 1}
        indirect = each.indirect and each.indirect.name
        return self.graph.compute_pass(each.name, shader, threads=threads, indirect=indirect, bind=bind)

    def _add_points(self, each, fragment, options):
        options["bind"]["shifts"] = self.view(each.shifts) or NUMBERS
        if each.layered:
            options["bind"]["layers"] = len(self.cells(each.depth or each.targets[0]))
        stages = {"vertex": _shader("points.vert"), "geometry": _shader("points.geom") if each.layered else None}
        pipeline = rg.Pipeline(fragment=fragment, topology="points", **stages, **_TESTS[each.test])
        added = self.graph.render_pass(each.name, **options)
        if each.kind == "many":
            meshes = [rg.Mesh(number=numbers) for numbers in MESHES]
            self._many[each.name] = added.draw_many(pipeline, meshes, which(each.salt))
            return added
        mesh = rg.Mesh(each.indices and each.indices.name, number=each.vertices.name if each.vertices else NUMBERS)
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
    """The schedule of each frame, as a renderer would make it, with no GPU."""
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
                request = Request(size, binder.graph.disabled, read=frozenset(map(builder.view, read)))
                holdings = holdings_for(graph, request, holdings, read=None)
                review = once.review(graph, holdings, request, written, ran_with)
                key = graph.outline, replace(request, up_to_date=review.up_to_date)
                if key not in known:
                    known[key] = schedule(*key, estimate)
                ran_with, written = review.fingerprints, set()
                yield known[key]


def compare(events, device, *, alias=True):
    """Renders every frame without a wait, and then compares. Returns the numbers of arrays compared and unknown."""
    builder, interpreter, checker, frames = Builder(), Interpreter(), Checker(), []
    invisible = bakes_are_invisible(events)
    with rg.Renderer(builder.graph, FIRST_SIZE, device=device, alias=alias) as renderer:
        renderer._engine.binder.programs = _programs
        for event in events:
            builder.note(event)
            interpreter.note(event)
            match event:
                case Resize(size):
                    renderer.resize(size)
                case Write(ref):
                    renderer.write(builder.view(ref), _as_written(interpreter, event))
                case Render(read):
                    frame = renderer.render([builder.view(ref) for ref in read])
                    plan = renderer.plan
                    checker.frame(plan._schedule)
                    # Where it shows whether a bake ran, the renderer's word is taken for that. Else all of them run.
                    bakes = {name for name, each in builder.passes.items() if each.once and not invisible}
                    frames.append((frame, interpreter.frame(read, bakes - {*plan.passes, *plan.culled}), plan))
        tally = Counter()
        for number, (frame, results, plan) in enumerate(frames):
            for ref, expected in results.items():
                tally["unknown" if expected is None else "compared"] += 1
                if expected is not None:
                    got = _as_numbers(frame[builder.view(ref)], builder.resources[ref.name]).reshape(expected.shape)
                    assert (got == expected).all(), f"frame {number}, {ref}:\n{got}\nis not\n{expected}\n{plan}"
    return tally


def _as_written(interpreter, write):
    resource, values = interpreter.resources[write.ref.name], interpreter.written_by(write)
    if isinstance(resource, Buffer):
        return values.ravel() if resource.data else values.ravel().view("u1")
    return values[0] if len(values) == 1 else values


def _as_numbers(array, resource):
    if isinstance(resource, Buffer):
        return array.view("u4")
    return array * 8 if array.dtype == np.float32 else array
