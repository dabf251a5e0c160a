"""Stand in for a compiler in a build: the same outputs, messages and status, and a log in a folder."""

import os
import re
import signal
import sys
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from radbg.capture.compiler import Compilation, Compiler, Printed, Request
from radbg.capture.compilers import compiler_in, compiler_named

_DEFAULT_FOLDER = "radbg-logs"
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, signal.SIGQUIT)
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as a shell says them


def launch(command: Sequence[str], allocator_only: bool = False) -> int:
    environment = _inherited_environment()
    allocator_only |= environment.get("RADBG_ALLOCATOR_ONLY", "") not in ("", "0")
    name = environment.get("RADBG_COMPILER")
    compiler = compiler_named(name) if name else compiler_in(command[:2])
    compilation = compiler.compilation(command) if compiler else None
    if compiler is None or compilation is None:
        _become(command, environment)
    path = _log_path(compilation, environment)
    try:
        status = _compile(compiler, command, Request(environment, allocator_only, colors=_has_colors()), path)
    except OSError as error:  # a full disk or a folder that cannot be written must not break the build
        print(f"radbg: no log for {compilation.name!r}: {error}", file=sys.stderr, flush=True)
        _become(command, environment)
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def _compile(compiler: Compiler, command: Sequence[str], request: Request, path: Path) -> int:
    # A command that only passes through has no time to load these.
    import subprocess
    from tempfile import TemporaryDirectory, TemporaryFile

    from radbg.capture.running import mapped, run_logged

    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # an earlier build's log says nothing of this one
    with TemporaryDirectory(prefix="radbg-") as scratch, TemporaryFile(dir=path.parent) as file:
        called = compiler.invocation(command, request._replace(scratch=Path(scratch)))
        status = run_logged(called, request.environment, Path(scratch), file)
        if -status in _STOPS:
            return status
        with mapped(file) as printed:
            own = b"" if called.logs_apart else b"".join(compiler.own_output(printed) or ())
            if len(own) + len(called.heading) < len(printed):
                _store(printed, path)
    if called.logs_apart and not called.changes_outputs:
        return status
    if not status and not called.changes_outputs:
        with open(1 if called.log == "stdout" else 2, "wb", closefd=False) as stream:
            stream.write(own)
        return status
    # A failure may be the options' doing, and a crash report would name them.
    plain_status = subprocess.call(command, env=request.environment, close_fds=False)
    if status and not plain_status:
        _store(b"The compiler fails when it is asked for its log:\n" + own, path)
    return plain_status


def _has_colors() -> bool:
    return os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")


def _store(printed: Printed, path: Path) -> None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    from ra_engine.files import atomic_output

    options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
    with atomic_output(path) as file:
        file.write(zstd.compress(printed, options=options))


def _log_path(compilation: Compilation, environment: Mapping[str, str]) -> Path:
    # Cargo compiles each dependency in that one's own folder, and leaves PWD as the user had it.
    start = environment.get("PWD", "") if "CARGO_MANIFEST_DIR" in environment else ""
    name = re.sub(r"[^\w.+-]", "_", compilation.name, flags=re.ASCII).lstrip(".")[:100]
    mark = zlib.crc32(os.fsencode(compilation.identity))
    return Path(start, environment.get("RADBG_LOGS") or _DEFAULT_FOLDER, f"{name}.{mark:08x}.log.zst")


def _inherited_environment() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE for itself, which would change the quotes in gcc's messages."""
    environment = dict(os.environ)
    original = Path("/proc/self/environ")
    if "LC_CTYPE" in environment and original.exists():
        del environment["LC_CTYPE"]
        if setting := re.search(rb"(?:^|\0)LC_CTYPE=([^\0]*)", original.read_bytes()):
            environment["LC_CTYPE"] = os.fsdecode(setting[1])
    return environment


def _become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        print(f"radbg: {command[0]!r}: {error.strerror}", file=sys.stderr)
        sys.exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)
