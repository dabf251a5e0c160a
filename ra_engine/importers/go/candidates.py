"""Which architecture and which releases a function may be from, by what its listings show."""

from typing import NamedTuple

from ra_engine.importers.go.slots import is_slot
from ra_engine.importers.go.syntax import Listing, Row
from ra_engine.importers.go.types import parse_type
from ra_engine.targets import go
from ra_engine.targets.go.machine import FLOAT, INT

_FIRST_ARGUMENT = {"MakeResult": 0, "CALLstatic": 0, "CALLinter": 1, "CALLclosure": 2}
_FIRST_WITH_STAGES = "1.26"


class Build(NamedTuple):
    """What lines of `go version` and `go env` say, above the log."""

    release: str | None = None
    architecture: str | None = None

    def candidates(self) -> int:
        of_release = narrowed(go.all_candidates(), go.with_release(self.release))
        return narrowed(of_release, go.with_architecture(self.architecture))

    def why_unknown(self) -> str | None:
        if self.release and not go.with_release(self.release):
            releases = [machine.release for machine in go.table().machines]
            return f"radbg's tables are for Go {min(releases)} to {max(releases)}, and this is {self.release}"
        if self.architecture and not go.with_architecture(self.architecture):
            return f"radbg has no table for GOARCH={self.architecture}"
        return None


def narrowed(candidates: int, evidence: int) -> int:
    """Evidence that fits none is a fault of the listing, which the check then finds."""
    return candidates & evidence or candidates


def candidates_of(
    before: Listing, after: Listing, stated: Build, names_stages: bool | None, shared: int = 0
) -> int:
    """The allocator's input counts first, for `go env` and the rest of the log may be another build's.

    Its choices count last: a wrong one must not pass for the right one of another machine.
    """
    candidates, allocated = go.all_candidates(), after.rows()
    for opcode, count in dict.fromkeys([(row.opcode, len(row.operands)) for row in before.rows()]):
        candidates = narrowed(candidates, go.with_opcode(opcode, count))
    if names_stages is not None:
        recent = go.since_release(_FIRST_WITH_STAGES)
        candidates = narrowed(candidates, recent if names_stages else ~recent)
    candidates = narrowed(candidates, go.with_release(stated.release))
    candidates = narrowed(candidates, go.with_architecture(stated.architecture))
    for location in dict.fromkeys([row.location for row in allocated]):
        if location and not is_slot(location):
            for register in location.strip("<>").split(","):
                candidates = narrowed(candidates, go.with_register(register))
    candidates = narrowed(candidates, shared)
    rows = {row.name: row for row in allocated}
    for row in allocated:
        if row.temporary:
            candidates = narrowed(candidates, go.with_trait(row.opcode, "needIntTemp"))
        elif row.opcode in ("ArgIntReg", "ArgFloatReg") and row.location:
            candidates = narrowed(candidates, go.with_argument(row.location, argument_index(row)))
        elif row.opcode in _FIRST_ARGUMENT and len(row.operands) > _FIRST_ARGUMENT[row.opcode] + 1:
            first = rows.get(row.operands[_FIRST_ARGUMENT[row.opcode]])
            if first and first.location and parse_type(first.type).kind in (INT, FLOAT):
                candidates = narrowed(candidates, go.with_argument(first.location, 0))
        elif candidates & (candidates - 1) and (demands := go.fixed_inputs(row.opcode)):
            places = dict(enumerate(rows[name].location if name in rows else None for name in row.operands))
            fitting = sum(those for those, fixed in demands if fixed.items() <= places.items())
            candidates = narrowed(candidates, fitting)
    for opcode in dict.fromkeys([row.opcode for row in allocated if row.location]):
        candidates = narrowed(candidates, go.with_output(opcode))
    for opcode in dict.fromkeys([row.opcode for row in allocated if not row.temporary]):
        candidates = narrowed(candidates, ~go.with_trait(opcode, "needIntTemp"))
    return candidates


def argument_index(argument: Row) -> int:
    number = argument.aux.rpartition("[")[2][:-1]
    return int(number) if number.isdecimal() and len(number) < 4 else 0


def of_one_architecture(candidates: int) -> int:
    return candidates & go.with_architecture(go.members(candidates & -candidates)[0].architecture)
