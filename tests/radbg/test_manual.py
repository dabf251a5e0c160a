import asyncio
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
REMAKE = runpy.run_path(str(DOCS / "remake.py"))


def test_the_manual_lists_todays_commands_and_keys():
    page = (DOCS / "guide/debugger.md").read_text(encoding="utf-8")
    assert page == REMAKE["with_current_tables"](page), "run python docs/remake.py"


def test_the_screenshot_shows_the_real_miscompile():
    assert "five&#160;lines&#160;too&#160;late" in asyncio.run(REMAKE["screenshot"]())
