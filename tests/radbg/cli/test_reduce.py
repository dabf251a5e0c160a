import json
import shlex
import shutil
from pathlib import Path

import pytest

from radbg.cli.main import main

PROGRAM = Path(__file__).parents[3] / "traces" / "faults" / "lost-swap.ra"


def test_the_printed_command_reproduces_the_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["run", str(PROGRAM), "--fault", "lost-swap", "--regs", "r=4", "--no-prespill", "-o", "t.trace"])
    capsys.readouterr()
    assert main(["reduce", "t.trace", "-o", "a b.ra", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["after"] < answer["before"]
    assert answer["command"] == "radbg run 'a b.ra' -o 'a b.trace' --regs r=4 --fault lost-swap --no-prespill"
    assert main([*shlex.split(answer["command"])[1:], "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["failures"][0]["pass"] == "lower-copies"


def test_a_clean_run_has_nothing_to_reduce(tmp_path, capsys):
    assert main(["reduce", str(PROGRAM), "-o", str(tmp_path / "small.ra")]) == 2
    assert "nothing to reduce" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_input_is_not_overwritten(tmp_path, capsys):
    path = str(shutil.copy(PROGRAM, tmp_path))
    assert main(["reduce", path, "-o", path]) == 2
    assert "would replace" in capsys.readouterr().err


# At -O0 with GlobalISel, LLVM 14 to 22 miscompile the landing pad's call.
MISCOMPILED = """
declare void @risky()
declare void @tell(i64, i64, i64)
declare i32 @__gxx_personality_v0(...)

define i64 @bystander(i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  ret i64 %product
}

define i64 @guarded(i64 %a) personality ptr @__gxx_personality_v0 {
  %twice = add i64 %a, %a
  invoke void @risky() to label %fine unwind label %rescue
fine:
  ret i64 %twice
rescue:
  %caught = landingpad { ptr, i32 } catch ptr null
  call void @tell(i64 %a, i64 %a, i64 %a)
  ret i64 0
}
"""
VERSION = next((n for n in range(22, 13, -1) if shutil.which(f"llvm-reduce-{n}")), None)
needs_llvm = pytest.mark.skipif(VERSION is None, reason="llvm-reduce is not installed")


@needs_llvm
def test_llvms_own_input_shrinks_and_the_printed_command_still_miscompiles_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("big file.ll").write_text(MISCOMPILED)
    llc = [f"llc-{VERSION}", "-mtriple=x86_64-linux-gnu", "-O0", "-global-isel", "-relocation-model=pic"]
    llc += ["-opaque-pointers"] if VERSION == 14 else []
    assert main(["reduce", "-o", "small.ll", "--json", "--", *llc, "big file.ll", "-o", "big.s"]) == 0
    answer = json.loads(capsys.readouterr().out)
    small = Path("small.ll").read_text()
    assert answer["after"] == len(small.splitlines()) < answer["before"] and "bystander" not in small
    assert f"version {VERSION}." in answer["version"] and answer["pass"] == "regallocfast"
    assert sorted(path.name for path in Path().iterdir()) == ["big file.ll", "small.ll", "small.ll.log"]
    assert main(["capture", "-o", "t", "--json", "--", *shlex.split(answer["command"])]) == 1
    assert json.loads(capsys.readouterr().out)["failures"][0]["message"] == answer["failures"][0]["message"]


@needs_llvm
@pytest.mark.parametrize(
    ("text", "output", "message"),
    [
        ("define void @f() {\n ret void\n}", "small.ll", "nothing to reduce"),
        ("define nonsense", "small.ll", "f.ll:1:8: error: expected type"),
        ("", "small.ra", "must end in .ll"),
        ("", "f.ll", "would replace"),
    ],
)
def test_a_command_that_shows_no_failure_writes_nothing(text, output, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f.ll").write_text(text)
    assert main(["reduce", "-o", output, "--", f"llc-{VERSION}", "-mtriple=x86_64", "f.ll"]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["f.ll"]
