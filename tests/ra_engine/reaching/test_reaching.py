"""The reaching state, as a reader of a trace sees it."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from ra_engine.ir.code import Role
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse_target import parse_location, shipped_target
from ra_engine.ir.text.tokens import Tokens
from ra_engine.oracle.generator import SHAPES, fewest_registers, generate
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import open_trace
from ra_engine.trace.writer import write_trace


class Stop:
    """A last pass, just before its first instruction with an opcode."""

    def __init__(self, snapshot, opcode):
        self.snapshot = snapshot
        self.position = snapshot.opcodes.get(opcode)[0]
        self.state = snapshot.state_before(self.position)

    def location(self, text):
        return parse_location(Tokens(text, 1), self.snapshot.target)

    def contents(self, text):
        return self.state.read(self.location(text))

    def holds(self, *texts):
        return [" ".join(content.label for content in self.contents(text)) for text in texts]

    def live(self, *texts):
        return [text for text in texts if self.state.is_live(self.location(text))]

    def arrivals(self, text):
        arrivals = self.snapshot.arrivals(self.contents(text)[0].origin.block, self.location(text))
        return {edge.block: " ".join(content.label for content in edge.contents) for edge in arrivals}


@pytest.fixture
def stop(tmp_path):
    with ExitStack() as stack:

        def at(code, target="plain", opcode="stop"):
            (tmp_path / "p.ra").write_text(f"target {target}\nfunction f\n{code}")
            return Stop(stack.enter_context(open_trace(tmp_path / "p.ra")).function(0).snapshot(-1), opcode)

        yield at


def test_moves_pass_on_the_original_definition_and_its_offset(stop):
    at = stop("""b0:
      %t:r*2@r[0-1] = load
      %a@r2, %b@r3 = split %t@r[0-1]
      %s@slot0 = spill %b@r3
      %k@r4 = remat 42
      stop %a@r2""")
    assert at.holds("r[0-1]", "r2", "r3", "slot0", "r4", "r5") == [
        "%t",
        "%t[0:4]",
        "%t[4:8]",
        "%t[4:8]",
        "42",
        "undef",
    ]
    origin = at.contents("slot0")[0].origin
    assert (origin.opcode, origin.block, origin.line) == ("load", "b0", 4)
    assert at.live("r0", "r2", "r3", "slot0") == ["r2"]


def test_a_parallel_copy_reads_before_it_writes(stop):
    at = stop("""b0:
      %a@r0, %b@r1 = input
      %c@r1, %d@r0 = parallel-copy %a@r0, %b@r1
      stop""")
    assert at.holds("r0", "r1") == ["%b", "%a"]


def test_a_half_overwrites_only_its_own_bytes(stop):
    at = stop("b0:\n %x@r1 = input\n %h:h@h3 = input\n stop %h@h3", "merged")
    assert at.holds("r1") == ["%x[0:2] %h"]
    assert at.live("h2", "h3") == ["h3"]


def test_a_clobbered_register_names_the_call_and_stays_live_if_it_is_read(stop):
    at = stop("b0:\n %x@r0 = input\n call ; clobbers(r[0-1])\n stop %x@r0")
    assert [(held.label, held.origin.opcode, held.live) for held in at.contents("r0")] == [
        ("clobbered", "call", True)
    ]


DIAMOND = """
pass input
b0:
  %n = input
  branch %n -> b1, b2
b1:
  %x = one
  -> b3
b2:
  %y = two
  -> b3
b3:
  %p = phi %x, %y
  stop %p, %n
pass allocate
b0:
  %n@r0 = input
  branch %n@r0 -> b1, b2
b1:
  %x@r1 = one
  @r2 = copy @r1
  -> b3
b2:
  %y@{} = two
  -> b3
b3:
  stop @r2, @r0
"""


def test_where_paths_bring_a_phis_sources_the_register_holds_the_phi(stop):
    at = stop(DIAMOND.format("r2"))
    assert at.holds("r0", "r1", "r2") == ["%n", "overdefined", "%p"]
    assert at.arrivals("r2") == {"b1": "%x", "b2": "%y"}
    assert at.arrivals("r1") == {"b1": "%x", "b2": "undef"}


def test_where_one_path_misses_the_register_it_is_overdefined(stop):
    at = stop(DIAMOND.format("r3"))
    assert (at.holds("r2"), at.live("r2", "r3")) == (["overdefined"], ["r2"])
    assert at.arrivals("r2") == {"b1": "%x", "b2": "undef"}


def test_a_listing_with_only_registers_takes_its_names_from_the_reference(stop):
    at = stop("pass in\nb0:\n %x = input\n stop %x\npass out\nb0:\n @r5 = input\n stop @r5")
    assert at.holds("r5") == ["%x"]


def test_a_loop_overdefines_what_it_changes_but_not_what_it_restores(stop):
    at = stop("""b0:
      %a@r0, %b@r1 = input
      -> b1
    b1:
      stop %a@r0
      @slot0 = spill @r0
      %c@r0, %d@r1 = work
      @r0 = reload @slot0
      -> b1""")
    assert at.holds("r0", "r1") == ["%a", "overdefined"]
    assert at.arrivals("r1") == {"b0": "%b", "b1": "%d"}


def test_a_write_deep_in_a_nest_overdefines_the_outermost_header(stop):
    depth = 30
    headers = "".join(f"h{n}:\n {'stop' if n == 0 else 'test'} -> h{n + 1}, e{n}\n" for n in range(depth))
    exits = "".join(f"e{n}:\n -> h{n - 1}\n" for n in range(1, depth))
    innermost = f"h{depth}:\n %c@r1 = work\n -> h{depth - 1}\n"
    at = stop(f"b0:\n %a@r0, %b@r1 = input\n -> h0\n{headers}{innermost}{exits}e0:\n ret")
    assert at.holds("r0", "r1") == ["%a", "overdefined"]
    assert max(block.loop_depth for block in at.snapshot.blocks) == depth


def test_each_file_follows_its_own_kind_of_edge(stop):
    at = stop(
        """b0:
          %v@v0, %s@s0, %l:lv@v1 = input
          branch -> b1, b2 logical
        b1:
          %w@v0, %t@s0, %m:lv@v1 = work
          -> b2 physical
        b2:
          stop""",
        "amd",
    )
    assert at.holds("v0", "s0", "v1") == ["%v", "%t", "%m"]


def test_an_edge_that_leaves_early_brings_what_was_there_then(stop):
    at = stop("b0:\n %a@r0 = input\n call -> pad\n %b@r0 = work\n ret\npad:\n stop %a@r0")
    assert at.holds("r0") == ["%a"]
    assert [at.snapshot.state_after(position).is_live(at.location("r0")) for position in (0, 2)] == [
        True,
        False,
    ]


def test_lanes_move_with_their_holder_and_die_when_it_is_written(stop):
    at = stop(
        """b0:
          %s@s0, %l:lv@v0 = input
          %k@lane3 = spill %s@s0
          %m:lv@v1 = copy %l@v0
          %x@v0 = work
          stop""",
        "amd",
    )
    assert at.holds("lane3", "lane67") == ["clobbered", "%s"]


def test_code_that_nothing_reaches_is_unknown(stop):
    assert stop("b0:\n %a@r0 = input\nb1:\n stop").holds("r0") == ["unknown"]


def test_before_allocation_there_are_live_values_and_their_pressure(stop):
    at = stop("b0:\n %a = input\n %t:r*2 = load %a\n %dead = work\n stop %t\n ret %a")
    assert [(live.value.name, live.origin.opcode) for live in at.state.live_values()] == [
        ("a", "input"),
        ("t", "load"),
    ]
    assert list(at.snapshot.pressure["r"]) == [1, 3, 4, 3, 1]


def test_a_small_value_takes_a_whole_register_of_a_cpu_and_half_of_a_gpus(stop):
    cpu = "cpu\n file x 4 size 8\n class w file x size 4 align 4"
    assert stop("b0:\n %a:w, %b:w = input\n stop %a, %b", cpu).snapshot.pressure["x"].peak == 2
    assert stop("b0:\n %a:h, %b:h = input\n stop %a, %b", "merged").snapshot.pressure["r"].peak == 1


@pytest.mark.parametrize(
    ("target", "shape"), [("merged", "mixed"), ("amd", "mixed"), ("plain", "deep-loops")]
)
def test_in_a_clean_allocation_every_use_finds_a_live_definition_across_all_chunks(target, shape, tmp_path):
    program = generate(shipped_target(target), 500, 3, replace(SHAPES[shape], rewriting=False))
    registers = {file: count + 2 for file, count in fewest_registers(program).items()}
    function = allocate(program, Options(registers=registers))
    last = function.snapshots[-1]
    write_trace(
        Run("engine", [replace(function, snapshots=(function.reference_of(last), last))]), tmp_path / "t"
    )
    with open_trace(tmp_path / "t") as trace:
        snapshot = trace.function(0).snapshot(-1)
        assert not snapshot.failures
        read = [
            content
            for position, instruction in enumerate(snapshot.instructions)
            for use in instruction.uses
            if instruction.role is Role.OPERATION and use.location and not use.undefined
            for content in snapshot.state_before(position).read(use.location)
        ]
        assert len(read) > 200 and all(content.live for content in read)
        # Generated programs leave a few bytes undefined on purpose.
        wrong = [
            content for content in read if content.label in ("undef", "overdefined", "clobbered", "unknown")
        ]
        assert len(wrong) < len(read) / 20
        assert all(
            curve.peak <= registers[file] for file, curve in snapshot.pressure.items() if file in registers
        )
