"""Linked programs in the cache: used when all is the same, and harmless when not."""

import os
import pickle
from dataclasses import fields, replace

import pytest
from spirv.support import hlsl

from rendergraph.spirv import Recipe, cache, kept, link, programs

SOURCE = hlsl("""[[vk::constant_id(0)]] const float gain = 1; Texture2D src; SamplerState s; float4 tint;
float4 ps_main(float2 uv : TEXCOORD0) : SV_Target { return gain * tint * src.Sample(s, uv); }""")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Builds as a new process would, and tells whether it had to link."""
    links, read = [], link._read
    monkeypatch.setattr(link, "_read", lambda part: links.append(part) or read(part))
    programs.build([Recipe(fragment=SOURCE, fullscreen=True)])
    unit = programs._units(programs.jobs_of(Recipe(fragment=SOURCE)))
    monkeypatch.setattr(programs, "cached", lambda job: unit[0])
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path))

    def start(source=SOURCE):
        programs._link.cache_clear(), links.clear()
        (program,) = programs.build([Recipe(fragment=source, fullscreen=True)])
        return [getattr(program, each.name) for each in fields(program)], bool(links)

    return start


def test_a_second_start_links_nothing_until_the_library_changes(start, monkeypatch):
    first, linked = start()
    assert linked and start() == (first, False)
    monkeypatch.setattr(kept, "_REVISION", b"an upgrade")
    assert start() == (first, True) and start() == (first, False)


def test_each_constant_gives_its_own_program_in_a_bounded_number_of_files(start, tmp_path):
    sources = [replace(SOURCE, constants=(("gain", gain),)) for gain in range(24)]
    first = [start(source)[0] for source in sources]
    assert len({program[0] for program in first}) == 24 and len(list(tmp_path.iterdir())) <= 16
    assert [start(source)[0] for source in sources] == first


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("content", ["cut", "another type", "a call"])
def test_a_file_that_holds_something_else_is_replaced(start, tmp_path, content):
    first, _ = start()
    (file,) = tmp_path.iterdir()
    stored = cache.load(file.name)
    others = {"another type": [1], "a call": MakesAFolder(tmp_path / "made")}
    cache.store(file.name, stored[:-9] if content == "cut" else stored[:32] + pickle.dumps(others[content]))
    assert start() == (first, True) and start() == (first, False)
    assert list(tmp_path.iterdir()) == [file]
