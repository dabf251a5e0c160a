"""Which listings of a function belong together.

Some targets allocate in several rounds, one kind of register each. Other passes change the code in
between, so each round has a reference of its own: the listing from just before its allocator.
"""

import re
from dataclasses import dataclass

from ra_engine.importers.llvm.log import (
    ALLOCATORS,
    COALESCERS,
    FAST_ALLOCATOR,
    REWRITER,
    SLOT_COLORING,
    FunctionLog,
    Listing,
)
from ra_engine.llvm_passes import ALLOCATOR_FLAGS as FLAGS
from ra_engine.llvm_passes import BEFORE_UNNAMED_ALLOCATOR, PBQP_FLAGS

_UNNAMED_ALLOCATOR = "regalloc"
_GAVE_UP = re.compile(
    r"(?:error|ERROR): .*?((?:ran out of registers|inline assembly requires more registers"
    r"|no registers from class available|register allocation failed).*)"
)
_INTERLEAVED = (
    "listings are interleaved here, or one above is cut short; let one thread at a time write to a log "
    "(make -j1, rustc -C codegen-units=1, lld --thinlto-jobs=1)"
)


@dataclass(eq=False)
class Round:
    allocator: str
    reference: Listing | None
    results: list[Listing]  # after the allocator, the rewriter and slot coloring, as far as printed

    @property
    def has_registers(self) -> bool:
        return any(listing.follows(REWRITER, FAST_ALLOCATOR) for listing in self.results)

    @property
    def shortage(self) -> str | None:
        """The allocator's own words, if it gave up. Since LLVM 20 the listing is marked as well."""
        printed = self.reference.end.lines if self.reference and self.reference.end else []
        if found := next(filter(None, map(_GAVE_UP.search, printed)), None):
            return found[1]
        is_marked = any("FailedRegAlloc" in listing.properties for listing in self.results)
        return "ran out of registers" if is_marked else None


def rounds_of(function: FunctionLog) -> list[Round]:
    rounds: list[Round] = []
    previous: Listing | None = None
    unnamed_input: Listing | None = None
    for listing in function.listings:
        if not listing.end or listing.interleaved:
            break
        is_open = bool(rounds) and not rounds[-1].has_registers
        if listing.pass_name in ALLOCATORS:
            if is_open:
                # That was its Before listing, or x86's run for AMX tiles, which no rewriter follows.
                rounds.pop()
            if listing.before:
                rounds.append(Round(listing.pass_name, listing, []))
            else:
                reference = previous if previous and _may_be_input(previous) else None
                rounds.append(Round(listing.pass_name, reference, [listing]))
        elif listing.follows(*BEFORE_UNNAMED_ALLOCATOR):
            unnamed_input = listing
        elif listing.pass_name == REWRITER and unnamed_input and not is_open:
            rounds.append(Round(_UNNAMED_ALLOCATOR, unnamed_input, [listing]))
        elif listing.follows(REWRITER, SLOT_COLORING):
            # Outside -O0, the rewriter runs after the fast allocator too.
            is_awaited = is_open or (previous is not None and previous.follows(FAST_ALLOCATOR))
            if not rounds or (not is_awaited and listing.pass_name == REWRITER):
                rounds.append(Round(ALLOCATORS[0], None, []))
            rounds[-1].results.append(listing)
        previous, unnamed_input = listing, None if listing.is_of_allocation else unnamed_input
    return [round_ for round_ in rounds if round_ is rounds[-1] or round_.shortage or not _is_idle(round_)]


def _is_idle(round_: Round) -> bool:
    """Such as RISC-V's round for vector registers, in a function that has none."""
    if round_.reference is None:
        return not any("renamable" in line for line in round_.results[-1].lines)
    wanted = _code(round_.reference)
    return all(_code(listing) == wanted for listing in round_.results)


def _code(listing: Listing) -> list[str]:
    return [line.partition("\t")[2] or line for line in listing.lines[1:] if "liveins:" not in line]


def _may_be_input(listing: Listing) -> bool:
    if listing.before:
        return listing.pass_name in ALLOCATORS
    if listing.follows(REWRITER, SLOT_COLORING, *COALESCERS):
        return False
    return "TiedOpsRewritten" in listing.properties


def what_is_missing(function: FunctionLog, rounds: list[Round], colors_slots: bool) -> str | None:
    """Why the rounds do not show the whole allocation. `colors_slots`: earlier functions printed that."""
    end = function.listings[-1].last_line
    for listing in function.listings:
        if listing.interleaved:
            return f"line {listing.first_line}: {_INTERLEAVED}"
        if not listing.end and (listing.is_of_allocation or not rounds):
            return f"line {listing.first_line}: the log is cut short in this listing"
    for round_ in rounds:
        if round_.reference is None:
            line = round_.results[0].first_line
            advice = f"{_add('before', round_.allocator)}, or for PBQP {' '.join(PBQP_FLAGS)}"
            return f"line {line}: no listing shows the allocator's input; {advice}"
        if round_.shortage:
            return None
    if not rounds:
        return f"line {end}: the log ends before allocation; if it is whole, add {' '.join(FLAGS)}"
    final = rounds[-1]
    if not final.results or not final.results[-1].is_allocated:
        passes = final.allocator
        if passes != FAST_ALLOCATOR:
            passes += f",{REWRITER},{SLOT_COLORING}"
        advice = _add("after", passes)
        return f"line {end}: the log ends before allocation does; if it is whole, {advice}"
    if colors_slots and function.is_last and final.results[-1].follows(REWRITER):
        return f"line {end}: the log is cut short before {SLOT_COLORING}"
    return None


def _add(when: str, passes: str) -> str:
    return f"add -print-{when}={passes} (for clang, put -mllvm before it)"
