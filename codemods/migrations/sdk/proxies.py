"""Move `openai.proxy` to the HTTP client that the new SDK is given.

    openai.proxy = "http://127.0.0.1:7890"

becomes

    openai.http_client = openai.DefaultHttpxClient(proxy="http://127.0.0.1:7890")

A request with a client of its own is given the proxy too, so that none goes round it.
"""

import libcst as cst

from ...edits.splicing import CannotEdit
from ...python.syntax import Node, string_value
from ...python.values import NONE, Container, string_of
from .context import RuleContext

_USE_THE_VARIABLE = "set HTTPS_PROXY instead"


class Proxies:
    """The assignments to `openai.proxy` in one installation."""

    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self._code = context.code
        self.assignments: list[cst.Assign] = []
        for use, path in context.sdk_uses.items():
            if path[:1] != ("proxy",):
                continue
            match self._code.small_statement(use):
                case cst.Assign(targets=[only]) as statement if only.target is use and not path[1:]:
                    self.assignments.append(statement)
                case _:
                    context.block(use, f"`openai.proxy` is gone; {_USE_THE_VARIABLE}")

    def rewrite(self) -> None:
        for assignment in self.assignments:
            with self._context.block_on_refusal():
                self._rewrite_assignment(assignment)

    def _rewrite_assignment(self, assignment: cst.Assign) -> None:
        context = self._context
        draft = context.draft
        target = assignment.targets[0].target
        if not isinstance(target, cst.Attribute):
            raise CannotEdit(target, f"`openai.proxy` is gone; {_USE_THE_VARIABLE}")
        address = self._find_address(assignment.value)
        proxy = self._spell_address(address, draft.quote_as_operand(address, only_loose=True))
        draft.rename(target.attr, "http_client")
        module = context.spell_module(target)
        draft.replace(assignment.value, f"{module}.DefaultHttpxClient(proxy={proxy})")

        texts = context.facts.strings(address)
        if any(text.startswith("socks") for text in texts):
            context.note(address, "a SOCKS proxy now needs the package socksio", "new-sdk")
        elif not texts and list(context.facts.values(address)) != [NONE]:
            context.note(address, "a proxy must now be one URL, with its `http://`")

    def _find_address(self, value: cst.BaseExpression) -> cst.BaseExpression:
        """Return the proxy's address, which for `{"http": a, "https": a}` is `a`."""
        code = self._code
        if isinstance(value, cst.Dict):
            by_scheme = {}
            for element in value.elements:
                key = element.key if isinstance(element, cst.DictElement) else None
                by_scheme[string_value(key)] = element.value
            if by_scheme.keys() in ({"https"}, {"http", "https"}):
                is_one = len({code.source(address) for address in by_scheme.values()}) == 1
                if is_one or not self._has_other_host():
                    return by_scheme["https"]
        elif not any(isinstance(other, Container) for other in self._context.facts.values(value)):
            return value
        raise CannotEdit(value, "the new SDK takes one proxy; give its URL as a string")

    def _has_other_host(self) -> bool:
        return ("api_base",) in self._context.sdk_uses.values()

    def _spell_address(self, address: Node, text: str) -> str:
        """0.x took an address with no scheme as HTTP, and an empty one as no proxy."""
        draft = self._context.draft
        values = self._context.facts.values(address)
        texts = [string_of(value) for value in values]
        has_no_scheme = [bool(text) and "://" not in (text or "") for text in texts]
        if isinstance(address, cst.SimpleString) and has_no_scheme == [True]:
            return f"{address.prefix}{address.quote}http://{address.raw_value}{address.quote}"
        if has_no_scheme and all(has_no_scheme):
            return draft.match_quotes(address, '"http://" + ') + f"({text})"
        if any(has_no_scheme):
            raise CannotEdit(address, "a proxy's address must now start with `http://`")
        if all(texts) or list(values) == [NONE]:
            return text
        return f"{text} or None"

    def spell_for_async(self, use: Node) -> str:
        """Return the address as code for an async request, which cannot use `http_client`."""
        code = self._code
        assignment = self.assignments[0]
        address = self._find_address(assignment.value)
        always_runs = isinstance(code.parent(code.statement(assignment)), cst.Module)
        is_setting_here = code.is_global(address) and self._means_the_same_at(address, use)
        if len(self.assignments) > 1 or not always_runs:
            raise CannotEdit(use, f"this async request may need a proxy; {_USE_THE_VARIABLE}")
        if string_value(address) is None and not is_setting_here:
            raise CannotEdit(use, f"this async request needs the proxy; {_USE_THE_VARIABLE}")
        return self._spell_address(address, code.source(address))

    def _means_the_same_at(self, name: Node, use: Node) -> bool:
        assert isinstance(name, cst.Name)
        top = self._code.module(name).top
        return self._code.scope(use).owner(name.value) is top and len(top.bindings[name.value]) == 1
