# ruff: noqa: E501
"""The sentences for each failure that needs no counterexample."""

from ra_engine.explain.wording import operand_name
from ra_engine.ir.code import Edge, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.write import value_text
from ra_engine.validate import failures as f
from ra_engine.validate.cells import is_virtual
from ra_engine.validate.verdict import Failure, Kind, Site, Step


def worded(failure: f.Failure, snapshot: Snapshot, target: Target) -> Failure:
    site, location = failure.site, failure.location
    subject = f"{site and site.opcode} at {site}"
    where = target.describe(location) if location else None
    cause, expected, actual = site, None, None
    steps: tuple[Step, ...] = ()
    match failure:
        case f.AllocatorError():
            message, cause = failure.text, None
        case f.UnreachedUse():
            where = expected = value_text(failure.value)
            message, actual = f"{subject} reads {where}, which no definition reaches.", "undef"
        case f.Redefinition():
            where = value_text(failure.value)
            message = f"{subject} defines {where} again, but it is not mutable."
            steps = (Step(f"{where} is first defined here.", failure.first),)
        case f.MisnamedOperand():
            expected, actual = value_text(failure.expected), value_text(failure.actual)
            message, where = f"{subject} names {actual} where the reference has {expected}.", where or actual
            steps = (Step(f"{where} does hold {expected}, but the listing says otherwise.", site),)
        case f.InactiveLaneClobber(victim=victim, edge=(source, destination)):
            expected = value_text(victim.file[1:]) if is_virtual(victim) else target.describe(victim)
            message = f"{subject} writes {where} for the whole wave, while some lanes keep {expected} there."
            steps = (Step(f"Those lanes wait on their way from {source} to {destination}.", site),)
        case f.MissingPhiSource():
            message = f"{subject} has no source for the edge from {failure.predecessor}."
        case f.MissingOperation():
            message = f"{subject} of the reference has an effect, but is gone."
        case f.ChangedOperation(reference_block=None, reference_uses=None):
            message = f"{subject} has an effect, but is not in the reference."
        case f.ChangedOperation(reference_block=block, reference_uses=uses):
            message = f"{subject} {f'was in {block}' if block else f'had {uses} operands'} in the reference."
        case f.ChangedControlFlow(block=None, actual=(entry,), expected=(wanted,)):
            message = f"The control flow changed: the entry is {entry.target}, but the reference's is {wanted.target}."
        case f.ChangedControlFlow():
            leads = f"{failure.block} leads to {_targets(failure.actual) or 'no block'}"
            message = f"The control flow changed: {leads}, but in the reference to {_targets(failure.expected) or 'none'}."
        case f.StaleMergedDefinition(deleted=number):
            where = value_text(failure.representative)
            message = (
                f"The merged definitions of {where} still hold that of "
                f"{value_text(failure.value)} by instruction {number}, which was deleted."
            )
            cause = Site(number, site.block if site else snapshot.blocks[0].name, None, True)
            steps = (Step(f"Instruction {number} was deleted, but not taken out of the table.", cause),)
        case f.SplitAffinity(members=(member, other)):
            expected, actual = target.describe(failure.expected), where
            message = f"{value_text(member)} has {actual}, although {value_text(other)} of the same affinity group has {expected}."
        case _:
            message = f"{subject} {_broken_constraint(failure, target)}."
            placer = (
                _placer(failure.use, snapshot, target) if isinstance(failure, f.MisplacedPhiSource) else None
            )
            steps = (placer or Step("The instruction breaks this rule by itself, on any path.", site),)
            cause = steps[0].site
    return Failure(
        failure.kind, message, site, failure.operand, location, where, expected, actual, cause, (), steps
    )


def _broken_constraint(failure: f.Failure, target: Target) -> str:
    def name(operand: Operand) -> str:
        return operand_name(operand, target)

    def at(operand: Operand) -> str:
        return target.describe(operand.location) if operand.location else ""

    match failure:
        case f.MisplacedOperand(actual=operand, location=Location() as location):
            has = (
                f"has {name(operand)} in {at(operand)}"
                if operand.value
                else f"has the operand {name(operand)}"
            )
            return f"{has}, {_misplacement(failure.kind, operand, location, target)}"
        case f.BrokenTie(use=use, result=result):
            to = f"%{result.value.name} to " if result.value else ""
            of = f"%{use.value.name} from " if use.value else ""
            return f"writes {to}{at(result)} and reads {of}{at(use)}, but the two are tied and must be one register"
        case f.EarlyClobber(use=use, result=result):
            return f"writes {at(result)} before it has read {name(use)} from {at(use)}"
        case f.OverlappingResults(results=(other, result), of_two_phis=True):
            return f"puts its result in {at(result)}, as does the phi of {name(other)}"
        case f.OverlappingResults(results=(one, other)):
            how = f"overlap in {at(other)}" if one.location else "are joined in one place"
            return f"writes {name(one)} and {name(other)}, which {how}"
        case f.MisplacedPhiSource(use=use, result=result):
            there = f" in {at(use)}" if use.location and use.value else ""
            wanted = at(result) or "the place of its result"
            return f"takes {name(use)}{there} from {failure.predecessor}, but emits no copy: the source must be in {wanted}"
    raise AssertionError(failure)


def _misplacement(kind: str, operand: Operand, location: Location, target: Target) -> str:
    if kind == Kind.FIXED and operand.fixed:
        return f"but needs it in {target.describe(operand.fixed)}"
    if kind == Kind.BOUNDS or operand.value is None:
        return f"past the {target.files[location.file].count} registers of file {location.file}"
    cls = target.classes[operand.value.cls]
    if kind == Kind.ALIGNMENT:
        return f"but it must be aligned to {cls.alignment(operand.value.size)} bytes"
    if location.size < operand.size:
        return f"which is too small for its {operand.size} bytes"
    return f"which class {cls.name} may not use"


def _placer(source: Operand, snapshot: Snapshot, target: Target) -> Step | None:
    """A phi emits no code: what misplaces its source is the instruction that put it there."""
    for block in reversed(snapshot.blocks):
        for instruction in reversed(block.instructions):
            if (
                source.value
                and source.location
                and any((d.value, d.location) == (source.value, source.location) for d in instruction.defs)
            ):
                site, where = Site.of(instruction, block.name), target.describe(source.location)
                return Step(
                    f"{instruction.opcode} at {site} puts {operand_name(source, target)} in {where}.", site
                )
    return None


def _targets(edges: tuple[Edge, ...]) -> str:
    logical = {edge.target for edge in edges if edge.logical}
    physical = {edge.target for edge in edges if edge.physical}
    return ", ".join(
        name + ("" if name in logical & physical else " (logical)" if name in logical else " (physical)")
        for name in sorted(logical | physical)
    )
