"""Late cleanup deletes an instruction whose result is in its register already.

$x8 = ADDXri $sp, 16       Both are the constant "$sp + 16, with $sp as its kth write left it",
...                        so the second needs no partner.
$x8 = ADDXri $sp, 16
"""

import re
from collections import Counter

from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.ir.target import Location

_ARGUMENT = re.compile(r" :: \((?:dereferenceable |invariant )*load \S+ from %fixed-stack")


def fold_repeats(reference: list[ListedBlock], blocks: list[ListedBlock], meanings: Meanings) -> None:
    wanted, given = (
        Counter(line.form.key for block in side for line in block.lines if line.form.signature)
        for side in (reference, blocks)
    )
    deleted = wanted - given
    forms = (line.form for block in reference for line in block.lines if line.form.key in deleted)
    repeated = {(form.signature, form.defs[0]): base for form in forms if (base := _only_input(form))}
    for base in set(repeated.values()):
        for side in (reference, blocks):
            entering = _writes_reaching(side, base)
            for block in side:
                write, count = entering.get(block.name, ""), 0
                for line in block.lines:
                    form = line.form
                    if form.defs and (form.signature, form.defs[0]) in repeated and _only_input(form) == base:
                        assert form.operands
                        line.form = meanings.constant(
                            form, form.operands, f"{' '.join(form.signature)} {write}"
                        )
                    if _writes(form, base):
                        count += 1
                        write = f"after write {count} of {block.name}"


def _only_input(form: Form) -> Location | None:
    is_pure = form.is_pure or (not form.effect and _ARGUMENT.search(form.text))
    if not is_pure or form.explicit_defs != 1 or form.side_defs or not form.operands:
        return None
    inputs = {use.location for use in (*form.operands.uses, *form.operands.implicit_uses) if use.location}
    return inputs.pop() if len(inputs) == 1 else None


def _writes(form: Form, register: Location) -> bool:
    written = (*form.clobbers, *(result.location for result in form.defs if result.location))
    return any(map(register.overlaps, written))


def _writes_reaching(blocks: list[ListedBlock], register: Location) -> dict[str, str]:
    """For each block, the write that it finds. Where paths disagree, the block itself stands for one."""
    counts = {block.name: sum(_writes(line.form, register) for line in block.lines) for block in blocks}
    successors = {block.name: block.successors for block in blocks}
    entering, work = {blocks[0].name: "on entry"}, [blocks[0].name]
    sources: dict[str, dict[str, str]] = {}
    while work:
        name = work.pop()
        leaving = f"after write {counts[name]} of {name}" if counts[name] else entering[name]
        for successor in successors.get(name, ()):
            sources.setdefault(successor, {})[name] = leaving
            join = f"on entry to {successor}"
            is_join = entering.get(successor) == join or len(set(sources[successor].values())) > 1
            if successor in counts and entering.get(successor) != (write := join if is_join else leaving):
                entering[successor] = write
                work.append(successor)
    return entering
