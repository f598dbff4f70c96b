"""Cheap stand-ins for reservoirs and metrics, which workers can import."""

import os
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info


def point(seed, **settings):
    return {"seed": seed, **settings}


def draw(reservoir):
    return np.random.default_rng(reservoir["seed"]).random()


def logged(x, log, seconds, seed):
    """Takes some time, and adds a line to a file."""
    time.sleep(seconds)
    with Path(log).open("a") as file:
        file.write(f"{x}\n")
    return {"x": x, "seed": seed}


def calls(log):
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def threads(reservoir):
    import numba

    return {
        "pools": max(pool["num_threads"] for pool in threadpool_info()),
        "numba": numba.get_num_threads(),
        "rayon": int(os.environ["RAYON_NUM_THREADS"]),
        "pid": os.getpid(),
    }
