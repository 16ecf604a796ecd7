"""Give a file's async requests a client to share. The module's own client is only sync.

    await openai.ChatCompletion.acreate(...)

becomes, with `async_client` defined above the first function that needs it,

    await async_client(api_key=openai.api_key).chat.completions.create(...)

A plain `client = AsyncOpenAI()` would not do. It would miss settings that are made later, and
its open connections belong to one event loop, so a second `asyncio.run` would fail on them. This
one closes each connection after its request, as 0.x did. Its pool has no lock, so each thread
gets its own.
"""

from dataclasses import dataclass

from ...edits.imports import import_module
from ...python.modules import Module
from ...python.syntax import Node, dotted_names
from .context import RuleContext
from .definitions import define_above

_NAMES = {"AsyncOpenAI": "async_client", "AsyncAzureOpenAI": "async_azure_client"}


@dataclass
class _Helper:
    name: str
    first_use: Node
    takes_proxy: bool = False


class AsyncClients:
    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self._code = context.code
        self._helpers: dict[tuple[Module, str], _Helper] = {}

    def name_for(self, use: Node, class_name: str, *, takes_proxy: bool) -> str:
        """Return the function that gives such a client, to be defined in the use's file."""
        code = self._code
        module = code.module(use)
        if (module, class_name) not in self._helpers:
            name = _NAMES[class_name]
            taken = {word for node in module.nodes for word in dotted_names(node)}
            while name in taken or f"_{name}" in taken:
                name += "_"
            self._helpers[module, class_name] = _Helper(name, use)
        helper = self._helpers[module, class_name]
        helper.first_use = min(helper.first_use, use, key=code.order)
        helper.takes_proxy |= takes_proxy
        return helper.name

    def define_all(self) -> None:
        for (_, class_name), helper in self._helpers.items():
            with self._context.block_on_refusal():
                self._define(class_name, helper)

    def _define(self, class_name: str, helper: _Helper) -> None:
        draft = self._context.draft
        use = helper.first_use
        functools = import_module(draft, self._top_statement(use), "functools")
        threading = import_module(draft, self._top_statement(use), "threading")

        body = ["# It keeps no connection open, so it works on any event loop."]
        sdk = self._context.spell_module(use)
        owner = self._code.scope(use).owner(sdk.partition(".")[0])
        if owner is not None and owner is not self._code.module(use).top:
            sdk = "openai"  # it is imported inside a function, and so perhaps optional
            body[:0] = ["import openai", ""]
        parameters = "thread, **settings"
        if helper.takes_proxy:
            parameters = "thread, proxy=None, **settings"
            body.append(f'settings["http_client"] = {sdk}.DefaultAsyncHttpxClient(proxy=proxy)')
        body.append(
            f'return {sdk}.{class_name}(default_headers={{"Connection": "close"}}, **settings)'
        )

        shared = [
            f"def {helper.name}(**settings):",
            draft.indented(use, f"return _{helper.name}({threading}.get_ident(), **settings)"),
        ]
        cached = [f"@{functools}.lru_cache", f"def _{helper.name}({parameters}):"]
        tree = self._code.module(use).tree
        cached += [draft.indented(use, draft.match_quotes(tree, line)) for line in body]
        define_above(draft, self._top_statement(use), [*shared, "", "", *cached])

    def _top_statement(self, node: Node) -> Node:
        tree = self._code.module(node).tree
        while self._code.parent(node) is not tree:
            node = self._code.parent(node)
        return node
