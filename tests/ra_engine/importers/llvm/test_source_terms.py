"""The fixtures are clang's logs with -O2 -g. `hot` keeps eight parameters alive across a call on line 8;
`inl` inlines `clamp(x, lo, hi)`, of line 3, into a loop on line 4."""

from pathlib import Path

import pytest

from ra_engine.importers.common.frequencies import block_frequencies
from ra_engine.ir.code import Block, Edge
from ra_engine.sources import open_run, open_trace

FIXTURES = Path(__file__).parents[3] / "fixtures" / "llvm"


def function_of(name):
    with open_run(FIXTURES / f"debug_info.{name}.log.xz") as run:
        return next(iter(run.functions))


def line_of(function, text):
    found = next(line for line in function.snapshots[-1].instructions() if text in line.text)
    return function.source.lines[found.id]


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_parameters_and_loop_variables_name_their_values(target):
    function = function_of(f"hot.llvm22.{target}")
    names = {variables[0] for variables in function.source.variables.values()}
    assert names >= {"in", "out", "n", "gain", "bias", "lo", "hi", "mask", "sum", "peak", "v"}
    assert (line_of(function, "@trace").file, line_of(function, "@trace").line) == ("hot.c", 8)


def test_each_parameter_is_the_value_that_its_register_is_copied_to():
    variables = function_of("hot.llvm22.x86_64").source.variables
    parameters = ["in", "out", "n", "gain", "bias", "lo", "hi", "mask"]
    assert [variables[str(value)] for value in range(9, 17)] == [(name,) for name in parameters]


def test_inlined_code_has_its_variables_and_the_line_of_its_call():
    function = function_of("inl.llvm22.x86_64")
    call = line_of(function, "@trace")
    assert (call.line, call.column, call.inlined_at.line) == (3, 67, 4)
    assert (function.source.variables["26"], function.source.variables["27"]) == (("x",), ("r",))


def test_frequencies_follow_the_branch_probabilities_and_a_trace_keeps_them():
    with open_trace(FIXTURES / "debug_info.hot.llvm22.x86_64.log.xz") as trace:
        frequencies = trace.function(0).source.frequencies
    assert [frequencies[f"bb.{n}"] for n in (0, 2, 5, 6, 4)] == pytest.approx([1, 0.625, 20, 10, 1])


def test_nested_loops_multiply_and_an_exit_may_leave_both():
    edges = {
        "entry": {"outer": 1},
        "outer": {"inner": 1},
        "inner": {"inner": 0.75, "latch": 0.125, "exit": 0.125},
        "latch": {"outer": 1},
        "exit": {},
        "dead": {"exit": 1},
    }
    blocks = [Block(name, (), tuple(map(Edge, targets))) for name, targets in edges.items()]
    wanted = {"entry": 1, "outer": 2, "inner": 8, "latch": 1, "exit": 1, "dead": 0}
    assert block_frequencies(blocks, edges) == pytest.approx(wanted)
