"""The shapes that generated programs are made of.

A shape is a dict of snippets, laid over COMMON and the shapes before it. In a snippet, `$name` is
another snippet, and a line `$name: text` is that snippet with the text as `$it`.
"""


def toolset(*names):
    tools = [f"def {name}(a):\n    $give: a + {n}\n" for n, name in enumerate(names, start=1)]
    definitions = [f'{{"name": "{name}", "parameters": PARAMETERS}}' for name in names]
    branches = [f'if $name == "{name}":\n    $use: {name}' for name in names]
    return {
        "functions": "\n".join(tools),
        "definitions": ", ".join(definitions),
        "table": ", ".join(f'"{name}": {name}' for name in names),
        "methods": "\n".join(f"@staticmethod\n{tool}" for tool in tools),
        "chain": "\nel".join(branches),
    }


# Each is a file when the program is split.
SECTIONS = {
    "tools": """
        PARAMETERS = {"type": "object", "properties": {"a": {"type": "integer"}}}
        FUNCTIONS = [$definitions]

        $implementations
    """,
    "llm": "$connect\n\n$wrapper",
    "base": "$decorator\n\n$base_class",
    "agent": "$agent",
    "app": """
        ${async}def main():
            $start
            for question in ["What is 1 + 1?", "And then?", "Thanks."]:
                $converse

        if __name__ == "__main__":
            $run_main
    """,
}

COMMON = {
    **toolset("add", "double"),
    **dict.fromkeys(["async", "await", "stream", "wrapper", "own_client", "decorator"], ""),
    **dict.fromkeys(["base_class", "start", "me", "my", "mine", "bot", "rebinds", "declare"], ""),
    **dict.fromkeys(["helper", "upkeep", "bind", "early", "late", "decorate", "otherwise"], ""),
    "connect": "client = openai.OpenAI()",
    "create": "client.chat.completions.create",
    "request": '$create(model="m", messages=$sent$it$stream)',
    "offer": ", functions=FUNCTIONS$choice",
    "sent": "$history",
    "ask": "$fetch\n$early",
    "fetch": "response = $await$request\n$route\n$unpack\n$bind",
    "test": "$maybe_call",
    "no_call": "not $test",
    "call": "$the_call",
    "handle": "$late\nvalues = json.loads($arguments)\n$dispatch",
    "rebuilt_call": '{"name": $name, "arguments": $arguments}',
    "use": "output = $it(**values)\n$answer: output",
    "answer": '$add: {"role": "function", "name": $name, "content": $it}',
    "add": "$store: $it",
    "say": '$add: {"role": "user", "content": question}',
    "keep_text": '$add: {"role": "assistant", "content": $text or ""}',
    "finish": "$keep_text\nreturn $text",
    "opening": '[{"role": "system", "content": "Be brief."}]',
    "init": "def __init__(self):\n    self.history = $opening\n    $own_client",
    "routines": "${async}def chat(${me}question):\n    $declare\n    $upkeep\n    $say\n    $loop",
    "converse": "$print_answer",
    "print_answer": "print($await${bot}chat(${mine}question))",
    "run_main": "main()",
}

# The reply's own routine, for the shapes that must call it again.
APART = {
    "routines": """
        $decorate
        ${async}def respond($me):
            $declare
            $loop

        ${async}def chat(${me}question):
            $declare
            $upkeep
            $say
            return $await${my}respond($mine)
    """
}

CLIENTS = {
    "module-level": {},
    "attribute": {
        "connect": "",
        "own_client": "self.client = openai.OpenAI()",
        "create": "self.client.chat.completions.create",
    },
    "alias": {"connect": "create = openai.OpenAI().chat.completions.create", "create": "create"},
    "optional functions": {
        "wrapper": """
            def complete(model, messages, functions=None, function_call="auto", stream=False):
                options = {"model": model, "messages": messages, "stream": stream}
                if functions:
                    options["functions"] = functions
                    options["function_call"] = function_call
                return client.chat.completions.create(**options)
        """,
        "create": "complete",
    },
    "kwargs": {
        "wrapper": """
            def complete(**kwargs):
                return client.chat.completions.create(temperature=0, **kwargs)
        """,
        "create": "complete",
    },
    "async": {
        "connect": "client = openai.AsyncOpenAI()",
        "async": "async ",
        "await": "await ",
        "run_main": "asyncio.run(main())",
    },
    "urllib": {
        "connect": 'URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"',
        "wrapper": """
            def post(body):
                request = Request(URL, json.dumps(body).encode(), {"Content-Type": "application/json"})
                with urlopen(request) as response:
                    return json.load(response)
        """,
        "request": 'post({"model": "m", "messages": $sent$it})',
        "offer": ', "functions": FUNCTIONS$choice_key',
    },
    "to_dict": {"fetch": "response = $request.to_dict()\n$route\n$unpack\n$bind"},
}

CHOICES = {
    "absent": {"choice": "", "choice_key": ""},
    "auto": {"choice": ', function_call="auto"', "choice_key": ', "function_call": "auto"'},
}

SUBSCRIPTS = {
    "the_call": 'message["function_call"]',
    "maybe_call": 'message.get("function_call")',
    "default_call": 'message.get("function_call", {})',
    "name": '$call["name"]',
    "arguments": '$call["arguments"]',
    "text": 'message["content"]',
    "dump": "dict(message)",
}

# What the reply is made of. This follows from the client and the reader.
REPLIES = {
    "objects": {
        "unpack": "choice = response.choices[0]\nmessage = choice.message",
        "reason": "choice.finish_reason",
        "the_call": "message.function_call",
        "maybe_call": "message.function_call",
        "default_call": 'getattr(message, "function_call", None)',
        "name": "$call.name",
        "arguments": "$call.arguments",
        "text": "message.content",
        "dump": "message.model_dump(exclude_none=True)",
        "read_chunk": """
            choice = chunk.choices[0]
            text += choice.delta.content or ""
            if choice.delta.function_call:
                $name += choice.delta.function_call.name or ""
                $arguments += choice.delta.function_call.arguments or ""
        """,
    },
    "dicts": {
        **SUBSCRIPTS,
        "unpack": 'choice = response["choices"][0]\nmessage = choice["message"]',
        "reason": 'choice["finish_reason"]',
        "read_chunk": """
            choice = chunk.to_dict()["choices"][0]
            delta = choice["delta"]
            text += delta.get("content") or ""
            if "function_call" in delta:
                $name += delta["function_call"].get("name", "")
                $arguments += delta["function_call"].get("arguments", "")
        """,
    },
    "dumped": {
        **SUBSCRIPTS,
        "unpack": "choice = response.choices[0]\nmessage = choice.message.$to_dict()",
        "reason": "choice.finish_reason",
    },
}

STREAM = {
    "stream": ", stream=True",
    "fetch": '$empty_call\ntext = ""\n${async}for chunk in $await$request:\n    $read_chunk',
    "test": "$name",
    "text": "text",
}

READERS = {
    "attribute": {},
    "alias": {"bind": "call = $maybe_call", "test": "call", "call": "call"},
    "walrus": {"test": "(call := $maybe_call)", "call": "call"},
    "getattr": {"bind": "call = $default_call", "test": "call", "call": "call"},
    "dict": {
        "to_dict": "model_dump",
        "test": "$maybe_call is not None",
        "no_call": "$maybe_call is None",
    },
    "membership": {
        "to_dict": "to_dict",
        "test": '"function_call" in message',
        "no_call": '"function_call" not in message',
    },
    "stream into strings": {
        **STREAM,
        "empty_call": 'name = arguments = ""',
        "name": "name",
        "arguments": "arguments",
    },
    "stream into a dict": {
        **STREAM,
        "empty_call": 'call = {"name": "", "arguments": ""}',
        "name": 'call["name"]',
        "arguments": 'call["arguments"]',
        "rebuilt_call": "call",
    },
}

ROUND = "$ask: $offer\nif $no_call:\n    $finish\n$handle"
LOOPS = {
    "two-step": {"loop": "$ask: $offer\nif $test:\n    $handle\n    $ask:\n$finish"},
    "two offers": {"loop": "$ask: $offer\nif $test:\n    $handle\n    $ask: $offer\n$finish"},
    "while True": {"round": ROUND, "loop": "while True:\n    $round"},
    "for range": {"round": ROUND, "loop": 'for _ in range(2):\n    $round\nreturn "I give up."'},
    "recursion": {**APART, "round": ROUND, "loop": "$round\nreturn $await${my}respond($mine)"},
    "finish reason": {
        "loop": """
            $ask: $offer
            while $reason == "function_call":
                $handle
                $ask: $offer
            $finish
        """
    },
    "seeded variable": {
        "loop": """
            reason = "function_call"
            while reason == "function_call":
                $ask: $offer
                reason = $reason
                if $test:
                    $handle
            $finish
        """
    },
    "match": {
        "loop": """
            while True:
                $ask: $offer
                match $reason:
                    case "function_call":
                        $handle
                    case other:
                        print(other)
                        $finish
        """
    },
    "flag": {
        "loop": """
            done = False
            while not done:
                $ask: $offer
                if $test:
                    $handle
                else:
                    done = True
            $finish
        """
    },
}

# What a whole reply passes through on its way to its readers.
ROUTES = {
    "direct": {"route": ""},
    "sorted": {"route": "[response] = sorted([response], key=lambda each: 0)"},
    "map": {"route": "[response] = map(lambda each: each, [response])"},
    "gather": {
        "route": "",
        "fetch": "[response] = await asyncio.gather($request)\n$unpack\n$bind",
    },
}

TURNS = {
    "before the test": {"early": "$add: message", "keep_text": ""},
    "after the test": {"late": "$add: message"},
    "dumped": {"early": "$add: $dump", "keep_text": ""},
    "rebuilt": {
        "late": '$add: {"role": "assistant", "content": $text, "function_call": $rebuilt_call}'
    },
    "conditional key": {
        "early": """
            turn = {"role": "assistant", "content": $text}
            if $test:
                turn["function_call"] = $rebuilt_call
            $add: turn
        """,
        "keep_text": "",
    },
    "never": {},
}

ADDITIONS = {
    "append": {"store": "$history.append($it)"},
    "extend": {"store": "$history.extend([$it])"},
    "+=": {"store": "$history += [$it]", "declare": "$rebinds"},
    "fresh list": {"store": "$history = $history + [$it]", "declare": "$rebinds"},
}

HELPERS = {
    "none": {},
    "adds results": {
        "helper": """
            def add_result(${me}name, output):
                $declare
                $store: {"role": "function", "name": name, "content": output}
        """,
        "answer": "${my}add_result($mine$name, $it)",
    },
    "takes the role": {
        "helper": """
            def note(${me}role, content, name=None):
                $declare
                entry = {"role": role, "content": content}
                if name:
                    entry["name"] = name
                $store: entry
        """,
        "answer": '${my}note($mine"function", $it, $name)',
        "say": '${my}note($mine"user", question)',
    },
    "takes keywords": {
        "helper": """
            def note(${me}role, content, **more):
                $declare
                $store: {"role": role, "content": content, **more}
        """,
        "answer": '${my}note($mine"function", $it, name=$name)',
        "say": '${my}note($mine"user", question)',
    },
    "takes any message": {
        "helper": "def remember(${me}entry):\n    $declare\n    $store: entry",
        "add": "${my}remember($mine$it)",
    },
}

UPKEEP = {
    "none": {},
    "len": {"upkeep": 'print(len($history), "turns")'},
    "last": {"upkeep": 'print("after", dict($history[-1]).get("content"))'},
    "role": {"upkeep": 'print(sum(dict(each)["role"] == "function" for each in $history))'},
    "sliced": {"sent": "$history[-3:]"},
    "cut": {"upkeep": "del $history[1:-2]"},
    "stored": {
        "upkeep": """
            Path("history.json").write_text(json.dumps($history, default=lambda each: each.to_dict()))
            $history[:] = json.loads(Path("history.json").read_text())
        """
    },
}

CHAIN = {"implementations": "$functions", "dispatch": "$chain\n$otherwise"}
BRANCHES = {
    "table": {
        "implementations": "$functions\n\nTABLE = {$table}",
        "dispatch": "if $name in TABLE:\n    $use: TABLE[$name]\n$otherwise",
    },
    "unchecked table": {
        "implementations": "$functions\n\nTABLE = {$table}",
        "dispatch": "$use: TABLE[$name]",
    },
    "getattr": {
        "implementations": "class Toolbox:\n    $methods",
        "dispatch": "tool = getattr(Toolbox, $name, None)\nif tool:\n    $use: tool\n$otherwise",
    },
    "elif": CHAIN,
    "long elif": {**CHAIN, **toolset("add", "halve", "negate", "square", "triple", "double")},
}

UNKNOWN_NAMES = {
    "answered": {"otherwise": 'else:\n    $answer: "No such function."'},
    "skipped": {},
    "returned from": {"otherwise": 'else:\n    return "I cannot do that."'},
}

OUTPUTS = {
    "text": {"give": "return str($it)"},
    "null": {"give": "print($it)"},
    # The tool succeeds on any argument, and formatting its output may raise.
    "formatted": {"give": "return a", "use": 'output = $it(**values)\n$answer: f"{output:d}"'},
}

TRIES = {
    "none": {},
    "round the tool": {
        "use": """
            try:
                output = $it(**values)
            except Exception as error:
                output = f"Error: {error}"
            $answer: output
        """
    },
    "round the append": {
        "use": 'try:\n    $answer: $it(**values)\nexcept TypeError:\n    print("It failed.")'
    },
    "in the caller": {
        "converse": "try:\n    $print_answer\nexcept Exception as error:\n    print(type(error).__name__)"
    },
    "retry decorator": {
        **APART,
        "decorate": "@retry",
        "decorator": """
            def retry(function):
                ${async}def wrapper(*args):
                    try:
                        return ${await}function(*args)
                    except (KeyError, TypeError):
                        return ${await}function(*args)
                return wrapper
        """,
    },
}

METHODS = {
    "history": "self.history",
    "me": "self, ",
    "my": "self.",
    "bot": "bot.",
    "start": "bot = Bot()",
}
CLASSES = {
    "none, a global": {
        "history": "history",
        "rebinds": "global history",
        "agent": "history = $opening\n\n$helper\n\n$routines",
    },
    "none, a parameter": {
        "history": "history",
        "me": "history, ",
        "mine": "history, ",
        "start": "history = $opening",
        "base_class": "$helper",
        "agent": "$routines",
    },
    "one": {**METHODS, "agent": "class Bot:\n    $init\n\n    $helper\n\n    $routines"},
    "base": {
        **METHODS,
        "base_class": "class Base:\n    $init\n\n    $helper",
        "agent": "class Bot(Base):\n    $routines",
    },
    "generic base": {
        **METHODS,
        "base_class": 'T = TypeVar("T")\n\nclass Base(Generic[T]):\n    $init\n\n    $helper',
        "agent": "class Bot(Base[str]):\n    $routines",
    },
}

AXES = {
    "client": CLIENTS,
    "choice": CHOICES,
    "reply": REPLIES,
    "route": ROUTES,
    "reader": READERS,
    "loop": LOOPS,
    "turn": TURNS,
    "addition": ADDITIONS,
    "helper": HELPERS,
    "upkeep": UPKEEP,
    "branches": BRANCHES,
    "unknown name": UNKNOWN_NAMES,
    "output": OUTPUTS,
    "try": TRIES,
    "classes": CLASSES,
    "modules": {"one": {}, "split": {}},
}
