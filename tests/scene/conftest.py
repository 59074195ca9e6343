import pytest
from scene.builder import Gltf


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path)
