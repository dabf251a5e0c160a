import pytest

from ra_engine.ir.errors import InputError
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.cli.subcommands.demo import SESSIONS
from radbg.debugger.session.file import keep, read_session, session_of
from tests.debugging import BROKEN, CLEAN, FIXTURES, ask, written

COMMANDS = (
    "break value %t",
    "note it's `here` # [b]",
    "continue",
    "bookmark clobber",
    "delete 2",
    "c",
    "why",
)


def transcript(capsys, *arguments, code=0):
    assert main(list(map(str, arguments))) == code
    return "".join(capsys.readouterr())


@pytest.fixture
def session(tmp_path):
    (tmp_path / "bug").mkdir()
    path = tmp_path / "bug" / "hunt.session"
    with open_debugger(str(written(tmp_path / "bug", BROKEN))) as debugger:
        ask(debugger, *COMMANDS, f"save {path}")
    return path


def test_a_replay_gives_the_answers_that_the_commands_gave(session, capsys):
    direct = transcript(capsys, session.with_name("run.ra"), *(f"-ex={command}" for command in COMMANDS))
    replayed = transcript(capsys, "replay", session, "--batch")
    answers = [
        [line for line in text.splitlines() if line and not line.startswith("(radbg)")]
        for text in (direct, replayed)
    ]
    assert answers[0] == answers[1]
    assert "¶ it's `here` # [b]" in replayed


def test_a_session_moved_with_its_trace_still_opens(session, tmp_path, capsys):
    before = transcript(capsys, "replay", session)
    moved = session.parent.rename(tmp_path / "some where else")
    assert transcript(capsys, "replay", moved / session.name) == before


def test_a_session_finds_a_trace_that_was_put_beside_it(session, capsys):
    before = transcript(capsys, "replay", session)
    session.write_text(session.read_text().replace("trace run.ra", "trace ../far/away/run.ra"))
    assert transcript(capsys, "replay", session) == before
    session.with_name("run.ra").unlink()
    assert "its trace is neither at" in transcript(capsys, "replay", session, code=2)


def test_on_a_changed_trace_a_session_of_version_1_says_so_and_names_what_is_gone(session, capsys):
    session.write_text(
        "radbg session 1\ntrace run.ra\ndigest 00\n\nbreak value %t\ncontinue\n  => b2:7 in allocate\n"
    )
    written(session.parent, BROKEN.replace("%t@r1", "%t@r2").replace("%t", "%u"))
    answer = transcript(capsys, "replay", session)
    assert answer.startswith("! The trace has changed since this session was recorded.")
    assert "line 5 of the session: `break value %t` fails: two_legs has no value %t" in answer
    assert "`continue` went to b2:7 in allocate when it was recorded; now the cursor is at b0:1" in answer


def test_it_replays_on_the_file_that_trace_names(session, tmp_path, capsys):
    fixed = written(tmp_path, BROKEN.replace("%t@r1", "%t@r2"), name="fixed.ra")
    session.with_name("run.ra").unlink()
    answer = transcript(capsys, "replay", session, "--trace", fixed)
    assert "`continue` no longer stops on store %n %x in b2" in answer
    assert "%t@r2 = add" in answer


@pytest.mark.parametrize("is_flattened", [False, True])
def test_a_session_is_moved_with_the_files_of_diff_and_bisect(tmp_path, capsys, monkeypatch, is_flattened):
    for folder in ("bug/runs", "bug/good", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    program = written(tmp_path / "bug/runs", BROKEN)
    good = written(tmp_path / "bug/good", BROKEN.replace("%t@r1", "%t@r2"), name="good one.ra")
    monkeypatch.chdir(tmp_path / "bug")
    commands = f"diff '{good}'", "bisect 'good/good one.ra'", "save hunt.session"
    saved = transcript(capsys, program, *(f"-ex={command}" for command in commands))
    assert saved.endswith("take these files along:\n  runs/run.ra\n  good/good one.ra\n")
    before = transcript(capsys, "replay", "hunt.session")
    monkeypatch.chdir(tmp_path / "elsewhere")
    moved = (tmp_path / "bug").rename(tmp_path / "moved")
    for file in list(moved.glob("*/*.ra")) if is_flattened else ():
        file.rename(moved / file.name)
    assert transcript(capsys, "replay", moved / "hunt.session") == before
    assert "fails:" not in before


def test_a_replay_writes_no_file(session, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session.write_text(session.read_text() + "save again.session\nreduce small.ra\nrerun\nquit\nstep\n")
    before = sorted(tmp_path.rglob("*"))
    answer = transcript(capsys, "replay", session)
    assert "Skipped `save again.session`" in answer
    assert "Skipped `reduce small.ra`" in answer
    assert "Skipped `rerun`" in answer
    assert "(radbg) step" in answer
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n# mine\n" + text.replace("\n", "  \n\n"),
        lambda text: text.replace("\n", "\n\t").rstrip(),
    ],
)
def test_a_session_and_its_text_may_be_saved_by_any_editor(session, capsys, resave):
    before = transcript(capsys, "replay", session)
    session.write_bytes(resave(session.read_text()).encode())
    program = session.with_name("run.ra")
    program.write_bytes(program.read_bytes().replace(b"\n", b"\r\n"))
    assert transcript(capsys, "replay", session) == before


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "hunt.session:1: it is not a session"),
        ("radbg session 3\n", "needs a newer radbg"),
        ("radbg session 1\nstep\n", "lacks the line `trace PATH`"),
        ("radbg session 1\ntrace run.ra\n\nshell ls\n", "hunt.session:4: there is no command 'shell'"),
        ("radbg session 2\ntrace run.ra\nfile good.ra\n", "hunt.session:3: `file` takes the name"),
        ("radbg session 1\ntrace /dev/zero\n", "its trace is neither at"),
    ],
)
def test_a_bad_session_is_refused_with_its_line(session, capsys, text, complaint):
    session.write_text(text)
    assert complaint in transcript(capsys, "replay", session, code=2)


def test_a_session_cut_at_any_byte_is_read_or_refused(session):
    whole, lengths = session.read_bytes(), set()
    for size in range(len(whole) + 1):
        session.write_bytes(whole[:size])
        try:
            lengths.add(len(read_session(session).entries))
        except InputError:
            lengths.add(None)
    assert lengths == {None, *range(len(COMMANDS) + 1)}


def test_save_overwrites_only_a_session(session, capsys):
    program = session.with_name("run.ra")
    assert "is not a session" in transcript(capsys, program, f"-ex=save {program}", code=2)
    assert program.read_text().endswith(BROKEN)
    assert "Saved 1 command" in transcript(capsys, program, "-ex=step", f"-ex=save {session}")


def test_a_full_disk_is_reported(session, capsys):
    assert "No space left" in transcript(capsys, session.with_name("run.ra"), "-ex=save /dev/full", code=2)


def test_a_session_remembers_which_function_was_picked(tmp_path, capsys):
    program, path = written(tmp_path, CLEAN, BROKEN), tmp_path / "one.session"
    transcript(capsys, program, "--function", "looping", "-ex=step", f"-ex=save {path}")
    assert "%x@r1 = load" in transcript(capsys, "replay", path)
    assert read_session(path).source.function == "looping"


def test_the_kept_session_is_resumed(tmp_path):
    program = str(written(tmp_path, BROKEN))
    with open_debugger(program) as first:
        ask(first, *COMMANDS, "execute")
        keep(session_of(first))
    with open_debugger(program) as second:
        assert "Resumed the last session: 8 commands" in ask(second, "step", "resume")
    for part in ("cursor", "breakpoints", "bookmarks", "notes"):
        assert getattr(second, part) == getattr(first, part)


@pytest.mark.parametrize("version", [1, 2])
def test_a_session_of_each_format_version_replays(capsys, version):
    answer = transcript(capsys, "replay", FIXTURES / "formats" / f"version-{version}.session")
    assert "five lines too late" in answer
    assert "Breakpoint 2 on scratch_store_dword at line 1172" in answer
    assert "\n! " not in f"\n{answer}"


@pytest.mark.parametrize(
    ("name", "lesson"),
    [("miscompile", "five lines too late"), ("affinities", "✗ disagrees"), ("failed-round", "rolled back +")],
)
def test_the_shipped_sessions_replay_as_they_were_recorded(capsys, name, lesson):
    answer = transcript(capsys, "demo", name)
    assert lesson in answer
    assert "recorded" not in answer.replace("allocator recorded", "")
    assert answer.count("\n¶ ") > 5


def test_the_demo_allocates_a_real_shader_and_lists_the_sessions(capsys, state_folder):
    answer = transcript(capsys, "demo")
    assert "✓ lower-copies" in answer
    assert "✗" not in answer
    assert all(f"radbg demo {name}" in answer for name in SESSIONS)
    assert not state_folder.exists()
