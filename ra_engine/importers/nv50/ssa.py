"""The allocator's input, in the shape of its first attempt, so that the two pair operand by operand.

Before it colors, the allocator gathers the operands of textures, loads and stores into tuples, and
copies the sources of phis, merges and unions. The reference gets merges and splits of its own for that:

                                            merge %whole %r1 %r2
    tex 2D rg__ { %r3 %r4 } %r1 %r2    =>   tex 2D rg__ %result %whole
                                            split { %r3 %r4 } %result
"""

import re
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from ra_engine.importers.nv50.log import Attempt
from ra_engine.importers.nv50.pairing import Listing, Paired, instructions_of
from ra_engine.importers.nv50.syntax import Statement, Variable
from ra_engine.ir.matching import Matching

_ADDED = ("mov", "merge", "split", "nop")
_REGROUPED = ("tex", "su", "ld", "vfetch", "st", "export")
_MASK = re.compile(r" ([r_][g_][b_][a_]) ")
_TUPLE_PARTS = re.compile(r" (?:%r[bsdtq]?|[{}])(?= |$)")


class Reference:
    def __init__(self, ssa: Listing, first: Listing, attempt: Attempt, ids: Iterator[int]) -> None:
        self._ids = ids
        self._first_maker, self._ssa_maker = _makers(first), _makers(ssa)
        self._block_of = {paired: name for name, block in first.items() for paired in block}
        added = [block for block in attempt.blocks if block.name not in ssa and len(block.successors) == 1]
        self.leads_to = {block.name: block.successors[0] for block in added}  # those on split edges
        self._comes_from = {
            name: block.name for block in attempt.blocks for name in block.successors if name in self.leads_to
        }
        unions = (paired.statement for paired in instructions_of(first) if paired.statement.opcode == "union")
        self._united = {source.name for union in unions for source in union.sources}
        self.listing: Listing = {
            name: list(self._block(block, first.get(name, ()))) for name, block in ssa.items()
        }

    def _block(self, block: Sequence[Paired], first: Sequence[Paired]) -> Iterator[Paired]:
        # Constants need no partner, and the allocator moves and repeats them.
        matching = Matching(
            *(
                [paired for paired in side if not self._is_constant(paired.statement)]
                for side in (block, first)
            )
        )
        matching.pair_by_rank(_result_key)
        matching.pair_by_rank(_operation_key)
        partners = dict(matching.pairs())
        # A nop that keeps an address alive belongs to the instruction before it.
        hazards: dict[Paired, list[Paired]] = {}
        paired_in_first, after = set(partners.values()), list[Paired]()
        for paired in first:
            if paired in paired_in_first:
                after = hazards[paired] = []
            elif paired.statement.opcode == "nop" and not paired.statement.results:
                after.append(paired)
        for paired in block:
            partner = partners.get(paired)
            if partner is None:
                yield from self._as_one_load(paired) if paired.statement.reads_constant else (paired,)
                continue
            yield from self._like(replace(paired, id=partner.id), partner.statement)
            yield from (self._hazard(nop, paired) for nop in hazards[partner])

    def _is_constant(self, statement: Statement) -> bool:
        if not statement.reads_constant or statement.results[0].fixed:
            return False
        return statement.guard is None or statement.results[0].name in self._united

    def _as_one_load(self, paired: Paired) -> Iterator[Paired]:
        parts = paired.statement.results
        whole = structs.replace(parts[0], size=sum(part.size for part in parts))
        results, splits = self._tuples(paired, parts, [whole], "split")
        yield _changed(paired, results=results)
        yield from splits

    def _like(self, paired: Paired, first: Statement) -> Iterator[Paired]:
        statement = paired.statement
        if statement.opcode == "phi":
            yield replace(paired, predecessors=self._predecessors(statement, first))
        elif statement.opcode == "union" and len(statement.sources) == len(first.sources):
            sources = list(statement.sources)
            for index, copy in enumerate(first.sources):
                if write := self._write_of_union(sources[index], copy):
                    sources[index] = write.statement.results[0]
                    yield write
            yield _changed(paired, sources=tuple(sources))
        elif statement.opcode.startswith(_REGROUPED) and _is_regrouping(statement, first):
            yield from self._regrouped(paired, first)
        elif (
            re.sub(r"BB:\d+", lambda name: self.leads_to.get(name[0], name[0]), first.form) == statement.form
        ):
            yield _changed(paired, form=first.form)  # a branch may go through the block on a split edge
        else:
            yield paired

    def _predecessors(self, phi: Statement, first: Statement) -> tuple[str, ...]:
        """They are not listed. The copies tell them, in the same order unless an edge was split."""
        copies = [self._first_maker.get(source.name) for source in first.sources]
        blocks = [self._block_of[copy] if copy else "" for copy in copies]
        if not self._comes_from.keys().isdisjoint(blocks):
            copied = [copy.statement.sources if copy else () for copy in copies]
            left = list(zip(copied, blocks, strict=True))
            blocks = []
            for source in phi.sources[: len(left)]:
                index = next((index for index, (sources, _) in enumerate(left) if source in sources), 0)
                blocks.append(left.pop(index)[1])
        return tuple(self._comes_from.get(name, name) for name in blocks)

    def _write_of_union(self, source: Variable, copy: Variable) -> Paired | None:
        """Just before the union, a source may be copied under its own guard, and a constant is loaded."""
        maker, first = self._ssa_maker.get(source.name), self._first_maker.get(copy.name)
        if first is None or maker is None:  # an undefined source gets a nop
            return first
        result = (structs.replace(copy, name=f"{copy.name}.union"),)
        if maker.statement.reads_constant:
            return _changed(replace(maker, id=first.id), results=result)
        if source == copy:
            return None
        return _changed(
            replace(first, line=maker.line), results=result, sources=(source,), guard=maker.statement.guard
        )

    def _regrouped(self, paired: Paired, first: Statement) -> Iterator[Paired]:
        """A texture loses the results that nothing reads, and may be padded with undefined operands."""
        statement = paired.statement
        results = statement.results
        if (before := _MASK.search(statement.form)) and (after := _MASK.search(first.form)):
            by_channel = zip(before[1].replace("_", ""), results, strict=False)
            results = tuple(result for channel, result in by_channel if channel in after[1])
        sources, merges = self._tuples(paired, statement.sources, first.sources, "merge")
        results, splits = self._tuples(paired, results, first.results, "split")
        yield from merges
        yield _changed(paired, opcode=first.opcode, form=first.form, sources=sources, results=results)
        yield from splits

    def _tuples(
        self, paired: Paired, parts: Sequence[Variable], wholes: Sequence[Variable], opcode: str
    ) -> tuple[tuple[Variable, ...], list[Paired]]:
        left, variables, moves = deque(parts), [], []
        for whole in wholes:
            taken: list[Variable] = []
            while left and sum(part.size for part in taken) + left[0].size <= whole.size:
                taken.append(left.popleft())
            if len(taken) == 1 and taken[0].size == whole.size:
                variables += taken
            elif taken:
                number = next(self._ids)
                variables.append(
                    tuple_ := Variable(whole.file, whole.size, f"{taken[0].name}.{opcode}{number}")
                )
                results, sources = (
                    ((tuple_,), tuple(taken)) if opcode == "merge" else (tuple(taken), (tuple_,))
                )
                moves.append(Paired(number, paired.line, Statement(None, opcode, results, sources)))
        return (*variables, *left), moves

    def _hazard(self, nop: Paired, load: Paired) -> Paired:
        """It reads the load's address or its result, which no copy has renamed."""
        is_known = all(source.name in self._ssa_maker for source in nop.statement.sources)
        return (
            replace(nop, line=load.line)
            if is_known
            else _changed(replace(nop, line=load.line), sources=load.statement.results[:1])
        )


def _changed(paired: Paired, **changes: object) -> Paired:
    return replace(paired, statement=structs.replace(paired.statement, **changes))


def _makers(listing: Listing) -> dict[str, Paired]:
    code = instructions_of(listing)
    return {result.name: paired for paired in code for result in paired.statement.results if not result.fixed}


def _result_key(paired: Paired) -> Hashable:
    """A split may take over the results of the instruction before it."""
    statement = paired.statement
    number = statement.results[0].number if statement.results else None
    return None if number is None else (number, statement.opcode == "split")


def _operation_key(paired: Paired) -> Hashable:
    statement = paired.statement
    is_fixed = bool(statement.results and statement.results[0].fixed)
    return None if statement.opcode in _ADDED and not is_fixed else _without_scalar_suffix(statement.opcode)


def _without_scalar_suffix(opcode: str) -> str:
    """Maxwell has shorter forms of some texture operations: texs, texfetchs."""
    return opcode.removesuffix("s") if opcode.startswith("tex") else opcode


def _is_regrouping(statement: Statement, first: Statement) -> bool:
    """A texture may lose channels, and gains none. Each that is left takes a register."""
    before, after = (
        set(mask[1]) - {"_"} if (mask := _MASK.search(s.form)) else set() for s in (statement, first)
    )
    has_room = 4 * len(after) <= sum(result.size for result in first.results) or not first.results
    return (
        after <= before
        and bool(after) == bool(before)
        and has_room
        and _skeleton(statement) == _skeleton(first)
    )


def _skeleton(statement: Statement) -> str:
    form = statement.form.replace(statement.opcode, _without_scalar_suffix(statement.opcode), 1)
    return _TUPLE_PARTS.sub("", _MASK.sub(" ", form))
