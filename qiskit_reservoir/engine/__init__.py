"""The compiled form of a step and the kernels that run it. NumPy and Numba only."""
