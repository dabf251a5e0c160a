"""Go: the `go` command, and the compiler that it runs, which is what `-toolexec` hands to `wrap`."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from radbg.capture.compiler import Compilation, Compiler, Invocation, Printed, Request, option_value

_TRACE = "-d=ssa/regalloc/debug=3"
_ONE_THREAD = "-c=1"  # Go 1.19 refuses the trace with more
_GCFLAGS = re.compile(r"--?gcflags(?:=(.*))?", re.S)
_HEADING = re.compile(rb"\A(?:go version .*\n)?(?:GOARCH=.*\n)?")
_PRINTS = re.compile(r"--?(?:[SmdvwWrjE%]|live|json)(?:=.*)?")  # what it prints is lost among the trace


class Go(Compiler):
    name = "go"
    programs = r"go(?:1\.[\d.]+)?|compile"
    hint = "the packages that it names must have a function that is not generic"

    def options(self, request: Request) -> list[str]:
        return [f"-gcflags={_TRACE}"]

    def invocation(self, command: Sequence[str], request: Request) -> Invocation:
        start = _after_compile(command)
        if start is None:
            return _build(command, request)
        flags = [word for word in command[start:] if not word.startswith("-c=")]
        release = option_value(flags, "-goversion") or _asked([*command[:start], "-V"], request)
        return Invocation(
            [*command[:start], _TRACE, _ONE_THREAD, *flags],
            log="stdout",
            changes_outputs=any(map(_PRINTS.fullmatch, flags)) or "GOSSAFUNC" in request.environment,
            heading=_heading(release, request.environment.get("GOARCH")),
        )

    def compilation(self, command: Sequence[str]) -> Compilation | None:
        """The `go` command compiles in a new folder each time, so a package goes by its sources."""
        sources = [Path(word).absolute() for word in command if word.endswith(".go")]
        if _after_compile(command) is None or not sources:
            return None
        package = option_value(command, "-p") or sources[0].stem
        lasting = [path for path in sources if not re.search(r"/go-build\d+/", str(path))]
        is_test = any(path.name.endswith(("_test.go", "_testmain.go")) for path in sources)
        place = str(lasting[0].parent) if lasting else str(Path.cwd())
        target = [os.environ.get(name, "") for name in ("GOOS", "GOARCH")]
        return Compilation(package, "\0".join([package, place, *target, "test" * is_test]))

    def own_output(self, printed: Printed) -> Iterable[bytes] | None:
        """All of it, if it got to no function."""
        return None if printed.find(b"Begin processing block ") >= 0 else [_HEADING.sub(b"", printed[:])]


def _after_compile(command: Sequence[str]) -> int | None:
    """Where the compiler's own arguments start, in `.../compile` and in `go tool compile`."""
    return next(
        (
            at + 1
            for at, word in enumerate(command)
            if Path(word).name == "compile" and (not at or "/" in word or command[at - 1] == "tool")
            if not any(earlier.startswith("-") for earlier in command[:at])
        ),
        None,
    )


def _build(command: Sequence[str], request: Request) -> Invocation:
    """A package gets only the last -gcflags that matches it, so each of the user's must ask for the trace."""
    go = next((at for at, word in enumerate(command) if re.fullmatch(Go.programs, Path(word).name)), 0)
    start = go + 2
    for at in (go + 1, go + 2):  # -C must be the first flag, before or after the verb
        if word := next((word for word in command[at : at + 1] if re.match("--?C(=|$)", word)), None):
            start += 1 if "=" in word else 2
            break
    folder = option_value(command[:start], "-C")
    asked = [*command[: go + 1], *(["-C", folder] if folder else []), "env", "GOVERSION", "GOARCH", "GOFLAGS"]
    release, architecture, defaults, *_ = [*_asked(asked, request).splitlines(), "", "", ""]
    settings = [found[1] for word in defaults.split() if (found := _GCFLAGS.fullmatch(word)) and found[1]]
    rest, words = [], iter(command[start:])
    for word in words:
        if word in ("--", "-args"):
            rest += [word, *words]
        elif found := _GCFLAGS.fullmatch(word):
            settings.append(next(words, "") if found[1] is None else found[1])
        else:
            rest.append(word)
    flags = [f"-gcflags={traced}" for setting in ["", *settings] for traced in _traced(setting)]
    return Invocation([*command[:start], *flags, *rest], heading=_heading(release, architecture))


def _traced(setting: str) -> list[str]:
    """Under `all=`, only the packages that the command names are traced."""
    if setting.startswith("all="):
        return [setting, *_traced(setting.removeprefix("all="))]
    return [f"{setting} {_TRACE}".lstrip()]


def _asked(command: Sequence[str], request: Request) -> str:
    import subprocess

    done = subprocess.run(command, env=request.environment, capture_output=True, text=True, check=False)
    return done.stdout


def _heading(release: str, architecture: str | None) -> str:
    """The log names neither."""
    found = re.search(r"go\d[\w.]*", release)
    return (f"go version {found[0]}\n" if found else "") + (
        f"GOARCH={architecture}\n" if architecture else ""
    )
