"""The spills of all functions in one file."""

from dataclasses import dataclass, field

from ra_engine.explain.spills.loops import spills_of
from ra_engine.explain.spills.records import FunctionSpills
from ra_engine.files import OnProgress
from ra_engine.sources import open_run


@dataclass
class FileSpills:
    file: str
    functions: list[FunctionSpills] = field(default_factory=list)  # in the file's order
    error: str | None = None  # why the file, or the rest of it, could not be read

    @property
    def cost(self) -> float:
        return sum(function.cost for function in self.functions)

    @property
    def skipped(self) -> list[FunctionSpills]:
        return [function for function in self.functions if function.skipped is not None]


def survey_into(
    found: FileSpills,
    function: str | None = None,
    on_progress: OnProgress | None = None,
    with_reasons: bool = True,
) -> None:
    """What was read before an error stays in `found`."""
    with open_run(found.file, function, on_progress, recover_tables=False) as run:
        for each in run.functions:
            found.functions.append(spills_of(each, with_reasons))
