"""The documented API as separate promises, one for each name, parameter, option and flag.

python tests/release/promises.py    pins those of the version that is about to be released, in public_api/
"""

import argparse
import importlib
import inspect
import re
import runpy
from pathlib import Path

import rendergraph as rg
from rendergraph.tools import cli, sample, samples

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).with_name("public_api")
CHANGELOG = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
REQUIRED = "required"
reference = argparse.Namespace(**runpy.run_path(str(ROOT / "docs/reference.py")))


def parameters(name, function):
    """What a caller depends on: each parameter's name, kind, position and default."""
    for position, each in enumerate(reference.parameters(function)):
        place = f" {position}" if each.kind < each.VAR_POSITIONAL else ""
        default = REQUIRED if each.default is each.empty else f"default {each.default!r}"
        is_variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        yield f"{name}({each.name})", each.kind.description + ("" if is_variadic else f"{place}, {default}")


def flags(command, parser):
    positional = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        is_required = action.required and action.nargs != argparse.REMAINDER  # Pythons disagree on that one
        default = REQUIRED if is_required else f"default {action.default!r}"
        if action in positional:
            yield f"{command}({action.dest})", f"positional {positional.index(action)}, {default}"
        elif not isinstance(action, argparse._HelpAction):
            yield from ((f"{command}({flag})", f"flag, {default}") for flag in action.option_strings)


def _library():
    for name, value in reference.public():
        yield name, "name"
        if inspect.isfunction(value) or (inspect.isclass(value) and reference.is_made_by_users(value)):
            yield from parameters(name, value)
        for member, item in reference.members(value).items() if inspect.isclass(value) else ():
            yield f"{name}.{member}", "name"
            if inspect.isfunction(item):
                yield from parameters(f"{name}.{member}", item)
    for name, values in reference.options():
        yield from ((f'{name} "{value}"', "option") for value in values)


def _command_line():
    for command in cli.COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"rendergraph.tools.{command}").add_arguments(parser)
        yield f"rendergraph {command}", "name"
        yield from flags(f"rendergraph {command}", parser)
    common = dict(flags("", sample.make_parser(rg.Sample(current), "")))
    yield from ((f"rendergraph sample NAME{flag}", terms) for flag, terms in common.items())
    for name in samples.names():
        yield f"rendergraph sample {name}", "name"
        own = flags("", sample.make_parser(samples.load(name), name))
        yield from ((f"rendergraph sample {name}{flag}", terms) for flag, terms in own if common.get(flag) != terms)


def current():
    """The terms of each promise, by its subject."""
    return dict([*_library(), *_command_line()])


def releases():
    return sorted(file.stem for file in PINNED.glob("*.txt"))


def pinned(version):
    return dict(line.split(": ", 1) for line in (PINNED / f"{version}.txt").read_text(encoding="utf-8").splitlines())


def changes_since(version):
    """The part of the changelog that is newer."""
    return CHANGELOG[: CHANGELOG.index(f"\n## {version}\n")]


def broken(released, now, changes):
    """The subjects that a released program can no longer rely on, and that have no upgrade step.

    A step is a row or item under a "### Upgrading" of `changes` that names its subject in backticks.
    """
    changed = {subject for subject, terms in released.items() if now.get(subject) != terms}
    demanded = {
        subject
        for subject, terms in now.items()
        if terms.endswith(REQUIRED) and subject not in released and subject.partition("(")[0] in released
    }
    steps = re.findall(r"^### Upgrading\n(.*?)(?=^##|\Z)", changes, re.M | re.S)
    return sorted((changed | demanded) - set(re.findall(r"`([^`]+)`", "".join(steps))))


if __name__ == "__main__":
    if re.findall(r"^## (.*)", CHANGELOG, re.M)[0] != rg.__version__:  # or this would rewrite what was promised
        raise SystemExit("Raise the version, and give the changelog's first section its number.")
    promises = "".join(f"{subject}: {terms}\n" for subject, terms in sorted(current().items()))
    (PINNED / f"{rg.__version__}.txt").write_text(promises, "utf-8")
