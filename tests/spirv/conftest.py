import os

import pytest
from spirv.support import needs_slang


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Empty when a run starts, so that the compilers really run. Its workers share it."""
    base = tmp_path_factory.getbasetemp()
    run = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(run / "shader-cache"))
    monkeypatch.delenv("RENDERGRAPH_COMPILER", raising=False)


@pytest.fixture(params=["glslc", pytest.param("slang", marks=needs_slang)])
def hlsl_compiler(request, own_cache, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", request.param)
    return request.param


@pytest.fixture
def no_compiler(tmp_path, monkeypatch):
    """Call it to leave nothing that could compile, not even a cache."""

    def remove():
        monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
        monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path / "empty-cache"))
        monkeypatch.setattr("rendergraph.spirv.slang.find_library", lambda: None)

    return remove
