import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes bytes to a file. Its suffix says nothing, since the content decides."""

    def save(data, name="picture.bin"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save
