"""What an installed copy meets: unwritable folders, upgrades, and its dependencies' changes."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
import warnings
from importlib import metadata
from pathlib import Path

import pytest
from qiskit.utils import deprecate_func

import qiskit_reservoir
from qiskit_reservoir.engine.kernels.jit import kernel

PACKAGE = Path(qiskit_reservoir.__file__).parent
PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]


def test_a_kernel_runs_where_numba_has_no_place_for_its_cache():
    # A missing source file leaves Numba as unwritable folders do, and works for root too.
    namespace = {}
    exec(compile("def double(x): return 2 * x", "missing.py", "exec"), namespace)
    assert kernel(namespace["double"])(21) == 42


def test_a_cached_kernel_is_reused_until_an_upgrade_changes_its_helper(tmp_path):
    kernels = shutil.copytree(PACKAGE / "engine", tmp_path / "engine") / "kernels"
    (kernels / "outer.py").write_text(
        "from .inner import value\nfrom .jit import kernel\n@kernel\ndef read(): return value()"
    )

    def value_and_cache_hits(value):
        (kernels / "inner.py").write_text(
            f"from .jit import helper\n@helper\ndef value(): return {value}"
        )
        code = "from engine.kernels.outer import read; print(read(), len(read.stats.cache_hits))"
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, text=True
        ).split()

    assert value_and_cache_hits(1) == ["1", "0"]
    assert value_and_cache_hits(1) == ["1", "1"]
    assert value_and_cache_hits(20) == ["20", "0"]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_the_declared_dependencies_are_the_imported_ones():
    def names(requirements):
        return {re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in requirements}

    modules = {module for path in PACKAGE.rglob("*.py") for module in imported_modules(path)}
    modules -= {*sys.stdlib_module_names, "qiskit_reservoir"}
    providers = metadata.packages_distributions()
    imported = names(providers[module][0] for module in modules)
    assert imported == names(
        PROJECT["dependencies"] + PROJECT["optional-dependencies"]["baselines"]
    )


@deprecate_func(since="1.0")
def through_qiskit():
    pass


@deprecate_func(since="1.0", pending=True)
def pending_in_qiskit():
    pass


def through_python():
    warnings.warn("This is deprecated.", DeprecationWarning, stacklevel=2)


@pytest.mark.parametrize("deprecated", [through_qiskit, pending_in_qiskit, through_python])
def test_a_deprecated_call_fails_a_test_only_if_it_is_ours(deprecated):
    with pytest.raises(Warning, match="deprecat"):
        exec("deprecated()", {"__name__": "qiskit_reservoir.module", "deprecated": deprecated})
    with warnings.catch_warnings(record=True) as shown:
        exec("deprecated()", {"__name__": "qiskit_aer.module", "deprecated": deprecated})
    assert len(shown) == 1
