"""A Shadertoy shader as a file holds it: one text, or the site's JSON with its tabs and their channels."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rendergraph.core.errors import Error
from rendergraph.spirv.sources import read_bytes

IMAGE = "Image"
_BUFFERS = tuple(f"Buffer {letter}" for letter in "ABCD")
# The site's fixed ids, in its export and in its API.
_BUFFER_OF_ID = dict(
    zip(("4dXGR8", "XsXGR8", "4sXGR8", "XdfGR8", "257", "258", "259", "260"), _BUFFERS * 2, strict=True)
)


@dataclass(frozen=True)
class ToyChannel:
    kind: str  # the site's word: "buffer", "keyboard", "texture", "cubemap", "volume", "video", "music", ...
    source: str  # a buffer's name, or the name of the site's file
    filter: str = "mipmap"
    repeats: bool = True
    flipped: bool = True
    srgb: bool = False


@dataclass(frozen=True)
class ToyTab:
    name: str
    code: str
    channels: Mapping[int, ToyChannel]


@dataclass(frozen=True)
class ToyExport:
    common: str
    tabs: tuple[ToyTab, ...]  # in the order in which they run: the buffers, then the image
    has_sound: bool
    file_names: frozenset[str]  # on the channels of all its tabs, whether or not they are read


def read_export(path: Path) -> ToyExport:
    try:
        return _export(_only_shader(json.loads(read_bytes(path))))
    except json.JSONDecodeError as error:
        raise Error(f"{path}:{error.lineno}: this is not JSON: {error.msg}.") from None
    except KeyError as error:
        raise Error(f"{path} is not an export of Shadertoy: it lacks {error}.") from None
    except (TypeError, AttributeError, UnicodeError, RecursionError) as error:
        raise Error(f"{path} is not an export of Shadertoy: {error}.") from None
    except ValueError as error:
        raise Error(f"{path}: {error}") from None


def _only_shader(document: Any) -> Any:
    """The site wraps a shader in several ways."""
    if isinstance(document, dict):
        document = document.get("Shader") or document.get("shaders") or document
    if not isinstance(document, list):
        return document
    if len(document) != 1:
        raise ValueError(f"it holds {len(document)} shaders. Save one by itself.")
    return document[0].get("Shader", document[0])


def _export(shader: Any) -> ToyExport:
    passes: dict[str, list[Any]] = {"common": [], "buffer": [], "image": [], "sound": []}
    for each in shader["renderpass"]:
        if each["type"] not in passes:
            raise ValueError(
                f"it has a tab of the type {each['type']!r}. Only Common, Buffer A to D and Image can run."
            )
        if not isinstance(each["code"], str):
            raise TypeError("the code of a tab is not text")
        passes[each["type"]].append(each)
    buffers = {_buffer_name(each, place): each for place, each in enumerate(passes["buffer"])}
    if len(passes["image"]) != 1 or len(buffers) < len(passes["buffer"]):
        raise ValueError("it needs one Image tab, and at most one each of Buffer A to D.")
    by_id = {str(output["id"]): name for name, each in buffers.items() for output in each.get("outputs", ())}
    tabs = (
        ToyTab(name, each["code"], dict(_channel(given, by_id) for given in each.get("inputs", ())))
        for name, each in [*sorted(buffers.items()), (IMAGE, passes["image"][0])]
    )
    names = frozenset(_file_name(given) for each in shader["renderpass"] for given in each.get("inputs") or ())
    return ToyExport("\n".join(each["code"] for each in passes["common"]), tuple(tabs), bool(passes["sound"]), names)


def _file_name(given: Any) -> str:
    return re.split(r"[/\\]", given.get("filepath") or given.get("src") or "")[-1]


def _buffer_name(tab: Any, place: int) -> str:
    if letter := re.fullmatch(r"Buf(?:fer)? ([A-D])", tab.get("name") or ""):
        return f"Buffer {letter[1]}"
    ids = (str(output["id"]) for output in tab.get("outputs", ()))
    return next((_BUFFER_OF_ID[id_] for id_ in ids if id_ in _BUFFER_OF_ID), _BUFFERS[place % 4])


def _channel(given: Any, buffer_of_id: Mapping[str, str]) -> tuple[int, ToyChannel]:
    number, kind, id_ = given["channel"], str(given.get("ctype") or given["type"]), str(given.get("id"))
    if number not in range(4):
        raise ValueError(f"it has a channel {number!r}, where there are only 0 to 3.")
    source = _file_name(given)
    if kind == "buffer":
        picture = re.fullmatch(r"buffer0([0-3])\.png", source)
        source = buffer_of_id.get(id_) or (_BUFFERS[int(picture[1])] if picture else _BUFFER_OF_ID.get(id_, ""))
    sampler = {key: str(value).lower() for key, value in (given.get("sampler") or {}).items()}
    is_file = kind not in ("buffer", "keyboard")
    return int(number), ToyChannel(
        kind,
        source,
        sampler.get("filter", "mipmap" if is_file else "linear"),
        sampler.get("wrap", "repeat" if is_file else "clamp") == "repeat",
        sampler.get("vflip", "true" if kind == "texture" else "false") == "true",
        sampler.get("srgb") == "true",
    )
