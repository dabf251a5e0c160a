"""The manual's examples work as printed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.passes.context import Context
from ra_engine.validate.failures import Kind
from radbg.cli.main import main
from tests.debugging import CLEAN, debugging

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def as_pattern(shown):
    """In the output that a page shows, … stands for anything."""
    return ".*".join(re.escape(part.strip("\n").rstrip(" ")) for part in shown.split("…"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_console_examples_print_what_the_page_shows(page, tmp_path):
    (tmp_path / "traces").symlink_to(ROOT / "traces")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "XDG_STATE_HOME": str(tmp_path)}
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        done = subprocess.run(
            shlex.split(command), cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode in (0, 1), done.stderr
        assert not shown.strip() or re.fullmatch(as_pattern(shown), done.stdout.strip("\n"), re.DOTALL), (
            done.stdout
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]+)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_example_of_ra_text_is_clean(tmp_path):
    [example] = blocks(ROOT / "docs/reference/ra-format.md", "ra")
    (tmp_path / "example.ra").write_text(example, encoding="utf-8")
    assert main(["check", str(tmp_path / "example.ra")]) == 0


def test_every_kind_of_failure_is_described():
    page = (ROOT / "docs/reference/validator.md").read_text(encoding="utf-8")
    assert [kind for kind in Kind if f"`{kind}`" not in page] == []


def architecture_example(name):
    [code] = [
        each for each in blocks(ROOT / "docs/internals/architecture.md", "python") if f"def {name}(" in each
    ]
    names = {}
    exec(code, names)
    return names[name]


def test_the_example_pass_drops_an_idle_copy():
    function = parse_function(
        "target plain\nfunction f\nb0:\n %a@r0 = input\n %a@r0 = copy %a@r0\n ret %a@r0"
    )
    [before] = function.snapshots
    after = architecture_example("drop_idle_copies")(before, Context(before, function.target))
    assert [each.opcode for each in after.instructions()] == ["input", "ret"]


def test_the_example_pane_has_a_row_for_each_function(tmp_path):
    with debugging(tmp_path, CLEAN) as debugger:
        rows = architecture_example("sizes_pane")(debugger).rows
        assert [each.link for each in rows] == [f"function {n}" for n in range(len(debugger.trace.functions))]
