"""Share a loop among as many threads as torch is set to use.

numba's own ``parallel=True`` would start a second pool that ignores ``torch.set_num_threads``,
and some of its back ends abort when two Python threads call it at once.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any

import torch

_WORTH_THREADS = 2_000_000  # operations

_this_thread = threading.local()


@cache
def _worker(process: int, number: int) -> ThreadPoolExecutor:
    """A share keeps its thread, and so its buffers: in a pool, every thread would grow a set.

    Each process has its own workers, because a forked child does not inherit threads.
    """
    return ThreadPoolExecutor(1, thread_name_prefix=f"nanni{number}")


def even_shares(count: int, shares: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each share of ``range(count)``.

    >>> list(even_shares(5, 2))
    [(0, 2), (2, 5)]
    """
    return pairwise(count * share // shares for share in range(shares + 1))


def spread(kernel: Callable[..., object], count: int, *args: Any, work: float = math.inf) -> None:
    """Call ``kernel(start, stop, *args)`` on even shares of ``range(count)``, side by side.

    The kernel should release the GIL, and its result must not depend on the shares. If there are
    more threads than shares, each share has a team of them for any ``spread`` inside it. ``work``
    is about how many operations it all takes, so that a small job can stay on this thread.
    """
    outer = getattr(_this_thread, "team", None)
    team = outer or range(torch.get_num_threads())
    shares = min(count, len(team))
    if shares <= 1 or work < _WORTH_THREADS:
        kernel(0, count, *args)
        return

    def run(bounds: tuple[int, int], own_team: range) -> None:
        _this_thread.team = own_team
        kernel(*bounds, *args)

    teams = (team[share::shares] for share in range(shares))
    mine, *others = zip(even_shares(count, shares), teams, strict=True)
    futures = [_worker(os.getpid(), each[1][0]).submit(run, *each) for each in others]
    try:
        run(*mine)
    finally:
        _this_thread.team = outer
        wait(futures)
    for future in futures:
        future.result()
