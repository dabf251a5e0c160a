"""Record your own allocator's run from Python. docs/guide/own-allocator.md describes it.

Each call becomes a line of `.ra` text, so the two doors share one grammar and one set of checks.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from types import TracebackType
from typing import Self, TypeVar

import msgspec

from ra_engine.drafts import FunctionDraft, PassDraft
from ra_engine.files import StrPath, atomic_output
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, PassError
from ra_engine.ir.tables import Affinity, AffinityGroup, Decision, Interval, Ranges
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.parse_target import location_from_text
from ra_engine.ir.text.tokens import quoted, word
from ra_engine.report import Report
from ra_engine.trace.records import Header
from ra_engine.trace.writer import TraceWriter
from ra_engine.validate.failures import Kind

T = TypeVar("T")


class Recorder:
    """Use it in a `with`. A pass is validated and written when the next begins, or the `with` ends.

    `target` is a shipped target's name, or the `.ra` lines that declare one. With no `path`, the run is
    only validated. If the allocator raises, the trace ends in a pass that fails with that exception.
    """

    def __init__(self, target: str, path: StrPath | None = None, producer: str = "python") -> None:
        declaration = target if len(target.split()) > 1 else f"target {target}"
        self._target = parse_function(f'{declaration}\nfunction f\nunchecked ""').target
        self._path, self._producer = path, producer
        self._stack = ExitStack()
        self._writer: TraceWriter | None = None
        self._function: FunctionDraft | None = None
        self._report = Report(producer if path is None else os.fspath(path))
        self._is_finished = False

    def __enter__(self) -> Self:
        if self._writer or self._is_finished:
            raise InputError("a Recorder records once")
        file = self._stack.enter_context(atomic_output(os.devnull if self._path is None else self._path))
        self._writer = TraceWriter(file, Header(self._producer, None, {}))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        writer, self._writer = self._writer, None
        is_crash = isinstance(error, Exception) and not isinstance(error, InputError | OSError)
        if writer is None or (error and not (is_crash and self._function)):
            self._stack.__exit__(kind, error, trace)  # which leaves an existing trace as it was
            return
        with self._stack:
            if self._function is None:
                raise InputError("nothing was recorded: call begin_function")
            self._function.finish(self._report, error)
            writer.finish()
        self._is_finished = True

    @property
    def report(self) -> Report:
        """What validation found, once the `with` has ended."""
        if not self._is_finished:
            raise InputError("the recording is not finished: ask after the `with`")
        return self._report

    def begin_function(self, name: str) -> None:
        if self._writer is None:
            raise InputError("record inside `with Recorder(...) as recorder:`")
        if self._function:
            self._function.finish(self._report)
        function = Function(name, self._target, ())
        self._function = FunctionDraft(function, self._writer.function(function))

    def begin_pass(
        self, name: str, *, reference: str | None = None, phi_copies: bool = False, trusted: bool = False
    ) -> None:
        """Blocks and instructions that follow are the function as this pass leaves it.

        It must compute what `reference` does, by default the same as the pass before. A pass that rewrites
        the program names itself. With `phi_copies`, phis with locations still move their sources.
        A `trusted` pass may change opcodes and the order of effects, which then go unchecked.
        """
        header = quoted(name)
        if reference is not None:
            header += f" reference {'self' if reference == name else quoted(reference)}"
        if phi_copies:
            header += " phi-copies"
        if trusted:
            header += " trusted"
        self._open_function().begin_pass(name, header)

    def block(self, name: str, successors: Iterable[str] = ()) -> None:
        """Begin a block. A successor is an edge as in `.ra` text: `b1`, `b2 physical`."""
        if not isinstance(name, str):
            raise InputError(f"a block's name is a string such as 'b0', not {name!r}")
        draft = self._open_pass()
        draft.add(f"{word(name)}:")
        draft.has_block = True
        if edges := ", ".join(map(str, _listed(successors, f"{name}: successors are a list of blocks"))):
            draft.add(f"-> {edges}")

    def instruction(
        self,
        opcode: str,
        defs: Iterable[str] = (),
        uses: Iterable[str | int] = (),
        *,
        id: int | None = None,
        properties: str = "",
        text: str | None = None,
    ) -> None:
        """Operands and `properties` are as in `.ra` text: `%x`, `%x@r1`, `@slot0`, 42; `clobbers(r0, r1)`."""
        if not self._open_pass().has_block:
            raise InputError(f"{opcode}: call block first")
        rule = f"{opcode}: defs and uses are lists of operands"
        defs, uses = _listed(defs, rule), _listed(uses, rule)
        if not isinstance(id, int | None):
            raise InputError(f"{opcode}: an id is an integer, not {id!r}")
        if not isinstance(properties, str):
            raise InputError(f"{opcode}: properties are one string, such as 'effect clobbers(r0)'")
        line = "" if id is None else f"{id}: "
        if results := ", ".join(map(str, defs)):
            line += f"{results} = "
        line += f"{word(opcode)} {', '.join(map(str, uses))}"
        if properties or text is not None:
            line += f" ; {properties}" + ("" if text is None else f" text({quoted(text)})")
        self._open_pass().add(line)

    def decision(
        self,
        kind: str,
        text: str,
        *,
        reason: str = "",
        alternatives: str = "",
        values: Iterable[str] = (),
        instructions: Iterable[int] = (),
    ) -> None:
        """A choice that this pass made, with the values that it is about and the ids of what it changed."""
        decisions, function = self._open_pass().decisions, self._open_function()
        if not all(isinstance(field, str) for field in (kind, text, reason, alternatives)):
            raise InputError("a decision's kind, text, reason and alternatives are strings")
        values = _listed(values, "a decision's values are a list of names")
        ids = _listed(instructions, "a decision's instructions are a list of ids")
        if not all(isinstance(number, int) for number in ids):
            raise InputError(f"a decision's instructions are integer ids, not {ids!r}")
        function.decisions += 1
        names = tuple(map(_name, values))
        decisions.append(Decision(function.decisions, kind, text, alternatives, reason, names, ids))

    def interval(self, value: str, ranges: Iterable[tuple[int, int]]) -> None:
        """Where the allocator takes a value to be live: first and last positions in this listing, from 0."""
        rule = "an interval's ranges are a list of pairs of positions, such as [(0, 4)]"
        self._open_pass().intervals.append(
            Interval(_name(value), _converted(_listed(ranges, rule), Ranges, rule))
        )

    def merge(self, representative: str, members: Iterable[str] | Mapping[str, int]) -> None:
        """Values that were coalesced into a representative. A mapping gives each one's offset in bytes."""
        rule = "the members of a merge are a list of names, or a mapping from names to offsets"
        offsets = members if isinstance(members, Mapping) else dict.fromkeys(_listed(members, rule), 0)
        named = {_name(member): _converted(offset, int, rule) for member, offset in offsets.items()}
        named.pop(_name(representative), None)
        self._open_pass().merges.append((_name(representative), named))

    def affinity(self, slots: Mapping[str, str | None], links: Iterable[tuple[str, str, str]] = ()) -> None:
        """Values that must share a slot, each with the one it got. A link is two of them and their block."""
        rule = (
            "an affinity maps names to slots, as {'%a': 'slot0', '%b': None}; a link is (name, name, block)"
        )
        placed = {
            _name(member): location_from_text(slot.removeprefix("@"), self._target) if slot else None
            for member, slot in _converted(slots, dict[str, str | None], rule).items()
        }
        triples = _converted(_listed(links, rule), list[tuple[str, str, str]], rule)
        joined = tuple(Affinity(_name(first), _name(second), block) for first, second, block in triples)
        self._open_pass().affinities.append(AffinityGroup(placed, joined))

    def out_of_registers(self, message: str, *, instruction: int | None = None) -> None:
        """The allocator gave up, at the instruction of that id. That is then this pass's one failure."""
        rule = "out_of_registers takes a message, and an instruction's id"
        message, instruction = _converted((message, instruction), tuple[str, int | None], rule)
        self._open_pass().errors.append(PassError(Kind.OUT_OF_REGISTERS.value, message, instruction))

    def _open_function(self) -> FunctionDraft:
        if self._function is None or self._writer is None:
            raise InputError("call begin_function first, inside `with Recorder(...) as recorder:`")
        return self._function

    def _open_pass(self) -> PassDraft:
        if draft := self._open_function().current:
            return draft
        raise InputError("call begin_pass first")


def _name(value: object) -> str:
    return str(value).removeprefix("%")


def _converted(argument: object, kind: type[T], rule: str) -> T:
    try:
        return msgspec.convert(argument, kind)
    except msgspec.ValidationError:
        raise InputError(f"{rule}, not {argument!r}") from None


def _listed(items: Iterable[T], rule: str) -> tuple[T, ...]:
    """A string would pass for a list of its letters."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError(f"{rule}, not {items!r}")
    return tuple(items)
