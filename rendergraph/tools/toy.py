"""`rendergraph toy FILE`: a Shadertoy shader in a window, a picture or a video."""

import argparse
import logging
import tempfile
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from rendergraph.app.device import Device
from rendergraph.app.renderer import Renderer
from rendergraph.app.watcher import Watcher
from rendergraph.core.errors import Error
from rendergraph.core.files import whole_file
from rendergraph.engine.frame import Frame
from rendergraph.graph.graph import Graph
from rendergraph.inspect.plan import plan
from rendergraph.present.ticks import Tick
from rendergraph.present.window import NoDisplayError, Window
from rendergraph.spirv.process import scratch_folder
from rendergraph.tools import video
from rendergraph.tools.arguments import is_video, number_argument, out_argument
from rendergraph.tools.cli import size_argument
from rendergraph.tools.inputs import files_of, refuse_inputs
from rendergraph.tools.inspector import Inspector
from rendergraph.tools.toy_files import read_export
from rendergraph.tools.toy_graph import ToyMedia, graph_of_export, graph_of_text
from rendergraph.tools.toy_input import ToyInput

_RATE, _SECONDS = 60, 5  # of a recording

_log = logging.getLogger("rendergraph")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, seconds = parser.add_argument, partial(number_argument, 1 / _RATE, 86400)
    add("file", type=Path, metavar="FILE", help="a text with mainImage, or the site's export as .json")
    add("--out", type=out_argument, metavar="FILE", help=f"render to .png or {' '.join(video.CODECS)}, with no window")
    add("--seconds", type=seconds, metavar="S", help=f"the length of a video (default: {_SECONDS})")
    add("--time", type=partial(number_argument, 0, 86400), default=0.0, metavar="T", help="iTime at the start")
    add("--size", type=size_argument, default=(800, 450), metavar="WxH", help="in pixels (default: 800x450)")
    for number in range(4):
        add(f"--channel{number}", type=Path, metavar="FILE", help=f"the picture for iChannel{number}")
    add("--media", type=Path, metavar="DIR", help="where an export's pictures are (default: beside it)")


def run(args: argparse.Namespace) -> int:
    if args.seconds and not is_video(args.out):
        raise Error("--seconds is the length of a video. Add --out FILE.mp4.")
    with scratch_folder() as scratch:
        toy = _Toy(args, scratch)
        graph = toy.load()
        if args.out:
            _save(toy, graph, args)
            print("Wrote", args.out)
            return 0
        try:
            window = Window(args.size, args.file.name)
        except NoDisplayError:
            raise Error("There is no display for a window. Render to a file with --out FILE.png.") from None
        with window, Device() as device, closing(_Player(toy, graph, window, device)) as player:
            player.play(args.time)
    return 0


class _Toy:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.file: Path = args.file
        self.is_export = self.file.suffix.lower() == ".json"
        self.input, self._scratch = ToyInput(), scratch
        files = {number: file for number in range(4) if (file := getattr(args, f"channel{number}"))}
        self.media = ToyMedia(files, args.media or self.file.absolute().parent, self.input.keyboard)

    def load(self) -> Graph:
        if not self.is_export:
            return graph_of_text(self.file, self.media)
        export = read_export(self.file)
        if export.has_sound:
            _log.warning("The Sound tab is not played.")
        # A folder for each version: a broken one must not alter the files of the one that stays in use.
        return graph_of_export(self.file, export, self.media, Path(tempfile.mkdtemp(dir=self._scratch)))


def _save(toy: _Toy, graph: Graph, args: argparse.Namespace) -> None:
    def submit(frame: int, time: float, read: tuple[str, ...] = ()) -> Frame:
        toy.input.feed(graph, Tick(time, 1 / _RATE), frame, args.size[1])
        return renderer.render(read)

    names = read_export(toy.file).file_names if toy.is_export else ()
    refuse_inputs("--out", args.out, [toy.file, *toy.media.all_files(names)])
    first = round(args.time * _RATE)
    with Renderer(graph, args.size) as renderer:
        toy.input.feed(graph, Tick(0, 1 / _RATE), 0, args.size[1])
        refuse_inputs("--out", args.out, files_of(renderer))
        if len(graph.passes) > 1:  # buffers hold what all the earlier frames made of them
            for frame in range(first):
                submit(frame, frame / _RATE)
        if is_video(args.out):
            count = round((args.seconds or _SECONDS) * _RATE)
            frames = ((submit(first + n, args.time + n / _RATE, (graph.output,)), n, 1) for n in range(count))
            with video.writing(args.out, Fraction(_RATE)) as writer:
                video.encode(frames, writer, count)
        else:
            from PIL import Image

            submit(first, args.time)
            with whole_file(args.out) as draft:
                Image.fromarray(renderer.read()).convert("RGB").save(draft)


class _Player:
    """The renderer reloads a text and the pictures. An export may change its passes, so its graph is made anew."""

    def __init__(self, toy: _Toy, graph: Graph, window: Window, device: Device) -> None:
        self._toy, self._window, self._device, self._watcher = toy, window, device, Watcher()
        self._start(graph)

    def play(self, start: float) -> None:
        size = self._window.size
        for tick in self._window.ticks():
            if "escape" in tick.pressed:
                return
            if self._toy.is_export and self._watcher.edited({self._toy.file.absolute()}):
                self._reload()
            if size != (size := self._window.size) and self._has_buffers:
                self._frame = 0  # the buffers are cleared, and this is how a shader knows to fill them again
            tick = self._inspector.update(tick)
            self._toy.input.feed(self._graph, replace(tick, time=start + tick.time), self._frame, size[1])
            self._inspector.render()
            self._frame += 1

    def close(self) -> None:
        self._inspector.close()
        self._renderer.close()

    def _start(self, graph: Graph) -> None:
        self._graph, self._frame = graph, 0
        self._has_buffers: bool = len(graph.passes) > 1
        self._renderer = Renderer(graph, self._window, device=self._device, reload=True)
        self._inspector: Inspector = Inspector(graph, self._window, self._renderer)

    def _reload(self) -> None:
        try:
            graph = self._toy.load()
            plan(graph, (1, 1))
        except (Error, OSError) as error:
            _log.error("%s: %s\nThe last good version stays in use.", type(error).__name__, error)
        else:
            self.close()
            self._start(graph)
