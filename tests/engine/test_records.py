"""A record does what a frozen dataclass does."""

import copy
import dataclasses
import pickle
from dataclasses import KW_ONLY, field
from functools import cached_property, partial

import pytest

from rendergraph.core.records import record
from rendergraph.spirv import Code


def classes(define):
    @define
    class Base:
        number: int
        names: list = field(default_factory=list, hash=False)
        _: KW_ONLY
        note: str = field(default="", compare=False, repr=False)
        double: int = field(default=0, init=False)

        def __post_init__(self):
            object.__setattr__(self, "double", 2 * self.number)

        @cached_property
        def token(self):
            return object()

    @define
    class Derived(Base):
        more: tuple = ()

    @define(eq=False, kw_only=True)
    class Unique:
        number: int

    return Base, Derived, Unique


USES = [
    "Derived(1, [2], (3,), note='x')",
    "vars(Base(names=[1], number=4, note='x'))",
    "Base(1).names is Base(1).names",
    "Base(1) == Base(1, note='x'), Base(1) == Base(1, [0]), Base(1) == Derived(1), Base(1) != 1",
    "Derived(1) == Derived(1, more=(1,)), Unique(number=1) == Unique(number=1)",
    "hash(Base(1, [5])), hash(Derived(2, more=(7,)))",
    "replace(Derived(1, note='x'), number=5), copy.deepcopy(Base(3, [1]))",
    "(each := Base(1)).token is each.token",
    "Base()",
    "Base(1, [], 'x')",
    "Base(1, double=2)",
    "setattr(Base(1), 'number', 2)",
    "setattr(Derived(1), 'other', 2)",
    "Unique(1)",
    "delattr(Unique(number=1), 'number')",
]


@pytest.mark.parametrize("use", USES)
def test_the_same_result_at_the_first_call_and_later(use):
    def outcomes(define):
        names = dict(zip(("Base", "Derived", "Unique"), classes(define), strict=True))
        for _ in range(2):
            try:
                yield repr(eval(use, {**names, "replace": dataclasses.replace, "copy": copy}))
            except (TypeError, AttributeError) as error:
                yield type(error)

    assert list(outcomes(record)) == list(outcomes(partial(dataclasses.dataclass, frozen=True)))


def test_it_can_be_pickled():
    assert pickle.loads(pickle.dumps(Code("vertex", "main", b"1"))) == Code("vertex", "main", b"1")
