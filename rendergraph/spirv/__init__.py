"""Shaders: from source to patched SPIR-V and its interface. Nothing here needs a GPU."""

from . import cache
from .cache import cache_folder
from .interface import Block, Code, Language, Leaf, Program, Recipe, Resource, Source, Stage, Variable
from .link import specialise
from .programs import build, preload
from .sources import language_of

__all__ = [
    "Block",
    "Code",
    "Language",
    "Leaf",
    "Program",
    "Recipe",
    "Resource",
    "Source",
    "Stage",
    "Variable",
    "build",
    "cache",
    "cache_folder",
    "language_of",
    "preload",
    "specialise",
]
