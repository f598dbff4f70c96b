import functools
import os
import subprocess
import sys

import pytest

from qiskit_reservoir.sweeps.fingerprint import fingerprint as digest

IMPORTS = """
import argparse, collections, dataclasses, functools, operator, random, re, types, typing
import numpy as np, pandas as pd, scipy.interpolate, scipy.sparse, scipy.stats
from qiskit.circuit.classical import expr
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.synthesis import LieTrotter
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir import Stream
from qiskit_reservoir.learning import ReservoirForecaster, ReservoirRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor
import xarray, scipy.spatial, logging, threading
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Clifford, Pauli
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.quantum_info import Kraus, Operator, SparsePauliOp
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_reservoir.library import *
"""
# Each defines f, whose behaviour depends on the number in place of @.
PROGRAMS = [
    "f = lambda r: r * @",
    "def f(r, k=@): return k",
    "f = lambda r: dict(option_@=r)",
    "class C(typing.NamedTuple):\n k: int\n def m(self): return @\nv = C(0)\nf = lambda r: v.m()",
    "def f(r): return [x * @ for x in r]",
    "def g(r): return @ + f(r)\ndef f(r): return g(r)",
    "@functools.cache\ndef g(): return @\nf = lambda r: g()",
    "f = functools.partial(hamiltonian_reservoir, time=@)",
    "f = operator.itemgetter(@)",
    "f = lambda r: f.k\nf.k = @",
    "class C:\n k = @\n def __call__(self, r): return self.k\nf = C()",
    "class C:\n def __init__(self, k): self.k = k\n def m(self, r): return self.k\nf = C(@).m",
    "m = types.ModuleType('settings'); m.k = @\nf = lambda r: m.k",
    "v = {'k': @}\ndef f(r):\n out = {}\n out[v['k']] = v['k']\n return out",
    "options = {'time': @}\ndef f(field):\n options['field'] = field\n return options",
    *(
        f"{setup}\nf = lambda r: v"
        for setup in [
            "v = @",
            "v = {'a': [{@, 'x', 'y', 'z'}]}",
            "v = np.zeros(5000); v[2500] = @",
            "v = pd.DataFrame({'a': [@]})",
            "v = dataclasses.make_dataclass('D', ['k'])(@)",
            "v = types.SimpleNamespace(k=@)",
            "v = scipy.stats.beta(@, 2)",
            "v = SparsePauliOp('XZ', @)",
            "v = Operator(@ * np.eye(2))",
            "v = QuantumCircuit(1); v.rx(@ * Parameter('u'), 0)",
            "c = QuantumCircuit(1); c.rx(@, 0); v = QuantumCircuit(1); v.append(c.to_gate(), [0])",
            "v = NoiseModel(); v.add_all_qubit_quantum_error(depolarizing_error(0.@, 1), 'x')",
            "v = hamiltonian_reservoir(sk_hamiltonian(2, seed=@))",
            "v = natural_reservoir(1, @, readout='ancilla')",
            "n = NoiseModel(); n.add_all_qubit_quantum_error(depolarizing_error(0.@, 1), 'rx')\n"
            "v = natural_reservoir(1).with_noise(n)",
            "v = np.random.default_rng(@)",
            "v = np.random.RandomState(@)",
            "v = np.random.SeedSequence(@)",
            "v = random.Random(@)",
            "v = argparse.Namespace(time=@)",
            "v = collections.deque([@])",
            "v = {'k': @}.get",
            "v = {'k': @}.values()",
            "v = re.compile('@')",
            "v = np.vectorize(lambda x: @ * x)",
            "v = np.polynomial.Polynomial([@, 1])",
            "v = @ * scipy.sparse.eye(2)",
            "v = scipy.interpolate.CubicSpline([0, 1, 2], [0, @, 0])",
            "v = TimeSeriesSplit(gap=@)",
            "v = Ridge().fit([[0], [1]], [0, @])",
            "v = DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, @])",
            "u = np.sin(np.arange(40) ** 2)\n"
            "v = ReservoirRegressor(chain_reservoir(2, seed=0), washout=2).fit(u, @ * u)",
            "v = ReservoirForecaster(chain_reservoir(2, seed=0), washout=2)\n"
            "v.fit(np.sin(@ * np.arange(60)))",
            "v = Stream(chain_reservoir(2, seed=0)); v.run([0.@])",
            "v = Stream(chain_reservoir(2, seed=0), shots=10, seed=@)",
            "v = np.random.default_rng(0); v.random(@)",
            "v = np.ma.masked_equal([1, 2], @)",
            "v = xarray.DataArray([0], {'x': [@]})",
            "v = scipy.spatial.transform.Rotation.from_euler('x', @)",
            "v = StatevectorSampler(default_shots=@)",
            "v = SamplerV2(GenericBackendV2(2, seed=@))",
            "v = ParameterVector('a', @)",
            "v = scipy.stats.norm, @",
            "v = ReservoirSampler(FakeManilaV2(), default_shots=@)",
            "v = Pauli('X' * 40 + 'Z' * @)",
            "v = Clifford.from_label('X' * 40 + 'Z' * @)",
            "v = threading.Lock(), threading.Event(), logging.getLogger('study'), @",
            "v = Kraus(depolarizing_error(0.@, 1))",
            "v = PauliEvolutionGate(SparsePauliOp(['X', 'Z']), synthesis=LieTrotter(reps=@))",
            "v = QuantumCircuit(1, 2)\nwith v.if_test(expr.equal(v.cregs[0], @)): v.x(0)",
            "v = CouplingMap.from_line(1 + @)",
            "v = GenericBackendV2(2, seed=@)",
            "v = chain_reservoir(2, seed=0).on_backend(GenericBackendV2(2, seed=@))",
            *(
                "n = NoiseModel(); n.add_all_qubit_quantum_error(depolarizing_error(0.@, 1), 'x')\n"
                f"v = {holder}"
                for holder in (
                    "AerSimulator(noise_model=n)",
                    "ReservoirEstimator(ReservoirSampler(noise_model=n))",
                )
            ),
        ]
    ),
]


def define(program, number=1):
    scope = {"__name__": "__main__"}
    exec(IMPORTS + program.replace("@f", "\0").replace("@", str(number)).replace("\0", "@f"), scope)
    return scope["f"]


@functools.cache
def first_digest(program):
    return digest(define(program))


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_change_shows_and_a_second_definition_does_not(program):
    assert first_digest(program) == digest(define(program)) != digest(define(program, 2))


def test_another_process_agrees():
    script = (
        "from test.sweeps.test_fingerprint import *\nprint(*(digest(define(p)) for p in PROGRAMS))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == [first_digest(program) for program in PROGRAMS]


def test_layout_comments_and_docstrings_do_not_count():
    plain = "def f(r): return r + 1 if r else 0"
    edited = '\n\ndef f(r):\n """Adds."""\n # One.\n return (r\n + 1 if r else 0)'
    assert digest(define(plain)) == digest(define(edited))


def test_a_module_imported_inside_the_function_counts(tmp_path, monkeypatch):
    (tmp_path / "study_settings.py").write_text("time = 1")
    monkeypatch.syspath_prepend(tmp_path)
    function = define("def f(r):\n import os, no_such_module\n from study_settings import time")
    before = digest(function)
    assert digest(function) == before
    sys.modules["study_settings"].time = 2
    assert digest(function) != before
    del sys.modules["study_settings"]


@pytest.mark.parametrize(
    "program",
    [
        "from qiskit_reservoir import simulate\nv = natural_reservoir(1)\n"
        "f = lambda r: simulate(v, [0.5])",
        "u = np.sin(np.arange(40) ** 2)\n"
        "v = ReservoirRegressor(chain_reservoir(2, seed=0), washout=2).fit(u, u)\n"
        "f = lambda r: v.predict(u[5:])",
    ],
)
def test_using_an_object_does_not_change_it(program):
    function = define(program)
    before = digest(function)
    function(1)
    assert digest(function) == before
