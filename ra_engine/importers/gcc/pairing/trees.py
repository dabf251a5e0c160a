"""Fit an instruction's tree to its partner's template: which operand stands in each hole.

    reference   %9 = [%7 + 4096] + %8
    output      x1 = x0 + 4096              unpaired: x1 stands for that sum
                x2 = x3 + [x1]              so %7 is x0, as it was before, and %8 is x3

A fit has a cost, and the cheapest wins. Costs only choose between readings: the validator judges each.
"""

from collections.abc import Callable, Mapping
from itertools import permutations

from msgspec import structs

from ra_engine.importers.gcc.constants import Known, evaluate
from ra_engine.importers.gcc.rtl.nodes import (
    COMMUTATIVE,
    Const,
    Hole,
    Mem,
    Node,
    Op,
    Place,
    is_integer,
    mode_size,
    rebuilt,
    signed,
    walk,
)

# (hole, what fills it), (constant, what must hold it), or (None, a register that was read as its expression)
Binding = tuple[Node | None, Node]
Fit = tuple[int, tuple[Binding, ...]]
_Sum = tuple[list[tuple[int, Node]], dict[str | None, int], list[Binding]]  # terms, constants by base

RENAMED = 1  # the log's note on a register names another pseudo
FOLDED = 3  # a constant or a load stands for a pseudo
DOUBTFUL = 100  # it looks wrong, so any other reading is better
_EXACT: Fit = (0, ())
_MOST_TERMS = 4
_DEEPEST_EXPANSION = 4
_POOL = "*.LC"


def is_pool_load(node: Node, known: Known) -> Const | None:
    """Its address, if it reads the constant pool."""
    address = evaluate(node.address, known) if type(node) is Mem and node.is_readonly else None
    return address if address and (address.base or "").startswith((_POOL, "*.LANCHOR")) else None


class Fitting:
    """`derived` gives the expression that an unpaired instruction left in a register, and whether that
    repeats one of the reference's."""

    def __init__(
        self,
        expected: Mapping[Place, Const],
        known: Known,
        derived: Callable[[Place], tuple[Node, bool] | None],
    ) -> None:
        self._expected, self._known, self._derived = expected, known, derived

    def of_all(self, ours: tuple[Node, ...], theirs: tuple[Node, ...]) -> Fit | None:
        if len(ours) != len(theirs):
            return None
        cost, bindings = _EXACT
        for one, other in zip(ours, theirs, strict=True):
            if (fit := self.of(one, other)) is None:
                return None
            cost, bindings = cost + fit[0], bindings + fit[1]
        return cost, bindings

    def of(self, ours: Node, theirs: Node) -> Fit | None:
        fit = self._by_shape(ours, theirs)
        if fit is not None and fit[0] < DOUBTFUL:
            return fit
        mode = ours.place.mode if type(ours) is Hole else getattr(ours, "mode", "")
        if is_integer(mode) and type(ours) is not Mem and not getattr(ours, "is_result", False):
            return _cheaper(fit, self._as_sums(ours, theirs, mode))
        return fit

    def _by_shape(self, ours: Node, theirs: Node) -> Fit | None:
        if type(ours) is Hole:
            return self._fill(ours, theirs)
        if type(ours) is Const:
            if ours.is_same(evaluate(theirs, self._known)):
                return _EXACT
            if is_pool_load(theirs, self._known):
                return FOLDED, ((ours, theirs),)
            return (DOUBTFUL, ((ours, theirs),)) if type(theirs) is Place else None
        if type(theirs) is Place and type(inner := _widened(ours)) is Mem:  # its load has been reloaded
            return self.of(inner, structs.replace(theirs, mode=inner.mode, size=inner.size))
        if type(theirs) is Place:
            derived = self._derived(theirs)
            fit = derived and self.of(ours, derived[0])
            if getattr(ours, "code", "") == "scratch":
                return 0, ((ours, theirs),)
            return (fit[0], (*fit[1], (None, theirs))) if fit else None
        if type(ours) is Mem and type(theirs) is Mem:
            if (ours.mode, ours.is_volatile, ours.segment) != (
                theirs.mode,
                theirs.is_volatile,
                theirs.segment,
            ):
                return None
            fit = self.of(ours.address, theirs.address)
            return fit and (fit[0] + (ours.expression != theirs.expression), fit[1])
        if type(ours) is not Op or type(theirs) is not Op:
            return None
        if ours.code != theirs.code or ours.mode != theirs.mode or ours.words != theirs.words:
            return None
        if ours.is_volatile != theirs.is_volatile:
            return None
        fit = self.of_all(ours.operands, theirs.operands)
        is_canonical = all(type(operand) is Const for operand in (*ours.operands[1:2], *theirs.operands[1:2]))
        if (
            ours.code in COMMUTATIVE
            and (fit is None or fit[0])
            and len(theirs.operands) > 1
            and not is_canonical
        ):
            first, second, *rest = theirs.operands
            return _cheaper(fit, self.of_all(ours.operands, (second, first, *rest)))
        return fit

    def _fill(self, hole: Hole, theirs: Node) -> Fit | None:
        place, binding = hole.place, ((hole, theirs),)
        if type(theirs) is not Const and getattr(theirs, "mode", None) != place.mode:
            return None
        if hole.is_result:
            return None if type(theirs) is Const else (0, binding)
        expected = self._expected.get(place)
        if expected and (value := evaluate(theirs, self._known)):
            return 0 if expected.is_same(value) else DOUBTFUL, binding
        if type(theirs) is not Place:
            return DOUBTFUL if type(theirs) is Op else FOLDED, binding
        if (derived := self._derived(theirs)) and not derived[1]:
            return DOUBTFUL, binding
        is_same = theirs.original == place.original and (place.original >= 0 or theirs.number == place.number)
        return 0 if is_same else RENAMED, binding

    def _as_sums(self, ours: Node, theirs: Node, mode: str) -> Fit | None:
        """Addresses are regrouped, and elimination adds offsets. Sums are equal if their terms are."""
        size, best = mode_size(mode, 8), None
        for folds in (True, False):
            wanted, offsets, bindings = self._sum(ours, mode, folds, 0, self._our_value)
            for depth in range(_DEEPEST_EXPANSION + 1):
                terms, others, expanded = self._sum(theirs, mode, folds, depth, self._their_value)
                if terms == [(1, theirs)] and wanted == [(1, ours)]:
                    continue
                differences = (offsets.get(base, 0) - others.get(base, 0) for base in offsets | others)
                if len(terms) == len(wanted) <= _MOST_TERMS and not any(signed(d, size) for d in differences):
                    fit = self._of_terms(wanted, terms)
                    best = _cheaper(best, fit and (fit[0], (*fit[1], *bindings, *expanded)))
                if best and best[0] < DOUBTFUL:
                    return best
                if len(expanded) < depth:
                    break
        return best

    def _of_terms(self, wanted: list[tuple[int, Node]], terms: list[tuple[int, Node]]) -> Fit | None:
        best = None
        for order in permutations(terms):
            if all(ours[0] == theirs[0] for ours, theirs in zip(wanted, order, strict=True)):
                fits = [
                    self._by_shape(ours[1], theirs[1]) for ours, theirs in zip(wanted, order, strict=True)
                ]
                if all(fits):
                    found = [fit for fit in fits if fit]
                    bindings = tuple(binding for fit in found for binding in fit[1])
                    best = _cheaper(best, (sum(fit[0] for fit in found), bindings))
        return best

    def _our_value(self, node: Node, bindings: list[Binding]) -> Const | None:
        holes = [part for part in walk(node) if type(part) is Hole]
        if not all(hole.place in self._expected for hole in holes):
            return None
        value = evaluate(_filled(node, self._expected), self._expected.get)
        bindings += [(hole, self._expected[hole.place]) for hole in holes if value]
        return value

    def _their_value(self, node: Node, bindings: list[Binding]) -> Const | None:
        return evaluate(node, self._known)

    def _sum(
        self,
        whole: Node,
        mode: str,
        folds: bool,
        depth: int,
        value_of: Callable[[Node, list[Binding]], Const | None],
    ) -> _Sum:
        terms: list[tuple[int, Node]] = []
        constants: dict[str | None, int] = {}
        bindings: list[Binding] = []
        pending = [(1, whole, depth)]
        while pending:
            factor, node, depth = pending.pop()
            if type(address := _low_part_of(node)) is Const:  # sums are compared in their own width
                node = address
            value = node if type(node) is Const else value_of(node, bindings) if folds else None
            if value:
                constants[None] = constants.get(None, 0) + factor * value.offset
                if value.base:
                    constants[value.base] = constants.get(value.base, 0) + factor
            elif (
                type(node) is Place
                and depth
                and (derived := self._derived(node))
                and _is_linear(derived[0], mode)
            ):
                bindings.append((None, node))
                pending.append((factor, derived[0], depth - 1))
            elif type(node) is Op and _is_linear(node, mode):
                pending += [(factor * scale, operand, depth) for scale, operand in _scaled(node)]
            else:
                terms.append((factor, node))
        return terms, constants, bindings


def _low_part_of(node: Node) -> Node | None:
    is_low_part = type(node) is Op and node.code == "subreg" and node.words == ("0",)
    return node.operands[0] if is_low_part and type(node) is Op else None


def _widened(node: Node) -> Node | None:
    """What a paradoxical subreg holds."""
    inner = _low_part_of(node)
    is_wider = type(node) is Op and type(inner) is Mem and inner.size < mode_size(node.mode, 8)
    return inner if is_wider else None


def _filled(node: Node, values: Mapping[Place, Const]) -> Node:
    return node.place if type(node) is Hole else rebuilt(node, lambda below: _filled(below, values))


def _is_linear(node: Node, mode: str) -> bool:
    return type(node) is Op and node.mode == mode and bool(_scaled(node))


def _scaled(node: Op) -> list[tuple[int, Node]]:
    if node.code in ("plus", "minus"):
        return [(1, node.operands[0]), (1 if node.code == "plus" else -1, node.operands[1])]
    if node.code in ("mult", "ashift") and type(scale := node.operands[1]) is Const and scale.base is None:
        if node.code == "mult":
            return [(scale.offset, node.operands[0])]
        return [(1 << scale.offset, node.operands[0])] if 0 <= scale.offset < 32 else []
    return []


def _cheaper(one: Fit | None, other: Fit | None) -> Fit | None:
    return one if other is None or (one is not None and one[0] <= other[0]) else other
