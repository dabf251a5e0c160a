"""Feed one reader mutated input, through validation and recording: only InputError may come out, and soon.

    python -m tests.benchmarks.fuzz TARGET SECONDS [--seed N] [--samples FOLDER] [--keep FOLDER]

The targets are the formats, and `form`: a log with a prefix, an encoding or a compression, all damaged, which
is also read as a compiler's messages and as a response file. `fuzz_commands` does the debugger's commands.

A case follows from its target, its samples and its seed alone. Each new kind of crash is printed and kept.
"""

import argparse
import bz2
import gc
import gzip
import re
import signal
import sys
import tempfile
import time
import traceback
from contextlib import redirect_stdout, suppress
from functools import cache, partial
from io import BytesIO, StringIO
from itertools import count
from pathlib import Path
from random import Random
from unittest import mock

import msgpack

from ra_engine.checking import check
from ra_engine.files import open_input
from ra_engine.importers.registry import IMPORTERS
from ra_engine.ir.errors import InputError
from ra_engine.ir.text.write import instruction_text, write_ra
from ra_engine.sources import open_run, open_trace
from ra_engine.trace import frames
from ra_engine.trace.writer import write_run
from radbg.capture.compilers import COMPILERS
from radbg.cli.subcommands.replay import replay_file

ROOT = Path(__file__).parents[2]
TARGETS = ("trace", "ra", "session", "form", *IMPORTERS)
LARGEST_SAMPLE = 250_000  # bytes: small samples give more cases a second
HANG_SECONDS = 20

NUMBERS = (0, 1, 2, 3, 7, 63, 64, 255, 256, 4097, 65536, 2**31, 2**32, 2**63, 10**30)
JUNK = (
    *'()[]{}<>,:;=@%$#"\\.-*',
    "",
    " ",
    "\0",
    "\x1b]0;x\x07",
    "é",
    "²",
    "٣",
    "9" * 5000,
    "->",
    "undef",
    "-1",
)
PREFIXES = (
    "> ",
    "    ",
    "web-1  | ",
    "#12 0.345 ",
    "[12:00:00]i:\t [a 1/2] ",
    "2025-03-01T12:00:00Z ",
    "\x1b[0m",
)
COMMAND = (
    "-O2 -x c -c 'a b.c' -o a.o --emit=link a.rs -flto -fuse-ld=lld @more -p main a.go -mllvm -print-after=x"
)
TOKEN = re.compile(r"\w+|\S")


@cache
def samples(target, folder=None):
    patterns = {"ra": "*.ra", "trace": "*.ra", "session": "*.session"}
    if target in patterns:
        places = [Path(folder)] if folder else [ROOT / "tests/fixtures", ROOT / "traces"]
        paths = [path for place in places for path in place.rglob(patterns[target])]
    else:
        place = Path(folder or ROOT / "tests/fixtures" / ("llvm" if target == "form" else target))
        paths = [path for path in place.rglob("*") if {".log", ".html", ".mir"} & set(path.suffixes)]
    texts = []
    for path in sorted(paths):
        with open_input(path) as stream:
            text = stream.read(LARGEST_SAMPLE).decode(errors="replace")
        texts.append(text.replace("\ntrace ", f"\ntrace {path.parent}/") if target == "session" else text)
    return [text for text in texts if len(text) < LARGEST_SAMPLE - 100]


def mutated_text(text, random):
    lines = text.split("\n")
    for _ in range(random.choice((1, 1, 1, 2, 3, 8))):
        at, other = random.randrange(len(lines)), random.randrange(len(lines))
        match random.randrange(12):
            case 0:
                lines[at : at + random.choice((1, 1, 5, 50))] = [""]
            case 1:
                lines[at:at] = lines[other : other + random.choice((1, 1, 5, 50))]
            case 2:
                lines[at], lines[other] = lines[other], lines[at]
            case 3:
                lines.insert(at, lines[at])
            case 4:
                end = at + 1 if random.random() < 0.7 else len(lines)
                lines[at:end] = [lines[at][: random.randint(0, len(lines[at]))]]
            case _:
                lines[at] = mutated_line(lines[at], random.choice((lines[other], lines[at - 1])), random)
    return "\n".join(lines)


def mutated_line(line, other, random):
    numbers, tokens = list(re.finditer(r"\d+", line)), list(TOKEN.finditer(line))
    if numbers and random.random() < 0.5:
        old, new = random.choice(numbers), str(random.choice((*NUMBERS, *range(16))))
    elif tokens:
        old, new = random.choice(tokens), random.choice(random.choice((JUNK, TOKEN.findall(other) or JUNK)))
    else:
        return other
    return line[: old.start()] + new + line[old.end() :]


def mutated_record(record, random):
    if isinstance(record, list | dict) and record and random.random() < 0.9:
        key = random.choice(list(record) if isinstance(record, dict) else range(len(record)))
        if random.random() < 0.1:
            del record[key]
        else:
            record[key] = mutated_record(record[key], random)
        return record
    if isinstance(record, int) and random.random() < 0.8:
        return random.choice((max(0, record - 1), record // 2, record + 1, -1, *NUMBERS[:-1]))
    return random.choice((None, 0, -1, "", "r", "b1", [], {}, True))


def mutated_trace(text, random, folder):
    """Damaged bytes; or, to get past the checksums, one record that is changed as it is written."""
    (folder / "sample.ra").write_text(text, encoding="utf-8")
    encode, victim, numbers = frames._encode, random.randrange(60), count()

    def encode_wrongly(record):
        data = encode(record)
        return (
            msgpack.packb(mutated_record(msgpack.unpackb(data), random)) if next(numbers) == victim else data
        )

    file, is_bytes = BytesIO(), random.random() < 0.2
    with (
        open_run(folder / "sample.ra") as run,
        mock.patch.object(frames, "_encode", encode if is_bytes else encode_wrongly),
    ):
        write_run(run, file)
    return damaged(file.getvalue(), random) if is_bytes else file.getvalue()


def damaged(data, random):
    at = random.randrange(len(data) + 1)
    end = at + random.choice((0, 1, 1, 9, len(data)))
    return data[:at] + random.randbytes(random.choice((0, 1, 1, 9))) + data[end:]


def mutated_form(text, random):
    prefix = mutated_line(random.choice(PREFIXES), random.choice(PREFIXES), random)
    lines = [mutated_line(COMMAND, COMMAND, random), *(prefix + line for line in text.split("\n"))]
    data = mutated_text("\n".join(lines), random).encode(random.choice(("utf-8", "utf-8", "utf-16")))
    data = random.choice((bytes, bytes, partial(gzip.compress, mtime=0), bz2.compress))(data)
    return damaged(data, random) if random.random() < 0.3 else data


def write_case(target, seed, folder, sample_folder=None):
    random = Random(seed)
    text = min(random.choices(samples(target, sample_folder), k=3), key=len)
    path = folder / f"{target}-{seed}.{'log' if target in IMPORTERS else target}"
    if target == "trace":
        path.write_bytes(mutated_trace(text, random, folder))
    else:
        path.write_bytes(
            mutated_form(text, random) if target == "form" else mutated_text(text, random).encode()
        )
    return path


def read_as_wrap_does(path):
    printed = path.read_bytes()
    (words := path.with_name("words")).write_bytes(printed.partition(b"\n")[0])
    for name, compiler in COMPILERS.items():
        list(compiler.own_output(printed) or ())
        compiler.compilation([name, f"@{words}"])


def exercise(path):
    """Do with a file what the commands do. Whether it could be read."""
    if path.suffix == ".session":
        with redirect_stdout(StringIO()), suppress(InputError, OSError):
            return replay_file(path, batch=True) == 0
        return False
    if path.suffix == ".form":
        read_as_wrap_does(path)
    try:
        with open_trace(path) as trace:
            for index in range(min(3, len(trace.functions))):
                function = trace.function(index)
                for at in range(len(function.passes)):
                    look_at(function.snapshot(at))
            "".join(write_ra(trace.load()))
        if path.suffix == ".trace":  # other files were validated as they were recorded
            str(check(path))
    except InputError:
        return False
    return True


def look_at(snapshot):
    for position in range(0, len(snapshot.instructions), 1 + len(snapshot.instructions) // 4):
        snapshot.block_at(position)
        instruction_text(snapshot.instructions[position], snapshot.target)
        state = snapshot.state_after(position)
        state.live_values()
        for register in snapshot.registers[:8]:
            snapshot.location_sites(register)
            for content in state.read(register):
                snapshot.arrivals(content.origin.block or content.label, register)
    (
        list(snapshot.failures),
        list(snapshot.changes.items()),
        [list(each) for each in snapshot.pressure.values()],
    )


def hang(_number, _frame):
    raise RuntimeError(f"no answer in {HANG_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=float, help="of CPU")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--samples", help="a folder of inputs to mutate, in place of the tests' own")
    parser.add_argument("--keep", type=Path, default=Path("fuzz-crashes"))
    arguments = parser.parse_args()
    signal.signal(signal.SIGVTALRM, hang)
    gc.set_threshold(200_000, 50, 1000)  # as the command line has it
    deadline, crashes, cases, read = time.process_time() + arguments.seconds, set(), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < deadline:
            path = write_case(arguments.target, arguments.seed + cases, Path(folder), arguments.samples)
            cases += 1
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            try:
                read += exercise(path)
            except Exception as error:
                stack = traceback.extract_tb(error.__traceback__)
                frame = (
                    [
                        each
                        for each in stack
                        if re.search("/(ra_engine|radbg)/", each.filename.removeprefix(str(ROOT)))
                    ]
                    or stack[:1]
                )[-1]
                if (place := f"{Path(frame.filename).relative_to(ROOT)}:{frame.lineno}") not in crashes:
                    crashes.add(place)
                    arguments.keep.mkdir(parents=True, exist_ok=True)
                    (arguments.keep / path.name).write_bytes(path.read_bytes())
                    print(f"{arguments.keep / path.name}: {place}: {error!r:.160}", flush=True)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            path.unlink()
    print(
        f"{arguments.target}: {cases:,} cases in {time.process_time():.0f} s of CPU, "
        f"{read:,} of them readable, {len(crashes)} kinds of crash"
    )
    return 1 if crashes else 0


if __name__ == "__main__":
    sys.exit(main())
