import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgpack
import msgspec
import pytest

from ra_engine import InputError, check
from ra_engine.ir.run import Run
from ra_engine.ir.tables import Decision
from ra_engine.ir.text.parse import parse_function, parse_ra
from ra_engine.ir.text.write import write_ra
from ra_engine.sources import open_run, open_trace
from ra_engine.trace.frames import MAGIC
from ra_engine.trace.pages import Count
from ra_engine.trace.records import Change
from ra_engine.trace.writer import write_trace

FIXTURES = Path(__file__).parents[2] / "fixtures"
MISCOMPILE = FIXTURES / "aco/real_reload_before_spill.reduce_loop.mesa25.vega10.w64.log.xz"

TWO_PASSES = """target plain
function f
pass input
b0:
  0: %a = input
  1: %b = copy %a
  2: %dead = work
  -> b1
b1:
  3: %c = add %b, %a
  4: branch %c -> b1, b2
b2:
  5: ret %a
pass allocate
b0:
  0: %a@r0 = input
  1: %b@r1 = copy %a@r0
  6: %s@slot0 = spill %a@r0
  -> b1
b1:
  3: %c@r2 = add %b@r1, %a@r0
  4: branch %c@r2 -> b1, b2
b2:
  5: ret %a@{}
  . decision {{"number":1,"kind":"spill","text":"spill %a","values":["a"],"instructions":[6]}}
"""


def stored(folder, run):
    write_trace(parse_ra(run) if isinstance(run, str) else run, folder / "t.trace")
    return folder / "t.trace"


def as_text(path):
    with open_run(path) as run:
        return list(write_ra(run))


def chain(length):
    code = "".join(f" %v{n + 1}@r{(n + 1) % 4} = op %v{n}@r{n % 4}\n" for n in range(length))
    return parse_function(f"target plain\nfunction f\nb0:\n %v0@r0 = input\n{code}")


@pytest.mark.parametrize("source", [MISCOMPILE, FIXTURES / "formats/version-1.ra"])
def test_a_trace_loads_as_the_run_that_was_written(source, tmp_path):
    with open_run(source) as run:
        path = stored(tmp_path, run)
    assert as_text(path) == as_text(source)


def test_a_trace_of_format_version_1_still_opens():
    path = FIXTURES / "formats/version-1.trace"
    assert as_text(path) == as_text(FIXTURES / "formats/version-1.ra")
    with open_trace(FIXTURES / "formats/version-1-miscompile.trace") as trace:
        snapshot = trace.function(trace.failing[0]).snapshot(-1)
        position, failure = snapshot.failure_positions[0], snapshot.failures[0]
        assert (snapshot.instructions[position].line, failure.cause.line) == (1167, 1172)
        assert [each.label for each in snapshot.state_before(position).read(failure.location)] == ["undef"]
        assert "scratch_load_dword" in trace.function(0).excerpt[1167 - trace.function(0).first_line]


def test_a_constant_too_wide_for_msgpack_survives(tmp_path):
    path = stored(tmp_path, f"target plain\nfunction f\nb0:\n op {2**100}:16b, {-(2**70)}:16b")
    with open_trace(path) as trace:
        assert [use.constant for use in trace.function(0).snapshot(0).instructions[0].uses] == [
            2**100,
            -(2**70),
        ]


def test_the_file_is_a_stream_of_plain_msgpack(tmp_path):
    with stored(tmp_path, TWO_PASSES.format("r0")).open("rb") as file:
        opening, *frames = msgpack.Unpacker(file)
    assert opening == ["radbg-trace", 2]
    assert [kind for kind, _, _ in frames if kind != 3] == [0, 1, 2, 2, 4, 5]


def test_the_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    log = FIXTURES / "aco/spill_sgpr_small.mesa25.vega10.w64.log.xz"
    for seed in "12":
        command = [sys.executable, "-m", "radbg", "import", log, "-o", tmp_path / seed]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True, capture_output=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_the_indexes_answer_for_blocks_sites_changes_and_decisions(tmp_path):
    with open_trace(stored(tmp_path, TWO_PASSES.format("r2"))) as trace:
        assert (list(trace.failing), trace.functions[0].first_failing_pass) == ([0], "allocate")
        function = trace.function(0)
        snapshot = function.snapshot(-1)
        assert function.reference_of(snapshot).name == "input"
        loop = snapshot.block_at(4)
        assert (loop.name, loop.loop_depth, [link.block for link in loop.predecessors]) == (
            "b1",
            1,
            ["b0", "b1"],
        )
        assert (snapshot.ids.get(6), snapshot.ids.get(2), snapshot.lines.get(21)) == (2, None, 3)
        assert (snapshot.values.get("a").definitions, snapshot.values.get("a").uses) == ([0], [1, 2, 3, 5])
        sites = snapshot.location_sites(function.target.register("r", 1, 2))
        assert (sites.definitions, sites.uses) == ([1, 3], [3, 4, 5])
        assert [(each.position, each.result) for each in snapshot.renames.get("a")] == [(1, "b"), (2, "s")]
        assert (snapshot.changes.get(1), snapshot.changes.get(2)) == (Change.CHANGED, Change.ADDED)
        assert list(snapshot.removed.items()) == [(2, (2,))]
        assert (
            list(snapshot.failure_positions),
            snapshot.target.describe(snapshot.failures[0].location),
        ) == ([5], "r2")
        decisions = snapshot.decisions
        assert (
            decisions.by_instruction.get(6)
            == decisions.by_value.get("a")
            == decisions.by_kind.get("spill")
            == (0,)
        )
        assert (snapshot.intervals, function.snapshot(0).decisions) == (None, None)
        assert [at for at, count in enumerate(snapshot.pressure["r"]) if count > 2] == [3, 4]


def test_a_failure_at_a_deleted_instruction_stands_where_that_was(tmp_path):
    text = "target plain\nfunction f\npass in\nb0:\n one\n two\n three\npass out\nb0:\n one\n three"
    with open_trace(stored(tmp_path, text)) as trace:
        snapshot = trace.function(0).snapshot(1)
        assert [snapshot.failures[index].kind for index in snapshot.failures_at(1)] == ["missing-operation"]


def test_a_long_pass_is_entered_anywhere_with_a_few_chunks(tmp_path):
    function = chain(6000)
    decisions = tuple(Decision(n + 1, "color", "chosen", values=(f"v{n}",)) for n in range(6000))
    function = replace(function, snapshots=(replace(function.snapshots[0], decisions=decisions),))
    with open_trace(stored(tmp_path, Run("test", [function]))) as trace:
        snapshot = trace.function(0).snapshot(0)
        position = snapshot.values.get("v5120").definitions[0]
        state = snapshot.state_before(position)
        assert [state.read(at)[0].label for at in snapshot.registers] == [
            "%v5116",
            "%v5117",
            "%v5118",
            "%v5119",
        ]
        assert snapshot.decisions[snapshot.decisions.by_value.get("v5120")[0]].number == 5121
        assert trace.chunks.decoded < 16
        assert [key for key, _ in snapshot.ids.items_before(1026)] == list(range(1025, -1, -1))
        assert [key for key, _ in snapshot.ids.items(1022)] == list(range(1022, 6001))


def test_one_function_of_many_opens_without_the_others(tmp_path):
    function = chain(1)
    path = stored(tmp_path, Run("test", (replace(function, name=f"f{n}") for n in range(300))))
    with open_trace(path) as trace:
        assert trace.function(trace.find_functions("f277")[0]).name == "f277"
        assert trace.chunks.decoded < 8


def test_a_pass_that_inserts_one_instruction_shares_the_other_chunks(tmp_path):
    function = chain(3000)
    first = function.snapshots[0]
    block = first.blocks[0]
    extra = type(block.instructions[0])(10_001, block.instructions[0].role, "nop")
    second = replace(first, name="second", blocks=(type(block)("b0", (extra, *block.instructions)),))
    with open_run(stored(tmp_path, Run("test", [replace(function, snapshots=(first, second))]))) as run:
        before, after = (list(each.instructions()) for each in next(iter(run.functions)).snapshots)
    assert sum(old is new for old, new in zip(before, after[1:], strict=True)) > 2500


def outcome(path, data):
    path.write_bytes(data)
    try:
        return check(path)
    except InputError as error:
        assert error.file == str(path)
        return error


def test_a_trace_cut_at_any_byte_is_refused_or_opens_as_far_as_it_goes_and_is_never_clean(tmp_path):
    path = stored(tmp_path, TWO_PASSES.format("r0"))
    data = path.read_bytes()
    assert outcome(path, data).verdict == "clean"
    passes = []
    for size in sorted({*range(1, 40), *range(1, len(data), 29), *range(len(data) - 60, len(data))}):
        result = outcome(path, data[:size])
        assert "cut short" in str(result)
        assert isinstance(result, InputError) or result.verdict == "unchecked"
        passes.append(0 if isinstance(result, InputError) else result.totals.passes)
    assert passes == sorted(passes) and set(passes) == {0, 1, 2}


def test_a_changed_byte_is_noticed_wherever_it_is(tmp_path):
    path = stored(tmp_path, TWO_PASSES.format("r0"))
    data = path.read_bytes()
    for at in sorted({*range(40), *range(0, len(data), 19), *range(len(data) - 60, len(data))}):
        result = outcome(path, data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        assert isinstance(result, InputError) or result.verdict == "unchecked", at


def test_a_damaged_chunk_is_noticed_when_it_is_first_read(tmp_path):
    path = stored(tmp_path, Run("test", [chain(3000)]))
    data = bytearray(path.read_bytes())
    data[2000] ^= 1
    path.write_bytes(data)
    with open_trace(path) as trace, pytest.raises(InputError, match=r"t\.trace: .* fails its checksum"):
        list(trace.function(0).snapshot(0).instructions)


@pytest.mark.parametrize("change", [lambda data: data + b"\n", lambda data: data + data])
def test_bytes_after_the_end_are_damage(change, tmp_path):
    path = stored(tmp_path, TWO_PASSES.format("r0"))
    assert "damaged" in str(outcome(path, change(path.read_bytes())))


def test_a_newer_format_asks_for_a_newer_radbg(tmp_path):
    assert "needs a newer radbg" in str(outcome(tmp_path / "t", MAGIC + b"\x03anything"))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_write_leaves_the_existing_trace_and_nothing_else(error, tmp_path):
    def functions():
        yield chain(3)
        raise error

    path = stored(tmp_path, TWO_PASSES.format("r0"))
    before = path.read_bytes()
    with pytest.raises(type(error)):
        write_trace(Run("test", functions()), path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_row_number_out_of_range_is_damage():
    with open_trace(Path(__file__).parents[3] / "traces/faults/lost-swap.ra") as trace:
        blocks = trace.function(0).snapshot(0).blocks
        with pytest.raises(InputError, match="damaged"):
            blocks[len(blocks)]


def test_a_count_too_large_for_a_length_is_refused_when_it_is_decoded():
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(2**63, Count)
