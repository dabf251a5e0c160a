import json
import lzma
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from radbg.cli.main import main

RADBG = [sys.executable, "-m", "radbg"]
FIXTURES = Path(__file__).parents[2] / "fixtures" / "llvm"
CLANG = next(filter(shutil.which, ["clang", *(f"clang-{version}" for version in range(22, 13, -1))]), None)
WARNING = 'a.c:1: warning: unused\n  puts("*** IR Dump After");\n'

# It prints a log when it is asked for one, and then does as $THEN says.
FAKE = f"""#!/bin/sh
printf '%s' '{WARNING}' >&2
case "$*" in *-print-after*) cat canned >&2; eval "$WHEN_ASKED";; esac
echo last words >&2
echo "$# words"
eval "$THEN"
"""


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("RADBG_LOGS", "RADBG_ALLOCATOR_ONLY", "RADBG_COMPILER"):
        monkeypatch.delenv(name, raising=False)
    log = lzma.decompress((FIXTURES / "reload_wrong_slot.tinyspill.llvm22.x86_64.log.xz").read_bytes())
    Path("canned").write_bytes(log[log.index(b"# *** IR Dump") :])
    Path("clang").write_text(FAKE)
    Path("clang").chmod(0o755)

    def run(*words, **variables):
        return subprocess.run(
            [*RADBG, "wrap", *words], env=os.environ | variables, capture_output=True, text=True
        )

    return run


def logs():
    return sorted(path.name.rsplit(".", 3)[0] for path in Path("radbg-logs").glob("*"))


def test_the_compilers_messages_stay_and_each_output_has_one_log(wrap, capsys):
    for output in ("a.o", "a.o", "pic/a.o"):
        done = wrap("./clang", "-c", "a.c", "-o", output)
        assert (done.returncode, done.stderr) == (0, f"{WARNING}last words\n")
    assert logs() == ["a.c", "a.c"]
    assert main(["check", "radbg-logs"]) == 1
    assert "2 files: 2 failing" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words",
    [
        "-E a.c",
        "a.o b.o -o app",
        "-c conftest.c",
        "--version",
        "-c a.s",
        "-flto -c a.c",
        "-x c -c -",
        "-MM a.c",
    ],
)
def test_what_makes_no_code_of_the_builds_passes_straight_through(words, wrap):
    assert wrap("./clang", *words.split()).stdout == f"{len(words.split())} words\n"
    assert not Path("radbg-logs").exists()


@pytest.mark.parametrize(("then", "status"), [("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)])
def test_the_compilers_status_is_wraps(then, status, wrap):
    assert wrap("./clang", "-c", "a.c", THEN=then).returncode == status


def test_a_compiler_that_fails_only_for_its_log_still_builds_but_is_not_clean(wrap):
    done = wrap("./clang", "-c", "a.c", WHEN_ASKED="echo no such option >&2; exit 1")
    assert (done.returncode, done.stderr) == (0, f"{WARNING}last words\n")
    assert main(["check", "radbg-logs"]) == 125


def test_a_folder_that_cannot_be_made_does_not_break_the_build(wrap):
    done = wrap("./clang", "-c", "a.c", RADBG_LOGS="canned/logs")
    assert (done.returncode, done.stdout) == (0, "2 words\n") and "no log for 'a.c'" in done.stderr


def test_a_server_that_the_compiler_leaves_running_does_not_hold_wrap_up(wrap):
    os.mkfifo("release")
    try:
        assert wrap("./clang", "-c", "a.c", THEN="cat release >served &").returncode == 0
    finally:
        Path("release").write_text("")
    assert logs() == ["a.c"]


def test_a_missing_compiler_is_127_as_in_a_shell(wrap):
    assert wrap("./absent", "-c", "a.c").returncode == 127


@pytest.mark.skipif(CLANG is None, reason="clang is not installed")
def test_clang_gives_the_same_objects_and_warnings_for_a_response_file_of_two_sources(wrap, capsys):
    Path("a.c").write_text("int g(int); int f(int a, int b) { int unused; return g(a) * b; }")
    Path("b c.c").write_text("int g(int a) { return a + 1; }")
    Path("words").write_text("-O2 -Wall -c a.c 'b c.c'")
    plain = subprocess.run([CLANG, "@words"], capture_output=True, text=True, check=True)
    objects = {path: path.read_bytes() for path in Path().glob("*.o")}
    for path in objects:
        path.unlink()
    assert wrap(CLANG, "@words").stderr == plain.stderr != ""
    assert len(objects) == 2 and objects == {path: path.read_bytes() for path in objects}
    assert main(["check", "--json", "radbg-logs"]) == 0
    assert json.loads(capsys.readouterr().out)["uses"]["checked"] > 4


def test_flags_prints_what_wrap_adds(wrap, capsys):
    assert main(["flags", "clang++-19", "--allocator-only"]) == 0
    flags = capsys.readouterr().out.strip()
    done = wrap("./clang", "-c", "a.c", THEN='echo "$*"', RADBG_ALLOCATOR_ONLY="1")
    assert done.stdout.splitlines()[-1] == f"-c a.c {flags}"
