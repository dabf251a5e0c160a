import pytest

from ra_engine.explain.passes import checked_passes
from ra_engine.explain.records import Mistake
from ra_engine.ir.errors import InputError
from tests.importing import failures, is_clean
from tests.ra_engine.importers.gcc.gcc_logs import (
    FIXTURES,
    dumps_of,
    functions_in,
    kinds,
    text_of,
    unchecked_uses,
)

BROKEN = {
    "real_narrow_spill.halfsaved.gcc11.x86_64": ("area", 807, 783),
    "real_wrong_remat.tooearly.gcc12.x86_64": ("shuffle", 2525, 2461),
    "early_clobber.asm.gcc12.x86_64": ("early", 945, 945),
    "landing_pad_wrong_register.throws.gcc12.x86_64": ("_Z7retriedPKlld", 7761, 7761),
    "live_across_local_call.local.gcc12.x86_64": ("over_unknown", 4081, 4049),
    "stale_elimination.equiv.gcc12.riscv64": ("address", 4906, 4902),
    "wrong_remat.tinyremat.gcc12.riscv64": ("constants", 2366, 2363),
}
RIGHT = sorted({path.name.removesuffix(".log.xz") for path in FIXTURES.glob("*.xz")} - BROKEN.keys())


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_allocation_is_clean(name):
    functions = functions_in(text_of(name)).values()
    assert functions
    assert [function.name for function in functions if not is_clean(function)] == []


@pytest.mark.parametrize("name", BROKEN)
def test_a_wrong_allocation_fails_at_its_read_and_names_its_cause(name):
    function, read, cause = BROKEN[name]
    found = failures(functions_in(text_of(name))[function])
    assert (read, cause) in [(failure.site.line, failure.cause.line) for failure in found]


@pytest.mark.parametrize(
    ("name", "function", "mistake", "decision"),
    [
        ("real_narrow_spill.halfsaved.gcc11.x86_64", "area", Mistake.TOO_NARROW, ("split", 613)),
        ("real_wrong_remat.tooearly.gcc12.x86_64", "shuffle", Mistake.MISSING_RELOAD, ("remat", 2019)),
    ],
)
def test_a_real_miscompile_has_a_repair_and_a_guilty_decision(name, function, mistake, decision):
    (failure,) = list(checked_passes(functions_in(text_of(name))[function]))[-1].failures
    assert failure.mistake.what is mistake
    assert failure.repairs
    assert (failure.blame.decision.kind, failure.blame.decision.line) == decision


def test_rtl_is_shown_in_one_short_line_with_the_logs_own_line_number():
    text = text_of("tiny.gcc12.x86_64")
    code = {each.text: each.line for each in functions_in(text)["sum"].snapshots[-1].instructions()}
    assert {"flags = cmp(si:DI, 0)", "if (flags <= 0) goto L34", "cx:DI = cx ^ [ax*8+di]"} <= code.keys()
    assert text.split("\n")[code["cx:DI = cx ^ [ax*8+di]"] - 1].startswith("(insn 15 ")


def test_a_register_that_ira_chose_is_a_decision_of_lra_that_follows_iras():
    function = functions_in(text_of("tiny.gcc12.x86_64"))["keep"]
    of_ira, of_lra = (each.decisions for each in function.snapshots if each.decisions is not None)
    kept = next(each for each in of_lra if each.text.startswith("bx for"))
    assert kept.text == f"{of_ira[kept.follows - 1].text}, as IRA chose"
    assert kept.instructions == (2,)
    assert [each.number for each in (*of_ira, *of_lra)] == list(range(1, len(of_ira) + len(of_lra) + 1))


def test_reloads_that_were_undone_are_no_decisions_and_slots_have_their_stores():
    last = functions_in(text_of("tinyspill.gcc16.x86_64"))["looped"].snapshots[-1]
    code = {each.id: each for each in last.instructions()}
    for decision in last.decisions:
        assert decision.instructions and code.keys() >= set(decision.instructions)
    slots = [each for each in last.decisions if each.kind == "slot"]
    assert len(slots) == 3
    assert all(
        code[number].defs[-1].location == slot.location for slot in slots for number in slot.instructions
    )


def test_iras_copies_are_merged_values_where_both_got_one_register():
    functions = functions_in(text_of("tinyspill.gcc16.x86_64")) | functions_in(text_of("tiny.gcc12.x86_64"))
    states = {
        name: {group.state for group in functions[name].snapshots[1].tables.merged} for name in functions
    }
    assert "committed" in states["add3"]
    assert "rolled back" in states["looped"]


def test_the_source_map_has_lines_variables_and_frequencies():
    source = functions_in(text_of("tinyspill.gcc16.x86_64"))["looped"].source
    assert {(line.file, line.line) for line in source.lines.values()} >= {("tinyspill.c", 15)}
    assert {("a",), ("n",)} <= set(source.variables.values())
    assert max(source.frequencies.values()) == pytest.approx(9.09, abs=0.01)
    assert sum(register.file == "gpr" for register in source.registers) == 15


def test_without_iras_input_only_lra_is_checked():
    function = functions_in(text_of("tinyspill-short.gcc16.x86_64"))["two"]
    assert is_clean(function)
    assert list(function.passes_not_checked) == ["ira"]


def test_a_call_to_a_function_with_no_final_listing_counts_as_unchecked():
    name = "local.gcc12.x86_64"
    leaf, caller = dumps_of(name, "leaf"), dumps_of(name, "over_leaf")
    assert unchecked_uses(functions_in("".join(leaf + caller))["over_leaf"]) == 0
    assert unchecked_uses(functions_in("".join(leaf[:-1] + caller))["over_leaf"]) > 0


def test_a_constant_that_lra_put_in_the_pool_counts_as_unchecked():
    assert unchecked_uses(functions_in(text_of("tinyremat.gcc12.aarch64"))["pool"]) == 2


@pytest.mark.parametrize("share", [0.2, 0.8, 0.95])
def test_a_log_that_is_cut_short_is_unchecked(share):
    *earlier, lra, _ = dumps_of("tiny.gcc12.x86_64", "sum")
    assert functions_in("".join(earlier) + lra[: int(len(lra) * share)])["sum"].unchecked


def test_a_dump_of_other_passes_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="radbg flags gcc"):
        functions_in(dumps_of("tiny.gcc12.x86_64", "sum")[0])


@pytest.mark.parametrize(
    ("remarks", "kind"),
    [
        (
            "****** Splitting a hard reg after assignment #8: ******\n\ndeleting insn with uid = 7.",
            "out-of-registers",
        ),
        ("****** Splitting a hard reg after assignment #8: ******\n\nEMERGENCY DUMP:", "out-of-registers"),
        ("********** Local #9: **********\n\nEMERGENCY DUMP:", "crash"),
    ],
)
def test_an_allocator_that_gave_up_is_one_failure(remarks, kind):
    *earlier, lra, _ = dumps_of("tinyspill.gcc16.x86_64", "two")
    lra = lra.replace("\nDataflow summary:", f"\n{remarks}\n\nDataflow summary:").replace("0 ax", "2 cx", 1)
    assert kinds(functions_in("".join([*earlier, lra]))["two"]) == {kind}
