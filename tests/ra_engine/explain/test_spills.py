"""What spills cost, and the reason for each."""

import pytest

from ra_engine.explain.spills import avoidable
from ra_engine.explain.spills.loops import spills_of
from ra_engine.ir.text.parse import parse_function
from ra_engine.sources import open_run
from tests.benchmarks import spills as benchmark

# %x waits in a slot while the loop runs, in which %n, %y and %t take three registers.
LOOP = """\
target small
  file r {registers}
  file slot memory
  class r file r spill slot
  class slot file slot
function f
b0:
  1: %n = input
  2: %x = load %n
  3: %y = load %n
  4: jump -> b1
b1:
  5: %t = add %n, %y
  10: fence{constraint}
  6: store %t, %y
  7: store %x, %n
  8: branch %n -> b1, b2
b2:
  9: ret
pass allocate
b0:
  1: @r0 = input
  2: @r2 = load @r0
  20: @slot0 = spill @r2
  3: @r1 = load @r0
  4: jump -> b1
b1:
  5: @r2 = add @r0, @r1
  10: fence{constraint}
  6: store @r2, @r1
  21: @r2 = reload @slot0
  7: store @r2, @r0
  8: branch @r0 -> b1, b2
b2:
  9: ret
"""


def spills(registers, constraint=""):
    return spills_of(parse_function(LOOP.format(registers=registers, constraint=constraint)))


def real(name):
    with open_run(benchmark.FIXTURES / f"{name}.log.xz") as run:
        return spills_of(next(iter(run.functions)))


def test_without_frequencies_a_loop_runs_ten_times():
    found = spills(3)
    assert [(loop.header, loop.depth, loop.spills, loop.reloads, loop.cost) for loop in found.loops] == [
        ("b1", 1, 0, 1, 10),
        ("b0", 0, 1, 0, 1),
    ]


def test_pressure_names_the_values_that_have_the_registers():
    [value] = spills(3).loops[0].values
    reason = value.reason
    assert (value.term.name, reason.cause, reason.need, reason.limit) == ("%x", "pressure", 4, 3)
    assert {term.name for term in reason.holders} == {"%n", "%y", "%t"}


def test_values_that_only_pass_through_a_loop_are_told_apart():
    text = LOOP.replace("  4: jump -> b1\nb1:\n  5: %t", "  11: %z = load %n\n  4: jump -> b1\nb1:\n  5: %t")
    text = text.replace(
        "  3: @r1 = load @r0", "  3: @r1 = load @r0\n  11: @r2 = load @r0\n  22: @slot1 = spill @r2"
    )
    text = text.replace("9: ret\npass", "9: ret %z\npass").removesuffix("9: ret\n")
    text += "23: @r0 = reload @slot1\n  9: ret @r0\n"
    reason = spills_of(parse_function(text.format(registers=3, constraint=""))).loops[0].values[0].reason
    assert (reason.need, reason.idle) == (5, 1)


def test_a_register_that_is_free_all_along_makes_it_avoidable():
    reason = spills(4).loops[0].values[0].reason
    assert (reason.cause, reason.registers) == ("avoidable", ("r3",))


def test_a_register_that_an_instruction_takes_is_a_constraint():
    reason = spills(4, " ; clobbers(r3)").loops[0].values[0].reason
    assert (reason.cause, reason.registers, reason.site.instruction) == ("constraint", ("r3",), 10)


def test_a_call_leaves_only_the_registers_that_it_preserves():
    text = LOOP.replace("6: store %t, %y", "6: call %t ; clobbers(r[2-5])")
    text = text.replace("6: store @r2, @r1", "6: call @r2 ; clobbers(r[2-5])")
    reason = spills_of(parse_function(text.format(registers=6, constraint=""))).loops[0].values[0].reason
    assert (reason.cause, reason.site.instruction, reason.need, reason.limit) == ("call", 6, 3, 2)


def test_a_claim_that_the_validator_rejects_is_not_made(monkeypatch):
    monkeypatch.setattr(avoidable.FileScan, "free_throughout", lambda scan, _: 0b010)  # r1, which holds %y
    assert spills(3).loops[0].values[0].reason.cause == "pressure"


def test_a_function_with_no_allocation_is_not_counted():
    function = parse_function("target plain\nfunction f\nb0:\n %a = one\n ret %a")
    assert spills_of(function).skipped == "its allocation is not finished"


@pytest.mark.parametrize(
    ("target", "variables", "preserved"),
    [("x86_64", {"in", "out", "gain", "bias"}, 6), ("aarch64", {"in"}, 10)],
)
def test_a_real_loop_has_its_line_its_variables_and_its_call(target, variables, preserved):
    loop = real(f"hot.llvm22.{target}").loops[0]
    assert (loop.source.file, loop.source.line) == ("hot.c", 4)
    assert {value.term.variable for value in loop.values} == variables
    reasons = {(v.reason.cause, v.reason.callee, v.reason.line.line, v.reason.limit) for v in loop.values}
    assert reasons == {("call", "trace", 8, preserved)}


@pytest.mark.parametrize(("target", "registers"), [("x86_64", 15), ("aarch64", 31)])
def test_hoisted_addresses_are_traced_to_their_variables(target, registers):
    loop = real(f"blend.llvm22.{target}").loops[0]
    assert loop.source.line == 5
    assert {(v.reason.cause, v.reason.need, v.reason.limit) for v in loop.values} == {
        ("pressure", 46, registers)
    }
    assert all({"a", "b", "c"} & set(value.term.inputs) for value in loop.values)


def test_counts_costs_and_lines_agree_with_llvms_remarks():
    tally = benchmark.Tally()
    for log in benchmark.FIXTURES.glob("*.log.xz"):
        tally.add_log(log)
    assert tally.loops == tally.agreeing == tally.same_cost == tally.same_line == 4
