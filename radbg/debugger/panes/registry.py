"""All that `info` can show. To add a pane, write its function and list it here: it gets a tab and a key."""

from collections.abc import Callable

from ra_engine.ir.errors import InputError
from radbg.debugger import words
from radbg.debugger.answers import Answer
from radbg.debugger.panes.affinities import affinities_pane
from radbg.debugger.panes.breakpoints import breakpoints_pane
from radbg.debugger.panes.code import code_answer, log_answer
from radbg.debugger.panes.decisions import decisions_pane
from radbg.debugger.panes.failures import failures_pane
from radbg.debugger.panes.functions import functions_pane
from radbg.debugger.panes.graph import graph_pane
from radbg.debugger.panes.merged import merged_pane
from radbg.debugger.panes.overview import passes_answer, pressure_answer, verdict_answer
from radbg.debugger.panes.registers import registers_pane
from radbg.debugger.panes.slots import slots_pane
from radbg.debugger.panes.source import source_pane
from radbg.debugger.panes.spills import spills_pane
from radbg.debugger.state import Debugger

PANES: dict[str, Callable[[Debugger], Answer]] = {
    "registers": registers_pane,
    "slots": slots_pane,
    "merged": merged_pane,
    "affinities": affinities_pane,
    "decisions": decisions_pane,
    "failures": failures_pane,
    "breakpoints": breakpoints_pane,
    "functions": functions_pane,
    "graph": graph_pane,
    "spills": spills_pane,
    "source": source_pane,
}
PANE_KEYS = dict(zip(PANES, "1234567890s", strict=True))  # a new pane needs a key of its own
# With the other parts of the screen.
TOPICS = PANES | {
    "code": code_answer,
    "log": log_answer,
    "passes": passes_answer,
    "pressure": pressure_answer,
    "verdict": verdict_answer,
}
FILTERED = ("registers", "slots", "merged", "affinities", "decisions", "functions")
_SHORTENINGS = {"s": "slots"}  # which scripts may use, although later panes start so too


def info(debugger: Debugger, text: str) -> Answer:
    start, _, wanted = text.partition(" ")
    if not start:
        raise InputError(f"info needs one of {', '.join(TOPICS)}")
    names = [name for name in TOPICS if name.startswith(_SHORTENINGS.get(start, start))]
    if len(names) != 1:
        raise words.unknown("pane", start, names or TOPICS)
    if words.split(wanted) and names[0] not in FILTERED:
        raise InputError(f"{names[0]} takes no filter; {', '.join(FILTERED)} do")
    debugger.filters[names[0]] = wanted.strip()
    return TOPICS[names[0]](debugger)._replace(view=names[0])
