"""The table of keys. Help, the palette and the manual's reference come from it.

A key issues a command, or changes only how things are shown.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from textual.message import Message

from radbg.debugger.answers import Answer, Row, row
from radbg.debugger.commands.registry import command_rows
from radbg.debugger.panes.registry import PANE_KEYS

_PAGE = 20
SHIFT = 16  # characters
_FAR = 1 << 40


class Action(NamedTuple):
    """A method of the screen, or of one of its parts."""

    name: str
    arguments: tuple[int, ...] = ()


class Key(NamedTuple):
    keys: str  # as Textual names them, or the characters that they type; spaces between
    summary: str
    does: str | Action  # a command; if it ends in a space, only its start
    in_list: int = 0  # rows that it moves by instead, while a list has the focus


@dataclass
class Pressed(Message):
    """From the palette."""

    key: Key


KEYS: dict[str, tuple[Key, ...]] = {
    "Move": (
        Key("j down", "Step", "step", 1),
        Key("k up", "Step back", "reverse-step", -1),
        Key("pagedown ctrl+d", "Step a page", f"step {_PAGE}", _PAGE),
        Key("pageup ctrl+u", "Step a page back", f"reverse-step {_PAGE}", -_PAGE),
        Key("J", "Next block", "step block"),
        Key("K", "Previous block", "reverse-step block"),
        Key("g home", "First instruction", "goto start", -_FAR),
        Key("G end", "Last instruction", "goto end", _FAR),
        Key("l right", "Next pass", "pass next"),
        Key("h left", "Previous pass", "pass previous"),
        Key("F", "First pass that fails", "pass failing"),
        Key("]", "Next function", "function next"),
        Key("[", "Previous function", "function previous"),
        Key("c", "Continue to the next failure or breakpoint", "continue"),
        Key("C", "Continue backwards", "reverse-continue"),
        Key("u", "Next unchecked instruction", "unchecked"),
        Key("U", "Previous unchecked instruction", "unchecked previous"),
        Key(")", "Next decision", "goto decision next"),
        Key("(", "Previous decision", "goto decision previous"),
        Key("/", "Find a value, a location or text", "find "),
        Key("n", "Find the next", "find"),
        Key("N", "Find the previous", "reverse-find"),
        Key(
            "enter",
            "Follow the link; in the code, go to the selected value's definition",
            Action("follow_link"),
        ),
        Key("backspace ctrl+o", "Go back from a jump", "back"),
    ),
    "Ask": (
        Key("w", "Why", "why"),
        Key(".", "Select the next operand", "select next"),
        Key(",", "Select the previous operand", "select previous"),
        Key("p", "Follow the selected value through all passes", "print"),
        Key("{", "Walk the failing path one block back", "path previous"),
        Key("}", "Walk it one block on", "path next"),
        Key("x", "Execute to the cursor", "execute"),
        Key("B", "Bisect the failure", "bisect"),
        Key("D", "Compare with the pass before, side by side", "diff"),
        *(Key(key, f"Show {name}", f"info {name}") for name, key in PANE_KEYS.items()),
        Key("f", "Filter the pane in front; its number lifts the filter", Action("ask_filter")),
        Key(":", "Type a command; Tab completes, Up recalls", Action("ask")),
    ),
    "Keep": (
        Key("b", "Set or delete a breakpoint here", Action("toggle_breakpoint")),
        Key("W", "Watch the selected register or slot", Action("watch_selected")),
        Key("m", "Bookmark this place", "bookmark "),
        Key("a", "Add a note", "note "),
        Key("y", "Copy the finding, for a bug report", "report"),
        Key("S", "Save the session", "save "),
        Key("L", "Read the file again", "reload"),
        Key("ctrl+r", "Run the compiler or allocator again, and read its file", "rerun"),
        Key("R", "Resume the last session on this file", "resume"),
    ),
    "Look": (
        Key("tab", "Focus the next of answer, pane and code", Action("cycle_focus", (1,))),
        Key("shift+tab", "Focus the previous", Action("cycle_focus", (-1,))),
        Key("escape", "Cancel long work; else back to the code, and drop the selection", Action("escape")),
        Key("z", "Zoom the focused panel", Action("toggle_zoom")),
        Key("r", "Show or hide the raw log", Action("code.toggle_log")),
        Key("o", "Show or hide the occupancy map", Action("code.toggle_map")),
        Key("> shift+right", "Scroll the code to the right", Action("code.scroll_columns", (SHIFT,))),
        Key("< shift+left", "Scroll the code to the left", Action("code.scroll_columns", (-SHIFT,))),
        Key("t", "Switch between dark and light", Action("toggle_theme")),
        Key("ctrl+p", "Open the command palette", Action("app.action_command_palette")),
        Key("?", "Help", Action("toggle_help")),
        Key("q ctrl+c", "Quit", Action("leave")),
    ),
    "Replay": (
        Key("space", "Play the session's next step", Action("console.step_replay")),
        Key("-", "Go one step back in the session", Action("console.rewind_replay")),
        Key("P", "Play or pause the session", Action("console.toggle_playing")),
    ),
}
BY_NAME = {name: key for keys in KEYS.values() for key in keys for name in key.keys.split()}

_LEGEND = (
    "Margin: ✗ failure  ! its cause  ? unchecked  ● breakpoint  ¶ note  ◆ bookmark",
    "What this pass did: + added  ~ changed  - removed",
    "Map: ┬ starts  │ live  ┼ read  ┴ last read  ╪ read and rewritten  · never read  "
    "? live but undef or overdefined;  [3] is slot 3",
    "Panes: ✗ what is wrong  ! what overwrites it  · a step on the way  ✓ a copy that is right",
    "Mouse: click a row, a value, a pass or a tab; drag the scrubber; the wheel scrolls",
)


def _help_rows() -> Iterator[Row]:
    width = max(len(key.keys) for key in BY_NAME.values()) + 3
    for group, keys in KEYS.items():
        yield row((group, "heading"))
        yield from (row((f" {key.keys}".ljust(width), "link"), key.summary, hang=width) for key in keys)
        yield row()
    yield row(("Marks", "heading"))
    yield from (row(f" {line}", hang=3) for line in _LEGEND)
    yield row()
    yield row(("Commands", "heading"), ("  after :", "faint"))
    yield from command_rows()


def help_answer() -> Answer:
    return Answer("help", list(_help_rows()))
