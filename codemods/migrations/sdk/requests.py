"""Find the calls that send a request through the old SDK.

    ask = partial(openai.ChatCompletion.create, model="gpt-4")
    ask(messages=messages)

The second line is the request, and `openai.ChatCompletion.create` is its sender. Most often a
sender is called where it stands.
"""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from ...api.old_sdk import Endpoint, endpoint_of, is_async
from ...python.facts import Facts
from ...python.syntax import Node
from ...python.values import Container, Target, Unknown, Value
from ..entries import has_unseen_keys


class Request(NamedTuple):
    node: cst.Call
    """The call that returns the reply."""
    endpoint: Endpoint
    targets: Sequence[Target]
    """The SDK functions that the call may run. Nearly always there is one."""
    is_async: bool

    @property
    def body(self) -> Value:
        """All its keywords as one dict, including those that come through `**` or a partial."""
        return Container(self.node, "keywords")

    @property
    def sender(self) -> Node | None:
        """The expression that names the SDK's function."""
        return self.targets[0].sender


def find_requests(facts: Facts) -> list[Request]:
    requests = []
    for node, targets in facts.calls():
        sdk_targets = [target for target in targets if endpoint_of(target.callee)]
        if not sdk_targets or not isinstance(node, cst.Call):
            continue
        endpoint = endpoint_of(sdk_targets[0].callee)
        assert endpoint
        may_be_async = any(_is_async_function(target.callee) for target in sdk_targets)
        requests.append(Request(node, endpoint, sdk_targets, may_be_async))
    return requests


def _is_async_function(callee: Value) -> bool:
    return isinstance(callee, Unknown) and is_async(callee)


def may_have_unseen_keywords(facts: Facts, requests: list[Request]) -> bool:
    """Whether any request is like `create(**load_config())`."""
    return any(has_unseen_keys(facts, [request.body]) for request in requests)
