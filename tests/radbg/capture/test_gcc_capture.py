import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ra_engine.checking import check
from radbg.capture.compilers import COMPILERS

SOURCE = "long ext(long);\nlong keep(long a, long b) { int unused; return ext(a) * b + a; }\n"
needs_gcc = pytest.mark.skipif(
    not shutil.which("gcc") or sys.platform != "linux", reason="needs GCC, and not clang under its name"
)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RADBG_LOGS", raising=False)
    Path("a.c").write_text(SOURCE)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def radbg(*words):
    return run(sys.executable, "-m", "radbg", *words)


@needs_gcc
def test_wrap_leaves_the_object_and_the_warnings_as_they_are():
    command = ["gcc", "-O2", "-g", "-Wall", "-pipe", "-c", "a.c"]
    plain = run(*command), Path("a.o").read_bytes()
    assert "unused" in plain[0][2]
    assert (radbg("wrap", *command), Path("a.o").read_bytes()) == plain
    (log,) = Path("radbg-logs").iterdir()
    report = check(log)
    assert (report.verdict, report.passes_not_checked) == ("clean", {})


@needs_gcc
def test_the_flags_give_a_log_on_standard_error():
    flags = radbg("flags", "gcc")[1].split()
    Path("a.log").write_text(run("gcc", "-O2", "-Wall", "-S", "a.c", *flags)[2])
    assert check("a.log").verdict == "clean"


def test_under_lto_it_is_the_link_that_logs():
    gcc = COMPILERS["gcc"]
    assert gcc.compilation(["gcc", "-flto", "-c", "a.c"]) is None
    assert gcc.compilation(["gcc", "-flto=auto", "a.o", "-o", "app"]).name == "app"
    assert gcc.compilation(["gcc", "a.o", "-o", "app"]) is None
