"""The command palette's entries: every command, and every key that does not merely issue one by its name."""

from collections.abc import Iterator
from functools import partial

from rich.text import Text
from textual.command import DiscoveryHit, Hit, Hits, Provider

from radbg.debugger.commands.registry import COMMANDS
from radbg.tui.keys import KEYS, Key, Pressed


def _entries() -> Iterator[tuple[str, str, Key]]:
    """A name, what it does, and how to do it. A command that needs arguments goes to the command line."""
    for command in COMMANDS:
        space = " " if command.arguments and not command.arguments.startswith("[") else ""
        yield command.usage, command.summary, Key("", "", command.name + space)
    for key in (key for keys in KEYS.values() for key in keys):
        if key.does not in [command.name for command in COMMANDS]:
            yield key.summary, f"key {key.keys.split()[0]}", key


class Everything(Provider):
    async def discover(self) -> Hits:
        for name, summary, key in _entries():
            yield DiscoveryHit(_label(name, summary), partial(self.screen.post_message, Pressed(key)), name)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, summary, key in _entries():
            title, wanted = name.partition(" [")[0].lower(), query.lower()
            if score := 100 * title.startswith(wanted) + matcher.match(title) + (wanted in summary.lower()):
                yield Hit(score, _label(name, summary), partial(self.screen.post_message, Pressed(key)), name)


def _label(name: str, summary: str) -> Text:
    return Text.assemble(name, (f"  {summary}", "not bold dim"))
