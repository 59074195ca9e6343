"""Shaders: from source to patched SPIR-V and its interface. Nothing here needs a GPU."""

from rendergraph.spirv.interface import Block, Code, Language, Leaf, Program, Recipe, ShaderResource, Source, Variable
from rendergraph.spirv.sources import language_of

__all__ = [
    "Block",
    "Code",
    "Language",
    "Leaf",
    "Program",
    "Recipe",
    "ShaderResource",
    "Source",
    "Variable",
    "language_of",
]
