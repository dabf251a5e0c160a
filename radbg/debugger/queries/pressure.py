"""Register pressure against the limit, over a whole pass."""

from functools import lru_cache

from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.answers import Span, Spans, Tone

_BARS = "▁▂▃▄▅▆▇█"


def limit(function: TracedFunction, file: str) -> int:
    """As many registers as the compiler's statistics give, else as may be handed out."""
    most = function.target.files[file].limit
    return min(function.registers.get(file) or most, most)


@lru_cache(16)
def tightest_files(function: TracedFunction, snapshot: TracedSnapshot) -> list[str]:
    """The register files in use, those that come nearest to their limits first."""
    peaks = {name: used.peak for name, used in snapshot.pressure.items() if name in function.target.files}
    files = [name for name, peak in peaks.items() if peak and limit(function, name)]
    files.sort(key=lambda name: -peaks[name] / limit(function, name))
    return [name for name in files if limit(function, name) > 1 or peaks[name] > 1] or files  # no lone flag


def column_of(position: int, width: int, count: int) -> int:
    return min(width - 1, ((2 * position + 1) * width) // (2 * count))


@lru_cache(16)
def graph(function: TracedFunction, snapshot: TracedSnapshot, file: str, width: int) -> Spans:
    """A bar for each column. A full one is at the limit, or at the peak where that is higher."""
    pressure, most = snapshot.pressure[file], limit(function, file)
    top, bars = max(most, pressure.peak), list[Span]()
    for column in range(width):
        first, last = (edge * len(pressure.profile) // width for edge in (column, column + 1))
        count = max(pressure.profile[first : max(last, first + 1)], default=0)
        bar = _BARS[min(count * (len(_BARS) - 1) // top, len(_BARS) - 1)]
        bars.append((bar, _tone(count, most)))
    return tuple(bars)


def _tone(count: int, most: int) -> Tone:
    if count > most:
        return "bad"
    return "warning" if count == most else "graph"
