"""What each expression may evaluate to, and where an assignment puts it.

    "Oslo"                  Const("Oslo")
    city or "Oslo"          the values of `city` that may be true, and Const("Oslo")
    {"city": city}          a Container, with the values of `city` stored under "city"
    f"In {city}"            a Text
    count > 3               ANY, like all syntax that has no method here

Every expression below the one that is asked for is evaluated too, and has its values recorded.
"""

import builtins
from collections.abc import Callable, Hashable
from typing import Any

import libcst as cst

from .calls import Calls
from .members import Members
from .syntax import Node, children, dotted_names, index_of, literal_value, without_nones
from .values import (
    ANY,
    ANY_KEY,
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

Adjustment = Callable[[Node, Values], Values]
"""Gives an expression other values, to trace a program as it would be after an edit there."""


class Expressions:
    def __init__(self, members: Members, adjust: Adjustment | None = None) -> None:
        self._adjust = adjust
        self.members = members
        self.facts = members.facts
        self.tables = members.tables
        self.code = members.facts.code
        self.library = members.tables.library
        self.calls = Calls(members)
        self.empty: dict[Node, Node] = {}
        """The attributes and calls that have come out with no value, each with its statement."""
        self.assumed: set[Node] = set()
        """Those of them that `Tracer.finish` has given up on, and that may be anything."""
        self._evaluators: dict[type, Callable[[Any], Values]] = {
            cst.Name: self._evaluate_name,
            cst.Attribute: self._evaluate_attribute,
            cst.Subscript: self._evaluate_subscript,
            cst.Call: self._evaluate_call,
            cst.Await: self._evaluate_await,
            cst.NamedExpr: self._evaluate_walrus,
            cst.IfExp: self._evaluate_conditional,
            cst.BooleanOperation: self._evaluate_and_or,
            cst.BinaryOperation: self._evaluate_binary_operation,
            cst.FormattedString: self._evaluate_string,
            cst.ConcatenatedString: self._evaluate_string,
            cst.Lambda: self._evaluate_lambda,
            cst.Yield: self._evaluate_yield,
            cst.Dict: self._evaluate_dict,
            cst.List: self._evaluate_sequence,
            cst.Tuple: self._evaluate_sequence,
            cst.Set: self._evaluate_sequence,
            cst.ListComp: self._evaluate_comprehension,
            cst.SetComp: self._evaluate_comprehension,
            cst.GeneratorExp: self._evaluate_comprehension,
            cst.DictComp: self._evaluate_dict_comprehension,
        }

    def evaluate(self, node: Node) -> Values:
        """Return an expression's values, without duplicates, and record them in the tables."""
        values = self._evaluate_by_type(node)
        if self._adjust:
            values = self._adjust(node, values)
        agenda = self.tables.agenda
        agenda.work += len(values) + 1

        if not values and type(node) in (cst.Attribute, cst.Call):
            if node in self.assumed:
                name = node.attr.value if isinstance(node, cst.Attribute) else "?"
                values = [ANY.with_step(name)]
            elif agenda.current:
                self.empty[node] = agenda.current

        if len(values) > 1:
            values = list(dict.fromkeys(values))
        elif values and self._is_named_constant(node, values[0]):
            # This use becomes the string's origin, so that it can change apart from the others.
            values = [Const(string_of(values[0]), origin=node)]
        self.tables.expressions[node] = values
        return values

    def evaluate_children(self, node: Node) -> Values:
        """Evaluate the nearest expressions below a node, and return all their values together.

        The literal pieces of an f-string count. Blocks and cases do not: they run by themselves.
        """
        values: list[Value] = []
        for child in children(node):
            if isinstance(child, cst.BaseExpression):
                values += self.evaluate(child)
            elif isinstance(child, cst.FormattedStringText):
                values.append(Const(child.value, origin=child))
            elif not isinstance(child, (cst.BaseSuite, cst.MatchCase, cst.AsName)):
                values += self.evaluate_children(child)
        return values

    def _evaluate_by_type(self, node: Node) -> Values:
        """Evaluate a literal here, and any other node by the method for its type."""
        constant = literal_value(node)
        if constant is not ...:
            origin = node if isinstance(constant, str) else None
            return [Const(constant, origin)]

        evaluator = self._evaluators.get(type(node))
        if evaluator:
            return evaluator(node)
        self.evaluate_children(node)
        return [ANY]

    def _is_named_constant(self, node: Node, value: Value) -> bool:
        """Whether a node is like `TOOL`, `Role.TOOL` or `Role.TOOL.value`, for a notable word."""
        text = string_of(value)
        if not (text and text.isidentifier() and self.library.is_notable(text)):
            return False
        return any(name.isupper() for name in dotted_names(node)[-2:])

    def _evaluate_keys(self, index: Node | None) -> list[Hashable]:
        """Return the keys that an index may be. None is a slice, which may reach any item."""
        if index is None:
            return [ANY_KEY]
        return keys_of(self.evaluate(index))

    # Assignment

    def assign(self, target: Node, values: Values, statement: Node) -> None:
        """Add values to what is on the left of `=`, after `as`, or between `for` and `in`."""
        match target:
            case cst.Name():
                self.tables.variables.add(target, values)
            case cst.Attribute():
                for owner in self.evaluate(target.value):
                    self.members.set_attribute(owner, target.attr.value, values)
            case cst.Subscript():
                self._assign_item(target, values, statement)
            case cst.Tuple() | cst.List():
                self._unpack(target, values)

    def _unpack(self, target: cst.Tuple | cst.List, values: Values) -> None:
        """Assign to `name, arguments` or to `first, *rest`. With a star, positions are ignored."""
        has_star = _has_star(target)
        for position, element in enumerate(target.elements):
            if isinstance(element, cst.StarredElement):
                rest = Container(element, "list")
                self.members.merge(rest, values)
                self.assign(element.value, [rest], target)
            else:
                key = ANY_KEY if has_star else position
                self.assign(element.value, self.members.get_item_of_each(values, key), target)

    def _assign_item(self, target: cst.Subscript, values: Values, statement: Node) -> None:
        """Assign to `options["model"]`, or to a slice such as `history[1:]`."""
        index = index_of(target)
        keys = self._evaluate_keys(index)
        right_side = None
        if isinstance(statement, (cst.Assign, cst.AnnAssign, cst.AugAssign)):
            right_side = statement.value

        for owner in self.evaluate(target.value):
            if not isinstance(owner, (Container, Unknown)):
                continue
            # Any unknown object may be behind ANY, so no key is known to be in that one.
            is_any = isinstance(owner, Unknown) and owner.root == "?"
            for key in keys:
                if index is None:
                    self.tables.store(owner, ANY_KEY, self.members.iterate(values))
                elif is_any:
                    self.tables.store(owner, ANY_KEY, values)
                else:
                    self.tables.store(owner, key, values)
                    if right_side and isinstance(key, str):
                        self.tables.entries.add(owner, [Entry(key, statement, index, right_side)])

    # Names, attributes, items and calls

    def _evaluate_name(self, node: cst.Name) -> Values:
        """Look for a name among the variables, then the builtins, then the imports by `*`."""
        name = node.value
        module = self.code.module(node)
        scope = self.code.scope(node).owner(name)
        if scope:
            values: list[Value] = []
            for binding in self.code.reaching_bindings(node):
                values += self.facts.values_bound_at(binding)
            if scope is module.top:
                values += self.tables.globals[module.path, name]
            return values

        # `_` is a builtin only if this process has used gettext or an interactive prompt.
        if hasattr(builtins, name) and name != "_":
            return [Unknown(("builtins", name))]
        star_imports = self.tables.star_imports[module.path]
        if star_imports:
            return self.members.find_in_star_imports(star_imports, name)
        return [Unknown((name,))]  # a notebook may rely on an import that was run and deleted

    def _evaluate_attribute(self, node: cst.Attribute) -> Values:
        owners = self.evaluate(node.value)
        self.tables.targets.pop(node, None)  # if it is a property, the read records it afresh
        parent = self.code.parent(node)
        is_called = type(parent) is cst.Call and parent.func is node

        values: list[Value] = []
        for owner in owners:
            if is_called and isinstance(owner, Part):
                continue  # for `reply.json()`, the call asks `Library.method`
            values += self.members.get_attribute(owner, node.attr.value, node)
        return values

    def _evaluate_subscript(self, node: cst.Subscript) -> Values:
        owners = self.evaluate(node.value)
        index = index_of(node)
        if index is None:
            return self._evaluate_slice(node, owners)

        keys = self._evaluate_keys(index)
        values: list[Value] = []
        for owner in owners:
            for key in keys:
                values += self.members.get_item(owner, key)
        return values

    def _evaluate_slice(self, node: cst.Subscript, owners: Values) -> Values:
        """Evaluate `owner[1:]`: a list gives a new list, a constant a text, the rest themselves."""
        for element in node.slice:
            self.evaluate_children(element)

        lists: list[Value] = []
        others: list[Value] = []
        for owner in owners:
            if is_list(owner):
                lists.append(owner)
            elif isinstance(owner, Const):
                others += as_text([owner], self.library)
            else:
                others.append(owner)
        if not lists:
            return others
        new_list = Container(node, "list")
        self.tables.copy_items(new_list, lists)
        return [new_list, *others]

    def _evaluate_call(self, node: cst.Call) -> Values:
        self.evaluate(node.func)
        for arg in node.args:
            self.evaluate(arg.value)
        return self.calls.run_call(node)

    # Operators

    def _evaluate_await(self, node: cst.Await) -> Values:
        """A coroutine is not told apart from its result."""
        return self.evaluate(node.expression)

    def _evaluate_walrus(self, node: cst.NamedExpr) -> Values:
        values = self.evaluate(node.value)
        self.assign(node.target, values, node)
        return values

    def _evaluate_conditional(self, node: cst.IfExp) -> Values:
        self.evaluate(node.test)
        return [*self.evaluate(node.body), *self.evaluate(node.orelse)]

    def _evaluate_and_or(self, node: cst.BooleanOperation) -> Values:
        """`or` gives its left side only if that is true, and `and` only if it is false."""
        left = self.evaluate(node.left)
        if isinstance(node.operator, cst.Or):
            kept = [value for value in left if _may_be_true(value)]
        else:
            kept = [value for value in left if _may_be_false(value)]
        return [*kept, *self.evaluate(node.right)]

    def _evaluate_binary_operation(self, node: cst.BinaryOperation) -> Values:
        """Follow `dict | dict`, `list + list` and any operator on a string. Others are unknown."""
        operands = [*self.evaluate(node.left), *self.evaluate(node.right)]
        if type(node.operator) is cst.BitOr and any(map(is_dict, operands)):
            new_dict = Container(node, "dict")
            converted_parts = self.members.merge(new_dict, operands)
            return [new_dict, *converted_parts]
        if type(node.operator) is cst.Add and any(map(is_list, operands)):
            new_list = Container(node, "list")
            self.members.merge(new_list, operands)
            return [new_list]
        if any(map(is_text, operands)):
            return as_text(operands, self.library)
        return [_unknown_computed_from(operand) for operand in operands]

    def _evaluate_string(self, node: cst.FormattedString | cst.ConcatenatedString) -> Values:
        return as_text(self.evaluate_children(node), self.library)

    # Functions

    def _evaluate_lambda(self, node: cst.Lambda) -> Values:
        self.tables.returns.add(node, self.evaluate(node.body))
        return [Func(node)]

    def _evaluate_yield(self, node: cst.Yield) -> Values:
        """A generator is taken to return a list of all that it yields."""
        function = self.code.frame(node)
        generator = Container(function, "list")
        self.tables.returns.add(function, [generator])
        if isinstance(node.value, cst.From):
            items = self.members.iterate(self.evaluate(node.value.item))
            self.tables.store(generator, ANY_KEY, items)
        elif node.value:
            self.tables.store(generator, ANY_KEY, self.evaluate(node.value))
        return [ANY]  # what `send` passes in

    # Containers

    def _evaluate_dict(self, node: cst.Dict) -> Values:
        new_dict = Container(node, "dict")
        converted_parts: list[Value] = []
        for element in node.elements:
            values = self.evaluate(element.value)
            if not isinstance(element, cst.DictElement):  # `**options`
                converted_parts += self.members.merge(new_dict, values)
                continue
            for key in self._evaluate_keys(element.key):
                self.tables.store(new_dict, key, values)
                if isinstance(key, str):
                    entry = Entry(key, element, element.key, element.value)
                    self.tables.entries.add(new_dict, [entry])
        return [new_dict, *converted_parts]

    def _evaluate_sequence(self, node: cst.List | cst.Tuple | cst.Set) -> Values:
        """Only a tuple without a star keeps its positions. Any other sequence is a "list"."""
        if isinstance(node, cst.Tuple) and not _has_star(node):
            new_tuple = Container(node, "tuple")
            for position, element in enumerate(node.elements):
                self.tables.store(new_tuple, position, self.evaluate(element.value))
            return [new_tuple]

        new_list = Container(node, "list")
        for element in node.elements:
            values = self.evaluate(element.value)
            if isinstance(element, cst.StarredElement):
                self.members.merge(new_list, values)
            else:
                self.tables.store(new_list, ANY_KEY, values)
        return [new_list]

    def _evaluate_comprehension(
        self, node: cst.ListComp | cst.SetComp | cst.GeneratorExp
    ) -> Values:
        self._run_for_clauses(node.for_in)
        new_list = Container(node, "list")
        self.tables.store(new_list, ANY_KEY, self.evaluate(node.elt))
        return [new_list]

    def _evaluate_dict_comprehension(self, node: cst.DictComp) -> Values:
        """Its keys are not known, except in `{k: v for k, v in d.items() if v is not None}`."""
        self._run_for_clauses(node.for_in)
        self.evaluate(node.key)
        values = self.evaluate(node.value)
        new_dict = Container(node, "dict")

        original = without_nones(node)
        if original:
            converted_parts = self.members.merge(new_dict, self.facts.values(original))
            return [new_dict, *converted_parts]
        self.tables.store(new_dict, ANY_KEY, values)
        return [new_dict]

    def _run_for_clauses(self, first: cst.CompFor) -> None:
        """Bind the variables of each `for` in a comprehension, and evaluate its conditions."""
        clause: cst.CompFor | None = first
        while clause:
            items = self.members.iterate(self.evaluate(clause.iter))
            self.assign(clause.target, items, clause)
            for condition in clause.ifs:
                self.evaluate(condition.test)
            clause = clause.inner_for_in


def _has_star(node: cst.List | cst.Tuple) -> bool:
    return any(isinstance(element, cst.StarredElement) for element in node.elements)


def _may_be_true(value: Value) -> bool:
    return not isinstance(value, Const) or bool(value.value)


def _may_be_false(value: Value) -> bool:
    """A `Part` counts as true, so that `reply and reply.text` does not give the reply."""
    if isinstance(value, Const):
        return not value.value
    return not isinstance(value, Part)


def _unknown_computed_from(operand: Value) -> Unknown:
    """Return the result of an operator that is not followed, keeping an unknown operand's path.

    One "+" stands for any number of operators, so that `total = total + price` soon settles.
    """
    if not isinstance(operand, Unknown):
        return ANY
    if operand.path[-1] == "+":
        return operand
    return operand.with_step("+")
