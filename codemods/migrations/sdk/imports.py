"""Remove the imports of what is gone, and add `import openai` where the new code needs it.

    from openai import ChatCompletion, OpenAIError
    from openai.embeddings_utils import cosine_similarity

becomes

    import openai

    def cosine_similarity(a, b):
        return ...
"""

import libcst as cst

from ...api.old_sdk import is_gone, paths_in_sdk
from ...edits.imports import import_module
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.facts import Facts
from ...python.modules import Module
from ...python.syntax import Node, dotted_names
from ...python.values import Package
from .context import OPENAI_MODULE, RuleContext, SdkPath
from .definitions import define_above
from .error_classes import error_class_at
from .settings import SETTING_NAMES

_Import = cst.Import | cst.ImportFrom

# What is still in use of `openai.embeddings_utils`: each one's header, and the lines of its body.
_HELPERS = {
    "cosine_similarity": [
        "def {name}(a, b):",
        "return sum(x * y for x, y in zip(a, b)) / (math.hypot(*a) * math.hypot(*b))",
    ],
    "get_embedding": [
        "def {name}(text, engine):",
        'reply = openai.embeddings.create(input=[text.replace("\\n", " ")], model=engine)',
        "return reply.data[0].embedding",
    ],
}
_HELPER_PARAMETERS = ("a", "b", "text", "engine")
_BY_ANOTHER_MODULE = "this comes from the old SDK by way of another module"


def rewrite(context: RuleContext) -> None:
    for module in context.code.modules.values():
        _FileImports(context, module).rewrite()


class _FileImports:
    def __init__(self, context: RuleContext, module: Module) -> None:
        self._context = context
        self._code = context.code
        self._module = module
        self._frames_given_import: list[Node] = []
        """The functions, classes or module in which an old import has become `import openai`."""

    def rewrite(self) -> None:
        context = self._context
        for node in self._module.nodes:
            if type(node) is cst.Import or type(node) is cst.ImportFrom:
                with context.block_on_refusal():
                    self._rewrite_statement(node)
            elif type(node) is cst.Attribute:
                with context.block_on_refusal():
                    _check_not_read_through_module(context.facts, node)
        for use in context.needs_openai_import:
            if self._code.module(use) is self._module and not self._was_given_import(use):
                with context.block_on_refusal():
                    import_module(context.draft, use, "openai")

    def _was_given_import(self, node: Node) -> bool:
        return any(self._code.contains(frame, node) for frame in self._frames_given_import)

    def _rewrite_statement(self, statement: _Import) -> None:
        if isinstance(statement.names, cst.ImportStar):
            if _is_from_sdk(statement):
                raise CannotEdit(statement, "this imports names that are gone; list those in use")
            return
        if isinstance(statement, cst.ImportFrom) and not _is_from_sdk(statement):
            for alias in statement.names:
                _check_not_reexported(self._context.facts, alias)
            return

        removed: dict[cst.ImportAlias, SdkPath] = {}
        kept: list[cst.ImportAlias] = []
        for alias in statement.names:
            path = _removed_path(statement, alias)
            if path:
                _check_not_rebound(self._code, alias)
                removed[alias] = path
            else:
                kept.append(alias)
        if removed:
            self._replace_statement(statement, kept, removed)

    def _replace_statement(
        self,
        statement: _Import,
        kept: list[cst.ImportAlias],
        removed: dict[cst.ImportAlias, SdkPath],
    ) -> None:
        """Write `import openai` if it is needed, the names that stay, and then any helpers."""
        helper_lines = []
        for alias, path in removed.items():
            if path[0] == "embeddings_utils":
                helper_lines += _define_helper(self._context, alias, path[-1])

        lines = []
        if kept:
            lines.append(_spell_import(self._code, statement, kept))
        # Between two imports, a definition would make the second one misplaced.
        below_imports = _find_statement_below_imports(self._code, statement)
        if helper_lines and below_imports:
            define_above(self._context.draft, below_imports, helper_lines[2:])
        elif helper_lines:
            lines += [*helper_lines, "", ""]

        would_empty_block = not lines and _is_alone_in_block(self._code, statement)
        adds_import = would_empty_block or self._lacks_openai(statement, helper_lines)
        if adds_import:
            lines.insert(0, "import openai")
        self._context.draft.replace_statement(statement, lines)
        if adds_import:
            self._frames_given_import.append(self._code.frame(statement))

    def _lacks_openai(self, statement: _Import, helper_lines: list[str]) -> bool:
        """Whether the code around a replaced import needs the name `openai`, and has none."""
        if self._was_given_import(statement) or _has_plain_import(self._context.facts, statement):
            return False
        if isinstance(statement, cst.Import):  # `import openai.error` bound `openai` too
            return True
        if any("openai." in line for line in helper_lines):
            return True
        frame = self._code.frame(statement)
        return any(self._code.contains(frame, use) for use in self._context.needs_openai_import)


def _find_statement_below_imports(code: Code, statement: _Import) -> Node | None:
    """Return the first statement after a top-level import that is not an import itself."""
    tree = code.module(statement).tree
    line = code.statement(statement)
    if code.parent(line) is not tree:
        return None
    for later in tree.body[tree.body.index(line) + 1 :]:
        first = later.body[0] if isinstance(later, cst.SimpleStatementLine) else later
        if not isinstance(first, (cst.Import, cst.ImportFrom)):
            return later
    return None


def _is_from_sdk(statement: Node) -> bool:
    """Whether this is `from openai import ...` or `from openai.x import ...`."""
    return isinstance(statement, cst.ImportFrom) and dotted_names(statement.module)[:1] == [
        "openai"
    ]


def _removed_path(statement: _Import, alias: cst.ImportAlias) -> SdkPath | None:
    """Return the path of an imported name, if it is the SDK's and can no longer be imported."""
    names = dotted_names(alias.name)
    if isinstance(statement, cst.ImportFrom):
        if statement.relative:  # `from .openai import ask` is the project's own
            return None
        names = dotted_names(statement.module) + names
    package, path = names[0], tuple(names[1:])
    if package != "openai" or not path:
        return None
    if is_gone(path[0]) or path[0] in SETTING_NAMES or error_class_at(path):
        return path
    return None


def _check_not_rebound(code: Code, alias: cst.ImportAlias) -> None:
    """Refuse to remove an import if a use of its name may mean something else too.

    After `except ImportError: Timeout = Exception`, no new spelling of `Timeout` means both.
    """
    name = alias.evaluated_alias or alias.evaluated_name
    for node in code.module(alias).nodes:
        if type(node) is not cst.Name or node.value != name or code.is_store(node):
            continue
        bindings = code.reaching_bindings(node)
        if alias not in bindings:
            continue
        for binding in bindings:
            if binding is not alias and not _is_from_sdk(code.parent(binding)):
                reason = f"`{name}` is also set elsewhere; write its uses in full, from `openai.`"
                raise CannotEdit(alias, reason)


def _check_not_reexported(facts: Facts, alias: cst.ImportAlias) -> None:
    """Refuse `from helpers import ChatCompletion`, if `helpers` is about to lose that import."""
    name = dotted_names(alias.name)[0]
    if paths_in_sdk(facts.values_bound_at(alias)) and _is_removed_somewhere(facts.code, name):
        raise CannotEdit(alias, _BY_ANOTHER_MODULE)


def _check_not_read_through_module(facts: Facts, read: cst.Attribute) -> None:
    """Refuse `helpers.ChatCompletion` likewise."""
    if not any(isinstance(owner, Package) for owner in facts.values(read.value)):
        return
    for path in paths_in_sdk(facts.values(read)):
        stays_defined = bool(path) and path[-1] in _HELPERS
        if not stays_defined and _is_removed_somewhere(facts.code, read.attr.value):
            raise CannotEdit(read, _BY_ANOTHER_MODULE)


def _is_removed_somewhere(code: Code, name: str) -> bool:
    """Whether some module has this name from an import that will be removed."""
    if name == "openai":  # which `import openai.error` binds, and its replacement too
        return False
    for module in code.modules.values():
        for binding in module.top.bindings.get(name, ()):
            match binding.node, code.parent(binding.node):
                case cst.ImportAlias() as alias, (cst.Import() | cst.ImportFrom()) as statement:
                    if _removed_path(statement, alias):
                        return True
    return False


def _has_plain_import(facts: Facts, near: Node) -> bool:
    """Whether a plain `import openai`, which is never removed, is in scope."""
    scope = facts.code.scope(near).owner("openai")
    if scope is None:
        return False
    for binding in scope.bindings["openai"]:
        alias = binding.node
        is_plain = isinstance(alias, cst.ImportAlias) and dotted_names(alias.name) == ["openai"]
        if is_plain and OPENAI_MODULE in facts.values_bound_at(alias):
            return True
    return False


def _is_alone_in_block(code: Code, statement: Node) -> bool:
    block = code.parent(code.statement(statement))
    return isinstance(block, (cst.Module, cst.IndentedBlock)) and len(block.body) == 1


def _spell_import(code: Code, statement: _Import, aliases: list[cst.ImportAlias]) -> str:
    """Return an import statement's text with only some of its names."""
    tree = code.module(statement).tree
    names = []
    for alias in aliases:
        without_comma = alias.with_changes(comma=cst.MaybeSentinel.DEFAULT)
        names.append(tree.code_for_node(without_comma))
    if isinstance(statement, cst.ImportFrom):
        return f"from {'.'.join(dotted_names(statement.module))} import {', '.join(names)}"
    return f"import {', '.join(names)}"


def _define_helper(context: RuleContext, alias: cst.ImportAlias, name: str) -> list[str]:
    """Return the lines that define a function of `embeddings_utils`, or none if it is unused."""
    facts, draft = context.facts, context.draft
    uses: list[Node] = []
    for value in facts.values_bound_at(alias):
        uses += facts.expressions_of(value)
    if not uses:
        return []
    if name not in _HELPERS or not all(_fits_helper(context.code.parent(use)) for use in uses):
        raise CannotEdit(alias, f"`{name}` is gone, with all of `openai.embeddings_utils`")

    if name == "cosine_similarity":
        import_module(draft, alias, "math")
    header, *body = _HELPERS[name]
    lines = ["", "", header.format(name=alias.evaluated_alias or name)]
    return lines + [draft.indented(alias, line) for line in body]


def _fits_helper(call: Node) -> bool:
    """Whether this is a call with just the two arguments that the short definitions take."""
    if not isinstance(call, cst.Call) or len(call.args) != 2:
        return False
    return all(not arg.keyword or arg.keyword.value in _HELPER_PARAMETERS for arg in call.args)
