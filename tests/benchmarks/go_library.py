"""Compile Go's standard library through `radbg wrap`, and check every log. It needs `go` on the PATH.

    python -m tests.benchmarks.go_library [--architectures NAME...] [--cache FOLDER] [PACKAGE]...

With a cache, a run that was stopped goes on where it was. Delete the .json files there to check again.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, RawTextHelpFormatter
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ra_engine.checking import check
from ra_engine.files import atomic_output
from tests.benchmarks.measuring import RADBG

WANTED_SHARE = 0.99  # of uses that are checked


def build(packages, architecture, folder):
    """Go's own cache is in the folder too, so each package is compiled, and only once."""
    settings = {"GOARCH": architecture, "GOOS": "linux", "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    settings |= {"GOCACHE": str(folder / "cache"), "RADBG_LOGS": str(folder)}
    settings["PYTHONPATH"] = str(Path(__file__).parents[2])
    if not (folder / "built").exists():
        wrap = shlex.join([*RADBG, "wrap"])
        subprocess.run(["go", "build", "-toolexec", wrap, *packages], env=os.environ | settings, check=True)
        (folder / "built").touch()


def result_of(log):
    kept = log.with_suffix(".json")
    if not kept.exists():
        report = check(log)
        counts = {"functions": report.totals.functions, "failures": len(report.findings)}
        counts |= report.as_json()["uses"] | {"unproven": len(report.unchecked_functions)}
        lines = [] if report.verdict == "clean" else report.lines()
        with atomic_output(kept) as file:
            file.write(json.dumps({"counts": counts, "lines": lines}).encode())
    return json.loads(kept.read_text(encoding="utf-8"))


def measure(architecture, folder):
    results = [result_of(log) for log in sorted(folder.glob("*.log.zst"))]
    for result in results:
        sys.stdout.writelines(f"{line}\n" for line in result["lines"])
    counts = [Counter(result["counts"]) for result in results]
    total = sum(counts, Counter())
    shares = [of["checked"] / (of["checked"] + of["unchecked"]) for of in [total, *counts] if of["checked"]]
    print(
        f"{architecture}: {len(results)} packages, {total['functions']:,} functions, "
        f"{total['unproven']:,} of them unchecked, {total['failures']:,} failures; "
        f"{total['checked']:,} uses checked: {shares[0]:.3%}, "
        f"and {median(shares[1:]):.3%} in the median package",
        flush=True,
    )
    return not total["failures"] and shares[0] >= WANTED_SHARE


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("packages", metavar="PACKAGE", nargs="*", default=["std"])
    parser.add_argument("--architectures", metavar="NAME", nargs="+", default=["amd64", "arm64"])
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    if not shutil.which("go"):
        print("Skipped: there is no `go` on the PATH.")
        return 0
    release = subprocess.check_output(["go", "env", "GOVERSION"], text=True).strip()
    print(release)
    holds = True
    with TemporaryDirectory() as scratch:
        for architecture in arguments.architectures:
            folder = (arguments.cache or Path(scratch)).absolute() / f"{release}-{architecture}"
            build(arguments.packages, architecture, folder)
            holds &= measure(architecture, folder)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
