---
features:
  - |
    :class:`~qiskit_reservoir.learning.ReservoirClassifier` labels whole sequences,
    :class:`~qiskit_reservoir.learning.ReservoirTransformer` gives a reservoir's features to any
    scikit-learn pipeline, and :class:`~qiskit_reservoir.learning.ReservoirForecaster` continues a
    series in closed loop. They and the regressor run on the engine or, with ``estimator=``, on a
    device. The regressor and the forecaster also learn online, with ``partial_fit``.
  - |
    :func:`~qiskit_reservoir.learning.tune` chooses a reservoir's free parameters for a task or a
    capacity profile, given a backend, a number of qubits and a shot budget.
  - |
    The library has :func:`~qiskit_reservoir.library.feedback_reservoir`, which
    :class:`~qiskit_reservoir.learning.FeedbackRegressor` trains, and
    :func:`~qiskit_reservoir.library.memory_readout_reservoir`.
  - |
    :mod:`qiskit_reservoir.tasks` has the Mackey-Glass, Lorenz, delay and parity tasks.
    :class:`~qiskit_reservoir.learning.MeanBaseline`,
    :class:`~qiskit_reservoir.learning.LinearBaseline` and
    :class:`~qiskit_reservoir.learning.EchoStateBaseline` are classical models to report beside a
    reservoir.
  - |
    :doc:`natural-reservoir` repeats the experiments of Suzuki et al. on simulated devices, beside
    the paper's tables.
