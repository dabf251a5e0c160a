"""The line above a listing, in the spellings of both pass managers and of -print-changed."""

import re
from functools import lru_cache
from typing import NamedTuple

_BANNER = re.compile(r"\*\*\* IR Dump (Before|After) (.*?)( omitted because no change| filtered out)? \*\*\*")
_ARGUMENT = re.compile(r".*?\(([\w.-]+)\)( on .*)?")
_CLASS = re.compile(r"(\w+Pass)(?:<.*?>)? on .*")
# The new pass manager names a pass by its class.
_CLASSES = {
    "DeadMachineInstructionElimPass": "dead-mi-elimination",
    "PHIEliminationPass": "phi-node-elimination",
    "TwoAddressInstructionPass": "twoaddressinstruction",
    "RegisterCoalescerPass": "register-coalescer",
    "RenameIndependentSubregsPass": "rename-independent-subregs",
    "MachineSchedulerPass": "machine-scheduler",
    "RAGreedyPass": "greedy",
    "RegAllocFastPass": "regallocfast",
    "VirtRegRewriterPass": "virtregrewriter",
    "StackSlotColoringPass": "stack-slot-coloring",
    "MachineCopyPropagationPass": "machine-cp",
    "MachineLICMPass": "machinelicm",
    "PostRAMachineSinkingPass": "postra-machine-sink",
    "ShrinkWrapPass": "shrink-wrap",
    "PrologEpilogInserterPass": "prologepilog",
    "MachineLateInstrsCleanupPass": "machine-latecleanup",
    "BranchFolderPass": "branch-folder",
    "TailDuplicatePass": "tailduplication",
    "ExpandPostRAPseudosPass": "postrapseudos",
    "X86ExpandPseudoPass": "x86-expand-pseudo",
    "PostRASchedulerPass": "post-RA-sched",
    "PostMachineSchedulerPass": "postmisched",
    "MachineBlockPlacementPass": "block-placement",
    "RemoveLoadsIntoFakeUsesPass": "remove-loads-into-fake-uses",
}


class Banner(NamedTuple):
    pass_name: str = ""  # as the legacy pass manager's options spell it
    before: bool = False
    if_changed: bool = False  # of -print-changed, so the listing above it is its input
    is_omitted: bool = False  # no listing follows, as the pass changed nothing
    is_filtered: bool = False  # no listing follows, whatever the pass did
    is_by_class: bool = False


@lru_cache(maxsize=1024)
def banner_of(heading: str) -> Banner:
    found = _BANNER.search(heading)
    if found is None:
        return Banner()
    by_class, by_argument = _CLASS.fullmatch(found[2]), _ARGUMENT.fullmatch(found[2])
    name = _CLASSES.get(by_class[1], by_class[1]) if by_class else by_argument[1] if by_argument else ""
    if_changed = not heading[: found.start()].endswith(("# ", "; ")) and " on " in found[2]
    is_filtered = found[3] == " filtered out"
    return Banner(
        name,
        found[1] == "Before",
        if_changed,
        bool(found[3]) and not is_filtered,
        is_filtered,
        bool(by_class),
    )
