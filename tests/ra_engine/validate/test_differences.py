"""Every difference from the reference is the same operation, a failure, or a gap in the proof."""

import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.validate.rules.gaps import first_gap
from ra_engine.validate.validator import validate_function


def outcome(body, target="plain", header=""):
    """The last pass's kinds of failure, or else the gap's kind, or else "clean"."""
    verdicts = validate_function(parse_function(f"{header}\ntarget {target}\nfunction f\n{body}"))
    gap = first_gap(verdicts)
    return [failure.kind for failure in verdicts[-1].failures] or (gap.kind if gap else "clean")


def changed(before, after, flags=""):
    return f"""
    b0:
      1: %a = input
      2: %b = {before.replace("A", "%a")}
      3: ret %b
    pass allocate {flags}
    b0:
      1: %a@r0 = input
      2: %b@r1 = {after.replace("A", "%a@r0")}
      3: ret %b@r1
    """


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ('shl A ; signature(shl, "3")', 'shl A ; signature(shl, "3")', "clean"),
        ('shl A ; signature(shl, "3")', 'shl A ; signature(shl, "4")', ["altered-operation"]),
        ("mulrr A ; signature(mul)", "mulrm A ; signature(mul)", "clean"),
        ("mulrr A ; signature(mul)", "divrm A ; signature(div)", ["altered-operation"]),
        ("neg A", "not A", "opcode"),
        ("neg A", "neg.short A ; signature(neg)", "clean"),
        ('load A ; attributes("+8")', 'load A ; attributes("+12")', "opcode"),
        ('load A ; attributes("+8")', "load A", "clean"),
        ("neg A ; signature(neg)", 'odd A ; signature(odd) unchecked("odd is unknown")', "unjudged"),
    ],
)
def test_an_operation_does_what_its_partner_does(before, after, expected):
    assert outcome(changed(before, after)) == expected


def test_a_trusted_pass_and_the_first_format_may_change_opcodes():
    assert outcome(changed("neg A", "not A", "trusted")) == "clean"
    assert outcome(changed("neg A", "not A"), header="ra 1") == "clean"


def test_another_form_of_a_call_keeps_its_clobbers():
    text = changed("call A ; clobbers(r0)", "call.far A ; signature(call)")
    text = text.replace("ret %b\n", "ret %b, %a\n").replace("ret %b@r1", "ret %b@r1, %a@r0")
    assert outcome(text) == ["wrong-value"]


def test_a_rematerialization_has_its_origins_signature():
    text = """
    b0:
      1: %a = lea ; signature(lea, "@g")
      2: use %a
    pass allocate
    b0:
      %a@r0 = lea ; role(remat) origin(1) signature(lea, "{}")
      2: use %a@r0
    """
    assert [outcome(text.format(symbol)) for symbol in ("@g", "@h")] == ["clean", ["altered-operation"]]


@pytest.mark.parametrize(
    ("signature", "flags", "expected"),
    [("", "", "effect-order"), ("; signature(s)", "", ["changed-operation"]), ("", "scheduled", "clean")],
)
def test_effects_keep_their_order_unless_the_pass_schedules(signature, flags, expected):
    text = f"""
    b0:
      0: %a = input
      1: store %a {signature}
      2: print %a {signature}
    pass allocate {flags}
    b0:
      0: %a@r0 = input
      2: print %a@r0 {signature}
      1: store %a@r0 {signature}
    """
    assert outcome(text) == expected


def test_a_move_with_an_effect_may_not_vanish():
    text = "b0:\n %a = input\n 5: @r7 = copy %a ; effect signature(copy)\npass allocate\nb0:\n %a@r0 = input"
    assert outcome(text) == ["missing-operation"]


@pytest.mark.parametrize(
    ("targets", "expected"), [("b1, b2", "clean"), ("edge, b2", "clean"), ("b2, b1", "successor-order")]
)
def test_a_branch_keeps_the_order_of_its_targets(targets, expected):
    legs = "b1:\n ret 1\nb2:\n ret 2"
    text = f"b0:\n %c = input\n branch %c -> b1, b2\n{legs}\npass allocate\n"
    assert (
        outcome(f"{text}b0:\n %c@r0 = input\n branch %c@r0 -> {targets}\nedge:\n -> b1\n{legs}") == expected
    )


def test_a_forgotten_edge_is_not_clean_even_if_other_uses_are_checked():
    text = """
    b0:
      %a = input
      %b = neg %a
    b1:
      ret %a
    pass allocate
    b0:
      %a@r0 = input
      %b@r0 = neg %a@r0
    b1:
      ret %a@r0
    """
    assert outcome(text) == "unreachable"


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("%a@r0 = input\n %b@r1 = input\n ret %a@r0, %b@r1", "clean"),
        ("%a@r0 = input\n %b = input\n ret %a@r0, %b", "no-location"),
        ("%a = input\n %b = input\n ret %a, %b", "no-location"),
        ("%a@r0 = input\n %b@r1 = input\n ret unchecked %a@r0, unchecked %b@r1", "nothing-checked"),
    ],
)
def test_the_last_pass_gives_every_value_a_location_and_checks_some_use(last, expected):
    program = "b0:\n %a = input\n %b = input\n ret %a, %b"
    assert outcome(f"{program}\npass middle\n{program}\npass allocate\nb0:\n {last}") == expected


def test_a_reload_of_a_nameless_slot_counts_as_written_only():
    function = parse_function("""
    target plain
    function f
    b0:
      %a = input
      @slot0 = spill %a
      %b = reload @slot0
      ret unchecked %b
    """)
    [verdict] = validate_function(function)
    assert (verdict.checked, verdict.written_only, verdict.unchecked) == (1, 1, 1)
    assert [site.line for site in verdict.unchecked_sites] == [8]


def test_an_allocator_that_gave_up_has_one_failure_with_the_live_values():
    function = parse_function("""
    target plain
    function f
    b0:
      1: %a = input
      2: %b = load %a
      3: %dead = load %b
      4: %c = neg %b
      5: ret %a, %c
    pass allocate
    b0:
      1: %a@r0 = input
      2: %b@r0 = load %a@r0
      3: %dead@r0 = load %b@r0
      4: %c@r0 = neg %b@r0
      5: ret %a@r0, %c@r0
      . error {"kind": "out-of-registers", "message": "None is free.", "instruction": 4}
    """)
    [failure] = validate_function(function)[-1].failures
    assert (failure.kind, failure.values) == ("out-of-registers", ("a", "b"))


def test_two_address_code_may_read_its_results_name():
    text = """
    b0:
      %a = input
      %b = input
      %c = sub %a, %b
      ret %c, %a
    pass allocate
    b0:
      %a@r0 = input
      %b@r1 = input
      %c@r2 = copy %{}
      %c@r2 = sub %c@r2, %b@r1
      ret %c@r2, %a@r0
    """
    assert [outcome(text.format(source)) for source in ("a@r0", "b@r1")] == ["clean", ["wrong-value"]]
