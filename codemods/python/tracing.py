"""Work out what every expression in some modules may be, without running them.

    1  import weather
    2  def ask(city):
    3      return weather.forecast(city=city)
    4  history = []
    5  reply = ask("Oslo")
    6  history.append(reply.today)

To *run* a statement here is to apply it to the values of values.py in place of real objects, and
to add the outcome to the tables of tables.py. Suppose that the `Library` knows `weather.forecast`.

First the imports and definitions run: `weather` is an `Unknown`, and `ask` a `Func`. Then every
statement runs once, from top to bottom, whether or not anything calls it:

    line 3   `city` has no value yet. The library says that the call gives a `Part`, which is
             added to what `ask` returns.
    line 4   `history` is a `Container`.
    line 5   `Const("Oslo")` is added to `city`, and `reply` gets the `Part` that `ask` returns.
             Line 3 has read `city`, so it goes back on the agenda.
    line 6   The library says which `Part` `reply.today` is, and that is stored in the container.

Then the agenda is worked off. Line 3 runs again, and now sees that the keyword is "Oslo". It
returns nothing new, so the agenda is empty: tracing has *settled*, and `Facts` answers questions.

The answers say what may happen, and not when. Both sides of an `if` run. A function has one set of
values for all its callers, so after `ask("Rome")` elsewhere, `city` is both strings. A container
holds all that is ever put into it. Order counts in one way only: a name has the values of just
those assignments that can reach it (`Code.reaching_bindings`).

Modules can be added at any time, and only the statements that they affect run again. Until a file
is loaded, whatever is imported from it is an `Unknown` whose root is that file.

This module decides what runs when. statements.py runs a statement, with expressions.py, calls.py
and members.py below it.
"""

import re
from collections.abc import Callable, Hashable

import libcst as cst

from .code import Code
from .expressions import Adjustment, Expressions
from .facts import Facts
from .imports import Imports
from .members import Members
from .modules import Module
from .statements import DECLARATIONS, RUNNABLE, Statements, takes_self
from .syntax import Function, Node, descendants, dotted_names, parameters, string_value
from .tables import Tables
from .values import CAUGHT, NONE, Class, Const, Instance, Library, Unknown, Value, Values

# The budget, in values handled. Each character adds one, which is more than ordinary code needs.
BASE_WORK = 250_000


class Tracer:
    """Call `add` for each batch of modules, and `finish` when no more are to be loaded."""

    def __init__(
        self,
        code: Code,
        imports: Imports,
        library: Library,
        progress: Callable[[str], object],
        adjust: Adjustment | None = None,
    ) -> None:
        self.tables = Tables(library)
        self._code = code
        self._progress = progress
        self._module_shown: Module | None = None
        members = Members(Facts(code, self.tables), self.tables, imports)
        self._expressions = Expressions(members, adjust)
        self._statements = Statements(self._expressions)
        self._budget = BASE_WORK
        self._functions: list[Function] = []
        self._with_assumed_arguments: set[Function] = set()
        """The functions whose parameters were given stand-ins for what unseen callers pass."""

    @property
    def is_exhausted(self) -> bool:
        """Whether the budget ran out, so that values may have been missed anywhere."""
        agenda = self.tables.agenda
        return agenda.work > self._budget and bool(agenda.pending)

    def add(self, modules: list[Module]) -> Facts:
        """Trace more modules, which must be in the `Code` already. Return all that is known."""
        nodes: list[Node] = []
        for module in modules:
            nodes += module.nodes
            self.tables.loaded.add(module.path, [True])
            self._budget += len(module.document.text)
        for node in nodes:
            if type(node) is cst.FunctionDef or type(node) is cst.Lambda:
                self._functions.append(node)
        self.tables.forget_unknowns({module.path for module in modules})

        # Whatever the budget, every statement runs once, so that no call goes unseen.
        for node in nodes:
            if type(node) in DECLARATIONS:
                self._run(node)
        for node in nodes:
            if type(node) in RUNNABLE:
                self._run(node)
        return self._withdraw_assumed_arguments(self._settle())

    def finish(self) -> Facts:
        """Give stand-in values to whatever the loaded code leaves without any.

        An empty list of values would read as "this never happens". While files are still being
        loaded it may only mean "not yet", so this step comes last.
        """
        # In `def main(bot: Bot): bot.ask()`, the call of `ask` is seen only once `bot` has its
        # stand-in. So the functions that such an attribute may name wait for a second round.
        facts = self._settle()
        self._assume_arguments(facts, self._functions_not_named_by_empty_attributes())
        facts = self._settle()
        self._assume_arguments(facts, self._functions)
        facts = self._settle()

        # Attributes go first: once `client.send` has a value, `client.send()` gets one from it.
        self._assume_values(facts, cst.Attribute)
        facts = self._settle()
        self._assume_values(facts, cst.Call)
        return self._settle()

    # Running statements

    def _settle(self) -> Facts:
        """Run the statements on the agenda until it is empty or the budget is spent."""
        agenda = self.tables.agenda
        while agenda.pending and not self.is_exhausted:
            for statement in list(agenda.pending):
                if self.is_exhausted:
                    break
                self._run(statement)
        return Facts(self._code, self.tables)

    def _run(self, statement: Node) -> None:
        """Take a statement off the agenda and run it, so that the tables note what it reads."""
        agenda = self.tables.agenda
        agenda.pending.pop(statement, None)
        agenda.current = statement
        module = self._code.module(statement)
        if module is not self._module_shown:
            self._module_shown = module
            self._progress(f"tracing {module.path.name}")
        self._statements.run(statement)
        agenda.current = None

    # Stand-ins for the arguments of callers that cannot be seen

    def _functions_not_named_by_empty_attributes(self) -> list[Function]:
        """Return all functions, except each `def ask` for which a `bot.ask` has had no value."""
        names = set()
        for node in self._expressions.empty:
            if isinstance(node, cst.Attribute):
                names.add(node.attr.value)

        functions: list[Function] = []
        for function in self._functions:
            if isinstance(function, cst.Lambda) or function.name.value not in names:
                functions.append(function)
        return functions

    def _assume_arguments(self, facts: Facts, functions: list[Function]) -> None:
        """Give stand-ins to the parameters of those functions that may have unseen callers."""
        for function in functions:
            if function in self._with_assumed_arguments or not facts.has_unseen_callers(function):
                continue
            self._with_assumed_arguments.add(function)
            params = parameters(function)
            if takes_self(self._code, function):
                params = params[1:]
            for param in params:
                self.tables.variables.add(param.name, self._stand_ins_for(param))

    def _stand_ins_for(self, param: cst.Param) -> Values:
        """Return what a caller that cannot be seen may pass, going by the annotation.

        `bot: Bot` is an instance of that class, if it is the project's. Anything else is an
        unknown, and `name: str | None` may be None as well.
        """
        unknown = Unknown((param,))
        if param.annotation is None:
            return [unknown]
        annotation = param.annotation.annotation
        instances = self._instances_named_by(annotation, self._code.module(param))
        if instances:
            return instances
        if _allows_none(annotation):
            return [unknown, NONE]
        return [unknown]

    def _instances_named_by(self, annotation: Node, module: Module) -> Values:
        """Return an instance of each class of the project that `Bot` or `"Bot"` may mean."""
        name = annotation.value if isinstance(annotation, cst.Name) else string_value(annotation)
        if name is None:
            return []
        instances: list[Value] = []
        for binding in module.top.bindings.get(name, ()):
            for value in self.tables.variables[binding.node]:
                if isinstance(value, Class):
                    instances.append(Instance(value.node))
        return instances

    def _withdraw_assumed_arguments(self, facts: Facts) -> Facts:
        """Drop the stand-ins of functions whose callers have all come into sight, and settle."""
        called = {f for f in self._with_assumed_arguments if not facts.has_unseen_callers(f)}
        if not called:
            return facts
        self._with_assumed_arguments -= called
        params: set[Hashable] = set()
        for function in called:
            params.update(parameters(function))
        self.tables.forget_unknowns(params)
        return self._settle()

    # Stand-ins for attributes and calls

    def _assume_values(self, facts: Facts, node_type: type[Node]) -> None:
        """Let the attributes, or the calls, whose values are missing be unknowns."""
        for node, statement in self._expressions.empty.items():
            if type(node) is node_type and _is_value_missing(facts, node):
                self._expressions.assumed.add(node)
                self.tables.agenda.pending[statement] = None


def _is_value_missing(facts: Facts, node: Node) -> bool:
    """Whether an attribute or a call has no value only because the tracer cannot see it.

    That is so for `self.client` if no loaded code assigns it. It is not so for `history.append`,
    where the tracer knows all about the list.
    """
    if facts.values(node) or facts.targets(node):
        return False
    if not isinstance(node, cst.Attribute):
        return True

    owners = facts.values(node.value)
    if all(owner == NONE for owner in owners):
        return True
    for owner in owners:
        if isinstance(owner, (Instance, Class, Unknown)):
            return True
        if isinstance(owner, Const) and owner not in (NONE, CAUGHT):
            # An enum's member is known only by its value, so `Role.USER.name` asks a string.
            is_enum_member = not hasattr(owner.value, node.attr.value)
            if is_enum_member:
                return True
    return False


def _allows_none(annotation: Node) -> bool:
    """Whether an annotation mentions `None` or `Optional`, in quotes or not."""
    words = []
    for node in descendants(annotation):
        words += dotted_names(node)[-1:]
        words += re.findall(r"\w+", string_value(node) or "")
    return "None" in words or "Optional" in words
