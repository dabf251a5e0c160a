"""The spills of all functions in one file."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from ra_engine.explain.spills.loops import spills_of
from ra_engine.explain.spills.records import FunctionSpills
from ra_engine.files import OnProgress
from ra_engine.sources import open_run
from ra_engine.spreading import map_functions

NOISE = 1e-9  # relative: what summing in another order changes


def exceeds(cost: float, most: float) -> bool:
    return cost > most * (1 + NOISE)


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
    cores: int = 1,
    with_reasons: bool = True,
) -> None:
    """What was read before an error stays in `found`."""
    work = partial(spills_of, with_reasons=with_reasons)
    with (
        open_run(found.file, function, on_progress, recover_tables=False) as run,
        closing(map_functions(work, run.functions, cores)) as results,
    ):
        found.functions.extend(results)
