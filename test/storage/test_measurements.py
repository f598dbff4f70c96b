import numpy as np
import pandas as pd
import pytest
from qiskit_ibm_runtime.fake_provider import FakeLimaV2

from qiskit_reservoir.experiments import ChipSurvey
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler

from .test_results import assert_same


@pytest.mark.parametrize("sampler", [None, ReservoirSampler(seed=1)])
def test_the_estimators_result_comes_back(reloaded, sampler):
    series = [0.1, -0.4], pd.Series([0.2, 0.3], ["a", "b"]), [np.zeros(1), np.ones(2)]
    pubs = [(chain_reservoir(2), inputs) for inputs in series]
    result = ReservoirEstimator(sampler).run(pubs, shots=20).result()
    twin = reloaded(result)
    assert twin.metadata == result.metadata
    for ours, theirs in zip(result, twin, strict=True):
        assert (ours.metadata, ours.data.shape) == (theirs.metadata, theirs.data.shape)
        for name in ("evs", "stds"):
            assert type(ours.data[name]) is type(theirs.data[name])
            for pair in zip(*(rows(r.data[name]) for r in (ours, theirs)), strict=True):
                assert_same(*pair)


def rows(table):
    return table.to_numpy() if isinstance(table, pd.DataFrame) else table


def test_a_survey_comes_back(reloaded):
    backend = FakeLimaV2()
    survey = ChipSurvey(backend, natural_reservoir(1), pairs=[(0, 1)])
    result = survey.run(sampler=ReservoirSampler(backend, seed=1), shots=200).result()
    twin = reloaded(result)
    pd.testing.assert_frame_equal(twin.to_dataframe(), result.to_dataframe(), check_exact=True)
    assert_same(twin.ptm((0, 1)), result.ptm((0, 1)))
    assert (twin.job_ids, str(twin)) == (result.job_ids, str(result))
