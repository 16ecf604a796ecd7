"""The edits that make the readers of an old reply work on the new SDK's objects.

    reply["usage"]                  ->  reply.usage
    delta.get("content", "")        ->  delta.content or ""
    "function_call" in message      ->  message.function_call is not None
    json.dumps(message)             ->  json.dumps(message.to_dict())

Like those of dict_edits.py, each takes the draft last, and waits as a `partial`.
"""

import libcst as cst

from ...edits.draft import Draft
from ...python.guards import is_only_tested
from ...python.syntax import Access, Node, is_negative, literal_value

_TAKE_ANY_EXPRESSION = (
    cst.Assign, cst.AnnAssign, cst.AugAssign, cst.NamedExpr, cst.Return, cst.Yield, cst.Expr,
    cst.Arg, cst.Element, cst.DictElement, cst.If, cst.While, cst.Assert, cst.CompIf, cst.IfExp,
    cst.ListComp, cst.GeneratorExp, cst.FormattedStringExpression, cst.For, cst.CompFor,
)  # fmt: skip


def read_attribute(read: Access, draft: Draft) -> None:
    """Replace `x["k"]` or `x.get("k")` by `x.k`, and `x.get("k", "")` by `x.k or ""`."""
    if read.default is None or literal_value(read.default) is None:
        _, receiver_end = draft.code.outer_span(read.receiver)
        _, end = draft.code.span(read.node)
        if read.form == "getattr":
            draft.replace(read.node, _spell_attribute(read, draft))
        else:
            draft.splice(read.node, receiver_end, end, f".{read.key}")
    elif _is_left_of_or(read.node, draft) or is_only_tested(draft.code, read.node):
        draft.replace(read.node, _spell_attribute(read, draft))  # the default made no difference
    else:
        text = f"{_spell_attribute(read, draft)} or {draft.quote(read.default)}"
        _replace_by_operation(read.node, text, draft)


def test_presence(read: Access, is_always_true: bool, draft: Draft) -> None:
    """Replace `"k" in x` or `hasattr(x, "k")`. The value `is_always_true` if it is an object."""
    test: Node = read.node
    asks_if_absent = is_negative(test)
    parent = draft.code.parent(test)
    if isinstance(parent, cst.UnaryOperation) and isinstance(parent.operator, cst.Not):
        test = parent
        asks_if_absent = not asks_if_absent

    attribute = _spell_attribute(read, draft)
    if is_always_true and is_only_tested(draft.code, test):
        text = f"not {attribute}" if asks_if_absent else attribute
    else:
        text = f"{attribute} is None" if asks_if_absent else f"{attribute} is not None"
    if isinstance(draft.code.parent(test), cst.BooleanOperation):
        draft.splice(test, *draft.code.span(test), text)
    else:
        _replace_by_operation(test, text, draft)


def rename_to_dict(method: cst.Attribute, draft: Draft) -> None:
    """The new `to_dict` goes all the way down, as `to_dict_recursive` did."""
    draft.rename(method.attr, "to_dict")


def copy_as_dict(node: Node, replaced: Node, draft: Draft) -> None:
    """Write `node.to_dict()` for `replaced`, which is the node itself or a `dict(node)`."""
    draft.replace(replaced, f"{draft.quote_as_operand(node)}.to_dict()")


def copy_as_dicts(items: Node, draft: Draft) -> None:
    name = draft.new_name(items, "item", "each")
    draft.replace(items, f"[{name}.to_dict() for {name} in {draft.quote_as_operand(items)}]")


def _spell_attribute(read: Access, draft: Draft) -> str:
    return f"{draft.quote_as_operand(read.receiver)}.{read.key}"


def _is_left_of_or(node: Node, draft: Draft) -> bool:
    parent = draft.code.parent(node)
    is_or = isinstance(parent, cst.BooleanOperation) and isinstance(parent.operator, cst.Or)
    return is_or and isinstance(parent, cst.BooleanOperation) and parent.left is node


def _replace_by_operation(node: Node, text: str, draft: Draft) -> None:
    """Replace a node by code with an operator, in parentheses if its place needs them."""
    parent = draft.code.parent(node)
    has_parentheses = isinstance(node, cst.BaseExpression) and bool(node.lpar)
    if not has_parentheses and not isinstance(parent, _TAKE_ANY_EXPRESSION):
        text = f"({text})"
    draft.splice(node, *draft.code.span(node), text)
