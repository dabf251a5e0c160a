"""The two-address pass may take a load out of an operation. The reference is then split alike.

%5 = ADD64rm %1, %2, 1, $noreg, 8, $noreg      is      %9 = MOV64rm %2, 1, $noreg, 8, $noreg
                                                       %5 = ADD64rr %1, %9
"""

from collections.abc import Iterator

from msgspec import structs

from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.targets.llvm.records import SLOT

_ADDRESS_LENGTH = 5


def unfold_loads(model: ListedBlock, block: ListedBlock, meanings: Meanings) -> None:
    kept = {(_result(line.form), line.form.opcode) for line in block.lines if line.form.facts.has("load")}
    folded = [line for line in model.lines if line.form.facts.folded_from and line.form.facts.has("load")]
    folded = [
        line
        for line in folded
        if line.form.explicit_defs and (_result(line.form), line.form.opcode) not in kept
    ]
    if not folded:
        return
    old = {_result(line.form) for line in model.lines}
    loads = [line.form for line in block.lines if _result(line.form) not in old and line.form.defs]
    for line in folded:
        split = ((load, texts) for load in loads for texts in _splits(line.form, load, meanings))
        if found := next(split, None):
            loads.remove(found[0])
            first, second = (structs.replace(meanings.read(text), text=line.form.text) for text in found[1])
            model.lines.insert(model.lines.index(line), Line(first, line.number, ""))
            line.form = second


def _result(form: Form) -> str | None:
    value = form.defs[0].value if form.defs else None
    return value.name if value else None


def _splits(folded: Form, load: Form, meanings: Meanings) -> Iterator[tuple[str, str]]:
    """The texts of the load and of the operation, if `load` is a plain one of the same bytes."""
    whole, part = (meanings.parsed(form.key or form.text) for form in (folded, load))
    facts, machine = part.operands.facts, meanings.machine
    if not facts.is_plain_load or facts.record.memory_size != folded.facts.record.memory_size:
        return
    words = [*whole.statement.results, *whole.statement.operands]
    explicit, implicit = words[: len(whole.words)], words[len(whole.words) :]
    for opcode in sorted(folded.facts.folded_from):
        for fold in (fold for record in machine.forms(opcode) for fold in record.folds):
            if (
                fold.opcode != folded.opcode
                or fold.load
                or fold.immediates
                or len(fold.operands) != len(explicit)
            ):
                continue
            at = fold.operands.index(SLOT)
            if len(fold.positions) != 1 or whole.words[at : at + _ADDRESS_LENGTH] != part.words[1:]:
                continue
            placed = {
                int(word[1:]): explicit[j]
                for j, word in enumerate(fold.operands)
                if word[1:].isdigit() and word[0] == "%"
            }
            placed[fold.positions[0]] = part.statement.results[0]
            if sorted(placed) == list(range(len(placed))) and list(placed)[:-1] == sorted(list(placed)[:-1]):
                result, *operands = (placed[position] for position in sorted(placed))
                operation = " ".join([*whole.statement.flags, opcode])
                address, memory = ", ".join(explicit[at : at + _ADDRESS_LENGTH]), whole.statement.memory
                yield (
                    f"{part.statement.results[0]} = {load.opcode} {address}{f' :: {memory}' * bool(memory)}",
                    f"{result} = {operation} {', '.join([*operands, *implicit])}",
                )
