"""Times one entry point and its peers on a small input, a large one, and ten times that."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

SIZES = ("small", "large", "tenfold")
TARGET = 2.0
#: Ten times the job may take this many times as long: caches and timing noise cost a little.
GROWTH_LIMIT = 15.0


@dataclass(frozen=True)
class Race:
    """One job, done by us and by each peer.

    Attributes:
        ours: Does the whole job through the public interface, with building and compiling.
        peers: By name, each does ``peer_share`` of the same job.
        check: Raises unless our result and a peer's agree.
        peer_share: Below 1 where a peer would take minutes and its time is linear in the job.
    """

    ours: Callable
    peers: Mapping[str, Callable]
    check: Callable
    peer_share: float = 1.0


@dataclass(frozen=True)
class Door:
    """An entry point, with the function from a name in ``SIZES`` to its race."""

    name: str
    race: Callable[[str], Race]


def best_time(work, clock, patience=0.5):
    """The result, and the least time of a few runs. The first may load or compile kernels."""
    times = []
    while len(times) < 2 or (len(times) < 30 and sum(times) < patience):
        start = clock()
        result = work()
        times.append(clock() - start)
        if times[-1] > 40 * patience:
            break
    return result, min(times)


def run(door, sizes=SIZES, clock=time.perf_counter):
    """Prints a row for each size, and returns whether every target is met."""
    met, seconds = True, {}
    for size in sizes:
        race = door.race(size)
        result, seconds[size] = best_time(race.ours, clock)
        peer_seconds = {}
        for name, peer in race.peers.items():
            expected, elapsed = best_time(peer, clock)
            race.check(result, expected)
            peer_seconds[name] = elapsed / race.peer_share
        fastest = min(peer_seconds, key=peer_seconds.get)
        ratio = peer_seconds[fastest] / seconds[size]
        remarks = ["MISS"] if ratio < TARGET else []
        if size == "tenfold" and "large" in seconds:
            growth = seconds[size] / seconds["large"]
            remarks.append(f"grew {growth:.1f}x" + (" MISS" if growth > GROWTH_LIMIT else ""))
        met &= not any("MISS" in remark for remark in remarks)
        print(
            f"{door.name:44} {size:8} {seconds[size]:9.3g} s  {fastest:24}"
            f" {peer_seconds[fastest]:9.3g} s {ratio:9.1f}x  {' '.join(remarks)}",
            flush=True,
        )
    return met
