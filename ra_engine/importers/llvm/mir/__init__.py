""".mir text that has each function twice, as it was before one pass and after it."""

import re
from collections.abc import Iterable, Iterator

from ra_engine.importers.llvm.backend.catalog import PHI_ELIMINATION, PROLOGUE
from ra_engine.importers.llvm.backend.meaning import without_claims
from ra_engine.importers.llvm.log import ALLOCATORS, REWRITER, SLOT_COLORING, FunctionLog, Listing
from ra_engine.importers.llvm.mir.documents import Document, documents_in
from ra_engine.importers.llvm.mir.spelling import listing_of
from ra_engine.ir.errors import InputError
from ra_engine.llvm_passes import BEFORE_UNNAMED_ALLOCATOR, MIR_BEFORE
from ra_engine.targets.llvm.machine import Machine

SIGN = "body:"

_BODY = re.compile(r"body: +\|\s*")
_OPCODE = re.compile(r"(?:.* = )?(?:[a-z-]+ )*(\w+)")
_TIE = re.compile(r"(%[\w.]+):\w+\(tied-def \d+\)")


def recognizes(line: str) -> bool:
    return _BODY.fullmatch(line) is not None


def function_logs(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[FunctionLog, Machine | None]]:
    lines = list(lines)
    mark = next((number for number, line in lines if line == MIR_BEFORE), None)
    by_name: dict[str, list[Document]] = {}
    for document in documents_in(lines):
        by_name.setdefault(document.name, []).append(document)
    for name, documents in by_name.items():
        if len(documents) != 2:
            raise InputError(
                f"this .mir text has {name} {'once' if len(documents) == 1 else 'more than twice'}; "
                "compare two files with `radbg check BEFORE.mir AFTER.mir`, "
                "or run a pass with `radbg capture -- llc -run-pass=...`",
                documents[0].first_line,
            )
        before, after = documents[::-1] if mark else documents
        machine = after.machine(before.machine(None))
        log = _log_of(name, listing_of(before, machine), listing_of(after, machine))
        log.notes += (f"Lines after {mark} count on into the earlier file.",) if mark else ()
        yield log, machine


def _log_of(name: str, before: Listing, after: Listing) -> FunctionLog:
    pass_name = _pass_between(before, after)
    before.pass_name, before.before, after.pass_name = pass_name, True, pass_name
    if pass_name == REWRITER:
        before.pass_name, before.before = BEFORE_UNNAMED_ALLOCATOR[0], False
    for listing in (before, after):
        if not _needs_two_address(code := _code(listing), _opcodes(code)):
            listing.properties += ", TiedOpsRewritten"
    log = FunctionLog(name, is_from_mir=True)
    log.notes = (f"No .mir file names its pass. This one is taken for {pass_name}, by what it changed.",)
    log.add(before)
    log.add(after)
    return log


def _pass_between(before: Listing, after: Listing) -> str:
    old, new = _code(before), _code(after)
    old_opcodes, new_opcodes = _opcodes(old), _opcodes(new)
    if "PHI" in old_opcodes - new_opcodes:
        return PHI_ELIMINATION
    if not before.is_allocated:
        if after.is_allocated:
            return REWRITER
        if after.spill_slots - before.spill_slots:
            return ALLOCATORS[0]
        if _needs_two_address(old, old_opcodes) and not _needs_two_address(new, new_opcodes):
            return "twoaddressinstruction"
        return "machine-scheduler" if sorted(old) == sorted(new) else "register-coalescer"
    if (_is_abstract(old) and not _is_abstract(new)) or _has_prologue(new) > _has_prologue(old):
        return PROLOGUE
    if old != new and sorted(old) == sorted(new) and _blocks(old) == _blocks(new):
        return "post-RA-sched"
    if (
        before.spill_slots
        and len(old) >= len(new)
        and _slots(old) != _slots(new)
        and set(_without_slots(new)) <= set(_without_slots(old))
    ):
        return SLOT_COLORING
    if new_opcodes - old_opcodes - {"KILL"}:
        return "postrapseudos"
    return "machine-cp" if _moves(old) != _moves(new) or len(old) == len(new) else "machine-latecleanup"


def _code(listing: Listing) -> list[str]:
    lines = (
        line.partition(" successors:")[0].strip()
        for line in listing.lines
        if line.startswith(("    ", "bb."))
    )
    return [
        without_claims(line) for line in lines if not line.startswith(("liveins:", "successors:", "DBG_"))
    ]


def _opcodes(code: list[str]) -> set[str]:
    return {found[1] for line in code if (found := _OPCODE.match(line))}


def _needs_two_address(code: list[str], opcodes: set[str]) -> bool:
    untied = any(f"{name}:" not in line.partition(" = ")[0] for line in code for name in _TIE.findall(line))
    return untied or not opcodes.isdisjoint(("INSERT_SUBREG", "REG_SEQUENCE"))


def _is_abstract(code: list[str]) -> bool:
    return any("stack." in line.partition(" :: ")[0] or "ADJCALLSTACK" in line for line in code)


def _has_prologue(code: list[str]) -> bool:
    return any("frame-setup " in line for line in code)


def _blocks(code: list[str]) -> list[int]:
    return [at for at, line in enumerate(code) if line.startswith("bb.")]


def _moves(code: list[str]) -> list[str]:
    return [line for line in code if " = COPY " in line]


def _slots(code: list[str]) -> list[str]:
    return [slot for line in code for slot in re.findall(r"%stack\.\d+", line)]


def _without_slots(code: list[str]) -> list[str]:
    return [re.sub(r"%stack\.\d+", "", line) for line in code]
