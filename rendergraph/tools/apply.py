"""`rendergraph apply IN OUT STEP...`."""

import argparse
import inspect
import itertools
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rendergraph.app.renderer import Renderer
from rendergraph.core.checks import Array
from rendergraph.core.errors import Error
from rendergraph.core.formats import FormatName
from rendergraph.engine.frame import Frame
from rendergraph.graph.graph import Graph
from rendergraph.graph.pictures import load_picture
from rendergraph.tools import video
from rendergraph.tools.saving import DEPTHS, depth_for, save_picture
from rendergraph.tools.steps import EFFECTS, ORIGINAL, ApplyStep, add_steps, options_of, parse

_FORMATS: dict[str, FormatName] = {"uint8": "rgba8", "uint16": "rgba16", "float32": "rgba32f"}
_HELP = """example:
  rendergraph apply in.mp4 out.mp4 gaussian_blur sigma=3 tint.frag color=1,0.8,0.6 paper=paper.png

A fragment shader's texture gets the result of the step before, and one called `original` gets IN. A float called
`time` gets the seconds into a video.

effects, with their defaults:
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="a picture or a video")
    parser.add_argument("output", type=Path, metavar="OUT", help=f"ends in {' '.join([*DEPTHS, *video.CODECS])}")
    parser.add_argument("steps", nargs="+", metavar="STEP", help="an effect or a shader file, then any NAME=VALUE")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _HELP + "\n".join(f"  {name} {' '.join(_defaults(name))}" for name in EFFECTS)


def run(args: argparse.Namespace) -> int:
    source, target, steps = args.input, args.output, parse(args.steps)
    if target.suffix.lower() not in (*DEPTHS, *video.CODECS):
        raise Error(f'OUT cannot be "{target}". It must end in one of {", ".join([*DEPTHS, *video.CODECS])}.')
    if not source.is_file():
        raise Error(f'There is no file "{source}".')
    for used in (source, *(value for step in steps for value in step.values.values() if isinstance(value, str))):
        if os.path.exists(used) and target.exists() and target.samefile(used):
            raise Error(f'OUT is the same file as the input "{used}", which would be lost. Choose another name.')
    if target.suffix.lower() in video.CODECS:
        _apply_to_video(source, target, steps)
    else:
        _apply_to_picture(source, target, steps)
    print(f"Wrote {target}")
    return 0


class _Chain:
    """The steps, ready for pictures like `first`. Its results are of the type `dtype`."""

    def __init__(self, steps: Sequence[ApplyStep], first: Array, dtype: str) -> None:
        self._graph = Graph()
        self._graph.image(self._graph.output, _FORMATS[dtype])
        self._graph.image(ORIGINAL, _FORMATS[first.dtype.name], persistent=True)
        self._timed = add_steps(self._graph, steps)
        self.renderer = Renderer(self._graph, (first.shape[1], first.shape[0]))

    def submit(self, pixels: Array, seconds: float) -> Frame:
        if self._timed:
            self._graph["time"] = seconds
        self.renderer.write(ORIGINAL, pixels)
        return self.renderer.render(read=self._graph.output)


def _apply_to_picture(source: Path, target: Path, steps: Sequence[ApplyStep]) -> None:
    if source.suffix.lower() in video.CODECS:
        raise Error(f'"{source}" is a video, so OUT must end in one of {", ".join(video.CODECS)}.')
    profile, pixels = _profile_of_a_still(source), load_picture(source)
    chain = _Chain(steps, pixels, depth_for(target, pixels.dtype.name))
    with chain.renderer:
        (result,) = chain.submit(pixels, 0.0).values()
    save_picture(target, result, profile)


def _profile_of_a_still(source: Path) -> bytes | None:
    from PIL import Image

    # What Pillow cannot open, `load_picture` either reads or explains.
    unknown = OSError, ValueError, NotImplementedError, Image.DecompressionBombError
    with suppress(*unknown), warnings.catch_warnings(action="ignore"), Image.open(source) as image:
        if getattr(image, "is_animated", False) and image.format != "MPO":  # a phone's photo may hold a second one
            raise Error(f'"{source}" has several frames. Make OUT a video, or save one frame by itself.')
        return image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    return None


def _apply_to_video(source: Path, target: Path, steps: Sequence[ApplyStep]) -> None:
    with video.reading(source) as reader, video.writing(target, reader.rate, reader) as writer:
        pictures = reader.pictures(writer.carry)
        first = next(pictures)
        chain = _Chain(steps, first.pixels, first.pixels.dtype.name)
        frames = (
            (chain.submit(pixels, float((pts - first.pts) * reader.stream.time_base)), pts, duration)
            for pixels, pts, duration in itertools.chain([first], pictures)
        )
        with chain.renderer:
            video.encode(frames, writer, reader.count)


def _defaults(effect: str) -> Iterator[str]:
    for name, default in options_of(effect).items():
        yield f"{name}={'...' if default is inspect.Parameter.empty else default}"
