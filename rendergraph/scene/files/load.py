"""From a path to a scene, or to an error that names the file and the cause."""

import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from rendergraph.core.checks import refuse
from rendergraph.core.errors import Error, GraphError, user_site
from rendergraph.core.text import printable
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.gltf.nodes import read_gltf
from rendergraph.scene.files.obj import read_obj
from rendergraph.scene.files.ply import read_ply
from rendergraph.scene.files.stl import read_stl
from rendergraph.scene.scene import Scene

FilePath = str | os.PathLike[str]

_T = TypeVar("_T")
_READERS = {".obj": read_obj, ".ply": read_ply, ".stl": read_stl}
_MAX_WARNINGS = 20


def load_scene(path: FilePath, *, scene: int | str | None = None, root: FilePath | None = None) -> Scene:
    """Read a glTF, GLB, OBJ, PLY or STL file. Draco and meshopt compression need the extra `[models]`.

    `scene` picks one of a glTF file's scenes by index or name; the nodes of the others are there, but not `visible`.
    Only files inside `root`, by default the model's folder, are read, and no URL is. What is left out gives a warning.
    """
    return load(path, root, lambda folder: read(folder, scene), parts_only=False)


def files_of_model(path: Path) -> list[Path]:
    """The file, and if it is a model that can be read, all that it names."""
    folder = ModelFolder(path, path.parent, parts_only=True)
    with suppress(OSError, ValueError, Error), np.errstate(all="ignore"):
        read(folder)
    return list(folder.files())


def read(folder: ModelFolder, which: int | str | None = None) -> Scene:
    suffix = folder.path.suffix.lower()
    if suffix in (".gltf", ".glb"):
        return read_gltf(folder.read(folder.path), folder, which)
    if suffix not in _READERS:
        raise ValueError("its name must end in .ply, .stl, .obj, .gltf or .glb")
    if which is not None:
        raise ValueError("only a glTF file has scenes to pick from. Leave out scene=")
    scene = _READERS[suffix](folder.read(folder.path), folder)
    if not scene.nodes:
        raise ValueError("it has no triangles, lines or points")
    return scene


def load(path: FilePath, root: FilePath | None, make: Callable[[ModelFolder], _T], *, parts_only: bool) -> _T:
    """Turns what goes wrong in `make` into one error, and what was left out into warnings."""
    try:
        path = Path(path)
        folder = ModelFolder(path, path.parent if root is None else Path(root), parts_only=parts_only)
    except (TypeError, ValueError):
        raise refuse("A model's path and root", f"need to be paths, not {path!r} and {root!r}.") from None
    try:
        with np.errstate(all="ignore"):  # The results are checked instead.
            made = make(folder)
    except (OSError, ValueError, Error, MemoryError, RecursionError) as error:
        reason = _plain(error) or "there is too little memory"
        raise GraphError(f'The model "{path}" ({user_site()}) cannot be read: {reason}.') from error
    problems = list(folder.problems)
    if len(problems) > _MAX_WARNINGS:
        problems[_MAX_WARNINGS:] = [f"there are {len(problems) - _MAX_WARNINGS} more problems"]
    for problem in problems:
        warnings.warn(f'The model "{path}" is not loaded in full: {_plain(problem)}.', stacklevel=3)
    return made


def _plain(problem: object) -> str:
    """As a part of a sentence that gives the user's line already. It may quote the file."""
    return printable(re.sub(r" \([^()]*:\d+\)", "", str(problem)).rstrip("."))
