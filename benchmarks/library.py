"""The library against its peers and against hand-written code."""

import asyncio
import gc
import json
import logging
import os
import random
import statistics
import sys
import time

from openai.types.chat import ChatCompletion
from peers import BUILDERS, FLAT, NESTED, builder, defined
from timing import medians, process, show

from toolschema import adispatch, dispatch, invoke, schemas, tool

ARGUMENTS = '{"city": "Taipei", "days": 3, "metric": false}'


def completion(name, arguments, count=1):
    function = {"name": name, "arguments": arguments}
    calls = [{"id": f"call_{i}", "type": "function", "function": function} for i in range(count)]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}
    return ChatCompletion(
        id="r", created=0, model="m", object="chat.completion", choices=[choice], usage=usage
    )


def cpu_seconds():
    """The processor time of this process, and of those that it has waited for."""
    if os.name != "posix":  # which alone reports a child's
        return time.perf_counter()
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def cpu_medians(contenders, rounds=15, repeats=1):
    """Like `medians`, in processor time, which other work on the machine changes less."""
    samples = {name: [] for name in contenders}
    for work in contenders.values():
        work()  # warm up
    for _ in range(rounds):
        for name, work in contenders.items():
            gc.collect()
            start = cpu_seconds()
            for _ in range(repeats):
                work()
            samples[name].append((cpu_seconds() - start) / repeats)
    return {name: statistics.median(times) for name, times in samples.items()}


def startup():
    hundred = "".join("@tool" + FLAT.replace("def f", f"def f{i}") for i in range(100))
    contenders = {
        "floor: pydantic and one TypeAdapter": process(
            "from pydantic import TypeAdapter; TypeAdapter(int)"
        ),
        "bare interpreter": process("pass"),
        "import tool, decorate 100": process("from toolschema import tool\n" + hundred),
        "import tool, schema, decorate 100": process(
            "from toolschema import tool, schema\n" + hundred
        ),
    }
    for name, (imports, expression) in BUILDERS.items():
        contenders[f"{name}: one schema"] = process(f"{imports}\n{FLAT}\n{expression}")
    show("New process", cpu_medians(contenders, rounds=15))


def build():
    builders = {name: builder(name) for name in BUILDERS}
    with_list = FLAT.replace("city: str", "city: list[str]")
    for title, source in (("of scalars", FLAT), ("with a list", with_list)):
        code = compile(source, "tool", "exec")
        contenders = {
            name: lambda make=make, code=code: make(defined(code))
            for name, make in builders.items()
        }
        show(f"Build one three-argument tool {title}", medians(contenders, repeats=20))


def size():
    print("\nBytes of `parameters`, flat and nested")
    for name in BUILDERS:
        schemas = [builder(name)(defined(source)) for source in (FLAT, NESTED)]
        print(f"  {name:38}", *(len(json.dumps(s, separators=(",", ":"))) for s in schemas))


def calls():
    from anthropic import beta_tool

    f = defined(FLAT)
    tools, peer = [f], beta_tool(f)
    contenders = {
        "anthropic": lambda: json.dumps(peer.call(json.loads(ARGUMENTS))),
        "toolschema": lambda: invoke("f", ARGUMENTS, tools).content,
        "bare": lambda: json.dumps(f(**json.loads(ARGUMENTS))),
    }
    show("invoke: JSON in, JSON out", cpu_medians(contenders, rounds=101, repeats=500))

    response, by_name = completion("f", ARGUMENTS), {"f": f}
    twenty = [*(tool(name=f"other{i}")(defined(FLAT)) for i in range(19)), f]

    def by_hand():
        message = response.choices[0].message
        messages = [message]
        for call in message.tool_calls:
            value = by_name[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(value)})
        return messages

    contenders = {
        "by hand": by_hand,
        "toolschema": lambda: dispatch(response, tools).messages,
        "toolschema, 20 tools": lambda: dispatch(response, twenty).messages,
    }
    show("dispatch: an SDK reply with one call", cpu_medians(contenders, rounds=101, repeats=300))


def checking(parameters, arguments, is_valid):
    """Return work that validates one call against a given schema."""
    tools = [tool(lambda **_: "ran", name="f", parameters=parameters)]
    text = json.dumps(arguments)

    def work():
        assert (invoke("f", text, tools).error is None) == is_valid

    return work


def tree_schema(label):
    """Six kinds of node, each of which holds any of the six. `label` tells them apart."""
    union = {"oneOf": [{"$ref": f"#/$defs/{kind}"} for kind in "abcdef"]}
    definitions = {}
    for kind in "abcdef":
        properties = {"children": {"type": "array", "items": union}, "kind": {label: kind}}
        definitions[kind] = {"type": "object", "properties": properties, "required": ["kind"]}
    return {"properties": {"root": union}, "$defs": definitions}


def tree(depth, leaf):
    return {"kind": "f", "children": [tree(depth - 1, leaf)]} if depth else {"kind": leaf}


def validation():
    """`parameters=`, on an input and on ten times that input."""
    logging.getLogger("toolschema").setLevel(logging.ERROR)  # each refusal is logged

    def compare(title, parameters, arguments_of, size, is_valid):
        contenders = {
            f"{count:,}": checking(parameters, arguments_of(count), is_valid)
            for count in (size, size * 10)
        }
        show(f"{title}, {'valid' if is_valid else 'invalid'}", cpu_medians(contenders, rounds=7))

    rows = {"properties": {"rows": {"uniqueItems": True}}}
    words = {"properties": {"text": {"pattern": "^(a|aa)+$"}}}
    for is_valid, leaf, last in ((True, "a", -1), (False, "z", 0)):
        for title, label in (("tagged", "const"), ("untagged", "pattern")):
            compare(
                f"Nodes down a recursive {title} union",
                tree_schema(label),
                lambda count, leaf=leaf: {"root": tree(count - 1, leaf)},
                4,
                is_valid,
            )
        compare(
            "Objects under uniqueItems",
            rows,
            lambda count, last=last: {"rows": [{"id": n} for n in (*range(count - 1), last)]},
            2_000,
            is_valid,
        )
    compare("Letters under ^(a|aa)+$", words, lambda n: {"text": "a" * n + "!"}, 100_000, False)
    words = {"properties": {"text": {"pattern": r"^(a|aa)+\1$"}}}
    compare("The same with a backreference", words, lambda n: {"text": "a" * n + "!"}, 100, False)


def parallel():
    def nap():
        time.sleep(0.1)

    reply = completion("nap", "{}", count=8)
    contenders = {
        "one call": nap,
        "dispatch": lambda: dispatch(reply, [nap], max_parallel=8),
        "adispatch": lambda: asyncio.run(adispatch(reply, [nap], max_parallel=8)),
    }
    show("8 calls of 100 ms", medians(contenders, rounds=7))


def memory():
    shared = [tool(name=f"t{i}")(defined(FLAT)) for i in range(100)]
    pick, reply = random.Random(0), completion("mine", "{}")

    def request(user):
        @tool
        def mine(detail: bool = False):
            return user

        tools = [mine, *pick.sample(shared, 10)]
        schemas(tools)
        assert dispatch(reply, tools).results[0].value == user

    print("\nRequests, each with a new tool and a new subset: blocks that Python has allocated")
    for count in range(1, 100_001):
        request(count)
        if count in (1_000, 10_000, 50_000, 100_000):
            gc.collect()
            print(f"  {count:<38,} {sys.getallocatedblocks():10,}", flush=True)
