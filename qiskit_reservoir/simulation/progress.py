"""A progress bar that short runs never pay for."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 2.0


@contextmanager
def progress_bar(total: int, unit: str, enabled: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts finished work; a bar appears once that has taken a while."""
    started, done, bar = 0.0, 0, None
    with ExitStack() as stack:

        def advance(amount: int) -> None:
            nonlocal started, done, bar
            # The first piece may include compiling, which says nothing of the time that is left.
            started = started or time.monotonic()
            done += amount
            if bar is not None:
                bar.update(amount)
            elif enabled and done < total and time.monotonic() - started > _QUIET_SECONDS:
                from tqdm.auto import tqdm

                bar = stack.enter_context(tqdm(total=total, initial=done, unit=unit, leave=False))

        yield advance
