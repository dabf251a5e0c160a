"""The commands that move the cursor by steps, by passes, and to a place."""

from ra_engine.ir.errors import InputError
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, Progress, Row, aligned, row, sentence
from radbg.debugger.panes.functions import functions_pane
from radbg.debugger.panes.overview import passes_answer
from radbg.debugger.queries import decisions
from radbg.debugger.queries.here import here
from radbg.debugger.queries.renames import family, named
from radbg.debugger.source_lines import FileLine, file_line, function_lines, lines_of, no_code_text
from radbg.debugger.state import Cursor, Debugger, Subject, first_cursor

_DIRECTIONS = {"next": 1, "previous": -1}


def step(debugger: Debugger, text: str, direction: int = 1) -> Answer:
    snapshot, position = debugger.snapshot, debugger.position
    if text != "block":
        wanted = position + direction * words.number(text or "1", "the count of steps")
    elif direction > 0:
        wanted = snapshot.block_at(position).end
    else:
        wanted = snapshot.block_at(position - 1).start if position else -1
    reached = max(0, min(wanted, len(snapshot.instructions) - 1))
    debugger.move(debugger.at(reached))
    end = sentence(f"This is the {'last' if direction > 0 else 'first'} instruction.", "faint")
    return here(debugger) if reached == wanted else here(debugger, end)


def change_pass(debugger: Debugger, text: str) -> Answer:
    if not text:
        return passes_answer(debugger)
    function, origin = debugger.function, debugger.snapshot
    index = _wanted_pass(debugger, words.phrase(text))
    other = function.snapshot(index)
    if not other.instructions:
        raise InputError(f"pass {other.name} has no instructions")
    position = addresses.counterpart(origin, debugger.position, debugger.followed_id, other)
    if debugger.selection and (name := debugger.selection.value):
        names = family(function, other, named(debugger, name))
        if name not in names:
            debugger.selection = Subject(names[0]) if names else None
    is_at_rest = debugger.is_at_rest
    debugger.move(Cursor(function.index, index, position), debugger.followed_id)
    debugger.is_at_rest = is_at_rest and not position
    has_it = debugger.instruction.id == debugger.followed_id
    lacks = "" if has_it else ", which lacks that instruction; this is nearest"
    return here(debugger, row(("Pass ", "faint"), (other.name, "strong"), (f"{lacks}.", "faint")))


def _wanted_pass(debugger: Debugger, word: str) -> int:
    passes = debugger.function.passes
    if word in _DIRECTIONS:
        return max(0, min(debugger.cursor.snapshot + _DIRECTIONS[word], len(passes) - 1))
    if word in ("first", "last"):
        return 0 if word == "first" else len(passes) - 1
    if word != "failing":
        return addresses.pass_index(debugger.function, word)
    if not any(entry.failures for entry in passes):
        raise InputError(f"no pass of {debugger.function.name} fails")
    return next(index for index, entry in enumerate(passes) if entry.failures)


def change_function(debugger: Debugger, text: str) -> Answer:
    if not text:
        return functions_pane(debugger)._replace(view="functions")
    trace, word = debugger.trace, words.phrase(text)
    if word in _DIRECTIONS and not trace.find_functions(word):
        indexes = range(len(trace.functions))[debugger.cursor.function :: _DIRECTIONS[word]][1:]
        index = next((at for at in indexes if trace.functions[at].instructions), None)
        if index is None:
            if word == "next":
                trace.require_whole()
            raise InputError(f"there is no {word} function")
    else:
        index = addresses.function_index(trace, word)
    debugger.jump(first_cursor(trace, [index]))
    debugger.is_at_rest = True
    remarks = [_whereabouts(debugger)]
    if words.is_number(word) and index != int(word) < len(trace.functions):
        other = f"function #{word}"
        remarks.append(sentence(f"That is its name; `{other}` goes by the index.", "faint", other))
    return here(debugger, *remarks)


def _whereabouts(debugger: Debugger) -> Row:
    return row(
        ("Function ", "faint"),
        (debugger.function.name, "strong"),
        (", pass ", "faint"),
        (debugger.snapshot.name, "strong"),
        (".", "faint"),
    )


def arrive(debugger: Debugger, cursor: Cursor, *remarks: Row) -> Answer:
    """Jump, and say so if that changes the function or the pass."""
    is_far = cursor[:2] != debugger.cursor[:2]
    debugger.jump(cursor)
    return here(debugger, *remarks, *([_whereabouts(debugger)] if is_far else []))


def goto(debugger: Debugger, text: str) -> Answer | Job:
    if not text:
        raise InputError("goto needs a line, a block, BLOCK:ID, a %value, a bookmark, start or end")
    place = file_line(words.phrase(text), debugger.snapshot)
    if place and text not in debugger.bookmarks and not place.ids_in(function_lines(debugger.function)):
        return _goto_other_function(debugger, place)
    first, _, rest = text.partition(" ")
    if first != "decision" or not rest:
        remarks = []
        if text in debugger.bookmarks and text in debugger.snapshot.block_indexes:
            block = f"goto block {text}"
            remarks.append(sentence(f"This is the bookmark; `{block}` goes to the block.", "faint", block))
        return arrive(debugger, addresses.resolve(debugger, text), *remarks)
    return _goto_decision(debugger, rest.strip())


def _goto_other_function(debugger: Debugger, place: FileLine) -> Answer | Job:
    trace = debugger.trace
    others = [index for index in range(len(trace.functions)) if index != debugger.cursor.function]

    def search(progress: Progress) -> int | None:
        for index in others:
            progress(index / len(trace.functions), trace.functions[index].name)
            if place.ids_in(lines_of(trace.source_of(index))):
                return index
        return None

    def finish(index: int | None) -> Answer:
        if index is None:
            raise InputError(no_code_text(debugger.function, place))
        return arrive(debugger, addresses.resolve(debugger, f"{words.quote(str(place))} of #{index}"))

    trace.require_whole()
    return Job("searching", search, finish) if others else finish(None)


def _adjacent_decision(debugger: Debugger, direction: int) -> int:
    """To the cursor's. Where it stands on none: this pass's first, or the last before that."""
    if debugger.decision is not None:
        return debugger.decision + direction
    earlier = list(decisions.deciding(debugger.function, debugger.cursor.snapshot - 1))
    last = earlier[-1].decisions[-1].number if earlier and earlier[-1].decisions else 0
    return last + (direction > 0)


def _goto_decision(debugger: Debugger, word: str) -> Answer:
    function, direction = debugger.function, _DIRECTIONS.get(word)
    number = _adjacent_decision(debugger, direction) if direction else words.number(word, "a decision")
    found = decisions.numbered(function, number)
    if found is None:
        raise InputError(f"{function.name} has no {f'{word} decision' if direction else f'decision {word}'}")
    taken_in, decision = found
    label, reasons, _ = decisions.Taken(taken_in.name, decision).labelled
    explanation = aligned([(label, reasons, None)])
    # What a decision removes is still there in the pass before.
    cursors = (
        Cursor(function.index, snapshot.index, position)
        for snapshot in (taken_in, function.snapshot(max(0, taken_in.index - 1)))
        for position in decisions.decision_positions(snapshot, decision)
    )
    cursor = next(cursors, None)
    answer = arrive(debugger, cursor, *explanation) if cursor else Answer("decision", explanation)
    debugger.decision = decision.number
    return answer


def back(debugger: Debugger, text: str) -> Answer:
    words.no_arguments(text)
    if not debugger.trail:
        raise InputError("there is no jump to go back from")
    *trail, origin = debugger.trail
    answer = arrive(debugger, origin)
    debugger.trail = trail
    return answer
