"""Stands between the library and the driver: counts what is made and destroyed, and makes calls fail."""

import contextlib
import os
import re
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

from rendergraph.vk.api import vk

OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY, DEVICE_LOST = -1, -2, -4
_LIFETIME = re.compile(r"vk(Create|Allocate|Destroy|Free)(?:Graphics|Compute)?(\w+?)s?$")
_CANNOT_FAIL = ("vkDeviceWaitIdle", "vkQueueWaitIdle")  # here: the real work must end before it is destroyed


class Driver:
    """`fail(name)` is asked before each call that has a result, and returns one to give in its place, or None."""

    def __init__(self, monkeypatch):
        import vulkan

        self.fail = lambda name: None
        self.calls, self._balance = Counter(), Counter()
        for name in dir(vulkan.lib):
            with contextlib.suppress(vulkan.ffi.error):  # the loader does not export every extension
                if name.startswith("vk"):
                    function = getattr(vk, name)
                    fallible = vk.ffi.typeof(function).result.cname.endswith("VkResult") and name not in _CANNOT_FAIL
                    monkeypatch.setattr(vk, name, self._wrap(name, function, fallible))

    def _wrap(self, name, function, fallible):
        lifetime = _LIFETIME.match(name) if name != "vkAllocateDescriptorSets" else None  # they go with their pool

        def call(*arguments):
            self.calls[name] += 1
            if fallible and (injected := self.fail(name)) is not None:
                return injected
            result = function(*arguments)
            if lifetime and not result:
                self._balance[lifetime[2]] += 1 if lifetime[1] in ("Create", "Allocate") else -1
            return result

        return call

    @property
    def alive(self):
        """The number of objects of each kind that were made and not destroyed."""
        return {kind: count for kind, count in self._balance.items() if count}

    def fail_once(self, result, *, name=None, after=0):
        """Returns a list that gets the name of the call that failed."""
        failed, skipped = [], iter(range(after))

        def fail(called):
            if failed or name not in (None, called) or next(skipped, None) is not None:
                return None
            failed.append(called)
            return result

        self.fail = fail
        return failed

    def fail_each_place_once(self, result):
        """A place is a chain of the library's lines that leads to a call."""
        places = set()

        def fail(name):
            frame, place = sys._getframe(), [name]
            while frame := frame.f_back:
                if frame.f_globals["__name__"].startswith("rendergraph"):
                    place.append((frame.f_code, frame.f_lineno))
            is_new = tuple(place) not in places
            places.add(tuple(place))
            return result if is_new else None

        self.fail = fail
        return places


def amend(monkeypatch, name, change):
    """After each call of a Vulkan function, `change(*arguments)` may alter what it gave."""
    function = getattr(vk, name)

    def call(*arguments):
        result = function(*arguments)
        change(*arguments)
        return result

    monkeypatch.setattr(vk, name, call)


def run_python(script, env=os.environ, *, quiet=True, timeout=120, **variables):
    """Run a script that can import the tests' modules. It must succeed, and unless told otherwise print no error."""
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *filter(None, [env.get("PYTHONPATH")])])
    command = [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(script)]
    environment = {**env, "PYTHONPATH": paths, **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    assert not (quiet and re.search("Traceback|Exception|Validation|VUID", done.stderr)), done.stderr
    return done.stdout
