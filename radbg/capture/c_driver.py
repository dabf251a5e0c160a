"""The command line that clang and gcc share: what does it compile, and is that part of the build?"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from radbg.capture.compiler import Compilation, option_value

_MOST_RESPONSE_FILES = 64  # which ends one that names itself
_SOURCE = re.compile(
    r"[^-].*\.(?:c|i|ii|C|cc|cp|cpp|CPP|cxx|c\+\+|cppm|m|mi|mm|M|cl|cu|hip|ll|bc|[fF](?:90|95|03|08)?)"
)
_TAKES_A_VALUE = re.compile(r"-(?:[oxDUILB]|M[FTQJ]|X\w+|include|imacros|isystem|iquote|mllvm|target|-param)")
_MAKES_NO_CODE = re.compile(
    r"-(?:E|M|MM|###|fsyntax-only|emit-llvm|emit-ast|-analyze|-precompile|-version|-help|-?print-.*|dump[a-z]{5,})"
)
# Of Autoconf, CMake, Meson, zlib's configure and the Linux kernel's try-run.
_PROBE = re.compile(
    r"(?:^|/)(?:conftest[.\d]|ztest\d|CMakeScratch/|CMakeTmp/|CompilerId\w+/|cmTC_|meson-private/|\.tmp_\d+/)"
)


def expanded(command: Sequence[str]) -> list[str]:
    """With the words of each @FILE. One that cannot be read stays, for the compiler to complain of."""
    words, pending, files = [], list(reversed(command)), 0
    while pending:
        word = pending.pop()
        if word.startswith("@") and (files := files + 1) <= _MOST_RESPONSE_FILES:
            with suppress(OSError, ValueError):
                if (file := Path(word[1:])).is_file():
                    pending += reversed(shlex.split(os.fsdecode(file.read_bytes())))
                    continue
        words.append(word)
    return words


def sources_of(words: Sequence[str]) -> list[str]:
    """The inputs that go through the compiler proper, as objects and assembly do not."""
    sources, language, previous = [], "none", ""
    for word in words[1:]:
        if previous == "-x" or (word.startswith("-x") and len(word) > 2):
            language = word.removeprefix("-x")
        elif (word == "-" or not word.startswith("-")) and not _TAKES_A_VALUE.fullmatch(previous):
            is_code = not re.search("header|assembler", language)
            sources += [word] if (_SOURCE.fullmatch(word) if language == "none" else is_code) else []
        previous = word
    return sources


def output_of(words: Sequence[str]) -> str | None:
    joined = (word[2:] for word in reversed(words) if re.match("-o(?!bj|pt|rder)(?=.)", word))
    return option_value(words, "-o") or option_value(words, "--output") or next(joined, None)


def links(words: Sequence[str]) -> bool:
    return not {"-c", "-S", "-E", "-cc1"}.intersection(words)


def defers_code(words: Sequence[str]) -> bool:
    """Whether it is the linker that will generate the code."""
    choices = [word for word in words if re.fullmatch(r"-f(?:no-)?lto(?:=.*)?", word)]
    return bool(choices) and choices[-1] != "-fno-lto"


def compilation_of(words: Sequence[str], inputs: Sequence[str]) -> Compilation | None:
    """`inputs` are what the code is made from. None if the command makes none, or only tries the compiler."""
    output = output_of(words)
    files = [*inputs, *filter(None, [output])]
    own = (word for previous, word in pairwise(words) if previous != "-mllvm")
    if not inputs or any(map(_MAKES_NO_CODE.fullmatch, own)) or {"-", os.devnull}.intersection(files):
        return None
    if any(_PROBE.search(str(Path(file).absolute())) for file in files):
        return None
    named = inputs[0] if len(inputs) == 1 or output is None else output
    return Compilation(Path(named).name, "\0".join(str(Path(file).absolute()) for file in files))
