import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.oracle.interpreter import disagreement, hexadecimal, run_until


def compare(text):
    function = parse_function(text)
    return disagreement(function.target, function.snapshots[0], function.snapshots[-1])


def assert_tells_apart(text, right, wrong):
    """`text` has a hole, written `...`."""
    assert compare(text.replace("...", right)) is None
    assert compare(text.replace("...", wrong)) is not None


def test_a_disagreement_names_the_effect_and_the_path_to_it():
    found = compare("""
        target plain
        function f
        b0:
          %x = remat 0x01020304
          branch %x -> b1, b2
        b1:
          7: emit %x
        b2:
          return
        pass allocate
        b0:
          %x@r0 = remat 0x01020304
          branch %x@r0 -> b1, b2
        b1:
          7: emit %x@r1
        b2:
          return
    """)
    assert str(found) == "emit at b1:7 reads 01020304 in input, but reads ???????? in allocate"
    assert (found.instruction, found.path) == (7, ("b0", "b1"))


STRAIGHT = """
    target {target}
    function f
    b0:
      {before}
    pass allocate
    b0:
      {after}
"""


@pytest.mark.parametrize(
    ("target", "before", "after", "right", "wrong"),
    [
        pytest.param("plain", "%x = op | emit %x", "%x@r0 = op | ...", "emit %x@r0", "", id="a lost effect"),
        pytest.param(
            "plain",
            "%x, %y = op | emit %x, %y",
            "%x@r0, %y@r1 = op | ... | emit %x@r1, %y@r0",
            "@r1, @r0 = parallel-copy @r0, @r1",
            "@r1 = copy @r0 | @r0 = copy @r1",
            id="a swap",
        ),
        pytest.param(
            "merged",
            "%x = op | %h:h = op | emit %x, %h",
            "%x@r1 = op | %h@... = op | emit %x@r1, %h@...",
            "h4",
            "h3",
            id="a half over a full register",
        ),
        pytest.param(
            "plain",
            "%x = op | call | emit %x",
            "%x@... = op | call ; clobbers(r[0-3]) | emit %x@...",
            "r4",
            "r3",
            id="a clobber",
        ),
        pytest.param(
            "plain",
            "%x = op | early %y = op %x | emit %y",
            "%x@r0 = op | early %y@... = op %x@r0 | emit %y@...",
            "r1",
            "r0",
            id="an early definition",
        ),
        pytest.param(
            "plain",
            "%x = op | %y = op late %x | emit %y",
            "%x@r0 = op | %y@... = op late %x@r0 | emit %y@...",
            "r1",
            "r0",
            id="a late use",
        ),
        pytest.param(
            "plain",
            "%x = op | %y = op tied(0) %x | emit %y",
            "%x@r0 = op | %y@... = op tied(0) %x@r0 | emit %y@...",
            "r0",
            "r1",
            id="a tie",
        ),
        pytest.param(
            "plain",
            "%x = op | emit fixed(r0) %x",
            "%x@... = op | emit fixed(r0) %x@...",
            "r0",
            "r1",
            id="a fixed use",
        ),
        pytest.param(
            "plain",
            "%x = op | %t:r*2 = collect 5, %x | %a, %b = split %t | emit %a, %b",
            "%x@r1 = op | @r0 = remat ... | emit %a@r0, %b@r1",
            "5",
            "6",
            id="a tuple with a constant",
        ),
        pytest.param(
            "plain",
            "%x, %z = op | 9: %y = mul %x | emit %y",
            "%x@r0, %z@r1 = op | %y@r2 = mul @... ; role(remat) origin(9) | emit %y@r2",
            "r0",
            "r1",
            id="a repeated operation",
        ),
        pytest.param(
            "plain",
            "%x, %y = op | 5: %z = mad %x, %y | emit %z",
            "%x@r0, %y@r1 = op | 5: %z@r0 = mac %y@r1, %x@r0 ... | emit %z@r0",
            "; commutes(0, 1)",
            "",
            id="commuted operands",
        ),
        pytest.param(
            "plain",
            "%x = op | %t:r*2 = collect %x, undef | emit %t",
            "%x@r0 = op | emit %t@...",
            "r[0-1]",
            "r[2-3]",
            id="an undefined part",
        ),
        pytest.param(
            "plain",
            "%x, %y = op | emit %x, %y",
            "%x, %y = op | emit %x, %y | . join %y %x ...",
            "-4",
            "0",
            id="joined values",
        ),
        pytest.param(
            "amd",
            "%m:s*2 = save @exec | @exec = op | emit @exec, %m",
            "%m@s[0-1] = save @exec | @exec = op | ... | emit @exec, %m@s[0-1]",
            "@s2 = remat 0",
            "@exec_hi = remat 0",
            id="a register with no value",
        ),
        pytest.param(
            "amd",
            "%x:s = op | emit %x",
            "%x@s0 = op | @lane65 = spill @s0 | @... = remat 0 | @s1 = reload @lane65 | emit %x@s1",
            "v0",
            "v1",
            id="a write to a holder",
        ),
        pytest.param(
            "amd",
            "%x:s = op | emit %x",
            "%x@s0 = op | @lane1 = spill @s0 | %h:lv@v1 = copy @v0 | @s1 = reload @... | emit %x@s1",
            "lane65",
            "lane64",
            id="a move of a holder",
        ),
        pytest.param(
            "plain",
            "%x = op | emit %x",
            "%x@r0 = op | @slot900000000 = spill @r0 | @r1 = reload @... | emit %x@r1",
            "slot900000000",
            "slot0",
            id="a far slot",
        ),
    ],
)
def test_right_code_agrees_and_wrong_code_does_not(target, before, after, right, wrong):
    text = STRAIGHT.format(target=target, before=before, after=after)
    assert_tells_apart(*(piece.replace(" | ", "\n") for piece in (text, right, wrong)))


DIVERGENT = """
    target merged
    function f
    b0:
      %c, %s:s = op
      branch %c -> then, else
    then:
      %a = op %s
      jump -> else physical, merge logical
    else:
      %b, %t:s = op %c
      jump -> merge
    merge:
      %x = phi %a, %b
      emit %x, %s
    pass allocate
    b0:
      %c@r0, %s@s0 = op
      branch %c@r0 -> then, else
    then:
      %a@r0 = op %s@s0
      jump -> else physical, merge logical
    else:
      %b@r0, %t@... = op %c@r0
      jump -> merge
    merge:
      %x@r0 = phi %a@r0, %b@r0
      emit %x@r0, %s@s0
"""


def test_both_legs_may_share_a_lanes_register_but_not_the_waves():
    assert_tells_apart(DIVERGENT, "s1", "s0")


def test_a_leg_that_the_lane_sleeps_through_still_overwrites_shared_registers():
    text = """
        target merged
        function f
        b0:
          branch -> then, else
        then:
          %s:s = op
          jump -> else physical, merge logical
        else:
          %p:s = phi undef, %s
          %t:s = op
          jump -> merge
        merge:
          emit %p
        pass allocate
        b0:
          branch -> then, else
        then:
          %s@s0 = op
          jump -> else physical, merge logical
        else:
          %t@... = op
          jump -> merge
        merge:
          emit %p@s0
    """
    assert_tells_apart(text, "s1", "s0")


SWAPPING_LOOP = """
    target plain
    function f
    b0:
      %x, %y = op
      jump -> loop
    loop:
      %a = phi %x, %b
      %b = phi %y, %a
      branch %a -> loop, exit
    exit:
      return %b
    pass allocate {mode}
    b0:
      %x@r0, %y@r1 = op
      jump -> loop
    loop:
      %a@r0 = phi %x@r0 from b0, %b@r1 from {latch}
      %b@r1 = phi %y@r1 from b0, %a@r0 from {latch}
      branch %a@r0 -> {latch}, exit
    exit:
      return %b@r1
"""


def test_phis_move_their_sources_only_while_they_are_copies():
    assert_tells_apart(SWAPPING_LOOP.format(mode="...", latch="loop"), "phi-copies", "")


def test_a_block_added_on_an_edge_runs_on_that_edge():
    text = SWAPPING_LOOP.format(mode="", latch="latch") + "latch:\n ...\n jump -> loop"
    assert_tells_apart(text, "@r0, @r1 = parallel-copy @r1, @r0", "@r0 = copy @r1")


def test_an_edge_that_is_gone_is_a_disagreement():
    found = compare(SWAPPING_LOOP.format(mode="phi-copies", latch="exit"))
    assert "no physical edge from loop to loop" in str(found)


def test_a_phi_reads_its_source_where_the_edge_puts_the_copies():
    text = """
        target plain
        function f
        b0:
          %x = op
          2: %scratch = jump -> b1
        b1:
          %y = phi %x
          emit %y
        pass allocate phi-copies
        b0:
          %x@r0 = op
          2: %scratch@r0 = jump -> b1 ...
        b1:
          %y@r1 = phi %x@r0
          emit %y@r1
    """
    assert_tells_apart(text, "copies-before(2)", "")


def test_the_waves_phis_wait_for_the_branch():
    text = """
        target merged
        function f
        b0:
          %x:s = op
          2: logical_end
          jump -> b1
        b1:
          %y:s = phi %x
          emit %y
        pass allocate phi-copies
        b0:
          %x@s0 = op
          2: logical_end
          @s1 = copy @s0
          jump -> b1 copies-before(2)
        b1:
          %y@s2 = phi %x@...
          emit %y@s2
    """
    assert_tells_apart(text, "s1", "s3")


def test_an_edge_that_leaves_mid_block_skips_the_rest():
    text = """
        target plain
        function f
        b0:
          %x = op
          call -> landing
          return %x
        landing:
          emit %x
        pass allocate
        b0:
          %x@r0 = op
          call -> landing
          @r1 = copy @r0
          return %x@r1
        landing:
          emit %x@...
    """
    assert_tells_apart(text, "r0", "r1")


def test_last_iterations_value_differs_even_in_a_loop_with_no_exit():
    text = """
        target plain
        function f
        b0:
          %first = op
          jump -> loop
        loop:
          %old = phi %first, %new
          %new = next ; effect
          emit %old
          jump -> loop
        pass allocate
        b0:
          %first@r0 = op
          jump -> loop
        loop:
          %new@r1 = next ; effect
          emit %old@r0
          ...
          jump -> loop
    """
    assert_tells_apart(text, "@r0 = copy @r1", "")


def test_a_mutable_value_agrees_with_anything_only_where_it_is_undefined():
    text = """
        target plain
        function f
        b0:
          %other = op
          branch -> b1, b2
        b1:
          mutable %x = op
          jump -> b2
        b2:
          %y = op %x
          emit %y
        pass allocate
        b0:
          %other@r0 = op
          branch -> b1, b2
        b1:
          %x@... = op
          jump -> b2
        b2:
          %y@r0 = op %x@r0
          emit %y@r0
    """
    assert_tells_apart(text, "r0", "r1")


def test_addresses_are_computed_so_that_a_wrong_fold_shows():
    text = """
        target loadstore
        function f
        b0:
          0: %base:r*2, %i = input
          %wide:r*2 = zext %i
          %offset:r*2 = shl %wide, 3
          %element:r*2 = add %base, %offset
          %field:r*2 = add %element, -8
          8: %x = load %field
          9: emit %x
        pass rewritten reference self
        b0:
          0: %base:r*2, %i = input
          8: %x = load-indexed %base, %i, ..., -8:8b
          9: emit %x
    """
    assert_tells_apart(text, "3", "2")


def test_variables_that_overlap_in_the_frame_show():
    text = """
        target plain
        function f
        b0:
          %a = declare
          %b = declare
          assign %b, 2
          10: %p = address-of %a
          11: store %p, 1
          %x = read %b
          %y = read %a
          12: emit %x, %y
        pass rewritten reference self
        b0:
          frame-store 4, 2
          10: %p = frame-address ..., 4 ; attributes("a")
          11: store %p, 1
          %x = frame-load 4
          %y = frame-load ...
          12: emit %x, %y
    """
    assert_tells_apart(text, "0", "2")


def test_running_to_an_instruction_steers_to_it_and_shows_the_bytes_before_it():
    function = parse_function("""
        target plain
        function f
        b0:
          %x@r0 = remat 40
          branch -> b1, b2
        b1:
          return
        b2:
          %y = add %x@r0, 2
          7: %z@r0 = add %y, 1
          return
        lost:
          9: return
    """)
    (snapshot,), target = function.snapshots, function.target
    state = run_until(target, snapshot, 7)
    read = snapshot.blocks[2].instructions[1].uses[0]
    assert state.path == ("b0", "b2")
    assert hexadecimal(state.location(target.register("r", 0, 2))) == "00000028 ????????"
    assert state.operand(read) == state.value(read.value) == [42, 0, 0, 0]
    assert run_until(target, snapshot, 9) is None


def test_running_to_an_instruction_keeps_the_lane_awake_for_it():
    function = parse_function(DIVERGENT.replace("...", "s1"))
    snapshot = function.snapshots[-1]
    reader = snapshot.blocks[2].instructions[0]
    for seed in range(5):
        state = run_until(function.target, snapshot, reader.id, seed, function.snapshots[0])
        assert state.active
        assert None not in state.operand(reader.uses[0])
