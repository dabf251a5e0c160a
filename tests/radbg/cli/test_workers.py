import os
import signal
from contextlib import closing

from radbg.cli.workers import Workers


def square_or_die(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_a_worker_that_is_killed_costs_only_its_own_job():
    with closing(Workers(square_or_die, "lost {}".format, range(6), 2)) as workers:
        for _ in range(100):
            if len(workers.results) < 6:
                workers.advance(1)
    assert workers.results == {0: 0, 1: 1, 2: 4, 3: "lost 3", 4: 16, 5: 25}
