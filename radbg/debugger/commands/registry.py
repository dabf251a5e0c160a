"""The table of commands. Help, completion, the palette and the manual's reference all come from it."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import NamedTuple

from ra_engine.ir.errors import InputError
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Row, row, sentence
from radbg.debugger.commands import breakpoints, completions, cursor, keep, values
from radbg.debugger.commands.continue_ import continue_
from radbg.debugger.commands.execute import execute
from radbg.debugger.commands.find import find
from radbg.debugger.commands.path import path
from radbg.debugger.commands.unchecked import unchecked
from radbg.debugger.commands.why import why
from radbg.debugger.panes.registry import TOPICS, info
from radbg.debugger.state import Debugger, Session

# It gets all after the command's name, and raises InputError. A session that it returns is played at once.
Run = Callable[[Debugger, str], Answer | Job | Session]


class Command(NamedTuple):
    usage: str  # its name, then its arguments, which completions.py knows: in brackets if optional
    description: str  # the first sentence is its summary
    run: Run
    is_outward: bool = False  # it writes a file or starts a program, so a replay skips it
    is_recorded: bool = True  # in the session

    @property
    def name(self) -> str:
        return self.usage.partition(" ")[0]

    @property
    def arguments(self) -> str:
        return self.usage.partition(" ")[2]

    @property
    def summary(self) -> str:
        return self.description.partition(". ")[0].removesuffix(".")


def _lazily(name: str) -> Run:
    """The function `name` of the module `name` here, which is slow to import."""
    return lambda debugger, text: getattr(import_module(f"{__package__}.{name}"), name)(debugger, text)


def _help(_: Debugger, text: str) -> Answer:
    if not text:
        return Answer("help", list(command_rows()), view="help")
    command = find_command(text)
    alias = f"  (also {ALIASES[command.name]})" if command.name in ALIASES else ""
    return Answer("help", [row((command.usage, "strong"), (alias, "faint")), sentence(command.description)])


def command_rows() -> Iterator[Row]:
    width = max(len(command.usage) for command in COMMANDS) + 2
    for command in COMMANDS:
        arguments = f" {command.arguments}".ljust(width - len(command.name))
        yield row((command.name, "link"), (arguments, "faint"), command.summary, hang=width)
    yield sentence("`help COMMAND` says more.", "faint")


def _quit(_: Debugger, text: str) -> Answer:
    words.no_arguments(text)
    return Answer("quit", (), view="quit")


_STEPS = "With `block`, to the start of a block."
_FINDS = (
    "A value is found under all its names. With no argument, the last text or the selection. It wraps round."
)

COMMANDS = (
    Command("step [N|block]", f"Go to the next instruction. {_STEPS}", cursor.step),
    Command(
        "reverse-step [N|block]",
        f"Go to the previous instruction. {_STEPS}",
        partial(cursor.step, direction=-1),
    ),
    Command(
        "continue",
        "Run to the next failure or breakpoint. "
        "From a clean pass it goes on to the next that fails, and in the end to the next function.",
        continue_,
    ),
    Command("reverse-continue", "Run back to the previous one.", partial(continue_, backwards=True)),
    Command(
        "unchecked [previous]",
        "Go to the next instruction that could not be checked. It wraps round.",
        unchecked,
    ),
    Command(
        "pass [PASS]",
        "Change pass, staying on the instruction. PASS is a name or a part of one, an index from 0, "
        "next, previous, first or last; or failing, for the first that fails.",
        cursor.change_pass,
    ),
    Command(
        "function [FUNCTION]",
        "Change function. FUNCTION is a name, an index from 0, next or previous. "
        "`#3` is always an index, and `main#2` the second of that name.",
        cursor.change_function,
    ),
    Command(
        "goto PLACE",
        "Jump to a line, block, value, decision or bookmark. PLACE is 1167, f.c:12, b6, b6:31, :31, %x, "
        "start, end, 50%, a bookmark or `decision N|next|previous`; `block NAME` and `bookmark NAME` tell "
        "those two apart. `in PASS` and `of FUNCTION` may follow.",
        cursor.goto,
    ),
    Command("back", "Return to where the last jump came from.", cursor.back),
    Command("find [WHAT]", f"Find the next mention of a value, location or text. {_FINDS}", find),
    Command("reverse-find [WHAT]", f"Find the previous one. {_FINDS}", partial(find, backwards=True)),
    Command(
        "select [WHAT]",
        "Light up a value or location. "
        "`next` and `previous` go through the operands. With no argument, the selection follows the cursor.",
        values.select,
    ),
    Command(
        "print [WHAT]",
        "Show a location, or follow a value or variable through all passes.",
        values.print_subject,
    ),
    Command(
        "why [WHAT]",
        "Explain a failure, instruction, operand, register or slot. "
        "With no argument: the failure at the cursor, else the selected operand, else the instruction.",
        why,
    ),
    Command(
        "path [STEP]",
        "Walk the path on which the failure goes wrong, block by block. "
        "STEP is next, previous or a number; with none, it lists the steps.",
        path,
    ),
    Command(
        "info PANE [FILTER]",
        f"Show a pane. PANE is {', '.join(list(TOPICS)[:-1])} or {list(TOPICS)[-1]}. "
        "FILTER is any of %x, a location, live, dead and text.",
        info,
    ),
    Command(
        "execute [SEED]",
        "Run the interpreter to the cursor, for concrete values. "
        "The seed picks the inputs and the way through branches.",
        execute,
    ),
    Command(
        "break [WHERE]",
        "Set a breakpoint. WHERE is `failure [KIND]`, `line N`, `f.c:12`, `block NAME`, `value %x`, "
        "`opcode NAME`, `decision KIND` or `pressure [FILE] N`. "
        "With no argument, on the cursor's instruction.",
        breakpoints.set_breakpoint,
    ),
    Command("watch LOCATION", "Stop where a register or slot is written.", breakpoints.watch),
    Command("delete N|NAME|all", "Delete breakpoints or bookmarks.", breakpoints.delete),
    Command("bookmark [NAME]", "Name this place, for goto.", keep.bookmark),
    Command("note TEXT", "Put a note on this instruction, and into the session.", keep.note),
    Command("report [WHAT]", "Give why and the code around it, as text for a bug report.", keep.report),
    Command(
        "bisect [GOOD]",
        "Name the pass, decision and instruction behind the failure. "
        "GOOD is a file with a run of the same program that does not fail.",
        _lazily("bisect"),
    ),
    Command(
        "reduce SMALL.ra",
        "Shrink the failing case into a file. Cancelled, it leaves the best so far.",
        _lazily("reduce"),
        is_outward=True,
    ),
    Command(
        "diff [FILE] [pass PASS]",
        "Compare with the pass before, another pass or another run. "
        "With FILE, it shows PASS of both, or else the first pass that differs.",
        _lazily("diff"),
    ),
    Command(
        "reload",
        "Read the file again. It keeps the cursor, breakpoints, bookmarks and notes, "
        "and says which failures are cured, remain or are new.",
        _lazily("reload"),
        is_recorded=False,
    ),
    Command(
        "rerun",
        "Run the compiler or allocator again, and reload. "
        "The command is that of `radbg capture`, or of `radbg FILE -- COMMAND`.",
        _lazily("rerun"),
        is_outward=True,
        is_recorded=False,
    ),
    Command("save PATH", "Write the session to a file.", keep.save, is_outward=True, is_recorded=False),
    Command(
        "resume", "Pick up the last session on this file.", keep.resume, is_outward=True, is_recorded=False
    ),
    Command("help [COMMAND]", "List the commands, or describe one.", _help, is_recorded=False),
    Command("quit", "Leave.", _quit, is_outward=True, is_recorded=False),
)

ALIASES = {"reverse-step": "rs", "reverse-continue": "rc", "execute": "x"} | {
    name: name[0]
    for name in ("step", "continue", "goto", "print", "why", "info", "break", "delete", "help", "quit")
}
_BY_NAME = {name: command for command in COMMANDS for name in (command.name, ALIASES.get(command.name))}
# Scripts may use these for the first command that starts so, although later ones do too.
_SHORTENINGS = ("pa",)


def find_command(word: str) -> Command:
    """By its name, an alias, or the start of one name."""
    if word in _BY_NAME:
        return _BY_NAME[word]
    starting = [command for command in COMMANDS if command.name.startswith(word)]
    if len(starting) == 1 or word in _SHORTENINGS:
        return starting[0]
    if starting:
        raise InputError(f"{word!r} may be {' or '.join(command.name for command in starting)}")
    raise words.unknown("command", word[:40], (command.name for command in COMMANDS), "`help` lists them")


def complete(debugger: Debugger, line: str) -> list[str]:
    """The whole lines that `line` may be the start of."""
    name, space, text = line.lstrip().partition(" ")
    if not space:
        return [known.name + " " * bool(known.arguments) for known in COMMANDS if known.name.startswith(name)]
    try:
        argument = find_command(name).arguments.partition(" ")[0].strip("[]")
        choices = (
            [known.name for known in COMMANDS]
            if argument == "COMMAND"
            else completions.choices(debugger, argument, text)
        )
        return [f"{name} {choice}" for choice in dict.fromkeys(choices) if choice.startswith(text)]
    except InputError:
        return []
