---
features:
  - |
    :meth:`~qiskit_reservoir.Reservoir.on_backend` places a reservoir on a device, with its
    calibrated noise. :class:`~qiskit_reservoir.primitives.ReservoirEstimator` reads its features
    through any V2 sampler. It shows the cost first, splits jobs to the service's limits, retries
    only lost shots, and restores a run from its jobs.
    :class:`~qiskit_reservoir.primitives.ReservoirSampler` rehearses jobs that span a whole chip.
  - |
    :class:`~qiskit_reservoir.experiments.ReservoirExperiment` measures memory capacity, echo-state
    decay and coherence influx, with error bars, in qiskit-experiments.
  - |
    :class:`~qiskit_reservoir.experiments.StepTomography` measures a step's transfer matrix, influx
    and spectral radius, corrected for readout error.
    :class:`~qiskit_reservoir.experiments.ChipSurvey` does so on every working pair of a chip, and
    gives a table and a picture of the coupling map.
  - |
    The library has weak measurement of adjustable strength.
