import re
from pathlib import Path

import pytest

from ra_engine.faults.registry import FAULTS
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.debugger.commands.dispatch import perform
from tests.debugging import CLEAN, FIXTURES, MISCOMPILE, ask, debugging, follow

FAULT_PROGRAMS = Path(__file__).parents[3] / "traces" / "faults"


def test_a_failure_names_value_location_cause_path_and_pass(broken):
    headline, cause, *rest = ask(broken, "continue", "why").splitlines()
    assert "expects %x in r1, but on the path b0 → b1 → b2 r1 holds %t" in headline
    assert cause.split(None, 1) == [
        "cause",
        "add at line 22 overwrites r1 with %t while %x is still needed there.",
    ]
    assert [line.split()[0] for line in rest if line[2] != " "] == ["repair", "actual", "expected", "pass"]
    assert "It first fails in pass allocate; the one before, input, is clean." in rest[-1]


def test_each_step_is_a_link(broken):
    ask(broken, "continue")
    follow(broken, "why", "cause")
    assert broken.instruction.opcode == "add"
    ask(broken, "back")
    follow(broken, "why", "expected")
    assert broken.instruction.opcode == "load"


def test_the_real_miscompile_stores_five_lines_too_late():
    with open_debugger(str(MISCOMPILE)) as debugger:
        assert "actual undef" in ask(debugger, "continue")
        assert debugger.instruction.line == 1167
        answer = ask(debugger, "why")
    assert "The store of %306 to scratch2 is at line 1172: it comes five lines too late." in answer
    assert "first fails in pass After Spilling" in answer


@pytest.mark.parametrize(
    "fault", [each for each in FAULTS.values() if each.first_fails_in], ids=lambda each: each.name
)
def test_each_fault_is_traced_to_its_pass_and_a_decision(fault, tmp_path):
    trace = str(tmp_path / "fault.trace")
    main(["run", str(FAULT_PROGRAMS / f"{fault.name}.ra"), "--fault", fault.name, "-o", trace])
    with open_debugger(trace) as debugger:
        answer = ask(debugger, "continue", "why")
    assert f"It first fails in pass {fault.first_fails_in};" in answer
    assert re.search(r"%\w", answer.splitlines()[0])
    assert re.search(r"line \d", answer)
    assert "path" in answer
    assert re.search(r"decision \d+ +Pass ", answer)


def test_a_reload_is_explained_by_the_decision_that_put_it_there(clean):
    answer = ask(clean, "goto :21", "why")
    assert "This reload was added by pass allocate." in answer
    assert "spill %x. Reason: its next use is 40 away. Alternatives: spill %n." in answer
    assert "It reads slot0, which holds %x, written by spill." in answer


def test_a_log_without_decisions_says_that_they_are_not_recorded():
    with open_debugger(str(MISCOMPILE)) as debugger:
        assert "decisions are not recorded" in ask(debugger, "goto 1165", "why")


def test_a_register_is_followed_back_through_reload_and_spill(clean):
    headline, *steps = ask(clean, "goto end", "why r2").splitlines()
    assert headline == "r2 holds %x."
    assert [re.split(r"\s{2,}", step.strip())[1] for step in steps[:5]] == [
        "r2 is reloaded from slot0 by reload.",
        "slot0 is stored from r1 by spill.",
        "load defines %x in r1.",
        "One way from there to here is b0 → b1 → b2.",
        "%x is also in r1 and slot0.",
    ]


def test_an_overdefined_register_tells_what_each_path_brings(tmp_path, broken):
    answer = ask(broken, "goto :7", "delete all", "why r1")
    assert "overwrites r1" in answer  # it fails here, so that is what matters
    path = tmp_path / "unread.ra"
    path.write_text((tmp_path / "run.ra").read_text().replace("%x@r1\n", "%n@r0\n").replace("%x\n", "%n\n"))
    with open_debugger(str(path)) as debugger:
        answer = ask(debugger, "goto :7", "why r1")
    assert "r1 is overdefined" in answer
    assert "It is dead" in answer
    assert "On the path b0 → b2, r1 is %x" in answer
    assert "On the path b1 → b2, r1 is %t" in answer


def test_a_register_that_nothing_writes_is_undef(clean):
    assert ask(clean, "why r7").startswith("r7 is undef")


def test_why_explains_the_selected_operand(clean):
    assert ask(clean, "goto :2", "select next", "why").startswith("load at line 19 reads %n from r0.")
    assert ask(clean, "select previous", "why").startswith("load defines %x in r1.")


def test_print_follows_a_value_through_its_names_in_every_pass(clean):
    answer = ask(clean, "goto b1", "print %x.1")
    assert "is in r1 and slot0" in answer
    assert re.search(r"input +%x\n +allocate +%x in r1, %x.1 in r2", answer)


def test_a_value_is_followed_through_a_pass_that_renumbers_all():
    with open_debugger(str(MISCOMPILE)) as debugger:
        assert re.search(r"After Instruction Selection +not there", ask(debugger, "continue", "print %304"))
        original = ask(debugger, "goto 1131", "select %13", "pass first", "print")
        name = debugger.instruction.defs[0].value.name
        assert name != "13"
        assert re.search(rf"Selection +%{name}\n +After Spilling +%13\n", original)


def test_a_phi_is_followed_into_memory_and_back():
    with open_debugger(str(FAULT_PROGRAMS.parent / "demos" / "affinities.trace")) as debugger:
        assert re.search(r"lower-copies +.*%e\.1 in r\d", ask(debugger, "print %e"))


def test_a_part_of_a_value_is_found_where_it_was_stored():
    with open_debugger(str(MISCOMPILE)) as debugger:
        assert ask(debugger, "goto 1175", "why %306").startswith("Here %306 is in scratch2.")


def test_execute_finds_a_run_that_shows_the_wrong_bytes(broken):
    answer = ask(broken, "continue", "execute")
    assert "b0 → b1 → b2" in answer
    actual, right = re.search(r"r1 +overdefined +(\w{8}) +should be (\w{8})", answer).groups()
    assert actual != right
    assert actual in ask(broken, "info registers")
    assert actual not in ask(broken, "step", "info registers")


@pytest.mark.parametrize(
    ("log", "spelling"),
    [
        ("ir3/slot-shared.tiny_spill.a630.spillall", r"add\.f r3\.x‹%ssa_33›"),
        ("llvm/reload_wrong_slot.tinyspill.llvm22.x86_64", r"\$r\w+‹%\d+›"),
        ("nv50/slot-shared.spill_loop.nvc0", r"%r\w+@\$r\d"),
    ],
)
def test_listings_get_the_names_or_registers_that_they_do_not_print(log, spelling):
    with open_debugger(str(FIXTURES / f"{log}.log.xz")) as debugger:
        assert re.search(spelling, ask(debugger, "continue", "info code"))
        assert "cause" in ask(debugger, "why")


def test_the_link_to_a_value_that_is_gone_quotes_its_name(tmp_path):
    with debugging(tmp_path, CLEAN.replace("%unused", '%"it\'s"').replace("copy %n", "load %n")) as debugger:
        link = perform(debugger, 'why "%it\'s"').rows[1].link
        assert "Pass allocate has no %it's." in ask(debugger, link)


def test_failures_of_one_instruction_with_one_cause_are_told_once():
    with open_debugger(str(FAULT_PROGRAMS.parent / "demos" / "landing_pad.log.xz")) as debugger:
        answer = ask(debugger, "pass failing", "continue", "why")
    assert answer.count("✗") == 1 and "The same cause gives 2 more failures here." in answer
