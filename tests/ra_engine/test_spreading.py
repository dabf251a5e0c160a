import gzip
import lzma
import os
import signal
from functools import partial
from math import inf
from pathlib import Path

import pytest

from ra_engine import InputError, spreading
from ra_engine.checking import check_into
from ra_engine.report import Report
from ra_engine.sources import open_run

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOGS = {
    "aco": ("saxpy.mesa25*", "use_wrong_register.*"),
    "llvm": ("tinyspill.llvm22*", "reload_wrong_slot.*"),
    "ir3": ("tiny_swap.a630.log*", "def-on-live.tiny_add.*"),
    "nv50": ("tiny_if.*", "missed-interference.*"),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(spreading, "BATCH_BYTES", 1)


def log_of(compiler, times=2):
    paths = [min((FIXTURES / compiler).glob(pattern)) for pattern in LOGS[compiler]]
    return b"".join(lzma.decompress(path.read_bytes()) for path in paths) * times


def checked(path, cores):
    report = Report(str(path))
    try:
        check_into(report, cores=cores)
    except InputError as error:
        report.error = str(error)
    return report.as_json(), report.lines()


def process_of(_function):
    return os.getpid()


def die(_function):
    os.kill(os.getpid(), signal.SIGKILL)


def first_line(function, limit=inf):
    if function.excerpt.first_line > limit:
        raise InputError("too late")
    return function.excerpt.first_line


@pytest.mark.parametrize("compiler", LOGS)
def test_other_processes_give_the_report_that_one_gives(compiler, tmp_path):
    (tmp_path / "log").write_bytes(log_of(compiler))
    with open_run(tmp_path / "log", recover_tables=False) as run:
        assert len(set(spreading.map_functions(process_of, run.functions, 2)) - {os.getpid()}) == 2
    alone = checked(tmp_path / "log", 1)
    assert alone[0]["failures"] and checked(tmp_path / "log", 2) == alone


def test_the_failures_before_a_logs_damage_still_count(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(log_of("llvm") + b"other output\n" * 30_000)[:-20])
    alone = checked(tmp_path / "log", 1)
    assert alone[0]["failures"] and alone[0]["error"] and checked(tmp_path / "log", 2) == alone


def test_a_workers_error_comes_in_its_place(tmp_path):
    (tmp_path / "log").write_bytes(log_of("llvm"))
    with open_run(tmp_path / "log") as run:
        lines = list(map(first_line, run.functions))
    with open_run(tmp_path / "log", recover_tables=False) as run:
        results = spreading.map_functions(partial(first_line, limit=lines[1]), run.functions, 2)
        assert [next(results), next(results)] == lines[:2]
        with pytest.raises(InputError, match="too late"):
            next(results)


def test_a_killed_worker_is_an_error_and_no_clean_verdict(tmp_path):
    (tmp_path / "log").write_bytes(log_of("llvm"))
    with pytest.raises(InputError, match="killed"), open_run(tmp_path / "log", recover_tables=False) as run:
        list(spreading.map_functions(die, run.functions, 2))
