import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.ir.errors import InputError
from ra_engine.ir.tables import Variable
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.ir.text.write import instruction_text
from ra_engine.ir.well_formed import require_well_formed
from ra_engine.oracle.generator import ProgramShape, generate
from ra_engine.oracle.interpreter import disagreement
from ra_engine.passes.context import Context
from ra_engine.passes.rewrite.build_ssa import build_ssa
from ra_engine.passes.rewrite.match_addresses import match_addresses
from ra_engine.passes.rewrite.materialize_variables import materialize_variables
from ra_engine.validate.validator import Validator

PASSES = (match_addresses, materialize_variables, build_ssa)


class Rewritten:
    """A program after one pass, which the interpreter has found to do the same."""

    def __init__(self, rewrite, code, target="loadstore", max_decisions=None):
        function = parse_function(f"target {target}\nfunction f\nb0:\n{code}")
        context = Context(function.snapshots[0], function.target, max_decisions)
        self.snapshot = rewrite(function.snapshots[0], context)
        self.decisions = context.take_decisions()
        self.lines = [instruction_text(code, function.target) for code in self.snapshot.instructions()]
        assert disagreement(function.target, function.snapshots[0], self.snapshot) is None


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    st.just("loadstore") | st.sampled_from(shipped_targets()),
    st.integers(0, 1 << 32),
    st.none() | st.integers(0, 10),
)
def test_rewriting_keeps_what_generated_programs_do_and_leaves_valid_ssa(name, seed, max_decisions):
    target = shipped_target(name)
    snapshot = program = generate(target, 100, seed).snapshots[0]
    context = Context(program, target, max_decisions)
    for rewrite in PASSES:
        snapshot = rewrite(snapshot, context)
    require_well_formed(snapshot, target)
    assert disagreement(target, program, snapshot, seed) is None
    assert Validator(target).check(snapshot, snapshot).failures == ()
    assert not any(o.value and o.value.mutable for c in snapshot.instructions() for o in c.defs + c.uses)


@pytest.mark.parametrize("rewrite", PASSES)
def test_a_program_with_nothing_to_rewrite_keeps_its_blocks(rewrite):
    function = generate(shipped_target("loadstore"), 100, 0, ProgramShape(rewriting=False))
    program = function.snapshots[0]
    assert rewrite(program, Context(program, function.target)).blocks is program.blocks


ELEMENT = """
    %base:r*2, %i = input
    %wide:r*2 = zext %i
    %scaled:r*2 = shl %wide, 2
    %moved:r*2 = copy %scaled
    %element:r*2 = add %moved, %base
    %field:r*2 = add %element, -12
    store %field, 1
"""


def test_an_elements_address_folds_whole_and_its_arithmetic_goes():
    code = ELEMENT.replace("add %moved, %base", "add %base, %moved")
    result = Rewritten(match_addresses, code)
    assert result.lines[1:] == [
        "%base.1 = copy %base",
        "%i.1 = copy %i",
        "store-indexed %base.1, %i.1, 2, -12, 1",
    ]
    assert result.decisions[0].text == "store at b0:6 takes the address %base + (zext(%i) << 2) - 12"


def test_the_scaled_term_becomes_the_index_whichever_comes_first():
    assert "%base + (zext(%i) << 2)" in Rewritten(match_addresses, ELEMENT).decisions[0].text


def test_past_the_limit_on_decisions_nothing_folds():
    result = Rewritten(match_addresses, ELEMENT, max_decisions=0)
    assert result.lines[-2:] == ["%field.1 = copy %field", "store-indexed %field.1, 0, 0, 0, 1"]


def test_a_target_without_load_store_registers_keeps_its_addresses():
    assert Rewritten(match_addresses, ELEMENT, "plain").lines[-1] == "store %field, 1"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("mutable %i:r*2 = op\n %p:r*2 = shl %i, 2\n %i = op", "reads %i, which is mutable"),
        ("%i:r*2 = op\n %p:r*2 = shl %i, 8", "a shift of 8"),
        ("%i:r*2 = op\n %p:r*2 = add %i, 131072", "a bias of 131072 does not fit"),
        ("%i = op\n %j = add %i, -1\n %p:r*2 = zext %j", "wraps at 32 bits"),
    ],
)
def test_matching_stops_and_says_why(code, reason):
    assert reason in Rewritten(match_addresses, f"{code}\n store %p, 1").decisions[0].reason


def test_only_a_value_that_nothing_else_needs_is_computed_into_a_load_store_register():
    result = Rewritten(
        match_addresses,
        """
        %base:r*2 = op
        %i:r*2 = op
        %p:r*2 = add %base, %i
        %x = load %p
        emit %base, %x
        """,
    )
    classes = {
        code.defs[0].value.name: code.defs[0].value.cls
        for code in result.snapshot.instructions()
        if code.defs
    }
    assert classes == {"base": "r", "i": "address", "base.1": "address", "x": "r"}


def test_a_variable_whose_scope_ends_first_never_gets_a_place():
    code = "%x = op\n %a = declare\n assign %a, %x\n %y = read %a\n end-scope %a\n jump -> b1\n b1:\n emit %y"
    result = Rewritten(materialize_variables, code)
    assert result.lines == ["%x = op", "%y = copy %x", "jump", "emit %y"]
    assert result.snapshot.tables.frame == ()
    assert Rewritten(materialize_variables, code, max_decisions=0).snapshot.tables.frame == (
        Variable("a", 0, 4),
    )


def test_taking_an_address_materializes_one_variable_and_a_branch_the_rest_in_order():
    result = Rewritten(
        materialize_variables,
        """
          %z = declare
          %wide:r*2 = declare
          %a = declare
          %taken = declare
          assign %a, 1
          assign %taken, 2
          %p = address-of %taken
          %x = load %p
          jump -> b1
        b1:
          %y = read %a
          emit %x, %y
        """,
    )
    places = [(variable.name, variable.offset) for variable in result.snapshot.tables.frame]
    assert places == [("taken", 0), ("z", 4), ("wide", 8), ("a", 16)]
    reasons = [decision.reason for decision in result.decisions if decision.kind == "materialize"]
    assert reasons[:2] == ["its address is taken", "it is pending variable 1 when control leaves b0"]


def test_a_pending_variable_keeps_what_a_mutable_value_held_when_it_was_assigned():
    code = "mutable %x = op\n %a = declare\n assign %a, %x\n %x = op\n %y = read %a\n emit %y, %x"
    assert "%y = copy %a.1" in Rewritten(materialize_variables, code).lines


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("end-scope %a\n %x = read %a", "line 6: the variable %a is used outside its scope"),
        ("emit %a", "line 5: emit takes the variable %a for a value"),
        ("%a = declare", "line 5: the variable %a is declared twice"),
    ],
)
def test_a_misused_variable_is_refused_with_its_line(code, message):
    with pytest.raises(InputError, match=message):
        Rewritten(materialize_variables, f"%a = declare\n {code}")


def test_phis_go_only_where_a_live_value_differs():
    result = Rewritten(
        build_ssa,
        """
          mutable %i, mutable %same, mutable %dead = input
          jump -> outer
        outer:
          jump -> inner
        inner:
          emit %i, %same
          branch -> inner, latch
        latch:
          %i = add %i, 1
          %dead = op
          branch -> outer, exit
        exit:
          return
        """,
    )
    assert [line for line in result.lines if "phi" in line] == ["%i.3 = phi %i.1 from b0, %i.2 from latch"]


def test_a_path_with_no_definition_brings_undef():
    code = "branch -> b1, b2\n b1:\n mutable %x = op\n jump -> b2\n b2:\n emit %x"
    assert "%x.2 = phi undef from b0, %x.1 from b1" in Rewritten(build_ssa, code).lines


def test_an_entry_that_heads_a_loop_gets_a_block_before_it():
    code = "emit mutable %x\n %x = op\n branch -> b0, b1\n b1:\n return"
    assert Rewritten(build_ssa, code).lines[0] == "%x.2 = phi undef from b0.1, %x.1 from b0"


def test_a_shared_value_gets_its_phi_along_physical_edges():
    code = """
          mutable %s:s = op
          branch -> then, else
        then:
          %s = op
          jump -> else physical, merge logical
        else:
          jump -> merge
        merge:
          emit %s
    """
    lines = Rewritten(build_ssa, code, "merged").lines
    assert [line for line in lines if "phi" in line] == ["%s.3 = phi %s.1 from b0, %s.2 from then"]


def test_defining_a_part_collects_a_new_whole():
    lines = Rewritten(build_ssa, "mutable %v:r*3 = op\n %v[4:8] = op\n emit %v").lines
    assert lines[1:] == ["%v.3 = op", "%v.2 = collect %v.1[0:4], %v.3, %v.1[8:12]", "emit %v.2"]


def test_a_phi_of_the_input_reads_a_mutable_value_at_its_predecessors_end():
    code = """
          mutable %x = op
          jump -> b1
        b1:
          %y = phi %x, %x
          %x = op %y
          branch %y -> b1, b2
        b2:
          return
    """
    assert "%y = phi %x.1 from b0, %x.2 from b1" in Rewritten(build_ssa, code).lines
