"""All that an engine run depends on, besides its input."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ra_engine.faults.registry import FAULTS
from ra_engine.ir.errors import InputError
from ra_engine.ir.limits import MAX_REGISTERS


@dataclass(frozen=True)
class Options:
    registers: Mapping[str, int] = field(default_factory=dict)  # by file, in place of the target's counts
    fault: str | None = None
    max_decisions: int | None = None
    prespill: bool = True

    def __post_init__(self) -> None:
        if self.fault is not None and self.fault not in FAULTS:
            raise InputError(f"there is no fault {self.fault!r}; there are {', '.join(FAULTS)}")

    def to_strings(self) -> dict[str, str]:
        """For `Run.options`. Each key is a flag of `radbg run`; an empty text is a flag without a value."""
        strings = {
            "regs": ",".join(f"{file}={count}" for file, count in self.registers.items()) or None,
            "fault": self.fault,
            "max-decisions": None if self.max_decisions is None else str(self.max_decisions),
            "no-prespill": None if self.prespill else "",
        }
        return {flag: text for flag, text in strings.items() if text is not None}

    @classmethod
    def from_strings(cls, strings: Mapping[str, str]) -> "Options":
        limit = strings.get("max-decisions")
        if limit is not None and not re.fullmatch(r"[0-9]{1,18}", limit):
            raise InputError(f"--max-decisions takes a number from 0 up, not {limit!r}")
        return cls(
            _register_counts(strings["regs"]) if "regs" in strings else {},
            strings.get("fault"),
            None if limit is None else int(limit),
            "no-prespill" not in strings,
        )


def _register_counts(text: str) -> dict[str, int]:
    counts = {}
    for item in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,9})\s*", item)
        if not match or not 1 <= int(match[2]) <= MAX_REGISTERS:
            raise InputError(f"--regs takes counts from 1 to {MAX_REGISTERS}, as in r=8,s=4, not {text!r}")
        counts[match[1]] = int(match[2])
    return counts
