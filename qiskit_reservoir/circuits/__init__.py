"""Reading Qiskit circuits, parameter expressions and users' inputs."""
