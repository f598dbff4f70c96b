---
features:
  - |
    :class:`~qiskit_reservoir.Reservoir` describes a quantum reservoir by one time step, written as
    a Qiskit circuit. :func:`~qiskit_reservoir.simulate` and :class:`~qiskit_reservoir.Stream` give
    its features, exactly or with shots, and with or without an Aer noise model.
  - |
    :mod:`qiskit_reservoir.library` has ready-made reservoirs, and :mod:`qiskit_reservoir.analysis`
    gives the Pauli transfer matrix of a step, with its spectral radius and coherence influx.
  - |
    :class:`~qiskit_reservoir.learning.ReservoirRegressor` trains a readout on a reservoir's
    features through the scikit-learn interface. :mod:`qiskit_reservoir.tasks` has the NARMA series
    and the normalised mean squared error.
