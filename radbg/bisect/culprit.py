"""The recorded decision that did the damage, among those of the first failing pass."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ra_engine.analysis.storage import lies_in_memory
from ra_engine.ir.code import Operand, Role
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.tables import Decision
from ra_engine.validate.validator import Validator
from ra_engine.validate.verdict import Site
from radbg.bisect.passes import Failing
from radbg.debugger.queries.collisions import had_a_choice, overwritten


def damaging_decision(failing: Failing) -> Decision | None:
    decisions, failure = failing.snapshot.decisions, failing.failure
    if not decisions:
        return None
    if failing.snapshot.joins and (join := _damaging_join(failing, decisions)):
        return join
    sites = dict.fromkeys(site for site in (failure.cause, failure.site) if site)
    return next(filter(None, (_decision_at(site, failing, decisions) for site in sites)), None)


def _decision_at(site: Site, failing: Failing, decisions: Sequence[Decision]) -> Decision | None:
    code = {each.id: each for one in (*failing.earlier[-1:], failing.snapshot) for each in one.instructions()}
    cause = code.get(site.instruction)
    makers = [each for each in decisions if site.instruction in each.instructions]
    if cause is None:
        return makers[-1] if makers else None
    holders = (code[each] for each in failing.failure.involved if each in code)
    lost = overwritten(cause, holders, failing.failure.location)
    if failing.failure.path and site == failing.failure.site and cause.role is Role.OPERATION and not lost:
        return None  # it reads the wrong place, and decisions are about where results go
    spills = [use for use in cause.uses if lies_in_memory(use, failing.function.target)]
    own = makers or _about(cause.defs, failing) or _about(spills, failing)
    if cause.is_move and not own:
        return None  # whoever made the move is to blame, and did not record it
    victims = _about(_newly_placed(lost, failing), failing)
    if victims and not had_a_choice(cause, lost):
        return victims[-1]
    return max([*own, *victims], key=lambda each: each.number, default=None)


def _about(operands: Sequence[Operand], failing: Failing) -> list[Decision]:
    """The decisions that name these values, or else their representatives."""
    names = {each.value.name for each in operands if each.value}
    joins, decisions = failing.snapshot.joins or {}, failing.snapshot.decisions or ()
    representatives = {joins[name].representative for name in names if name in joins}
    named = [each for each in decisions if names.intersection(each.values)]
    return named or [each for each in decisions if representatives.intersection(each.values)]


def _newly_placed(definitions: list[Operand], failing: Failing) -> list[Operand]:
    before = (each for one in failing.earlier[-1:] for code in one.instructions() for each in code.defs)
    placed = {(each.value, each.location) for each in before}
    return [each for each in definitions if (each.value, each.location) not in placed]


def _damaging_join(failing: Failing, decisions: Sequence[Decision]) -> Decision | None:
    """Joins can be taken back without the allocator: validate with the first so many of them alone."""
    validator, wanted = Validator(failing.function.target), failing.failure
    reference = failing.side.reference

    def shows(count: int) -> bool:
        joins = _joins_made_by(decisions[:count], failing.snapshot)
        trial = replace(failing.snapshot, joins=joins, phi_copies=True)
        found = validator.check(trial, reference).failures
        return any((each.site, each.operand) == (wanted.site, wanted.operand) and each.path for each in found)

    if not wanted.path or reference is failing.snapshot or shows(0) or not shows(len(decisions)):
        return None
    return decisions[bisect_left(range(len(decisions)), True, lo=1, key=shows) - 1]


def _joins_made_by(decisions: Sequence[Decision], snapshot: Snapshot) -> dict[str, Join]:
    def final(name: str) -> Join:
        return (snapshot.joins or {}).get(name) or Join(name, 0)

    groups: dict[str, list[str]] = {}
    for decision in decisions:
        for name in decision.values[1:]:
            if final(name).representative == final(decision.values[0]).representative:
                small, large = sorted(
                    (groups.setdefault(n, [n]) for n in (name, decision.values[0])), key=len
                )
                if small is not large:
                    large += small
                    groups.update(dict.fromkeys(small, large))
    return {
        name: Join(group[0], final(name).offset - final(group[0]).offset)
        for name, group in groups.items()
        if name != group[0]
    }
