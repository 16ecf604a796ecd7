"""Evaluate expressions during a walk: what is known of each, and how each test can go."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol

import libcst as cst

from .effects import cannot_raise, is_plain_display
from .facts import Facts
from .states import (
    NOTHING,
    UNBOUND,
    UNSURE,
    Known,
    P,
    Route,
    State,
    Variable,
    constant,
    merged,
    merged_routes,
)
from .syntax import Node, callee_name, compared_with_none, dotted, is_negative, literal, operands_of
from .values import Class, Const, Container, is_list

Operands = Mapping[Node, Known]


class Observer(Protocol[P]):
    """The meaning that one analysis gives to a walk. It keeps its own progress in the phase."""

    def compute(self, node: Node, operands: Operands, state: State[P]) -> list[Route[P]] | None:
        """Evaluate a node whose operands are known. None leaves it to the walk."""

    def evaluated(self, node: Node, known: Known, state: State[P]) -> Route[P]: ...

    def stored(self, target: Node, known: Known, state: State[P]) -> State[P]: ...

    def only_item(self, iterable: Known) -> Known | None:
        """Return an item that stands for all of a loop's, so that its body runs once."""

    def calling(self, call: Node, state: State[P]) -> None: ...

    def leaving(self, frame: Node, state: State[P]) -> State[P]: ...


@dataclass
class Evaluator(Generic[P]):
    facts: Facts
    observer: Observer[P]
    fields: frozenset[str]
    """The attributes and shared variables that nothing can assign behind the walk's back."""
    enter: Callable[[Node, Operands, State[P]], list[Route[P]] | None]
    """Walk through what a node calls. None means that the walk does not go there."""
    may_raise: Callable[[State[P]], None]

    def variable(self, node: Node) -> Variable | None:
        if isinstance(node, cst.Name):
            owner = self.facts.code.scope(node).owner(node.value)
            is_followed = owner and (node.value not in owner.shared or node.value in self.fields)
            return (owner.node, node.value) if owner and is_followed else None
        names = (
            dotted(node) if isinstance(node, cst.Attribute) and type(node.value) is cst.Name else []
        )
        return (
            (None, ".".join(names)) if names[:1] == ["self"] and names[1] in self.fields else None
        )

    def bind(self, target: Node, known: Known, state: State[P]) -> State[P]:
        if isinstance(target, (cst.Tuple, cst.List)):
            items = known.value if type(known.value) is tuple else ()
            if len(items) != len(target.elements):
                items = (UNSURE,) * len(target.elements)
                first = isinstance(target.elements[0], cst.Element) and self.observer.only_item(
                    known
                )
                items = (first, *items[1:]) if first else items
            for element, item in zip(target.elements, items, strict=True):
                state = self.bind(
                    element.value, item if type(element) is cst.Element else UNSURE, state
                )
            return state
        if isinstance(target, cst.Attribute):  # any object may be `self` by another name
            state = state.set((None, f"self.{target.attr.value}"), UNSURE)
        return self.observer.stored(target, known, state.set(self.variable(target), known))

    def branches(self, test: Node, state: State[P]) -> tuple[list[State[P]], list[State[P]]]:
        """Return the states in which a test is true, and those in which it is false."""
        if isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not):
            yes, no = self.branches(test.expression, state)
            return no, yes
        if isinstance(test, cst.BooleanOperation):
            goes_on = isinstance(test.operator, cst.Or)
            left = self.branches(test.left, state)
            right = [self.branches(test.right, each) for each in left[goes_on]]
            yes, no = ([end for ends in right for end in ends[side]] for side in (0, 1))
            return (
                (merged(yes + left[0]), merged(no))
                if goes_on
                else (merged(yes), merged(no + left[1]))
            )
        paths = self.evaluate(test, state)
        yes = [self._learnt(test, True, end) for end, known in paths if known.truth is not False]
        return yes, [self._learnt(test, False, end) for end, known in paths if not known.truth]

    def _learnt(self, test: Node, truth: bool, state: State[P]) -> State[P]:
        subject = compared_with_none(test) or test
        variable = self.variable(subject.target if isinstance(subject, cst.NamedExpr) else subject)
        known = state.get(variable)
        if known.truth is not None:
            return state
        if subject is test:
            may_change = is_list if truth else lambda value: isinstance(value, Container)
            if any(map(may_change, self.facts.values(test))):
                return state
            return state.set(variable, Known(True, known.value) if truth else Known(False))
        if is_negative(test) != truth:
            return state.set(variable, NOTHING)
        return state.set(variable, Known(True, known.value)) if known.value else state

    def evaluate(self, node: Node, state: State[P]) -> list[Route[P]]:
        paths = [self.observer.evaluated(node, k, end) for end, k in self._evaluate(node, state)]
        return merged_routes(paths) if len(paths) > 1 else paths

    def _evaluate(self, node: Node, state: State[P]) -> list[Route[P]]:
        if (value := literal(node)) is not ...:
            return [(state, constant(value))]
        match node:
            case cst.Name():
                if (known := state.get(self.variable(node))) != UNBOUND:
                    return [(state, known)]
                self.may_raise(state)
                return []
            case cst.Lambda():
                return [(state, Known(True))]
            case cst.NamedExpr():
                paths = self.evaluate(node.value, state)
                return [(self.bind(node.target, known, end), known) for end, known in paths]
            case cst.UnaryOperation(operator=cst.Not()):
                yes, no = self.branches(node, state)
                return [(end, constant(ends is yes)) for ends in (yes, no) for end in ends]
            case cst.IfExp():
                arms = zip((node.body, node.orelse), self.branches(node.test, state), strict=True)
                return [
                    path for arm, ends in arms for end in ends for path in self.evaluate(arm, end)
                ]
            case cst.BooleanOperation():
                stop, paths = isinstance(node.operator, cst.Or), []
                for end, known in self.evaluate(node.left, state):
                    if known.truth in (stop, None):
                        paths.append(
                            (
                                end,
                                Known(stop, known.value if stop or known.truth is False else None),
                            )
                        )
                    if known.truth is not stop:
                        paths += self.evaluate(node.right, end)
                return paths
        return [
            path
            for end, given in self._in_turn(node, state)
            for path in self._apply(node, given, end)
        ]

    def _in_turn(self, node: Node, state: State[P]) -> list[tuple[State[P], Operands]]:
        operands = operands_of(node)
        paths: list[Route[P]] = [(state, Known(True, ()))]
        for operand in operands:
            paths = merged_routes(
                (end, Known(True, (*_items(earlier), known)))
                for start, earlier in paths
                for end, known in self.evaluate(operand, start)
            )
        return [(end, dict(zip(operands, _items(known), strict=True))) for end, known in paths]

    def _apply(self, node: Node, operands: Operands, state: State[P]) -> list[Route[P]]:
        if (paths := self.observer.compute(node, operands, state)) is not None:
            return paths
        if (paths := self.enter(node, operands, state)) is not None:
            return paths
        if variable := self.variable(node):
            return [(state, state.get(variable))]
        if not self._is_safe_step(node):
            self.may_raise(state)
        return [(state, self._known(node, list(operands.values())))]

    def _is_safe_step(self, node: Node) -> bool:
        """Whether a node cannot raise, once its operands are evaluated."""
        if isinstance(node, cst.Attribute):
            return dotted(node.value) == ["self"] and not self.facts.targets(node)
        if isinstance(node, cst.Comparison):
            return all(isinstance(each.operator, (cst.Is, cst.IsNot)) for each in node.comparisons)
        return cannot_raise(node) or is_plain_display(node)

    def _known(self, node: Node, operands: list[Known]) -> Known:
        if isinstance(node, (cst.Tuple, cst.Dict)) and node.elements:
            is_plain = all(type(e) in (cst.Element, cst.DictElement) for e in node.elements)
            return (
                Known(True, tuple(operands) if type(node) is cst.Tuple else None)
                if is_plain
                else UNSURE
            )
        if isinstance(node, cst.Comparison) and len(operands) == 2:
            is_equality = isinstance(
                node.comparisons[0].operator, (cst.Equal, cst.NotEqual, cst.Is, cst.IsNot)
            )
            same = _same(*operands) if is_equality else None
            return UNSURE if same is None else constant(same != is_negative(node))
        effects = [target.effect for target in self.facts.targets(node)]
        if isinstance(node, cst.Await) or (
            effects == ["keeps"] and callee_name(node) in ("run", "cast")
        ):
            return operands[-1]
        if callee_name(node) == "bool" and operands[-1].truth is not None:
            return constant(operands[-1].truth)
        classes = self.facts.values(node.func) if isinstance(node, cst.Call) else ()
        return Known(True) if classes and all(map(self._is_always_true, classes)) else UNSURE

    def _is_always_true(self, cls: object) -> bool:
        return isinstance(cls, Class) and not (
            self.facts.is_exposed(cls.node)
            or any(
                {"__bool__", "__len__"} & self.facts.code.opened_by(each).bindings.keys()
                for each in self.facts.lineage(cls.node)
            )
        )


def _items(row: Known) -> tuple[Known, ...]:
    assert isinstance(row.value, tuple)
    return row.value


def _same(one: Known, other: Known) -> bool | None:
    if isinstance(one.value, Const) and isinstance(other.value, Const):
        return one.value == other.value
    return False if {one.truth, other.truth} == {True, False} else None
