import pytest

from radbg.cli.main import main


def test_a_generated_file_checks_clean_and_is_what_the_same_seed_prints(tmp_path, capsys):
    options = ["generate", "--instructions", "60", "--seed", "7", "--target", "merged"]
    assert main([*options, "-o", str(tmp_path / "p.ra")]) == 0
    assert main(options) == 0
    assert capsys.readouterr().out == (tmp_path / "p.ra").read_text()
    assert main(["check", str(tmp_path / "p.ra")]) == 0


def test_ssa_leaves_out_what_the_rewriting_passes_take(capsys):
    main(["generate", "--instructions", "300", "--ssa"])
    assert not {"mutable", "declare", "load"} & set(capsys.readouterr().out.split())


@pytest.mark.parametrize("count", ["0", "-3", "many", "2000001"])
def test_a_count_out_of_range_is_refused(count, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["generate", "--instructions", count])
    assert "from 1 to 2000000" in capsys.readouterr().err
