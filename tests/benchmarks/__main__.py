"""Run every benchmark with its defaults, or the named ones: python -m tests.benchmarks [NAME]..."""

import subprocess
import sys
from pathlib import Path

_NOT_BENCHMARKS = ("__main__", "fuzz")  # the fuzzer measures nothing, and runs for as long as it is told


def main():
    names = sys.argv[1:] or [
        path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if path.stem not in _NOT_BENCHMARKS and "\ndef main(" in path.read_text(encoding="utf-8")
    ]
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
