"""What all of LLVM's tools share, and llc, which takes its flags as they are."""

import re
from collections.abc import Iterator, Sequence

from ra_engine.llvm_passes import ALLOCATOR_FLAGS, CAPTURE_FLAGS, PBQP_FLAGS, PIPELINE_FLAGS
from radbg.capture.c_driver import compilation_of, expanded, sources_of
from radbg.capture.compiler import Compilation, Compiler, Invocation, Printed, Request, with_options

_OWN_PIPELINE = re.compile(r"--?(?:run-pass|passes|stop-before|stop-after)(?:=|$)")
_LISTS = {"print-before", "print-after"}  # the only flags that may be given twice
_BANNER = re.compile(rb"\*\*\* IR Dump (?:.*\*\*\*:?\n|.*\Z)")  # a warning may quote its first words
_PIPELINE = re.compile(rb"(?m)^Pass Arguments: .*\n")
_END = b"\n# End machine code for function "
_LISTED = re.compile(
    rb"(?m)^(?:\d+B|[ \t]|# |bb\.|Frame Obj|Function Live|Jump Tab|%jump|Constant Pool|$).*\n?"
)
_CRASH = re.compile(rb"PLEASE submit a bug|Stack dump:|LLVM ERROR|fatal error")


class LlvmTool(Compiler):
    hint = "it must generate machine code"

    def options(self, request: Request) -> list[str]:
        return self.spelled(flags_for(request))

    def spelled(self, flags: Sequence[str]) -> list[str]:
        """As this tool passes them on to LLVM."""
        return list(flags)

    def invocation(self, command: Sequence[str], request: Request) -> Invocation:
        words = expanded(command)
        options = self.spelled(flags_for(request, words))
        return Invocation(
            with_options(command, options), trickles=True, changes_outputs=prints_listings(words)
        )

    def own_output(self, printed: Printed) -> Iterator[bytes]:
        start = 0
        while banner := _BANNER.search(printed, start):
            stars = banner.start()
            yield _PIPELINE.sub(b"", printed[start:stars]).removesuffix(b"# ").removesuffix(b"; ")
            end = printed.find(_END, stars)
            if end < 0:
                yield _after_cut_listing(printed[stars:])
                return
            start = printed.find(b"\n", end + 1) + 1 or len(printed)
            start += printed[start : start + 1] == b"\n"
        yield printed[start:]


class Llc(LlvmTool):
    name = "llc"
    programs = r"llc(?:-[\d.]+)?"

    def compilation(self, command: Sequence[str]) -> Compilation | None:
        words = expanded(command)
        return compilation_of(words, [*sources_of(words), *(word for word in words if word.endswith(".mir"))])


def flags_for(request: Request, words: Sequence[str] = ()) -> list[str]:
    """Without those that `words` already give."""
    flags = list(ALLOCATOR_FLAGS if request.allocator_only else CAPTURE_FLAGS)
    if any(map(_OWN_PIPELINE.match, words)):
        flags = list(PIPELINE_FLAGS)
    flags += PBQP_FLAGS if any("-regalloc=pbqp" in word for word in words) else ()
    flags += [f"-filter-print-funcs={request.function}"] if request.function else []
    given = set(re.findall(r"(?:^|[\s,=])--?((?:print|filter|debug)-[\w-]+)", " ".join(words))) - _LISTS
    return [flag for flag in flags if flag[1:].partition("=")[0] not in given]


def prints_listings(words: Sequence[str]) -> bool:
    return any(re.search("-print-(?:before|after|changed)", word) for word in words)


def _after_cut_listing(listing: bytes) -> bytes:
    """The compiler died as it printed."""
    crash = _CRASH.search(listing)
    return listing[crash.start() :] if crash else _LISTED.sub(b"", listing.partition(b"\n")[2])
