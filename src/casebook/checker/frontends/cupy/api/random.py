"""Random arrays, with CuPy's shapes, types and distributions, but with numpy's numbers.

A generator with no seed gets a fixed one, so that a check gives the same result each time.
"""

import weakref
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy.api import creation, indexing
from casebook.checker.frontends.cupy.api.arrays import from_host, ndarray
from casebook.checker.frontends.cupy.api.names import Modelled
from casebook.checker.frontends.python import ambient
from casebook.checker.runtime.session import Session


class _Source:
    def __init__(self, seed: Any = None) -> None:
        self._numbers = np.random.default_rng(_seed(seed))

    def _draw(self, name: str, dtype: Any, size: Any, *parameters: Any) -> ndarray:
        drawn = getattr(self._numbers, name)(*map(creation.asnumpy, parameters), size=size)
        return from_host(np.asarray(drawn, dtype))

    def _fractions(self, name: str, size: Any, dtype: Any) -> ndarray:
        """Drawn in their own type, since rounding could reach 1."""
        return from_host(np.asarray(getattr(self._numbers, name)(size, np.dtype(dtype)), dtype))

    def random(self, size: Any = None, dtype: Any = float) -> ndarray:
        return self._fractions("random", size, dtype)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> ndarray:
        return self._fractions("standard_normal", size, dtype)

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = None, dtype: Any = float) -> ndarray:
        return self._draw("uniform", dtype, size, low, high)

    def exponential(self, scale: Any = 1, size: Any = None, dtype: Any = float) -> ndarray:
        return self._draw("exponential", dtype, size, scale)

    def poisson(self, lam: Any = 1, size: Any = None, dtype: Any = np.int64) -> ndarray:
        return self._draw("poisson", dtype, size, lam)

    def binomial(self, n: Any, p: Any, size: Any = None, dtype: Any = np.int64) -> ndarray:
        return self._draw("binomial", dtype, size, n, p)


class Generator(_Source, Modelled):
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> ndarray:
        return from_host(np.asarray(self._numbers.integers(low, high, size, dtype, endpoint)))


class RandomState(_Source, Modelled):
    random_sample = _Source.random

    def seed(self, seed: Any = None) -> None:
        _Source.__init__(self, seed)

    def rand(self, *size: int, dtype: Any = float) -> ndarray:
        return self.random(size, dtype)

    def randn(self, *size: int, dtype: Any = float) -> ndarray:
        return self.standard_normal(size, dtype)

    def normal(self, loc: Any = 0, scale: Any = 1, size: Any = None, dtype: Any = float) -> ndarray:
        return self._draw("normal", dtype, size, loc, scale)

    def randint(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64
    ) -> ndarray:
        return from_host(np.asarray(self._numbers.integers(low, high, size, dtype)))

    def permutation(self, a: Any) -> ndarray:
        order = from_host(self._numbers.permutation(len(a) if isinstance(a, ndarray) else a))
        return indexing.getitem(a, order) if isinstance(a, ndarray) else order

    def shuffle(self, a: ndarray) -> None:
        creation.assign("cupy.random.shuffle", a, self.permutation(a))

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> ndarray:
        if size is None:
            raise NotImplementedError("choice() without specifying size is not supported yet")
        items = creation.asarray(a if np.ndim(a) else np.arange(a, dtype=np.int64))
        weights = p if p is None else creation.asnumpy(p)
        return indexing.getitem(items, self._numbers.choice(len(items), size, replace, weights))


_generators: weakref.WeakKeyDictionary[Session, RandomState] = weakref.WeakKeyDictionary()
_unseeded: weakref.WeakKeyDictionary[Session, np.random.SeedSequence] = weakref.WeakKeyDictionary()


def _seed(seed: Any) -> Any:
    if seed is None:
        return _unseeded.setdefault(ambient.session(), np.random.SeedSequence(0)).spawn(1)[0]
    return creation.asnumpy(seed).tolist()


def get_random_state() -> RandomState:
    if ambient.session() not in _generators:
        _generators[ambient.session()] = RandomState()
    return _generators[ambient.session()]


def _of_the_usual_generator(name: str) -> Any:
    return lambda *given, **named: getattr(get_random_state(), name)(*given, **named)


CALLS: dict[str, Any] = {
    **{name: _of_the_usual_generator(name) for name in dir(RandomState) if name[0] != "_"},
    **{each.__name__: each for each in (Generator, RandomState, get_random_state)},
    "default_rng": Generator,
}
