---
prelude: >
  The first release. It needs Python 3.11 or later and Qiskit 2.6.3 or later.
features:
  - |
    **Simulation.** :class:`~qiskit_reservoir.Reservoir` describes a quantum reservoir by one time
    step, written as a circuit. :func:`~qiskit_reservoir.simulate` and
    :class:`~qiskit_reservoir.Stream` give its features, exactly or with shots, and with or without
    noise. ``qiskit_reservoir.library`` has ready-made reservoirs.
  - |
    **Analysis.** :func:`~qiskit_reservoir.analysis.echo_state` says whether a reservoir forgets
    its initial state, why, and how fast. :func:`~qiskit_reservoir.analysis.exact_capacity` gives
    memory and processing capacities without simulating a series, and
    :func:`~qiskit_reservoir.analysis.estimate_capacity` gives them from recorded data.
    :func:`~qiskit_reservoir.analysis.eigentasks` shows how many shots a reservoir needs, and
    :func:`~qiskit_reservoir.analysis.step_ptm` gives a step's Pauli transfer matrix.
  - |
    **Learning.** :class:`~qiskit_reservoir.learning.ReservoirRegressor`,
    :class:`~qiskit_reservoir.learning.ReservoirClassifier`,
    :class:`~qiskit_reservoir.learning.ReservoirForecaster` and
    :class:`~qiskit_reservoir.learning.ReservoirTransformer` are scikit-learn estimators.
    :func:`~qiskit_reservoir.learning.tune` chooses a reservoir's parameters for a task. Benchmark
    series and classical baselines are included.
  - |
    **Devices.** :meth:`~qiskit_reservoir.Reservoir.on_backend` places a reservoir on a device,
    with its calibrated noise. :class:`~qiskit_reservoir.primitives.ReservoirEstimator` shows a
    run's cost and reads the features through any V2 sampler.
    :class:`~qiskit_reservoir.primitives.ReservoirSampler` rehearses jobs that span a whole chip.
    The device code is tested on simulated devices only.
  - |
    **Experiments.** :class:`~qiskit_reservoir.experiments.ReservoirExperiment` measures memory,
    forgetting and coherence influx with error bars, in qiskit-experiments.
    :class:`~qiskit_reservoir.experiments.StepTomography` measures a step's transfer matrix, and
    :class:`~qiskit_reservoir.experiments.ChipSurvey` does so on every working pair of a chip.
  - |
    **Sweeps and files.** :func:`~qiskit_reservoir.sweep` measures reservoirs over a grid of
    settings, in parallel and with checkpoints. :func:`~qiskit_reservoir.save` and
    :func:`~qiskit_reservoir.load` keep reservoirs, streams, fitted models and results in one
    versioned file, without pickle.
