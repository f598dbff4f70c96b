import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import ReservoirRegressor, ReservoirTransformer
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.tasks import narma

U, Y = narma(2, 200, seed=0)
CHAIN = chain_reservoir(3)


@pytest.mark.parametrize("inputs", [U[50:], U.reshape(4, 50, 1), np.split(U, [1, 70])])
def test_every_form_gives_what_simulate_gives(inputs):
    model = pickle.loads(pickle.dumps(ReservoirTransformer(CHAIN, scaling=None).fit(U[:50])))
    actual, expected = model.transform(inputs), simulate(CHAIN, inputs)
    assert type(actual) is type(expected)
    for one, other in zip(actual, expected, strict=True):
        assert_allclose(one, other, atol=1e-12)


def test_a_pipeline_is_a_fresh_regressor_with_no_washout():
    pipeline = make_pipeline(ReservoirTransformer(), Ridge()).fit(U[:150], Y[:150])
    model = ReservoirRegressor(readout=Ridge(), washout=0, start="fresh").fit(U[:150], Y[:150])
    assert_allclose(pipeline.predict(U[150:]), model.predict(U[150:]), atol=1e-10)


@pytest.mark.parametrize("hold", [pd.Series, pd.DataFrame])
def test_pandas_output_keeps_the_index_and_names_the_features(hold):
    data = hold(U, index=pd.date_range("2020", periods=len(U)))
    model = ReservoirTransformer(CHAIN).set_output(transform="pandas")
    frame = model.fit_transform(data)
    assert frame.index.equals(data.index)
    assert tuple(frame.columns) == CHAIN.feature_names
    assert_array_equal(frame, ReservoirTransformer(CHAIN).fit_transform(U))
    with pytest.raises(ValueError, match="one at a time"):
        model.transform([data, data])


def test_other_data_get_other_shots():
    model = ReservoirTransformer(CHAIN, scaling=None, shots=100, random_state=0).fit(U)
    assert_array_equal(model.transform(U), model.transform(U))
    errors = [(model.transform(u) - simulate(CHAIN, u)).ravel() for u in (U, U + 1e-3)]
    assert abs(np.corrcoef(errors)[0, 1]) < 0.2
