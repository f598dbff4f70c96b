"""Which targets a capacity analysis counts."""

from collections.abc import Iterable, Mapping

from ...scalars import as_count

_MAX_DEGREE = 100

MaxDelay = int | Iterable[int | None] | Mapping[int, int | None] | None


def parse_delays(max_degree: int, max_delay: MaxDelay) -> tuple[int | None, ...]:
    """Return the longest delay of each degree, from 1 to ``max_degree``.

    Args:
        max_degree: The highest degree.
        max_delay: The longest delay, inclusive: one for all degrees, or one per degree, as a
            sequence or keyed by degree. ``None`` stands for "until the rest is negligible".
    """
    max_degree = as_count(max_degree, "max_degree")
    if max_degree > _MAX_DEGREE:
        raise ValueError(f"max_degree must be at most {_MAX_DEGREE}, got {max_degree}.")
    if isinstance(max_delay, Mapping):
        if set(max_delay) != set(range(1, max_degree + 1)):
            raise ValueError(
                f"max_delay must have the degrees 1 to {max_degree} as its keys, "
                f"got {list(max_delay)}."
            )
        delays: list = [max_delay[degree] for degree in range(1, max_degree + 1)]
    elif isinstance(max_delay, Iterable) and not isinstance(max_delay, str):
        delays = list(max_delay)
        if len(delays) != max_degree:
            raise ValueError(
                f"max_delay must be one number or one per degree: max_degree is {max_degree}, "
                f"but max_delay has {len(delays)} entries."
            )
    else:
        delays = [max_delay] * max_degree
    return tuple(
        None if delay is None else as_count(delay, "max_delay", minimum=0) for delay in delays
    )
