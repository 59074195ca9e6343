"""Shaders as users name them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from rendergraph.core.checks import instance, is_whole, refuse
from rendergraph.core.errors import ShaderError, one_of, user_site
from rendergraph.spirv import language_of
from rendergraph.spirv.interface import Constants, Source


class Shader:
    """A GLSL, HLSL, Slang or SPIR-V file, or `source` text in a `language`.

    A relative path is resolved at once, from the working folder. HLSL entries default to `vs_main`, `ps_main`,
    `gs_main` and `cs_main`. "shadertoy" is a fragment shader with `mainImage`.
    `constants` sets specialisation constants, by name or id.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        source: str | None = None,
        language: Literal["glsl", "hlsl", "slang", "shadertoy"] | None = None,
        entry: str | None = None,
        defines: Mapping[str, object] | None = None,
        constants: Mapping[str | int, float] | None = None,
    ) -> None:
        where = f"Shader ({user_site()})"
        if (path is None) == (source is None):
            raise ShaderError(f"{where}: give either a path or source=.")
        if language is not None:
            one_of(language, ("glsl", "hlsl", "slang", "shadertoy"), "Shader: language")
        if entry is not None:
            instance(entry, str, "Shader: entry")
        macros = tuple(
            (str(name), str(int(value) if isinstance(value, bool | np.bool_) else "" if value is None else value))
            for name, value in sorted(instance({} if defines is None else defines, dict, "Shader: defines").items())
        )
        values = _constants({} if constants is None else constants)
        if source is not None:
            text = instance(source, str, "Shader: source")
            guess: Literal["glsl", "hlsl"] = "glsl" if "#version" in text else "hlsl"
            self._source = Source(None, text, language or guess, entry, macros, Path.cwd(), values)
        elif not isinstance(path, str | os.PathLike) or "\n" in str(path) or str(path).rstrip().endswith(("}", ";")):
            raise ShaderError(f"{where}: a shader is a path; for text, use Shader(source=..., language=...).")
        else:
            file = Path(path).absolute()
            try:
                self._source = Source(file, None, language or language_of(file), entry, macros, constants=values)
            except ShaderError as error:
                raise ShaderError(f"{where}: {error}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shader) and self._source == other._source

    def __hash__(self) -> int:
        return hash(self._source)

    def __repr__(self) -> str:
        return f"Shader({str(self._source.path)!r})" if self._source.path else "Shader(source=...)"


class _MinusZero(float):
    """It must not equal 0.0, or it would get the program that was built for that."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _MinusZero)

    __hash__ = float.__hash__


def _constants(given: object) -> Constants:
    found = []
    for key, value in instance(given, dict, "Shader: constants").items():
        if not isinstance(key, str) and not is_whole(key, 0, 2**32 - 1):
            raise refuse("Shader: constants", f"a key is a constant's name or its id, not {key!r}.")
        if not isinstance(value, int | float | np.integer | np.floating | np.bool_) or value != value:
            raise refuse("Shader: constants", f"{key!r} needs one number or bool, not {value!r}.")
        number = value.item() if isinstance(value, np.generic) else value
        found.append(
            (key if isinstance(key, str) else int(key), _MinusZero(number) if str(number) == "-0.0" else number)
        )
    return tuple(sorted(found, key=repr))


ShaderLike = Shader | str | os.PathLike[str]


def source_of(shader: ShaderLike | None) -> Source | None:
    return None if shader is None else (shader if isinstance(shader, Shader) else Shader(shader))._source
