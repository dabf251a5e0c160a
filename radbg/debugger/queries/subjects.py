"""What a word that the user typed stands for."""

from ra_engine.ir.errors import InputError
from ra_engine.ir.limits import MAX_OPERAND_BYTES
from radbg.debugger.queries.source import values_of
from radbg.debugger.state import Debugger, Subject
from radbg.debugger.words import location_named


def subject_named(debugger: Debugger, word: str) -> Subject:
    """A value of any pass of this function, a register or slot, or a variable of the source."""
    if values := values_of(debugger, word):
        return Subject(value=values[0])
    location = location_named(word, debugger.target)
    if location and location.size <= MAX_OPERAND_BYTES:
        return Subject(location=location)
    name = word.removeprefix("%")
    if any(name in snapshot.values for snapshot in debugger.snapshots_nearest_first()):
        return Subject(value=name)
    variable = "variable, " * bool(debugger.function.source.variables)
    noun = "value" if word.startswith("%") else f"value, {variable}register or slot"
    raise InputError(f"{debugger.function.name} has no {noun} {word}")
