import json
import shlex
import shutil
from pathlib import Path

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
