"""When two failures are the same one: within a run, and across reruns and reductions."""

from collections import Counter
from collections.abc import Hashable, Iterable

from ra_engine.explain.records import Explanation
from ra_engine.validate.failures import AllocatorError, Failure

FailureKey = tuple[int | None, int | str]  # the instruction's id; and the use's index, or else the kind


def failure_key(failure: Failure | Explanation) -> FailureKey:
    """Within a run. A wrong read stays itself from pass to pass, whatever it reads."""
    return (
        failure.site.instruction if failure.site else None,
        failure.kind if failure.operand is None else failure.operand,
    )


def failure_keys(failures: Iterable[Failure | Explanation]) -> list[tuple[FailureKey, int]]:
    """Those of one pass, numbered where several have one key."""
    seen: Counter[FailureKey] = Counter()
    keys = []
    for key in map(failure_key, failures):
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys


def symptom(failure: Failure | Explanation) -> Hashable:
    """Across reruns and reductions, where ids mean nothing: the kind, and the line that raised a crash."""
    found = failure.failure if isinstance(failure, Explanation) else failure
    return found.kind, found.raised_at if isinstance(found, AllocatorError) else None
