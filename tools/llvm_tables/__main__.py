"""Generate LLVM's machine tables: python -m tools.llvm_tables llvm-config-14 ... llvm-config-22"""

import gzip
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import msgpack

from ra_engine.files import atomic_output
from ra_engine.targets.llvm import TABLES, machine, stems
from ra_engine.targets.llvm.storage import Vocabulary
from tools.llvm_tables.asking import Llvm
from tools.llvm_tables.subtargets import MACHINES
from tools.llvm_tables.table import table_of


def write(name: str, content: object) -> None:
    packed = gzip.compress(msgpack.encode(content, order="deterministic"), mtime=0)
    with atomic_output(TABLES / f"{name}.msgpack.gz") as file:
        file.write(packed)
    print(f"{name}: {len(packed) // 1024} KB", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("configs", metavar="LLVM-CONFIG", nargs="+", help="one for each version to cover")
    parser.add_argument(
        "--cache", type=Path, help="keep LLVM's answers here; empty it after changing the C++"
    )
    parser.add_argument(
        "--only", choices=MACHINES, action="append", help="leave the other machines as they are"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        llvms = [Llvm(config, arguments.cache or Path(scratch)) for config in arguments.configs]
        for name in arguments.only or MACHINES:
            write(name, table_of(MACHINES[name], llvms))
    machines = map(machine, MACHINES)
    write("index", {m.name: Vocabulary(stems(m.class_names), stems(m.register_names)) for m in machines})


if __name__ == "__main__":
    main()
