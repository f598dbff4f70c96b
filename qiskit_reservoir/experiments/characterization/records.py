"""Turn an experiment's counts into features and their shot noise."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...primitives.protocols import Reading, Tally, observable_values, parity_values
from .design import Design

_DRAWS = 500


class Measured(NamedTuple):
    """Features, or differences of them, with their shot noise.

    Attributes:
        values: Shape ``(rows, features)``, or ``(features,)``.
        variances: Their variances, of the same shape.
        noise: Gaussian draws of their error, along a new first axis. They have the shots' own
            correlations, between features and through time.
    """

    values: np.ndarray
    variances: np.ndarray
    noise: np.ndarray

    def minus(self, other: "Measured") -> "Measured":
        """The difference from an independent measurement."""
        return Measured(
            self.values - other.values, self.variances + other.variances, self.noise - other.noise
        )

    def row(self, index: int) -> "Measured":
        """One row."""
        return Measured(self.values[index], self.variances[index], self.noise[:, index])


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
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        for tags, datum in own:
            if "counts" not in datum:
                raise ValueError("The data has no counts; run with the default meas_level=2.")
            self._counts[int(tags["index"])].update(datum["counts"])
        self._generator = np.random.default_rng(0)

    @property
    def shots(self) -> int:
        """The shots of the circuit that has fewest."""
        return int(min(counts.total() for counts in self._counts.values()))

    def series(self) -> tuple[np.ndarray, np.ndarray]:
        """The memory run's features and errors; rows of the washout that were not run are NaN."""
        tally = Tally(self.design.readout, len(self.design.inputs))
        for reading, bits, counts in self._outcomes("memory", 0):
            tally.add(reading, np.repeat(bits, counts, axis=0))
        return tally.features()

    def measured(self, run: str, state: int, rows: int) -> Measured:
        """The features of one run from one state, without any multiple of the identity."""
        shape = rows, len(self.design.features)
        result = Measured(np.zeros(shape), np.zeros(shape), np.zeros((_DRAWS, *shape)))
        for reading, bits, counts in self._outcomes(run, state):
            if reading.basis is None:
                columns, values = parity_values(self.design.readout, bits)
                at = slice(reading.start, reading.stop)
            else:
                columns, values = observable_values(self.design.readout, reading.basis, bits)
                values, at = values[:, None], slice(reading.stop - 1, reading.stop)
            shots = counts.sum()
            mean = np.tensordot(counts / shots, values, 1)
            spread = (values - mean) * np.sqrt(counts / shots / max(shots - 1, 1))[:, None, None]
            draws = self._generator.standard_normal((_DRAWS, len(counts)))
            result.values[at, columns] += mean
            result.variances[at, columns] += np.square(spread).sum(axis=0)
            result.noise[:, at, columns] += np.tensordot(draws, spread, 1)
        return result

    def _outcomes(self, run: str, state: int) -> Iterator[tuple[Reading, np.ndarray, np.ndarray]]:
        """Each circuit's distinct outcomes, as booleans ``(outcomes, clbits)``, with counts."""
        settings = {k: s for k, s in enumerate(self.design.settings) if s.run == run}
        if missing := [index for index in settings if not self._counts.get(index)]:
            raise ValueError(
                f"{len(missing)} of the {len(settings)} circuits of the {run} run have no data "
                f"(the first is circuit {missing[0]}). A job is absent; see job_errors()."
            )
        for index, (_, own_state, reading) in settings.items():
            if own_state != state:
                continue
            counts = sorted((key.replace(" ", ""), n) for key, n in self._counts[index].items())
            text = np.frombuffer("".join(key for key, _ in counts).encode(), dtype=np.uint8)
            bits = text.reshape(len(counts), -1)[:, ::-1] == ord("1")
            if reading.basis is None:
                bits = bits[:, : reading.steps * self.design.num_clbits]
            yield reading, bits, np.array([n for _, n in counts])
