"""Every public name is a promise. A release may add lines to public_api.txt, but not change or remove one."""

import argparse
import importlib
import inspect
import os
import runpy
from pathlib import Path

import rendergraph as rg
from rendergraph.tools import cli, sample, samples

PINNED = Path(__file__).with_name("public_api.txt")
reference = argparse.Namespace(**runpy.run_path(str(Path(__file__).parents[2] / "docs/reference.py")))


def flags(prefix, parser):
    for action in parser._actions:
        if not isinstance(action, argparse._HelpAction):
            yield f"{prefix} {'/'.join(action.option_strings) or action.dest}"


def surface():
    for name, value in reference.public():
        if inspect.isclass(value):
            yield name + (reference.signature(value) if reference.is_made_by_users(value) else "")
            for member, item in reference.members(value).items():
                yield f"{name}.{member}{reference.signature(item) if inspect.isfunction(item) else ''}"
        else:
            yield name + (reference.signature(value) if inspect.isfunction(value) else "")
    for name, values in reference.options():
        yield from (f"{name}: {value}" for value in values)
    for command in cli.COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"rendergraph.tools.{command}").add_arguments(parser)
        yield f"rendergraph {command}"
        yield from flags(f"rendergraph {command}", parser)
    common = set(flags("", sample.make_parser(rg.Sample(surface), "")))
    yield from (f"rendergraph sample NAME{flag}" for flag in common)
    for name in samples.names():
        yield f"rendergraph sample {name}"
        own = set(flags("", sample.make_parser(samples.load(name), name))) - common
        yield from (f"rendergraph sample {name}{flag}" for flag in own)


def test_the_public_surface_is_the_pinned_one():
    """PIN_API=1 adds new lines to the file. It removes none."""
    now, pinned = set(surface()), set(PINNED.read_text(encoding="utf-8").splitlines())
    if os.environ.get("PIN_API"):
        pinned |= now
        PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned)), encoding="utf-8")
    assert sorted(pinned - now) == [], "these promises are broken"
    assert sorted(now - pinned) == [], "these would be new promises"


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: python docs/reference.py"


def test_every_public_function_and_class_has_a_docstring():
    described = [
        (name, value) for name, value in reference.public() if inspect.isclass(value) or inspect.isfunction(value)
    ]
    for name, kind in [pair for pair in described if inspect.isclass(pair[1])]:
        members = reference.members(kind).items()
        described += [
            (f"{name}.{member}", item) for member, item in members if inspect.isfunction(item) and member[0] != "_"
        ]
    assert [name for name, value in described if not value.__doc__] == []
