import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **options) as program:
        try:
            yield program
        finally:
            program.kill()


@pytest.fixture(scope="module")
def large_desktop(desktop):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x400x24", "-nolisten", "tcp", "-noreset"]
    with running(command, stdout=subprocess.PIPE) as server:
        yield desktop | {"DISPLAY": f":{int(server.stdout.readline())}"}
        server.terminate()
        server.wait()


@pytest.fixture
def wayland(large_desktop):
    """`wayland(scale)` starts weston in a window of the X server, where it can be seen and clicked on.

    Its kiosk shell makes a window fill its 400x300 pixels. The result is the environment of a Wayland session with
    no X server, but for the tests' own variable SEEN_ON.
    """
    if not shutil.which("weston") and not os.environ.get("CI"):
        pytest.skip("needs weston")
    if "conda" in os.environ.get("VK_DRIVER_FILES", ""):
        pytest.skip("conda-forge's lavapipe cannot present under Wayland")
    with contextlib.ExitStack() as stack:

        def start(scale=1, shell="kiosk"):
            folder = stack.enter_context(tempfile.TemporaryDirectory())  # a socket's path must be short
            env = large_desktop | {"XDG_RUNTIME_DIR": folder}
            command = ["weston", "--backend=x11-backend.so", "--use-pixman", "--no-config", "--socket=test"]
            command += [f"--shell={shell}-shell.so", f"--width={400 // scale}", f"--height={300 // scale}"]
            weston = stack.enter_context(running([*command, f"--scale={scale}"], env=env))
            while not Path(folder, "test").exists():
                assert weston.poll() is None, "weston did not start"
                time.sleep(0.02)
            env["SEEN_ON"] = env.pop("DISPLAY")
            return env | {"WAYLAND_DISPLAY": "test", "XDG_SESSION_TYPE": "wayland"}

        yield start
