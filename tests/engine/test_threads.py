import threading

import pytest

from nanni_port.engine.threads import spread
from tests.samples import threads


@pytest.fixture
def four_threads():
    with threads(4):
        yield


def test_a_share_always_runs_on_its_own_thread(four_threads):
    seen = set()
    for count in [4, 2, 3] * 100:
        spread(lambda start, stop: seen.add((start, threading.get_ident())), count)
    assert len(seen) == len({thread for _, thread in seen}) == 4


def test_nested_loops_cover_every_index_once(four_threads):
    done = []

    def rows(start, stop):
        for row in range(start, stop):
            spread(lambda first, last, row: done.extend(range(first + row, last + row)), 5, 5 * row)

    spread(rows, 7)
    assert sorted(done) == list(range(35))


def test_threads_without_a_share_join_the_loops_inside(four_threads):
    seen = set()
    spread(lambda *_: spread(lambda *_: seen.add(threading.get_ident()), 9), 2)
    assert len(seen) == 4


def test_an_error_on_another_thread_reaches_the_caller(four_threads):
    with pytest.raises(ZeroDivisionError):
        spread(lambda start, stop: 1 / (3 - start), 4)
