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


def answering(**shape):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "a", **shape}}}


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ({"model": "gpt-4"}, "404.*gpt-4 has been shut down"),
        ({"model": "gpt-4", "input": "Hi"}, "400.*shut down"),
        ({"tools": [TOOL]}, 'only with reasoning_effort="none"'),
        ({"tools": [TOOL], "model": "gpt-6-astra"}, "only on the Responses API"),
        ({"max_tokens": 50}, "send max_completion_tokens"),
        ({"temperature": 0}, "temperature while it reasons"),
        ({"stop": ["x"], "reasoning_effort": "none"}, "does not take stop"),
        ({"reasoning_effort": "minimal"}, "send 'none'"),
        ({"model": "gpt-6-astra", "input": "Hi", "reasoning": {"effort": "none"}}, "send 'low'"),
        ({"input": "Hi", "top_p": 0.5}, "top_p while it reasons"),
        (answering(strict=True, schema=OPEN_OBJECT["parameters"]), "additionalProperties"),
        (answering(name="two words"), "json_schema: name"),
        ({"response_format": {"type": "json_object"}}, "the word 'json'"),
        ({"temperature": 1, "stop": None}, None),
        ({"tools": [TOOL], "temperature": 0, "reasoning_effort": "none"}, None),
        ({"model": "mine", "max_tokens": 50, "stop": ["x"]}, None),
        (answering(schema=OPEN_OBJECT["parameters"]), None),
    ],
)
def test_only_a_strict_server_knows_models_and_answer_formats(request_, says):
    def ask(server):
        body = {"model": "gpt-6-luna", **request_}
        if "input" in body:
            return server.client().responses.create(**body).output_text
        completion = server.client().chat.completions.create(messages=[USER], **body)
        return completion.choices[0].message.content

    with ScriptedServer("Yes.") as server:
        assert ask(server) == "Yes."
    with ScriptedServer("Yes.", strict=True) as server:
        if says is None:
            assert ask(server) == "Yes."
        else:
            with pytest.raises(openai.APIStatusError, match=says):
                ask(server)


def test_a_response_has_phases_and_all_that_the_sdk_requires():
    script = Reply("Seven.", commentary="Adding."), Reply("Wait.", [call("f")])
    with ScriptedServer(*script) as server:
        answer, asking = (server.client().responses.create(model="m", input="Hi") for _ in script)
    assert [(item.phase, item.content[0].text) for item in answer.output] == [
        ("commentary", "Adding."),
        ("final_answer", "Seven."),
    ]
    assert asking.output[0].phase is None  # or `parse` would skip its text
    assert type(answer).model_validate(answer.to_dict()).usage.total_tokens == 15


def test_an_error_ends_a_stream_as_the_service_sends_it():
    failure = Reply("Half", error="rate_limit_exceeded")
    with ScriptedServer(failure, failure) as server:
        create = server.client().responses.create
        assert create(model="m", input="Hi").error.code == "rate_limit_exceeded"
        with pytest.raises(openai.APIError) as raised:
            list(create(model="m", input="Hi", stream=True))
    assert raised.value.code == "rate_limit_exceeded"
