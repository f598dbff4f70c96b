"""Turn an experiment's counts into features and their shot noise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...primitives.protocols import Readings, Readout, Tally
from ..lengths import Measured
from .design import Design, Setting

_DRAWS = 500


class Records:
    """The counts of one design's circuits, in any order; repeats of a circuit are pooled.

    Args:
        data: The entries of ``ExperimentData.data()``.
        metadata: The experiment's own, which stands in if the first circuit's job is lost.
    """

    def __init__(self, data: Sequence[Mapping[str, Any]], metadata: Mapping[str, Any]) -> None:
        tagged = [(datum.get("metadata") or {}, datum) for datum in data]
        own = [(tags, datum) for tags, datum in tagged if "design" in tags]
        if not own:
            raise ValueError(
                "The data holds no circuit of a ReservoirExperiment. Check that its jobs succeeded."
            )
        if len(digests := {tags["design"] for tags, _ in own}) > 1:
            raise ValueError(f"The data mixes {len(digests)} experiments with different options.")
        sources = [*(tags for tags, _ in own), metadata]
        text = next((s["reservoir_design"] for s in sources if "reservoir_design" in s), None)
        if text is None or (design := Design.from_text(text)).digest not in digests:
            raise ValueError(
                "The data lacks the first job, which describes the run. Add that job, or use "
                "ExperimentData(experiment=...) with the reservoir and options that were run."
            )
        self.design = design
        self._counts: dict[int, list[Mapping[str, int]]] = defaultdict(list)
        for tags, datum in own:
            if "counts" not in datum:
                raise ValueError("The data has no counts; run with the default meas_level=2.")
            self._counts[int(tags["index"])].append(datum["counts"])
        self._generator = np.random.default_rng(0)

    @cached_property
    def shots(self) -> int:
        """The shots of the circuit that has fewest."""
        return int(min(sum(sum(c.values()) for c in parts) for parts in self._counts.values()))

    def series(self) -> tuple[np.ndarray, np.ndarray]:
        """The memory run's features and errors; rows of the washout that were not run are NaN."""
        tally = Tally(self.design.readout, len(self.design.inputs))
        alike = defaultdict(list)
        for (*_, start, steps, basis), text, counts in self._outcomes("memory", 0):
            width = Readout.of(self.design.readout, basis).num_clbits
            bits = text[:, -width * (steps if basis is None else 1) :] & 1
            # As in a BitArray, the last byte holds the first clbits.
            packed = np.packbits(bits[:, ::-1], axis=1, bitorder="little")[:, ::-1]
            alike[steps, basis, counts.sum()].append((start, packed.repeat(counts, axis=0)))
        for (steps, basis, _), circuits in alike.items():
            starts, records = map(np.array, zip(*circuits, strict=True))
            tally.add(Readings(steps, basis, starts), records)
        return tally.features()

    def measured(self, run: str, state: int, rows: int) -> Measured:
        """The features of one run from one state, without any multiple of the identity."""
        shape = rows, len(self.design.features)
        result = Measured(np.zeros(shape), np.zeros(shape), np.zeros((_DRAWS, *shape)))
        for (*_, start, steps, basis), text, counts in self._outcomes(run, state):
            # Sorted, so that the order in which data arrives or is stored changes no draw.
            order = np.lexsort((counts, text.view(f"S{text.shape[1]}")[:, 0]))
            bits, counts = text[order, ::-1] == ord("1"), counts[order]
            readout, count = Readout.of(self.design.readout, basis), steps if basis is None else 1
            by_row = bits[:, : count * readout.num_clbits].reshape(len(bits), count, -1)
            values, columns = readout.values(by_row), readout.columns
            at = slice(start + steps - count, start + steps)
            shots = counts.sum()
            mean = np.tensordot(counts / shots, values, 1)
            spread = (values - mean) * np.sqrt(counts / shots / max(shots - 1, 1))[:, None, None]
            flat = spread.reshape(len(counts), -1)
            draws = self._generator.standard_normal((_DRAWS, min(flat.shape)))
            # The triangular factor has the same covariance, and needs far fewer random numbers.
            draws = draws @ np.linalg.qr(flat, mode="r")
            result.values[at, columns] += mean
            result.variances[at, columns] += np.square(spread).sum(axis=0)
            result.noise[:, at, columns] += draws.reshape(_DRAWS, *mean.shape)
        return result

    def _outcomes(self, run: str, state: int) -> Iterator[tuple[Setting, np.ndarray, np.ndarray]]:
        """Each circuit's bit strings, as characters ``(outcomes, clbits)``, with their counts."""
        settings = {k: s for k, s in enumerate(self.design.settings) if s.run == run}
        if missing := [index for index in settings if not self._counts.get(index)]:
            raise ValueError(
                f"{len(missing)} of the {len(settings)} circuits of the {run} run have no data "
                f"(the first is circuit {missing[0]}). A job is absent; see job_errors()."
            )
        for index, setting in settings.items():
            if setting.state == state:
                parts = self._counts[index]
                counts = np.fromiter(chain.from_iterable(part.values() for part in parts), int)
                text = "".join(map("".join, parts)).replace(" ", "").encode()
                yield setting, np.frombuffer(text, np.uint8).reshape(len(counts), -1), counts
