"""What the debugger's tests share: two small runs, and ways to question them as a user does."""

import asyncio
from contextlib import contextmanager
from pathlib import Path

from radbg.cli.debugging import open_debugger
from radbg.debugger.commands.dispatch import perform

FIXTURES = Path(__file__).parent / "fixtures"
MISCOMPILE = FIXTURES / "aco" / "real_reload_before_spill.reduce_loop.mesa25.vega10.w64.log.xz"

# The allocation is right. %x is spilled round a loop, and comes back under another name.
CLEAN = """\
function looping
pass input
b0:
  1: %n = input
  2: %x = load %n
  3: %unused = copy %n
  4: jump -> b1
b1:
  5: %i = phi %n from b0, %j from b1
  6: %j = sub %i, 1
  7: branch %j -> b1, b2
b2:
  8: ret %x

pass allocate decisions
b0:
  1: %n@r0 = input
  2: %x@r1 = load %n@r0
  20: @slot0 = spill %x@r1
  4: jump -> b1
b1:
  5: %i@r0 = phi %n@r0 from b0, %j@r0 from b1
  6: %j@r0 = sub %i@r0, 1
  7: branch %j@r0 -> b1, b2
b2:
  21: %x.1@r2 = reload @slot0
  8: ret %x.1@r2
  . decision {"number":1,"kind":"spill","text":"spill %x","reason":"its next use is 40 away",\
"alternatives":"spill %n","values":["x"],"instructions":[20,21]}
  . decision {"number":2,"kind":"color","text":"r0 for %j","values":["j"]}
  . slots {"location":["slot",0,4],"owners":["x"],"stores":[20],"reloads":[21]}
  . merged {"representative":"i","own":[5],"members":[{"value":"j","offset":0,"definitions":[6]}],\
"state":"committed","ranges":[[4,6]],"weight":2.5}
  . affinities {"slots":{"x":["slot",0,4],"x.1":["slot",0,4]},\
"links":[{"first":"x","second":"x.1","block":"b2"}]}
"""

# %t overwrites %x on one leg, and two reads suffer.
BROKEN = """\
function two_legs
pass input
b0:
  1: %n = input
  2: %x = load %n
  3: branch %n -> b1, b2
b1:
  4: %t = add %n, 1
  5: store %n, %t
  6: jump -> b2
b2:
  7: store %n, %x
  8: ret %x

pass allocate
b0:
  1: %n@r0 = input
  2: %x@r1 = load %n@r0
  3: branch %n@r0 -> b1, b2
b1:
  4: %t@r1 = add %n@r0, 1
  5: store %n@r0, %t@r1
  6: jump -> b2
b2:
  7: store %n@r0, %x@r1
  8: ret %x@r1
"""


def written(folder, *functions, name="run.ra"):
    path = folder / name
    path.write_text("target plain\n" + "".join(functions), encoding="utf-8")
    return path


@contextmanager
def debugging(folder, *functions):
    with open_debugger(str(written(folder, *functions))) as debugger:
        yield debugger


def ask(debugger, *commands):
    """The last command's answer."""
    return "\n".join([perform(debugger, command) for command in commands][-1].lines())


def follow(debugger, answer_to, text):
    """Follow the link of the first row that has this text."""
    perform(debugger, next(row for row in perform(debugger, answer_to).rows if text in row.text).link)


def drive(app, user, size=(140, 40)):
    """Run the TUI under Textual's pilot. `user` is a coroutine function that gets the pilot."""

    async def run():
        async with app.run_test(size=size) as pilot:
            await user(pilot)

    asyncio.run(run())


def shown(app, panel=None):
    """The text of the screen, or of one panel."""
    lines = [strip.text for strip in app.screen._compositor.render_strips()]
    if panel is None:
        return "\n".join(lines)
    region = app.main.panels[panel].region
    return "\n".join(line[region.x : region.right] for line in lines[region.y : region.bottom])


def spot(app, text, panel=None):
    """Where on the screen some text is."""
    x, y = app.main.panels[panel].region.offset if panel else (0, 0)
    lines = shown(app, panel).splitlines()
    return next((x + line.index(text), y + row) for row, line in enumerate(lines) if text in line)


async def type_command(pilot, line):
    await pilot.press(":")
    pilot.app.main.prompt.insert(line)
    await pilot.press("enter")


async def job_ends(pilot):
    while pilot.app.main.console.job:
        await pilot.pause(0.02)
    await pilot.pause()


async def sequel_ends(pilot):
    while pilot.app.main.console.sequel:
        await pilot.pause(0.02)
    await pilot.pause()
