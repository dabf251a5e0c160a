"""Go's logs in each form, and what is told beside the verdict."""

import lzma
import pickle
from pathlib import Path

import pytest

from ra_engine.checking import check
from ra_engine.explain.passes import checked_passes
from ra_engine.explain.wording import describe
from ra_engine.importers import go
from ra_engine.ir.source import SourceLine
from radbg.cli.main import main
from tests.mesa_logs import fixture, functions_in, outcome

FIXTURES = Path(__file__).parents[3] / "fixtures/go"
PAGE = FIXTURES / "tiny-Walk.html.go1.26.amd64.html.xz"


def function_in(name, function):
    return next(found for found in functions_in("go", fixture("go", name)) if found.name == function)


def first_failure(name, function):
    found = function_in(name, function)
    failure = checked_passes(found)[-1].failures[0]
    return failure, describe(failure, found.target)


@pytest.mark.parametrize(
    "name",
    [
        "tiny.trace.go1.26.amd64",
        "tiny-Walk.pair.go1.19.386",
        "tiny-Walk.passes.go1.19.amd64",
        "swap.trace.go1.26.arm64",
        "zero.trace.go1.26.arm64",
        "shadow.trace.go1.26.amd64",
        "tuples.trace.go1.26.386",
        "calls.trace.go1.19.riscv64",
        "keepalive.trace.go1.26.amd64",
        "mix.trace.go1.22.loong64",
        "mix.trace.go1.20.ppc64le",
    ],
)
def test_a_right_allocation_is_proven_on_the_machine_that_it_is_for(name):
    functions = functions_in("go", fixture("go", name))
    assert {function.target.name for function in functions} == {name.rpartition(".")[2].removesuffix("le")}
    report = check(FIXTURES / f"{name}.log.xz")
    assert (report.verdict, report.totals.unchecked, report.totals.checked > 0) == ("clean", 0, True)


def test_a_page_gives_the_code_that_the_trace_gives():
    [page] = functions_in("go", lzma.decompress(PAGE.read_bytes()).decode())
    traced = function_in("tiny.trace.go1.26.amd64", "Walk")
    for ours, theirs in zip(page.snapshots, traced.snapshots, strict=True):
        assert {(code.id, code.signature, code.defs) for code in ours.instructions() if not code.branch} == {
            (code.id, code.signature, code.defs) for code in theirs.instructions() if not code.branch
        }
    assert check(PAGE).verdict == "clean"


def test_a_failure_in_a_page_is_named_by_block_and_value():
    text = lzma.decompress(PAGE.read_bytes()).decode()
    start = text.index('regalloc-exp"')
    [page] = functions_in("go", text[:start] + text[start:].replace("SUBQ", "ADDQ", 1))
    site = checked_passes(page)[-1].failures[0].site
    assert (str(site), site.line) == ("b4:20", text.count("\n", 0, start) + 1)


def test_a_reload_from_the_slot_of_a_narrower_phi_is_blamed_with_its_decision():
    failure, told = first_failure("real_narrow_slot", "Relay")
    assert (failure.site.line, told.actual) == (801, "only its bytes 0:2")
    assert told.mistake.text == (
        "LoadReg at line 835 takes %v179 from x0[int16], where StoreReg at line 825 put only its bytes 0:2."
    )
    assert told.repairs[0].text.startswith("reload from new_slot, not x0[int16]")
    assert failure.blame.decision.text == "reload %v179 from x0[int16] into AX, on the edge b4 → b2"


def test_a_byte_in_a_float_register_overruns_its_slot():
    failure, told = first_failure("real_byte_in_float_register", "Mix")
    assert "writes 8 bytes to ~r0[uint8], which has 1" in told.message
    assert (failure.cause.opcode, failure.blame.decision.text) == ("Phi", "F0 for %v21")


def test_a_use_above_its_definition_is_the_fault_of_the_input():
    failure, _ = first_failure("real_use_before_definition", "Wander")
    assert (failure.site.line, failure.cause.line, failure.blame.pass_index) == (818, 44, 0)


def test_the_commentary_becomes_decisions():
    decisions = function_in("tiny.trace.go1.26.amd64", "Walk").snapshots[-1].decisions
    reasons = {decision.text: decision.reason for decision in decisions}
    assert reasons["DX for %v21"] == "its readers prefer DX"
    assert reasons["reload %v8 from bias[int] into BX"] == "%v20 reads it, and prefers BX"
    assert reasons["spill %v7 to n[int]"].startswith("it left AX at the start of b4")
    assert "rematerialize %v9 in CX, on the edge b1 → b2" in reasons


def test_every_move_has_a_decision_that_the_listing_bears_out():
    for function in functions_in("go", fixture("go", "swap") + fixture("go", "pressure")):
        before, after = function.snapshots
        added = {code.id for code in after.instructions()} - {code.id for code in before.instructions()}
        assert added <= {number for decision in after.decisions for number in decision.instructions}
        assert not any(decision.contradiction for decision in after.decisions)


@pytest.mark.parametrize(
    ("name", "file"),
    [("tiny.trace.go1.26.amd64", "./tiny.go"), ("tiny-Walk.passes", "./tiny.go"), ("tiny-Walk.pair", "")],
)
def test_values_have_their_variables_and_lines(name, file):
    source = function_in(name, "Walk").source
    assert (source.variables["v10"], source.lines[15]) == (("i",), SourceLine(file, 10))


def test_inlined_lines_are_not_taken_for_the_functions_own():
    text = fixture("go", "real_byte_in_float_register").replace("(+6) v35", "(+600) v35")
    lines = next(function for function in functions_in("go", text) if function.name == "Mix").source.lines
    assert lines[24] == SourceLine("./floatbyte.go", 17)
    assert lines[35] == SourceLine("", 600, inlined_at=SourceLine("./floatbyte.go", 18))


def test_functions_can_be_read_in_another_process():
    calls = go.deferred_functions(enumerate(fixture("go", "tiny.trace.go1.26.amd64").splitlines(), 1))
    assert [pickle.loads(pickle.dumps(call))().name for call in calls] == ["Walk", "step"]


@pytest.mark.parametrize(
    ("heading", "name", "reason"),
    [
        ("", "tiny.trace.go1.26.wasm", "is in no table of Go's opcodes"),
        ("GOARCH='wasm'\n", "tiny.trace.go1.26.wasm", "no table for GOARCH=wasm"),
        ("go version go1.99.0 linux/amd64\n", "tiny.trace.go1.26.amd64", "and this is 1.99"),
    ],
)
def test_what_no_table_covers_is_unchecked_and_never_fails(heading, name, reason):
    text = heading + fixture("go", name)
    assert outcome("go", text) == "unchecked"
    assert reason in functions_in("go", text)[0].unchecked


def test_the_environment_of_another_build_does_not_overrule_the_opcodes():
    assert outcome("go", "GOARCH=amd64\n" + fixture("go", "swap")) == "clean"


@pytest.mark.parametrize("end", ["shuffle Walk", "edge b4->b2", "    (-9) v5 = LoadReg"])
def test_a_trace_that_is_cut_short_is_unchecked(end):
    text = fixture("go", "tiny.trace.go1.26.amd64")
    [function] = functions_in("go", text[: text.index(end)])
    assert "cut short" in function.unchecked


def test_a_reduced_log_keeps_the_classes_that_its_operands_demand(tmp_path):
    [log], small = FIXTURES.glob("real_narrow_slot.*"), tmp_path / "small.ra"
    main(["reduce", str(log), "-o", str(small)])
    assert [finding.failure.kind for finding in check(small).findings] == ["wrong-value"]
