"""Copy propagation lets the target simplify an operation once one of its inputs is the zero register.

    $x8 = ADDI $x0, 0                    $x8 = ADDI $x0, 0
    $x9 = OR $x8, $x9        becomes     $x9 = ADDI $x9, 0        and is read as  $x9 = OR $x0, $x9

The validator then proves that the reference had zero there.
"""

from itertools import product
from operator import eq

from msgspec import structs

from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.syntax import Unsupported


def restore_operations(model: ListedBlock, block: ListedBlock, meanings: Meanings) -> None:
    kept, start = {line.form.key for line in model.lines}, 0
    if all(line.form.key in kept for line in block.lines):
        return
    for wanted in (line.form for line in model.lines if line.form.signature):
        end = next((at for at in range(start, len(block.lines)) if block.lines[at].form.signature), None)
        if end is None:
            end = len(block.lines) - 1
        elif _is_same_operation(wanted, block.lines[end].form) and not wanted.branch:
            start = end + 1
            continue
        for at in range(end, start - 1, -1):
            line = block.lines[at]
            if line.form.key not in kept and _restore(wanted, line, meanings):
                start = at + 1
                break
        else:
            start = end + 1 if wanted.signature == block.lines[end].form.signature else start


def _is_same_operation(wanted: Form, form: Form) -> bool:
    return wanted.signature == form.signature and wanted.defs[:1] == form.defs[:1]


def _restore(wanted: Form, line: Line, meanings: Meanings) -> bool:
    """Of the operations that simplify to this line, it takes the one that keeps most of the registers."""
    old, new = (meanings.parsed(form.key or form.text) for form in (wanted, line.form))
    results = len(old.statement.results)
    inputs = old.words[results:]
    if old.operands.implicit or len(inputs) > 3 or old.words[:results] != new.words[:results]:
        return False
    zeros = [f"${name}" for name in meanings.storage.conventions.zeros]
    registers = dict.fromkeys([*(word for word in (*inputs, *new.words[results:]) if word[0] == "$"), *zeros])
    spelling = line.form.opcode, *new.words
    scores = {
        words: sum(map(eq, words, inputs))
        for words in product(*(registers if word[0] == "$" else [word] for word in inputs))
        for whole in [(*old.words[:results], *words)]
        if spelling in (meanings.idioms.simplified(wanted.opcode, whole), (wanted.opcode, *whole))
    }
    if not scores:
        return False
    best = [words for words, score in scores.items() if score == max(scores.values())]
    best = [
        words for words in best if sum(map(zeros.count, words)) == min(sum(map(zeros.count, b)) for b in best)
    ]
    if len(best) > 1:
        raise Unsupported(f"it is unclear which input of {wanted.opcode} was zero here", line.number)
    operation = f"{' '.join([*old.statement.flags, wanted.opcode])} {', '.join(best[0])}"
    restored = meanings.as_operation(meanings.read(" = ".join([*old.words[:results], operation])))
    line.form = structs.replace(restored, text=line.form.text)
    return True
