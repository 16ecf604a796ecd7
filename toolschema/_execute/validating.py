"""Validate calls: find the tool of each, and parse its arguments.

Every call becomes a `Job`. One that may not run already has its result, an error for the model.
"""

from __future__ import annotations

from .._define.toolbox import Toolbox
from .._errors import ToolError, suggest_name
from .._records import Call
from .._wire.reply import ModelReply
from .jobs import Job

_CUT_OFF = (
    "The reply was cut off or filtered, so this call did not run. "
    "Call again, with shorter arguments if you can."
)


def validate_calls(reply: ModelReply, tools: Toolbox, max_result_chars: int) -> list[Job]:
    """Return a job for each of the reply's calls, in order."""
    jobs = []
    for sent in reply.calls:
        arguments = sent.arguments
        if reply.restore_names:  # Anthropic knows a property such as `$filter` by an alias
            found = tools.find(sent.name, sent.namespace)
            if found:
                arguments = reply.restore_names(sent, found[1])
        call = Call(sent.id, sent.name, arguments, {}, None, sent.namespace)
        job = Job(call, max_result_chars, sent.is_text)
        if sent.cut:
            job.refuse(ToolError(_CUT_OFF, "truncated"))
        else:
            validate_job(job, tools)
        jobs.append(job)
    return jobs


def validate_job(job: Job, tools: Toolbox) -> None:
    """Give a new job its tool and its argument values, or else refuse it."""
    call = job.call
    found = tools.find(call.name, call.namespace)
    if found is None:
        job.refuse(_unknown_tool_error(call, tools))
        return
    job.fn, tool = found
    job.tool = tool
    job.has_tool = True
    call.name = tool.name_in_calls
    if tool.group:
        call.namespace = tool.group.name
    if tool.free_text and job.is_text:
        job.parse_arguments(tool.free_text.as_arguments(call.raw))
    else:
        job.parse_arguments(call.raw)


def _unknown_tool_error(call: Call, tools: Toolbox) -> ToolError:
    name = call.name
    known = tools.names()
    if call.namespace and tools.namespaces:  # so the model knows the tools as `crm.delete`
        name = f"{call.namespace}.{name}"
        dotted_names = {}
        for group, members in tools.namespaces.items():
            for own_name, flat_name in members.items():
                dotted_names[flat_name] = f"{group}.{own_name}"
        known = [dotted_names.get(flat_name, flat_name) for flat_name in known]
    available = f"The tools are: {', '.join(known)}." if known else "No tools are available."
    text = f"There is no tool named {name[:100]!r}.{suggest_name(name, known)} {available}"
    return ToolError(text, "unknown_tool")
