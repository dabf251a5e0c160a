"""Each size of register is colored as a file of its own, even where halves overlay the full ones."""

from ra_engine.faults.fault import Fault
from ra_engine.ir.target import RegisterClass
from ra_engine.passes.color.select import overlap_space


def _by_size(cls: RegisterClass) -> str:
    return f"{cls.file} {cls.size}"


FAULT = Fault(
    "half-overlap", "half and full registers are taken not to overlap", "color", overlap_space, _by_size
)
