from itertools import product

import pytest

from ra_engine.analysis.cost import figures
from ra_engine.ir.text.parse import parse_function
from ra_engine.passes.context import Context
from ra_engine.passes.lower.lower_copies import lower_copies
from ra_engine.pipeline import Options, allocate
from tests.engine_checks import allocated, decisions, first_failure


def work_of(function):
    return dict(figures(function.snapshots[-1], function.target).counts)


def test_a_callee_saved_register_that_the_program_overwrites_is_restored():
    function = allocated("""
        target x86-64
        function f
        b0:
          %leaf = input
          fixed(rbx) %vendor = cpuid %leaf
          branch %leaf -> b1, b2
        b1:
          ret %vendor
        b2:
          ret %leaf
    """)
    [saving] = [made for made in decisions(function, "copy") if "restore" in made.text]
    assert len(saving.instructions) == 3


def test_parts_stay_inside_their_tuples_and_ties_and_phis_need_no_copy():
    function = allocated("""
        target plain
        function f
        entry:
          fixed(r3) %n, %pair:r*2 = input ; effect
          %low, %high = split %pair
          jump -> loop
        loop:
          %sum = phi %high from entry, %next from loop
          %next = mac %n, tied(0) %sum
          branch %next -> loop, done
        done:
          %result:r*2 = collect %low, %next
          return %result
    """)
    assert work_of(function) == {}
    assert {group.state for group in function.snapshots[-1].tables.merged} == {"committed"}
    assert [block.name for block in function.snapshots[-1].blocks] == ["entry", "loop", "done"]


def test_a_tied_operand_that_lives_on_is_copied_and_the_decision_names_the_interference():
    function = allocated("""
        target plain
        function f
        b0:
          %x = input ; effect
          %y = increment tied(0) %x
          return %x, %y
    """)
    refusal = decisions(function, "coalesce")[-1]
    assert work_of(function) == {"copy": 1}
    assert {"%x", "%y"} <= set(refusal.reason.split())


def test_a_value_steps_aside_for_a_tuple_instead_of_being_spilled():
    function = allocated(
        """
        target plain
        function f
        b0:
          fixed(r0) %a, fixed(r1) %b, fixed(r2) %c, fixed(r3) %d = input ; effect
          store %a, %b, %c, %d
          %pair:r*2 = load
          store %pair, %b, %c
          call fixed(r1) %b, fixed(r2) %c
        """,
        registers={"r": 4},
    )
    assert set(work_of(function)) == {"copy"}


def test_an_operation_reads_a_part_inside_the_tuple_that_it_also_reads():
    function = allocated(
        """
        target plain
        function f
        b0:
          %pair:r*2 = input ; effect
          %x, %y = split %pair
          store %pair, %y
        """,
        registers={"r": 2},
    )
    assert work_of(function) == {}


def test_one_copy_into_a_special_register_serves_all_reads_until_it_is_overwritten():
    program = """
        target amd
        function f
        b0:
          %mask:s = input ; effect
          read fixed(m0) %mask
          jump -> b1
        b1:
          {}
          read fixed(m0) %mask
          read fixed(m0) %mask
    """
    assert work_of(allocated(program.format("nothing"))) == {"copy": 1}
    assert work_of(allocated(program.format("call ; clobbers(m0)"))) == {"copy": 2}


def test_a_linear_register_avoids_the_values_of_lanes_that_wait_on_the_other_leg():
    function = allocated("""
        target amd
          file v 2
          class lv file v physical
          file scratch memory
          class v file v spill scratch
        function f
        b0:
          fixed(v1) %waiting:v = input ; effect
          branch -> b1, b2
        b1:
          %linear:lv = start ; effect
          end %linear
          jump -> b3 logical, b2 physical
        b2:
          store %waiting
          jump -> b3
        b3:
          return
    """)
    by_opcode = {code.opcode: code for code in function.snapshots[-1].instructions()}
    assert by_opcode["end"].uses[0].location != by_opcode["store"].uses[0].location


def test_a_logical_edge_that_cannot_be_split_keeps_its_copies_in_the_fork():
    allocated(
        """
        target merged
        function f
        b0:
          %a:r, %b:r = input ; effect
          branch %a -> b1, b2 logical
        b1:
          %c:r = add %a, %b
          jump -> b2
        b2:
          %x:r = phi %a from b0, %b from b1
          %y:r = phi %b from b0, %c from b1
          return %x, %y
        """,
        registers={"r": 3},
    )


@pytest.mark.parametrize("prespill", [True, False])
def test_irreducible_and_unreachable_code_and_a_branch_with_a_result_are_allocated(prespill):
    allocated(
        """
        target plain
        function f
        b0:
          %n, %m = input ; effect
          branch %n -> left, right
        left:
          %a = phi %n from b0, %count from right, %lost from nowhere
          %p, %q = input ; effect
          branch %p, %q -> right, done
        right:
          %b = phi %m from b0, %a from left
          %count = decrement_and_branch %b -> left, done
        nowhere:
          %lost = input
          jump -> left
        done:
          %r = phi %a from left, %count from right
          return %r, %m
        """,
        registers={"r": 2},
        prespill=prespill,
    )


def test_running_out_of_registers_names_the_place_the_class_and_the_values():
    program = parse_function("""target plain
        function f
        b0:
          %a = input ; effect
          %b = input ; effect
          %c = input ; effect
          store %a, %b, %c
    """)
    name, failure = first_failure(allocate(program, Options({"r": 2})))
    assert (name, failure.kind, failure.site.line) == ("color", "out-of-registers", 7)
    assert all(word in failure.message for word in ("Class r", "store", "%a", "%b", "%c"))


def test_every_parallel_copy_of_four_registers_is_lowered_to_the_same_effect():
    for sources in product(range(4), repeat=4):
        copy = f"@r0, @r1, @r2, @r3 = parallel-copy {', '.join(f'@r{source}' for source in sources)}"
        function = parse_function(f"target plain\nfunction f\nb0:\n  {copy}\n")
        lowered = lower_copies(function.snapshots[0], Context(function.snapshots[0], function.target))
        registers = list(range(4))
        for step in lowered.instructions():
            assert len(step.defs) == 1 or (step.opcode, len(step.defs)) == ("swap", 2)
            read = [registers[use.location.start // 4] for use in step.uses]
            for result, content in zip(step.defs, read, strict=True):
                registers[result.location.start // 4] = content
        assert tuple(registers) == sources
