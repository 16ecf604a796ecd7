"""The migration from `functions` and `function_call` to `tools` and `tool_choice`.

Start at migration.py. checks/ has the reasons to leave code as it is, and rules/ has the edits.
These words have one meaning throughout:

    history = [{"role": "user", "content": "Hi"}]        a history: a list that a request sends
    reply = create(messages=history, functions=SPECS)    a request, with its definitions
    message = reply.choices[0].message
    call = message.function_call                         a read of the model's call
    history.append(message)                              a turn: the message that holds the call
    history.append({"role": "function", "content": "2"})    a result: the message that answers it

An *own* turn is a dict that the program builds in the place of the server's message. A *flow* is
all of the above for requests that share any of it. It changes as a whole or not at all.
"""

from .. import Migration
from .migration import migrate

MIGRATION = Migration(name="tools", is_chosen=lambda options: True, migrate=migrate)
