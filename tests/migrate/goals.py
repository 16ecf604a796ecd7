"""Generated programs for `--sdk` and `--model`, and how their requests may differ afterwards."""

import json
import random
import re
from typing import NamedTuple

from migrate import generator, oracle

# For each: what is defined first, and the expression that gives the model.
MODELS = {
    "in place": ("", '"gpt-3.5-turbo-0613"'),
    "constant": ('MODEL = "gpt-4"', "MODEL"),
    "fallback": ('MODEL = os.getenv("UNSET_MODEL", "gpt-4o-mini")', "MODEL"),
    "default": ('def pick(model="gpt-4-0613"):\n    return model', "pick()"),
    "also a key": ('MODEL = "gpt-4"\nPRICE = {"gpt-4": 30}[MODEL]', "MODEL"),
    "settings": (
        'MODEL = json.loads((Path(__file__).parent / "settings.json").read_text())["model"]',
        "MODEL",
    ),
}
KEYS = [{}, {"max_tokens": 50}, {"top_p": 0.5, "max_tokens": 9}, {"stop": ["END"], "n": 1}]
OLD_KEYS = ["", "request_timeout=20, ", 'api_key="mine", ', 'headers={"X-App": "a"}, ']

# An old reply has no attribute for a key that is absent.
OLD_OBJECTS = {
    "maybe_call": 'message.get("function_call")',
    "dump": "message.to_dict_recursive()",
    "read_chunk": """
        choice = chunk.choices[0]
        text += choice.delta.get("content") or ""
        if hasattr(choice.delta, "function_call"):
            $name += getattr(choice.delta.function_call, "name", "")
            $arguments += choice.delta["function_call"].arguments
    """,
}
ADDRESS = 'openai.api_base = os.environ["OPENAI_BASE_URL"]'


def on_the_old_sdk(shapes, dice):
    if shapes["client"] == "urllib":
        return {}
    create = "openai.ChatCompletion." + ("acreate" if shapes["client"] == "async" else "create")
    snippets = {"to_dict": "to_dict_recursive", "connect": ADDRESS, "own_client": ""}
    snippets |= OLD_OBJECTS if shapes["reply"] == "objects" else {}
    if shapes["client"] == "alias":
        return snippets | {"connect": f"{ADDRESS}\ncreate = {create}"}
    if shapes["client"] in ("optional functions", "kwargs"):
        return snippets
    request = f'{create}({dice.choice(OLD_KEYS)}model="m", messages=$sent$it$stream)'
    return snippets | {"request": request}


class Goal(NamedTuple):
    flags: tuple = ()
    model: str | None = None
    old_share: float = 0
    """The share of programs that are written for openai 0.x."""

    def generate(self, seed):
        dice = random.Random(f"{seed} goal")
        is_old = dice.random() < self.old_share
        if self.model == "gpt-6-astra":  # raw HTTP cannot be bridged to Responses
            seed = next(
                s for s in range(seed, seed + 99) if generator.choose(s)["client"] != "urllib"
            )
        definition, model = dice.choice(list(MODELS.values())) if self.model else ("", '"m"')
        keys = dice.choice(KEYS) if self.model else {}

        def overlay(shapes):
            snippets = generator.snippets_of(shapes)
            snippets |= on_the_old_sdk(shapes, dice) if is_old else {}
            request, wrapper = snippets["request"], snippets["wrapper"]
            if is_old:
                wrapper = wrapper.replace("client.chat.completions", "openai.ChatCompletion")
            as_items = "".join(f'"{key}": {json.dumps(value)}, ' for key, value in keys.items())
            as_keywords = "".join(f"{key}={json.dumps(value)}, " for key, value in keys.items())
            wrapper = wrapper.replace('{"model": model', "{" + as_items + '"model": model')
            if shapes["client"] != "optional functions":
                request = request.replace('model="m"', as_keywords + 'model="m"')
            request = request.replace('"model": "m"', as_items + '"model": "m"').replace(
                '"m"', model
            )
            connect = snippets["connect"] + "\n" + definition
            return snippets | {"request": request, "wrapper": wrapper, "connect": connect}

        files = generator.generate(seed, overlay)
        return files | (
            {"settings.json": '{"model": "gpt-4o"}'} if "settings" in definition else {}
        )

    def is_old(self, project):
        return any(
            re.search(rb"ChatCompletion\.a?create", data) for data in project.read().values()
        )

    def differences(self, before, after, bridged):
        if self.model is None:
            return oracle.differences(before, after, bridged)
        wrong = [
            f"{name}: {problem}"
            for name, run in after.items()
            for request in run.requests
            for problem in self.refusals(request)
        ]
        before, after = (
            {
                name: run._replace(requests=[*map(self.comparable, run.requests)])
                for name, run in runs.items()
            }
            for runs in (before, after)
        )
        return wrong or oracle.differences(before, after, bridged)

    def refusals(self, request):
        refused = {"max_tokens", "stop", "n"}
        if self.model == "gpt-6-astra" or request.get("reasoning_effort") != "none":
            refused |= {"temperature", "top_p"} | ({"tools"} if "messages" in request else set())
        yield from (f"{self.model} refuses {key}" for key in refused & request.keys())
        if request["model"] != self.model:
            yield f"a request names {request['model']}"

    def comparable(self, request):
        """A request in the form of Chat Completions, without what this model makes change."""
        request = as_chat(request) if "input" in request else dict(request)
        if cap := request.pop("max_completion_tokens", None):
            request["max_tokens"] = cap
        free = {"model", "stop", "n", "reasoning_effort"}
        if self.model == "gpt-6-astra":  # a call's turn with no text has no item for it
            request["messages"] = [
                {key: value for key, value in turn.items() if value or turn["role"] != "assistant"}
                for turn in request["messages"]
            ]
            free |= {"temperature", "top_p", "max_tokens", "max_output_tokens"}
        return {key: value for key, value in request.items() if key not in free}


def as_chat(request):
    assert request["store"] is False
    messages = []
    for item in request["input"]:
        if item.get("type") == "function_call":
            if not (messages and messages[-1].pop("is_open", False)):
                messages.append({"role": "assistant"})
            messages[-1]["tool_calls"] = [{"function": item}]
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "content": item["output"]})
        else:
            content = item["content"]
            text = content if isinstance(content, str) else "".join(p["text"] for p in content)
            messages.append(
                {"role": item["role"], "content": text, "is_open": text == "Let me see."}
            )
    for message in messages:
        message.pop("is_open", None)
    chat = {
        key: value for key, value in request.items() if key not in ("input", "store", "include")
    }
    if "tools" in chat:
        assert all(tool["strict"] is False for tool in chat["tools"])
        bare = ({key: tool[key] for key in ("name", "parameters")} for tool in chat["tools"])
        chat["tools"] = [{"type": "function", "function": function} for function in bare]
    return chat | {"messages": messages}


GOALS = {
    "tools": Goal(),
    "sdk": Goal(("--sdk",), old_share=1),
    "luna": Goal(("--model", "gpt-6-luna"), "gpt-6-luna", old_share=0.3),
    "astra": Goal(("--bridge", "--sdk", "--model", "gpt-6-astra"), "gpt-6-astra", old_share=0.5),
}
