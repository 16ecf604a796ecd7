"""What users see of the machinery: help, the class of an error, and what gets imported."""

import ast
import inspect
import pickle
import pydoc
import subprocess
import sys

import pytest

from toolschema import Injected, ToolError, invoke


def test_help_and_editors_say_the_same_of_injected():
    assert "The model cannot see it" in pydoc.render_doc(Injected)
    [marker] = Injected.__metadata__
    statements = ast.parse(inspect.getsource(inspect.getmodule(marker))).body
    strings = [each.value.value for each in statements if isinstance(each, ast.Expr)]
    summary = Injected.__doc__.splitlines()[0]
    assert any(text.startswith(summary) for text in strings)


@pytest.mark.parametrize("arguments", ['{"a": "x"}', "[1]", "{]"])
def test_invalid_arguments_give_a_plain_tool_error(arguments):
    def double(a: int):
        return 2 * a

    error = invoke("double", arguments, [double]).error
    stored = pickle.dumps(error)
    assert type(error) is type(pickle.loads(stored)) is ToolError
    assert vars(error) == {"kind": "invalid_arguments"}
    assert b"_define" not in stored


def test_a_typed_tool_with_references_needs_no_schema_library():
    script = """
import sys, pydantic, toolschema
class Node(pydantic.BaseModel):
    children: "list[Node]"
def count(tree: Node):
    return len(tree.children)
assert "$defs" in toolschema.schema(count)["function"]["parameters"]
assert toolschema.invoke("count", {"tree": {"children": []}}, [count]).value == 0
print({"jsonschema", "referencing"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "set()", done.stderr
