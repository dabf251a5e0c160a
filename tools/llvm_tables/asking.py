"""Build describe.cpp against one LLVM, run it, and read its answers."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from ra_engine.files import atomic_output
from tools.llvm_tables.subtargets import Subtarget

_NO_SUCH_TARGET = 3


class Register(Struct, array_like=True):
    encoding: int
    subregisters: dict[str, str]  # by index
    units: list[int]


class Class(Struct, array_like=True):
    bits: int
    slot_size: int
    allocatable: bool
    members: list[str]


class Description(Struct, array_like=True):
    results: int
    operands: list[tuple[str, str, int, bool]]  # kind, class, tie, early clobber
    flags: list[str]
    implicit_defs: list[str]
    implicit_uses: list[str]
    intel_syntax: str


class Move(Struct, array_like=True):
    kind: str  # spill, reload or copy
    cls: str
    opcode: str
    operands: tuple[str, ...]


class Outcome(Struct):
    becomes: tuple[str, ...]  # an opcode and its template
    commute: tuple[int, ...] = ()
    fold: tuple[int, ...] = ()
    tied: int | None = None
    zero: int | None = None
    load: str = ""
    cls: str = msgspec.field(default="", name="class")
    immediates: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...] | None = None


class Answer(Struct):
    reserved: list[list[str]]  # in a leaf function, and in one with frame and base pointers
    constant: list[str]
    stack_pointers: list[str]
    frame_pointers: list[str]
    exception: list[str]
    c_mask: list[str] = []  # what a call of the C convention preserves
    registers: dict[str, Register] = {}
    indexes: dict[str, tuple[int, int]] = {}  # offset and size in bits, or -1
    classes: dict[str, Class] = {}
    masks: dict[str, list[str]] = {}
    opcodes: dict[str, Description] = {}
    moves: list[Move] = []
    rewrites: dict[str, list[Outcome]] = {}


class Llvm:
    """The program and its answers are kept in `cache`."""

    def __init__(self, config: str, cache: Path) -> None:
        self._config = config
        self.version = int(self._configured("--version").partition(".")[0])
        self._folder = cache / str(self.version)
        self._program = self._folder / "describe"

    def answers(self, subtargets: list[Subtarget]) -> Iterator[Answer]:
        for subtarget in (subtarget for subtarget in subtargets if subtarget.since <= self.version):
            asks = subtarget.asks.split()
            questions = [["moves", *(word for word in asks if word == "kernel")]]
            if asks and asks != ["kernel"]:
                questions.append(["registers", *asks] if subtarget is subtargets[0] else asks)
            for question in questions:
                if text := self._ask([subtarget.triple, subtarget.cpu, subtarget.features, *question]):
                    first, _, rest = text.partition(b"\n")
                    answer = msgspec.json.decode(first, type=Answer)
                    answer.moves = msgspec.json.Decoder(Move).decode_lines(rest)
                    yield answer

    def _ask(self, words: list[str]) -> bytes:
        kept = self._folder / f"{'_'.join(words)}.json"
        if not kept.exists():
            if not self._program.exists():
                self._build()
            done = subprocess.run([self._program, *words], capture_output=True, check=False)
            if done.returncode not in (0, _NO_SUCH_TARGET):
                sys.exit(f"LLVM {self.version}: describe {words} failed: {done.stderr[-300:]!r}")
            with atomic_output(kept) as file:
                file.write(done.stdout)
        return kept.read_bytes()

    def _build(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        libraries = self._configured("--libdir")
        source = Path(__file__).with_name("describe.cpp")
        compiling = ["-std=c++17", "-O1", "-w", "-fno-rtti", "-I", self._configured("--includedir")]
        linking = ["-L", libraries, f"-Wl,-rpath,{libraries}", self._configured("--link-shared", "--libs")]
        subprocess.run(["c++", *compiling, source, "-o", self._program, *linking], check=True)

    def _configured(self, *options: str) -> str:
        return subprocess.check_output([self._config, *options], text=True).strip()
