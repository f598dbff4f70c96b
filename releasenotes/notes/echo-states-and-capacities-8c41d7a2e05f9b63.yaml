---
features:
  - |
    :func:`~qiskit_reservoir.analysis.echo_state` says whether a reservoir forgets its initial state
    while it responds to its input, with the reason, the rates and the washout.
    :func:`~qiskit_reservoir.analysis.echo_indicators` compares two recorded trajectories.
  - |
    :func:`~qiskit_reservoir.analysis.exact_capacity` gives memory and information processing
    capacities without simulating a series, and
    :func:`~qiskit_reservoir.analysis.estimate_capacity` gives them from recorded inputs and
    features. :func:`~qiskit_reservoir.analysis.eigentasks` and
    :func:`~qiskit_reservoir.analysis.capacity_against_shots` show how many shots a reservoir needs.
  - |
    The library has three more models: :func:`~qiskit_reservoir.library.damped_reservoir`,
    :func:`~qiskit_reservoir.library.random_cptp_reservoir` and the classical
    :func:`~qiskit_reservoir.library.multiplicative_reservoir`.
    :func:`~qiskit_reservoir.library.nearest_channel` projects any transfer matrix onto the
    physical channels.
  - |
    :mod:`qiskit_reservoir.visualization` draws transfer matrices, spectra, echo-state indicators
    and capacities. Each analysis result has a ``plot`` method.
