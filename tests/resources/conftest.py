import pytest
from spirv.support import needs_slang

import rendergraph as rg


@pytest.fixture(params=["glsl", "hlsl", pytest.param("slang", marks=needs_slang)])
def either(request, monkeypatch):
    """Makes a shader from the GLSL or the HLSL text, for each compiler in turn."""
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "glslc")

    def make(glsl, hlsl, **options):
        text = "#version 450\n" + glsl if request.param == "glsl" else hlsl
        return rg.Shader(source=text, language=request.param, **options)

    return make


@pytest.fixture(params=["hlsl", pytest.param("slang", marks=needs_slang)])
def like_hlsl(request, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "glslc")
    return lambda text, **options: rg.Shader(source=text, language=request.param, **options)
