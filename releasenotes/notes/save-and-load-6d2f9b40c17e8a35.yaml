---
features:
  - |
    :func:`~qiskit_reservoir.save` and :func:`~qiskit_reservoir.load` keep reservoirs, streams,
    fitted models and results in one versioned file. Saving is atomic, and loading never unpickles
    or runs code.
