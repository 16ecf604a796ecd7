"""Turn `engine` and `deployment_id` into `model`. Either won over `model`, unless it was None.

    create(engine="mine", model="gpt-4")    ->  create(model="mine")
    create(engine=None, model="gpt-4")      ->  create(model="gpt-4")
    create(engine=engine, model=model)      ->  create(model=engine or model)

    if engine:                                  if engine:
        more["engine"] = engine             ->      more["model"] = engine
    create(model=model, **more)                 create(**{"model": model, **more})

On Azure an engine is a deployment, so lost_hosts.py asks here whether a request can have one.
"""

import libcst as cst

from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.facts import Facts
from ...python.guards import is_known_present
from ...python.syntax import Node, callee_name, literal_value
from ...python.values import NONE, Class, Const, Container, Entry, Instance, Text, Unknown, Value
from .context import RuleContext
from .requests import Request

ENGINE_KEYS = ("engine", "deployment_id")


class EngineEditor:
    """Requests may share a dict of keywords, so the edits are collected first."""

    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self._facts = context.facts
        self._code = context.code
        self._fallbacks: dict[Entry, Entry | None] = {}
        """Each engine to rename, with the `model` that is to follow it after `or`."""
        self._merges: dict[cst.Arg, Entry] = {}
        """Each `**more` that is to be merged with the `model` beside it."""

    def add_request(self, request: Request, engines: list[Entry]) -> list[Entry]:
        """Plan the edits to a request's engines, and return the entries that must be removed.

        Removing one checks that its value has no side effects, so that the value may move too.
        """
        models = self._facts.entries([request.body], "model")
        removals = []
        if models:
            removals = [engine for engine in engines if self._is_plain_none(engine, request)]
        engines = [engine for engine in engines if engine not in removals]
        if len({engine.key for engine in engines}) > 1 and any(map(self._may_be_none, engines)):
            reason = "either `engine` or `deployment_id` names the model; pass only one of them"
            raise CannotEdit(engines[0].node, reason)

        for engine in engines:
            self._fallbacks.setdefault(engine, None)
            for model in models:
                if not self._keep_engine_winning(request, engine, model):
                    removals.append(model)
        return removals

    def apply(self) -> None:
        draft = self._context.draft
        for engine, model in self._fallbacks.items():
            draft.rename(engine.key_node, "model")
            if model:
                first = draft.quote_as_operand(engine.value, only_loose=True)
                second = draft.quote_as_operand(model.value, only_loose=True)
                draft.replace(engine.value, f"{first} or {second}")
        for spread, model in self._merges.items():
            item = draft.match_quotes(spread, '"model": ') + draft.quote(model.value)
            more = draft.quote_as_operand(spread.value)
            draft.replace(spread.value, "{" + f"{item}, **{more}" + "}")

    def _is_plain_none(self, engine: Entry, request: Request) -> bool:
        """Whether this is the `engine=None` of the call itself, which overwrites no other."""
        is_argument = self._code.parent(engine.node) is request.node
        is_only_one = len(self._facts.entries([request.body], engine.key)) == 1
        return is_argument and is_only_one and literal_value(engine.value) is None

    def _may_be_none(self, engine: Entry) -> bool:
        if NONE not in self._facts.values(engine.value):
            return False
        return not is_known_present(self._facts, engine.value)

    def _keep_engine_winning(self, request: Request, engine: Entry, model: Entry) -> bool:
        """See that the renamed engine wins where it did. Return whether `model` can stay."""
        code = self._code
        model_parent, engine_parent = code.parent(model.node), code.parent(engine.node)
        is_engine_assigned = isinstance(engine.node, cst.Assign)
        if model_parent is engine_parent and not is_engine_assigned:
            values = self._facts.values(engine.value)
            if not values or not all(map(_is_surely_text, values)):
                self._fallbacks[engine] = model
            return False

        if self._may_be_none(engine):
            reason = f"either `model` or `{engine.key}` names the model; pass only one of them"
            raise CannotEdit(engine.node, reason)
        if self._is_one_or_the_other(request, engine, model):
            return True

        in_one_frame = code.frame(model.node) is code.frame(engine.node)
        is_model_later = in_one_frame and code.order(model.node) > code.order(engine.node)
        spreads = [arg for arg in request.node.args if arg.star == "**"]
        can_merge = model_parent is request.node and len(spreads) == 1
        if can_merge and engine in self._facts.entries(self._facts.values(spreads[0].value)):
            self._merges[spreads[0]] = model
            return False
        if is_model_later or request.node in (model_parent, engine_parent):
            raise CannotEdit(engine.node, f"both `model` and `{engine.key}` are given")
        return True  # `options["engine"] = "mine"` will overwrite it

    def _is_one_or_the_other(self, request: Request, engine: Entry, model: Entry) -> bool:
        """Whether the two are in different arms of an `if`, and fill a new dict each time."""
        code = self._code
        if not _are_in_different_arms(code, engine.node, model.node):
            return False
        frame = code.frame(engine.node)
        for holder in self._facts.with_merged_sources([request.body]):
            if not isinstance(holder, Container) or code.frame(holder.node) is not frame:
                return False
            if _innermost_loop(code, holder.node) is not _innermost_loop(code, engine.node):
                return False
            if not _is_only_local(self._facts, holder, frame):
                return False
        return True


def _is_only_local(facts: Facts, holder: Container, frame: Node) -> bool:
    """Whether a dict is only ever in plain variables of one function, so that it is not kept."""
    code = facts.code
    for node in facts.expressions_of(holder):
        if code.frame(node) is not frame or isinstance(node, (cst.Attribute, cst.Subscript)):
            return False
        if isinstance(node, cst.Name):
            owner = code.scope(node).owner(node.value)
            if owner is None or owner.node is not frame or code.is_parameter(node):
                return False
    return True


def _is_surely_text(value: Value) -> bool:
    if isinstance(value, Unknown):
        return value.path[:2] == ("os", "environ")  # with `.get`, None is among the values too
    return isinstance(value, Text) or (isinstance(value, Const) and isinstance(value.value, str))


def _are_in_different_arms(code: Code, one: Node, other: Node) -> bool:
    for branching in code.ancestors(one):
        if isinstance(branching, (cst.If, cst.IfExp)) and branching.orelse:
            for first, second in ((one, other), (other, one)):
                if code.contains(branching.body, first) and code.contains(branching.orelse, second):
                    return True
    return False


def _innermost_loop(code: Code, node: Node) -> Node | None:
    for ancestor in code.ancestors(node):
        if isinstance(ancestor, (cst.For, cst.While)):
            return ancestor
    return None


# What may set an engine


def may_have_engine(facts: Facts, request: Request, keys: list[str]) -> bool:
    """Whether anything may give one of these keys a value other than None."""
    if any(set(facts.stored(request.body, key)) != {NONE} for key in keys):
        return True
    given = [entry.value for entry in facts.entries([request.body]) if entry.key in keys]
    is_from_a_field = any(_may_be_from_a_field(facts, node) for node in given)
    return is_from_a_field and _may_fill_fields_unseen(facts)


def _may_be_from_a_field(facts: Facts, node: Node, depth: int = 5) -> bool:
    """Whether a value is not seen to be a literal, through `depth` variables and parameters."""
    if literal_value(node) is not ...:
        return False
    if not isinstance(node, cst.Name) or not depth:
        return True
    sources: list[Node] = []
    for binding in facts.code.reaching_bindings(node):
        owner, statement = facts.code.parent(binding), facts.code.small_statement(binding)
        if isinstance(owner, cst.Param):
            sources += [owner.default] if owner.default else []
            for call in facts.callers(facts.code.grandparent(owner)):
                sources += _arguments_that_may_be_none(facts, call)
        elif isinstance(statement, (cst.Assign, cst.AnnAssign)) and statement.value:
            sources.append(statement.value)
        else:
            return True
    return any(_may_be_from_a_field(facts, source, depth - 1) for source in sources)


def _arguments_that_may_be_none(facts: Facts, call: Node) -> list[Node]:
    found: list[Node] = []
    for target in facts.targets(call):
        for given in target.args:
            if given.arg and (given.star or NONE in given.values):
                found.append(given.arg.value)
    return found


def _may_fill_fields_unseen(facts: Facts) -> bool:
    """Whether some field that is seen to be None may be set in a way that is not traced.

    pydantic's `BaseSettings` reads the environment, and `setattr` or `__dict__` sets any field.
    """
    code = facts.code
    open_classes: set[Node] = set()
    for node in code.nodes_of_type(cst.Call, cst.Attribute):
        owner = None
        if isinstance(node, cst.Attribute) and node.attr.value == "__dict__":
            owner = node.value
        elif isinstance(node, cst.Call) and callee_name(node) in ("setattr", "vars") and node.args:
            owner = node.args[0].value
        open_classes.update(_classes_of(facts, owner))

    for read in code.nodes_of_type(cst.Attribute):
        if NONE not in facts.values(read):
            continue
        for cls in _classes_of(facts, read.value):
            if cls in open_classes or facts.is_exposed(cls):
                return True
    return False


def _classes_of(facts: Facts, node: Node | None) -> list[cst.ClassDef]:
    return [value.node for value in facts.values(node) if isinstance(value, (Instance, Class))]
