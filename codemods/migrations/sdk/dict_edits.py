"""The edits that make the readers of an old reply work on a plain dict.

    reply.usage                   ->  reply["usage"]
    hasattr(message, "content")   ->  "content" in message
    reply.to_dict_recursive()     ->  copy.deepcopy(reply)
    file.write(str(reply))        ->  file.write(json.dumps(reply, indent=2))
    except AttributeError:        ->  except (AttributeError, KeyError):

reply_reads.py picks them before it is known whether the reply will be a dict. So each takes the
draft last, and waits as a `partial` until reply_conversion.py calls it.
"""

from collections.abc import Collection

import libcst as cst

from ...edits.draft import Draft
from ...edits.imports import import_module
from ...python.syntax import Access, Node

_NEED_NO_PARENTHESES = (cst.If, cst.While, cst.BooleanOperation, cst.IfExp)


def replace_attribute(attribute: cst.Attribute, draft: Draft) -> None:
    key = draft.match_quotes(attribute, f'["{attribute.attr.value}"]')
    draft.replace(attribute, draft.quote_as_operand(attribute.value) + key)


def replace_getattr_or_hasattr(read: Access, draft: Draft) -> None:
    receiver = draft.quote_as_operand(read.receiver)
    key = draft.quote(read.key_node)
    if read.form == "has":
        text = f"{key} in {receiver}"
        if not isinstance(draft.code.parent(read.node), _NEED_NO_PARENTHESES):
            text = f"({text})"
    elif read.default:
        text = f"{receiver}.get({key}, {draft.quote(read.default)})"
    else:
        text = f"{receiver}[{key}]"
    draft.replace(read.node, text)


def replace_to_dict(
    call: Node, method: cst.Attribute, requests: Collection[Node], draft: Draft
) -> None:
    """Replace `x.to_dict()` or `x.to_dict_recursive()` by a copy that is as deep."""
    receiver = draft.quote(method.value)
    source: Node = method.value
    if isinstance(source, cst.Await):
        source = source.expression
    if source in requests:  # nothing else holds the reply of `create(...).to_dict()`
        draft.replace(call, receiver)
    elif method.attr.value == "to_dict":
        draft.replace(call, f"dict({receiver})")
    else:
        draft.replace(call, f"{import_module(draft, call, 'copy')}.deepcopy({receiver})")


def write_as_json(node: Node, replaced: Node, draft: Draft) -> None:
    """Write the text that an old reply had. `replaced` is the node itself, or a `str(node)`."""
    json = import_module(draft, node, "json")
    draft.replace(replaced, f"{json}.dumps({draft.quote(node)}, indent=2)")


def catch_key_error_too(classes: Node, draft: Draft) -> None:
    if isinstance(classes, cst.Tuple):
        draft.add_items(classes.elements[-1], "KeyError")
    else:
        draft.replace(classes, f"({draft.quote(classes)}, KeyError)")
