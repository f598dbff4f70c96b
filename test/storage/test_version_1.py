"""Files that version 1 wrote, which must never be written again, give their recorded values."""

import json
from pathlib import Path

import numpy as np
import pytest

from qiskit_reservoir import load, simulate

FOLDER = Path(__file__).with_name("version_1")
SERIES = np.array([0.3, -0.7, 0.9, 0.1, -0.2, 0.6])
SEQUENCES = np.cos(np.arange(24).reshape(3, 8))


def features(reservoir):
    return [simulate(reservoir, SERIES), reservoir.feature_names]


def capacity(result):
    return [result.total, result.by_delay, result.total_error, result.rank]


#: What is read from each file.
READINGS = {
    "reservoir": features,
    "placed_reservoir": lambda r: [*features(r), r.physical_qubits, r.backend_name],
    "multiplicative": features,
    "stream": lambda s: [s.state.data.real, s.state.data.imag, s.run(SERIES)],
    # Later shots may differ between releases, but not in this stream, whose outcomes repeat.
    "stream_with_shots": lambda s: [s.state.probabilities(), s.run([0.0, 0.0])],
    "stream_on_vectors": lambda s: [s.state.probabilities([0, 4]), s.run(SERIES)],
    "regressor_with_wider_scaling": lambda m: [m.predict(1.15 * SERIES)],
    "regressor": lambda m: [m.predict(SERIES), m.partial_fit(SERIES, SERIES).predict(SERIES**2)],
    "regressor_with_pipeline": lambda m: [m.predict(SERIES)],
    "device_regressor": lambda m: [m.estimator.window, m.set_params(estimator=None).washout_],
    "feedback_regressor": lambda m: [m.predict(SERIES)],
    "classifiers": lambda models: [
        part for m in models for part in (m.predict(SEQUENCES), m.decision_function(SEQUENCES))
    ],
    "transformer": lambda m: [m.transform(SERIES)],
    "forecaster": lambda m: [m.forecast(4), m.forecast(4).index.astype(str), m.predict(SERIES)],
    "results": lambda r: [
        r["transfer_matrix"].matrix,
        *capacity(r["exact"]),
        *capacity(r["estimated"]),
        *capacity(r["shot_curve"].capacities[0]),
        r["eigentasks"].coefficients,
        r["features"],
    ],
    "echo_state": lambda r: [
        *(r.holds, r.reason, r.washout, r.mean_square_radius, r.lyapunov_exponent),
        *(r.log_indicator, r.joint_radius_bounds, r.conditions.satisfied, r.linear_part),
    ],
    "measurements": lambda r: [
        *(r["estimator"][0].data.evs, r["estimator"][0].data.stds),
        r["survey"].ptm((0, 1)).errors[1],
        r["survey"].to_dataframe().loc[(0, 1), "spectral_radius"],
    ],
    "tuning": lambda r: [r.losses, r.values, r.names, *features(r.reservoir)],
    "sweep": lambda d: [d["capacity"], d["capacity"].dims, d["gain"]],
}


def test_every_file_is_read():
    assert {path.stem for path in FOLDER.glob("*.qres")} == set(READINGS)


@pytest.mark.parametrize("name", READINGS)
def test_a_version_1_file_gives_its_values(name):
    expected = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))[name]
    readings = READINGS[name](load(FOLDER / f"{name}.qres"))
    for found, wanted in zip(readings, expected, strict=True):
        if np.asarray(wanted).dtype.kind == "f":
            np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-9)
        else:
            assert np.asarray(found).tolist() == wanted
