"""Whether a fault changed anything: it shows only on programs that provoke it."""

from ra_engine.ir.run import Function, Snapshot


def first_changed_pass(faulty: Function, sound: Function) -> str | None:
    """Of two runs on one program, with the fault and without."""
    pairs = zip(faulty.snapshots, sound.snapshots, strict=False)
    return next((one.name for one, other in pairs if _outcome(one) != _outcome(other)), None)


def _outcome(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.name, snapshot.blocks, snapshot.joins, snapshot.tables, snapshot.errors
