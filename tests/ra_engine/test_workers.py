import os
import signal

from ra_engine.workers import Lost, as_completed


def square_or_die(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_a_worker_that_is_killed_costs_only_its_own_job():
    results = {job: result for _, job, result in as_completed(square_or_die, range(6), 2)}
    assert results == {0: 0, 1: 1, 2: 4, 3: Lost.JOB, 4: 16, 5: 25}
