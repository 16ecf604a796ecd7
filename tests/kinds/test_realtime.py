import json
import threading

import openai
import pytest
from kinds_support import TOOLS, outcomes
from websockets.sync.server import serve

from toolschema import ApprovalRequired, dispatch, schemas, tool
from toolschema.testing import Reply, ScriptedServer, call

PARIS = call("get_weather", city="Paris")


def test_through_the_real_client():
    script, received = (
        ScriptedServer(Reply("Wait.", [PARIS, call("chart"), call("crm.delete")])),
        [],
    )

    def session(socket):
        offered = json.loads(socket.recv())["session"]["tools"]
        socket.send(json.dumps(script.realtime_event(offered)))
        received.extend(json.loads(socket.recv())["item"] for _ in range(4))
        socket.close()

    with serve(session, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        client = openai.OpenAI(api_key="unused", websocket_base_url=url)
        with client.realtime.connect(model="m") as connection:
            connection.session.update(
                session={"type": "realtime", "tools": schemas(TOOLS, api="realtime")}
            )
            for event in connection:
                turn = dispatch(event, TOOLS)
                for item in turn.outputs:
                    connection.conversation.item.create(item=item)
    assert received[0] == {"type": "function_call_output", "call_id": "call_1_0", "output": "rainy"}
    assert (received[2]["output"], received[3]["content"][1]["type"]) == ("crm", "input_image")
    assert turn.text == "Wait."


def test_definitions_are_natural():
    offered = schemas(TOOLS, api="realtime")[0]
    assert (offered["parameters"]["required"], "strict" in offered) == (["city"], False)


@pytest.mark.parametrize("reason", ["cancelled", "length", "error"])
def test_only_a_completed_response_runs(reason):
    event = ScriptedServer(Reply(calls=[PARIS, PARIS], finish_reason=reason)).realtime_event()
    early = {
        "type": "response.output_item.done",
        "event_id": "e",
        "item": event["response"]["output"][0],
    }
    for form in (event, event["response"], [early, event]):
        assert outcomes(dispatch(form, TOOLS)) == ["truncated"] * 2
    assert outcomes(dispatch([early], TOOLS)) == []


def test_a_pause_and_a_whole_connection():
    tools = {"f": tool(lambda: 1, confirm=True)}
    with pytest.raises(ApprovalRequired) as paused:
        dispatch(ScriptedServer(call("f")).realtime_event(), tools)
    assert outcomes(dispatch(paused.value.reply, tools, approve=lambda _: True)) == [1]
    with pytest.raises(TypeError, match=r"each response\.done"):
        dispatch(iter([{"type": "session.created"}]), tools)
