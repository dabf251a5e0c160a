"""Each rule about what a read must find, failing and passing."""

from ra_engine.ir.text.parse import parse_function
from ra_engine.validate.validator import Validator, validate_function
from tests.validating import TWO_LEGS, failures, kinds

DIAMOND = """
b0:
  %c@r0 = input
  %x@r1 = input
  branch %c@r0 -> b1, b2
b1:
  9: %y@r1 = input
  -> b3
b2:
  -> b3
b3:
  use {}
"""


def test_an_overdefined_register_that_nothing_reads_is_fine():
    assert kinds(DIAMOND.format("%c@r0")) == []


def test_reading_an_overdefined_register_fails_on_the_path_that_overwrites_it():
    [failure] = failures(DIAMOND.format("%x@r1"))
    assert (failure.kind, failure.expected, failure.actual) == ("overdefined", "%x", "%y")
    assert (failure.where, failure.path, failure.cause.instruction) == ("r1", ("b0", "b1", "b3"), 9)


def test_reading_a_register_that_was_never_written_is_undef():
    [failure] = failures("b0:\n %x@r0 = input\n use %x@r1")
    assert (failure.kind, failure.actual) == ("undef", "undef")
    assert {repair.text for repair in failure.repairs[:2]} == {
        "write r1 instead of r0",
        "read r0 instead of r1",
    }
    assert "%x in r0" in failure.steps[-1].text


HALF_OVER_FULL = """
b0:
  %full@r1 = input
  %half:h@{} = input
  use %full@r1
"""


def test_a_half_register_overlays_a_full_one_when_the_files_are_merged():
    assert kinds(HALF_OVER_FULL.format("h3"), "merged") == ["wrong-value"]
    assert kinds(HALF_OVER_FULL.format("h4"), "merged") == []


def test_a_half_register_is_apart_when_the_files_are_not_merged():
    assert kinds(HALF_OVER_FULL.format("h3"), "unmerged") == []


BOTH_LEGS_RUN = """
b0:
  %x@{0} = input
  branch -> then, else
then:
  %y@{0} = input
  -> else physical, end logical
else:
  use %x@{0}
  -> end
end:
  ret
"""


def test_a_shared_register_is_clobbered_along_a_physical_only_edge():
    [failure] = failures(BOTH_LEGS_RUN.format("s0"), "merged")
    assert failure.path == ("b0", "then", "else")


def test_a_lanes_register_stands_for_nothing_in_a_block_that_no_lane_reaches():
    program = "b0:\n %x:s = input\n -> b1 {0}\nb1:\n use %x\npass p\nb0:\n %x@s0 = input\n @r0 = copy @s0\n"
    program += " -> b1 {0}\nb1:\n @s1 = copy @r0\n use @s1"
    assert kinds(program.format(""), "merged") == []
    assert kinds(program.format("physical"), "merged") == ["wrong-value"]


def test_an_ordinary_register_ignores_a_physical_only_edge():
    assert kinds(BOTH_LEGS_RUN.format("r0"), "merged") == []


def test_a_vector_write_on_the_other_leg_destroys_a_linear_vector_register():
    program = BOTH_LEGS_RUN.format("v0").replace("%x@v0 =", "%x:lv@v0 =")
    assert kinds(program, "amd") == ["overdefined"]


PIECES = """
b0:
  %t:r*2 = input
  %a, %b = split %t
  %u:r*3 = collect %b, 7, %a
  use %u
pass allocate
b0:
  %t@r[0-1] = input
  {}
  use %u@r[4-6]
"""


def test_split_and_collect_are_looked_through_piece_by_piece():
    assert kinds(PIECES.format("@r4, @r5, @r6 = parallel-copy @r1, 7, @r0")) == []


def test_a_piece_at_the_wrong_offset_fails():
    [failure] = failures(PIECES.format("@r4, @r5, @r6 = parallel-copy @r0, 7, @r1"))
    assert failure.actual == "another part of %t"


def test_an_immediate_defines_its_part_of_a_collect():
    [failure] = failures(PIECES.format("@r4, @r5, @r6 = parallel-copy @r1, 8, @r0"))
    assert failure.actual == "the constant 8"


def test_a_wide_constant_equals_its_halves():
    program = "b0:\n %k:r*2 = copy {}\n use %k\npass p\nb0:\n @r0 = copy 2\n @r1 = copy 1\n use %k@r[0-1]"
    assert kinds(program.format("0x100000002")) == []
    assert kinds(program.format("0x200000001")) == ["wrong-value"]


SWAP = """
b0:
  %a@r0, %b@r1 = input
  {}
  use %a@r1, %b@r0
"""


def test_a_parallel_copy_swaps():
    assert kinds(SWAP.format("%a@r1, %b@r0 = parallel-copy %a@r0, %b@r1")) == []


def test_a_swap_made_in_sequence_loses_a_value():
    found = failures(SWAP.format("5: %a@r1 = copy %a@r0\n %b@r0 = copy %b@r1"))
    assert {(failure.expected, failure.actual, failure.cause.instruction) for failure in found} == {
        ("%b", "%a", 5)
    }


PHI = """
pass allocate {}
b0:
  %a@r0, %b@r1 = input
  branch %a@r0 -> b1, b2
b1:
  -> b3
b2:
  {}
  -> b3
b3:
  %p@r0 = phi %a@r0 from b1, {} from b2
  use %p@r0
"""


def test_a_phi_source_that_arrives_in_the_phis_register_passes():
    assert kinds(PHI.format("", "%b@r0 = copy %b@r1", "%b@r0")) == []


def test_a_phi_source_is_checked_at_the_end_of_its_predecessor():
    [failure] = failures(PHI.format("", "", "%b@r0"))
    assert (failure.kind, failure.operand, failure.path) == ("wrong-value", 1, ("b0", "b2", "b3"))


def test_a_phi_source_elsewhere_fails_unless_phis_are_still_to_become_copies():
    assert kinds(PHI.format("", "", "%b@r1")) == ["phi-location"]
    assert kinds(PHI.format("phi-copies", "", "%b@r1")) == []


def test_an_undef_phi_source_agrees_with_anything():
    assert kinds(PHI.format("", "", "undef")) == []


WIDE_SLOT = """
b0:
  %t@r[0-1], %x@r2 = input
  %t@slot[0-1] = spill %t@r[0-1]
  7: %x@{} = spill %x@r2
  %t@r[4-5] = reload %t@slot[0-1]
  use %t@r[4-5]
"""


def test_a_store_over_part_of_a_slot_destroys_its_value():
    assert {failure.cause.instruction for failure in failures(WIDE_SLOT.format("slot1"))} == {7}
    assert kinds(WIDE_SLOT.format("slot2")) == []


def test_a_spill_on_both_legs_passes():
    assert kinds(TWO_LEGS.format("@slot0 = spill @r0")) == []


LOOP = """
b0:
  -> b1
b1:
  %x = next
  use %x
  branch -> b1, b2
b2:
  ret
pass allocate
b0:
  -> b1
b1:
  %x@r0 = next
  {}
  use %x@r1
  @r1 = copy @r0
  branch -> b1, b2
b2:
  ret
"""


def test_last_iterations_value_is_not_this_iterations():
    assert kinds(LOOP.format("")) == ["overdefined"]
    assert kinds(LOOP.format("@r1 = copy @r0")) == []


def test_a_stale_copy_fails_even_where_the_first_iteration_is_right():
    program = """
    b0:
      mutable %i = input
      -> b1
    b1:
      use %i
      %i = next %i
      branch -> b1
    pass allocate
    b0:
      %i@r0 = input
      @r1 = copy @r0
      -> b1
    b1:
      use %i@r1
      %i@r0 = next %i@r0
      branch -> b1
    """
    [failure] = failures(program)
    assert failure.path == ("b0", "b1", "b1")


THROWS = """
b0:
  %x@r0 = input
  {}
  call -> handler
  {}
  ret
handler:
  use %x@r1
"""


def test_an_edge_that_leaves_mid_block_misses_what_follows():
    assert kinds(THROWS.format("%x@r1 = copy %x@r0", "%y@r1 = input")) == []
    assert kinds(THROWS.format("", "%x@r1 = copy %x@r0")) == ["undef"]


PART = """
b0:
  %t@r[0-1] = input
  %y@r0 = input
  use %t{}
"""


def test_a_use_of_part_of_a_value_needs_that_part_alone():
    assert kinds(PART.format("[4:8]@r1")) == []
    assert kinds(PART.format("[0:4]@r0")) == ["wrong-value"]


NOT_SSA = """
b0:
  branch -> b1, b2
b1:
  mutable %v = one
  %v = two %v
  -> b2
b2:
  use %v
pass allocate
b0:
  branch -> b1, b2
b1:
  %v@r0 = one
  %v@r1 = two %v@r0
  -> b2
b2:
  use %v@{}
"""


def test_a_reference_that_is_not_ssa_may_leave_a_name_undefined_on_one_path():
    assert kinds(NOT_SSA.format("r1")) == []


def test_a_new_definition_of_a_name_outdates_its_old_register():
    assert kinds(NOT_SSA.format("r0")) == ["overdefined"]


def test_an_undefined_name_on_one_path_does_not_excuse_an_undef_register():
    assert kinds(NOT_SSA.format("r2")) == ["undef"]


def test_an_input_whose_use_no_definition_reaches_fails():
    assert kinds("b0:\n use %x") == ["undefined-value"]
    assert kinds("b0:\n use mutable %x\n %x = input") == ["undefined-value"]


def test_an_ssa_input_must_define_a_name_on_every_path():
    [failure] = failures("b0:\n branch -> b1, b2\nb1:\n 4: %x = input\n -> b2\nb2:\n use %x")
    assert (failure.kind, failure.path, failure.cause.instruction) == ("undefined-value", ("b0", "b2"), 4)


COMMUTED = """
b0:
  %a, %b = input
  -> b1
b1:
  add %a, %b
pass allocate
b0:
  %a@r0, %b@r1 = input
  -> b1
b1:
  add {}
"""


def test_operands_may_swap_only_where_they_commute():
    assert kinds(COMMUTED.format("@r1, @r0 ; commutes(0, 1)")) == []
    assert kinds(COMMUTED.format("@r1, @r0")) == ["wrong-value"] * 2


def test_commuting_does_not_let_one_value_stand_for_both():
    assert kinds(COMMUTED.format("@r1, @r1 ; commutes(0, 1)")) == ["wrong-value"]


REPEATED = """
b0:
  %a, %b = input
  5: %p = offset %a
  -> b1
b1:
  use %p
pass allocate
b0:
  %a@r0, %b@r1 = input
  -> b1
b1:
  @r2 = offset {} ; role(remat) origin(5)
  use @r2
"""


def test_an_operation_may_be_repeated_from_its_own_inputs_only():
    assert kinds(REPEATED.format("@r0")) == []
    assert kinds(REPEATED.format("@r1")) == ["wrong-value"]


JOINED = """
b0:
  %a = input
  %b = input
  use %a, %b
pass coalesce
b0:
  %a = input
  %b = input
  use %a, %b
  . join %b %a {}
"""


def test_values_that_are_joined_while_both_live_fail_before_they_have_registers():
    assert kinds(JOINED.format(0)) == ["wrong-value"]
    assert kinds(JOINED.format(4)) == []


LANES = """
b0:
  %x:s = input
  use %x
pass allocate
b0:
  %x@s0 = input
  @v3.lane5 = spill @s0
  {}
  @s1 = reload @{}.lane5
  use @s1
"""


def test_lanes_are_lost_when_their_holder_is_overwritten():
    assert kinds(LANES.format("@v2 = copy 0", "v3"), "amd") == []
    assert kinds(LANES.format("@v3 = copy 0", "v3"), "amd") == ["wrong-value"]


def test_lanes_move_with_their_holder():
    moves = "%g:lv@v4 = copy %h:lv@v3\n %k:lv@v5 = copy %g@v4\n @v3 = copy 0"
    assert kinds(LANES.format(moves, "v5"), "amd") == []


NAMELESS = """
b0:
  %t@r[0-1], %x@r2 = input
  @slot[0-1] = spill %t@r[0-1]
  {}
  %u@r[4-5] = reload @slot[{}]
"""


def test_a_reload_that_expects_nothing_needs_a_store_of_its_own_extent():
    assert kinds(NAMELESS.format("", "0-1")) == []
    assert kinds(NAMELESS.format("", "2-3")) == ["unwritten-slot"]
    assert kinds(NAMELESS.format("@slot1 = spill %x@r2", "0-1")) == ["torn-slot"]


def test_a_base_register_must_hold_its_constant():
    program = (
        "b0:\n %x = input\npass p\nb0:\n %x@r0 = input\n @r1 = copy {}\n @slot0 = spill address 0@r1, @r0"
    )
    assert kinds(program.format(0)) == []
    assert kinds(program.format(4)) == ["wrong-value"]


def test_phi_copies_may_stand_in_a_block_added_on_the_edge():
    program = """
    b0:
      %a, %b = input
      branch -> b1, b2
    b1:
      -> b2
    b2:
      %p = phi %a from b0, %b from b1
      use %p
    pass allocate
    b0:
      %a@r0, %b@r1 = input
      branch -> b1, edge
    edge:
      @r1 = copy @{}
      -> b2
    b1:
      -> b2
    b2:
      use %p@r1
    """
    assert kinds(program.format("r0")) == []
    assert kinds(program.format("r1")) == ["wrong-value"]


def test_uses_that_cannot_be_checked_are_counted():
    [verdict] = validate_function(
        parse_function("target plain\nfunction f\nb0:\n %x@r0 = a\n b %x@r0, @r1, unchecked")
    )
    assert (verdict.checked, verdict.unchecked) == (1, 2)


def test_live_in_tells_what_each_place_should_hold_and_whether_it_does():
    function = parse_function("target plain\nfunction f" + DIAMOND.format("%c@r0, %x@r1"))
    holdings = Validator(function.target).analyze(*function.snapshots * 2).live_in("b3")
    assert [(function.target.describe(h.place), h.name.file, h.holds) for h in holdings] == [
        ("r0", "%c", True),
        ("r1", "%x", False),
    ]


def test_a_shared_phi_needs_no_source_for_a_physical_only_edge_unless_the_reference_has_one():
    program = """
    b0:
      %a:s, %b:s = input
      branch -> b1, b2
    b1:
      -> b2 physical
    b2:
      %p:s = phi %a from b0{}
    pass allocate
    b0:
      %a@s0, %b@s1 = input
      branch -> b1, b2
    b1:
      -> b2 physical
    b2:
      %p@s0 = phi %a@s0 from b0
    """
    assert kinds(program.format(""), "merged") == []
    assert kinds(program.format(", %b from b1"), "merged") == ["wrong-value"]


def test_a_write_to_a_lane_destroys_an_ordinary_value_in_its_register():
    program = "b0:\n %x@v1, %s@s0 = input\n @{}.lane3 = spill %s@s0\n use %x@v1"
    assert kinds(program.format("v1"), "amd") == ["wrong-value"]
    assert kinds(program.format("v2"), "amd") == []


def test_a_write_to_a_lane_reaches_the_lanes_that_wait_for_the_other_leg():
    program = """
    b0:
      %x@v1, %s@s0 = input
      branch -> then, else logical
    then:
      @{}.lane3 = spill %s@s0
      -> else physical, end logical
    else:
      use %x@v1
      -> end
    end:
      ret
    """
    assert kinds(program.format("v1"), "amd") == ["sleeping-clobber"]
    assert kinds(program.format("v2"), "amd") == []


def test_an_early_result_may_overlap_the_undefined_bytes_of_an_input():
    program = (
        "b0:\n %a@r0 = input\n %t@r[0-1] = collect %a@r0, {}\n -> b1\nb1:\n early %d@r1 = multiply %t@r[0-1]"
    )
    assert kinds(program.format("undef")) == []
    assert kinds(program.format("0")) == ["early-clobber"]


def test_a_move_that_clobbers_may_have_an_undefined_source():
    assert kinds("b0:\n %a@r0, %b@r1 = remat 0, undef ; clobbers(r2)\n use %a@r0, %b@r1") == []
