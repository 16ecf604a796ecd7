import openai
import pytest
from support import USER, entry

from toolschema.testing import Reply, ScriptedServer, call

TOOL = {"type": "function", "function": {"name": "f"}}
OPEN_OBJECT = {"name": "f", "strict": True, "parameters": {"type": "object", "properties": {}}}
CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "1"}


def saying(role, **part):
    return {"role": role, "content": [part]}


def calling(*calls):
    return {"role": "assistant", "tool_calls": list(calls)}


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ({"messages": [USER, calling(entry("f")), USER]}, "followed by a tool message"),
        ({"messages": [{"role": "tool", "tool_call_id": "c", "content": ""}]}, "answers no"),
        ({"messages": [calling()]}, "must not be empty"),
        ({"messages": [calling(entry("a.b"))]}, "illegal name"),
        ({"messages": [calling(entry("f"), entry("f"))]}, "unique"),
        ({"messages": [{"role": "user", "content": None}]}, "content"),
        ({"messages": [USER], "tool_choice": "auto"}, "only allowed with tools"),
        ({"messages": [USER], "tools": [{"name": "f"}]}, "must have the form"),
        ({"messages": [USER], "tools": [TOOL], "tool_choice": {"name": "f"}}, "must name one"),
        (
            {"messages": [USER], "tools": [{**TOOL, "function": OPEN_OBJECT}]},
            "additionalProperties",
        ),
        ({"input": [CALL]}, "no output"),
        ({"input": [{**CALL, "parsed_arguments": {}}]}, "parsed_arguments"),
        ({"input": "Hi", "tools": [TOOL]}, "name"),
        ({"input": "Hi", "previous_response_id": "gone"}, "not found"),
        ({"input": [{**CALL, "id": "call_1"}, OUTPUT]}, "not its call_id"),
        ({"input": [{**CALL, "id": None}, OUTPUT]}, "must not be null"),
        ({"input": [OUTPUT]}, "unanswered call"),
        ({"input": [{"role": "tool", "content": ""}]}, "role must be"),
        ({"input": [{**USER, "name": "ann"}]}, "name is not allowed"),
        ({"input": [saying("user", type="text", text="")]}, "input_text"),
        ({"input": [saying("assistant", type="input_text", text="")]}, "output_text"),
        ({"input": [saying("user", type="input_image", image_url={"url": "u"})]}, "as a string"),
        ({"input": "Hi", "max_output_tokens": 15}, "at least 16"),
        ({"input": "Hi", "extra_body": {"max_tokens": 20}}, "only for Chat"),
        ({"input": "Hi", "text": {"format": {"type": "json_schema", "json_schema": {}}}}, "beside"),
        (
            {"input": "Hi", "instructions": "JSON", "text": {"format": {"type": "json_object"}}},
            "the word",
        ),
    ],
)
def test_what_the_api_refuses_gets_a_400(request_, says):
    with ScriptedServer("unused") as server, pytest.raises(openai.BadRequestError, match=says):
        client = server.client()
        (client.responses if "input" in request_ else client.chat.completions).create(
            model="m", **request_
        )
    assert (len(server.requests), server.remaining) == (1, 1)


def test_a_script_that_runs_out_says_so():
    with ScriptedServer() as server, pytest.raises(openai.BadRequestError, match="no reply left"):
        server.client().chat.completions.create(model="m", messages=[USER])


def without(key, item):
    return {name: value for name, value in item.items() if name != key}


@pytest.mark.parametrize(
    ("replay", "says"),
    [
        (lambda thought, asked: [thought, asked], None),
        (lambda thought, asked: [without("id", asked)], None),
        (lambda thought, asked: [without("id", thought), without("id", asked)], None),
        (lambda thought, asked: [thought, {**asked, "status": None}], None),
        (lambda thought, asked: [asked], "400.*without its reasoning"),
        (lambda thought, asked: [thought, without("id", asked)], "400.*the item that followed"),
        (lambda thought, asked: [thought, thought, asked], "400.*twice"),
        (lambda thought, asked: [without("encrypted_content", thought), asked], "404.*not stored"),
    ],
)
def test_reasoning_goes_back_with_all_ids_or_none(replay, says):
    with ScriptedServer(Reply(calls=[call("f")], reasoning="Hm."), "Done.") as server:
        create = server.client().responses.create
        thought, asked = (item.to_dict() for item in create(model="m", input="Hi").output)
        items = [USER, *replay(thought, asked), {**OUTPUT, "call_id": asked["call_id"]}]
        if says is None:
            assert create(model="m", input=items, store=False).output_text == "Done."
        else:
            with pytest.raises(openai.APIStatusError, match=says):
                create(model="m", input=items, store=False)


def test_a_conversation_holds_its_calls():
    with ScriptedServer(call("f"), "Done.") as server:
        create = server.client().responses.create
        (asked,) = create(model="m", conversation="begun_elsewhere", input=[OUTPUT]).output
        with pytest.raises(openai.BadRequestError, match="no output"):
            create(model="m", conversation="begun_elsewhere", input="Hi")
        answer = [{**OUTPUT, "call_id": asked.call_id}]
        done = create(model="m", conversation={"id": "begun_elsewhere"}, input=answer)
        assert done.output_text == "Done."
