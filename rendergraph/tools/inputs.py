"""Keeps a command from writing over a file that its input is made of."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rendergraph.app.renderer import Renderer, engine_of
from rendergraph.core.errors import Error
from rendergraph.graph.tables import with_entries
from rendergraph.graph.texture import Texture, content_of


def refuse_inputs(option: str, target: Path, inputs: Iterable[Path | str]) -> None:
    """`inputs` need not exist, and are only gone through if `target` does."""
    for used in inputs if target.exists() else ():
        if os.path.exists(used) and target.samefile(used):
            raise Error(f'{option} is the same file as the input "{used}", which would be lost. Choose another name.')


def files_of(renderer: Renderer) -> Iterator[Path]:
    """Those of its graph's textures and shaders, with their includes."""
    binder = engine_of(renderer).binder
    for asset in with_entries(binder.bound().assets):
        if isinstance(asset, Texture):
            yield from content_of(asset).files
    yield from binder.files
