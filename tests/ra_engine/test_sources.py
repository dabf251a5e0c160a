import bz2
import gzip
import lzma
import re
from pathlib import Path

import pytest
from xopen import xopen

from ra_engine import InputError, check, files, lines
from ra_engine.sources import open_run, open_trace
from ra_engine.trace.writer import write_trace

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOG = lzma.decompress(
    (FIXTURES / "aco/use_wrong_register.collatz.mesa25.navi21.w32.log.xz").read_bytes()
).decode()
RA = """# A comment, and then a blank line.

target plain
function first
pass input
b0:
  %a, %b = input
  ret %a
pass allocate
b0:
  %a@r0, %b@r1 = input
  ret %a@r1
function "7"
b0:
  ret
function first
b0:
  nop
"""


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED = {
    "CRLF": each_line("{}\r".format),
    "CRLF twice": each_line("{}\r\r".format),
    "byte-order mark": "\ufeff{}".format,
    "no last line end": lambda text: text.rstrip("\n"),
    "colour": each_line("\x1b[1;32m{}\x1b[0m\x1b[K".format),
    "GitHub": each_line("2025-03-01T12:00:00.1234567Z {}".format),
    "GitLab": each_line("2025-03-01T12:00:00.123456Z 01O {}".format),
    "Jenkins": each_line("[2025-03-01T12:00:00.123Z] {}".format),
    "HTML mail": lambda text: text.replace("  ", "\xa0 "),
    "clock and colour": each_line("\x1b[90m12:00:59\x1b[0m {}\r".format),
}


def answer(path, data):
    path.write_bytes(data)
    return check(path).as_json() | {"file": None}


@pytest.mark.parametrize("text", [LOG, RA], ids=["log", "ra"])
def test_a_file_as_people_save_it_gives_the_clean_files_result(text, tmp_path):
    expected = answer(tmp_path / "plain", text.encode())
    assert expected["failures"][0]["line"]
    for name, change in SAVED.items():
        assert answer(tmp_path / "saved", change(text).encode()) == expected, name
    for suffix, module in ((".xz", lzma), (".gz", gzip), (".bz2", bz2)):
        assert answer(tmp_path / f"packed{suffix}", module.compress(text.encode())) == expected


def numbered(form):
    return lambda text: "".join(
        f"{form.format(n=n, seconds=n / 7, level='IW'[n % 2], mark='iW '[n % 3])}{line}".rstrip(" ") + "\n"
        for n, line in enumerate(text.splitlines(), 1)
    )


PREFIXES = [
    "    ",
    "\t",
    "> ",
    "> > ",
    "web-1  | ",
    "#12 {seconds:.3f} ",
    "2025-03-01T12:00:00.{n:09}Z stderr F ",
    "build (linux)\tRun make\t2025-03-01T12:00:00.{n:07}Z ",
    "Mar  1 12:00:00 host app[{n}]: ",
    "03-01 12:00:00.123 {n:5} {n:5} {level} app     : ",
    "[regex 1.2.3] ",
    "3>  ",
    "{n:6}\t",
    "{n}:",
    "+",
    "#12 {seconds:.4g} ",
    "[12:00:00]{mark}:\t [Step 1/2] ",
    "[{level}{mark}] ",
    "[job]{mark} | ",
    "\x1b_bk;t={n}\x07",
]


@pytest.mark.parametrize("compiler", ["aco", "ir3", "llvm", "nv50"])
def test_a_log_with_something_before_each_line_gives_the_clean_logs_result(compiler, tmp_path):
    path = min((FIXTURES / compiler).glob("*.log.xz"), key=lambda path: path.stat().st_size)
    text = lzma.decompress(path.read_bytes()).decode()
    expected = answer(tmp_path / "plain", text.encode())
    assert expected["uses"]["checked"]
    for prefix in PREFIXES:
        assert answer(tmp_path / "saved", numbered(prefix)(text).encode()) == expected, prefix


def test_a_prefix_is_learned_from_an_empty_line_above_too(tmp_path):
    text = "\n" + re.sub(r"(?m)^(After .*:|ACO shader stage)", r"\n\1", LOG[LOG.index("After Instr") :])
    assert answer(tmp_path / "a", numbered("> ")(text).encode()) == answer(tmp_path / "b", text.encode())


def test_a_quoted_failure_keeps_its_lines_below_the_mails_own_text(tmp_path):
    plain = answer(tmp_path / "a", f"\n\n{LOG}".encode())
    assert answer(tmp_path / "b", f"You wrote:\n\n{numbered('> ')(LOG)}\nThanks.\n".encode()) == plain


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_gives_the_clean_logs_result(encoding, tmp_path):
    windows = "\ufeff" + LOG.replace("\n", "\r\n")
    assert answer(tmp_path / "a", windows.encode(encoding)) == answer(tmp_path / "b", LOG.encode())


@pytest.mark.parametrize("suffix", ["", ".zst", ".xz"])
def test_a_name_has_no_bearing_on_how_a_file_is_unpacked(suffix, tmp_path):
    with xopen(tmp_path / f"true{suffix}", "wt", threads=0) as file:
        file.write(LOG)
    packed = (tmp_path / f"true{suffix}").read_bytes()
    assert answer(tmp_path / "false.gz", packed) == answer(tmp_path / "plain", LOG.encode())


def test_other_output_above_a_log_only_shifts_its_lines(tmp_path):
    plain = answer(tmp_path / "a", LOG.encode())
    noisy = answer(tmp_path / "b", b"target is up to date\n\xff\xfe 50%\r100%\n" + LOG.encode())
    assert [failure["line"] - 2 for failure in noisy["failures"]] == [
        failure["line"] for failure in plain["failures"]
    ]


def test_a_compressed_trace_opens(tmp_path):
    (tmp_path / "p").write_text(RA)
    with open_run(tmp_path / "p") as run:
        write_trace(run, tmp_path / "t")
    (tmp_path / "t.gz").write_bytes(gzip.compress((tmp_path / "t").read_bytes()))
    with open_trace(tmp_path / "t.gz") as trace:
        assert [entry.name for entry in trace.functions] == ["first", "7", "first"]


@pytest.mark.parametrize("kind", ["ra", "trace"])
def test_functions_are_picked_by_name_or_by_index(kind, tmp_path):
    (tmp_path / "ra").write_text(RA)
    with open_run(tmp_path / "ra") as run:
        write_trace(run, tmp_path / "trace")

    def picked(wanted):
        with open_run(tmp_path / kind, wanted) as run:
            return [next(function.snapshots[0].instructions()).opcode for function in run.functions]

    assert [picked(wanted) for wanted in ("first", "2", "7")] == [["input", "nop"], ["nop"], ["ret"]]
    with pytest.raises(InputError, match="no function '3'; there are 0 first, 1 7, 2 first"):
        picked("3")


@pytest.mark.parametrize("compiler", ["aco", "gcc", "llvm"])
def test_a_logs_function_is_the_same_picked_as_among_the_others(compiler):
    path = min((FIXTURES / compiler).glob("*.log.xz"), key=lambda path: path.stat().st_size)

    def read(wanted=None):
        with open_run(path, wanted, recover_tables=False) as run:
            return [(function.name, function.snapshots[-1].blocks) for function in run.functions]

    *others, last = read()
    assert read(str(len(others))) == [last] == read(last[0])[-1:]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.log", b"", "a.log: it is empty"),
        ("a.log", b"make: nothing to be done\n", "a.log: it is not a trace"),
        ("a.log", LOG.encode("utf-16-le"), "UTF-16 with a byte-order mark"),
        ("a.log", LOG.replace("\n", "\r").encode(), "a.log: its lines end in CR alone"),
        ("a.ra", b"\nfunction f\n", "a.ra:2: expected a target"),
        ("a", b"target plain\nfunction f\nb0:\n  %a@q0 = input\n", "a:4: "),
        ("a.log.xz", lzma.compress(LOG.encode())[:900] + bytes(999), "a.log.xz: it cannot be unpacked"),
        ("a.log.gz", gzip.compress(LOG.encode())[:-9], "a.log.gz: it cannot be unpacked"),
        ("a", b"\n\n" + b"x" * (lines.MAX_LINE_LENGTH + 1), "a:3: this line is over the limit"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_file_and_line(name, data, message, tmp_path):
    with pytest.raises(InputError, match=message):
        answer(tmp_path / name, data)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 16 GiB"):
        check(tmp_path / "sparse")


def test_a_file_that_unpacks_to_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1 << 25)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        answer(tmp_path / "a.gz", gzip.compress((b"x" * 65535 + b"\n") * 16) * 33)
