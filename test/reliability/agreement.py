"""One seeded random step, run in one of the ways that users run it, against the slow reference.

``python -m test.benchmarks.random_steps`` checks thousands of seeds; ``test_agreement`` a sample.
"""

from dataclasses import replace

import numpy as np
from qiskit.quantum_info import SparsePauliOp, random_density_matrix, random_statevector

from qiskit_reservoir import Reservoir, Stream, simulate
from test.random_steps import (
    ALL_KINDS,
    RARE_KINDS,
    RARE_UNITARY_KINDS,
    STRUCTURES,
    UNITARY_KINDS,
    random_step,
)
from test.reference import reference_run

ROWS = 2
LONG = 600
SHOTS = 1000
#: Every so many seeds, one step is wide enough for the tiled kernel.
WIDE_EVERY = 250


def assert_exact(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-10)


def in_chunks(case, rng):
    inputs, stream = case.inputs(rng, ROWS + 1), Stream(case.reservoir())
    features, state = reference_run(case.step, inputs, **case.options)
    chunks = np.split(inputs, np.sort(rng.integers(len(inputs) + 1, size=2)))
    assert_exact(np.concatenate([stream.run(chunk) for chunk in chunks]), features)
    assert_exact(stream.state.data, state.data)


def in_a_batch(case, rng):
    """Equal and unequal lengths; each series starts afresh."""
    count, reservoir = rng.choice([2, 5, 40]), case.reservoir()
    batch = case.inputs(rng, count * ROWS).reshape(count, ROWS, -1)
    features, _ = reference_run(case.step, batch[-1], **case.options)
    assert_exact(simulate(reservoir, batch)[-1], features)
    ragged = simulate(reservoir, [batch[0, :1], batch[-1], batch[0, :0], batch[-1, :1]])
    assert_exact(ragged[1], features)
    assert_exact(ragged[3], features[:1])


def as_a_long_series(case, rng):
    """A long series has its own plan. The reference checks its first row and its last."""
    reservoir = case.reservoir()
    inputs = case.inputs(rng, LONG if reservoir.num_qubits < 5 else 20)
    features, stream = simulate(reservoir, inputs, progress=False), Stream(reservoir)
    assert_exact(features[:1], reference_run(case.step, inputs[:1], **case.options)[0])
    assert_exact(stream.run(inputs[:-1]), features[:-1])
    last, state = reference_run(case.step, inputs[-1:], initial_state=stream.state, **case.options)
    assert_exact(features[-1:], last)
    stream.run(inputs[-1:])
    assert_exact(stream.state.data, state.data)


def from_a_given_state(case, rng):
    width = case.step.num_qubits
    makers = [
        lambda: "mixed",
        lambda: "".join(rng.choice(list("01+-rl"), width)),
        lambda: random_statevector(2**width, seed=rng),
        lambda: random_density_matrix(2**width, seed=rng),
    ]
    start, inputs = makers[rng.integers(len(makers))](), case.inputs(rng, ROWS)
    features, _ = reference_run(case.step, inputs, initial_state=start, **case.options)
    assert_exact(simulate(case.reservoir(), inputs, initial_state=start), features)


def with_channels_reordered_and_one_fixed(case, rng):
    channels = [case.step.parameters[k] for k in rng.permutation(case.step.num_parameters).tolist()]
    reservoir = Reservoir(
        case.step, case.observables, parities=case.parities, initial=case.initial, channels=channels
    ).with_noise(case.noise_model)
    inputs = case.inputs(rng, ROWS)
    fixed = int(len(channels) > 1)
    if fixed:
        inputs[:, 0] = inputs[0, 0]
        reservoir = reservoir.assign_parameters({channels[0]: inputs[0, 0]})
    features, _ = reference_run(case.step, inputs, channels=channels, **case.options)
    assert_exact(simulate(reservoir, inputs[:, fixed:]), features)


def with_shots(case, rng):
    """Within Hoeffding's bound, which a sound sampler exceeds once in 10**10 values."""
    inputs = case.inputs(rng, ROWS)
    features, _ = reference_run(case.step, inputs, **case.options)
    sampled = simulate(case.reservoir(), inputs, shots=SHOTS, seed=rng, progress=False)
    scales = np.ones(features.shape[1])
    if case.observables:
        norms = [abs(SparsePauliOp(observable).coeffs).sum() for observable in case.observables]
        first = len(case.parities or ())
        scales[first:] = np.resize(norms, len(scales) - first)
    assert sampled.shape == features.shape
    np.testing.assert_array_less(abs(sampled - features) / scales, 7 / np.sqrt(SHOTS))


#: Their number shares no factor with that of the structures, so every pair occurs.
WAYS = (
    in_chunks,
    in_a_batch,
    as_a_long_series,
    from_a_given_state,
    with_channels_reordered_and_one_fixed,
    with_shots,
    as_a_long_series,
)


def draw(seed):
    """Return the seed's case, its way of running, and the generator for the rest."""
    rng = np.random.default_rng([2027, seed])
    structure, way = STRUCTURES[seed % len(STRUCTURES)], WAYS[seed % len(WAYS)]
    if seed % WIDE_EVERY == WIDE_EVERY - 1:
        return _wide_case(rng), in_chunks if way is with_shots else way, rng
    width = rng.choice([1, 2, 3, 4, 5, 6], p=[0.08, 0.27, 0.35, 0.2, 0.08, 0.02])
    kinds = None
    if structure != "gates" and rng.random() < 0.5:
        unitary = structure == "noiseless"
        kinds = UNITARY_KINDS + RARE_UNITARY_KINDS if unitary else ALL_KINDS + RARE_KINDS
    depth = int(rng.integers(2, 7 if structure == "noiseless" else 13))
    return random_step(rng, int(width), structure=structure, depth=depth, kinds=kinds), way, rng


def _wide_case(rng):
    """Nine qubits that all interact."""
    case = random_step(rng, 9, structure="gates", depth=4)
    step = case.step.copy()
    for qubit in range(8):
        step.rxx(rng.uniform(0, 3), qubit, qubit + 1)
    return replace(case, step=step)


def check(seed):
    """Raise unless the seed's case agrees with the reference."""
    case, way, rng = draw(seed)
    way(case, rng)
