"""Time a survey of a whole simulated 156-qubit chip, and compare it with the twins.

Run ``python -m test.benchmarks.survey``. The target is 300 seconds.
"""

import sys
import time

from qiskit_ibm_runtime.fake_provider import FakeFez

from qiskit_reservoir.experiments import ChipSurvey
from qiskit_reservoir.primitives import ReservoirSampler

TARGET_SECONDS = 300


def main():
    marks = [time.perf_counter()]

    def report(stage):
        marks.append(time.perf_counter())
        print(f"{stage:<22}{marks[-1] - marks[-2]:7.1f} s")

    backend = FakeFez()
    survey, sampler = ChipSurvey(backend), ReservoirSampler(backend, seed=1)
    cost = survey.cost(sampler)
    report("Placing and costing")
    job = survey.run(sampler)
    report("Building and sampling")
    result = job.result()
    table = result.to_dataframe().query("status == 'measured'")
    report("Fitting")
    total = marks[-1] - marks[0]
    print(f"{'In all':<22}{total:7.1f} s (target {TARGET_SECONDS} s)\n{survey}\n{cost}\n{result}")
    for name in ("spectral_radius", "coherence_influx"):
        covered = table[f"{name}_predicted"].between(table[f"{name}_low"], table[f"{name}_high"])
        print(
            f"{name}: {covered.sum()} of {len(table)} intervals cover the twin's value; "
            f"median error {table[f'{name}_error'].median():.2g}"
        )
    return total <= TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(not main())
