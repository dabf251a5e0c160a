"""The registers that an allocator may hand out in any function, which a log shows only where it does."""

import re
from functools import cache

from ra_engine.importers.llvm.machines import conventions_of
from ra_engine.ir.target import Location, Target
from ra_engine.targets.llvm.machine import Machine


def unreserved_registers(machine: Machine, target: Target) -> tuple[Location, ...]:
    if conventions_of(machine).has_register_budget:
        return ()
    wide_mode = conventions_of(machine).wide_mode
    is_wide = wide_mode is not None and any(re.fullmatch(wide_mode[0], name[1:]) for name in target.names)
    return _unreserved(machine, wide_mode[1] if wide_mode and is_wide else "")


@cache
def _unreserved(machine: Machine, also: str) -> tuple[Location, ...]:
    """In runs. A tuple that is reserved says nothing about each of its registers."""
    files = {file.name: file for file in machine.files}
    reserved = machine.always_reserved | machine.sometimes_reserved
    free: set[tuple[str, int]] = set()
    for name in machine.register_names:
        if name not in reserved or re.fullmatch(also, name):
            for at in machine.locate(name)[:1]:
                if at.start % files[at.file].size == 0 and at.size <= files[at.file].size:
                    free.add((at.file, at.start))
    runs: list[Location] = []
    for file, start in sorted(free):
        if runs and (runs[-1].file, runs[-1].end) == (file, start):
            runs[-1] = runs[-1].part(0, runs[-1].size + files[file].size)
        else:
            runs.append(Location(file, start, files[file].size))
    return tuple(runs)
