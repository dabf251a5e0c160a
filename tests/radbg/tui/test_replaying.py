import pytest

from radbg.cli.debugging import open_debugger
from radbg.cli.subcommands.demo import SESSIONS, demo_folder
from radbg.debugger.commands.dispatch import finished, replay_of
from radbg.debugger.session.file import read_session
from radbg.tui.app import RadbgApp
from radbg.tui.playback import Playback
from tests.debugging import ask, drive, job_ends, shown, type_command


def listening(app):
    """The answers that the app is given from now on."""
    answers, present = [], app.main.present

    def spy(answer, **how):
        answers.append(list(answer.lines()))
        present(answer, **how)

    app.main.present = spy
    return answers


def state(debugger):
    return debugger.cursor, debugger.breakpoints, debugger.notes, debugger.bookmarks, debugger.selection


def test_a_session_recorded_by_keys_replays_alike_in_the_tui_and_in_batch(broken, tmp_path):
    path, heard = tmp_path / "keys.session", {}

    async def record(pilot):
        heard["recorded"] = listening(pilot.app)
        await pilot.press(*"jjbcwy6h.pla", *"hm", "enter", "m", "enter", "C", "x")
        await job_ends(pilot)
        await pilot.press("tab", "j", "enter")
        await type_command(pilot, f"save {path}")
        heard["recorded"].pop()

    async def replay(pilot):
        heard["replayed"] = listening(pilot.app)
        while pilot.app.main.playback.replay.upcoming:
            await pilot.press("space")
            await job_ends(pilot)

    drive(RadbgApp(broken), record)
    session = read_session(path)
    with open_debugger(str(session.source.path)) as again:
        drive(RadbgApp(again, replay=replay_of(again, session)), replay)
    with open_debugger(str(session.source.path)) as batch:
        player = replay_of(batch, session)
        heard["batch"] = [list(finished(player.play()).lines()) for _ in session.entries]
    assert len(session.entries) == 16
    assert state(broken) == state(again) == state(batch)
    assert heard["recorded"] == heard["replayed"] == heard["batch"]


@pytest.fixture
def lesson(broken, tmp_path):
    path = tmp_path / "lesson.session"
    ask(
        broken,
        "note Welcome.",
        "step",
        "step",
        "note Two steps.",
        "continue",
        "note It fails.",
        f"save {path}",
    )
    broken.restart()
    return RadbgApp(broken, replay=replay_of(broken, read_session(path)))


def test_a_replay_shows_its_notes_steps_both_ways_and_keeps_no_file(lesson, broken, state_folder):
    async def user(pilot):
        assert "Welcome." in shown(lesson, "narration")
        await pilot.press("space")
        assert "Two steps." in shown(lesson, "narration")
        await pilot.press("space")
        assert "It fails." in shown(lesson, "narration")
        assert "overdefined" in shown(lesson, "answer")
        await pilot.press("-")
        assert "Two steps." in shown(lesson, "narration")
        assert broken.position == 2

    drive(lesson, user)
    assert not state_folder.exists()


def test_the_user_takes_over_and_hands_back(lesson, broken):
    async def user(pilot):
        await pilot.press("space", "G")
        assert "taken over" in shown(lesson, "narration")
        await pilot.press("space")
        assert "It fails." in shown(lesson, "narration")
        assert broken.instruction.id == 7

    drive(lesson, user)


def test_a_session_plays_by_itself(lesson, broken, monkeypatch):
    async def user(pilot):
        await pilot.press("P")
        while lesson.main.playback.is_playing:
            await pilot.pause(0.02)
        assert broken.instruction.id == 7

    monkeypatch.setattr(Playback, "reading_seconds", 0.01)
    drive(lesson, user)


def test_r_resumes_the_session_that_was_kept(broken):
    async def work(pilot):
        await pilot.press("j", "b", "c")

    async def resume(pilot):
        assert "resume your last session" in shown(pilot.app)
        await pilot.press("R")

    drive(RadbgApp(broken), work)
    with open_debugger(str(broken.source.path)) as again:
        drive(RadbgApp(again), resume)
    assert state(again) == state(broken)


@pytest.mark.parametrize("name", SESSIONS)
def test_each_note_of_a_shipped_session_fits_the_smallest_screen(name):
    async def user(pilot):
        while True:
            if debugger.notes:
                assert debugger.notes[-1].text.split()[-1].replace("`", "") in shown(pilot.app, "narration")
            assert "▸" in shown(pilot.app, "code")
            if not replay.upcoming:
                break
            await pilot.press("space")
            await job_ends(pilot)

    session = read_session(demo_folder() / f"{name}.session")
    with open_debugger(str(session.source.path)) as debugger:
        replay = replay_of(debugger, session)
        drive(RadbgApp(debugger, replay=replay), user, (80, 24))
    assert not replay.losses


def test_the_failed_round_shows_its_whole_story_on_the_smallest_screen():
    session, screens = read_session(demo_folder() / "failed-round.session"), []

    async def watch(pilot):
        while pilot.app.main.playback.replay.upcoming:
            await pilot.press("space")
            screens.append(" ".join(shown(pilot.app).split()))

    with open_debugger(str(session.source.path)) as debugger:
        drive(RadbgApp(debugger, replay=replay_of(debugger, session)), watch, size=(80, 24))
    story = [
        "5 on the stack %at %low %high %sum %word",
        "pop: no register is free for %sum",
        "Choose %sum and the 2 joined to it for spilling",
        "purged %sum",
        "%at rolled back",
        "pop: r2 for %sum.3",
    ]
    steps = [next(step for step, screen in enumerate(screens) if part in screen) for part in story]
    assert steps == sorted(set(steps))
