"""Run every benchmark with its defaults, or the named ones: python -m tests.benchmarks [--quick] [NAME]...

--quick gives each a small input. That shows that they run, and its figures mean little.
"""

import subprocess
import sys
from pathlib import Path

_NOT_BENCHMARKS = ("__main__", "fuzz")  # the fuzzer measures nothing, and runs for as long as it is told
_FIXTURES = Path(__file__).parents[1] / "fixtures"
_SMALL_LOG = str(_FIXTURES / "llvm/calls.llvm14.x86_64.log.xz")
_QUICK = {
    "blame": ["--largest", "60", "--fault", "lost-swap"],
    "causes": ["--mutants", "20"],
    "check_speed": [_SMALL_LOG],
    "engine_growth": ["--instructions", "200"],
    "engine_random": ["20"],
    "first_screen": [_SMALL_LOG],
    "gcc_growth": ["50"],
    "go_library": ["--architectures", "amd64", "--", "unicode/utf8"],
    "go_speed": ["--statements", "50"],
    "growth": ["--instructions", "200", "--shapes", "mixed"],
    "large_log": ["--megabytes", "2"],
    "mutations": ["--programs", "10"],
    "pass_mutations": ["--mutants", "5"],
    "reduction": ["--instructions", "200", "--fault", "lost-swap"],
    "rewriting": ["--instructions", "200"],
    "screen_speed": [str(_FIXTURES.parents[1] / "traces/demos/affinities.trace")],
    "text_mutations": ["--mutants", "120"],
    "trace_speed": ["200"],
}


def main():
    names = [word for word in sys.argv[1:] if word != "--quick"] or [
        path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if path.stem not in _NOT_BENCHMARKS and "\ndef main(" in path.read_text(encoding="utf-8")
    ]
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        arguments = _QUICK.get(name, []) if "--quick" in sys.argv else []
        command = [sys.executable, "-m", f"tests.benchmarks.{name}", *arguments]
        if subprocess.run(command, check=False).returncode:
            failed.append(name)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
