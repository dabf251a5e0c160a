"""Logs of one function, made from the code before and after allocation."""

import re

from ra_engine.importers.llvm import read_functions
from tests.validating import explained_verdicts


def listing(when, pass_name, properties, code, header=""):
    lines = [line.strip() for line in code.strip().splitlines()]
    body = [line if line.startswith("bb.") or line[:1].isdigit() else f"  {line}" for line in lines]
    return [
        f"# *** IR Dump {when} Some Pass ({pass_name}) ***:",
        f"# Machine code for function f: {properties}",
        *header.splitlines(),
        *([] if lines[0].startswith("bb.") else ["bb.0:"]),
        *body,
        "# End machine code for function f.",
    ]


def allocated(before, after, pass_name="greedy", header="", slot_size=16):
    """The listing after the allocator may keep virtual registers: each is then its own place."""
    slots = sorted(set(re.findall(r"%stack\.(\d+)", after)))
    frame = "".join(f"  fi#{number}: size={slot_size}, align=8, at location [SP]\n" for number in slots)
    lines = listing("Before", pass_name, "NoPHIs", before, header)
    lines += listing("After", pass_name, "NoVRegs", after, frame + header)
    (function,) = read_functions(enumerate(lines, 1))
    return function


def verdict(before, after, **options):
    function = allocated(before, after, **options)
    assert function.unchecked is None
    return explained_verdicts(function)[-1]


def assert_told_apart(before, after, right, wrong, **options):
    assert right in after
    assert [failure.message for failure in verdict(before, after, **options).failures] == []
    assert verdict(before, after.replace(right, wrong), **options).failures
