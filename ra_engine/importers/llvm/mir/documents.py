"""The YAML documents of .mir text. Only the keys that hold code and frames are read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ra_engine.importers.llvm.machines import machine_of
from ra_engine.targets.llvm.machine import Machine

_KEY = re.compile(r"(\w+): *(.*)")
_FIELD = re.compile(r"([\w-]+): *('[^'\n]*'|\"[^\"\n]*\"|\[[^]]*\]|[^,}\n]*)")


@dataclass
class Document:
    first_line: int
    size: int = 1  # in lines
    sections: dict[str, list[str]] = field(
        default_factory=dict
    )  # by key: its own value, and the lines below it
    body_line: int = 0

    @property
    def name(self) -> str:
        return self.sections["name"][0].strip().strip("'\"")

    @property
    def body(self) -> list[str]:
        return self.sections["body"][1:]

    def entries(self, key: str) -> list[dict[str, str]]:
        """Of a list of mappings, each of which starts with its id."""
        entries: list[dict[str, str]] = []
        text = "\n".join(self.sections.get(key, ())).replace("entries:", "")
        for name, value in _FIELD.findall(text):
            entries += [{}] if name == "id" else []
            if entries:
                entries[-1][name] = value.strip().strip("'\"")
        return entries

    def machine(self, previous: Machine | None) -> Machine | None:
        return (
            machine_of([line.partition(";")[0] for line in self.body if "liveins:" not in line], previous)
            or previous
        )


def documents_in(lines: list[tuple[int, str]]) -> Iterator[Document]:
    document, section = None, list[str]()
    for number, line in [*lines, (0, "...")]:
        if line.startswith(("---", "...")):
            if document and {"name", "body"} <= document.sections.keys():
                yield document
            document = Document(number) if line.startswith("---") and "|" not in line else None
        elif document:
            document.size += 1
            if key := _KEY.fullmatch(line.rstrip()):
                section = document.sections[key[1]] = [key[2]]
                document.body_line = number + 1 if key[1] == "body" else document.body_line
            else:
                section.append("" if line.startswith("#") else line)
