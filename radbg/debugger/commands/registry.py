"""The table of commands. Help, completion, the palette and the manual's reference all come from it."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from ra_engine.ir.errors import InputError
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Row, row, sentence
from radbg.debugger.commands import (
    bookmarks,
    breakpoints,
    completions,
    cursor,
    execute,
    find,
    resume,
    values,
    why,
)
from radbg.debugger.panes.registry import info
from radbg.debugger.state import Debugger

Run = Callable[[Debugger, str], Answer | Job]  # gets all after the command's name; raises InputError


class Command(NamedTuple):
    name: str
    arguments: str  # in brackets where they may be left out
    summary: str
    run: Run
    aliases: tuple[str, ...] = ()
    complete: Callable[[Debugger, str], Iterable[str]] | None = None  # the arguments that may be meant
    details: str = ""
    is_outward: bool = False  # it writes a file or starts a program, so a replay skips it
    is_recorded: bool = True  # in the session

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".rstrip()


def lazily(module: str, name: str) -> Run:
    """For a command whose module is slow to import, or imports this one."""
    return lambda debugger, text: getattr(import_module(f"radbg.debugger.{module}"), name)(debugger, text)


def _help(_: Debugger, text: str) -> Answer:
    if not text:
        return Answer("help", [*command_rows(), sentence("`help COMMAND` says more.", "faint")], view="help")
    command = find_command(text)
    aliases = f"  (also {', '.join(command.aliases)})" if command.aliases else ""
    rows = [
        row((command.usage, "strong"), (aliases, "faint")),
        sentence(f"{command.summary}. {command.details}"),
    ]
    return Answer("help", rows)


def command_rows() -> list[Row]:
    width = max(len(command.usage) for command in COMMANDS) + 2
    return [
        row(
            (each.name, "link"),
            (each.usage[len(each.name) :].ljust(width - len(each.name)), "faint"),
            each.summary,
            hang=width,
        )
        for each in COMMANDS
    ]


def _quit(_: Debugger, text: str) -> Answer:
    words.no_arguments(text)
    return Answer("quit", (), view="quit")


_STEPS = "With `block`, to the start of a block."
_FINDS = (
    "A value is found under all its names. With no argument, the last text or the selection. It wraps round."
)

COMMANDS = (
    Command("step", "[N|block]", "Go to the next instruction", cursor.step, ("s",), details=_STEPS),
    Command(
        "reverse-step",
        "[N|block]",
        "Go to the previous instruction",
        cursor.reverse_step,
        ("rs",),
        details=_STEPS,
    ),
    Command(
        "continue",
        "",
        "Run to the next failure or breakpoint",
        resume.run,
        ("c",),
        details="From a clean pass it goes on to the next that fails, and in the end to the next function.",
    ),
    Command("reverse-continue", "", "Run back to the previous one", resume.reverse_run, ("rc",)),
    Command(
        "pass",
        "[PASS]",
        "Change pass, staying on the instruction",
        cursor.change_pass,
        (),
        completions.passes,
        "PASS is a name or a part of one, an index from 0, next, previous, first or last; "
        "or failing, for the first that fails.",
    ),
    Command(
        "function",
        "[FUNCTION]",
        "Change function",
        cursor.change_function,
        (),
        completions.functions,
        "FUNCTION is a name, an index from 0, next or previous.",
    ),
    Command(
        "goto",
        "PLACE",
        "Jump to a line, block, value, decision or bookmark",
        cursor.goto,
        ("g",),
        completions.places,
        "PLACE is 1167, b6, b6:31, :31, %x, start, end, 50%, a bookmark or `decision 41`. "
        "`in PASS` and `of FUNCTION` may follow.",
    ),
    Command("back", "", "Return to where the last jump came from", cursor.back),
    Command(
        "find",
        "[WHAT]",
        "Find the next mention of a value, location or text",
        find.find,
        (),
        completions.subjects,
        _FINDS,
    ),
    Command(
        "reverse-find",
        "[WHAT]",
        "Find the previous one",
        find.reverse_find,
        (),
        completions.subjects,
        _FINDS,
    ),
    Command(
        "select",
        "[WHAT]",
        "Light up a value or location",
        values.select,
        (),
        completions.subjects,
        "`next` and `previous` go through the operands. With no argument, the selection follows the cursor.",
    ),
    Command(
        "print",
        "[WHAT]",
        "Show a location, or follow a value through all passes",
        values.print_subject,
        ("p",),
        completions.subjects,
    ),
    Command(
        "why",
        "[WHAT]",
        "Explain a failure, instruction, operand, register or slot",
        why.why,
        ("w",),
        completions.subjects,
        "With no argument: the failure at the cursor, else the selected operand, else the instruction.",
    ),
    Command(
        "info",
        "PANE",
        "Show a pane",
        info,
        ("i",),
        completions.topics,
        "PANE is registers, slots, merged, affinities, decisions, failures, breakpoints, functions, "
        "code, log, passes, pressure or verdict.",
    ),
    Command(
        "execute",
        "[SEED]",
        "Run the interpreter to the cursor, for concrete values",
        execute.execute,
        ("x",),
        details="The seed picks the inputs and the way through branches.",
    ),
    Command(
        "break",
        "[WHERE]",
        "Set a breakpoint",
        breakpoints.set_breakpoint,
        ("b",),
        completions.breakpoints,
        "WHERE is `failure [KIND]`, `line N`, `block NAME`, `value %x`, `opcode NAME`, `decision KIND` or "
        "`pressure [FILE] N`. With no argument, on the cursor's instruction.",
    ),
    Command(
        "watch",
        "LOCATION",
        "Stop where a register or slot is written",
        breakpoints.watch,
        (),
        completions.subjects,
    ),
    Command(
        "delete",
        "N|NAME|all",
        "Delete breakpoints or bookmarks",
        breakpoints.delete,
        ("d",),
        completions.deletable,
    ),
    Command("bookmark", "[NAME]", "Name this place, for goto", bookmarks.bookmark),
    Command("note", "TEXT", "Put a note on this instruction, and into the session", bookmarks.note),
    Command(
        "report", "[WHAT]", "Give why and the code around it, as text for a bug report", bookmarks.report
    ),
    Command(
        "bisect",
        "[GOOD]",
        "Name the pass, decision and instruction behind the failure",
        lazily("commands.bisect", "bisect"),
        details="GOOD is a file with a run of the same program that does not fail.",
    ),
    Command(
        "reduce",
        "SMALL.ra",
        "Shrink the failing case into a file",
        lazily("commands.reduce", "reduce"),
        details="Cancelled, it leaves the best so far.",
        is_outward=True,
    ),
    Command(
        "diff",
        "[FILE] [pass PASS]",
        "Compare with the pass before, another pass or another run",
        lazily("commands.diff", "diff"),
        details="With FILE, it shows PASS of both, or else the first pass that differs.",
    ),
    Command(
        "save", "PATH", "Write the session to a file", bookmarks.save, is_outward=True, is_recorded=False
    ),
    Command(
        "resume",
        "",
        "Pick up the last session on this file",
        lazily("session.replay", "resume"),
        is_outward=True,
        is_recorded=False,
    ),
    Command("help", "[COMMAND]", "List the commands, or describe one", _help, ("h",), is_recorded=False),
    Command("quit", "", "Leave", _quit, ("q",), is_outward=True, is_recorded=False),
)

_BY_NAME = {name: command for command in COMMANDS for name in (command.name, *command.aliases)}


def find_command(word: str) -> Command:
    """By its name, an alias, or the start of one name."""
    if word in _BY_NAME:
        return _BY_NAME[word]
    starting = [command for command in COMMANDS if command.name.startswith(word)]
    if len(starting) == 1:
        return starting[0]
    if starting:
        raise InputError(f"{word!r} may be {' or '.join(command.name for command in starting)}")
    error = words.unknown("command", word[:40], (command.name for command in COMMANDS))
    raise error if error.message.endswith("?") else InputError(f"{error.message}; `help` lists them")


def complete(debugger: Debugger, line: str) -> list[str]:
    """The whole lines that `line` may be the start of."""
    name, space, text = line.lstrip().partition(" ")
    if not space:
        return [each.name + " " * bool(each.arguments) for each in COMMANDS if each.name.startswith(name)]
    try:
        command = find_command(name)
        if command.name == "help":
            return [f"{name} {each.name}" for each in COMMANDS if each.name.startswith(text)]
        choices = command.complete(debugger, text) if command.complete else ()
        return [f"{name} {each}" for each in dict.fromkeys(choices) if each.startswith(text)]
    except InputError:
        return []
