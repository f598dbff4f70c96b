"""A study on its way to another process."""

import io
import pickle
import random
import uuid
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import cloudpickle
import numpy as np

from .study import Study


class Parcel:
    """A study that is pickled once, and unpickled once by each worker, which keeps its caches.

    Args:
        study: The study, or a worker's copy of it.
        generators: The random generators that were copied with it.
    """

    def __init__(self, study: Study, generators: Sequence[Any] = ()) -> None:
        self.study, self._generators = study, generators
        self._states = _states(generators)

    def refuse_draws(self) -> None:
        """Raise if a copied generator was used, since every worker's copy gives the same draws."""
        if _states(self._generators) != self._states:
            raise ValueError(
                "build or a metric draws from a random generator that was made outside it. Each "
                "worker has a copy, so different points would get the same numbers. Make the "
                "generator, or the sampler that holds it, inside the function from its `seed`."
            )

    @cached_property
    def _contents(self) -> tuple[str, bytes]:
        file = io.BytesIO()
        pickler = _Pickler(file)
        pickler.dump(self.study)
        # The second pickle refers to the objects of the first.
        pickler.dump(list(pickler.generators))
        return uuid.uuid4().hex, file.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._contents


class _Pickler(cloudpickle.Pickler):
    """Notes the random generators that it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.generators: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.random.BitGenerator | random.Random):
            self.generators.append(value)
        return super().reducer_override(value)


@lru_cache(maxsize=1)
def _unpack(sweep_id: str, contents: bytes) -> Parcel:
    unpickler = pickle.Unpickler(io.BytesIO(contents))
    parcel = Parcel(unpickler.load(), unpickler.load())
    parcel._contents = sweep_id, contents
    return parcel


def _states(generators: Sequence[Any]) -> bytes:
    return pickle.dumps(
        [g.getstate() if isinstance(g, random.Random) else g.state for g in generators]
    )
