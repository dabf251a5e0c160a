import json
import re
from pathlib import Path

import pytest

from ra_engine.ir.errors import InputError
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.debugger import words
from radbg.debugger.commands.dispatch import perform
from radbg.debugger.panes.occupancy import map_cells
from radbg.debugger.queries.contents import all_contents
from tests.debugging import FIXTURES, MISCOMPILE, ask, debugging

FAULTS = Path(__file__).parents[4] / "traces" / "faults"


def slot(number, owners, stores, reloads):
    row = {"location": ["slot", 4 * number, 4], "owners": owners, "stores": stores, "reloads": reloads}
    return f"  . slots {json.dumps(row)}"


# Of many slots, one near the end is given to %b while %a is still in it.
MANY = 40
CROWDED = "\n".join(
    [
        "function crowded\npass input\nb0:",
        *(f"  %v{n} = input" for n in range(MANY)),
        "  %a = input\n  %b = input\n  use %a\n  use %b",
        *(f"  use %v{n}" for n in range(MANY)),
        "pass allocate\nb0:",
        *(f"  %v{n}@r0 = input\n  {100 + n}: @slot{n} = spill %v{n}@r0" for n in range(MANY)),
        f"  %a@r0 = input\n  200: @slot{MANY} = spill %a@r0",
        f"  %b@r1 = input\n  201: @slot{MANY} = spill %b@r1",
        f"  202: %a@r2 = reload @slot{MANY}\n  use %a@r2\n  use %b@r1",
        *(f"  {300 + n}: %v{n}@r0 = reload @slot{n}\n  use %v{n}@r0" for n in range(MANY)),
        *(slot(n, [f"v{n}"], [100 + n], [300 + n]) for n in range(MANY)),
        slot(MANY, ["a", "b"], [200, 201], [202]),
    ]
)


def first_rows(debugger, pane, count=8):
    """As many as the smallest screen shows."""
    answer = perform(debugger, f"info {pane}")
    assert answer.focus == 0
    return re.sub(r" +", " ", "\n".join(row.text for row in answer.rows[:count]))


@pytest.fixture
def crowded(tmp_path):
    with debugging(tmp_path, CROWDED) as debugger:
        yield debugger


def test_the_slot_at_fault_comes_first_with_both_owners_and_stays_while_its_rows_are_followed(crowded):
    ask(crowded, "continue")
    shown = first_rows(crowded, "slots")
    assert re.search(r"▸ slot40 dead %b owner %a %b.*\n · store %a .*\n ! store %b .*\n · reload %a", shown)
    ask(crowded, perform(crowded, "info slots").rows[3].link)
    assert crowded.instruction.id == 201
    assert "! store %b" in first_rows(crowded, "slots")
    assert "!" not in ask(crowded, "goto start", "info slots")


def test_the_registers_of_a_failure_come_first_with_the_copy_that_survives(crowded):
    ask(crowded, "continue")
    assert re.search(r"%a expected in r2\n✗ r2 %b .*\n✓ r0 %a ", first_rows(crowded, "registers"))


@pytest.mark.parametrize(
    ("fault", "pane", "signs"),
    [
        ("shared-slot", "slots", r"· store .*\n ! store .*\n · reload"),
        ("pairwise-affinities", "affinities", r"≠[^$]*✗ disagrees[^$]*meet in \S+ ✗"),
        ("eager-coalesce", "merged", r"✗ (own|merged) .*\n ! (own|merged) "),
        ("stale-merged-defs", "merged", r"✗ (own|merged) .* deleted"),
        ("half-overlap", "registers", r"\n✗ h?r?\d"),
    ],
)
def test_each_inspector_opens_on_its_fault(tmp_path, fault, pane, signs):
    main(["run", str(FAULTS / f"{fault}.ra"), "--fault", fault, "-o", trace := str(tmp_path / "t.trace")])
    with open_debugger(trace) as debugger:
        ask(debugger, "continue")
        assert re.search(signs, first_rows(debugger, pane))


@pytest.mark.parametrize(
    ("wanted", "slots"),
    [
        ("%v7", [7]),
        ("slot3", [3]),
        ("slot[38-39]", [38, 39]),
        ("v3 dead", [3]),
        ("dead", [0, 1, 2, 3, 40]),
        ("x", []),
    ],
)
def test_a_filter_takes_values_locations_text_and_liveness(crowded, wanted, slots):
    answer = ask(crowded, "goto :304", f"info slots {wanted}")
    assert f"{len(slots)} of 41 fit {wanted}" in answer
    assert [int(number) for number in re.findall(r"slot(\d+) +(?:now|dead) ", answer)] == slots


def test_what_is_dead_is_marked(clean):
    for pane in ("slots", "merged", "affinities"):
        assert "dead" not in ask(clean, "goto :6", f"info {pane}")
        assert "dead" in ask(clean, "goto :8", f"info {pane}")


def test_the_pressure_of_the_class_at_stake_comes_first():
    log = FIXTURES / "aco" / "linear_clobber_sgpr.leg_scalars.mesa22.polaris10.w64.log.xz"
    with open_debugger(str(log)) as debugger:
        assert ask(debugger, "continue", "info pressure").startswith("s ")
        assert ask(debugger, "select v0", "info pressure").startswith("v ")


def test_ir3s_registers_are_called_as_ir3_calls_them():
    with open_debugger(str(FIXTURES / "ir3" / "textures.a750.log.xz")) as debugger:
        assert "writes to r1.x..r1.w" in ask(debugger, "watch r1")
        assert "writes to r0.z..r0.w" in ask(debugger, "watch r0.z..r0.w")
        with pytest.raises(InputError, match="has no value, register or slot"):
            ask(debugger, "watch r[2-3]")


@pytest.mark.parametrize(
    "log",
    [
        MISCOMPILE,
        FIXTURES / "aco" / "bytes8.mesa22.gfx1100.w64.log.xz",
        FIXTURES / "ir3" / "arrays.a630.spillall.log.xz",
        FIXTURES / "ir3" / "tiny_half.a630.log.xz",
        FIXTURES / "nv50" / "textures.nva3.log.xz",
        FIXTURES / "llvm" / "tinyspill.llvm22.x86_64.log.xz",
        FIXTURES / "llvm" / "tinyspill.llvm14.aarch64.log.xz",
    ],
    ids=lambda log: log.name,
)
def test_every_location_that_a_pane_names_can_be_typed(log):
    with open_debugger(str(log)) as debugger:
        snapshot, target = debugger.snapshot, debugger.target
        positions = range(0, len(snapshot.instructions), 5)
        for location in {content.location for at in positions for content in all_contents(snapshot, at)}:
            assert words.location_named(target.describe(location), target) == location


def test_half_of_a_pair_that_the_log_never_names_alone_goes_by_the_pair():
    with open_debugger(str(FIXTURES / "llvm/real_dropped_reload.narrow.llvm14.avr.log.xz")) as debugger:
        target = debugger.target
        for name, place in target.names.items():
            if place.file == "r":
                upper = place.part(place.size - 1, 1)
                assert target.describe(upper).startswith("$"), name
                assert words.location_named(target.describe(upper), target) == upper
        # The file's order is not that of the names, so a bare number must not pass for a name.
        unnamed = [n for n in range(32) if f"$r{n}" not in target.names]
        taken = [n for n in unnamed if target.named_around(target.register("r", n))]
        assert taken
        assert not any(words.location_named(f"r{number}", target) for number in taken)


def test_the_registers_pane_leaves_out_bytes_that_belong_to_no_named_register():
    path = FIXTURES / "llvm/real_reload_before_spill.asmgoto.llvm19.x86_64.log.xz"
    with open_debugger(str(path)) as debugger:
        rows = ask(debugger, "continue", "info registers").splitlines()[1:]
    places = [line[2:].split()[0] for line in rows if not line.startswith("file")]
    assert "$eflags" in places
    assert all(place.startswith("$") for place in places)


def test_the_map_marks_only_the_register_that_a_call_should_not_have_clobbered(tmp_path):
    program = """
        function f
        pass input
        b0:
          %a, %b = input
          %c = call %b ; clobbers(r0, r1, r2)
          ret %a, %c
        pass allocate
        b0:
          %a@r2, %b@r1 = input
          %c@r0 = call %b@r1
          ret %a@r2, %c@r0
    """
    with debugging(tmp_path, program) as debugger:
        columns = tuple(debugger.target.register("r", number) for number in range(3))
        cells = map_cells(debugger.snapshot, 1, True, columns)
    assert [text.strip() for text, _ in cells] == ["┬", "┴", "!"]
