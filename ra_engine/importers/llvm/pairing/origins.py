"""Which register of the reference each split product and spill slot stands for.

The allocator renames what it splits or spills. A paired operation tells whose a new name is, and
moves pass that on:

    %80 = ADD ...       is the reference's `%5 = ADD ...`, so %80 stands for %5,
    SD %80, %stack.2    and so does the slot

This only names operands and picks among look-alikes. Whether a name is deserved is the validator's question.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain

from ra_engine.analysis.components import connected
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.storage import STACK
from ra_engine.ir.code import Operand, Role, Value

RESULT_MISMATCH = 1  # the least: a result often takes the name of the register that it is copied to
RULED_OUT = 1000


class Origins:
    def __init__(self, reference: Iterable[Form], listing: Iterable[Form]) -> None:
        reference = list(reference)
        self._of: dict[str, Value] = {
            operand.value.name: operand.value
            for form in reference
            for operand in form.defs + form.uses
            if operand.value and operand.value.cls != STACK
        }
        copied = list(_moved_pairs(reference))
        self._webs = {name: web[0] for web in connected(chain(*copied), copied) for name in web}
        self._neighbours: dict[str, list[str]] = defaultdict(list)
        for result, source in _moved_pairs(listing):
            self._neighbours[result].append(source)
            self._neighbours[source].append(result)
        self._guessed: set[str] = set()  # named through a move, which may be one of the reference's
        self._unspread = deque(name for name in self._neighbours if name in self._of)

    def of(self, operand: Operand) -> Value | None:
        return self._of.get(operand.value.name) if operand.value else None

    def of_name(self, name: str) -> Value | None:
        return self._of.get(name)

    def knows_all(self, form: Form) -> bool:
        return all(operand.value.name in self._of for operand in form.defs + form.uses if operand.value)

    def learn(self, model: Form, form: Form) -> None:
        """From an instruction and its partner."""
        known = self._of
        results = len(form.defs) if form.key else 0  # an operation's own outweigh a guess
        for position, (wanted, given) in enumerate(_side_by_side(model, form)):
            new, old = given.value, wanted.value
            if not new or not old or wanted.location:
                continue
            if new.name in known and not (position < results and new.name in self._guessed):
                continue
            if old.size == new.size or new.cls == STACK:
                known[new.name] = old
                self._unspread.append(new.name)

    def spread(self) -> None:
        while self._unspread:
            name = self._unspread.popleft()
            for neighbour in self._neighbours.get(name, ()):
                if neighbour not in self._of:
                    self._of[neighbour] = self._of[name]
                    self._guessed.add(neighbour)
                    self._unspread.append(neighbour)

    def web_of(self, operand: Operand) -> str | None:
        """The set of names that the reference's copies connect. It is certain even where a name is not."""
        origin = self.of(operand)
        return self._webs.get(origin.name, origin.name) if origin else None

    def shares_webs(self, model: Form, form: Form) -> bool:
        pairs = [(wanted, given) for wanted, given in _side_by_side(model, form) if self.of(given)]
        return bool(pairs) and all(self.web_of(wanted) == self.web_of(given) for wanted, given in pairs)

    def mismatch_cost(self, model: Form, form: Form) -> int:
        """How much in its registers speaks against an instruction being that of the reference."""
        cost = 0
        for position, (wanted, given) in enumerate(_side_by_side(model, form)):
            if given.undefined and wanted.undefined:
                continue
            if wanted.value is None:
                if (wanted.location, wanted.constant) != (given.location, given.constant):
                    return RULED_OUT
            elif _are_other_parts(wanted, given):
                return RULED_OUT
            elif (
                given.value
                and not given.location
                and self._of.get(given.value.name) not in (None, wanted.value)
            ):
                if given.value.name not in self._guessed or self.web_of(given) != self.web_of(wanted):
                    return RULED_OUT
                cost += RESULT_MISMATCH if position < len(model.defs) else 2 * RESULT_MISMATCH
        return cost


def _are_other_parts(wanted: Operand, given: Operand) -> bool:
    """Splitting renames a register, but keeps the sub-register that each operand takes of it."""
    old, new = wanted.value, given.value
    return bool(old and new and old.size == new.size and not given.location and wanted.offset != given.offset)


def _side_by_side(model: Form, form: Form) -> Iterable[tuple[Operand, Operand]]:
    if model.explicit_defs != form.explicit_defs:
        return ()
    if (model.opcode == form.opcode or form.key is None) and len(model.defs) == len(form.defs):
        return zip(model.defs + model.uses, form.defs + form.uses, strict=False)
    # With an operand folded, the uses may have changed places.
    return zip(model.defs[: model.explicit_defs], form.defs, strict=False)


def _moved_pairs(forms: Iterable[Form]) -> Iterator[tuple[str, str]]:
    for form in forms:
        if form.role is not Role.OPERATION:
            for result, source in zip(form.defs, form.uses, strict=True):
                if result.value and source.value:
                    yield result.value.name, source.value.name
