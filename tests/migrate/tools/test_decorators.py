"""Decorators that pass calls through do not get in the way of a rewrite."""

SWAPS_ITS_RESULT = """\
import openai

def retried(function):
    def wrapper(*args):
        result = function(*args)
        for _ in range(3):
            last = result
            result = last
        return result
    return wrapper

@retried
def ask(messages):
    create = openai.OpenAI().chat.completions.create
    return create(model="m", messages=messages, functions=[{"name": "add"}])

print(ask([]).choices[0].message.function_call.arguments)
"""


def test_a_wrapper_may_assign_its_variables_to_each_other(project):
    project.write({"app.py": SWAPS_ITS_RESULT})
    assert project.migrate().status == 0
    assert b"message.tool_calls[0].function.arguments" in project.read()["app.py"]
