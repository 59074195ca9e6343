"""A device opens whatever XDG_RUNTIME_DIR says, and the environment stays the user's."""

import ctypes
import os
import subprocess
import sys

import pytest

from rendergraph.vk.runtime_folder import runtime_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the variable")

PROGRAM = """
import os, rendergraph as rg
graph = rg.Graph()
graph.image("screen", clear=(1, 0, 0, 1))
graph.render_pass("clear", color="screen")
for folder in "/no/such/folder", os.devnull, "/proc":
    os.environ["XDG_RUNTIME_DIR"] = folder
    assert rg.devices()
    print(rg.render(graph, (1, 1)).max())
"""


def seen_by_c():
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    found = getenv(b"XDG_RUNTIME_DIR")
    return None if found is None else os.fsdecode(found)


def test_a_folder_that_cannot_be_used_crashes_no_driver(device):
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.split()) == (0, ["255"] * 3), done.stderr


@pytest.mark.parametrize("given", [None, "", "/no/such/folder", os.devnull, "/proc"])
def test_drivers_start_in_a_folder_that_no_other_process_has(given, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", given or "")
    if given is None:
        monkeypatch.delenv("XDG_RUNTIME_DIR")
    with pytest.raises(KeyboardInterrupt), runtime_folder():
        (private,) = tmp_path.iterdir()
        assert (seen_by_c(), private.stat().st_mode & 0o777) == (str(private), 0o700)
        assert os.environ.get("XDG_RUNTIME_DIR") == given
        raise KeyboardInterrupt
    assert seen_by_c() == given
    assert not any(tmp_path.iterdir())


def test_a_usable_folder_is_left_in_place(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    with runtime_folder():
        assert seen_by_c() == str(tmp_path)
    assert not any(tmp_path.iterdir())
