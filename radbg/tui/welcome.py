"""The first answer: the verdict, and what to press."""

from collections.abc import Sequence

from radbg.debugger.answers import Answer, Row, sentence
from radbg.debugger.panes.overview import verdict_answer
from radbg.debugger.state import Debugger


def welcome_answer(debugger: Debugger, remarks: Sequence[Row]) -> Answer:
    advice = sentence(
        "Step with `j` and `k`, change pass with `h` and `l`, and ask why with `w`.", link="help"
    )
    if debugger.trace.failing:
        advice = sentence("Press `c` to continue to the first failure, then `w` to ask why.", link="continue")
    elif debugger.reading:
        advice = sentence(
            "You can look around while the rest is read. `c` waits for a failure.", link="continue"
        )
    elif debugger.trace.unchecked or debugger.trace.totals.unchecked:
        advice = sentence("Press `u` to go to what could not be checked.", link="unchecked")
    resume = [sentence("Press `R` to resume your last session on this file.", link="resume")]
    return verdict_answer(debugger, [*remarks, advice, *(resume if debugger.kept else ())])
