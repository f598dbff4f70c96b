import subprocess
import sys

import pytest

HEAVY = {
    "joblib",
    "matplotlib",
    "numba",
    "pandas",
    "qiskit_aer",
    "qiskit_experiments",
    "qiskit_ibm_runtime",
    "sklearn",
    "sklearn.linear_model",
    "sklearn.metrics",
    "sklearn.model_selection",
    "sympy",
    "xarray",
}


def heavy_modules_after(statement):
    """The heavy dependencies that a fresh interpreter holds after running the statement."""
    code = f"{statement}\nimport sys\nprint(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return HEAVY & set(run.stdout.split())


@pytest.mark.parametrize(
    "statement",
    [
        "import qiskit_reservoir",
        "from qiskit_reservoir import Reservoir, Stream, simulate",
        "import qiskit_reservoir.analysis, qiskit_reservoir.library, qiskit_reservoir.tasks",
    ],
)
def test_importing_loads_no_heavy_dependency(statement):
    assert heavy_modules_after(statement) == set()


def test_scikit_learn_loads_with_the_estimators():
    loaded = heavy_modules_after("import qiskit_reservoir.learning")
    assert loaded - {"joblib", "pandas"} == {"sklearn"}  # which brings those two
