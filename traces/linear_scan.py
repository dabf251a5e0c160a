"""A linear-scan allocator that records its run for radbg. docs/guide/own-allocator.md hunts its bug.

Run it as `python linear_scan.py scan.trace`.
"""

import sys

from ra_engine import Recorder

TARGET = """
target toy
  file r 6
  file slot memory
"""
REGISTERS = ["r0", "r1", "r2", "r3"]
SCRATCH = ["r4", "r5"]  # spilled values pass through these

# Blocks with their successors and instructions; an instruction is (opcode, results, operands).
PROGRAM = {
    "entry": (
        ["loop"],
        [("input", ["out"], []), ("input", ["step"], []), ("input", ["n"], []), ("zero", ["sum"], [])],
    ),
    "loop": (
        ["loop", "done"],
        [
            ("mul", ["term"], ["n", "step"]),
            ("square", ["square"], ["term"]),
            ("add", ["both"], ["term", "square"]),
            ("add", ["sum"], ["sum", "both"]),
            ("decrement", ["n"], ["n"]),
            ("branch_if", [], ["n"]),
        ],
    ),
    "done": ([], [("store", [], ["out", "sum"])]),
}


def live_intervals(program):
    """The first and last position at which each value is needed."""
    intervals, starts, ends, position = {}, {}, {}, 0
    for block, (_, code) in program.items():
        starts[block] = position
        for _, results, operands in code:
            for value in operands + results:
                intervals.setdefault(value, [position, position])[1] = position
            position += 1
        ends[block] = position
    # A value from before a loop that is needed inside it is needed until the loop's last block is done.
    for block, (successors, _) in program.items():
        for header in successors:
            for interval in intervals.values():
                if interval[0] < starts[header] <= min(interval[1], starts[block]):
                    interval[1] = max(interval[1], starts[block])
    return intervals


def assign(intervals, recorder):
    """Each value's register or slot. When none is free, the value that ends last is spilled."""
    homes, active = {}, []
    for value, (start, end) in intervals.items():
        active = [other for other in active if intervals[other][1] > start]
        free = [register for register in REGISTERS if register not in map(homes.get, active)]
        active.append(value)
        if free:
            homes[value] = free[0]
            reason = f"it is free from {start} to {end}"
            recorder.decision("color", f"%{value} gets {free[0]}", reason=reason, values=[value])
        else:
            victim = max(active, key=lambda other: intervals[other][1])
            active.remove(victim)
            homes[value], homes[victim] = homes.get(victim), f"slot{len(homes)}"
            text = f"%{victim} goes to {homes[victim]}, and %{value} to {homes[value]}"
            recorder.decision("spill", text, reason=f"%{victim} ends last", values=[victim, value])
    return homes


def record_input(program, recorder):
    for block, (successors, code) in program.items():
        recorder.block(block, successors)
        for opcode, results, operands in code:
            # The program is not SSA: it assigns to a name more than once.
            recorder.instruction(opcode, [f"mutable %{v}" for v in results], [f"%{v}" for v in operands])


def record_allocated(program, homes, recorder):
    for block, (successors, code) in program.items():
        recorder.block(block, successors)
        for opcode, results, operands in code:
            uses, defs = (in_registers(values, homes) for values in (operands, results))
            for value, use in zip(operands, uses, strict=True):
                if homes[value] not in REGISTERS:
                    recorder.instruction("reload", [use], [f"%{value}@{homes[value]}"])
            recorder.instruction(opcode, defs, uses)
            for value, result in zip(results, defs, strict=True):
                if homes[value] not in REGISTERS:
                    recorder.instruction("spill", [f"%{value}@{homes[value]}"], [result])


def in_registers(values, homes):
    return [f"%{v}@{homes[v] if homes[v] in REGISTERS else SCRATCH[i]}" for i, v in enumerate(values)]


def allocate(program, path=None):
    with Recorder(TARGET, path, producer="linear-scan") as recorder:
        recorder.begin_function("series")
        recorder.begin_pass("input")
        record_input(program, recorder)
        recorder.begin_pass("linear-scan")
        record_allocated(program, assign(live_intervals(program), recorder), recorder)
    return recorder


if __name__ == "__main__":
    print(allocate(PROGRAM, sys.argv[1]).report)
