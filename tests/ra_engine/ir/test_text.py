from pathlib import Path

import pytest

from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.ir.text.parse import parse_function, parse_ra
from ra_engine.ir.text.parse_target import location_from_text, shipped_target
from ra_engine.ir.text.write import write_ra

VERSION_1 = Path(__file__).parents[2] / "fixtures" / "formats" / "version-1.ra"


def test_a_file_of_version_1_with_every_construct_is_written_back_with_its_passes_trusted():
    text = VERSION_1.read_text(encoding="utf-8")
    written = "\n".join(write_ra(parse_ra(text))) + "\n"
    assert written.count(" trusted") == text.count("\npass ")
    assert written.replace("ra 2", "ra 1", 1).replace("engine 1\n", "").replace(" trusted", "") == text


def test_a_file_of_version_2_with_every_new_construct_is_written_back_unchanged():
    text = VERSION_1.with_name("version-2.ra").read_text(encoding="utf-8")
    assert "\n".join(write_ra(parse_ra(text))) + "\n" == text


def test_instructions_without_ids_pair_by_opcode_and_order():
    function = parse_function("""
    target plain
    function f
    b0:
      %a = load
      %b = load
      store %a, %b
    pass allocate
    b0:
      %a@r0 = load
      @slot0 = spill @r0
      %b@r0 = load
      @r1 = reload @slot0
      store @r1, @r0
    """)
    assert [
        [instruction.id for instruction in snapshot.instructions()] for snapshot in function.snapshots
    ] == [
        [0, 1, 2],
        [0, 3, 1, 4, 2],
    ]
    assert function.snapshots[1].reference == "input"


def test_a_values_class_follows_from_its_location_when_none_is_given():
    function = parse_function("target merged\nfunction f\nb0:\n %a@h1, %b@r[2-3], %c@s0, %d = input")
    values = [result.value for result in next(function.snapshots[0].instructions()).defs]
    assert [(value.cls, value.size) for value in values] == [("h", 2), ("r", 8), ("s", 4), ("r", 4)]


@pytest.mark.parametrize(
    ("target", "text", "location"),
    [
        ("plain", "r3", Location("r", 12, 4)),
        ("plain", "slot[2-3]", Location("slot", 8, 8)),
        ("merged", "h5", Location("r", 10, 2)),
        ("amd", "v2[1:2]", Location("v", 9, 1)),
        ("amd", "vcc", Location("s", 424, 8)),
        ("amd", "v2.lane[3-4]", Location("lane", (2 * 64 + 3) * 4, 8)),
    ],
)
def test_a_location_reads_as_it_is_written(target, text, location):
    assert location_from_text(text, shipped_target(target)) == location
    assert shipped_target(target).describe(location) == text


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("b0:\n %x@q1 = input", 4, "'q1' is no register"),
        ("b0:\n %x:wide = input", 4, "no class 'wide'"),
        ("b0:\n jump -> b9", 4, "no such block"),
        ("b0:\n 1: a\n 1: b", 5, "its id is taken"),
        ("b0:\n %x = copy", 4, "one source for each result"),
        ("b0:\n %p = phi 1, 2", 4, "one source for each of 0 predecessors"),
        ("b0:\n use tied(1) %x", 4, "no definition 1"),
        ("b0:\n %x:r*5000 = input", 4, "between 1 and 4096"),
        ("b0:\n use %x %y", 4, "expected the end of the line"),
        ("%x = input", 3, "expected a block"),
        ("pass p reference q\nb0:", 3, "no earlier pass"),
        ('b0:\n . decision {"number": "one"}', 4, "Expected `int`"),
    ],
)
def test_bad_text_is_refused_with_its_line(body, line, message):
    with pytest.raises(InputError, match=message) as refusal:
        parse_function(f"target plain\nfunction f\n{body}")
    assert refusal.value.line == line


def test_a_newer_version_asks_for_a_newer_radbg():
    with pytest.raises(InputError, match="newer radbg"):
        parse_ra("ra 3\ntarget plain")


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("b0:\n use r4", "a location is written @r4"),
        ("b0:\n use %x:r4", "a location is written @r4"),
        ("b0:\n x = input", "a value is written %x"),
        ("b0:\n call sin", '"sin" for a symbol'),
        ("b0:\n use 1.5", "goes in quotes"),
        ("b0:\n use [%p]", "no brackets"),
        ("b0:\n use %x // why", "a comment starts with #"),
        ("b0:\n call %x clobbers(r0)", "a semicolon before properties"),
        ("b0:\n call ; clobbers(r0-r3)", "a range is written r[0-3]"),
        ("b0:\n -> b1\nb1\n ret", "write `b1:`"),
        ("b0:\n ret\nb0:\n ret", "is a `pass` line missing"),
        ("pass input:\nb0:", "with no colon"),
    ],
)
def test_a_common_slip_gets_a_hint(body, hint):
    with pytest.raises(InputError) as raised:
        parse_function(f"target plain\nfunction f\n{body}")
    assert hint in raised.value.message


@pytest.mark.parametrize("flag", ["", " own-rules"])
def test_an_operation_keeps_its_rules_unless_the_pass_has_its_own(flag):
    run = parse_ra(f"""
    target plain
    function f
    b0:
      early %a, %b = call fixed(r0) %x, tied(1) %y, late %z ; clobbers(r1)
    pass allocate{flag}
    b0:
      %a@r2, %b@r3 = call %x@r0, %y@r3, %z@r4
    """)
    text = "\n".join(write_ra(run))
    assert ("own-rules" in text) == bool(flag)
    [call] = parse_function(text).snapshots[1].instructions()
    x, y, z = call.uses
    rules = [call.clobbers, call.defs[0].early, x.fixed, y.tied, z.late]
    assert [bool(rule) for rule in rules] == [not flag] * 5
