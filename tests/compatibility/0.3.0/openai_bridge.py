# Written by toolschema migrate --vendor-bridge. Checksum: 8c99a27ab764470c
"""The bridge: lets code that was written for OpenAI's legacy API use the current one.

`bridge(client.chat.completions.create)` sends `functions` as `tools`, and gives back a
`function_call`. It also wraps openai 0.x and LiteLLM, and needs only Python 3.8.

To do without it, move each wrapped request to `tools` and a current model, read
`message.tool_calls` from the SDK's own reply, and remove the wrapper and this file.

From toolschema. Copyright (c) 2026 The toolschema contributors. MIT License.
"""

from __future__ import annotations

import copy
import hashlib
import inspect
import json
import logging
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from functools import lru_cache, partial, wraps
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    Json = dict[str, Any]
    Function = Callable[..., Any]

ABSENT = object()
NEWER_KEYS = ("parallel_tool_calls", "max_completion_tokens", "reasoning_effort")
NO_RESULT = "No result was recorded; the call may or may not have run."
OLD_ORDER = """index id object created model choices role type name content message
    delta text function function_call tool_calls arguments logprobs finish_reason
    usage prompt_tokens completion_tokens total_tokens"""
logger = logging.getLogger("toolschema")
warn_once = lru_cache(maxsize=1024)(logger.warning)


def bridge(
    create: Function,
    *,
    model: str | None = None,  # is sent in place of a retired or retiring model
    limit_calls: bool = True,  # False for a server that refuses `parallel_tool_calls`
    old_replies: bool = False,  # True for replies that read as they did in openai 0.x
) -> Function:
    """Wrap `create`: old shapes for the caller, and current ones on the wire."""

    @wraps(create)
    def bridged(*args: Any, **keywords: Any) -> Any:
        call = asked = bind(create, args, keywords)
        if "messages" in asked.keywords:
            call = modern_call(asked, model, limit_calls)
        elif asked.args or "url" in asked.keywords:
            raise TypeError("Pass `messages`. Raw HTTP needs toolschema.bridge.")
        outcome = call()
        for reader in readers_for(asked.keywords, call.keywords):
            outcome = convert(reader, outcome)
        return as_old_reply(outcome) if old_replies else outcome

    return bridged


def old_replies(create: Function) -> Function:
    """Wrap `create` so that its replies read as they did in openai 0.x."""
    return wraps(create)(lambda *args, **more: as_old_reply(create(*args, **more)))


def bind(create: Function, args: tuple[Any, ...], keywords: Json) -> partial[Any]:
    """Gather a call's arguments. LiteLLM also takes the first two by position."""
    if isinstance(create, partial):
        return bind(create.func, (*create.args, *args), {**create.keywords, **keywords})
    if "messages" not in keywords and len(args) > 1 and isinstance(args[1], list):
        return partial(create, *args[2:], model=args[0], messages=args[1], **keywords)
    if len(args) == 1 and parameters_of(create)[:1] == ["model"]:
        return partial(create, model=args[0], **keywords)
    return partial(create, *args, **keywords)


def modern_call(asked: partial[Any], name: str | None, limit: bool) -> partial[Any]:
    """Return the call to make in place of the one that was asked for."""
    body = chat_request(asked.keywords, None if is_azure(asked) else name, limit)
    known = parameters_of(asked.func)
    if "extra_body" in known and "messages" in known:  # an early SDK lacks new keywords
        for key in body.keys() & {"tools", "tool_choice", *NEWER_KEYS} - set(known):
            body["extra_body"] = {**(body.get("extra_body") or {}), key: body.pop(key)}
    return partial(asked.func, *asked.args, **body)


def is_azure(call: partial[Any]) -> bool:
    """On Azure a request names a deployment, which says nothing of its model."""
    keys, client = call.keywords, client_of(call.func)
    labels = [type(client).__mro__, *map(keys.get, ("api_type", "custom_llm_provider"))]
    places = [*call.args[:2], *map(keys.get, ("url", "api_base", "base_url"))]
    host = r"https?://[^/?#]*\.(azure\.(com|us|cn)|azure-api\.net)([:/?#]|$)"
    for place in (*places, getattr(client, "base_url", "")):
        address = str(getattr(place, "full_url", place))
        if re.match(host + r"|[^\s{]*openai/deployments/", address):
            return True
    names_deployment = keys.get("engine") or keys.get("deployment_id")
    return bool(names_deployment) or "azure" in str(labels).lower()


def client_of(create: Function) -> Any:
    """Return the SDK's client that a function such as `create` belongs to, if any."""
    owner = getattr(inspect.unwrap(create, stop=inspect.ismethod), "__self__", None)
    held = vars(owner).values() if type(owner).__module__.startswith("openai.") else ()
    return next((each for each in (owner, *held) if hasattr(each, "base_url")), None)


def parameters_of(create: Function) -> list[str]:
    try:
        return list(inspect.signature(create).parameters)
    except (TypeError, ValueError):
        return []


def chat_request(asked: Json, name: str | None, limit_calls: bool) -> Json:
    """Return a request with current keys and, if it needs one, the model `name`."""
    body = modern_request(replace_model(asked, name), limit_calls)
    if name and body.get("model") in (name, f"openai/{name}"):
        return adapt_keys(body, asked["model"], on_chat=True)
    return body


def modern_request(asked: Json, limit_calls: bool) -> Json:
    """Turn `functions` into `tools`, and `function_call` into `tool_choice`."""
    body, keys = without(asked, ("functions", "function_call")), values_in(asked)
    body["messages"] = pair_history(asked["messages"])
    if keys.get("functions"):
        if keys.get("tools"):
            raise ValueError("A request has both `functions` and `tools`. Remove one.")
        body["tools"] = [{"type": "function", "function": f} for f in keys["functions"]]
        if limit_calls and not refuses_parallel_flag(str(body.get("model"))):
            body["parallel_tool_calls"] = False
    if isinstance(body.get("tools"), list):  # half-migrated code leaves out the type
        body["tools"] = [_with_type(tool) for tool in body["tools"]]
        if choice := keys.get("function_call") or body.get("tool_choice"):
            is_bare = "name" in fields(choice) and "type" not in fields(choice)
            bare = {"name": fields(choice).get("name")}  # some add `arguments`
            body["tool_choice"] = _with_type(bare) if is_bare else choice
    return body


def _with_type(tool: Any) -> Any:
    is_bare = "name" in fields(tool) and "type" not in fields(tool)
    return {"type": "function", "function": dict(fields(tool))} if is_bare else tool


def replace_model(body: Json, name: str | None) -> Json:
    old = model_named(body.get("model"))
    if not (name and old and old.is_replaceable):
        return body
    if body["model"].startswith("openai/") and not name.startswith("openai/"):
        name = f"openai/{name}"  # LiteLLM's prefix
    return {**body, "model": name}


def adapt_keys(body: Json, old_name: object, on_chat: bool) -> Json:
    """Give a request that was written for `old_name` the keys that its model takes."""
    name, values = body.get("model"), values_in(body)
    if (model := model_named(name)) is None:
        return body
    keys = [key for key in values if key not in TOOL_KEYS or values[key]]
    if on_chat and needs_responses(model, keys):
        remedy = 'Use toolschema.bridge with api="responses", or another model.'
        raise ValueError(f"{name} takes this only on the Responses API. {remedy}")
    old = None if old_name == name else model_named(old_name)
    asked = values.get("reasoning_effort")
    effort, refused, reasons = adaptation_for(model, old, keys, asked, on_chat)
    if "n" in refused and values.get("n", 1) != 1:
        raise ValueError(f"{name} gives one choice. Make a request for each of `n`.")
    for key in refused:
        if key in values and key not in ("n", "max_tokens"):
            warn_dropped(key, name)
    if effort and asked and effort != asked:
        warn_once(f"{name} refuses effort {asked!r} here, so it is sent {effort!r}.")
    changes: Json = {"reasoning_effort": effort} if effort else {}
    cap = values.get("max_completion_tokens", values.get("max_tokens"))
    if cap is not None and "max_tokens" in refused:
        if reasons and isinstance(cap, int) and cap < (room := REASONING_ROOM):
            warn_once(f"{name} counts reasoning against the cap, so {room:,} is added.")
            cap += room
        changes["max_completion_tokens"] = cap
    body = without(body, refused)
    for key, value in changes.items():  # one that came in `extra_body` stays there
        extra = body.get("extra_body") or {}
        set_field(extra if key in extra else body, key, value)
    return body


def warn_dropped(key: str, refuser: object) -> None:
    remedy = "ends the text there itself" if key == "stop" else "leaves it out"
    warn_once(f"{refuser} does not take `{key}`, so the bridge {remedy}.")


def pair_history(messages: Any) -> list[Json]:
    """Return a copy in which each call has an id, and is followed by its result."""
    if isinstance(messages, (str, Mapping)):
        raise TypeError(f"Expected a list of messages, but received {messages!r:.80}.")
    copies = [with_tool_calls(plain(message)) for message in messages]
    rest, history, ids = list(copies), [], {""}
    while rest:
        if is_result(rest[0]) and not (rest[0].get("name") or _precedes_its_call(rest)):
            place = copies.index(rest.pop(0))
            logger.warning("Dropped messages[%d]: it has no call and no name.", place)
            continue
        turn, results = _take_turn(rest)
        pairs, unanswered, left_over = pair_calls(turn.get("tool_calls") or [], results)
        rest[:0] = left_over
        for call in unanswered:
            logger.warning("Outcome unknown: the call %r has no result.", name_of(call))
            pairs.append((call, {"content": f"Error: outcome unknown. {NO_RESULT}"}))
        for call in turn.get("tool_calls") or ():
            while id_of(call) in ids:  # the new id stays the same as the history grows
                seed = f"{len(ids)} {id_of(call)}".encode()
                call["id"] = hashlib.sha256(seed).hexdigest()[:9]
            ids.add(id_of(call))
        history.append(turn)
        for call, result in pairs:
            kept = without(result, ["name"] if result.get("role") == "function" else [])
            kept["content"] = "" if kept.get("content") is None else kept["content"]
            history.append({**kept, "role": "tool", "tool_call_id": call["id"]})
    return history


def with_tool_calls(message: Json) -> Json:
    if message.get("function_call"):
        call = {"type": "function", "function": message.pop("function_call")}
        message["tool_calls"] = message.get("tool_calls") or [call]
    return message


def is_result(message: Json) -> bool:
    return message.get("role") in ("tool", "function")


def _take_turn(rest: list[Json]) -> tuple[Json, list[Json]]:
    """Remove the first message with its results, or the first result with its call."""
    if not is_result(rest[0]):
        turn, results = rest[0], list(takewhile(is_result, rest[1:]))
        del rest[: len(results) + 1]
        return turn, results
    if _precedes_its_call(rest):
        return rest.pop(1), [rest.pop(0)]
    function = {"name": rest[0]["name"], "arguments": "{}"}
    call = {"id": id_of(rest[0]), "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}, [rest.pop(0)]


def _precedes_its_call(rest: list[Json]) -> bool:
    """Tell "result, call, result, call" from a history that has lost its first call."""
    end = 0
    for result, turn in zip(rest[::2], rest[1::2]):
        call_ids = [id_of(call) for call in turn.get("tool_calls") or ()]
        if not is_result(result) or call_ids != [id_of(result)]:
            break
        end += 2
    if end == 0 or any(map(is_result, rest[end : end + 1])):
        return False
    return end == 2 or rest[0].get("name") == name_of(rest[1]["tool_calls"][0])


def pair_calls(calls: list[Json], results: list[Json]) -> tuple[list[Any], ...]:
    """Return the pairs, the calls that have no result, and the results with no call."""
    if len(calls) == len(results) == 1 and not (id_of(calls[0]) and id_of(results[0])):
        return [(calls[0], results[0])], [], []  # the legacy API compared no names
    waiting, pairs, left_over = list(calls), [], []
    for result in results:
        own_id, name = id_of(result), result.get("name")
        found = [call for call in waiting if id_of(call) == own_id]
        if name and not (own_id and own_id in map(id_of, calls)):
            found = [call for call in waiting if name_of(call) == name]
        if found:
            pairs.append((waiting.pop(waiting.index(found[0])), result))
        else:
            left_over.append(result)
    return pairs, waiting, left_over


def id_of(entry: Json) -> str:
    return str(entry.get("tool_call_id" if is_result(entry) else "id") or "")


def name_of(call: Json) -> Any:
    return fields(call.get("function") or call.get("custom")).get("name")


def readers_for(asked: Json, sent: Json) -> list[Any]:
    """Return what must be done to a reply, given how its request was changed."""
    asked, sent, readers = values_in(asked), values_in(sent), []
    stop = [] if "stop" in sent else asked.get("stop", [])
    if stops := [each for each in ([stop] if isinstance(stop, str) else stop) if each]:
        readers.append(StopReader(stops))
    is_forced = isinstance(sent.get("tool_choice"), dict)
    return [*readers, LegacyReader(is_forced)] if asked.get("functions") else readers


class StopReader:
    """Ends the text at a stop sequence. Chunks wait while they may begin one."""

    def __init__(self, stops: list[str]) -> None:
        self._pattern = re.compile("|".join(map(re.escape, stops)))
        self._starts = tuple(stop[:n] for stop in stops for n in range(1, len(stop)))
        self._held: list[Any] = []
        self.has_stopped = False

    def whole(self, reply: Any) -> Any:
        if found := self._pattern.search(text := _text_in(reply, "message")):
            self.has_stopped = True
            _replace_text(reply, "message", text[: found.start()], "stop")
        return reply

    def add(self, chunk: Any) -> list[Any]:
        if self.has_stopped:
            return [_replace_text(chunk, "delta")] if fields(chunk).get("usage") else []
        self._held.append(chunk)
        text = "".join(map(_text_in, self._held))
        is_over = any(fields(each).get("finish_reason") for each in choices_of(chunk))
        return [] if text.endswith(self._starts) and not is_over else self.rest()

    def rest(self) -> list[Any]:
        held, self._held = self._held, []
        if not (found := self._pattern.search(text := "".join(map(_text_in, held)))):
            return held
        self.has_stopped = True
        first = _replace_text(held[0], "delta", text[: found.start()])
        last = _replace_text(copy.deepcopy(first), "delta", finish="stop")
        return [first, last, *(ready for late in held[1:] for ready in self.add(late))]


def _text_in(reply: Any, key: str = "delta") -> str:
    texts = (part_of(choice, key).get("content") for choice in choices_of(reply))
    return "".join(text for text in texts if isinstance(text, str))


def _replace_text(reply: Any, key: str, text: Any = ABSENT, finish: Any = None) -> Any:
    """Make a reply or a chunk hold just this text, and no call."""
    for choice in choices_of(reply):
        set_part(choice, key, content=text, tool_calls=ABSENT, function_call=ABSENT)
        set_field(choice, "finish_reason", finish)
    return reply


class LegacyReader:
    """Turns `tool_calls` into `function_call`, in a reply or in one stream's chunks."""

    def __init__(self, is_forced: bool) -> None:
        # The legacy API ended a call with "stop" only if the request named it.
        self._call_endings = ("tool_calls",) if is_forced else ("tool_calls", "stop")
        self._calls: dict[int, Json] = {}  # the start of each choice's call
        self._opening: list[Any] | None = []  # None once something has been said

    def whole(self, reply: Any) -> Any:
        for choice in choices_of(reply):
            self._calls.clear()
            self._convert(choice, "message", is_first=True)
        return reply

    def add(self, chunk: Any) -> list[Any]:
        choices, is_said = choices_of(chunk), "error" in fields(chunk)
        for choice in choices:
            self._convert(choice, "delta", is_first=self._opening is not None)
            said = without(part_of(choice, "delta"), ["role"]).values()
            is_said |= any(said) or bool(fields(choice).get("finish_reason"))
        if self._opening is not None and not is_said:
            self._opening += [chunk] if choices else []
            return []
        # Code tells a call by the first chunk. Text opened with one that was empty.
        opening = [] if self._calls else self.rest()[:1]
        self._opening = None
        return [*(_replace_text(empty, "delta", "") for empty in opening), chunk]

    def rest(self) -> list[Any]:
        return self._opening or []

    def _convert(self, choice: Any, key: str, is_first: bool) -> None:
        said, finish = part_of(choice, key), fields(choice).get("finish_reason")
        index, calls = fields(choice).get("index") or 0, said.get("tool_calls")
        function = {} if calls else fields(said.get("function_call"))
        for call in map(fields, calls or ()):
            piece = values_in(fields(call.get("function")))
            first = self._calls.setdefault(index, call)
            is_same = id_of(call) in ("", id_of(first)) and key == "delta"
            is_same = is_same and call.get("index") == first.get("index")
            if call is not first and piece.pop("name", None) and not is_same:
                remedy = "Move this request to `tools`, and answer every call."
                raise RuntimeError(f"The model made several calls in a reply. {remedy}")
            text = piece.get("arguments", "")  # which some servers send as an object
            text = text if isinstance(text, str) else json.dumps(text)
            function.update(piece, arguments=function.get("arguments", "") + text)
        if function or calls is not None:
            set_part(choice, key, tool_calls=ABSENT, function_call=function or ABSENT)
        if function:
            self._calls.setdefault(index, {})
        if function and is_first:
            set_part(choice, key, role="assistant", content=said.get("content") or None)
        if index in self._calls and finish in self._call_endings:
            set_field(choice, "finish_reason", "function_call")
        elif index not in self._calls and finish in ("tool_calls", "function_call"):
            set_field(choice, "finish_reason", "stop")


def convert(reader: Any, outcome: Any) -> Any:
    """Apply a reader to whatever a request gave, now or as it arrives."""
    if inspect.isawaitable(outcome):
        return when_ready(outcome, partial(convert, reader))
    if "choices" in fields(outcome):
        return reader.whole(outcome)
    if any(hasattr(outcome, name) for name in ("__next__", "__aiter__", "parse")):
        return ConvertedReply(outcome, reader)
    if isinstance(reader, StopReader) and isinstance(outcome, (dict, list, str)):
        return outcome
    raise TypeError(f"This bridge reads completions and streams, not {outcome!r:.80}")


async def when_ready(pending: Any, then: Function) -> Any:
    return then(await pending)


def convert_stream(reader: Any, source: Any) -> Iterator[Any]:
    for chunk in source:
        yield from reader.add(chunk)
    yield from reader.rest()


async def aconvert_stream(reader: Any, source: Any) -> AsyncIterator[Any]:
    async for chunk in source:
        for ready in reader.add(chunk):
            yield ready
    for ready in reader.rest():
        yield ready


class ConvertedReply(Iterator, AsyncIterator):  # type: ignore[type-arg]
    """Stands in for a sync or async stream, or for what `with_raw_response` gives."""

    def __init__(self, source: Any, reader: Any) -> None:
        self._source, self._reader = source, reader
        self._sync = convert_stream(reader, source)
        self._async = aconvert_stream(reader, source)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._source, name)
        if name in ("text", "content"):
            text = json.dumps(self._reader.whole(json.loads(value)))
            return text.encode() if name == "content" else text
        return (lambda: convert(self._reader, value())) if name == "parse" else value

    def __next__(self) -> Any:
        return next(self._sync)

    def __anext__(self) -> Any:
        return self._async.__anext__()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *details: object) -> Any:
        return self._source.__exit__(*details)

    async def __aenter__(self) -> Any:
        return self

    def __aexit__(self, *details: object) -> Any:
        return self._source.__aexit__(*details)


class OldReply(dict):  # type: ignore[type-arg]
    """A dict whose keys are attributes too, as a reply was in openai 0.x."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __str__(self) -> str:
        return json.dumps(self, indent=2)

    def to_dict(self) -> Json:
        return dict(self)

    def to_dict_recursive(self) -> Any:
        return json.loads(json.dumps(self))


def as_old_reply(reply: Any, is_async: bool = False) -> Any:
    if hasattr(reply, "to_dict") or isinstance(reply, dict):
        data = reply if isinstance(reply, dict) else reply.to_dict()
        return json.loads(json.dumps(data), object_hook=_in_the_old_order)
    if inspect.isawaitable(reply):
        return when_ready(reply, partial(as_old_reply, is_async=True))
    if is_async and not isinstance(reply, str):  # a transcript is a string
        return (as_old_reply(chunk) async for chunk in reply)
    return reply if isinstance(reply, str) else (as_old_reply(each) for each in reply)


def _in_the_old_order(data: Json) -> OldReply:
    known = {key: data[key] for key in OLD_ORDER.split() if key in data}
    return OldReply({**known, **data})


def fields(value: Any) -> Json:
    """Return the fields of a dict, or the public ones of an SDK's object."""
    if isinstance(value, Mapping):
        return dict(value)
    extra = getattr(value, "__pydantic_extra__", None) or {}
    pairs = {**getattr(value, "__dict__", {}), **extra}.items()
    return {key: item for key, item in pairs if item is not None and key[0] != "_"}


def plain(value: Any) -> Any:
    """Return a deep copy as JSON data, less what the SDK's parsing helpers add."""
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, dict) or fields(value):
        added = () if isinstance(value, dict) else ("parsed", "parsed_arguments")
        return {k: plain(v) for k, v in fields(value).items() if k not in added}
    return value


def values_in(body: Json) -> Json:
    """Return the keys that have a value, with those in `extra_body`."""
    pairs = {**body, **fields(body.get("extra_body"))}.items()
    unset = ("NoneType", "NotGiven", "Omit")
    return {key: value for key, value in pairs if type(value).__name__ not in unset}


def without(body: Json, keys: Collection[str]) -> Json:
    kept = {key: value for key, value in body.items() if key not in keys}
    if kept.get("extra_body"):
        kept["extra_body"] = without(kept["extra_body"], keys)
    return kept


def choices_of(reply: Any) -> list[Any]:
    return fields(reply).get("choices") or []


def part_of(choice: Any, key: str) -> Json:
    return fields(fields(choice).get(key))


def set_part(choice: Any, key: str, /, **changes: Any) -> None:
    """Replace a message or a delta with one of the same type that has these changes."""
    kind: Any = dict if fields(choice).get(key) is None else type(fields(choice)[key])
    pairs = {**plain(part_of(choice, key)), **changes}.items()
    data = {name: value for name, value in pairs if value is not ABSENT}
    if issubclass(kind, dict):  # `construct_from` is of openai 0.x
        set_field(choice, key, getattr(kind, "construct_from", dict)(data))
    else:
        build = kind.construct if kind.__module__.startswith("openai.") else kind
        set_field(choice, key, build(**data))


def set_field(target: Any, key: str, value: Any) -> None:
    if isinstance(target, dict):
        target[key] = value
    else:
        setattr(target, key, value)


class Model(NamedTuple):  # what was known of OpenAI's models on 2026-12-25
    reasoning: str  # "off" and "on" are defaults, which `reasoning_effort` can change
    chat: str  # what it takes on Chat Completions
    is_replaceable: bool = False  # it is retired or retiring
    least_effort: str = "low"


MODELS = {
    Model("always", "tools without reasoning", False): """gpt-6-astra gpt-6.2-astra
        gpt-6.3-astra gpt-6.1-sol gpt-6.2-sol""",
    Model("on", "tools without reasoning", False): """gpt-6-sol gpt-6-luna gpt-6.1-terra
        gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.6 gpt-5.5""",
    Model("off", "tools without reasoning", False): """gpt-5.4 gpt-5.4-mini""",
    Model("off", "tools", False): """gpt-5.2""",
    Model("always", "nothing", False, "medium"): """gpt-5.5-pro gpt-5.4-pro
        gpt-5.2-pro""",
    Model("always", "nothing", False): """gpt-5.6-cyber gpt-6-cyber gpt-6.2-cyber
        gpt-6-rosalind gpt-rosalind-research gpt-6.2-astra-law gpt-6.3-astra-law
        gpt-6-astra-healthcare gpt-6.2-astra-healthcare gpt-6.3-astra-healthcare
        gpt-6.1-sol-healthcare gpt-6.2-sol-healthcare""",
    Model("on", "nothing", False): """gpt-6.1-terra-healthcare gpt-6-luna-healthcare""",
    Model("off", "tools without reasoning", True): """gpt-5.4-nano""",
    Model("off", "tools", True): """gpt-5.1""",
    Model("never", "tools", True): """gpt-4o gpt-4o-mini gpt-4.1 gpt-4.1-mini
        gpt-3.5-turbo gpt-3.5-turbo-0125 gpt-4 gpt-4-0613 gpt-4-turbo gpt-4-1106-preview
        gpt-4.1-nano gpt-3.5-turbo-1106 gpt-5-chat-latest gpt-4-0314 gpt-4-0125-preview
        gpt-4-turbo-preview chatgpt-4o-latest gpt-4.5-preview gpt-4-32k gpt-4-32k-0314
        gpt-4-32k-0613 gpt-4-vision-preview gpt-4-1106-vision-preview gpt-3.5-turbo-0301
        gpt-3.5-turbo-0613 gpt-3.5-turbo-16k gpt-3.5-turbo-16k-0613""",
    Model("always", "tools", True): """gpt-5 gpt-5-mini gpt-5-nano o3 o1 o3-mini o4-mini
        gpt-5.2-chat-latest gpt-5.3-chat-latest gpt-5.1-chat-latest gpt-5.1-codex
        codex-mini-latest o1-mini o1-preview""",
    Model("always", "nothing", True, "high"): """gpt-5-pro""",
    Model("always", "nothing", True, "medium"): """o3-pro o1-pro""",
    Model("always", "nothing", True): """gpt-5-codex gpt-5.1-codex-max""",
}


def model_named(name: object) -> Model | None:
    undated = re.sub(r"^openai/|-20\d\d-\d\d-\d\d$", "", str(name))
    return next((model for model in MODELS if undated in MODELS[model].split()), None)


SAMPLING_KEYS = ("temperature", "top_p", "logprobs", "top_logprobs")
WITHHELD_KEYS = ("frequency_penalty", "presence_penalty", "logit_bias")
CAP_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
TOOL_KEYS = ("tools", "functions")
REASONING_ROOM = 25_000
_EFFORTS = ("none", "minimal", "low", "medium", "high")  # from the least


def needs_responses(model: Model, keys: Collection[str]) -> bool:
    never_takes_tools = model.reasoning == "always" and model.chat != "tools"
    return model.chat == "nothing" or (never_takes_tools and _has_any(keys, TOOL_KEYS))


class Adaptation(NamedTuple):
    effort: str | None
    refused_keys: tuple[str, ...]
    starts_reasoning: bool


def adaptation_for(
    model: Model,
    old_model: Model | None,
    keys: Collection[str],
    asked: str | None,
    on_chat: bool,
) -> Adaptation:
    by_default = old_model is not None and will_reason(old_model, None)
    did_reason = asked not in ("none", "minimal") if asked else by_default
    effort = None if model.reasoning == "never" else asked
    if model.reasoning == "always":
        if asked in _EFFORTS[: _EFFORTS.index(model.least_effort)]:
            effort = model.least_effort
    elif will_reason(model, effort):  # it need not, so stop it if that has a cost
        is_limited = on_chat and model.chat == "tools without reasoning"
        loses_tools = is_limited and _has_any(keys, TOOL_KEYS)
        is_new_cost = not did_reason and bool(old_model or _has_any(keys, CAP_KEYS))
        loses_sampling = not asked and _has_any(keys, SAMPLING_KEYS)
        if asked == "minimal" or loses_tools or loses_sampling or is_new_cost:
            effort = "none"
    starts_reasoning = will_reason(model, effort) and not did_reason
    return Adaptation(effort, refused_keys(model, effort), starts_reasoning)


def _has_any(keys: Collection[str], wanted: Collection[str]) -> bool:
    return any(key in keys for key in wanted)


def will_reason(model: Model, effort: str | None) -> bool:
    return effort != "none" if effort else model.reasoning in ("on", "always")


def refused_keys(model: Model, effort: str | None) -> tuple[str, ...]:
    if model.reasoning == "never":
        return ("reasoning_effort",)
    sampling_keys = SAMPLING_KEYS if will_reason(model, effort) else ()
    return ("max_tokens", "stop", "n", *WITHHELD_KEYS, *sampling_keys)


def refuses_parallel_flag(model: str) -> bool:
    return bool(re.search(r"(^|/)o[134](-|$)", model))
