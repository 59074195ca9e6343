"""A PyGLM matrix that multiplies rightly with numpy's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyglm import glm

from rendergraph.core.checks import describe
from rendergraph.core.errors import GraphError, user_site


class ProductError(GraphError, TypeError):
    """`*` between a matrix and an array, where it could mean two things."""


def _keeping_the_class(operator: Callable[..., Any]) -> Callable[..., Any]:
    def kept(*operands: Any) -> Any:
        result = operator(*operands)
        return Matrix(result) if type(result) is glm.mat4x4 else result

    return kept


_plain_times = glm.mat4x4.__mul__
_times = _keeping_the_class(_plain_times)
_matmul = _keeping_the_class(glm.mat4x4.__matmul__)


class Matrix(glm.mat4x4):
    """A `glm.mat4` whose `@` with an array is numpy's product, where PyGLM's own may multiply element by element."""

    __slots__ = ()

    def inverse(self) -> "Matrix":
        """As `glm.inverse`, which gives a plain `glm.mat4`."""
        return Matrix(glm.inverse(self))

    def __matmul__(self, other: Any) -> Any:
        return np.asarray(self) @ other if isinstance(other, np.ndarray) else _matmul(self, other)

    def __mul__(self, other: Any) -> Any:
        """The result stays PyGLM's, so that a further `*` is a product too."""
        if isinstance(other, glm.mat4x4):
            return Matrix(_plain_times(self, other))
        if not isinstance(other, np.ndarray):
            return _times(self, other)
        if other.shape == (4, 4):
            return _times(self, glm.mat4x4(*other.T.astype(float).flat))
        if other.shape == (4,):
            return _times(self, glm.vec4(*other.astype(float)))
        if other.shape == ():
            return _times(self, float(other))
        raise _ambiguous(other)

    def __imatmul__(self, other: Any) -> Any:
        return self @ other if isinstance(other, np.ndarray) else super().__imatmul__(other)

    def __imul__(self, other: Any) -> Any:
        return self * other if isinstance(other, np.ndarray) else super().__imul__(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """numpy asks this for `array @ matrix`, `array * matrix` and every other operator with the array first."""
        if ufunc is np.multiply and method == "__call__" and isinstance(inputs[0], np.ndarray) and inputs[0].ndim:
            raise _ambiguous(inputs[0])
        if any(isinstance(each, Matrix) for each in options.get("out", ())):
            return NotImplemented
        plain = [np.asarray(each) if isinstance(each, Matrix) else each for each in inputs]
        return getattr(ufunc, method)(*plain, **options)

    def __copy__(self) -> "Matrix":
        return Matrix(self)

    def __deepcopy__(self, memo: object) -> "Matrix":
        return Matrix(self)

    __rmul__ = _keeping_the_class(glm.mat4x4.__rmul__)
    __rmatmul__ = _keeping_the_class(glm.mat4x4.__rmatmul__)
    __truediv__ = _keeping_the_class(glm.mat4x4.__truediv__)
    __rtruediv__ = _keeping_the_class(glm.mat4x4.__rtruediv__)
    __add__ = _keeping_the_class(glm.mat4x4.__add__)
    __radd__ = _keeping_the_class(glm.mat4x4.__radd__)
    __sub__ = _keeping_the_class(glm.mat4x4.__sub__)
    __rsub__ = _keeping_the_class(glm.mat4x4.__rsub__)
    __neg__ = _keeping_the_class(glm.mat4x4.__neg__)
    __pos__ = _keeping_the_class(glm.mat4x4.__pos__)


def _ambiguous(array: np.ndarray) -> ProductError:
    return ProductError(
        f"({user_site()}): `*` between a matrix and an array ({describe(array)}) could mean two things. Write `@` for "
        "the matrix product, or np.array(matrix) to multiply element by element."
    )
