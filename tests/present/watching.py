"""For programs that run on a virtual display: what is on it, and a hand on its mouse and keyboard."""

import os
import subprocess
import time

import numpy as np
from PIL import ImageGrab
from programs import hlsl

import rendergraph as rg

PATIENCE = 40
RAMP = hlsl("float blue; float4 ps_main(float2 uv : TEXCOORD) : SV_Target { return float4(uv, blue, 0.25); }")


def ramp(format="rgba8_srgb", **options):
    """No two corners are alike, it has mid-tones, and it is not opaque."""
    graph = rg.Graph(**options)
    graph.image("screen", format)
    graph.fullscreen_pass("ramp", RAMP, color="screen")
    graph["blue"] = 0.5
    return graph


def _display(env):
    return env.get("SEEN_ON") or env["DISPLAY"]


def xdotool(command, env=os.environ):
    return subprocess.check_output(["xdotool", *command.split()], env={**env, "DISPLAY": _display(env)}, text=True)


def screenshot(env=os.environ):
    return np.array(ImageGrab.grab(xdisplay=_display(env)))


def shows(picture, at=(0, 0), env=os.environ, within=0):
    (x, y), (height, width) = at, picture.shape[:2]
    seen = screenshot(env)[y : y + height, x : x + width]
    if seen.shape[:2] != (height, width):
        return False
    wrong = np.argwhere(np.abs(seen.astype(int) - picture[..., :3]).max(axis=2) > within)
    return not len(wrong) or ("SEEN_ON" in env and np.ptp(wrong, axis=0).max() < 64)  # weston draws the pointer


def place_of(picture):
    """Where on the screen it is, if anywhere."""
    corners = np.argwhere((screenshot() == picture[0, 0, :3]).all(axis=2))[:9]
    return next(((x, y) for y, x in corners.tolist() if shows(picture, (x, y))), None)


def until(condition, step=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + PATIENCE
    while True:
        step()
        if found := condition():
            return found
        assert time.monotonic() < deadline, "it never happened"
