"""The graph of a Shadertoy shader: a pass for each tab, and what its channels show."""

import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import Error, ShaderError
from rendergraph.core.state import Sampler
from rendergraph.core.views import View, previous
from rendergraph.graph.graph import Graph
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.shader import Shader, source_of
from rendergraph.graph.texture import Texture
from rendergraph.spirv import Recipe
from rendergraph.spirv.programs import build
from rendergraph.tools.toy_files import IMAGE, ToyChannel, ToyExport, ToyTab

_TYPES = {"cubemap": "samplerCube", "volume": "sampler3D"}
_VOLUME = struct.Struct("<4s3IBBH")  # "BIN\n", width, height, depth, channels, layout, and 0 for bytes or 10 for floats


@dataclass(frozen=True)
class ToyMedia:
    """What channels can show. Nothing is fetched from the site."""

    files: Mapping[int, Path]  # by channel, from the command line
    folder: Path  # has the site's files under their own names
    keyboard: Texture

    def all_files(self, names: Iterable[str]) -> Iterator[Path]:
        """Those from the command line and the site's `names`, each cubemap with all its faces."""
        for file in (*self.files.values(), *(self.folder / name for name in names)):
            yield from _faces(file) if _is_cube(file) else [file]


def graph_of_text(path: Path, media: ToyMedia) -> Graph:
    channels = {number: _guess_channel(file) for number, file in media.files.items()}
    shader = Shader(path, language="shadertoy", defines=_channel_types(channels))
    graph = _empty_graph()
    _add_pass(graph, ToyTab(IMAGE, "", channels), shader, [], media)
    return graph


def graph_of_export(path: Path, export: ToyExport, media: ToyMedia, scratch: Path) -> Graph:
    """Each tab becomes a file in `scratch`, so that an error has its name and its line."""
    graph, earlier = _empty_graph(), list[str]()
    channels = (channel for tab in export.tabs for channel in tab.channels.values())
    mipmapped = {channel.source for channel in channels if (channel.kind, channel.filter) == ("buffer", "mipmap")}
    for tab in export.tabs[:-1]:
        graph.image(tab.name, "rgba32f", mips=tab.name in mipmapped, persistent=True)
    (scratch / "Common").write_text(export.common, "utf-8", errors="replace")
    for tab in export.tabs:
        (scratch / tab.name).write_text(tab.code, "utf-8", errors="replace")
        (both := scratch / f"{tab.name} tab").write_text(f'#include "Common"\n#include "{tab.name}"\n')
        try:
            shader = Shader(both, language="shadertoy", defines=_channel_types(tab.channels))
            unconnected = {number: ToyChannel("buffer", "") for number in range(4)}
            _add_pass(graph, replace(tab, channels={**unconnected, **tab.channels}), shader, earlier, media)
        except ShaderError as error:
            raise ShaderError(str(error).replace(str(scratch / "_")[:-1], f"{path}, ")) from None
        if tab.name in mipmapped:
            graph.mipmap_pass(f"{tab.name} mips", tab.name)
        earlier.append(tab.name)
    return graph


def _empty_graph() -> Graph:
    graph = Graph(space="opengl")  # as on the site, so that nothing is turned over between two tabs
    graph.image(graph.output, clear=(0, 0, 0, 1))
    return graph


def _add_pass(graph: Graph, tab: ToyTab, shader: Shader, earlier: list[str], media: ToyMedia) -> None:
    (program,) = build([Recipe(shared=source_of(shader), fullscreen=True)])
    used, bind = {resource.name for resource in program.resources}, {}
    for number in range(4):
        if (name := f"iChannel{number}") in used:
            if (channel := tab.channels.get(number)) is None:
                raise Error(f"{program.label} reads {name}. Give it a picture with --channel{number} FILE.")
            sampler = Sampler(
                "nearest" if channel.filter == "nearest" else "linear", "repeat" if channel.repeats else "clamp"
            )
            if channel.kind == "buffer":
                bind[name] = _buffer(graph, channel, earlier), sampler
            else:
                bind[name] = media.keyboard if channel.kind == "keyboard" else _file(tab, number, media), sampler
    if tab.name == IMAGE:  # which the site shows opaque
        graph.fullscreen_pass(tab.name, Pipeline(shader, color_write="rgb"), color=graph.output, bind=bind)
    else:
        graph.fullscreen_pass(tab.name, shader, color=View(tab.name, mip=0), bind=bind)


def _buffer(graph: Graph, channel: ToyChannel, earlier: list[str]) -> View | Texture:
    if channel.source not in graph.frame_buffer:
        return Texture(np.zeros((1, 1, 4), np.uint8))
    view = View(channel.source, mip=None if channel.filter == "mipmap" else 0)
    return view if channel.source in earlier else previous(view)


def _file(tab: ToyTab, number: int, media: ToyMedia) -> Texture:
    channel = tab.channels[number]
    file = media.files.get(number) or media.folder / channel.source
    is_still = channel.kind in ("texture", *_TYPES)
    if number not in media.files and not (is_still and os.path.isfile(file)):
        wanted = (
            f'the {channel.kind} "{channel.source}", which is not in {media.folder}'
            if is_still
            else f"{channel.kind}, which cannot be played"
        )
        fix = f"--channel{number} FILE" + (
            ", or its folder with --media DIR" if is_still else ", which is a still picture"
        )
        raise Error(f"iChannel{number} of {tab.name} is {wanted}. Give it with {fix}. Nothing is downloaded.")
    mips = channel.filter == "mipmap"
    if channel.kind == "volume":
        return Texture(_volume(file) if file.suffix.lower() == ".bin" else file, kind="3d", mips=mips)
    if channel.kind == "cubemap":
        return Texture(_faces(file), kind="cube", mips=mips, srgb=channel.srgb, flip=channel.flipped)
    return Texture(file, mips=mips, srgb=channel.srgb, flip=channel.flipped)


def _guess_channel(file: Path) -> ToyChannel:
    """With the site's default settings."""
    if file.suffix.lower() == ".bin":
        return ToyChannel("volume", file.name)
    is_cube = _is_cube(file)
    return ToyChannel("cubemap" if is_cube else "texture", file.name, flipped=not is_cube)


def _channel_types(channels: Mapping[int, ToyChannel]) -> dict[str, str]:
    return {f"iChannel{number}_type": _TYPES[each.kind] for number, each in channels.items() if each.kind in _TYPES}


def _is_cube(first: Path) -> bool:
    return all(map(os.path.isfile, _faces(first)))


def _faces(first: Path) -> list[Path]:
    return [first, *(first.parent / f"{first.stem}_{face}{first.suffix}" for face in range(1, 6))]


def _volume(file: Path) -> Array:
    data = file.read_bytes()
    try:
        _, width, height, depth, channels, _, type_ = _VOLUME.unpack_from(data)
        texels = np.frombuffer(data, "<f4" if type_ == 10 else np.uint8, offset=_VOLUME.size)
        return texels.reshape(depth, height, width, channels)
    except (struct.error, ValueError):
        raise Error(f'"{file}" is not one of Shadertoy\'s volumes, or is cut short.') from None
