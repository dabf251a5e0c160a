"""Generate the table of Go's machines: python -m tools.go_tables GOROOT..., one for each release"""

import gzip
import re
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Raw, msgpack, structs

from ra_engine.files import atomic_output
from ra_engine.targets.go import TABLE
from ra_engine.targets.go.storage import Form, Positions, Registers, Table

# Where a listing fits several, the first is taken.
ARCHITECTURES = ("386", "AMD64", "ARM64", "RISCV64", "ARM", "PPC64", "S390X", "LOONG64", "MIPS64", "MIPS")
TRAITS = re.compile(
    r"\b(resultInArg0|resultNotInArgs|clobberFlags|clobbersArg[01]|needIntTemp|call|tailCall|commutative"
    r"|rematerializeable|hasSideEffects|fixedReg): +true"
)


class Toolchain:
    """Reads opGen.go, which the compiler's own build generates from its rules."""

    def __init__(self, root: Path) -> None:
        self.release = ".".join((root / "VERSION").read_text().split()[0].removeprefix("go").split(".")[:2])
        self._text = (root / "src/cmd/compile/internal/ssa/opGen.go").read_text()
        self._names = {name: self._register_names(name) for name in ARCHITECTURES}

    def _variable(self, name: str) -> str:
        return re.findall(rf"^var {name} = (.*(?:\n\t.*)*)", self._text, re.M)[0]

    def _numbers(self, variable: str) -> list[int]:
        return list(map(int, re.findall(r"(?<=[({ ])-?\d+", self._variable(variable))))

    def _register_names(self, architecture: str) -> list[str]:
        return re.findall(r'"(\w+)"', self._variable(f"registers{architecture}"))

    def _in_mask(self, architecture: str, mask: int) -> list[str]:
        return [name for number, name in enumerate(self._names[architecture]) if mask >> number & 1]

    def registers(self, architecture: str) -> Registers:
        names = self._names[architecture]
        general, floats, special = (
            self._in_mask(architecture, *self._numbers(f"{kind}RegMask{architecture}"))
            for kind in ("gp", "fp", "special")
        )
        all_floats = [name for name in names if re.fullmatch(rf"{floats[0][0]}\d+", name)]
        reserved = {"SP", "SB", "g", "ZERO"}
        if architecture == "AMD64":  # 386 names a frame pointer too, but keeps none
            reserved.add(names[self._numbers("framepointerRegAMD64")[0]])
        [link] = self._numbers(f"linkReg{architecture}")
        integer_arguments, float_arguments = (
            " ".join(names[number] for number in self._numbers(f"param{kind}Reg{architecture}"))
            for kind in ("Int", "Float")
        )
        return Registers(
            architecture.lower(),
            self.release,
            " ".join(name for name in names if name not in all_floats + special),
            " ".join(all_floats),
            " ".join(special),
            " ".join(name for name in general + floats + special if name not in reserved),
            names[link] if link >= 0 else None,
            integer_arguments,
            float_arguments,
        )

    def forms(self, sets: dict[str, int]) -> Iterator[tuple[str, Form]]:
        """`sets` numbers each set of registers as it is met."""
        constants, _, table = self._text[self._text.index("\tOpInvalid Op") :].partition("var opcodeTable")
        entries = re.findall(r"^\t\{\n(.*?)^\t\},", table, re.M | re.S)
        for constant, entry in zip(re.findall(r"^\tOp(\w+)", constants, re.M)[1:], entries, strict=True):
            name = re.findall(r'name: +"(\w+)"', entry)[0]
            if (architecture := constant.removesuffix(name)) in ARCHITECTURES:
                yield name, self._form(architecture, entry, sets)

    def _form(self, architecture: str, entry: str, sets: dict[str, int]) -> Form:
        def numbered(mask: str) -> int:
            return sets.setdefault(" ".join(self._in_mask(architecture, int(mask))), len(sets))

        def by_position(side: str) -> Positions:
            rows = "".join(re.findall(rf"{side}: .*?\n\t\t\t\}},", entry, re.S))
            return tuple(
                sorted((int(at), numbered(mask)) for at, mask in re.findall(r"\{(\d+), ([1-9]\d*)\}", rows))
            )

        return Form(
            architecture.lower(),
            (),
            int(re.findall(r"argLen: +(-?\d+)", entry)[0]),
            by_position("inputs"),
            by_position("outputs"),
            numbered("".join(re.findall(r"clobbers: +(\d+)", entry)) or "0"),
            tuple(sorted(TRAITS.findall(entry))),
        )


def table_of(toolchains: list[Toolchain]) -> Table:
    sets: dict[str, int] = {}
    opcodes: dict[str, dict[Form, list[str]]] = defaultdict(dict)
    for toolchain in toolchains:
        for name, form in toolchain.forms(sets):
            opcodes[name].setdefault(form, []).append(toolchain.release)

    def packed(forms: dict[Form, list[str]]) -> Raw:
        return Raw(msgpack.encode([structs.replace(form, releases=tuple(forms[form])) for form in forms]))

    return Table(
        [toolchain.registers(name) for name in ARCHITECTURES for toolchain in toolchains],
        list(sets),
        {name: packed(forms) for name, forms in opcodes.items()},
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("roots", metavar="GOROOT", nargs="+", type=Path)
    toolchains = sorted(map(Toolchain, parser.parse_args().roots), key=lambda toolchain: toolchain.release)
    packed = gzip.compress(msgpack.encode(table_of(toolchains), order="deterministic"), mtime=0)
    with atomic_output(TABLE) as file:
        file.write(packed)
    print(f"{TABLE.name}: {len(packed) // 1024} KB")


if __name__ == "__main__":
    main()
