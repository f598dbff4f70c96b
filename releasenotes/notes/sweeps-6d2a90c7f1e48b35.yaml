---
features:
  - |
    :func:`~qiskit_reservoir.sweep` measures reservoirs over a grid of settings and returns an
    ``xarray.Dataset``. It runs on joblib or a Dask cluster, seeds each point, records failures and
    resumes from a checkpoint. :doc:`coherence-influx` uses it to reproduce that paper's figures.
