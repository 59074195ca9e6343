"""Every released name is a promise. It may change only with an upgrade step in the changelog."""

import inspect
import re
import tomllib

import pytest
from release.promises import CHANGELOG, ROOT, broken, changes_since, current, pinned, reference, releases

import rendergraph as rg
from rendergraph.tools import bake


@pytest.mark.parametrize("version", releases())
def test_the_released_promises_are_kept(version):
    assert broken(pinned(version), current(), changes_since(version)) == []


def test_the_version_is_the_same_everywhere_and_each_release_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    numbered = re.findall(r"^## (\d.*)", CHANGELOG, re.M)
    assert project["version"] == rg.__version__ == numbered[0]
    assert sorted(numbered) == releases(), "run: python tests/release/promises.py"


def with_a_new_keyword(graph, size, *, device=None, quiet=False): ...
def with_another_default(graph, size, *, device=0): ...
def with_another_order(size, graph, *, device=None): ...
def with_another_kind(graph, *, size, device=None): ...
def with_another_name(graph, size, *, gpu=None): ...
def with_a_required_keyword(graph, size, *, device=None, quiet): ...


@pytest.mark.parametrize(
    ("render", "subjects"),
    [
        (with_a_new_keyword, []),
        (with_another_default, ["render(device)"]),
        (with_another_order, ["render(graph)", "render(size)"]),
        (with_another_kind, ["render(size)"]),
        (with_another_name, ["render(device)"]),
        (with_a_required_keyword, ["render(quiet)"]),
    ],
)
def test_the_pin_tells_an_addition_from_a_break(monkeypatch, render, subjects):
    monkeypatch.setattr(rg, "render", render)
    assert broken(pinned("0.1.0"), current(), changes_since("0.1.0")) == subjects


def test_a_changed_default_and_a_removed_flag_need_their_upgrade_steps(monkeypatch):
    def add_arguments(parser):
        parser.add_argument("paths", nargs="+")
        parser.add_argument("--run")

    released = current()
    monkeypatch.setattr(bake, "add_arguments", add_arguments)
    monkeypatch.setattr(rg, "render", with_another_default)
    now, default, flag = current(), "render(device)", "rendergraph bake(--check)"
    assert broken(released, now, "") == [default, flag]
    assert broken(released, now, f"## Unreleased\n\n- `{default}` and `{flag}` differ.\n") == [default, flag]
    assert broken(released, now, f"### Upgrading\n\n## 0.1\n\n- `{flag}`\n") == [default, flag]
    assert broken(released, now, f"## Unreleased\n\n### Upgrading\n\n- `{flag}`: leave it out.\n") == [default]
    assert broken(released, now, f"## Unreleased\n\n### Upgrading\n\n- `{flag}`, `{default}`: do this.\n") == []


def test_an_upgrade_step_excuses_only_what_was_promised_before_it():
    assert "### Upgrading" in changes_since("0.1.0")
    assert [version for version in releases() if f"## {version}" in changes_since(version)] == []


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
