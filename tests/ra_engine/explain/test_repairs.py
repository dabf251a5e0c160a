"""The single changes that cure a failure."""

from dataclasses import replace
from itertools import islice
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ra_engine.explain import repairs
from ra_engine.explain.passes import checked_passes, with_repairs
from ra_engine.explain.wording import describe, repair_steps
from ra_engine.ir.tables import Tables
from ra_engine.ir.text.parse import parse_function
from tests.benchmarks import causes, mutations
from tests.ra_engine.importers.llvm import listings
from tests.validating import TWO_LEGS, failures

REFERENCE = "b0:\n %a = one\n %b = two\n use %a\n use %b\npass p\nb0:\n"


def sentences(failure):
    return [step.text for step in repair_steps(failure.explanation, failure)]


@pytest.mark.parametrize(
    ("allocated", "first"),
    [
        ("@r0 = one\n @r1 = two\n use @r0\n use @r0\n @r1 = copy @r1", "At line 13, read r1 instead of r0."),
        (
            "@r0 = one\n @r0 = two\n use @r0\n use @r1",
            "At line 11, write r1 instead of r0 (cures 2 failures).",
        ),
        (
            "@r0 = one\n @slot0 = spill @r0\n @r0 = two\n use @r1\n use @r0",
            "Reload r1 from slot0 before use at line 13.",
        ),
        (
            "@r0 = one\n @r0 = two\n @r1 = reload @slot0\n use @r1\n use @r0",
            "Store r0 to slot0 before two at line 11.",
        ),
    ],
)
def test_the_first_repair_undoes_the_mistake(allocated, first):
    assert sentences(failures(f"{REFERENCE} {allocated}")[0])[0] == first


def test_a_store_that_one_leg_lacks_goes_into_that_leg():
    [failure] = failures(TWO_LEGS.format(""))
    assert sentences(failure)[0] == "Store r0 to slot0 in b2."


def test_two_results_that_are_mixed_up_are_exchanged():
    moves = "@r0 = one\n @r1 = two\n @r3, @r2 = parallel-copy @r0, @r1\n @r0 = copy @r4\n @r1 = copy @r4"
    found = failures(f"{REFERENCE} {moves}\n use @r2\n use @r3")
    assert [failure.cause.line for failure in found] == [12, 12]
    assert "exchange" in sentences(found[0])[0] and "cures 2 failures" in sentences(found[0])[0]


def test_a_failure_that_the_pass_before_had_keeps_its_cause():
    """Reading the other register would cure it too, but registers were not yet given when it went wrong."""
    listing = (
        "1: %a{0} = one\n 2: %b{1} = two\n 5: @slot0 = spill %a{0}\n 6: @slot1 = spill %b{1}\n"
        " 7: %c{2} = reload @slot1\n 3: use %c{2}\n 8: %d{3} = copy %c{2}\n 4: use %b{1}\n"
    )
    function = parse_function(
        "target plain\nfunction f\nb0:\n 1: %a = one\n 2: %b = two\n 3: use %a\n 4: use %b\n"
        f"pass spill\nb0:\n {listing.format('', '', '', '')}"
        f"pass color\nb0:\n {listing.format('@r0', '@r1', '@r2', '@r3')}"
    )
    _, spilled, colored = checked_passes(function)
    assert spilled.failures[0].cause.instruction == colored.failures[0].cause.instruction == 7


def test_failures_with_one_repair_have_one_cause():
    first, second = failures(f"{REFERENCE} @r0 = one\n @r0 = two\n use @r0\n use @r1")
    assert first.cause.line == second.cause.line == 11


def test_two_mistakes_on_one_value_have_no_repair():
    [failure] = failures(
        "b0:\n %a = one\n call\n use %a\npass p\nb0:\n @r0 = one\n call ; clobbers(r[0-15])\n use @r1"
    )
    assert sentences(failure) == ["No single change that radbg tried cures it."]


@pytest.mark.parametrize("names", [("", ""), ("%a", "%a"), ("%s", "%t")])
def test_names_do_not_sway_the_repairs(names):
    moves = "{}@slot0 = spill @r0\n @r0 = two\n {}@r1 = reload @slot1".format(*names)
    [failure] = failures(f"{REFERENCE} @r0 = one\n {moves}\n use @r1\n use @r0")
    assert [repair.text for repair in failure.repairs[:2]] == [
        "read slot0 instead of slot1",
        "write slot1 instead of slot0",
    ]


def test_a_failure_beyond_the_bounded_search_gets_its_repairs_on_demand(monkeypatch):
    monkeypatch.setattr(repairs, "_MOST_SEARCHED", 0)
    function = parse_function(
        f"target plain\nfunction f\n{REFERENCE} @r0 = one\n @r1 = two\n use @r0\n use @r0"
    )
    checked = checked_passes(function)[-1]
    [failure] = checked.failures
    assert failure.repairs is None
    found = with_repairs(checked.snapshot, checked.reference, function.target, failure)
    assert describe(found, function.target).repairs[0].text == "read r1 instead of r0"
    assert found.blame == failure.blame


@settings(max_examples=8, phases=[Phase.generate], deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10_000))
def test_the_whole_validator_confirms_each_repair_of_a_mutated_allocation(seed):
    function, random = mutations.allocated(seed), Random(seed)
    final = function.snapshots[-1]
    for mutate in mutations.MUTATIONS.values():
        for _, mutant in islice(mutations.mutants(final, function.target, mutate, random), 1):
            mutated = replace(
                function, snapshots=(function.reference_of(final), replace(mutant, tables=Tables()))
            )
            assert not list(causes.broken_repairs(checked_passes(mutated)[-1]))


def test_the_edited_line_of_a_real_log_is_among_the_repairs():
    names = "aco/spill_sgpr_small.mesa25.vega10.w64", "llvm/tinyspill.llvm22.x86_64"
    logs = [causes.FIXTURES / f"{name}.log.xz" for name in names]
    tally = causes.measure(logs, mutants=16, seed=0)
    assert tally.repairs and not tally.broken
    assert tally.among.total() >= 0.85 * tally.made.total()


def test_no_rematerialization_is_proposed_from_a_value_that_nothing_defines():
    function = parse_function(
        "target plain\nfunction f\nb0:\n %a = input\n %b = load %a\n %c = neg %b\n store %r, %c\n"
        "pass p\nb0:\n %a@r0 = input\n %b@r0 = load %a@r0\n %c@r1 = neg %b@r0\n store %a@r0, %c@r1"
    )
    assert "undefined-value" in [failure.kind for failure in checked_passes(function)[-1].failures]


def test_an_argument_that_the_listing_no_longer_names_does_not_survive_a_call():
    call, end = "CALL64pcrel32 @g, <regmask $rbx $ebx $bx $bl $bh>", "RET 0, $rax"
    before = f"%0:gr64 = COPY $rsi\n{call}\n$rax = COPY %0:gr64\n{end}"
    failure = listings.verdict(before, f"{call}\n$rax = COPY $rbx\n{end}").failures[0]
    assert sentences(failure) == ["Copy $rsi to $rbx before CALL64pcrel32 at line 12 (cures 2 failures)."]
