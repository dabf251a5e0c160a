import os
import shlex
import shutil
import subprocess
import sys

import pytest

from ra_engine.checking import check
from radbg.capture.compiler import Request
from radbg.capture.compilers import COMPILERS, compiler_in

TRACE = "-d=ssa/regalloc/debug=3"
SOURCE = "package p\n\nfunc Twice(f func(int) int, x int) int { return f(x) + f(x+1) }\n"
GO = COMPILERS["go"]


@pytest.fixture
def go(tmp_path):
    """It answers `go env`."""
    path = tmp_path / "go"
    path.write_text('#!/bin/sh\nprintf "go1.24.1\\narm64\\n$GOFLAGS\\n"\n')
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("given", "traced"),
    [
        ("build ./p", f"build -gcflags={TRACE} ./p"),
        ("-C dir test ./p", f"-C dir test -gcflags={TRACE} ./p"),
        ("build -C=dir ./p", f"build -C=dir -gcflags={TRACE} ./p"),
        ("build -gcflags -N ./p", f"build -gcflags={TRACE} '-gcflags=-N {TRACE}' ./p"),
        ("build -gcflags=all=-l ./p", f"build -gcflags={TRACE} -gcflags=all=-l '-gcflags=-l {TRACE}' ./p"),
        ("test ./p -args -gcflags=x", f"test -gcflags={TRACE} ./p -args -gcflags=x"),
    ],
)
def test_the_trace_is_added_to_the_users_own_flags(go, given, traced):
    command = [go, *given.split()]
    called = compiler_in(command).invocation(command, Request({}))
    assert called.command == [go, *shlex.split(traced)]
    assert called.heading == "go version go1.24.1\nGOARCH=arm64\n"


def test_flags_from_the_environment_are_kept(go):
    called = GO.invocation([go, "build"], Request({"GOFLAGS": "-mod=mod -gcflags=-B"}))
    assert called.command[-1] == f"-gcflags=-B {TRACE}"


def test_wrap_logs_only_compilations_and_names_them_by_their_package():
    def compilation(folder, *sources):
        return GO.compilation(["/go/compile", "-o", f"/t/{folder}/_pkg_.a", "-p", "a/b", *sources])

    assert GO.compilation(["/go/compile", "-V=full"]) is GO.compilation(["go", "build", "a.go"]) is None
    assert compilation("go-build1", "x.go") == compilation("go-build2", "x.go")
    assert compilation("go-build1", "x.go").name == "a/b"
    assert compilation("go-build1", "x.go") != compilation("go-build1", "x.go", "x_test.go")


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
def test_a_wrapped_build_gives_the_same_package_and_a_clean_log(tmp_path):
    settings = {"GOCACHE": str(tmp_path / "cache"), "RADBG_LOGS": str(tmp_path / "logs"), "GOARCH": "arm64"}
    (tmp_path / "p.go").write_text(SOURCE)
    wrap = shlex.join([sys.executable, "-m", "radbg", "wrap"])
    for output, options in (("wrapped.a", ["-toolexec", wrap]), ("plain.a", [])):
        command = ["go", "build", "-a", *options, "-o", tmp_path / output, tmp_path / "p.go"]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
        assert done.stdout + done.stderr == b""
    assert (tmp_path / "wrapped.a").read_bytes() == (tmp_path / "plain.a").read_bytes()
    [log] = (tmp_path / "logs").iterdir()
    assert check(log).verdict == "clean"
