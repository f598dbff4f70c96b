"""The experiments' building and analysis, against qiskit-experiments and work by hand.

No shots are taken while the clock runs.
"""

from functools import cache

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.quantum_info import PTM, Choi
from qiskit.result import sampled_expectation_value
from qiskit_experiments.framework import ExperimentData
from qiskit_experiments.library import ProcessTomography
from qiskit_experiments.library.tomography import ProcessTomographyAnalysis
from qiskit_experiments.library.tomography.fitters import linear_inversion

from qiskit_reservoir import Reservoir
from qiskit_reservoir.experiments import (
    ChipSurvey,
    ReservoirAnalysis,
    ReservoirExperiment,
    StepTomography,
    StepTomographyAnalysis,
)
from qiskit_reservoir.experiments.tomography_fit import MEASUREMENTS, PREPARATIONS
from qiskit_reservoir.primitives import ReservoirSampler

from .devices import LINE, by_hand, chip, endings, labels, ladder, sized, totals
from .race import Door, Race

WINDOW, WASHOUT, DELAYS, RESAMPLES = 30, 20, 10, 100


def experiment_of(rows, backend=None):
    reservoir = Reservoir(ladder(5), labels(5, "XZ", most=2))
    experiment = ReservoirExperiment(reservoir, backend, backend and LINE)
    experiment.set_experiment_options(num_steps=rows, washout=WASHOUT, window=WINDOW)
    return experiment


def building(size):
    """The peer transpiles the step once, and binds one circuit for each length and basis."""
    backend, rows = chip(), sized(size, 80, 200, 2000)
    design = experiment_of(rows)._design()
    inputs = {"memory": design.inputs, "echo": design.echo_inputs, "mixed": design.influx_inputs}

    def peer():
        native, ends = by_hand(ladder(5), backend, LINE), endings(backend, LINE, "XZ")

        @cache
        def template(steps, basis):
            circuit = QuantumCircuit(backend.num_qubits, 5)
            for parameter in ParameterVector("x", steps):
                circuit.compose(native.assign_parameters([parameter]), inplace=True, copy=False)
                circuit.barrier(LINE)
            return circuit.compose(ends[basis])

        circuits = []
        for run, state, start, steps, basis in design.settings:
            values = inputs[run][start : start + steps, 0] if run in inputs else []
            circuit = template(len(values), basis).assign_parameters(values)
            if state:
                flips = circuit.copy_empty_like()
                flips.x([q for k, q in enumerate(LINE) if run == "echo" or state >> k % 4 & 1])
                circuit = flips.compose(circuit)
            circuits.append(circuit)
        return circuits

    def check(ours, theirs):
        assert totals([(c,) for c in ours]) == totals([(c,) for c in theirs])

    return Race(
        lambda: experiment_of(rows, backend)._transpiled_circuits(), {"transpile once": peer}, check
    )


def reanalysed(analysis, records, **options):
    data = ExperimentData()
    data.add_data(records)
    return analysis.run(data, **options).block_for_results()


def analysis(size):
    """The peer finds only the capacity, with an error from resampled rows."""
    experiment = experiment_of(sized(size, 130, 140, 1400))
    experiment.set_experiment_options(window=4, echo_steps=10, influx_steps=2)
    design, strings = experiment._design(), labels(5, "Z", most=2)
    data = experiment.run(sampler=ReservoirSampler(seed=1), analysis=None, shots=1024)
    records = data.block_for_results().data()

    def ours():
        found = reanalysed(ReservoirAnalysis(), records, plot=False)
        return found.artifacts("memory_capacity").data["features"][WASHOUT:]

    def peer():
        rows = len(design.inputs) - WASHOUT
        counts = [record["counts"] for record in records[: 2 * rows]]
        values = [[sampled_expectation_value(c, s) for s in strings] for c in counts]
        features = np.reshape(values, (rows, -1))
        delayed = np.stack([design.inputs[WASHOUT - k :][:rows, 0] for k in range(DELAYS + 1)], 1)
        capacities = []
        for chosen in np.random.default_rng(0).integers(rows, size=(RESAMPLES, rows)):
            x, y = (a[chosen] - a[chosen].mean(axis=0) for a in (features, delayed))
            fitted = x @ np.linalg.solve(x.T @ x, x.T @ y)
            capacities.append((fitted.var(axis=0) / y.var(axis=0)).sum())
        return features, np.std(capacities)

    return Race(
        ours,
        {"Qiskit, NumPy": peer},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs[0], atol=1e-12),
    )


def stock_tomography(width, steps, backend):
    """With the steps and with none, as the correction of the readout needs."""
    process, bound = QuantumCircuit(width), ladder(width).assign_parameters([0.3])
    for _ in range(steps):
        process.compose(bound, inplace=True)
        process.barrier()
    options = {"physical_qubits": LINE[:width], "preparation_basis": PREPARATIONS}
    return [ProcessTomography(p, backend, **options) for p in (QuantumCircuit(width), process)]


def tomography_circuits(size):
    backend, width, steps = chip(), sized(size, 1, 2, 2), sized(size, 4, 2, 20)

    def ours():
        step = Reservoir(ladder(width))
        experiment = StepTomography(step, 0.3, backend, LINE[:width], num_steps=steps)
        return experiment._transpiled_circuits()

    def peer():
        halves = stock_tomography(width, steps, backend)
        return [circuit for half in halves for circuit in half._transpiled_circuits()]

    def check(ours, theirs):
        assert totals([(c,) for c in ours]) == totals([(c,) for c in theirs])

    return Race(ours, {"ProcessTomography": peer}, check)


def tomography_analysis(size):
    """The peer gives no error bars. The larger sizes differ only in their shots."""
    width, shots = sized(size, 1, 2, 2), sized(size, 256, 256, 2560)
    experiment = StepTomography(Reservoir(ladder(width)), 0.3)
    data = experiment.run(sampler=ReservoirSampler(seed=1), analysis=None, shots=shots)
    records = data.block_for_results().data()

    def ours():
        found = reanalysed(StepTomographyAnalysis(), records, plot=False)
        return found.analysis_results("ptm", dataframe=True).value.iloc[0].matrix

    def peer():
        options = {"preparation_basis": PREPARATIONS, "rescale_positive": False}
        halves = (reanalysed(ProcessTomographyAnalysis(), records[k::2], **options) for k in (0, 1))
        states = (half.analysis_results("state", dataframe=True).value.iloc[0] for half in halves)
        return np.linalg.solve(*(PTM(state).data.real for state in states))

    return Race(
        ours,
        {"ProcessTomographyAnalysis": peer},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-9),
    )


def survey_analysis(size):
    """From finished jobs to each pair's matrix. The peer gives no error bars."""
    backend, count = chip("FakeFez"), sized(size, 1, 2, 20)
    pairs = sorted(on for on, p in backend.target["cz"].items() if on[0] < on[1] and p.error < 0.02)
    survey = ChipSurvey(backend, Reservoir(ladder(2)), num_steps=1, pairs=pairs[:count])
    jobs = survey.run(ReservoirSampler(backend, seed=1)).jobs
    measured = [pair for group in survey.rounds for pair in group]
    p, m = np.divmod(np.arange(324), 9)
    settings = np.stack([m % 3, m // 3], axis=1), np.stack([p % 6, p // 6], axis=1)

    def ours():
        result = ChipSurvey.restore(jobs).result()
        return [result.ptm(pair).matrix for pair in measured]

    def fitted(result):
        bits = result.data.tomography.to_bool_array(order="little").view(np.uint8)
        for outcomes in np.moveaxis(bits[..., ::2] + 2 * bits[..., 1::2], 2, 0):
            counts = np.bincount((outcomes + 4 * np.arange(324)[:, None]).ravel(), minlength=1296)
            choi, _ = linear_inversion(
                counts.reshape(1, -1, 4), None, *settings, MEASUREMENTS, PREPARATIONS
            )
            yield PTM(Choi(choi)).data.real

    def peer():
        (results,) = (list(job.result()) for job in jobs)
        return [
            np.linalg.solve(reference, stepped)
            for halves in zip(results[::2], results[1::2], strict=True)
            for reference, stepped in zip(*map(fitted, halves), strict=True)
        ]

    return Race(
        ours,
        {"linear_inversion": peer},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-9),
    )


DOORS = [
    Door("ReservoirExperiment's circuits", building),
    Door("ReservoirAnalysis", analysis),
    Door("StepTomography's circuits", tomography_circuits),
    Door("StepTomographyAnalysis", tomography_analysis),
    Door("ChipSurvey's analysis", survey_analysis),
]
