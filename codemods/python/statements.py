"""What each kind of statement adds to the tracer's tables.

    reply = ask()            the values of `ask()` are added to this binding of `reply`
    return reply             those of `reply` are added to what the function returns
    for item in history:     all that `history` holds is added to `item`
    def ask(): ...           `ask` is a `Func`, or what its decorators make of that

A *statement* is here whatever the tracer runs as a unit. For `if`, `for`, `def` and the like that
is only the header, since the statements in the body run by themselves. A parameter, an item of a
`with` and an `except` clause count as statements too.
"""

import libcst as cst

from .code import Code
from .expressions import Expressions
from .graphs import reachable_from
from .syntax import Function, Node, always_leaves, decorator_names, dotted_names, parameters
from .values import (
    ANY,
    CAUGHT,
    NONE,
    Class,
    Container,
    Func,
    Instance,
    Unknown,
    Value,
    Values,
    as_text,
    is_dict,
    is_list,
    is_text,
)

DECLARATIONS = frozenset({cst.Import, cst.ImportFrom, cst.FunctionDef, cst.ClassDef})
"""The statements that run first, so that most names have a value when the others run."""
RUNNABLE = DECLARATIONS | {
    cst.Assign, cst.AnnAssign, cst.AugAssign, cst.Expr, cst.Return, cst.Raise, cst.Assert, cst.Del,
    cst.If, cst.While, cst.For, cst.WithItem, cst.ExceptHandler, cst.ExceptStarHandler, cst.Param,
    cst.Match, cst.MatchCase, cst.MatchAs, cst.MatchStar, cst.MatchMapping,
}  # fmt: skip
"""All the types of node that `Statements.run` takes."""


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.members = expressions.members
        self.tables = expressions.tables
        self.code = expressions.code

    def run(self, node: Node) -> None:
        """Evaluate a statement's expressions, and record what it binds or returns."""
        evaluate = self.expressions.evaluate
        assign = self.expressions.assign
        match node:
            case cst.Assign():
                values = evaluate(node.value)
                for target in node.targets:
                    assign(target.target, values, node)
            case cst.AnnAssign():
                if node.value:
                    assign(node.target, evaluate(node.value), node)
            case cst.AugAssign():
                self._run_augmented_assignment(node)
            case cst.Return():
                values = evaluate(node.value) if node.value else [NONE]
                self.tables.returns.add(self.code.frame(node), values)
            case cst.If() | cst.While():
                evaluate(node.test)
            case cst.For():
                items = self.members.iterate(evaluate(node.iter))
                assign(node.target, items, node)
            case cst.WithItem():
                self._run_with_item(node)
            case cst.ExceptHandler() | cst.ExceptStarHandler():
                self.expressions.evaluate_children(node)
                if node.name:
                    assign(node.name.name, [CAUGHT], node)
            case cst.MatchAs() | cst.MatchStar():
                if node.name:
                    assign(node.name, [ANY], node)
            case cst.MatchMapping():
                if node.rest:
                    assign(node.rest, [ANY], node)
            case cst.Import():
                self._run_import(node)
            case cst.ImportFrom():
                self._run_import_from(node)
            case cst.FunctionDef():
                self._define_function(node)
            case cst.ClassDef():
                self._define_class(node)
            case cst.Param():
                defaults = evaluate(node.default) if node.default else []
                assign(node.name, defaults, node)
            case _:
                self.expressions.evaluate_children(node)

    def _run_augmented_assignment(self, node: cst.AugAssign) -> None:
        """Run `history += [turn]`, `text += piece` or `count += 1`, whatever the operator."""
        old_values = self.expressions.evaluate(node.target)
        operands = self.expressions.evaluate(node.value)

        # A container changes in place and stays the same value. An unknown may do so too.
        new_values: list[Value] = [v for v in old_values if isinstance(v, (Container, Unknown))]
        for value in new_values:
            if is_list(value) or is_dict(value):
                self.members.merge(value, operands)

        if any(map(is_text, old_values)):
            new_values += as_text([*old_values, *operands], self.tables.library)
        elif len(new_values) < len(old_values):  # one was something else, such as a number
            new_values.append(ANY)
        self.expressions.assign(node.target, new_values, node)

    def _run_with_item(self, node: cst.WithItem) -> None:
        """Run `manager as name`. A context manager is taken to give itself.

        The exception is a generator under `@contextmanager`, which gives what it yields. The
        tracer takes a generator for a list.
        """
        managers = self.expressions.evaluate(node.item)
        generators = [value for value in managers if is_list(value)]
        others = [value for value in managers if not is_list(value)]
        yielded = self.members.iterate(generators)
        if node.asname:
            self.expressions.assign(node.asname.name, others + yielded, node)

    def _run_import(self, node: cst.Import) -> None:
        importer = self.code.path(node)
        for alias in node.names:
            names = dotted_names(alias.name)
            if not alias.asname:
                names = names[:1]  # `import app.helpers` binds `app`
            module = self.members.imports.resolve_absolute(names, importer)
            self.tables.variables.add(alias, [module])

    def _run_import_from(self, node: cst.ImportFrom) -> None:
        importer = self.code.path(node)
        module = self.members.imports.resolve_from(node, importer)
        if isinstance(node.names, cst.ImportStar):
            self.tables.star_imports.add(importer, [module])
            return
        for alias in node.names:
            name = dotted_names(alias.name)[0]
            self.tables.variables.add(alias, self.members.get_attribute(module, name, alias))

    def _define_function(self, node: cst.FunctionDef) -> None:
        """Bind a function's name and its `self`, and note if it may end without a `return`."""
        values: Values = [Func(node)]
        for decorator in reversed(node.decorators):
            self.expressions.evaluate(decorator.decorator)
            values = self.expressions.calls.apply_decorator(decorator, values)
        self.tables.variables.add(node.name, values)

        if takes_self(self.code, node):
            self._bind_self(node)

        if not always_leaves(node.body) and "abstractmethod" not in decorator_names(node):
            self.tables.returns.add(node, [NONE])

    def _bind_self(self, method: cst.FunctionDef) -> None:
        """Let `self` or `cls` stand for the method's own class and for each of its subclasses."""
        own_class = self.code.enclosing_class(method)
        assert own_class is not None
        classes = reachable_from([own_class], lambda cls: self.tables.subclasses[cls])
        receivers: Values
        if "classmethod" in decorator_names(method):
            receivers = [Class(cls) for cls in classes]
        else:
            receivers = [Instance(cls) for cls in classes]
        self.tables.variables.add(parameters(method)[0].name, receivers)

    def _define_class(self, node: cst.ClassDef) -> None:
        """Bind a class's name, and link the class with its bases in both directions."""
        self.tables.variables.add(node.name, [Class(node)])
        for arg in node.bases:
            expression = arg.value
            if isinstance(expression, cst.Subscript):  # `Base[T]`
                expression = expression.value
            bases = self.expressions.evaluate(expression)
            self.tables.bases.add(node, bases)
            for base in bases:
                if isinstance(base, Class):
                    self.tables.subclasses.add(base.node, [node])


def takes_self(code: Code, function: Function) -> bool:
    """Whether a function is in a class's body, with `self`, `cls` or `this` as first parameter."""
    if not isinstance(code.scope(function).node, cst.ClassDef):
        return False
    params = parameters(function)
    return bool(params) and params[0].name.value in ("self", "cls", "this")
