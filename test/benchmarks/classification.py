"""Test accuracy of the default classifier, beside echo state networks and no reservoir at all.

Usage: python -m test.benchmarks.classification FOLDER [--seeds 10] [--validate]

FOLDER holds one .npz file for each data set, with ``train_values`` (the sequences end to end),
``train_lengths`` and ``train_labels``, and likewise ``test_``. Every choice is made on the training
set. With --validate the test set is not opened: scores come from five folds of the training set.
"""

import argparse
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
from reservoirpy.nodes import Reservoir as Network
from sklearn.model_selection import StratifiedKFold

from qiskit_reservoir.learning import ReservoirClassifier
from qiskit_reservoir.learning.class_ridge import ClassRidge
from qiskit_reservoir.learning.pooling import pooled, pooled_readout
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.learning.voting import Tables, fit_votes, held_out_accuracy, mean_votes

# The leak rates and input scalings from which each network chooses; the classifier tunes nothing.
NETWORKS = list(product((0.1, 0.3, 1.0), (0.3, 1.0)))


def load(path, part):
    with np.load(path) as file:
        values, lengths = file[f"{part}_values"], file[f"{part}_lengths"]
        sequences = np.split(values.reshape(len(values), -1), np.cumsum(lengths)[:-1])
        return sequences, file[f"{part}_labels"]


def quantum(**options):
    def predict(train, labels, test, seed):
        return ReservoirClassifier(random_state=seed, **options).fit(train, labels).predict(test)

    return predict


def network_states(sequences, leak, gain, seed):
    network = Network(100, lr=leak, sr=0.9, input_scaling=gain, input_connectivity=1.0, seed=seed)
    network.initialize(sequences[0])
    states = []
    for sequence in sequences:
        network.reset()
        states.append(np.array(network.run(sequence)))
    return states


def classical(describe, readout, networks=NETWORKS):
    """The classifier's scaling, and a readout on what ``describe`` keeps of a network's states."""

    def predict(train, labels, test, seed):
        values = np.concatenate(train)
        scaling = InputScaling.from_data(values, np.tile([-1.0, 1.0], (values.shape[1], 1)))
        classes, codes = np.unique(labels, return_inverse=True)

        def tables(sequences, network):
            scaled = [scaling(sequence) for sequence in sequences]
            states = scaled if network is None else network_states(scaled, *network, seed)
            return Tables(np.array([describe(rows) for rows in states]), np.ones(len(states), int))

        trials = {network: tables(train, network) for network in networks}
        best = max(trials, key=lambda network: held_out_accuracy(readout, trials[network], codes))
        fitted = fit_votes(readout, trials[best], codes)
        return classes[mean_votes(fitted, tables(test, best)).argmax(axis=1)]

    return predict


def pool(rows):
    return pooled(rows, [0], [len(rows)])[0]


MODELS = {
    "Default classifier": quantum(),
    "Per step": quantum(strategy="per_step"),
    "Network, mean state, linear ridge": classical(lambda rows: rows.mean(axis=0), ClassRidge()),
    "Network, our pooled readout": classical(pool, pooled_readout()),
    "No reservoir, our pooled readout": classical(pool, pooled_readout(), networks=[None]),
}


def splits(path, validate):
    train, labels = load(path, "train")
    if not validate:
        return [(train, labels, *load(path, "test"))]
    return [
        ([train[k] for k in kept], labels[kept], [train[k] for k in held], labels[held])
        for kept, held in StratifiedKFold(5).split(labels, labels)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    for path in sorted(arguments.folder.glob("*.npz")):
        print(f"{path.stem}: median accuracy (range), and seconds for each seed")
        cases = splits(path, arguments.validate)
        for name, predict in MODELS.items():
            began = perf_counter()
            scores = [
                np.mean([np.mean(predict(*case[:3], seed) == case[3]) for case in cases])
                for seed in range(arguments.seeds)
            ]
            print(
                f"  {name:36} {np.median(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})"
                f" {(perf_counter() - began) / arguments.seeds:6.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
