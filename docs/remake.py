"""Rewrite the tables of commands and keys in debugger.md, and take screenshot.svg from the real app."""

import asyncio
import os
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from radbg.cli.debugging import open_debugger
from radbg.cli.subcommands.demo import demo_folder
from radbg.debugger.commands.registry import ALIASES, COMMANDS
from radbg.tui.app import RadbgApp
from radbg.tui.keys import KEYS

DOCS = Path(__file__).parent


def _table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _commands() -> Iterator[str]:
    yield from ("| Command | Short | Does |", "|---|---|---|")
    for command in COMMANDS:
        yield _table_row(
            f"`{command.usage}`",
            f"`{ALIASES[command.name]}`" if command.name in ALIASES else "",
            command.description,
        )


def _keys() -> Iterator[str]:
    yield from ("| Key | Does | Command |", "|---|---|---|")
    for key in (key for group in KEYS.values() for key in group):
        command = f"`{re.sub(' $', ' …', key.does)}`" if isinstance(key.does, str) else ""
        yield _table_row(" ".join(f"`{name}`" for name in key.keys.split()), key.summary, command)


def with_current_tables(page: str) -> str:
    for name, lines in (("commands", _commands()), ("keys", _keys())):
        before, mark, rest = page.partition(f"<!-- {name} -->\n")
        page = before + mark + "".join(f"{line}\n" for line in lines) + rest[rest.index("<!-- end -->") :]
    return page


async def screenshot() -> str:
    with open_debugger(str(demo_folder() / "reduce_loop.log.xz")) as debugger:
        app = RadbgApp(debugger)
        async with app.run_test(size=(150, 34)) as pilot:
            await pilot.press("c", "w")
            svg = app.export_screenshot(title="radbg reduce_loop.log.xz")
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # it would fetch fonts from the web


if __name__ == "__main__":
    manual = DOCS / "guide/debugger.md"
    manual.write_text(with_current_tables(manual.read_text(encoding="utf-8")), encoding="utf-8")
    with TemporaryDirectory() as folder:
        os.environ.update(XDG_STATE_HOME=folder, RADBG_THEME="dark")
        os.environ.pop("NO_COLOR", None)
        (DOCS / "screenshot.svg").write_text(asyncio.run(screenshot()), encoding="utf-8")
