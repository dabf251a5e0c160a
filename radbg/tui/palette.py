"""The command palette's entries: every command, and every key that does not merely issue one by its name."""

from collections.abc import Callable, Iterator
from functools import partial

from rich.text import Text
from textual.command import DiscoveryHit, Hit, Hits, Provider

from radbg.debugger.commands.registry import COMMANDS
from radbg.tui.keys import KEYS
from radbg.tui.screen import DebuggerScreen


class Everything(Provider):
    def _entries(self) -> Iterator[tuple[str, str, Callable[[], None]]]:
        """A name, what it does, and how to do it. A command that needs arguments goes to the command line."""
        screen = self.screen
        if not isinstance(screen, DebuggerScreen):
            return
        for command in COMMANDS:
            if command.arguments and not command.arguments.startswith("["):
                yield command.usage, command.summary, partial(screen.ask, f"{command.name} ")
            else:
                yield command.usage, command.summary, partial(screen.console.run, command.name)
        for key in (key for keys in KEYS.values() for key in keys):
            if key.does not in [command.name for command in COMMANDS]:
                yield key.summary, f"key {key.keys.split()[0]}", partial(screen.press, key)

    async def discover(self) -> Hits:
        for name, summary, action in self._entries():
            yield DiscoveryHit(_entry(name, summary), action, name)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, summary, action in self._entries():
            title, wanted = name.partition(" [")[0].lower(), query.lower()
            if score := 100 * title.startswith(wanted) + matcher.match(title) + (wanted in summary.lower()):
                yield Hit(score, _entry(name, summary), action, name)


def _entry(name: str, summary: str) -> Text:
    return Text.assemble(name, (f"  {summary}", "not bold dim"))
