"""Keys that fall between two frames reach a text field in their order."""

import random

import pytest
from robustness.faults import run_python

import rendergraph as rg

imgui = pytest.importorskip("imgui_bundle").imgui


class Field:
    def __init__(self, text):
        self.overlay, self.text = rg.Overlay(rg.Graph()), text
        for count in range(5):
            self.frame(rg.Tick(), focus=count == 1)

    def frame(self, tick, focus=False):
        """With the clock stopped, so that ImGui repeats no key."""
        with self.overlay.frame(rg.Tick(keys=tick.keys, pressed=tick.pressed, text=tick.text), (200, 100)):
            if focus:
                imgui.set_keyboard_focus_here()
            self.text = imgui.input_text("text", self.text)[1]


def typed(strokes, *, frames_between=lambda: 0, overlap=False):
    """What becomes of "abyx". With `overlap`, a key comes up only after the next key has gone down."""
    from present.test_canvas_input import Hand

    hand, field, late = Hand(), Field("abyx"), []
    with field.overlay:
        for stroke in "End", *strokes:
            keys = stroke.split("+")
            if late and late[0] in keys:
                hand.send("key_up", key=late.pop())
            for key in keys:
                hand.send("key_down", key=key)
            if len(stroke) == 1:
                hand.send("char", data=stroke)
            ups, late = late + keys[::-1], []
            if overlap and len(keys) == 1:
                late = [ups.pop()]
            for key in ups:
                hand.send("key_up", key=key)
            for _ in range(frames_between()):
                field.frame(hand.input.tick())
        for key in late:
            hand.send("key_up", key=key)
        while hand.asked:
            hand.asked = False
            field.frame(hand.input.tick())
    return field.text


@pytest.mark.parametrize(
    ("strokes", "text"),
    [
        ("ArrowLeft Backspace", "abx"),
        ("Home Delete", "byx"),
        ("Home End Backspace Backspace", "ab"),
        ("Backspace Backspace Backspace Backspace z", "z"),
        ("q Control+a z", "z"),
        ("Shift+ArrowLeft Shift+ArrowLeft Delete", "ab"),
        ("Shift+ArrowLeft ArrowLeft ArrowLeft Backspace", "ayx"),
    ],
)
def test_keys_within_one_frame(strokes, text):
    assert typed(strokes.split()) == text


def test_a_canvas_draws_until_imgui_has_caught_up_with_a_key_in_every_frame():
    assert typed(["p", "ArrowLeft"] * 6 + ["q"], frames_between=lambda: 1) == "abyxq" + "p" * 6


@pytest.mark.parametrize("overlap", [False, True])
def test_fast_typing_gives_what_slow_typing_does(overlap):
    choices = ["ArrowLeft", "ArrowRight", "Home", "End", "Backspace", "Delete", "Shift+ArrowLeft", "Control+a", *"pqrs"]
    for seed in range(30):
        chance = random.Random(seed)
        strokes = chance.choices(choices, k=10)
        fast = typed(strokes, frames_between=lambda chance=chance: chance.random() < 0.4, overlap=overlap)
        assert fast == typed(strokes, frames_between=lambda: 6), (seed, strokes)


def test_a_window_keeps_the_order_too(desktop):
    script = """
    from present.test_typing import *
    from present.watching import until, xdotool

    field = Field("abyx")
    with rg.Window((100, 80)) as window:
        ticks = window.ticks()
        next(ticks)
        for keys, text in ("End Left Left BackSpace z Home Delete", "zyx"), ("q ctrl+a o k BackSpace h", "oh"):
            xdotool(f"mousemove 30 20 key {keys}")
            until(lambda: field.text == text, lambda: field.frame(next(ticks)))
    """
    run_python(script, desktop)
