from radbg.cli.debugging import open_debugger
from radbg.debugger.commands.dispatch import finished, replay_of
from radbg.debugger.session import anchors
from radbg.debugger.session.file import read_session
from radbg.debugger.state import Cursor
from tests.debugging import BROKEN, CLEAN, FIXTURES, MISCOMPILE, ask, debugging, written
from tests.radbg.debugger.commands.test_reload import GROWN


def replayed(debugger, path):
    replay = replay_of(debugger, read_session(path))
    while replay.upcoming:
        finished(replay.play())
    return replay


def test_every_instruction_of_a_real_log_is_found_by_the_text_of_its_anchor():
    with open_debugger(str(MISCOMPILE)) as debugger:
        for position in range(len(debugger.snapshot.instructions)):
            cursor = debugger.at(position)
            anchor = anchors.from_text(anchors.as_text(anchors.anchor_at(debugger.trace, cursor)))
            assert anchors.find(debugger.trace, anchor) == (cursor, False)


def test_operations_are_found_in_an_allocation_that_spills():
    plain, spilling = (FIXTURES / "ir3" / f"tiny_swap.a630{kind}.log.xz" for kind in ("", ".spillall"))
    with open_debugger(str(plain)) as before, open_debugger(str(spilling)) as after:
        first = before.function.snapshot(0)
        operations = [
            at
            for at, op in enumerate(before.snapshot.instructions)
            if op.role == "operation" and op.id in first.ids
        ]
        assert len(operations) > 10
        for position in operations:
            found = anchors.find(after.trace, anchors.anchor_at(before.trace, before.at(position)))
            assert not found.is_gone
            original = before.snapshot.instructions[position]
            again = found.cursor.snapshot_in(after.trace).instructions[found.cursor.position]
            assert (again.opcode, [d.value.name for d in again.defs]) == (
                original.opcode,
                [d.value.name for d in original.defs],
            )


def test_a_session_survives_a_fix_that_moves_every_line_and_function(tmp_path):
    path = tmp_path / "hunt.session"
    with debugging(tmp_path, BROKEN) as debugger:
        commands = "note opened", "break line 26", "continue", "note read", "step", "bookmark last", "goto 22"
        ask(debugger, *commands, f"save {path}")
    with debugging(tmp_path, CLEAN, GROWN) as fixed:
        replay = replayed(fixed, path)
        assert fixed.instruction.opcode == "add"
        assert [note.cursor for note in fixed.notes] == [Cursor(1, 1, 0), Cursor(1, 1, 7)]
        assert fixed.bookmarks == {"last": Cursor(1, 1, 8)}
        assert fixed.breakpoints[2].cursor == Cursor(1, 1, 7)
    assert not replay.losses


def test_a_replay_reports_each_anchor_that_is_gone(tmp_path):
    path = tmp_path / "hunt.session"
    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        ask(debugger, "continue", "goto :20 of looping", "break", "break b1", "delete 3", f"save {path}")
    written(
        tmp_path, CLEAN.partition("  . ")[0].replace("20: @slot0 = spill %x@r1", "20: @slot0 = spill %n@r0")
    )
    with open_debugger(str(tmp_path / "run.ra")) as debugger:
        losses = [loss.partition(": ")[2] for loss in replayed(debugger, path).losses]
    assert losses == [
        "function two_legs is gone",
        "spill %x in b0 is gone; the cursor is where it stood",
        "the breakpoint's spill %x in b0 is gone",
    ]
