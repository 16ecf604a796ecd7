"""How time and memory grow with the input."""

import tempfile
import tracemalloc
from pathlib import Path

from library import ARGUMENTS, completion
from migration import write_flows
from peers import FLAT, defined
from timing import medians

from codemods.engine import plan
from toolschema import dispatch, schemas, tool


def growth():
    f = defined(FLAT)

    def tools(n):
        return lambda: schemas([tool(name=f"t{i}")(defined(FLAT)) for i in range(12 * n)])

    def calls(n):
        reply = completion("f", ARGUMENTS, count=100 * n)
        return lambda: dispatch(reply, [f])

    def chunks(n):
        pieces = [
            {"name": "f", "arguments": '{"days": 1, "city": "'},
            *[{"arguments": "abcd"}] * 2000 * n,
            {"arguments": '"}'},
        ]
        stream = [
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": p}]}}]} for p in pieces
        ]
        return lambda: dispatch(stream, [f])

    def project(name, files, flows):
        write_flows(Path(folder, name), files, flows)
        return lambda: plan([Path(folder, name)])

    print("\nTen times the input: time, peak memory")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in {
            "tools (12)": tools,
            "calls (100)": calls,
            "stream chunks (2,000)": chunks,
            "files (20)": lambda n: project(f"files{n}", 20 * n, 1),
            "flows in one file (20)": lambda n: project(f"flows{n}", 1, 20 * n),
        }.items():
            contenders = {n: make(n) for n in (1, 10)}
            seconds = medians(contenders, rounds=5)
            peaks = {n: peak(work) for n, work in contenders.items()}
            print(
                f"  {name:38} {seconds[10] / seconds[1]:6.1f}x {peaks[10] / peaks[1]:6.1f}x",
                flush=True,
            )


def peak(work):
    tracemalloc.start()
    work()
    highest = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return highest
