"""What each expression may evaluate to, and where an assignment puts it."""

import builtins
from collections.abc import Callable, Hashable
from typing import Any

import libcst as cst

from .calls import Calls
from .members import Members
from .syntax import COMPREHENSIONS, Node, children, dotted, index_of, literal, without_nones
from .values import (
    ANY,
    ITEMS,
    Const,
    Container,
    Entry,
    Func,
    Part,
    Unknown,
    Value,
    Values,
    as_text,
    is_dict,
    is_list,
    is_text,
    keys_of,
    string_of,
)


class Expressions:
    def __init__(self, members: Members) -> None:
        self.members, self.facts, self.tables = members, members.facts, members.tables
        self.code, self.library = self.facts.code, self.tables.library
        self.calls = Calls(members)
        self.empty: dict[Node, Node] = {}
        """The attributes and calls that have no value so far, each with its statement."""
        self.assumed: set[Node] = set()
        """Those that never got one, and so may be anything."""
        self._by_type: dict[type, Callable[[Any], Values]] = {
            cst.Name: self._name,
            cst.Attribute: self._attribute,
            cst.Call: self._call,
            cst.Subscript: self._subscript,
            cst.Dict: self._dict,
            cst.Await: self._await,
            cst.NamedExpr: self._walrus,
            cst.IfExp: self._conditional,
            cst.BooleanOperation: self._and_or,
            cst.BinaryOperation: self._combine,
            cst.Lambda: self._lambda,
            cst.Yield: self._yield,
            **dict.fromkeys((cst.List, cst.Tuple, cst.Set), self._sequence),
            **dict.fromkeys((cst.FormattedString, cst.ConcatenatedString), self._string),
            **dict.fromkeys(COMPREHENSIONS, self._comprehension),
        }

    def assign(self, target: Node, values: Values, statement: Node) -> None:
        match target:
            case cst.Name():
                self.tables.variables.add(target, values)
            case cst.Attribute():
                for owner in self.evaluate(target.value):
                    self.members.assign(owner, target.attr.value, values)
            case cst.Subscript():
                self._assign_item(target, values, statement)
            case cst.Tuple() | cst.List():
                is_starred = any(isinstance(e, cst.StarredElement) for e in target.elements)
                for position, element in enumerate(target.elements):
                    key = ITEMS if is_starred else position
                    items = [item for value in values for item in self.members.item(value, key)]
                    if isinstance(element, cst.StarredElement):
                        items = [Container(element, "list")]
                        self.members.absorb(items[0], values)
                    self.assign(element.value, items, target)

    def _assign_item(self, target: cst.Subscript, values: Values, statement: Node) -> None:
        index, written = index_of(target), getattr(statement, "value", None)
        keys = self._keys(index)
        for owner in self.evaluate(target.value):
            for key in keys if isinstance(owner, (Container, Unknown)) else ():
                key = ITEMS if isinstance(owner, Unknown) and owner.root == "?" else key
                self.tables.put(owner, key, values if index else self.members.iterate(values))
                if index and written and isinstance(key, str):
                    self.tables.entries.add(owner, [Entry(key, statement, index, written)])

    def evaluate(self, node: Node) -> Values:
        values = self._evaluate(node)
        self.tables.agenda.work += len(values) + 1
        if type(node) in (cst.Attribute, cst.Call):
            if node in self.assumed and not values:
                values = [ANY.then((dotted(node) or ["?"])[-1])]
            elif not values and self.tables.agenda.current:
                self.empty[node] = self.tables.agenda.current
        if len(values) > 1:
            values = list(dict.fromkeys(values))
        elif values and self._is_named_constant(node, values[0]):
            values = [Const(string_of(values[0]), node)]  # so that this use can change alone
        self.tables.expressions[node] = values
        return values

    def _is_named_constant(self, node: Node, value: Value) -> bool:
        text = string_of(value)
        return bool(text and text.isidentifier() and self.library.is_notable(text)) and any(
            name.isupper() for name in dotted(node)[-2:]
        )

    def _evaluate(self, node: Node) -> Values:
        if (value := literal(node)) is not ...:
            return [Const(value, node if isinstance(value, str) else None)]
        if evaluate := self._by_type.get(type(node)):
            return evaluate(node)
        self.evaluate_children(node)
        return [ANY]

    def _attribute(self, node: cst.Attribute) -> Values:
        owners, name = self.evaluate(node.value), node.attr.value
        self.tables.targets.pop(node, None)
        parent = self.code.parent(node)
        if type(parent) is cst.Call and parent.func is node:  # the library knows a part's methods
            owners = [owner for owner in owners if not isinstance(owner, Part)]
        return [v for owner in owners for v in self.members.attribute(owner, name, node)]

    def _call(self, node: cst.Call) -> Values:
        self.evaluate(node.func)
        for arg in node.args:
            self.evaluate(arg.value)
        return self.calls.result(node)

    def _await(self, node: cst.Await) -> Values:
        return self.evaluate(node.expression)

    def _walrus(self, node: cst.NamedExpr) -> Values:
        values = self.evaluate(node.value)
        self.assign(node.target, values, node)
        return values

    def _conditional(self, node: cst.IfExp) -> Values:
        self.evaluate(node.test)
        return [*self.evaluate(node.body), *self.evaluate(node.orelse)]

    def _and_or(self, node: cst.BooleanOperation) -> Values:
        """`or` gives its left side only if that is true, and `and` only if it is false."""
        is_or = isinstance(node.operator, cst.Or)
        kept = []
        for value in self.evaluate(node.left):
            if isinstance(value, Const) and bool(value.value) != is_or:
                continue
            if is_or or not isinstance(value, Part):
                kept.append(value)
        return [*kept, *self.evaluate(node.right)]

    def _string(self, node: Node) -> Values:
        return as_text(self.evaluate_children(node), self.library)

    def _lambda(self, node: cst.Lambda) -> Values:
        self.tables.returns.add(node, self.evaluate(node.body))
        return [Func(node)]

    def evaluate_children(self, node: Node) -> Values:
        found: list[Value] = []
        for child in children(node):
            if isinstance(child, cst.BaseExpression):
                found += self.evaluate(child)
            elif isinstance(child, cst.FormattedStringText):
                found.append(Const(child.value, child))
            elif not isinstance(child, (cst.BaseSuite, cst.MatchCase, cst.AsName)):
                found += self.evaluate_children(child)
        return found

    def _name(self, node: cst.Name) -> Values:
        module = self.code.module(node)
        if owner := self.code.scope(node).owner(node.value):
            found = [
                v for binding in self.code.reaching(node) for v in self.facts.variable(binding)
            ]
            return found + (
                self.tables.globals[module.path, node.value] if owner is module.top else []
            )
        if hasattr(builtins, node.value) and node.value != "_":
            return [Unknown(("builtins", node.value))]
        if stars := self.tables.stars[module.path]:
            return self.members.starred(stars, node.value)
        return [Unknown((node.value,))]  # a notebook may rely on an import that was run and deleted

    def _keys(self, index: Node | None) -> list[Hashable]:
        return keys_of(self.evaluate(index) if index else [ANY])

    def _subscript(self, node: cst.Subscript) -> Values:
        owners = self.evaluate(node.value)
        if index := index_of(node):
            keys = self._keys(index)
            return [v for owner in owners for key in keys for v in self.members.item(owner, key)]
        for element in node.slice:
            self.evaluate_children(element)
        others = [
            x
            for v in owners
            if not is_list(v)
            for x in (as_text([v], self.library) if isinstance(v, Const) else [v])
        ]
        if lists := [value for value in owners if is_list(value)]:
            self.tables.spread(Container(node, "list"), lists)
        return [Container(node, "list"), *others] if lists else others

    def _dict(self, node: cst.Dict) -> Values:
        found: list[Value] = [made := Container(node, "dict")]
        for element in node.elements:
            values = self.evaluate(element.value)
            if not isinstance(element, cst.DictElement):
                found += self.members.absorb(made, values)
                continue
            for key in self._keys(element.key):
                self.tables.put(made, key, values)
                if isinstance(key, str):
                    self.tables.entries.add(made, [Entry(key, element, element.key, element.value)])
        return found

    def _sequence(self, node: cst.List | cst.Tuple | cst.Set) -> Values:
        is_starred = any(isinstance(e, cst.StarredElement) for e in node.elements)
        is_fixed = isinstance(node, cst.Tuple) and not is_starred
        made = Container(node, "tuple" if is_fixed else "list")
        for position, element in enumerate(node.elements):
            if isinstance(element, cst.StarredElement):
                self.members.absorb(made, self.evaluate(element.value))
            else:
                self.tables.put(made, position if is_fixed else ITEMS, self.evaluate(element.value))
        return [made]

    def _comprehension(
        self, node: cst.ListComp | cst.SetComp | cst.GeneratorExp | cst.DictComp
    ) -> Values:
        clause: cst.CompFor | None = node.for_in
        while clause:
            self.assign(clause.target, self.members.iterate(self.evaluate(clause.iter)), clause)
            for condition in clause.ifs:
                self.evaluate(condition.test)
            clause = clause.inner_for_in
        if not isinstance(node, cst.DictComp):
            self.tables.put(made := Container(node, "list"), ITEMS, self.evaluate(node.elt))
            return [made]
        self.evaluate(node.key)
        made, values = Container(node, "dict"), self.evaluate(node.value)
        if source := without_nones(node):
            return [made, *self.members.absorb(made, self.facts.values(source))]
        self.tables.put(made, ITEMS, values)
        return [made]

    def _combine(self, node: cst.BinaryOperation) -> Values:
        operands = [*self.evaluate(node.left), *self.evaluate(node.right)]
        if isinstance(node.operator, cst.BitOr) and any(map(is_dict, operands)):
            made = Container(node, "dict")
            return [made, *self.members.absorb(made, operands)]
        if isinstance(node.operator, cst.Add) and any(map(is_list, operands)):
            self.members.absorb(made := Container(node, "list"), operands)
            return [made]
        if any(map(is_text, operands)):
            return as_text(operands, self.library)
        return [_computed_from(value) for value in operands]

    def _yield(self, node: cst.Yield) -> Values:
        produced = Container(function := self.code.frame(node), "list")
        self.tables.returns.add(function, [produced])
        if isinstance(node.value, cst.From):
            self.tables.put(produced, ITEMS, self.members.iterate(self.evaluate(node.value.item)))
        elif node.value:
            self.tables.put(produced, ITEMS, self.evaluate(node.value))
        return [ANY]


def _computed_from(operand: Value) -> Value:
    """One step stands for any number of operators, so that `total += price` soon settles."""
    if not isinstance(operand, Unknown):
        return ANY
    return operand if operand.path[-1] == "+" else operand.then("+")
