"""A program on a pseudo-terminal, for tests and benchmarks of what only a real terminal shows."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path


def _as_foreground_job():
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that run in the background would hand on "ignored"


class Terminal:
    def __init__(self, *command, columns=160, rows=48, stdin=None, **environment):
        self.output, self.drawn_at = b"", 0.0
        self.descriptor, self.far_end = os.openpty()
        fcntl.ioctl(self.far_end, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        inherited = {
            name: text for name, text in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")
        }
        self.started_at = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=stdin or self.far_end,
            stdout=self.far_end,
            stderr=self.far_end,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            start_new_session=True,
            preexec_fn=_as_foreground_job,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.descriptor)
        os.close(self.far_end)

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def read(self, seconds):
        """Whether anything came within that time."""
        if not select.select([self.descriptor], [], [], seconds)[0]:
            return False
        self.output += os.read(self.descriptor, 1 << 20)
        self.drawn_at = time.perf_counter()
        return True

    def expect(self, text, seconds=60):
        deadline = time.perf_counter() + seconds
        while text.encode() not in self.output:
            assert time.perf_counter() < deadline, f"no {text!r} in {self.output[-2000:]!r}"
            self.read(0.1)

    def settle(self, seconds=0.06):
        """Until the program has neither drawn nor computed for so long."""
        while True:
            before = self.cpu_seconds()
            if not self.read(seconds) and self.cpu_seconds() - before < 0.001:
                return

    def exit_code(self, seconds=60):
        deadline = time.perf_counter() + seconds
        while self.read(0.05) or self.process.poll() is None:
            assert time.perf_counter() < deadline, "it does not end"
        return self.process.returncode

    def cpu_seconds(self, with_children=False):
        own = self.process.pid
        children = Path(f"/proc/{own}/task/{own}/children").read_text().split() if with_children else []
        threads = (
            thread for pid in (own, *children) for thread in Path(f"/proc/{pid}/task").glob("*/schedstat")
        )
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
